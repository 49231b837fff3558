// How `instanceIdRef` and `instanceIdSelector` come to an ID.
import { objectKey, queryKey } from '../../api/fingerprint.ts';
import type { Plan, StepOf } from '../../api/plan.ts';
import { wait, waitFor } from '../../api/problem.ts';
import { INSTANCE, doubtAbout, observedId } from '../../api/provider/kinds.ts';
import type { DomainParameters, Instance, TrustedDomain } from '../../api/provider/schema.ts';
import type { DomainSteps } from '../../api/provider/steps.ts';
import { describe, pathOf, type KubeObject, type OwnerReference } from '../../api/resource.ts';
import { changesOf } from '../plan.ts';
import { parametersOf } from './config-use.ts';

/** The reference, which has a `name`, or the selector. */
type Lookup = NonNullable<DomainParameters['instanceIdSelector']> & { name?: string };

/** Which Instance to look for, if any. A value that is already there wins unless its policy says Always. */
export function lookupOf(object: TrustedDomain): Lookup | undefined {
  const { instanceId, instanceIdRef: ref, instanceIdSelector: selector } = parametersOf(object);
  const unless = (present: unknown, source?: Lookup): Lookup | undefined =>
    present && source?.policy?.resolve !== 'Always' ? undefined : source;
  const lookup = unless(ref ?? instanceId, selector) ?? unless(instanceId, ref);
  return lookup && { ...lookup, namespace: lookup.namespace || object.metadata.namespace };
}

export const controllerOf = ({ metadata }: Pick<KubeObject, 'metadata'>): OwnerReference | undefined =>
  metadata.ownerReferences?.find(({ controller }) => controller);

/** The fields to write back to the spec. Only an observation that counts resolves. */
export function resolveInstance(user: TrustedDomain, lookup: Lookup, found: Instance[]): DomainParameters {
  const { name, namespace, matchControllerRef: sameController, policy } = lookup;
  const chosen = parametersOf(user).instanceIdRef;
  const controller = controllerOf(user)?.uid;
  const matching = found.filter(
    (one) => !sameController || (controller && controllerOf(one)?.uid === controller),
  );
  const usable = matching.filter(observedId);
  const instance = usable.find(({ metadata }) => metadata.name === chosen?.name) ?? usable[0];
  if (instance) {
    const instanceIdRef = { ...chosen, name: instance.metadata.name, namespace };
    return { instanceId: observedId(instance), ...(!name && { instanceIdRef }) };
  }
  if (policy?.resolution === 'Optional') return {};
  const message = name
    ? `Instance ${pathOf({ name, namespace })} gives no ID yet. ${doubtAbout(found[0]) ?? 'It has no ID.'}`
    : `No ready Instance in ${namespace} matches instanceIdSelector. Create one, or correct the selector.`;
  if (matching.length > 0) throw wait('InstanceNotObserved', message);
  const awaited = name ? objectKey(INSTANCE, { name, namespace }) : queryKey(INSTANCE, { namespace });
  throw waitFor(awaited, 'InstanceNotObserved', message);
}

/** Writes them to the spec. It comes last in a plan, since an edit ends the pass. */
export function planResolved(object: TrustedDomain, args: DomainParameters): Plan {
  const changes = changesOf(args, parametersOf(object));
  const step: StepOf<DomainSteps> = {
    activity: 'recordTrustedDomainInstance',
    args,
    verb: 'update',
    system: 'Kubernetes',
    target: `the spec of ${describe(object, object.metadata)}`,
    changes,
    part: 'spec',
  };
  return changes.length > 0 ? { steps: [step] } : {};
}
