// The steps that bring a stage's children into line.
import { CNPG_CLUSTER, EXTERNAL_SECRET, PSQL_CLUSTER, PUSH_SECRET } from '../../api/authstack/kinds.ts';
import { CHILD_NOUNS, type ChildRef, type Stage } from '../../api/authstack/steps.ts';
import { NAMESPACE, SECRET } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import { deletionPolicyOf } from '../../api/kind.ts';
import type { Plan, Step, Verb } from '../../api/plan.ts';
import { Problem, tried, waitFor } from '../../api/problem.ts';
import { INSTANCE, SMTP_CONFIG, allows } from '../../api/provider/kinds.ts';
import { conditionOf, describe, pathOf, type KubeObject, type Manifest } from '../../api/resource.ts';
import { takeoverRefusal } from '../ownership.ts';
import { blockedBy } from '../plan.ts';
import { retiringOf } from './bootstrap-secrets.ts';
import { APPLIED, actionFor, changesTo, checkFetchTarget, manifestOf, type Child } from './children.ts';
import { builtConfigOf } from './credentials.ts';
import { ifServed, onTarget, type Located, type Observation } from './observation.ts';
import { DATA_STAGES, checkDatabaseChange, mayGiveUp, ownershipIn, ownsChild } from './ownership.ts';
import { inTurn, together } from './parts.ts';
import { requirePat } from './pat.ts';
import { SYNCED_BEFORE, awaitsSync, hasReadyInstance, unreadiness, type ChildObject } from './readiness.ts';
import { childrenOf, existingIn, type Existing } from './stages.ts';

const REMOTE_PUSH_POLL_MS = 3000;

export const isNamed = (child: Located, { kind, ...name }: Omit<ChildRef, 'stage'>): boolean =>
  child.type.kind === kind && pathOf(child) === pathOf(name);

function stepOf(verb: Verb, stage: Stage, { type, name, namespace }: Located, content?: string): Step {
  return {
    activity: `${verb === 'delete' ? 'delete' : 'apply'}${CHILD_NOUNS.get(type)}`,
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
  const deletions = (some: Existing[]): Step[] =>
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
  const built = builtConfigOf(stack);
  const isConfig = child.type === built?.kind && child.name === built.name.name;
  if (!isConfig || !found.metadata.deletionTimestamp || deletionPolicyOf(found) === 'orphan') return false;
  const home = seen.get({ type: NAMESPACE, name: stack.home });
  return allows(stack.spec.managementPolicies, 'Create') && !home?.metadata.deletionTimestamp;
}

/** Throws where the write would overwrite what is not the stack's. */
function writeOf(seen: Observation, stage: Stage, child: Child): Verb | undefined {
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

/** A PSQLCluster says only whether all of the Cluster that it stands for is ready. */
const servesInPart = (seen: Observation, { type, name }: Child): boolean =>
  type === PSQL_CLUSTER &&
  hasReadyInstance(ifServed(() => seen.get({ type: CNPG_CLUSTER, name, ...onTarget(seen.stack) })));

/** The store's PAT works until the new one has replaced it, so that wait leaves Ready alone. */
const isPushingRotated = (seen: Observation, stage: Stage, found: ChildObject): boolean =>
  stage === 'push' &&
  retiringOf(seen, 'adminPat').length > 0 &&
  awaitsSync(found) &&
  conditionOf(found, 'Ready')?.status === 'True';

/** `refused` if the write would overwrite what is not the stack's. */
function planChild(seen: Observation, stage: Stage, child: Child): Plan & { refused?: true } {
  const { stack } = seen;
  const found = seen.get<ChildObject>(child);
  const wanted = manifestOf(stack, stage, child, found);
  const content = wanted.metadata.annotations?.[APPLIED];
  const stepFor = (verb: Verb): Step => ({
    ...stepOf(verb, stage, child, content),
    changes: found && changesTo(found, wanted),
  });
  const write = tried(() => writeOf(seen, stage, child));
  if (write instanceof Problem) {
    const heldBack = write.handling === 'stall' ? [stepFor('adopt')] : [];
    return { refused: true, problems: [write.facts], heldBack };
  }
  const makes = [objectKey(child.type, child), ...(child.secret ? [objectKey(SECRET, child.secret)] : [])];
  if (write) return { steps: [stepFor(write)], makes };

  const withheld = actionFor(stack, stage, { ...child, unpoliced: true }, found);
  if (found && isPushingRotated(seen, stage, found))
    return {
      makes,
      nextCheckAt: seen.remote ? new Date(seen.now + REMOTE_PUSH_POLL_MS).toISOString() : undefined,
    };
  const unready = unreadiness(child, found);
  const fails = !found || (child.type === EXTERNAL_SECRET && conditionOf(found, 'Ready')?.status === 'False');
  return {
    problems: unready && !(found && servesInPart(seen, child)) ? [unready.facts] : undefined,
    heldBack: withheld && [stepFor(withheld)],
    makes: fails ? [] : makes,
  };
}

/**
 * Children are written first, and none if one is refused. What the spec no longer asks for goes once the rest is
 * ready, unless the stage is only `partly` known.
 */
export function planStage(seen: Observation, stage: Stage, { partly = false } = {}): Plan {
  const children = childrenOf(seen, stage);
  const plans = children.map((child) => planChild(seen, stage, child));
  if (plans.some(({ refused }) => refused)) return together(...plans.filter(({ refused }) => refused));
  const writes = together(...plans);
  const first = plans.find((_plan, at) => children[at]?.first)?.steps ?? [];
  writes.steps = [...new Set([...first, ...writes.steps])];
  if (partly || DATA_STAGES.includes(stage)) return writes;

  const isObsolete = (found: Existing): boolean =>
    !children.some((child) => isNamed(child, { ...found, kind: found.type.kind }));
  const retire = (): Plan =>
    planRetirement(seen, stage, { children: existingIn(seen, stage).filter(isObsolete) });
  return inTurn(writes, retire);
}
