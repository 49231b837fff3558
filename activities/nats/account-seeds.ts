import { NAMESPACE, SECRET, type Secret } from '../../src/api/builtin.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, isObserved } from '../../src/api/nats/kinds.ts';
import type { Plan } from '../../src/api/plan.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { planStaleHolds, seedsToHold } from '../../src/plan/nats/seed-holds.ts';
import { combine } from '../../src/plan/plan.ts';
import { HELD_BY, markOf, planHeldSecrets } from '../core/held-secrets.ts';

export async function isNamespaceGoing(kube: Kube, { metadata }: Account): Promise<boolean> {
  const namespace = await untracked(() => kube.get(NAMESPACE, { name: metadata.namespace ?? '' }));
  return namespace?.metadata.deletionTimestamp !== undefined;
}

/** `found` is absent if the keys are in doubt. Nothing more is read while the seeds are held as they should be. */
export async function planSeedHolds(kube: Kube, account: Account, found?: Secret[]): Promise<Plan> {
  const mark = markOf(account.metadata);
  const { namespace, deletionTimestamp } = account.metadata;
  const others = (isObserved(account) ? [] : (found ?? []))
    .flatMap(({ metadata }) => metadata.finalizers ?? [])
    .filter((finalizer) => finalizer.startsWith(HELD_BY) && finalizer !== mark);
  const accounts = others.length > 0 ? await untracked(() => kube.list(ACCOUNT, { namespace })) : [];
  const stale = planStaleHolds(
    others,
    accounts.map(({ metadata }) => markOf(metadata)),
  );

  const secrets = found ?? (await kube.list<Secret>(SECRET, { namespace, labels: { [mark]: 'true' } }));
  const wanted = seedsToHold(account, secrets, mark);
  if (!wanted) return stale;
  const cleanupPending = deletionTimestamp !== undefined || (await isNamespaceGoing(kube, account));
  return combine(stale, await planHeldSecrets(kube, account, wanted, { cleanupPending }));
}
