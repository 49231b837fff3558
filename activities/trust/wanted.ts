import { bulkhead } from 'cockatiel';
import type { Ref } from '../../src/api/kind.ts';
import { wait, type Problem } from '../../src/api/problem.ts';
import { SUPERSEDED, superseded } from '../../src/api/run.ts';
import { CONTROL_PLANE, type ControlPlane } from '../../src/api/trust/kinds.ts';
import { WORKER_BUSY } from '../../src/api/trust/steps.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { withSharedReads } from '../../src/clients/shared-reads.ts';
import { poll } from '../../src/clients/step.ts';
import { asksForTrust } from '../../src/plan/trust/orphans.ts';

// Tenants choose how many servers they have, so all of those together get half of the worker's slots.
const IN_STEPS = { pools: [bulkhead(50)], timeoutMs: Infinity };
export const IN_PLANS = { pools: [bulkhead(8)], timeoutMs: 25_000 };
/** The look that finds a withdrawn key has slots that no grant can take. */
export const FOR_KEYS = { ...IN_PLANS, pools: [...IN_PLANS.pools, bulkhead(8)] };

const busy = (): Problem =>
  wait(WORKER_BUSY, "The worker is waiting for other ControlPlanes' servers.", 5000);

/** Unlike `load`, it lets a grant go on through edits of the spec, which trust does not read. */
export async function loadWanted(kube: Kube, ref: Omit<Ref, 'generation'>): Promise<ControlPlane> {
  const read = (): Promise<ControlPlane | undefined> => untracked(() => kube.get(CONTROL_PLANE, ref));
  // A scope of its own, or a plan would get its first answer again.
  const object = await withSharedReads({ many: false }, read);
  if (asksForTrust(object, ref.uid)) return object;
  throw superseded();
}

/** For calls to a tenant's servers, for which a revocation must not wait. */
export async function whileWanted<T>(
  kube: Kube,
  ref: Omit<Ref, 'generation'>,
  work: (object: ControlPlane) => Promise<T>,
  { pools, timeoutMs } = IN_STEPS,
): Promise<T> {
  const object = await loadWanted(kube, ref);
  const slots = pools.find(({ executionSlots }) => executionSlots > 0);
  if (!slots) throw busy();
  let ended = false;
  const working = slots.execute(() => work(object)).finally(() => (ended = true));
  const unlessUnwanted = (error: unknown): void => {
    if (hasReason(error, SUPERSEDED)) throw error;
  };
  const watching = poll(async () => ended || (await loadWanted(kube, ref).catch(unlessUnwanted), false), {
    timeoutMs,
    everyMs: 1000,
  });
  return Promise.race([working, watching.then(() => Promise.reject(busy()))]);
}
