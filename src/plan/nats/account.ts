import type {
  Account,
  AccountStatus,
  ExportRule,
  ImportRule,
  ShownClaims,
} from '../../api/nats/account-schema.ts';
import {
  FENCED_UNTIL,
  LOCKED_UNTIL,
  NO_NATS_LIMITS,
  type AccountClaims,
  type ExportClaim,
  type ImportClaim,
  type Limits,
  type Revocations,
} from '../../api/nats/claims.ts';
import { stall } from '../../api/problem.ts';
import { pathOf } from '../../api/resource.ts';
import { checkSize, limitsOf, shownLimits, snakeCase } from './limits.ts';
import { serverRevocationsOf } from './marks.ts';
import { EXPORTS, IMPORTS, RuleSet, adopt, type Child, type RuleBook } from './rules.ts';

const FENCED = 'authloom-fenced';

/** Zero values are left out, as NATS's own tools do. */
function renamed<To>(from: object, rename: (name: string) => string): To {
  const fields = Object.entries(from).filter(([, value]) => value);
  return Object.fromEntries(fields.map(([name, value]) => [rename(name), value])) as To;
}
const snakeCased = <To>(from: object): To => renamed(from, snakeCase);
const camelCased = <To>(from: object): To =>
  renamed(from, (name) => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()));
const unlessEmpty = <T>(list: T[] = []): T[] | undefined => (list.length > 0 ? list : undefined);

function exportClaimOf({ serviceLatency: latency, ...rule }: ExportRule): ExportClaim {
  return snakeCased({
    ...rule,
    serviceLatency: latency && { ...latency, sampling: latency.sampling || 'headers' },
  });
}

/** Other tools write fields that status has no place for. */
function only<T extends object>(from: T, fields: (keyof T)[]): Partial<T> {
  return Object.fromEntries(fields.map((field) => [field, from[field]])) as Partial<T>;
}

function exportRuleOf({ service_latency: latency, ...claim }: ExportClaim): ExportRule {
  return camelCased({
    ...only(claim, ['name', 'subject', 'type', 'token_req', 'revocations', 'advertise', 'allow_trace']),
    ...only(claim, ['response_type', 'response_threshold', 'account_token_position']),
    service_latency: latency && { results: latency.results, sampling: Number(latency.sampling) || 0 },
  });
}

const importRuleOf = (claim: ImportClaim): ImportRule =>
  camelCased(only(claim, ['name', 'subject', 'type', 'account', 'local_subject', 'share', 'allow_trace']));

const signingKeysOf = ({ nats }: AccountClaims): string[] =>
  (nats.signing_keys ?? []).map((entry) => (typeof entry === 'string' ? entry : entry.key)).sort();

/** A JWT as `status.claims` shows it. */
export function shownClaimsOf(claims: AccountClaims): ShownClaims {
  const { limits, exports = [], imports = [] } = claims.nats;
  return {
    displayName: claims.name,
    ...shownLimits(limits),
    signingKeys: unlessEmpty(signingKeysOf(claims).map((key) => ({ key }))),
    exports: unlessEmpty(exports.map(exportRuleOf)),
    imports: unlessEmpty(
      imports.map((claim) => ({ ...importRuleOf(claim), accountRef: { name: '', namespace: '' } })),
    ),
  };
}

function inline<Rule extends { subject?: string }>(
  book: RuleBook<Rule>,
  given: Rule[],
  limits: Limits,
): RuleSet<Rule> {
  const rules = new RuleSet(book, limits);
  const fault = rules.add(given);
  if (!fault) return rules;
  throw stall('InvalidRules', `${fault} Correct spec.${book.noun}s.`);
}

/** Throws for whatever is wrong in the spec by itself, so that no key is made for it. */
export function checkAccount({ spec, metadata }: Account): void {
  checkSize(spec);
  const limits = limitsOf(spec);
  inline(EXPORTS, spec.exports ?? [], limits);
  const imports = (spec.imports ?? []).map(({ accountRef: { name, namespace }, ...rule }) => ({
    ...rule,
    account: pathOf({ name, namespace: namespace || metadata.namespace }),
  }));
  inline(IMPORTS, imports, limits);
}

