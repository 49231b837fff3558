import type { Adoption, ExportRule, ImportRule } from '../../api/nats/account-schema.ts';
import type { Limits } from '../../api/nats/claims.ts';
import type { ProblemFacts } from '../../api/problem.ts';
import type { KubeObject } from '../../api/resource.ts';
import { byText, isSame } from './compare.ts';

const tokensOf = (subject = ''): string[] => subject.split('.');
const hasWildcard = (subject?: string): boolean => tokensOf(subject).some((token) => /^[*>]$/.test(token));
const isReference = (token: string): boolean => /^\$\d+$/.test(token);

/** Whether every subject that `inner` matches is matched by `outer` too. */
export function isContainedIn(inner: string | undefined, outer: string | undefined): boolean {
  const [ours, theirs] = [tokensOf(inner), tokensOf(outer)];
  if (theirs.at(-1) === '>' ? ours.length < theirs.length : ours.length !== theirs.length) return false;
  return theirs.every(
    (token, at) => token === '>' || token === ours[at] || (token === '*' && ours[at] !== '>'),
  );
}

export function subjectFault(subject: string | undefined): string | undefined {
  if (!subject) return 'a subject is empty';
  const tokens = tokensOf(subject);
  if (/\s/.test(subject)) return `the subject "${subject}" has white space`;
  if (tokens.includes('')) return `the subject "${subject}" has an empty part`;
  if (tokens.slice(0, -1).includes('>')) return `the subject "${subject}" has a > before its end`;
  return undefined;
}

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

const localOf = ({ subject, localSubject }: ImportRule): string | undefined =>
  localSubject
    ? tokensOf(localSubject)
        .map((token) => (isReference(token) ? '*' : token))
        .join('.')
    : subject;
const overlap = (a?: string, b?: string): boolean => isContainedIn(a, b) || isContainedIn(b, a);

/** What makes a set of exports, or of imports, valid. */
export interface RuleBook<Rule> {
  noun: 'export' | 'import';
  fault(rule: Rule, limits: Limits): string | undefined;
  clash(a: Rule, b: Rule): boolean;
}

export const EXPORTS: RuleBook<ExportRule> = {
  noun: 'export',
  fault: (rule, { wildcards }) =>
    exportFault(rule) ??
    (wildcards === false && hasWildcard(rule.subject)
      ? 'it has a wildcard, and accountLimits.wildcards is false'
      : undefined),
  clash: (a, b) => a.type === b.type && overlap(a.subject, b.subject),
};

export const IMPORTS: RuleBook<ImportRule> = {
  noun: 'import',
  fault: importFault,
  clash: (a, b) =>
    a.type === 'service' &&
    b.type === 'service' &&
    a.account === b.account &&
    overlap(localOf(a), localOf(b)),
};

type Joined<Rule> = { rules: Rule[]; fault?: undefined } | { rules?: undefined; fault: string };

/** Adds rules to a valid set, all or none. Identical rules collapse. */
export function join<Rule extends { subject?: string }>(
  book: RuleBook<Rule>,
  valid: Rule[],
  added: Rule[],
  limits: Limits = {},
): Joined<Rule> {
  const rules = [...valid];
  for (const rule of added) {
    if (rules.some((other) => other.subject === rule.subject && isSame(other, rule))) continue;
    const named = `The ${book.noun} "${rule.subject ?? ''}"`;
    const fault = book.fault(rule, limits);
    if (fault) return { fault: `${named} is invalid: ${fault}.` };
    const rival = rules.find((other) => book.clash(rule, other));
    if (rival) return { fault: `${named} overlaps the ${book.noun} "${rival.subject}".` };
    rules.push(rule);
  }
  const most = Number(limits[`${book.noun}s`] ?? -1);
  if (most >= 0 && rules.length > most)
    return { fault: `That makes ${rules.length} ${book.noun}s, and accountLimits.${book.noun}s is ${most}.` };
  return { rules };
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
  book: RuleBook<Rule>,
  inline: Rule[],
  children: Child<Rule>[],
  limits: Limits,
): { rules: Rule[]; adoptions: Adoption[] } {
  let rules = inline;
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
    const joined = join(book, rules, claim.rules, limits);
    rules = joined.rules ?? rules;
    return joined.rules
      ? { status: 'True', reason: 'OK', ...tried }
      : { status: 'False', reason: 'Conflict', message: joined.fault, ...tried };
  };
  const adoptions = inOrder.map((child) => {
    const { name, uid, generation = 0 } = child.metadata;
    return { name, uid, observedGeneration: generation, status: offer(child) };
  });
  return { rules: [...rules].sort((a, b) => byText(a.subject, b.subject)), adoptions };
}

/** Why the server will not connect an import to the exporter's rules, if it will not. */
export function whyUnmatched(
  rule: ImportRule,
  importerId: string,
  exports: ExportRule[],
): string | undefined {
  const match = exports.find(
    ({ type, subject }) => type === rule.type && isContainedIn(rule.subject, subject),
  );
  if (!match) return `has no ${rule.type} export that covers it`;
  if (match.tokenReq) return 'requires an activation token for it';
  const position = match.accountTokenPosition;
  if (position && tokensOf(rule.subject)[position - 1] !== importerId)
    return `requires the importer's ID as part ${position} of the subject`;
  return undefined;
}
