// An AuthStack runs a chart with the worker's rights, so only the administrator says where one is served.
import { STACKS_LABEL } from '../../api/authstack/kinds.ts';
import type { AuthStack } from '../../api/authstack/schema.ts';
import { NAMESPACE } from '../../api/builtin.ts';
import { canonical } from '../../api/fingerprint.ts';
import { stall, type Problem } from '../../api/problem.ts';
import { conditionOf, type Consent } from '../../api/resource.ts';
import type { Observation } from './observation.ts';

/** Deleting an object raises its generation too. */
const isCurrent = ({ metadata }: AuthStack, seen: number | undefined): boolean =>
  seen !== undefined && seen + (metadata.deletionTimestamp ? 1 : 0) >= (metadata.generation ?? 0);

/** Authloom gives a stack no `Synced`. */
export function servedByCrossplane(object: AuthStack): boolean {
  const synced = conditionOf(object, 'Synced');
  if (object.status?.permission || synced?.status !== 'True') return false;
  return isCurrent(object, synced.observedGeneration ?? object.metadata.generation);
}

/** Whether status shows that this very spec was served before any permission was asked for. */
function servedBefore(object: AuthStack): boolean {
  const { permission, site, observedGeneration } = object.status ?? {};
  return servedByCrossplane(object) || (!permission && !!site && isCurrent(object, observedGeneration));
}

export interface Grants {
  /** `--stack-namespaces`. */
  listed?: string[];
  /** The value of the label on the stack's Namespace. */
  label?: string;
}

export function permissionOf(object: AuthStack, { listed, label }: Grants): Consent {
  if (label === 'true' || listed?.includes(object.metadata.namespace ?? '')) return 'Allowed';
  if (listed || label !== undefined) return 'Refused';
  return object.status?.permission === 'Inherited' || servedBefore(object) ? 'Inherited' : 'Refused';
}

/**
 * The spec without what an inherited stack may change. All else can reach another's things: even a domain
 * (through a route), a prefixed label (on the install namespace) or text that the chart does not quote.
 */
export function reachOf({ spec }: AuthStack): object {
  const { version, labels = {}, deleteData, chartValues = {}, ...fields } = spec;
  const { replicaCount, resources, podAnnotations, ...values } = chartValues;
  return {
    ...fields,
    labels: Object.fromEntries(Object.entries(labels).filter(([key]) => key.includes('/'))),
    chartValues: { ...values, replicaCount: typeof replicaCount === 'number' ? undefined : replicaCount },
  };
}

export const labelCommand = ({ metadata }: AuthStack): string =>
  `kubectl label --overwrite namespace ${metadata.namespace} ${STACKS_LABEL}=true`;

function refusalOf(object: AuthStack, permission: Consent): Problem {
  const { namespace } = object.metadata;
  const cause =
    permission === 'Inherited'
      ? `Namespace ${namespace} has no permission for AuthStacks, so this one is served only as it was before. Undo the edit, or an`
      : `AuthStacks in ${namespace} are not served, since a stack's chart runs with the worker's rights. An`;
  return stall(
    'NamespaceNotAllowed',
    `${cause} administrator can add ${namespace} to --stack-namespaces, or run: ${labelCommand(object)}`,
  );
}

export interface Permission {
  /** For status, so that an inherited permission neither grows nor comes back. */
  record: { permission: Consent; inheritedSpec: string | null };
  refusal?: Problem;
}

export function permissionIn(seen: Observation): Permission {
  const { object, stack, settings } = seen;
  const home = seen.get({ type: NAMESPACE, name: stack.home });
  const permission = permissionOf(object, {
    listed: settings.stackNamespaces,
    label: home?.metadata.labels?.[STACKS_LABEL],
  });
  const spec =
    permission === 'Inherited' ? seen.fingerprint(canonical(reachOf(object)), object.metadata.uid) : null;
  const inheritedSpec = spec && (object.status?.inheritedSpec ?? spec);
  const refused = permission === 'Refused' || spec !== inheritedSpec;
  return {
    record: { permission, inheritedSpec },
    refusal: refused ? refusalOf(object, permission) : undefined,
  };
}
