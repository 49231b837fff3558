import { NAMESPACE, SECRET, type Secret } from '../../src/api/builtin.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, isObserved } from '../../src/api/nats/kinds.ts';
import type { Name } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { patchMetadata } from '../../src/clients/kube/update.ts';
import { HELD_BY, markOf } from '../core/held-secrets.ts';
import type { StoredKeys } from './account-keys.ts';

export interface SeedHold {
  secrets: Name[];
  cleanupPending: boolean;
}

export async function isNamespaceGoing(kube: Kube, { metadata }: Account): Promise<boolean> {
  const namespace = await untracked(() => kube.get(NAMESPACE, { name: metadata.namespace ?? '' }));
  return namespace?.metadata.deletionTimestamp !== undefined;
}

/** The seeds are held until the account has gone. Undefined while no hold has to be placed or reconsidered. */
export async function seedHoldOf(
  kube: Kube,
  account: Account,
  keys?: StoredKeys,
): Promise<SeedHold | undefined> {
  const mark = markOf(account.metadata);
  const { namespace, deletionTimestamp } = account.metadata;
  const secrets =
    keys?.secrets ?? (await kube.list<Secret>(SECRET, { namespace, labels: { [mark]: 'true' } }));
  const isHeld = ({ metadata }: Secret): boolean => metadata.finalizers?.includes(mark) ?? false;
  if (isObserved(account)) return secrets.some(isHeld) ? { secrets: [], cleanupPending: false } : undefined;
  if (secrets.every((secret) => isHeld(secret) && !secret.metadata.deletionTimestamp)) return undefined;
  return {
    secrets: secrets.map(({ metadata }) => ({ name: metadata.name, namespace })),
    cleanupPending: deletionTimestamp !== undefined || (await isNamespaceGoing(kube, account)),
  };
}

/** A Secret from a backup is still held for the Account that it had then, which will never let it go. */
export async function staleHoldsOf(kube: Kube, account: Account, secrets: Secret[] = []): Promise<string[]> {
  const others = secrets
    .flatMap(({ metadata }) => metadata.finalizers ?? [])
    .filter((mark) => mark.startsWith(HELD_BY) && mark !== markOf(account.metadata));
  if (others.length === 0) return [];
  const accounts = await untracked(() => kube.list(ACCOUNT, { namespace: account.metadata.namespace }));
  return others.filter((mark) => !accounts.some(({ metadata }) => markOf(metadata) === mark));
}

export async function releaseStaleHolds(kube: Kube, account: Account, secrets: Secret[]): Promise<void> {
  const stale = await staleHoldsOf(kube, account, secrets);
  for (const secret of stale.length > 0 ? secrets : []) {
    await patchMetadata(kube, SECRET, secret, {
      finalizers: secret.metadata.finalizers?.filter((mark) => !stale.includes(mark)),
      labels: Object.fromEntries(stale.map((mark) => [mark, null])),
    });
  }
}
