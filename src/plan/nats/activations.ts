// Private exports: which importer gets an activation token, and whose token the exporter revokes.
import type { Account, Activation, ExportRule, ImportRule } from '../../api/nats/account-schema.ts';
import { FENCED_UNTIL, type ActivationClaims, type ExportClaim } from '../../api/nats/claims.ts';
import { ACCOUNT, beside, isObserved } from '../../api/nats/kinds.ts';
import { secondsOf } from '../../api/nats/time.ts';
import { stall, wait, type Problem } from '../../api/problem.ts';
import { describe, pathOf, type KubeObject, type Name } from '../../api/resource.ts';
import { consentTo, refusalOf } from '../consent.ts';
import { exportFor, type ImportUse } from './imports.ts';
import { placeOf } from './rules.ts';
import { SubjectTree, tokensOf } from './subjects.ts';

/** The time of a revocation that lasts for as long as its account may not import, and no longer. */
export const WHILE_REFUSED = FENCED_UNTIL - 1;
const RENEW_BEFORE_SECONDS = 86_400;
const STAR_POLL_MS = 60_000;

export const ruleKeyOf = ({ account, type, subject }: ImportRule): string => `${account} ${type} ${subject}`;

const isAmong = (exporter: Account, importers: Name[] | undefined, importer: Name): boolean =>
  importers?.some((ref) => pathOf(beside(exporter, ref)) === pathOf(importer)) ?? true;

/** The server looks at no token where the subject must hold the importer's ID. */
const isPrivate = (rule?: ExportRule): rule is ExportRule =>
  Boolean(rule?.tokenReq && !rule.accountTokenPosition);

export interface TokenRequest {
  importer: Account;
  id: string;
  rule: ImportRule;
  /** Those of the Accounts that hold the exporter's keys. */
  uses: ImportUse[];
  /** The token that the importer's JWT has for it. */
  held?: ActivationClaims;
  now: number;
}

export interface Grant {
  exporter: Account;
  activation: Activation;
}

export interface TokenPlan {
  /** Absent if the import stays as it is, with the token that it has or with none. */
  issue?: ActivationClaims;
  /** Absent if the token is not Authloom's to revoke. */
  grant?: Grant;
}

function worksUntil({ id, rule, held }: TokenRequest, exporter: Account, revokedUpTo: number): number {
  if (held?.sub !== id || held.nats.kind !== rule.type || (held.iat ?? 0) <= revokedUpTo) return 0;
  const signers = [rule.account, ...(exporter.status?.claims?.signingKeys ?? []).map(({ key }) => key)];
  const covers = new SubjectTree([held.nats.subject], tokensOf).containing(tokensOf(rule.subject));
  return covers && signers.includes(held.iss) ? held.exp || Infinity : 0;
}

