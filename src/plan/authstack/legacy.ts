// The earlier discovery: a one-shot Job that left the instance ID in a ConfigMap.
import type { ConfigMap } from '../../api/builtin.ts';
import { stall } from '../../api/problem.ts';
import { pathOf, type KubeObject } from '../../api/resource.ts';
import { belongsTo } from './children.ts';
import type { Stack } from './stack.ts';

export function idIn({ data = {} }: ConfigMap): string | undefined {
  const [, id] =
    Object.entries(data).find(([key]) => /^(zitadel[-_.]?)?(instance[-_.]?)?id$/i.test(key)) ?? [];
  return id?.trim() || undefined;
}

/** The chart's own objects may carry the stack's labels too, through its values. */
export function isLeftover(stack: Stack, object: KubeObject): boolean {
  const { labels = {}, annotations = {} } = object.metadata;
  const fromChart = labels['app.kubernetes.io/managed-by'] === 'Helm' || 'helm.sh/hook' in annotations;
  return belongsTo(stack, object) && !fromChart;
}

export function requireSameId(observed: string, holder: ConfigMap | undefined): void {
  if (!holder || idIn(holder) === observed) return;
  throw stall(
    'InstanceIdMismatch',
    `ConfigMap ${pathOf(holder.metadata)} holds instance ${idIn(holder)}, but the observer reaches instance ${observed}. Nothing was published or removed. Correct the ProviderConfig and delete the Instance, or delete the ConfigMap to accept the new ID.`,
  );
}
