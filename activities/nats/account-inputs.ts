// Reads what goes into an account's JWT beside its spec.
import type { Account, ExportRule, ImportRule, SigningKey } from '../../src/api/nats/account-schema.ts';
import {
  ACCOUNT,
  ACCOUNT_EXPORT,
  ACCOUNT_ID,
  ACCOUNT_IMPORT,
  EXPORT_ACCOUNT_ID,
  IMPORT_ACCOUNT_ID,
  SIGNING_KEY,
  beside,
  labelOf,
} from '../../src/api/nats/kinds.ts';
import type { SigningKeyRef } from '../../src/api/nats/shared-schema.ts';
import { conditionOf, pathOf } from '../../src/api/resource.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { consentTo, refusalOf, type Use } from '../../src/plan/consent.ts';
import type { SeenRules, SigningKeys } from '../../src/plan/nats/account-survey.ts';
import { checkAccount } from '../../src/plan/nats/account.ts';
import type { ImportUses } from '../../src/plan/nats/imports.ts';
import { MOST_RULES } from '../../src/plan/nats/limits.ts';
import { isHandedOver } from '../../src/plan/nats/ownership.ts';
import type { Child } from '../../src/plan/nats/rules.ts';
import { mayUse } from '../core/consent.ts';
import { ownersOf } from './account-owners.ts';
import { homeOf } from './home.ts';
import { byKey, withAccountId, type Services } from './services.ts';

/** A key that an Account lists. `ready` is absent while it is missing or not Ready. */
export async function signingKeyUseOf(
  kube: Kube,
  user: Account,
  ref: SigningKeyRef,
): Promise<{ use: Use; publicKey?: string; ready?: SigningKey }> {
  const name = beside(user, ref);
  const found = await unlessUnserved(kube.get<SigningKey>(SIGNING_KEY, name));
  const publicKey = found?.status?.publicKey;
  const isListed = user.status?.claims?.signingKeys?.some(({ key }) => key === publicKey) ?? false;
  const isReady = conditionOf(found, 'Ready')?.status === 'True' && !found?.metadata.deletionTimestamp;
  const use = {
    user,
    type: SIGNING_KEY,
    shared: found?.metadata ?? name,
    served: isListed && isHandedOver(user),
  };
  return { use, publicKey, ready: isReady ? found : undefined };
}

export async function signingKeysFor(kube: Kube, account: Account): Promise<SigningKeys> {
  // A list past the limit must not use up the time that a revocation needs.
  const refs = account.spec.signingKeyRefs?.slice(0, MOST_RULES) ?? [];
  const listed = await Promise.all(refs.map((ref) => signingKeyUseOf(kube, account, ref)));
  const refused = listed.filter(({ use, publicKey }) => !mayUse(use) && publicKey);
  const allowed = listed.flatMap((key) => (key.ready && !refused.includes(key) && key.publicKey) || []);
  return {
    allowed,
    refused: refused.flatMap(({ publicKey = '' }) => (allowed.includes(publicKey) ? [] : publicKey)),
    refusal: refused[0] && refusalOf(refused[0].use),
  };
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
  const paths = (account.spec.imports ?? []).map(({ accountRef }) => pathOf(beside(account, accountRef)));
  const [exportChildren, importChildren, exporters] = await Promise.all([
    id
      ? withAccountId<Child<ExportRule>>(services, [ACCOUNT_EXPORT, EXPORT_ACCOUNT_ID], id, { namespace })
      : [],
    id
      ? withAccountId<Child<ImportRule>>(services, [ACCOUNT_IMPORT, IMPORT_ACCOUNT_ID], id, { namespace })
      : [],
    byKey(paths, (path) => {
      const [namespace, ...name] = path.split('/');
      return services.kube.get<Account>(ACCOUNT, { namespace, name: name.join('/') });
    }),
  ]);
  const exporterIds = [
    ...[...exporters.values()].map((exporter) => labelOf(exporter, ACCOUNT_ID)),
    ...importChildren.map(({ status }) => status?.desiredClaim?.rules[0]?.account),
  ];
  return {
    exporters,
    exportChildren,
    importChildren,
    uses: await importUsesOf(services, account, id, exporterIds),
  };
}