export interface AccountInputs {
  id: string;
  signingKeys: string[];
  /** The spec's imports, each with its exporter's ID. */
  imports: ImportRule[];
  exportChildren: Child<ExportRule>[];
  importChildren: Child<ImportRule>[];
}

export interface AccountPlan {
  claims: AccountClaims;
  adoptions: AccountStatus['adoptions'];
}

export function planAccount({ spec, metadata }: Account, inputs: AccountInputs): AccountPlan {
  const limits = limitsOf(spec);
  const exports = adopt(inline(EXPORTS, spec.exports ?? [], limits), inputs.exportChildren);
  const imports = adopt(inline(IMPORTS, inputs.imports, limits), inputs.importChildren);
  const adoptions = { exports: unlessEmpty(exports.adoptions), imports: unlessEmpty(imports.adoptions) };
  return {
    adoptions: adoptions.exports || adoptions.imports ? adoptions : undefined,
    claims: {
      sub: inputs.id,
      name: spec.displayName || pathOf(metadata),
      nats: {
        limits,
        signing_keys: [...new Set(inputs.signingKeys)].sort(),
        exports: unlessEmpty(exports.rules.map(exportClaimOf)),
        imports: unlessEmpty(imports.rules.map((rule) => snakeCased<ImportClaim>(rule))),
      },
    },
  };
}

export const withBody = (claims: AccountClaims, body: AccountClaims['nats']): AccountClaims => ({
  ...claims,
  nats: { ...claims.nats, ...body },
});

export const withRevocations = (claims: AccountClaims, revocations: Revocations): AccountClaims =>
  withBody(claims, { revocations: Object.keys(revocations).length > 0 ? revocations : undefined });

/** A fence or a lockout stays up. */
export function withRevocationsKeptClosed(claims: AccountClaims, revocations: Revocations): AccountClaims {
  const everyone = claims.nats.revocations?.['*'] ?? 0;
  return withRevocations(claims, everyone >= FENCED_UNTIL ? { ...revocations, '*': everyone } : revocations);
}

export const isLockedOut = (claims?: AccountClaims): boolean =>
  claims?.nats.revocations?.['*'] === LOCKED_UNTIL;

/** No client gets in and no message crosses. The streams stay, and the next ordinary JWT undoes it. */
export const lockedOut = (claims: AccountClaims): AccountClaims =>
  withBody(claims, {
    revocations: { ...claims.nats.revocations, '*': LOCKED_UNTIL },
    imports: undefined,
    exports: undefined,
  });

export const isFenced = ({ nats }: AccountClaims): boolean => nats.tags?.includes(FENCED) ?? false;

/**
 * Locks out every user but the worker's own, and lifts the limits that a stream's snapshot
 * would run into. A connection limit of 0 would lock out too, but leaves streams deaf until a restart.
 */
export function fenced(claims: AccountClaims): AccountClaims {
  const limits = { ...claims.nats.limits, ...NO_NATS_LIMITS, conn: -1 };
  const revocations = { ...claims.nats.revocations, '*': FENCED_UNTIL };
  return withBody(claims, { signing_keys: undefined, tags: [FENCED], limits, revocations });
}

/** Takes a fence down again, from what status showed before it went up. */
export function unfenced(claims: AccountClaims, before: ShownClaims = {}): AccountClaims {
  if (!isFenced(claims)) return claims;
  return withBody(claims, {
    tags: undefined,
    revocations: serverRevocationsOf(claims),
    signing_keys: before.signingKeys?.flatMap(({ key }) => key ?? []),
    limits: { ...claims.nats.limits, ...before.natsLimits, conn: before.accountLimits?.conn ?? -1 },
  });
}
