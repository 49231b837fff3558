import { EXTERNAL_SECRET, PUSH_SECRET } from '../../src/api/authstack/kinds.ts';
import { NAMESPACE, SECRET } from '../../src/api/builtin.ts';
import { DELETION_POLICY, deletionPolicyOf } from '../../src/api/kind.ts';
import { wait, type Problem, type ProblemFacts } from '../../src/api/problem.ts';
import { INSTANCE, SMTP_CONFIG, allows } from '../../src/api/provider/kinds.ts';
import {
  conditionOf,
  describe,
  matchesLabels,
  pathOf,
  type KubeObject,
  type Name,
  type Resource,
} from '../../src/api/resource.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { patchMetadata } from '../../src/clients/kube/update.ts';
import {
  actionFor,
  checkFetchTarget,
  manifestOf,
  selectorOf,
  type Child,
} from '../../src/plan/authstack/children.ts';
import { builtConfigOf } from '../../src/plan/authstack/credentials.ts';
import {
  checkDatabaseChange,
  mayGiveUp,
  ownsChild,
  takeoverRefusal,
} from '../../src/plan/authstack/ownership.ts';
import { SYNCED_BEFORE, unreadiness, type ChildObject } from '../../src/plan/authstack/readiness.ts';
import { SWITCHING } from '../../src/plan/authstack/smtp.ts';
import {
  CHILD_KINDS,
  DATA_STAGES,
  activityOf,
  type ChildActivity,
  type ChildKind,
  type ChildStep,
  type Stage,
} from '../../src/plan/authstack/stages.ts';
import { ownershipAt, type Installation } from './sites.ts';
import { contentsOf, shelvesOf } from './stages.ts';
import { polledIfRemote } from './target.ts';

export interface StagePlan {
  steps: ChildStep[];
  /** What is waited for, if there is no step to take. */
  unready?: ProblemFacts;
}

/** A child as the cluster has it. */
export interface Existing {
  type: Resource;
  kube: Kube;
  object: KubeObject;
}

const clusterOf = (at: Installation, { onTarget }: { onTarget: boolean }): Kube =>
  onTarget ? at.target.kube : at.kube;

const isNamed = (type: Resource, name: Name, other: Name & { kind: string }): boolean =>
  type.kind === other.kind && pathOf(name) === pathOf(other);

function stepOf(
  action: ChildStep['action'],
  stage: Stage,
  type: Resource,
  { name, namespace }: Name,
): ChildStep {
  return { action, stage, kind: type.kind as ChildKind, name, namespace };
}

export async function existingIn(at: Installation, stage: Stage): Promise<Existing[]> {
  const lists = shelvesOf(at, stage).map(async ({ type, namespace, onTarget }) => {
    const kube = clusterOf(at, { onTarget });
    const found = await unlessUnserved(
      kube.list(type, {
        namespace: type.namespaced ? namespace : undefined,
        labels: selectorOf(at.stack, stage),
      }),
    );
    return (found ?? []).map((object) => ({ type, kube, object }));
  });
  // External Secrets copies an ExternalSecret's labels to its Secret.
  const isCopy = ({ object }: Existing): boolean =>
    object.metadata.ownerReferences?.some(({ kind }) => kind === EXTERNAL_SECRET.kind) ?? false;
  return (await Promise.all(lists)).flat().filter((child) => !isCopy(child));
}

/** Deletion passes over what the stack only found. An edit that would take it away stalls. */
async function ownedAmong(at: Installation, stage: Stage, children: Existing[]): Promise<Existing[]> {
  const ownership = await ownershipAt(at);
  if (at.object.metadata.deletionTimestamp)
    return children.filter(({ object }) => ownsChild(ownership, stage, object));
  const found = children.find(({ object }) => !mayGiveUp(ownership, stage, object));
  if (found) throw takeoverRefusal(describe(found.type, found.object.metadata), ['all of it']);
  return children;
}

/** An observer or SMTP Config is gone before what it needs goes, unless it is given up on. */
export async function planRetirement(
  at: Installation,
  stage: Stage,
  children: Existing[],
  patient = true,
): Promise<StagePlan> {
  const leads = ({ type }: Existing): boolean => type === INSTANCE || type === SMTP_CONFIG;
  const unpoliced = (child: Existing): boolean => leads(child) || stage === 'database';
  const allowed = children.filter(
    (child) => unpoliced(child) || allows(at.stack.spec.managementPolicies, 'Delete'),
  );
  const removable = allowed.length > 0 ? await ownedAmong(at, stage, allowed) : [];
  const first = patient ? removable.filter(leads) : [];

  const steps = (first.length > 0 ? first : removable)
    .filter(({ object }) => !object.metadata.deletionTimestamp)
    .map(({ type, object }) => stepOf('delete', stage, type, object.metadata));
  const [going] = first;
  if (!going) return { steps };
  const cause = conditionOf(going.object, 'Synced')?.message ?? '';
  return {
    steps,
    unready: wait(
      'ChildDeleting',
      `Waiting for ${describe(going.type, going.object.metadata)} to go. ${cause}`.trim(),
    ).facts,
  };
}

