// Reads what goes into an account's JWT beside its spec.
import type { Kind } from '../../src/api/kind.ts';
import type { Account, ExportRule, ImportRule, SigningKey } from '../../src/api/nats/account-schema.ts';
import {
  ACCOUNT,
  ACCOUNT_EXPORT,
  ACCOUNT_IMPORT,
  EXPORT_ACCOUNT_ID,
  IMPORT_ACCOUNT_ID,
  SIGNING_KEY,
  beside,
  labelledId,
} from '../../src/api/nats/kinds.ts';
import { pathOf, type Name } from '../../src/api/resource.ts';
import { unless } from '../../src/clients/kube/errors.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { consentTo, type Use } from '../../src/plan/consent.ts';
import type { SeenRules } from '../../src/plan/nats/account-survey.ts';
import { checkAccount } from '../../src/plan/nats/account.ts';
import type { ImportUses } from '../../src/plan/nats/imports.ts';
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
  async function useOf(owner: Account, exporterId: string): Promise<Use> {
    const use = { user: importer, type: ACCOUNT, shared: owner.metadata, served: false };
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

export async function observeRules(services: Services, account: Account, id = ''): Promise<SeenRules> {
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
  const exporterIds = [
    ...[...exporters.values()].map((exporter) => labelledId(exporter)),
    ...importChildren.map(({ status }) => status?.desiredClaim?.rules[0]?.account),
  ];
  const uses = await importUsesOf(services, account, id, exporterIds);
  return { exporters, exportChildren, importChildren, uses };
}
