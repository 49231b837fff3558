// Puts back what someone has changed in a release's objects. Like Helm, it leaves alone what was only added to them.
import { AUTOSCALER, chartKindOf } from '../../api/authstack/kinds.ts';
import type { Values } from '../../api/authstack/release.ts';
import { DEPLOYMENT, JOB, NAMESPACE } from '../../api/builtin.ts';
import type { Change, Plan } from '../../api/plan.ts';
import { Problem, problemIn, required, stall, tried } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import { describe, type KubeObject, type Manifest } from '../../api/resource.ts';
import { isMap } from '../status.ts';
import { holds } from './children.ts';
import { onTarget, type Located, type Observation } from './observation.ts';
import { ownershipIn } from './ownership.ts';
import { actionsOf, step, together } from './parts.ts';
import { hooksOf } from './rendered.ts';
import { changedPaths } from './value-facts.ts';
import { merge, textAt, valueAt } from './values.ts';
import { objectsWithHooks } from './wish.ts';

const REJECTED_POLL_MS = 30_000;

interface Kept {
  where: Located;
  object: Manifest;
}

export interface Repair extends Kept {
  verb: 'create' | 'update';
  changes?: Change[];
}

/** Whether Helm's last run went well, and none is under way. */
const isSettled = (seen: Observation): boolean =>
  seen.revisions().at(-1)?.status === 'deployed' && !problemIn(tried(() => seen.lastLockedRevision()));

/** The chart keeps Zitadel's settings and its account in hooks, which stay and which each upgrade writes anew. */
function isLasting(object: Manifest): boolean {
  const hooks = hooksOf(object);
  const policy = object.metadata.annotations?.['helm.sh/hook-delete-policy'] ?? '';
  return hooks.length === 0 || (hooks.includes('pre-upgrade') && !policy.includes('hook-succeeded'));
}

/** In a patch, a null would delete what a default has filled in. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isMap(value)) return value;
  const entries = Object.entries(value).filter(([, inner]) => inner !== null);
  return Object.fromEntries(entries.map(([key, inner]) => [key, withoutNulls(inner)]));
}

function keptObjects(seen: Observation): Kept[] {
  const { stack } = seen;
  const latest = seen.revisions().at(-1);
  const home = seen.get({ type: NAMESPACE, name: stack.namespace, onTarget: true });
  if (!latest || !isSettled(seen) || home?.metadata.deletionTimestamp) return [];
  return objectsWithHooks(seen, latest).flatMap((rendered) => {
    const type = chartKindOf(rendered);
    if (!type || type === JOB || !isLasting(rendered)) return [];
    const { name, namespace } = rendered.metadata;
    const where = { type, name, namespace: namespace || stack.namespace, onTarget: true };
    const object = withoutNulls(merge(rendered, { metadata: { namespace: where.namespace } })) as Manifest;
    // The sweep finds a change in the others.
    return { where: { ...where, quiet: type !== DEPLOYMENT }, object };
  });
}

/** By the chart's autoscaler or anyone's. */
const isAutoscaled = (seen: Observation, { type, name }: Located): boolean =>
  type === DEPLOYMENT &&
  seen
    .list({ type: AUTOSCALER, ...onTarget(seen.stack), quiet: true })
    .some(({ spec }) => holds(valueAt(spec, 'scaleTargetRef'), { kind: type.kind, name }));

/** Helm takes only an object with these marks for its own. */
function asHelmWrites({ stack }: Observation, object: Manifest): Manifest {
  const labels = { 'app.kubernetes.io/managed-by': 'Helm' };
  const annotations = {
    'meta.helm.sh/release-name': stack.release,
    'meta.helm.sh/release-namespace': stack.namespace,
  };
  return hooksOf(object).length > 0
    ? object
    : (merge(object, { metadata: { labels, annotations } }) as Manifest);
}

const contentOf = ({
  metadata: { labels, annotations },
  status: _status,
  ...fields
}: KubeObject): Values => ({
  ...fields,
  metadata: { labels, annotations },
});

/** The API server decides, since it fills in defaults and rewrites quantities. Only the replicas are shown. */
function changesTo(seen: Observation, { where, object }: Kept, found: KubeObject): Change[] {
  if (holds(found, object)) return [];
  const preview = tried(() => seen.previewMerge(where, object));
  if (preview instanceof Problem && preview.reason === 'Rejected') {
    const message = `${describe(where.type, where)} was changed, and cannot be put back. Delete it, and it is made anew.`;
    throw stall('Rejected', message, REJECTED_POLL_MS);
  }
  const merged = required(preview);
  if (merged?.metadata.resourceVersion !== found.metadata.resourceVersion) return [];
  return changedPaths(contentOf(found), contentOf(merged)).map((field) =>
    field === 'spec.replicas'
      ? { field, from: valueAt(found, field), to: valueAt(merged, field) }
      : { field },
  );
}

function repairOf(seen: Observation, { where, object: rendered }: Kept): Repair | undefined {
  const found = seen.get(where);
  if (!found) return { where, object: asHelmWrites(seen, rendered), verb: 'create' };
  if (textAt(found, 'metadata.deletionTimestamp') || holds(found, rendered)) return undefined;
  const unscaled = isAutoscaled(seen, where) ? { spec: { replicas: undefined } } : undefined;
  const object = merge(rendered, unscaled) as Manifest;
  const changes = changesTo(seen, { where, object }, found);
  return changes.length > 0 ? { where, object, verb: 'update', changes } : undefined;
}

const targetOf = ({ where }: Kept): string => describe(where.type, where);

/** What the step for this target comes to, if it is still needed. */
export function repairFor(seen: Observation, target: string): Repair | undefined {
  const kept = keptObjects(seen).find((one) => targetOf(one) === target);
  return kept && repairOf(seen, kept);
}

/** In a release that the stack only found, a change by hand is not ours to take away. */
function planRepair(seen: Observation, kept: Kept): Plan {
  const repair = repairOf(seen, kept);
  if (!repair) return {};
  const [target, { verb, changes }] = [targetOf(kept), repair];
  const fields = { args: { target }, changes, drift: true, summary: `Put back ${target}` };
  const plan = step('restoreReleaseObject', verb, target, fields);
  const may =
    allows(seen.stack.spec.managementPolicies, 'Update') && (verb === 'create' || ownershipIn(seen).release);
  return may ? plan : { heldBack: plan.steps?.flatMap(actionsOf) };
}

export const planReleaseDrift = (seen: Observation): Plan =>
  together(...keptObjects(seen).map((kept) => () => planRepair(seen, kept)));
