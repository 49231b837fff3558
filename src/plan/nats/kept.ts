// What a JWT has beyond its spec, and keeps.
//
// A field that no spec can set always stays. One that a spec may leave out stays if it was there at the takeover and the
// spec has not set it since. `status.kept` remembers which those are, and their values in case the server loses the JWT.
import type { Account } from '../../api/nats/account-schema.ts';
import {
  publicKeyOf,
  type AccountClaims,
  type ExportClaim,
  type ImportClaim,
  type Limits,
  type Revocations,
  type ScopedKey,
} from '../../api/nats/claims.ts';
import { WHILE_REFUSED, ruleKeyOf } from './activations.ts';
import { isSame, normalForm } from './compare.ts';
import { LIMIT_NAMES, NO_JETSTREAM, hasStorage, tiersOf } from './limits.ts';
import { placeOf } from './rules.ts';
import { only, snakeCase, unlessEmpty, without } from './spelling.ts';
import { withoutStamp } from './stamp.ts';
import { SubjectTree } from './subjects.ts';

type Spec = Account['spec'];

/** `scopes` are those of keys that the spec lists without one. Unlike the other scoped keys, these go when unlisted. */
export type Kept = AccountClaims & { scopes?: ScopedKey[] };

const OPTIONAL_FIELDS = ['defaultPermissions', 'mappings', 'authorization'] as const;
// The first version of the format had `type` outside, and a server tells the versions apart by that.
const OUTER_FIELDS = 'sub iss iat jti name type nats scopes'.split(' ');
const INNER_FIELDS = [
  ...'type version limits signing_keys exports imports revocations tags authloom_set_aside'.split(' '),
  ...OPTIONAL_FIELDS.map(snakeCase),
];
const RULE_FIELDS = ['name', 'subject', 'type', 'allow_trace'] as const;
export const EXPORT_FIELDS = [
  ...RULE_FIELDS,
  ...(['token_req', 'revocations', 'advertise', 'account_token_position'] as const),
  ...(['response_type', 'response_threshold', 'service_latency'] as const),
];
export const IMPORT_FIELDS = [...RULE_FIELDS, 'account', 'local_subject', 'share'] as const;

export interface Earlier {
  live?: AccountClaims;
  /** The JWT is Authloom's own work from the start. */
  isOurs: boolean;
  /** Every import that the spec and its AccountImports ask for, allowed or not. */
  named: ImportClaim[];
  /** The exporters in the JWT whose keys no Account holds, so that no spec can name them. */
  strangers: string[];
}

const isSet = (value: unknown): boolean => normalForm(value) !== undefined;
const unlessBlank = <T extends object>(value: T): T | undefined =>
  Object.keys(value).length > 0 ? value : undefined;
const scopedKeysOf = ({ nats }: AccountClaims): ScopedKey[] =>
  nats.signing_keys?.filter((entry) => typeof entry !== 'string') ?? [];
const byRule = <Rule extends ImportClaim>(rules: Rule[] = []): Map<string, Rule> =>
  new Map(rules.map((rule) => [ruleKeyOf(rule), rule]));

/** All that may stay of a JWT that is being taken over. */
function atTakeover(live: AccountClaims, declared: AccountClaims, strangers: string[]): Kept {
  const { limits = {}, imports } = live.nats;
  const differing = [...Object.keys(NO_JETSTREAM), 'tiered_limits', 'disallow_bearer'].filter(
    (name) => !isSame(limits[name], declared.nats.limits?.[name]),
  );
  const nats = {
    ...live.nats,
    limits: only(limits, differing),
    imports: imports?.filter(({ token, account = '' }) => token || strangers.includes(account)),
  };
  return { ...live, nats };
}

function keptJetStream(spec: Spec, declared: Limits, found: Limits, present: Limits): Limits {
  const names = Object.keys(NO_JETSTREAM).filter((name) => name in found);
  if (spec.jetStreamEnabled === false || spec.tieredLimits) return {};
  if (names.length === 0 && !('tiered_limits' in found)) return {};
  const set = Object.keys(spec.jetStreamLimits ?? {}).map(snakeCase);
  const flat = names
    .filter((name) => !set.includes(name))
    .map((name) => [name, present[name] ?? NO_JETSTREAM[name]]);
  const tiered = spec.jetStreamLimits ? {} : { ...NO_JETSTREAM, tiered_limits: tiersOf(present) };
  const kept: Limits = isSet(tiersOf(present)) ? tiered : Object.fromEntries(flat);
  return spec.jetStreamEnabled && !hasStorage({ ...declared, ...kept }) ? {} : kept;
}

