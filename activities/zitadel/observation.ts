import { Problem } from '../../src/api/problem.ts';
import { conditionOf } from '../../src/api/resource.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import { condition } from '../../src/plan/conditions.ts';
import { mergePatch } from '../../src/plan/status.ts';
import { unbound } from '../../src/plan/zitadel/binding.ts';
import { combine, step, summaryOf, verbOf, type Plan } from '../../src/plan/zitadel/step.ts';
import type { Change } from '../core/module.ts';
import type { Handler } from './handler.ts';
import { isMoving, referencesOf } from './instance.ts';
import { outOfScope, workersProject } from './projects.ts';
import type { Session } from './session.ts';

/** In project-owner mode, what lies in another project is out of reach whatever the account could do. */
async function isInReach(session: Session, projectId?: string): Promise<boolean> {
  if (session.ownsInstance || !projectId) return true;
  return (await workersProject(session)).projectId === projectId;
}

export async function confine(session: Session, { projectId }: Ids = {}): Promise<void> {
  if (!(await isInReach(session, projectId)))
    throw outOfScope(session, `project ${projectId}, where this resource has its object`);
}

export const leftInOtherInstance = ({ status }: Managed): string =>
  `What this resource had in ${status?.instanceId ? `instance ${status.instanceId}` : 'another instance'} stays there.`;

/** The object without what its status says of a place that is not ours to touch any more. */
async function inReach(
  session: Session,
  handler: Handler,
  object: Managed,
): Promise<[Managed, Partial<Plan>]> {
  if (await isMoving(session, handler, object)) {
    const move = step(`move${handler.kind.kind}`, 'this resource');
    return [
      { ...object, status: unbound(object).status },
      { steps: [move], leftBehind: leftInOtherInstance(object) },
    ];
  }
  const { projectId, secret, references } = object.status ?? {};
  if (await isInReach(session, projectId)) return [object, {}];
  const leftBehind = `What this resource had in project ${projectId} is out of the worker's reach, and was not removed.`;
  return [{ ...object, status: { secret, references } }, { leftBehind }];
}

/** What the run carries out, the sweep asks about and `authloom plan` prints. */
export async function planOf(session: Session, handler: Handler, current: Managed): Promise<Plan> {
  const [object, first] = await inReach(session, handler, current);
  const plan = await handler.observe(session, object);
  const served = plan.problem
    ? {}
    : { status: await referencesOf(session, object), afterwards: { servedGeneration: null } };
  return combine(first, plan, served, { status: { instanceId: session.instanceId } });
}

/** A paused resource only gives up what it may have no longer, and stays paused. */
export async function planWhilePaused(session: Session, handler: Handler, object: Managed): Promise<Plan> {
  const isHere = !(await isMoving(session, handler, object));
  const { problem, ...plan } = (isHere && (await handler.withdrawal?.(session, object))) || { steps: [] };
  if (!problem) return { steps: [] };
  const conditions = { Ready: condition(false, problem.reason, problem.message) };
  return combine(plan, { conditions, afterwards: { ready: false } });
}

const ACTIONS: [Change['action'], RegExp][] = [
  ['create', /^(create|add|issue|grant|link|offer)$/],
  ['delete', /^(delete|remove|revoke|reset|unlink)$/],
];

export function isSettled(
  object: Managed,
  { steps, status, afterwards, conditions = {}, problem }: Plan,
): boolean {
  const told = Object.entries(conditions).every(
    ([type, facts]) => conditionOf(object, type)?.reason === facts?.reason,
  );
  return (
    steps.length === 0 &&
    !problem &&
    told &&
    !mergePatch(object.status, { ...object.status, ...status, ...afterwards })
  );
}

export function changesIn({ steps, status, problem }: Plan): Change[] {
  if (problem) {
    const before =
      steps.length > 0 ? ` Before it stops, a pass would: ${steps.map(summaryOf).join('; ')}.` : '';
    throw new Problem({ ...problem, message: problem.message + before });
  }
  return steps.map((planned) => {
    const verb = verbOf(planned);
    const inCluster = verb === 'claim' || planned.target.startsWith('Secret ');
    const target = planned.target + ({ adopt: ' (adopted)', move: ' (moved)' }[verb] ?? '');
    return {
      action: ACTIONS.find(([, verbs]) => verbs.test(verb))?.[0] ?? 'update',
      system: inCluster ? 'Kubernetes' : 'Zitadel',
      target: inCluster ? target : `${target} in instance ${status?.instanceId}`,
      fields: planned.fields,
    };
  });
}
