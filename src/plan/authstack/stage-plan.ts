// The steps that bring a stage's children into line.
import { EXTERNAL_SECRET, PUSH_SECRET } from '../../api/authstack/kinds.ts';
import { CHILD_NOUNS, type ChildKind, type ChildRef, type Stage } from '../../api/authstack/steps.ts';
import { NAMESPACE, SECRET } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import { deletionPolicyOf } from '../../api/kind.ts';
import type { Plan, Verb } from '../../api/plan.ts';
import { waitFor } from '../../api/problem.ts';
import { INSTANCE, SMTP_CONFIG, allows } from '../../api/provider/kinds.ts';
import { conditionOf, describe, pathOf, type KubeObject, type Manifest } from '../../api/resource.ts';
import { adoption, takeoverRefusal } from '../ownership.ts';
import { blockedBy } from '../plan.ts';
import {
  APPLIED,
  actionFor,
  belongsTo,
  changesTo,
  checkFetchTarget,
  manifestOf,
  type Child,
} from './children.ts';
import { builtConfigOf } from './credentials.ts';
import type { Located, Observation } from './observation.ts';
import { DATA_STAGES, checkDatabaseChange, mayGiveUp, ownershipIn, ownsChild } from './ownership.ts';
import { doing, inTurn, isOpen, together, type StackStep } from './parts.ts';
import { requirePat } from './pat.ts';
import { SYNCED_BEFORE, unreadiness, type ChildObject } from './readiness.ts';
import { childrenOf, existingIn, type Existing } from './stages.ts';

export const isNamed = (child: Located, { kind, ...name }: Omit<ChildRef, 'stage'>): boolean =>
  child.type.kind === kind && pathOf(child) === pathOf(name);

function stepOf(verb: Verb, stage: Stage, { type, name, namespace }: Located, content?: string): StackStep {
  return {
    activity: `${verb === 'delete' ? 'delete' : 'apply'}${CHILD_NOUNS[type.kind as ChildKind]}`,
    args: { stage, kind: type.kind, name, namespace, content },
    verb,
    system: 'Kubernetes',
    target: describe(type, { name, namespace }),
  };
}

const leads = ({ type }: Located): boolean => type === INSTANCE || type === SMTP_CONFIG;

/** With `inOrder`, an observer or SMTP Config is gone before what it needs goes. */
export function planRetirement(
  seen: Observation,
  stage: Stage,
  { inOrder = true, children = existingIn(seen, stage) } = {},
): Plan {
  const { object, stack } = seen;
  const deletions = (some: Existing[]): StackStep[] =>
    some.filter((one) => !one.object.metadata.deletionTimestamp).map((one) => stepOf('delete', stage, one));
  const mayGo = (child: Existing): boolean =>
    leads(child) || stage === 'database' || allows(stack.spec.managementPolicies, 'Delete');
  const heldBack = deletions(children.filter((child) => !mayGo(child)));
  // Deletion passes over what the stack only found. An edit that would take it away stalls.
  const going = children
    .filter(mayGo)
    .filter(
      (child) => !object.metadata.deletionTimestamp || ownsChild(ownershipIn(seen), stage, child.object),
    );
  const found = going.find((child) => !mayGiveUp(ownershipIn(seen), stage, child.object));
  if (found) {
    const refusal = takeoverRefusal(object, describe(found.type, found), ['all of it']);
    return { ...blockedBy(refusal), heldBack: deletions(children) };
  }

  const awaitGone = ({ type, object: child }: Existing): Plan => {
    const cause = conditionOf(child, 'Synced')?.message ?? '';
    const message = `Waiting for ${describe(type, child.metadata)} to go. ${cause}`.trim();
    const key = objectKey(type, child.metadata);
    return { ...blockedBy(waitFor(key, 'ChildDeleting', message)), makes: [key] };
  };
  const first = inOrder ? going.filter(leads) : [];
  const rest = going.filter((child) => !first.includes(child));
  return inTurn({ steps: deletions(first), heldBack }, ...first.map(awaitGone), { steps: deletions(rest) });
}

/** Its users hold a deleted ProviderConfig to clean up, which they can do as well through the one that replaces it. */
function isInTheWay(seen: Observation, child: Child, found: KubeObject): boolean {
  const { stack } = seen;
  const isConfig =
    child.type === builtConfigOf(stack)?.kind && child.name === builtConfigOf(stack)?.name.name;
  if (!isConfig || !found.metadata.deletionTimestamp || deletionPolicyOf(found) === 'orphan') return false;
  const home = seen.get({ type: NAMESPACE, name: stack.home, onTarget: false });
  return allows(stack.spec.managementPolicies, 'Create') && !home?.metadata.deletionTimestamp;
}

