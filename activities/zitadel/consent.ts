// Serves a resource only as far as its project allows its namespace.
import type { Kind } from '../../src/api/kind.ts';
import type { Plan } from '../../src/api/plan.ts';
import { Problem } from '../../src/api/problem.ts';
import { superseded } from '../../src/api/run.ts';
import { ACCESS_KINDS, PROJECT, PROJECT_USERS } from '../../src/api/zitadel/kinds.ts';
import type { Managed } from '../../src/api/zitadel/schema.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { blockedBy, combine, orBlocked } from '../../src/plan/plan.ts';
import { isInherited } from '../../src/plan/zitadel/binding.ts';
import * as plan from '../../src/plan/zitadel/consent.ts';
import { oldestFirst } from '../../src/plan/zitadel/ids.ts';
import { namesIn, namingOf, withinLimit } from '../../src/plan/zitadel/references.ts';
import { planGivingUp } from '../../src/plan/zitadel/removal.ts';
import { mayUse } from '../core/consent.ts';
import { crdOutdated } from '../core/ownership.ts';
import type { Effect, Handler } from './handler.ts';
import { unlessMissing } from './names.ts';
import { declarationOf, projectNamed } from './projects.ts';
import type { Session } from './session.ts';

/** The spec may name another project by now, and a machine user still has its key to keep. */
const AFTER_WITHDRAWAL_MS = 1000;

/** The resources that have something in a project, oldest first. */
async function servedIn(session: Session, projectId: string): Promise<Managed[]> {
  const all = await Promise.all(PROJECT_USERS.map((kind) => session.all(kind)));
  return oldestFirst(all.flat().filter((object) => plan.heldProject(object) === projectId));
}

type Question = Pick<plan.SeenProject, 'name' | 'served' | 'declared'> & { projectId: string };

/** The steps that claim the project, or its refusal. */
async function ask(session: Session, kind: Kind, object: Managed, question: Question): Promise<Plan> {
  const { projectId, declared } = question;
  // Where none is on record, the project may have been in use before its resource knew.
  const first =
    declared &&
    (declared.status?.firstNamespace ??
      plan.firstAmong(await servedIn(session, projectId), declared.metadata.name));
  const seen = {
    ...question,
    first: first || undefined,
    isZitadels: projectId === (await session.ownProjectOfZitadel()),
    givesAccess: ACCESS_KINDS.includes(kind) && session.ownsInstance,
    trusted: plan.isTrusted(session.settings, object),
  };
  const { use, recorded, refused, claims } = plan.verdictOn(kind, object, seen);
  if (recorded) mayUse(use);
  return refused
    ? blockedBy(plan.refusalIn(seen, use, await servedIn(session, projectId)))
    : { steps: claims };
}

/** Of two namespaces that claim a project at once, the API server lets only one write. */
export const claimProject: Effect<Managed> = ({ kube }, _object, { item: name = '', status }) =>
  retryOnConflict(async () => {
    const project = await kube.get<Managed>(PROJECT, { name });
    if (!project) throw superseded();
    const metadata = { resourceVersion: project.metadata.resourceVersion };
    const saved = project.status?.firstNamespace
      ? project
      : await kube.patch<Managed>(PROJECT, { name }, { metadata, status }, 'status');
    if (!saved.status?.firstNamespace) throw crdOutdated(PROJECT);
    if (saved.status.firstNamespace !== status?.firstNamespace) throw superseded();
  });

const leave = async (session: Session, handler: Handler, object: Managed): Promise<Plan> =>
  handler.leaveProject?.(session, object) ??
  planGivingUp(handler.kind, object, await handler.remains(session, object));

/** Ends the use of a project, with the refusal as the plan's problem, if the project's owner has refused it. */
export async function planWithdrawal(session: Session, handler: Handler, object: Managed): Promise<Plan> {
  const projectId = PROJECT_USERS.includes(handler.kind) && plan.heldProject(object);
  const name = object.status?.references?.project?.name ?? namesIn(object).project ?? '';
  // A Project that was orphaned has taken nobody off its list.
  const declared = projectId && (await declarationOf(session, { id: projectId, name }));
  if (!declared) return {};
  const answer = await ask(session, handler.kind, object, { projectId, name, served: true, declared });
  const problems = answer.problems?.map((refusal) => ({ ...refusal, pollMs: AFTER_WITHDRAWAL_MS }));
  return problems ? combine(await leave(session, handler, object), { problems }) : {};
}

/** A refusal comes with steps only where it ends what the replaced operator served. */
async function admit(session: Session, handler: Handler, object: Managed): Promise<Plan> {
  const name = namesIn(object).project;
  if (!name || !PROJECT_USERS.includes(handler.kind)) return {};
  const { id: projectId } = await projectNamed(session, object, withinLimit(name));
  // The replaced operator left no project in status, and never made a machine user an owner.
  const inherited =
    !handler.leaveProject &&
    isInherited(object) &&
    (await unlessMissing(handler.recognises(session, object)));
  const served = projectId === plan.heldProject(object) || !!inherited;
  const declared = await declarationOf(session, { id: projectId, name });
  const answer = await ask(session, handler.kind, object, { projectId, name, served, declared });
  const mustLeave = answer.problems && served && declared;
  return mustLeave ? combine(await leave(session, handler, object), answer) : answer;
}

export async function planWithConsent(session: Session, handler: Handler, object: Managed): Promise<Plan> {
  const admitted = await orBlocked(() => admit(session, handler, object));
  const [problem] = admitted.problems ?? [];
  if (!problem) return combine(admitted, await handler.observe(session, object));
  if (admitted.steps) return admitted;
  const rest = { ...object, spec: { ...namingOf(object), projectRef: undefined } };
  if (!handler.leaveProject || !(await handler.recognises(session, rest))) throw new Problem(problem);
  return combine(admitted, await handler.observe(session, rest));
}
