// Takes access through the stack's own ProviderConfigs away. It needs no PAT, no store and no valid spec.
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import { ALLOWED_NAMESPACES, PASSED_ON } from '../../src/api/kind.ts';
import { CLUSTER_PROVIDER_CONFIG, PROVIDER_CONFIG, allows } from '../../src/api/provider/kinds.ts';
import type { KubeObject, Metadata, Resource } from '../../src/api/resource.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { selectorOf } from '../../src/plan/authstack/children.ts';
import { builtConfigOf, consentAnnotations } from '../../src/plan/authstack/credentials.ts';
import { mayGiveUp, ownershipOf } from '../../src/plan/authstack/ownership.ts';
import { stackOf } from '../../src/plan/authstack/stack.ts';

interface ConfigChange {
  action: 'update' | 'delete';
  type: Resource;
  metadata: Metadata;
}

function actionOn(object: AuthStack, type: Resource, config: KubeObject): ConfigChange['action'] | undefined {
  const { name, annotations = {}, deletionTimestamp } = config.metadata;
  const { site, installed } = object.status ?? {};
  const stack = stackOf(object);
  const built = builtConfigOf(stack);
  if (deletionTimestamp) return undefined;
  if (built?.kind !== type || built.name.name !== name) {
    const ownership = ownershipOf(object, `${site?.namespace}/${stack.release}`, []);
    const goes = allows(stack.spec.managementPolicies, 'Delete') && mayGiveUp(ownership, 'provider', config);
    return goes ? 'delete' : undefined;
  }
  // Before the install, it is an earlier stack's.
  if (!installed || !allows(stack.spec.managementPolicies, 'Update')) return undefined;
  const passed = annotations[PASSED_ON] && (annotations[ALLOWED_NAMESPACES] ?? null);
  return passed === consentAnnotations(stack)?.[ALLOWED_NAMESPACES] ? undefined : 'update';
}

export async function configChanges(kube: Kube, object: AuthStack): Promise<ConfigChange[]> {
  if (!object.status?.site) return [];
  const stack = stackOf(object);
  const lists = [PROVIDER_CONFIG, CLUSTER_PROVIDER_CONFIG].map(async (type) => {
    const query = {
      namespace: type.namespaced ? stack.home : undefined,
      labels: selectorOf(stack, 'provider'),
    };
    return ((await unlessUnserved(kube.list(type, query))) ?? []).flatMap((config) => {
      const action = actionOn(object, type, config);
      return action ? [{ action, type, metadata: config.metadata }] : [];
    });
  });
  return (await Promise.all(lists)).flat();
}

/** With a patch, since an apply would leave a list that kubectl has set too. */
export async function restrictProviderConfigs(kube: Kube, object: AuthStack): Promise<void> {
  const annotations = consentAnnotations(stackOf(object)) ?? {
    [ALLOWED_NAMESPACES]: null,
    [PASSED_ON]: null,
  };
  for (const { action, type, metadata } of await configChanges(kube, object)) {
    if (action === 'delete') await kube.delete(type, metadata);
    else await kube.patch(type, metadata, { metadata: { annotations } });
  }
}