/** Its users hold a deleted ProviderConfig to clean up, which they can do as well through the one that replaces it. */
async function isInTheWay({ kube, stack }: Installation, child: Child, found: KubeObject): Promise<boolean> {
  const isConfig =
    child.type === builtConfigOf(stack)?.kind && child.name === builtConfigOf(stack)?.name.name;
  if (!isConfig || !found.metadata.deletionTimestamp || deletionPolicyOf(found) === 'orphan') return false;
  const home = await kube.get(NAMESPACE, { name: stack.home });
  return allows(stack.spec.managementPolicies, 'Create') && !home?.metadata.deletionTimestamp;
}

/** Throws where the write would overwrite what is not the stack's. */
async function observeChild(
  at: Installation,
  stage: Stage,
  child: Child,
): Promise<{ found?: ChildObject; action?: 'create' | 'update' }> {
  const kube = clusterOf(at, child);
  const found = await kube.get<ChildObject>(child.type, child);
  const action = actionFor(at.stack, stage, child, found);
  if (!action) return { found, action: found && (await isInTheWay(at, child, found)) ? 'update' : undefined };
  if (child.type === EXTERNAL_SECRET) checkFetchTarget(at.stack, child, await kube.get(SECRET, child));
  if (found && stage === 'database') checkDatabaseChange(await ownershipAt(at), child, found);
  return { found, action };
}

/** Children are written first; what the spec no longer asks for goes once the rest is ready. */
export async function planStage(at: Installation, stage: Stage): Promise<StagePlan> {
  const { children, partial } = await contentsOf(at, stage);
  const steps: ChildStep[] = [];
  let unready: Problem | undefined;
  for (const child of children) {
    const { found, action } = await observeChild(at, stage, child);
    if (action) steps[child.first ? 'unshift' : 'push'](stepOf(action, stage, child.type, child));
    unready ??= unreadiness(child, found);
  }
  if (unready) return { steps, unready: (polledIfRemote(at.target, unready) as Problem).facts };
  if (steps.length > 0 || partial || DATA_STAGES.includes(stage)) return { steps };

  const wanted = ({ type, object }: Existing): boolean =>
    children.some((child) => isNamed(child.type, child, { ...object.metadata, kind: type.kind }));
  const obsolete = (await existingIn(at, stage)).filter((child) => !wanted(child));
  return planRetirement(at, stage, obsolete);
}

async function applyChild(at: Installation, step: ChildStep): Promise<void> {
  const { children } = await contentsOf(at, step.stage);
  const child = children.find((candidate: Child) => isNamed(candidate.type, candidate, step));
  if (!child) return;
  const kube = clusterOf(at, child);
  const { found, action } = await observeChild(at, step.stage, child);
  if (!action) return;
  if (found?.metadata.deletionTimestamp) {
    await patchMetadata(kube, child.type, found, { annotations: { [DELETION_POLICY]: 'orphan' } });
    return;
  }

  const wanted = manifestOf(at.stack, step.stage, child, found);
  const synced = [EXTERNAL_SECRET, PUSH_SECRET].includes(child.type) && found?.status?.syncedResourceVersion;
  if (synced) wanted.metadata.annotations = { ...wanted.metadata.annotations, [SYNCED_BEFORE]: synced };
  await kube.apply(child.type, wanted);
}

async function deleteChild(at: Installation, step: ChildStep): Promise<void> {
  const child = (await existingIn(at, step.stage)).find(({ type, object }) =>
    isNamed(type, object.metadata, step),
  );
  if (!child) return;
  const { kube, type, object } = child;
  // A paused Config would never finish its deletion.
  if (matchesLabels(object.metadata.annotations, SWITCHING)) {
    const annotations = Object.fromEntries(Object.keys(SWITCHING).map((key) => [key, null]));
    await kube.patch(type, object.metadata, { metadata: { annotations } });
  }
  await kube.delete(type, object.metadata);
}

export const childEffects = Object.fromEntries(
  CHILD_KINDS.flatMap((kind) => [
    [activityOf({ action: 'create', kind }), applyChild],
    [activityOf({ action: 'delete', kind }), deleteChild],
  ]),
) as Record<ChildActivity, typeof applyChild>;
