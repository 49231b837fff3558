import {
  CONFIG_MAP,
  JOB,
  ROLE,
  ROLE_BINDING,
  SERVICE_ACCOUNT,
  type ConfigMap,
} from '../../src/api/builtin.ts';
import { wait } from '../../src/api/problem.ts';
import { INSTANCE, allows, doubtAbout, observedId } from '../../src/api/provider/kinds.ts';
import type { Instance } from '../../src/api/provider/schema.ts';
import { describe, type KubeObject, type Name, type Resource } from '../../src/api/resource.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { idIn, isLeftover, requireSameId } from '../../src/plan/authstack/legacy.ts';
import { observerOf } from '../../src/plan/authstack/stack.ts';
import type { Installation } from './sites.ts';

async function leftovers<T extends KubeObject>(
  { stack, target }: Installation,
  type: Resource,
): Promise<T[]> {
  const found = await untracked(() =>
    target.kube.list<T>(type, { namespace: stack.namespace, labels: stack.marks }),
  );
  const controlled = ({ metadata }: T): boolean =>
    type !== CONFIG_MAP && (metadata.ownerReferences ?? []).some(({ controller }) => controller);
  return found.filter((object) => isLeftover(stack, object) && !controlled(object));
}

export const legacyIdHolder = async (at: Installation): Promise<ConfigMap | undefined> =>
  (await leftovers<ConfigMap>(at, CONFIG_MAP)).find(idIn);

export interface Observation {
  id: string;
  observer: Name;
  hasLeftovers: boolean;
}

/** Only an observation that counts, and that agrees with the earlier discovery's. */
export async function readObservation(at: Installation): Promise<Observation> {
  const observer = observerOf(at.stack);
  const instance = await at.kube.get<Instance>(INSTANCE, observer);
  const id = observedId(instance);
  if (!id)
    throw wait(
      'InstanceNotObserved',
      `Waiting for ${describe(INSTANCE, observer)}. ${doubtAbout(instance) ?? 'It has no ID.'}`,
    );
  const holder = await legacyIdHolder(at);
  // Tracked, so that deleting it is noticed where ConfigMaps are watched.
  if (holder) await at.target.kube.get(CONFIG_MAP, holder.metadata);
  requireSameId(id, holder);

  return {
    id,
    observer,
    hasLeftovers: holder !== undefined && allows(at.stack.spec.managementPolicies, 'Delete'),
  };
}

/** The ConfigMap goes last: it is how the rest is found again after a crash. */
export async function removeEarlierDiscovery(at: Installation): Promise<void> {
  const { id, hasLeftovers } = await readObservation(at);
  if (!hasLeftovers || at.object.status?.instanceId !== id) return;
  for (const type of [ROLE_BINDING, ROLE, SERVICE_ACCOUNT, JOB]) {
    for (const { metadata } of await leftovers(at, type)) await at.target.kube.delete(type, metadata);
  }
  const holder = await legacyIdHolder(at);
  if (holder) await at.target.kube.delete(CONFIG_MAP, holder.metadata);
}
