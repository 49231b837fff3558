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
  publicKeyOf,
  type AccountBody,
  type AccountClaims,
  type ExportClaim,
  type ImportClaim,
  type Limits,
  type Revocations,
  type SigningKeyClaim,
} from '../../api/nats/claims.ts';
import { stall } from '../../api/problem.ts';
import { pathOf } from '../../api/resource.ts';
import { ruleKeyOf, withTokensRevoked } from './activations.ts';
import { checkCallout } from './callout.ts';
import { byText, normalForm } from './compare.ts';
import { EXPORT_FIELDS, IMPORT_FIELDS, withKept, type Earlier, type Kept } from './kept.ts';
import { MOST_CLAIM_BYTES, bytesOf, checkSize, limitsOf, shownLimits } from './limits.ts';
import { checkMappings } from './mappings.ts';
import { serverRevocationsOf } from './marks.ts';
import { checkPermissions, permissionsClaimOf, shownPermissions, shownScope } from './rights.ts';
import { EXPORTS, IMPORTS, RuleSet, adopt, type Child, type RuleBook } from './rules.ts';
import { camelCased, only, snakeCased, unlessEmpty } from './spelling.ts';

const FENCED = 'authloom-fenced';

function exportClaimOf({ serviceLatency: latency, importers, ...rule }: ExportRule): ExportClaim {
  const claim = snakeCased<ExportClaim>({
    ...rule,
    serviceLatency: latency && { ...latency, sampling: latency.sampling || 'headers' },
  });
  // Only this makes an export public that was found private.
  return rule.tokenReq === false ? { ...claim, token_req: false } : claim;
}

function exportRuleOf(claim: ExportClaim): ExportRule {
  const { service_latency: latency } = claim;
  return camelCased({
    ...only(claim, EXPORT_FIELDS),
    service_latency: latency && { results: latency.results, sampling: Number(latency.sampling) || 0 },
  });
}

const importRuleOf = (claim: ImportClaim): ImportRule => camelCased(only(claim, IMPORT_FIELDS));

const byKey = (a: SigningKeyClaim, b: SigningKeyClaim): number => byText(publicKeyOf(a), publicKeyOf(b));