/** Throws where the write would overwrite what is not the stack's. */
function writeOf(seen: Observation, stage: Stage, child: Child): 'create' | 'update' | undefined {
  const found = seen.get(child);
  const action = actionFor(seen.stack, stage, child, found);
  if (!action) return found && isInTheWay(seen, child, found) ? 'update' : undefined;
  if (child.type === EXTERNAL_SECRET)
    checkFetchTarget(seen.stack, child, seen.get({ ...child, type: SECRET }));
  if (found && stage === 'database') checkDatabaseChange(ownershipIn(seen), child, found);
  return action;
}

/** What applying a child comes to, if it is still needed. */
export function childWrite(
  seen: Observation,
  ref: ChildRef,
): { child: Child; found?: KubeObject; wanted: Manifest } | undefined {
  const child = childrenOf(seen, ref.stage).find((candidate) => isNamed(candidate, ref));
  if (!child || !writeOf(seen, ref.stage, child)) return undefined;
  if (ref.stage === 'push' || ref.stage === 'provider') requirePat(seen);
  const found = seen.get<ChildObject>(child);
  const wanted = manifestOf(seen.stack, ref.stage, child, found);
  const synced = [EXTERNAL_SECRET, PUSH_SECRET].includes(child.type) && found?.status?.syncedResourceVersion;
  if (synced) wanted.metadata.annotations = { ...wanted.metadata.annotations, [SYNCED_BEFORE]: synced };
  return { child, found, wanted };
}

function planChild(seen: Observation, stage: Stage, child: Child): Plan {
  const { stack } = seen;
  const found = seen.get<ChildObject>(child);
  const wanted = manifestOf(stack, stage, child, found);
  const step = (verb: Verb): StackStep => ({
    ...stepOf(
      found && !belongsTo(stack, found) ? 'adopt' : verb,
      stage,
      child,
      wanted.metadata.annotations?.[APPLIED],
    ),
    changes: found && changesTo(found, wanted),
  });
  const secrets = child.secret ? [objectKey(SECRET, child.secret)] : [];
  const makes = [objectKey(child.type, child), ...secrets];
  const write = writeOf(seen, stage, child);
  if (write) return { ...doing(step(write)), makes };

  const withheld = actionFor(stack, stage, { ...child, unpoliced: true }, found);
  const unready = unreadiness(child, found);
  const fails = !found || (child.type === EXTERNAL_SECRET && conditionOf(found, 'Ready')?.status === 'False');
  return together(unready && blockedBy(unready), {
    heldBack: withheld && [step(withheld)],
    makes: fails ? [] : makes,
  });
}

function refusalOf(seen: Observation, stage: Stage, child: Child): Plan {
  const found = seen.get(child);
  const refusal = together(() => void writeOf(seen, stage, child));
  if (!isOpen(refusal)) return {};
  const changes = found ? changesTo(found, manifestOf(seen.stack, stage, child, found)) : [];
  const target = describe(found ? child.type : SECRET, child);
  const isTakeover = refusal.problems[0]?.reason === 'AdoptionRequired';
  return { ...refusal, heldBack: isTakeover ? [adoption('Kubernetes', target, changes)] : [] };
}

/**
 * Children are written first, and none if one is refused. What the spec no longer asks for goes once the rest is
 * ready, unless the stage is only `partly` known.
 */
export function planStage(seen: Observation, stage: Stage, { partly = false } = {}): Plan {
  const children = childrenOf(seen, stage);
  const refusals = together(...children.map((child) => () => refusalOf(seen, stage, child)));
  if (isOpen(refusals)) return refusals;
  const plans = children.map((child) => ({ ...planChild(seen, stage, child), first: child.first }));
  const steps = [...plans.filter(({ first }) => first), ...plans.filter(({ first }) => !first)].flatMap(
    (plan) => plan.steps ?? [],
  );
  const writes = { ...together(...plans), steps };
  if (partly || DATA_STAGES.includes(stage)) return writes;

  const isObsolete = ({ type, name, namespace }: Existing): boolean =>
    !children.some((child) => isNamed(child, { kind: type.kind, name, namespace }));
  return inTurn(writes, () =>
    planRetirement(seen, stage, { children: existingIn(seen, stage).filter(isObsolete) }),
  );
}
