import { isPaused } from '../../src/api/kind.ts';
import type { Plan } from '../../src/api/plan.ts';
import { Problem } from '../../src/api/problem.ts';
import { PROJECT_USERS } from '../../src/api/zitadel/kinds.ts';
import type { Managed } from '../../src/api/zitadel/schema.ts';
import { SHOWN } from '../../src/api/zitadel/steps.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { leftBehind } from '../../src/plan/ownership.ts';
import { blockedBy, combine, orBlocked } from '../../src/plan/plan.ts';
import { leftInOtherInstance, planMove, wasServed } from '../../src/plan/zitadel/binding.ts';
import { heldProject } from '../../src/plan/zitadel/consent.ts';
import { TakeoverRefused } from '../../src/plan/zitadel/takeover.ts';
import { afterRevocations, inInstance, presentSynced, whilePaused } from '../../src/plan/zitadel/whole.ts';
import { isApplied } from '../../src/plan/zitadel/working.ts';
import type { Planner } from '../core/module.ts';
import { planWithConsent, planWithdrawal } from './consent.ts';
import type { Handler } from './handler.ts';
import { isMoving } from './instance.ts';
import { resolveNames } from './names.ts';
import { confine, isInReach } from './projects.ts';
import { credentialsOf } from './rotation.ts';
import type { Open, Session } from './session.ts';

/** Other credentials, or another address, may end these. */
const HELD_BY_CONNECTION = [
  ...['InvalidCredentials', 'ZitadelUnauthenticated', 'ZitadelPermissionDenied'],
  ...['ZitadelUnavailable', 'ZitadelInstanceNotFound'],
];

/** The resource without what its status says of a place that is not ours to touch any more. */
async function inReach(session: Session, handler: Handler, object: Managed): Promise<[Managed, Plan]> {
  if (await isMoving(session, handler, object)) return planMove(handler.kind, object);
  const { projectId, secret, references } = object.status ?? {};
  if (await isInReach(session, projectId)) return [object, {}];
  const message = `What this resource had in project ${projectId} is out of the worker's reach, and was not removed.`;
  return [{ ...object, status: { secret, references } }, { afterwards: leftBehind(message) }];
}

async function planRevocations(session: Session, handler: Handler, object: Managed): Promise<Plan> {
  const withdrawn = await planWithdrawal(session, handler, object);
  if (isPaused(object)) return whilePaused(withdrawn);
  return afterRevocations(withdrawn, await orBlocked(() => handler.revocations?.(session, object) ?? {}));
}

async function planApply(session: Session, handler: Handler, current: Managed): Promise<Plan> {
  const [object, first] = await inReach(session, handler, current);
  const revocations = await planRevocations(session, handler, object);
  if (revocations.problems?.length) return revocations;
  let unresolved: Problem[] = [];
  try {
    const { references, problems } = await resolveNames(session, object);
    unresolved = problems;
    const rest = await planWithConsent(session, handler, object);
    const served = isApplied(rest) && {
      now: { status: { references } },
      afterwards: { status: { servedGeneration: null } },
    };
    const bound = { now: { status: { instanceId: session.instanceId } } };
    return afterRevocations(revocations, combine(first, rest, served, bound));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const heldBack = error instanceof TakeoverRefused ? [error.heldBack] : [];
    // `authloom plan` must hear of every reference that leads nowhere, not only of the first.
    return combine(revocations, blockedBy(error), { heldBack }, ...unresolved.map(blockedBy));
  }
}

export function plannerOf(handler: Handler, open: Open): Planner<Managed> {
  const { kind } = handler;

  /** The worker's credentials become an input only of a pass that they hold up, so a rotation wakes nothing else. */
  const look = (work: (session: Session) => Promise<Plan>): Promise<Plan> =>
    orBlocked(async () => {
      const session = await untracked(() => open(kind)).catch(() => open(kind));
      const plan = await orBlocked(() => work(session));
      if (plan.problems?.some(({ reason }) => HELD_BY_CONNECTION.includes(reason))) await open(kind);
      return inInstance(session.instanceId, plan);
    });

  return {
    kind,
    shows: SHOWN,
    present: presentSynced,
    credentials: credentialsOf(handler, open),
    apply: (object) => look((session) => planApply(session, handler, object)),

    async revoke(object) {
      const mayEnd = isPaused(object)
        ? PROJECT_USERS.includes(kind) && heldProject(object)
        : (PROJECT_USERS.includes(kind) || handler.revocations) && wasServed(object);
      if (!mayEnd) return {};
      return look(async (session) =>
        planRevocations(session, handler, (await inReach(session, handler, object))[0]),
      );
    },

    async remove(object) {
      if (!handler.holdsAnything(object)) return {};
      return look(async (session) => {
        if (await isMoving(session, handler, object)) return { afterwards: leftInOtherInstance(object) };
        await confine(session, object.status);
        return handler.remains(session, object);
      });
    },
  };
}