/** A JWT as `status.claims` shows it. */
export function shownClaimsOf(claims: AccountClaims): ShownClaims {
  const { limits, signing_keys: keys, exports = [], imports = [], authorization } = claims.nats;
  const mappings = Object.entries(claims.nats.mappings ?? {}).map(([source, destinations]) => [
    source,
    destinations.map((destination) => only(destination, ['subject', 'weight', 'cluster'])),
  ]);
  const callout = camelCased(only(authorization ?? {}, ['auth_users', 'allowed_accounts', 'xkey']));
  return {
    displayName: claims.name,
    ...shownLimits(limits),
    ...(normalForm({ mappings: Object.fromEntries(mappings), authorization: callout }) as ShownClaims),
    defaultPermissions: shownPermissions(claims.nats.default_permissions),
    signingKeys: unlessEmpty(
      keys
        ?.toSorted(byKey)
        .map((key) => (typeof key === 'string' ? { key } : { key: key.key, scope: shownScope(key) })),
    ),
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
  checkPermissions('defaultPermissions', spec.defaultPermissions);
  checkMappings(spec.mappings);
  checkCallout(spec.authorization);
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
  signingKeys: SigningKeyClaim[];
  /** The spec's imports, each with its exporter's ID. */
  imports: ImportRule[];
  exportChildren: Child<ExportRule>[];
  importChildren: Child<ImportRule>[];
  /** Activation tokens, by `ruleKeyOf`. */
  tokens?: Map<string, string | undefined>;
  authorization?: AccountBody['authorization'];
  earlier?: Earlier;
}

export interface AccountPlan {
  claims: AccountClaims;
  adoptions: AccountStatus['adoptions'];
  kept: Kept | null;
  privateExports: AccountStatus['privateExports'];
}

/** Of one key that is given twice, the scoped entry counts, since it allows less. */
function distinct(keys: SigningKeyClaim[]): SigningKeyClaim[] {
  const scopedLast = keys.toSorted((a, b) => Number(typeof a !== 'string') - Number(typeof b !== 'string'));
  return [...new Map(scopedLast.map((entry) => [publicKeyOf(entry), entry])).values()].sort(byKey);
}

export function planAccount(account: Account, inputs: AccountInputs): AccountPlan {
  const { spec, metadata } = account;
  const { id, tokens, authorization, earlier = { isOurs: true, named: [], strangers: [] } } = inputs;
  const limits = limitsOf(spec);
  const exports = adopt(inline(EXPORTS, spec.exports ?? [], limits), inputs.exportChildren);
  const imports = adopt(inline(IMPORTS, inputs.imports, limits), inputs.importChildren);
  const importClaimOf = (rule: ImportRule): ImportClaim =>
    snakeCased({ ...rule, token: tokens?.get(ruleKeyOf(rule)) });
  const nats = {
    limits,
    signing_keys: distinct(inputs.signingKeys),
    exports: exports.rules.map(exportClaimOf),
    imports: imports.rules.map(importClaimOf),
    default_permissions: spec.defaultPermissions && permissionsClaimOf(spec.defaultPermissions),
    mappings: spec.mappings,
    authorization,
  };
  const declared = { sub: id, name: spec.displayName || pathOf(metadata), nats };
  const { claims, kept } = withKept(account, declared, earlier);
  if (bytesOf(claims) > MOST_CLAIM_BYTES) {
    const message = `With its rules, tokens, mappings and scopes, the JWT has more than ${MOST_CLAIM_BYTES} bytes. Shorten them.`;
    throw stall('LimitExceeded', message);
  }
  const adoptions = { exports: unlessEmpty(exports.adoptions), imports: unlessEmpty(imports.adoptions) };
  return {
    kept,
    adoptions: adoptions.exports || adoptions.imports ? adoptions : undefined,
    claims: withBody(claims, {
      exports:
        claims.nats.exports &&
        withTokensRevoked(account, exports.rules, claims.nats.exports, earlier.live?.nats.exports),
    }),
    privateExports: unlessEmpty(
      exports.rules.flatMap(({ type, subject, importers }) =>
        importers ? { type, subject, importers } : [],
      ),
    ),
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

type Aside = keyof NonNullable<AccountBody['authloom_set_aside']>;

/** The JWT itself carries what is taken out, since neither the spec nor status has all of it. */
function setAside(claims: AccountClaims, fields: Aside[]): AccountClaims {
  const present = fields.filter((field) => claims.nats[field]);
  return withBody(claims, {
    ...only<AccountBody>({}, fields),
    authloom_set_aside: { ...claims.nats.authloom_set_aside, ...only(claims.nats, present) },
  });
}

function putBack(claims: AccountClaims, fields: Aside[]): AccountClaims {
  const { authloom_set_aside: aside = {} } = claims.nats;
  const rest = { ...aside, ...only<AccountBody>({}, fields) };
  return withBody(claims, {
    ...only(
      aside,
      fields.filter((field) => !claims.nats[field]),
    ),
    authloom_set_aside: Object.values(rest).some(Boolean) ? rest : undefined,
  });
}

/** No client gets in and no message crosses. The streams stay, and the next ordinary JWT undoes it. */
export const lockedOut = (claims: AccountClaims): AccountClaims =>
  withBody(setAside(claims, ['imports', 'exports']), {
    revocations: { ...claims.nats.revocations, '*': LOCKED_UNTIL },
  });

/** For reading what stays. Whether an import may come back is for its exporter to say. */
export const withRulesBeforeLockout = (claims: AccountClaims): AccountClaims =>
  putBack(claims, ['imports', 'exports']);

/** Whether the worker can log in to an account that is not fenced, with a user that this key signs. */
export const admitsVisitor = ({ nats }: AccountClaims, signer: string): boolean =>
  !nats.authorization?.auth_users?.length &&
  !nats.signing_keys?.some((entry) => typeof entry !== 'string' && entry.key === signer);

export const isFenced = ({ nats }: AccountClaims): boolean => nats.tags?.includes(FENCED) ?? false;

/**
 * Locks out every user but the worker's own, and lifts the auth callout and the limits that a stream's
 * snapshot would run into. A connection limit of 0 would lock out too, but leaves streams deaf until a restart.
 */
export function fenced(claims: AccountClaims): AccountClaims {
  const limits = { ...claims.nats.limits, ...NO_NATS_LIMITS, conn: -1 };
  const revocations = { ...claims.nats.revocations, '*': FENCED_UNTIL };
  const tags = [...new Set([...(claims.nats.tags ?? []), FENCED])];
  return withBody(setAside(claims, ['authorization']), { tags, limits, revocations });
}

/** Takes a fence down again, from what status showed before it went up. */
export function unfenced(claims: AccountClaims, before: ShownClaims = {}): AccountClaims {
  if (!isFenced(claims)) return claims;
  return withBody(putBack(claims, ['authorization']), {
    tags: unlessEmpty(claims.nats.tags?.filter((tag) => tag !== FENCED)),
    revocations: serverRevocationsOf(claims),
    // The fence of release 0.1.0 took the signing keys out.
    signing_keys: claims.nats.signing_keys ?? before.signingKeys?.flatMap(({ key }) => key ?? []),
    limits: { ...claims.nats.limits, ...before.natsLimits, conn: before.accountLimits?.conn ?? -1 },
  });
}
