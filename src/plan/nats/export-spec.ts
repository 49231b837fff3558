// The spec that says what a JWT says, so that taking the account over pushes nothing.
import type { Account, ExportRule, ImportRule, JetStreamLimits } from '../../api/nats/account-schema.ts';
import type { AccountClaims, Limits } from '../../api/nats/claims.ts';
import { Problem, tried, unlessProblem } from '../../api/problem.ts';
import type { Name } from '../../api/resource.ts';
import { checkAccount, planAccount, shownClaimsOf, withRevocations } from './account.ts';
import { WHILE_REFUSED } from './activations.ts';
import { planCallout } from './callout.ts';
import { differences } from './compare.ts';
import { NO_JETSTREAM, hasStorage, limitsOf, tiersOf } from './limits.ts';
import { mergeRevocations, serverRevocationsOf } from './marks.ts';
import { serverTooOld } from './server-version.ts';
import { camelCase, unlessEmpty } from './spelling.ts';

type Spec = Account['spec'];

export interface SeenJwt {
  live: AccountClaims;
  name: Name;
  /** By ID, the Accounts that its imports can name. */
  exporters: Map<string, Name>;
  version?: string;
}

export const plainKeysOf = ({ nats }: AccountClaims): string[] =>
  (nats.signing_keys ?? []).filter((key) => typeof key === 'string').sort();

/** The fields that are not what the spec would have without them. */
function beyond<T extends object>(
  given: T | undefined,
  isDefault: (value: unknown, name: string) => boolean,
): T | undefined {
  const fields = Object.entries(given ?? {}).filter(([name, value]) => !isDefault(value, name));
  return fields.length > 0 ? (Object.fromEntries(fields) as T) : undefined;
}

const OPEN = limitsOf({ jetStreamLimits: {} });
const isUnlimited = (value: unknown, name: string): boolean => value === (name === 'wildcards' ? true : -1);

/** `limiting` leaves out each 0 that means no limit, which a takeover keeps anyway. */
function jetStreamOf(limits: Limits, { limiting = false } = {}): JetStreamLimits {
  const fields = Object.entries(NO_JETSTREAM)
    .map(([name, zero]) => [name, limits[name] ?? zero] as const)
    .filter(([name, value]) => value !== OPEN[name] && (!limiting || value || name.endsWith('_storage')));
  return Object.fromEntries(fields.map(([name, value]) => [camelCase(name), value]));
}

function jetStreamChoices(limits: Limits = {}): Spec[] {
  const tiers = Object.entries(tiersOf(limits)).map(([tier, its]) => [tier, jetStreamOf(its)]);
  if (tiers.length > 0) return [{ tieredLimits: Object.fromEntries(tiers) }];
  if (!hasStorage(limits))
    return [{ jetStreamEnabled: false }, { jetStreamEnabled: false, jetStreamLimits: jetStreamOf(limits) }];
  const limiting = beyond(jetStreamOf(limits, { limiting: true }), () => false);
  return [limiting, jetStreamOf(limits)].map((jetStreamLimits) => ({
    jetStreamEnabled: true,
    jetStreamLimits,
  }));
}

/** Without what nsc writes where nothing was asked for, which a takeover keeps. */
const tidy = <Rule extends ExportRule>({ name, responseType, revocations, ...rule }: Rule): Rule =>
  ({
    name: name === rule.subject ? undefined : name,
    ...rule,
    responseType: responseType === 'Singleton' ? undefined : responseType,
    revocations: beyond(revocations, (time) => time === WHILE_REFUSED),
  }) as Rule;

/** An import with a token is not declared, since Authloom would push the JWT to put that token on its record. */
function declaredImports({ live, exporters }: SeenJwt): ImportRule[] {
  const imports = live.nats.imports?.filter(({ token, account = '' }) => !token && exporters.has(account));
  const shown = shownClaimsOf({ ...live, nats: { imports } }).imports ?? [];
  return shown.map(({ accountRef: _, ...rule }) => tidy(rule));
}

/** What a takeover with this spec would change in the JWT, or why the spec is refused. */
function changesBy(spec: Spec, seen: SeenJwt): string[] | Problem {
  const { live, name, exporters, version } = seen;
  const account = { metadata: name, spec: JSON.parse(JSON.stringify(spec)) } as Account;
  const imports = JSON.parse(JSON.stringify(declaredImports(seen))) as ImportRule[];
  const strangers = (live.nats.imports ?? []).flatMap(({ account: id = '' }) =>
    exporters.has(id) ? [] : id,
  );
  return (
    serverTooOld(account, 'The server', version) ??
    tried(() => {
      checkAccount(account);
      const { claims } = planAccount(account, {
        ...{ id: live.sub, signingKeys: plainKeysOf(live), imports, exportChildren: [], importChildren: [] },
        authorization: planCallout(account, { users: new Map(), accounts: new Map() }).authorization,
        earlier: { live, isOurs: false, named: imports, strangers },
      });
      const wanted = withRevocations(claims, mergeRevocations(serverRevocationsOf(live)));
      return differences(live, { ...wanted, iss: live.iss });
    })
  );
}

/** The spec with the parts that it could not declare and that stay as they are, or why there is no such spec. */
export function specFor(seen: SeenJwt): { spec: Spec; kept: string[] } | { obstacle: string } {
  const { live, name, exporters } = seen;
  const shown = shownClaimsOf(live);
  const imports = declaredImports(seen).map(({ account = '', ...rule }) => {
    const { name: exporter = '', namespace } = exporters.get(account) ?? {};
    const accountRef = { name: exporter, ...(namespace !== name.namespace && { namespace }) };
    return { ...rule, accountRef } as NonNullable<Spec['imports']>[number];
  });
  let spec: Spec = {
    displayName: live.name === `${name.namespace}/${name.name}` ? undefined : live.name,
    accountLimits: beyond(shown.accountLimits, isUnlimited),
    natsLimits: beyond(shown.natsLimits, isUnlimited),
    exports: unlessEmpty(shown.exports?.map(tidy)),
    imports: unlessEmpty(imports),
  };
  const changes = changesBy(spec, seen);
  if (changes instanceof Problem) return { obstacle: `no Account can declare it. ${changes.message}` };
  if (changes.length > 0) return { obstacle: `an Account would change its ${changes.join(', ')}.` };

  const { defaultPermissions, mappings, authorization } = shown;
  const optional: Record<string, Spec[]> = {
    'JetStream limits': jetStreamChoices(live.nats.limits),
    'default permissions': [{ defaultPermissions }],
    mappings: [{ mappings }],
    'auth callout': [{ authorization }],
  };
  const changesNothing = (part: Spec): boolean =>
    unlessProblem(changesBy({ ...spec, ...part }, seen))?.length === 0;
  const kept: string[] = [];
  for (const [part, choices] of Object.entries(optional)) {
    const choice = choices.find(changesNothing);
    if (choice) spec = { ...spec, ...choice };
    else kept.push(part);
  }
  return { spec, kept };
}
