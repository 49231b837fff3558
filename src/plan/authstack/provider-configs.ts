// Takes access through the stack's own ProviderConfigs away. It needs no PAT, no store and no valid spec.
import { ALLOWED_NAMESPACES, PASSED_ON } from '../../api/kind.ts';
import { CLUSTER_PROVIDER_CONFIG, PROVIDER_CONFIG, allows } from '../../api/provider/kinds.ts';
import { describe } from '../../api/resource.ts';
import { allowedNamespacesOf } from '../consent.ts';
import { builtConfigOf, consentAnnotations } from './credentials.ts';
import type { Observation } from './observation.ts';
import { mayGiveUp, ownershipOf } from './ownership.ts';
import type { StackStep } from './parts.ts';
import { releasePathOf } from './stack.ts';
import { existingIn, type Existing } from './stages.ts';

export interface ConfigChange {
  config: Existing;
  step: StackStep;
  /** Without them, it is deleted. */
  annotations?: Record<string, string | null>;
}

/** A first list, too, shuts out those that it does not name. */
const onlyAdds = (from?: string[], to?: string[]): boolean =>
  !!from && !!to && (to.includes('*') || from.every((namespace) => to.includes(namespace)));

function changeTo({ object, stack }: Observation, config: Existing): ConfigChange | undefined {
  const { metadata } = config.object;
  const [built, policies] = [builtConfigOf(stack), stack.spec.managementPolicies];
  const target = describe(config.type, config);
  const step = {
    activity: 'restrictProviderConfigs',
    args: { target },
    system: 'Kubernetes',
    target,
    part: 'access',
  } as const;
  if (metadata.deletionTimestamp) return undefined;
  if (built?.kind !== config.type || built.name.name !== config.name) {
    const ownership = ownershipOf(object, releasePathOf(stack), []);
    const goes = allows(policies, 'Delete') && mayGiveUp(ownership, 'provider', config.object);
    return goes ? { config, step: { ...step, verb: 'delete', revokes: true } } : undefined;
  }
  // Before the install, it is an earlier stack's.
  if (!object.status?.installed || !allows(policies, 'Update')) return undefined;
  const wanted = consentAnnotations(stack);
  const passed = metadata.annotations?.[PASSED_ON] && (metadata.annotations[ALLOWED_NAMESPACES] ?? null);
  if (passed === wanted?.[ALLOWED_NAMESPACES]) return undefined;
  const [from, to] = [metadata, { ...metadata, annotations: wanted }].map(allowedNamespacesOf);
  return {
    config,
    step: {
      ...step,
      verb: 'update',
      changes: [{ field: 'allowedNamespaces', from, to }],
      revokes: !onlyAdds(from, to),
    },
    annotations: wanted ?? { [ALLOWED_NAMESPACES]: null, [PASSED_ON]: null },
  };
}

export const builtConfigsIn = (seen: Observation): Existing[] =>
  existingIn(seen, 'provider', [PROVIDER_CONFIG, CLUSTER_PROVIDER_CONFIG]);

export const configChanges = (seen: Observation): ConfigChange[] =>
  seen.object.status?.site ? builtConfigsIn(seen).flatMap((config) => changeTo(seen, config) ?? []) : [];
