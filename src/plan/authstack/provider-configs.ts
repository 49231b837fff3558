// Takes access through the stack's own ProviderConfigs away. It needs no PAT, no store and no valid spec.
import { AUTH_STACK } from '../../api/authstack/kinds.ts';
import { ALLOWED_NAMESPACES, PASSED_ON, isPaused } from '../../api/kind.ts';
import type { Plan } from '../../api/plan.ts';
import { CLUSTER_PROVIDER_CONFIG, PROVIDER_CONFIG, allows } from '../../api/provider/kinds.ts';
import { describe } from '../../api/resource.ts';
import { allowedNamespacesOf } from '../consent.ts';
import { builtConfigOf, consentAnnotations } from './credentials.ts';
import type { Observation } from './observation.ts';
import { mayGiveUp, ownershipOf } from './ownership.ts';
import { step, together } from './parts.ts';
import { permissionIn } from './permission.ts';
import { releasePathOf } from './stack.ts';
import { existingIn, type Existing } from './stages.ts';

/** A first list, too, shuts out those that it does not name. */
const onlyAdds = (from?: string[], to?: string[]): boolean =>
  !!from && !!to && (to.includes('*') || from.every((namespace) => to.includes(namespace)));

/** What a ProviderConfig of the stack's needs: to go, or these annotations. */
export function changeTo(
  { object, stack }: Observation,
  config: Existing,
): 'delete' | Record<string, string | null> | undefined {
  const { annotations, deletionTimestamp } = config.object.metadata;
  const [built, policies] = [builtConfigOf(stack), stack.spec.managementPolicies];
  if (deletionTimestamp) return undefined;
  if (built?.kind !== config.type || built.name.name !== config.name) {
    const ownership = ownershipOf(object, releasePathOf(stack), []);
    return allows(policies, 'Delete') && mayGiveUp(ownership, 'provider', config.object)
      ? 'delete'
      : undefined;
  }
  // Before the install, it is an earlier stack's.
  if (!object.status?.installed || !allows(policies, 'Update')) return undefined;
  const wanted = consentAnnotations(stack);
  const passed = annotations?.[PASSED_ON] && (annotations[ALLOWED_NAMESPACES] ?? null);
  if (passed === wanted?.[ALLOWED_NAMESPACES]) return undefined;
  return wanted ?? { [ALLOWED_NAMESPACES]: null, [PASSED_ON]: null };
}

export const builtConfigsIn = (seen: Observation): Existing[] =>
  seen.object.status?.site ? existingIn(seen, 'provider', [PROVIDER_CONFIG, CLUSTER_PROVIDER_CONFIG]) : [];

export function planAccess(seen: Observation): Plan {
  const plans = builtConfigsIn(seen).map((config) => {
    const [change, target] = [changeTo(seen, config), describe(config.type, config)];
    const fields = { args: { target }, part: 'access', revokes: true };
    if (change === 'delete') return step('restrictProviderConfigs', 'delete', target, fields);
    const from = allowedNamespacesOf(config.object.metadata);
    const to = allowedNamespacesOf({ ...config, annotations: consentAnnotations(seen.stack) });
    const changes = [{ field: 'allowedNamespaces', from, to }];
    const update = { ...fields, changes, revokes: !onlyAdds(from, to) };
    return change && step('restrictProviderConfigs', 'update', target, update);
  });
  return together(...plans);
}

/** A paused stack passes nothing on, and one that is not served changes nothing. */
export function planRevocation(seen: Observation): Plan {
  if (isPaused(seen.object, AUTH_STACK)) return {};
  const steps = planAccess(seen).steps?.filter(({ revokes }) => revokes);
  return steps?.length && !permissionIn(seen).refusal ? { steps } : {};
}
