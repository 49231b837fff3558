import { EXTERNAL_SECRET, PUSH_SECRET } from '../../src/api/authstack/kinds.ts';
import { wait, type Problem, type ProblemFacts } from '../../src/api/problem.ts';
import { INSTANCE, SMTP_CONFIG, allows } from '../../src/api/provider/kinds.ts';
import {
  conditionOf,
  describe,
  pathOf,
  type KubeObject,
  type Name,
  type Resource,
} from '../../src/api/resource.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { MADE, actionFor, manifestOf, selectorOf, type Child } from '../../src/plan/authstack/children.ts';
import {
  SYNCED_BEFORE,
  awaitsSync,
  unreadiness,
  type ChildObject,
} from '../../src/plan/authstack/readiness.ts';
import {
  CHILD_KINDS,
  DATA_STAGES,
  activityOf,
  type ChildActivity,
  type ChildKind,
  type ChildStep,
  type Stage,
} from '../../src/plan/authstack/stages.ts';
import { usersOf } from '../provider/users.ts';
import type { Installation } from './sites.ts';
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

/** Whether objects that are staying still need one of these ProviderConfigs. */
async function inUse({ kube }: Installation, children: Existing[]): Promise<boolean> {
  const configs = children.filter(({ type }) => type.kind.endsWith('ProviderConfig'));
  const users = await Promise.all(configs.map(({ object }) => usersOf(kube, object.metadata)));
  return users.flat().some(({ deleting }) => !deleting);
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
  const madeByUs = ({ object }: Existing): boolean => object.metadata.annotations?.[MADE] === 'true';
  const removable = children
    .filter((child) => unpoliced(child) || allows(at.stack.spec.managementPolicies, 'Delete'))
    .filter((child) => !DATA_STAGES.includes(stage) || madeByUs(child));
  const first = patient ? removable.filter(leads) : [];
  if (first.length === 0 && stage === 'provider' && (await inUse(at, removable))) return { steps: [] };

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

/** Children are written first; what the spec no longer asks for goes once the rest is ready. */
export async function planStage(at: Installation, stage: Stage): Promise<StagePlan> {
  const { children, partial } = await contentsOf(at, stage);
  const steps: ChildStep[] = [];
  const behind = new Set<Child | undefined>();
  let unready: Problem | undefined;
  for (const child of children) {
    const found = await clusterOf(at, child).get<ChildObject>(child.type, child);
    const action = actionFor(at.stack, stage, child, found);
    if (action || (found && awaitsSync(found))) behind.add(child);
    if (action === 'create' || (action && !behind.has(child.follows)))
      steps.push(stepOf(action, stage, child.type, child));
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
  const found = await kube.get<ChildObject>(child.type, child);
  if (!actionFor(at.stack, step.stage, child, found)) return;

  const wanted = manifestOf(at.stack, step.stage, child, found);
  const synced = [EXTERNAL_SECRET, PUSH_SECRET].includes(child.type) && found?.status?.syncedResourceVersion;
  if (synced) wanted.metadata.annotations = { ...wanted.metadata.annotations, [SYNCED_BEFORE]: synced };
  await kube.apply(child.type, wanted);
}

async function deleteChild(at: Installation, step: ChildStep): Promise<void> {
  const child = (await existingIn(at, step.stage)).find(({ type, object }) =>
    isNamed(type, object.metadata, step),
  );
  await child?.kube.delete(child.type, child.object.metadata);
}

export const childEffects = Object.fromEntries(
  CHILD_KINDS.flatMap((kind) => [
    [activityOf({ action: 'create', kind }), applyChild],
    [activityOf({ action: 'delete', kind }), deleteChild],
  ]),
) as Record<ChildActivity, typeof applyChild>;