/** Throws why the import must stay out of the JWT. */
export function planToken(request: TokenRequest): TokenPlan {
  const { importer, id, rule, uses, now } = request;
  const rank = (use: ImportUse): number =>
    Number(consentTo(use) !== 'Allowed') * 2 + Number(isObserved(use.owner));
  const [use] = uses.toSorted((a, b) => rank(a) - rank(b));
  const match = use && exportFor(rule, use.owner.status?.claims?.exports);
  if (!use || !isPrivate(match)) return {};

  const { owner: exporter } = use;
  const { name, namespace = '' } = importer.metadata;
  const named = `The private export "${match.subject}" of ${describe(ACCOUNT, exporter.metadata)}`;
  const { importers } =
    exporter.status?.privateExports?.find(
      ({ type, subject }) => type === match.type && subject === match.subject,
    ) ?? {};
  if (!isAmong(exporter, importers, importer.metadata))
    throw stall(
      'ImportNotAllowed',
      `${named} does not list ${namespace}/${name} among its importers. Ask its owner to add it.`,
    );

  const { '*': everyone = 0, [id]: entry } = match.revocations ?? {};
  const own = entry === WHILE_REFUSED ? undefined : entry;
  const until = worksUntil(request, exporter, Math.max(everyone, own ?? 0));
  const refusal = ((): Problem | undefined => {
    // A use that was inherited is no leave to issue anything.
    if (consentTo(use) !== 'Allowed') return refusalOf(use);
    if (own !== undefined)
      return stall(
        'ImportNotAllowed',
        `${named} has ${id} in its revocations. Ask its owner to remove that entry.`,
      );
    const message = `${named} revokes every token ("*") up to Unix time ${everyone}. A new one follows then.`;
    return everyone >= now ? wait('ImportNotAllowed', message, STAR_POLL_MS) : undefined;
  })();
  if (refusal && until > now) return {};
  if (refusal) throw refusal;

  const { type, subject } = rule;
  const grant = { exporter, activation: { type, subject, account: id, accountRef: { name, namespace } } };
  const isRetiring = exporter.status?.retiringKeys?.includes(request.held?.iss ?? '');
  if (until > now + RENEW_BEFORE_SECONDS && !isRetiring) return { grant };
  // Not the present time, so that every plan until the push comes to the same token.
  const iat = Math.max(secondsOf(importer.metadata.creationTimestamp) ?? 1, everyone + 1);
  return { grant, issue: { sub: id, name: subject, iat, nats: { subject, kind: type } } };
}

const isSameActivation = (a: Activation, b: Activation): boolean =>
  ruleKeyOf(a) === ruleKeyOf(b) && pathOf(a.accountRef) === pathOf(b.accountRef);

/** The grants that their exporters have no record of, and so could not revoke. */
export const unrecorded = (grants: Grant[] = []): Grant[] =>
  grants.filter(
    ({ exporter, activation }) =>
      !exporter.status?.activations?.some((other) => isSameActivation(activation, other)),
  );

/**
 * Revokes the tokens of those who may import no longer. `rules` are the exports as the spec has them. One that the `live`
 * exports revoke stays revoked until it is on record as allowed, since a restore loses the record.
 */
export function withTokensRevoked(
  exporter: Account,
  rules: ExportRule[],
  exports: ExportClaim[],
  live: ExportClaim[] = [],
): ExportClaim[] {
  // One that was found private is so whether or not the spec says it.
  const needToken = new Set(exports.filter((claim) => claim.token_req).map(ruleKeyOf));
  const tree = new SubjectTree(
    rules.filter((rule) => needToken.has(ruleKeyOf(rule))),
    placeOf,
  );
  const verdicts = new Map<string, Map<string, boolean>>();
  for (const activation of exporter.status?.activations ?? []) {
    const { account, accountRef } = activation;
    const rule = tree.overlapping(placeOf(activation));
    if (!rule) continue;
    const user = { metadata: accountRef } as KubeObject;
    const mayHold =
      consentTo({ user, type: ACCOUNT, shared: exporter.metadata, served: false }) === 'Allowed' &&
      isAmong(exporter, rule.importers, accountRef);
    const byId = verdicts.get(ruleKeyOf(rule)) ?? new Map<string, boolean>();
    // Several Accounts may have one ID.
    verdicts.set(ruleKeyOf(rule), byId.set(account, mayHold || (byId.get(account) ?? false)));
  }
  const before = new Map(live.map((claim) => [ruleKeyOf(claim), claim.revocations]));
  return exports.map((claim) => {
    const earlier = Object.entries((claim.token_req && before.get(ruleKeyOf(claim))) || {})
      .filter(([, time]) => time === WHILE_REFUSED)
      .map(([id]): [string, boolean] => [id, false]);
    const all = new Map([...earlier, ...(verdicts.get(ruleKeyOf(claim)) ?? [])]);
    const refused = [...all].filter(([, mayHold]) => !mayHold);
    const revocations = Object.fromEntries(refused.map(([id]) => [id, WHILE_REFUSED]));
    return refused.length > 0 ? { ...claim, revocations: { ...claim.revocations, ...revocations } } : claim;
  });
}
