// Takes access through the stack's own ProviderConfigs away. It needs no PAT, no store and no valid spec.
import { ALLOWED_NAMESPACES } from '../../src/api/kind.ts';
import { CLUSTER_PROVIDER_CONFIG, PROVIDER_CONFIG, allows } from '../../src/api/provider/kinds.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import { describe } from '../../src/api/resource.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { selectorOf } from '../../src/plan/authstack/children.ts';
import { PASSED_ON, builtConfigOf, consentAnnotations } from '../../src/plan/authstack/credentials.ts';
import { mayGiveUp, ownershipOf } from '../../src/plan/authstack/ownership.ts';
import { stackOf } from '../../src/plan/authstack/stack.ts';

interface ConfigChange {
  action: 'update' | 'delete';
  write(): Promise<unknown>;
}

/** The writes that are due, by the object that each is for. */
export async function configChanges(kube: Kube, object: AuthStack): Promise<Map<string, ConfigChange>> {
  const changes = new Map<string, ConfigChange>();
  const { site } = object.status ?? {};
  if (!site) return changes;
  const stack = stackOf(object);
  const { managementPolicies: policies } = stack.spec;
  const ownership = ownershipOf(object, `${site.namespace}/${stack.release}`, []);
  const built = builtConfigOf(stack);

  for (const type of [PROVIDER_CONFIG, CLUSTER_PROVIDER_CONFIG]) {
    const query = {
      namespace: type.namespaced ? stack.home : undefined,
      labels: selectorOf(stack, 'provider'),
    };
    for (const config of (await unlessUnserved(kube.list(type, query))) ?? []) {
      const { metadata } = config;
      const target = describe(type, metadata);
      if (metadata.deletionTimestamp) continue;
      if (built?.kind !== type || built.name.name !== metadata.name) {
        if (allows(policies, 'Delete') && mayGiveUp(ownership, 'provider', config))
          changes.set(target, { action: 'delete', write: () => kube.delete(type, metadata) });
        continue;
      }
      const wanted = consentAnnotations(stack);
      const passed = metadata.annotations?.[PASSED_ON] && (metadata.annotations[ALLOWED_NAMESPACES] ?? null);
      const annotations = wanted ?? { [ALLOWED_NAMESPACES]: null, [PASSED_ON]: null };
      // Before the install, the config is another stack's. An apply would leave a value that kubectl has set too.
      if (object.status?.installed && allows(policies, 'Update') && passed !== wanted?.[ALLOWED_NAMESPACES])
        changes.set(target, {
          action: 'update',
          write: () => kube.patch(type, metadata, { metadata: { annotations } }),
        });
    }
  }
  return changes;
}

export async function restrictProviderConfigs(kube: Kube, object: AuthStack): Promise<void> {
  for (const change of (await configChanges(kube, object)).values()) await change.write();
}