function keptLimits(spec: Spec, declared: Limits = {}, found: Limits = {}, present: Limits = {}): Limits {
  const keepsBearer = found.disallow_bearer && spec.accountLimits?.disallowBearer === undefined;
  return {
    ...without(present, LIMIT_NAMES),
    ...(keepsBearer && { disallow_bearer: present.disallow_bearer }),
    ...keptJetStream(spec, declared, found, present),
  };
}

function keptKeys(
  declared: AccountClaims,
  found: Kept,
  present: AccountClaims,
): Record<'unlisted' | 'scopes', ScopedKey[]> {
  const listed = new Set(declared.nats.signing_keys?.map(publicKeyOf));
  const scopedBySpec = new Set(scopedKeysOf(declared).map(publicKeyOf));
  const now = new Map(present.nats.signing_keys?.map((entry) => [publicKeyOf(entry), entry]));
  const stillScoped = (entry: ScopedKey | string | undefined): ScopedKey[] =>
    typeof entry === 'object' ? [entry] : [];
  const others = scopedKeysOf(found).flatMap(({ key }) => stillScoped(now.get(key)));
  // A listed key is out of the JWT while it is not Ready, and must not come back without its scope.
  const earlier = (found.scopes ?? []).flatMap((entry) => stillScoped(now.get(entry.key) ?? entry));
  return {
    unlisted: others.filter(({ key }) => !listed.has(key)),
    scopes: [...earlier, ...others.filter(({ key }) => listed.has(key))].filter(
      ({ key }) => !scopedBySpec.has(key),
    ),
  };
}

/** nsc writes these where nothing was asked for. */
const nscDefaultsOf = ({ name, subject, response_type }: ExportClaim): ExportClaim => ({
  ...(name === subject && { name }),
  ...(response_type === 'Singleton' && { response_type }),
});

/** One by one, so that a spec which revokes one more importer lets no other back in. An empty map drops them all. */
function keptRevocations(rule: ExportClaim, found: ExportClaim, present: ExportClaim): Revocations {
  if (rule.revocations && !unlessBlank(rule.revocations)) return {};
  const entries = Object.entries(found.revocations ?? {}).flatMap(([id, earlier]) => {
    const now = present.revocations?.[id];
    const time = now === WHILE_REFUSED ? earlier : now;
    return time && time !== WHILE_REFUSED && rule.revocations?.[id] === undefined
      ? [[id, time] as const]
      : [];
  });
  return Object.fromEntries(entries);
}

function keptOfExport(
  rule: ExportClaim,
  isOurs: boolean,
  found: ExportClaim = {},
  // An export that was out of the JWT for a while must not come back public.
  present: ExportClaim = found,
): ExportClaim {
  const kept = {
    ...without(present, EXPORT_FIELDS),
    ...(!isOurs && nscDefaultsOf(present)),
    ...(found.token_req && present.token_req && { token_req: true }),
  };
  const revocations = unlessBlank(keptRevocations(rule, found, present));
  return { ...without(kept, Object.keys(rule)), ...(revocations && { revocations }) };
}

const exportWith = (rule: ExportClaim, rest: ExportClaim): ExportClaim => ({
  ...rule,
  ...rest,
  ...(rest.revocations && { revocations: { ...rest.revocations, ...rule.revocations } }),
});

function keptOfImport(rule: ImportClaim, isOurs: boolean, present: ImportClaim = {}): ImportClaim {
  const kept = { ...without(present, [...IMPORT_FIELDS, 'token']), ...(!isOurs && nscDefaultsOf(present)) };
  return without(kept, [...Object.keys(rule), ...(rule.local_subject ? ['to'] : [])]);
}

/** The API server would drop a null from status. */
const withoutNulls = <T>(value: T): T =>
  JSON.parse(JSON.stringify(value, (_, field: unknown) => field ?? undefined)) as T;

