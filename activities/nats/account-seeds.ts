import { NAMESPACE, SECRET, type Secret } from '../../src/api/builtin.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, isObserved } from '../../src/api/nats/kinds.ts';
import type { Plan } from '../../src/api/plan.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { inKubernetes } from '../../src/plan/nats/steps.ts';
import { HELD_BY, markOf, planHeldSecrets } from '../core/held-secrets.ts';

export async function isNamespaceGoing(kube: Kube, { metadata }: Account): Promise<boolean> {
  const namespace = await untracked(() => kube.get(NAMESPACE, { name: metadata.namespace ?? '' }));
  return namespace?.metadata.deletionTimestamp !== undefined;
}

/** The seeds are held until the account has gone. Nothing more is read while they are held as they should be. */
export async function planSeedHolds(kube: Kube, account: Account, found?: Secret[]): Promise<Plan> {
  const mark = markOf(account.metadata);
  const { namespace, deletionTimestamp } = account.metadata;
  const secrets = found ?? (await kube.list<Secret>(SECRET, { namespace, labels: { [mark]: 'true' } }));
  const isHeld = ({ metadata }: Secret): boolean => metadata.finalizers?.includes(mark) ?? false;
  if (isObserved(account)) return secrets.some(isHeld) ? planHeldSecrets(kube, account, []) : {};
  if (secrets.every((secret) => isHeld(secret) && !secret.metadata.deletionTimestamp)) return {};
  const cleanupPending = deletionTimestamp !== undefined || (await isNamespaceGoing(kube, account));
  return planHeldSecrets(
    kube,
    account,
    secrets.map(({ metadata }) => metadata),
    { cleanupPending },
  );
}

/** A Secret from a backup is still held for the Account that it had then, which will never let it go. */
export async function planStaleHolds(kube: Kube, account: Account, secrets: Secret[] = []): Promise<Plan> {
  const others = secrets
    .flatMap(({ metadata }) => metadata.finalizers ?? [])
    .filter((mark) => mark.startsWith(HELD_BY) && mark !== markOf(account.metadata));
  if (others.length === 0 || isObserved(account)) return {};
  const accounts = await untracked(() => kube.list(ACCOUNT, { namespace: account.metadata.namespace }));
  const marks = others.filter((mark) => !accounts.some(({ metadata }) => markOf(metadata) === mark));
  const target = 'the hold of an Account that is gone on the seeds';
  return marks[0]
    ? { steps: [inKubernetes('releaseStaleNatsSeedHolds', 'delete', target, { args: { marks } })] }
    : {};
}
