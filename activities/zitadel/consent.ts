import type { Kind } from '../../src/api/kind.ts';
import type { Plan } from '../../src/api/plan.ts';
import { Problem } from '../../src/api/problem.ts';
import { superseded } from '../../src/api/run.ts';
import { ACCESS_KINDS, OIDC_APP, PROJECT } from '../../src/api/zitadel/kinds.ts';
import type { Managed } from '../../src/api/zitadel/schema.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { blockedBy, combine, orBlocked } from '../../src/plan/plan.ts';
import { isInherited } from '../../src/plan/zitadel/binding.ts';
import {
  firstAmong,
  heldProject,
  refusalIn,
  verdictOn,
  type SeenProject,
} from '../../src/plan/zitadel/consent.ts';
import { oldestFirst } from '../../src/plan/zitadel/ids.ts';
import { namesIn, withinLimit } from '../../src/plan/zitadel/references.ts';
import { planGivingUp } from '../../src/plan/zitadel/removal.ts';
import { isTrusted } from '../../src/plan/zitadel/tenancy.ts';
import { mayUse } from '../core/consent.ts';
import { crdOutdated } from '../core/ownership.ts';
import type { Effect, Handler } from './handler.ts';
import { unlessMissing } from './names.ts';
import { declarationOf, projectNamed } from './projects.ts';
import { record } from './record.ts';
import type { Session } from './session.ts';

/** The spec may name another project by now, and a machine user still has its key to keep. */
const AFTER_WITHDRAWAL_MS = 1000;

/** The resources that have something in a project, oldest first. */
async function servedIn(session: Session, projectId: string): Promise<Managed[]> {
  const all = await Promise.all([OIDC_APP, ...ACCESS_KINDS].map((kind) => session.all(kind)));
  return oldestFirst(all.flat().filter((object) => heldProject(object) === projectId));
}

type Question = Pick<SeenProject, 'name' | 'served' | 'declared'> & { projectId: string };

/** The steps that claim the project, or its refusal. */
async function ask(session: Session, kind: Kind, object: Managed, question: Question): Promise<Plan> {
  const { projectId, declared } = question;
  // Where none is on record, the project may have been in use before its resource knew.
  const first =
    declared &&
    (declared.status?.firstNamespace ??
      firstAmong(await servedIn(session, projectId), declared.metadata.name));
  const seen = {
    ...question,
    first: first || undefined,
    isZitadels: projectId === (await session.ownProjectOfZitadel()),
    givesAccess: ACCESS_KINDS.includes(kind) && session.ownsInstance,
    trusted: isTrusted(session.settings, object),
  };
  const { use, recorded, refused, claims } = verdictOn(kind, object, seen);
  if (recorded) mayUse(use);
  return refused ? blockedBy(refusalIn(seen, use, await servedIn(session, projectId))) : { steps: claims };
}

/** Of two namespaces that claim a project at once, the API server lets only one write. */
const claimProject: Effect<Managed> = ({ kube }, _object, { item: name = '', status }) =>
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

/** For a kind that has more than its place in the project. */
interface Apart<O> {
  /** Takes away its access. */
  end(session: Session, object: O): Promise<Plan>;
  /** The resource as it would be with no project. */
  without(object: O): O;
}

/** Serves a kind only as far as its project allows its namespace. */
export function withConsent<O extends Managed>(handler: Handler<O>, apart?: Apart<O>): Handler<O> {
  const { kind } = handler;
  const end = async (session: Session, object: O): Promise<Plan> =>
    apart?.end(session, object) ?? planGivingUp(kind, object, await handler.remains(session, object));

  /** A refusal comes with steps only where it ends what the replaced operator served. */
  async function admit(session: Session, object: O, name: string): Promise<Plan> {
    const { id: projectId } = await projectNamed(session, object, withinLimit(name));
    // The replaced operator left no project in status, and never made a machine user an owner.
    const inherited =
      !apart && isInherited(object) && (await unlessMissing(handler.recognises(session, object)));
    const served = projectId === heldProject(object) || !!inherited;
    const declared = await declarationOf(session, projectId, name);
    const answer = await ask(session, kind, object, { projectId, name, served, declared });
    return answer.problems && served && declared ? combine(await end(session, object), answer) : answer;
  }

  const forget: Effect<O> = (session, object, { status }) => record(session, object, status);
  return {
    ...handler,
    steps: {
      ...handler.steps,
      [`claimProjectFor${kind.kind}`]: claimProject,
      ...(!apart && { [`forget${kind.kind}`]: forget }),
    },

    async withdrawal(session, object) {
      const projectId = heldProject(object);
      const name = object.status?.references?.project?.name ?? namesIn(object).project ?? '';
      // A Project that was orphaned has taken nobody off its list.
      const declared = projectId && (await declarationOf(session, projectId, name));
      if (!declared) return undefined;
      const answer = await ask(session, kind, object, { projectId, name, served: true, declared });
      const problems = answer.problems?.map((refusal) => ({ ...refusal, pollMs: AFTER_WITHDRAWAL_MS }));
      return problems && combine(await end(session, object), { problems });
    },

    async observe(session, object) {
      const { project } = namesIn(object);
      const admitted = project ? await orBlocked(() => admit(session, object, project)) : {};
      const [problem] = admitted.problems ?? [];
      if (!problem) return combine(admitted, await handler.observe(session, object));
      if (admitted.steps) return admitted;
      const rest = apart?.without(object);
      if (!rest || !(await handler.recognises(session, rest))) throw new Problem(problem);
      return combine(admitted, await handler.observe(session, rest));
    },
  };
}
