import type { Adoption, ExportRule, ImportRule } from '../../api/nats/account-schema.ts';
import type { Limits } from '../../api/nats/claims.ts';
import type { ProblemFacts } from '../../api/problem.ts';
import type { KubeObject } from '../../api/resource.ts';
import { byText, normalForm } from './compare.ts';
import { MOST_RULES, MOST_RULE_BYTES, bytesOf } from './limits.ts';
import { SubjectTree, subjectFault, tokensOf } from './subjects.ts';

const hasWildcard = (subject?: string): boolean => tokensOf(subject).some((token) => /^[*>]$/.test(token));
const isReference = (token: string): boolean => /^\$\d+$/.test(token);

/** The server cannot read a JWT with a larger number. */
export const fitsInt64 = (number = 0): boolean => Math.abs(number) < 2 ** 63;

function exportFault(rule: ExportRule): string | undefined {
  const { subject, type, serviceLatency: latency, accountTokenPosition: position } = rule;
  if (!type) return 'it needs a type, stream or service';
  if (type === 'stream' && (rule.responseType || rule.responseThreshold || latency || rule.allowTrace))
    return 'responseType, responseThreshold, serviceLatency and allowTrace are for services only';
  if ((rule.responseThreshold ?? 0) < 0) return 'responseThreshold is negative';
  if (![rule.responseThreshold, ...Object.values(rule.revocations ?? {})].every(fitsInt64))
    return 'responseThreshold or a time in revocations is too large';
  if (latency && (latency.sampling < 0 || latency.sampling > 100))
    return 'serviceLatency.sampling must be from 0 to 100';
  if (latency && (subjectFault(latency.results) || hasWildcard(latency.results)))
    return 'serviceLatency.results must be a subject without wildcards';
  if (position && tokensOf(subject)[position - 1] !== '*')
    return 'accountTokenPosition must point at a * in the subject';
  if (rule.importers && (!rule.tokenReq || position))
    return 'importers needs tokenReq, and no accountTokenPosition';
  return subjectFault(subject);
}

function localSubjectFault({ subject, localSubject }: ImportRule): string | undefined {
  if (!localSubject) return undefined;
  const [remote, local] = [tokensOf(subject), tokensOf(localSubject)];
  const stars = remote.filter((token) => token === '*').length;
  const used = local.filter((token) => token === '*' || isReference(token));
  const matches =
    (remote.at(-1) === '>') === (local.at(-1) === '>') &&
    used.length === stars &&
    used.every((token) => token === '*' || (Number(token.slice(1)) >= 1 && Number(token.slice(1)) <= stars));
  return matches ? subjectFault(localSubject) : 'the wildcards of localSubject do not match those of subject';
}

function importFault(rule: ImportRule): string | undefined {
  if (!rule.type) return 'it needs a type, stream or service';
  if (rule.type === 'stream' && rule.share) return 'share is for services only';
  if (rule.type === 'service' && rule.allowTrace) return 'allowTrace is for streams only';
  return subjectFault(rule.subject) ?? localSubjectFault(rule);
}

const localOf = ({ subject, localSubject }: ImportRule): string[] =>
  localSubject
    ? tokensOf(localSubject).map((token) => (isReference(token) ? '*' : token))
    : tokensOf(subject);

/** Where a rule goes in a SubjectTree. */
export const placeOf = ({ type, subject }: ExportRule, account = ''): string[] => [
  `${type} ${account}`,
  ...tokensOf(subject),
];

/** What makes a set of exports, or of imports, valid. */
export interface RuleBook<Rule> {
  noun: 'export' | 'import';
  fault(rule: Rule, limits: Limits): string | undefined;
  /** The subjects that no other rule may overlap, if there are any. */
  occupies(rule: Rule): string[] | undefined;
}

export const EXPORTS: RuleBook<ExportRule> = {
  noun: 'export',
  fault: (rule, { wildcards }) =>
    exportFault(rule) ??
    (wildcards === false && hasWildcard(rule.subject)
      ? 'it has a wildcard, and accountLimits.wildcards is false'
      : undefined),
  occupies: placeOf,
};