/** Adds to what the spec declares all that stays. `kept` is for status, and null where there is nothing to remember. */
export function withKept(
  { spec, status }: Account,
  declared: AccountClaims,
  { live, isOurs, named, strangers }: Earlier,
): { claims: AccountClaims; kept: Kept | null } {
  const blank: Kept = { sub: declared.sub, nats: {} };
  const record = status?.kept?.sub === declared.sub ? (status.kept as unknown as Kept) : undefined;
  const found = isOurs ? blank : (record ?? (live ? atTakeover(live, declared, strangers) : blank));
  const present = live ?? record ?? blank;

  const optional = OPTIONAL_FIELDS.filter((field) => !spec[field])
    .map((field) => snakeCase(field) as 'mappings')
    .filter((field) => isSet(found.nats[field]));
  const limits = keptLimits(spec, declared.nats.limits, found.nats.limits, present.nats.limits);
  const { unlisted, scopes } = keptKeys(declared, found, present);
  const scopeOf = new Map(scopes.map((entry) => [entry.key, entry]));
  const keys = [
    ...(declared.nats.signing_keys ?? []).map((entry) => scopeOf.get(publicKeyOf(entry)) ?? entry),
    ...unlisted,
  ];

  const [foundExports, presentExports] = [byRule(found.nats.exports), byRule(present.nats.exports)];
  const exports = (declared.nats.exports ?? []).map((rule) => ({
    rule,
    rest: keptOfExport(rule, isOurs, foundExports.get(ruleKeyOf(rule)), presentExports.get(ruleKeyOf(rule))),
  }));
  const declaredExports = byRule(declared.nats.exports);
  const absent = [...foundExports]
    .filter(([key, { token_req }]) => token_req && !declaredExports.has(key))
    .map(([, one]) => {
      const rule = only(one, ['type', 'subject']);
      return { rule, rest: keptOfExport(rule, isOurs, one) };
    });
  const [foundImports, presentImports] = [byRule(found.nats.imports), byRule(present.nats.imports)];
  const asked = new SubjectTree(named, (rule) => placeOf(rule, rule.account));
  // Never from the record, which may come from another server, where no exporter was asked.
  const otherImports = (live?.nats.imports ?? []).filter(
    (rule) => foundImports.has(ruleKeyOf(rule)) && !asked.overlapping(placeOf(rule, rule.account)),
  );
  const imports = (declared.nats.imports ?? []).map((rule) => ({
    ...rule,
    ...keptOfImport(rule, isOurs, presentImports.get(ruleKeyOf(rule))),
  }));

  // A new name would change the subjects that such a scope allows.
  const keepsName = !spec.displayName && JSON.stringify([unlisted, scopes]).includes('account-name()');
  const outer = {
    ...without(present, OUTER_FIELDS),
    ...(keepsName && present.name && { name: present.name }),
  };
  const inner = {
    ...without(present.nats, INNER_FIELDS),
    ...only(present.nats, optional),
    tags: unlessEmpty(withoutStamp(present.nats.tags)),
  };
  const claims: AccountClaims = {
    ...declared,
    ...outer,
    nats: {
      ...declared.nats,
      ...inner,
      limits: { ...declared.nats.limits, ...limits },
      signing_keys: keys,
      exports: unlessEmpty(exports.map(({ rule, rest }) => exportWith(rule, rest))),
      imports: unlessEmpty([...imports, ...otherImports]),
    },
  };
  const kept = withoutNulls<Kept>({
    ...outer,
    sub: declared.sub,
    scopes: unlessEmpty(scopes),
    nats: {
      ...inner,
      limits: unlessBlank(limits),
      signing_keys: unlessEmpty(unlisted),
      exports: unlessEmpty(
        [...exports, ...absent].flatMap(({ rule: { type, subject }, rest }) =>
          unlessBlank(rest) ? { type, subject, ...rest } : [],
        ),
      ),
      imports: unlessEmpty(otherImports.map((rule) => only(rule, ['account', 'type', 'subject']))),
    },
  });
  return { claims, kept: isOurs && isSame(kept, blank) ? null : kept };
}
