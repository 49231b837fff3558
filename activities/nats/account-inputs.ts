// Reads what goes into an account's JWT beside its spec.
import type { Kind } from '../../src/api/kind.ts';
import type { Account, ExportRule, ImportRule, SigningKey } from '../../src/api/nats/account-schema.ts';
import type { AccountClaims } from '../../src/api/nats/claims.ts';
import {
  ACCOUNT,
  ACCOUNT_EXPORT,
  ACCOUNT_IMPORT,
  EXPORT_ACCOUNT_ID,
  IMPORT_ACCOUNT_ID,
  SIGNING_KEY,
  USER,
  beside,
  labelledId,
} from '../../src/api/nats/kinds.ts';
import type { User } from '../../src/api/nats/user-schema.ts';
import { pathOf, type KubeObject, type Name } from '../../src/api/resource.ts';
import { unless } from '../../src/clients/kube/errors.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { consentTo } from '../../src/plan/consent.ts';
import type { SeenRules } from '../../src/plan/nats/account-survey.ts';
import { checkAccount } from '../../src/plan/nats/account.ts';
import type { SeenCallout } from '../../src/plan/nats/callout.ts';
import type { ImportUse, ImportUses } from '../../src/plan/nats/imports.ts';
import { MOST_RULES } from '../../src/plan/nats/limits.ts';
import {
  listedKeyOf,
  signingKeysAmong,
  type ListedKey,
  type SigningKeys,
} from '../../src/plan/nats/listed-keys.ts';
import type { Child } from '../../src/plan/nats/rules.ts';
import { mayUse } from '../core/consent.ts';
import { ownersOf } from './account-owners.ts';
import { observeTokens } from './activations.ts';
import { homeOf } from './home.ts';
import { byKey, withAccountId, type Services } from './services.ts';

export async function observeListedKey(kube: Kube, account: Account, ref: Name): Promise<ListedKey> {
  const name = beside(account, ref);
  // A name that no object can have must not keep another key from being withdrawn.
  const found = await unless('InvalidSpec', unlessUnserved(kube.get<SigningKey>(SIGNING_KEY, name)));
  return listedKeyOf(account, name, found);
}

export async function signingKeysFor(kube: Kube, account: Account): Promise<SigningKeys> {
  // A list past the limit must not use up the time that a revocation needs.
  const refs = account.spec.signingKeyRefs?.slice(0, MOST_RULES) ?? [];
  const listed = await Promise.all(refs.map((ref) => observeListedKey(kube, account, ref)));
  for (const { use } of listed) mayUse(use);
  return signingKeysAmong(listed);
}

/** Asks each exporter, and so records its answer on the object of this pass. */
export function importUsesOf(
  services: Services,
  importer: Account,
  id: string,
  exporterIds: (string | undefined)[],
): Promise<ImportUses> {
  const shown = new Set(importer.status?.claims?.imports?.map(({ account }) => account));
  async function useOf(owner: Account, exporterId: string): Promise<ImportUse> {
    const use = { user: importer, type: ACCOUNT, shared: owner.metadata, served: false, owner };
    // A team that runs a server of its own can put anything in its status, so the exporter's server must confirm it.
    if (shown.has(exporterId) && consentTo(use) !== consentTo({ ...use, served: true })) {
      const there = await (await homeOf(services, owner)).provider.getAccount(id);
      use.served = there?.nats.imports?.some(({ account }) => account === exporterId) ?? false;
    }
    mayUse(use);
    return use;
  }
  return byKey(exporterIds, async (exporterId) => {
    const owners = await ownersOf(services, exporterId);
    const neighbour = owners.find(({ metadata }) => metadata.namespace === importer.metadata.namespace);
    return Promise.all((neighbour ? [neighbour] : owners).map((owner) => useOf(owner, exporterId)));
  });
}

async function observeCallout(kube: Kube, account: Account): Promise<SeenCallout> {
  const read = <T extends KubeObject>(kind: Kind, refs: Name[] = []): Promise<Map<string, T | undefined>> =>
    byKey(
      refs.map(({ name }) => name),
      (name) => kube.get<T>(kind, beside(account, { name })),
    );
  const { authUserRefs, allowedAccountRefs } = account.spec.authorization ?? {};
  return {
    users: await read<User>(USER, authUserRefs),
    accounts: await read<Account>(ACCOUNT, allowedAccountRefs),
  };
}

async function strangersIn(
  services: Services,
  live: AccountClaims | undefined,
  known: ImportUses,
): Promise<string[]> {
  const ids = live?.nats.imports?.slice(0, MOST_RULES).map(({ account }) => account) ?? [];
  const owners = await byKey<unknown[]>(
    ids,
    async (id) => known.get(id) ?? untracked(() => ownersOf(services, id)),
  );
  return [...owners].flatMap(([id, all]) => (all.length === 0 ? id : []));
}

export async function observeRules(
  services: Services,
  account: Account,
  id = '',
  live?: AccountClaims,
): Promise<SeenRules> {
  // Before anything is read for a spec that is past the limits.
  checkAccount(account);
  const { namespace } = account.metadata;
  const childrenOf = async <Rule>(kind: Kind, label: string): Promise<Child<Rule>[]> =>
    id ? withAccountId(services, [kind, label], id, { namespace }) : [];
  const paths = (account.spec.imports ?? []).map(({ accountRef }) => pathOf(beside(account, accountRef)));
  const [exportChildren, importChildren, exporters] = await Promise.all([
    childrenOf<ExportRule>(ACCOUNT_EXPORT, EXPORT_ACCOUNT_ID),
    childrenOf<ImportRule>(ACCOUNT_IMPORT, IMPORT_ACCOUNT_ID),
    byKey(paths, (path) => {
      const [namespace, ...name] = path.split('/');
      return services.kube.get<Account>(ACCOUNT, { namespace, name: name.join('/') });
    }),
  ]);
  const rules = [
    ...(account.spec.imports ?? []).map(({ accountRef, ...rule }) => ({
      ...rule,
      account: labelledId(exporters.get(pathOf(beside(account, accountRef)))),
    })),
    ...importChildren.flatMap(({ status }) => status?.desiredClaim?.rules ?? []),
  ];
  const uses = await importUsesOf(
    services,
    account,
    id,
    rules.map((rule) => rule.account),
  );
  const [tokens, callout, strangers] = await Promise.all([
    observeTokens(services, account, { id, rules, uses, live }),
    observeCallout(services.kube, account),
    strangersIn(services, account.status?.kept?.sub === id ? undefined : live, uses),
  ]);
  return { exporters, exportChildren, importChildren, uses, tokens, callout, strangers };
}