export const IMPORTS: RuleBook<ImportRule> = {
  noun: 'import',
  fault: importFault,
  occupies: (rule) => (rule.type === 'service' ? [`from ${rule.account}`, ...localOf(rule)] : undefined),
};

/** An account's valid exports, or imports. Adding to it takes no longer for what it has. */
export class RuleSet<Rule extends { subject?: string }> {
  readonly rules = new Map<string, Rule>();
  private readonly occupied = new SubjectTree<Rule>();
  private bytes = 0;

  constructor(
    private readonly book: RuleBook<Rule>,
    private readonly limits: Limits = {},
  ) {}

  /** Adds all or none, and gives the fault. Identical rules collapse. */
  add(offered: Rule[]): string | undefined {
    const { book, limits, occupied } = this;
    // An empty list of importers admits nobody, so it is not the same as none.
    const keyed = offered.map(
      (rule) => [JSON.stringify([normalForm(rule), 'importers' in rule]), rule] as const,
    );
    const added = new Map(keyed.filter(([key]) => !this.rules.has(key)));
    const [count, bytes] = [this.rules.size + added.size, this.bytes + bytesOf([...added.values()])];
    const most = Number(limits[`${book.noun}s`] ?? -1);
    if (most >= 0 && count > most)
      return `That makes ${count} ${book.noun}s, and accountLimits.${book.noun}s is ${most}.`;
    if (count > MOST_RULES || bytes > MOST_RULE_BYTES)
      return `An account has at most ${MOST_RULES} ${book.noun}s, of ${MOST_RULE_BYTES} bytes in all.`;

    const own = new SubjectTree<Rule>();
    for (const rule of added.values()) {
      const named = `The ${book.noun} "${rule.subject ?? ''}"`;
      const fault = book.fault(rule, limits);
      if (fault) return `${named} is invalid: ${fault}.`;
      const place = book.occupies(rule);
      const other = place && (occupied.overlapping(place) ?? own.overlapping(place));
      if (other) return `${named} overlaps the ${book.noun} "${other.subject}".`;
      own.add(place, rule);
    }
    for (const [key, rule] of added) {
      this.rules.set(key, rule);
      occupied.add(book.occupies(rule), rule);
    }
    this.bytes = bytes;
    return undefined;
  }
}

export type Child<Rule> = KubeObject<
  unknown,
  { desiredClaim?: { rules: Rule[]; observedGeneration: number } }
> & {
  /** Why its exporter does not let it in. */
  refusal?: Pick<ProblemFacts, 'reason' | 'message'>;
};

/** Offers each child's rules to a valid set, the oldest child first. */
export function adopt<Rule extends { subject?: string }>(
  valid: RuleSet<Rule>,
  children: Child<Rule>[],
): { rules: Rule[]; adoptions: Adoption[] } {
  const inOrder = children
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .sort(
      ({ metadata: a }, { metadata: b }) =>
        byText(a.creationTimestamp, b.creationTimestamp) || byText(a.name, b.name),
    );

  const offer = ({ status: { desiredClaim: claim } = {}, refusal }: Child<Rule>): Adoption['status'] => {
    if (!claim) return { status: 'False', reason: 'NOK', message: 'It has no valid rules yet.' };
    const tried = { desiredClaimObservedGeneration: claim.observedGeneration };
    if (refusal) return { status: 'False', reason: refusal.reason, message: refusal.message, ...tried };
    const fault = valid.add(claim.rules);
    return fault
      ? { status: 'False', reason: 'Conflict', message: fault, ...tried }
      : { status: 'True', reason: 'OK', ...tried };
  };
  const adoptions = inOrder.map((child) => {
    const { name, uid, generation = 0 } = child.metadata;
    // As in nauth, an invalid edit does not count.
    const observedGeneration = child.status?.desiredClaim?.observedGeneration ?? generation;
    return { name, uid, observedGeneration, status: offer(child) };
  });
  return { rules: [...valid.rules.values()].sort((a, b) => byText(a.subject, b.subject)), adoptions };
}
