// The earlier discovery: a one-shot Job that left the instance ID in a ConfigMap.
import { CONFIG_MAP, JOB, ROLE, ROLE_BINDING, SERVICE_ACCOUNT, type ConfigMap } from '../../api/builtin.ts';
import { stall } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import { pathOf, type KubeObject, type Metadata, type Resource } from '../../api/resource.ts';
import { belongsTo } from './children.ts';
import { onTarget, type Observation } from './observation.ts';

const ID_KEY = /^(zitadel[-_.]?)?(instance[-_.]?)?id$/i;

export function idIn(holder: ConfigMap | undefined): string | undefined {
  const [, id] = Object.entries(holder?.data ?? {}).find(([key]) => ID_KEY.test(key)) ?? [];
  return id?.trim() || undefined;
}

/** The chart's own objects may carry the stack's labels too, through its values. */
function leftovers<T extends KubeObject>(seen: Observation, type: Resource): T[] {
  const { stack } = seen;
  return seen.list<T>({ type, ...onTarget(stack), labels: stack.marks, quiet: true }).filter((object) => {
    const { labels = {}, annotations = {}, ownerReferences = [] } = object.metadata;
    const fromChart = labels['app.kubernetes.io/managed-by'] === 'Helm' || 'helm.sh/hook' in annotations;
    const controlled = type !== CONFIG_MAP && ownerReferences.some(({ controller }) => controller);
    return belongsTo(stack, object) && !fromChart && !controlled;
  });
}

export function legacyIdHolder(seen: Observation): ConfigMap | undefined {
  const name = leftovers<ConfigMap>(seen, CONFIG_MAP).find(idIn)?.metadata.name;
  // Read by its name too, so that deleting it wakes the stack.
  return name ? seen.get({ type: CONFIG_MAP, name, ...onTarget(seen.stack) }) : undefined;
}

/** The ConfigMap comes last: it is how the rest is found again after a crash. */
export function leftoversToRemove(seen: Observation): { type: Resource; metadata: Metadata }[] {
  const holder = legacyIdHolder(seen);
  if (!holder || !allows(seen.stack.spec.managementPolicies, 'Delete')) return [];
  const others = [ROLE_BINDING, ROLE, SERVICE_ACCOUNT, JOB].flatMap((type) =>
    leftovers(seen, type).map(({ metadata }) => ({ type, metadata })),
  );
  return [...others, { type: CONFIG_MAP, metadata: holder.metadata }];
}

export function requireSameId(observed: string, holder: ConfigMap | undefined): void {
  if (!holder || idIn(holder) === observed) return;
  throw stall(
    'InstanceIdMismatch',
    `ConfigMap ${pathOf(holder.metadata)} holds instance ${idIn(holder)}, but the observer reaches instance ${observed}. Nothing was published or removed. Correct the ProviderConfig and delete the Instance, or delete the ConfigMap to accept the new ID.`,
  );
}
