import { ALLOWED_NAMESPACES } from '../../src/api/kind.ts';
import { wait, type Problem, type ProblemFacts } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import { ACCESS_KINDS, OIDC_APP, PROJECT } from '../../src/api/zitadel/kinds.ts';
import type { Managed } from '../../src/api/zitadel/schema.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { allowedNamespacesOf, consentTo, refusalOf, type Use } from '../../src/plan/consent.ts';
import { isInherited, wasServed } from '../../src/plan/zitadel/binding.ts';
import { isOlder } from '../../src/plan/zitadel/ownership.ts';
import { firstAmong, heldProject, projectUse, vacated } from '../../src/plan/zitadel/project-use.ts';
import { combine, step, type Plan } from '../../src/plan/zitadel/step.ts';
import { mayUse } from '../core/consent.ts';
import { crdOutdated, type Effect, type Handler } from './handler.ts';
import { projectNameIn, projectOf, projectResource } from './projects.ts';
import { unlessMissing } from './references.ts';
import type { Session } from './session.ts';
import { isTrusted } from './tenancy.ts';

/** The spec may name another project by now, and a machine user still has its key to keep. */
const AFTER_WITHDRAWAL_MS = 1000;

interface Verdict {
  /** The project has no first namespace on record yet. */
  claim?: { target: string; item: string };
  refusal?: Problem;
  /** The project's owner has refused a use that was served. */
  ends?: boolean;
}

/** The Project resource of a project, by whatever name a spec knows it. */
async function declarationOf(
  session: Session,
  projectId: string,
  name: string,
): Promise<Managed | undefined> {
  if (!session.ownsInstance) return undefined;
  const declares = (project?: Managed): boolean => project?.status?.projectId === projectId;
  const named = await projectResource(session, name);
  if (declares(named)) return named;
  const all = await session.once('all projects', () => untracked(() => session.kube.list<Managed>(PROJECT)));
  const other = all.find(declares);
  return other && projectResource(session, other.metadata.name);
}

/** The lists are long, and after an upgrade every resource asks at once. */
const listing = new WeakMap<Kube, Promise<Managed[]>>();

/** The resources that have something in a project, oldest first. */
async function servedIn(session: Session, projectId: string): Promise<Managed[]> {
  const { kube } = session;
  const listAll = async (): Promise<Managed[]> => {
    const lists = [OIDC_APP, ...ACCESS_KINDS].map((kind) =>
      untracked(() => unlessUnserved(kube.list<Managed>(kind))),
    );
    return (await Promise.all(lists).finally(() => listing.delete(kube))).flatMap((objects) => objects ?? []);
  };
  const all = await session.once('all in projects', () => {
    const shared = listing.get(kube) ?? listAll();
    listing.set(kube, shared);
    return shared;
  });
  return all.filter((object) => heldProject(object) === projectId).sort((a, b) => (isOlder(a, b) ? -1 : 1));
}

/** Where none is on record, the project may have been in use before its resource knew. */
async function firstNamespaceOf(
  session: Session,
  { metadata, status = {} }: Managed,
): Promise<string | undefined> {
  if (status.firstNamespace !== undefined) return status.firstNamespace || undefined;
  return firstAmong(await servedIn(session, status.projectId ?? ''), metadata.name);
}

/** The first list replaces the default, so the command names all who give access in the project already. */
async function refusalWithUsers(
  session: Session,
  use: Use,
  projectId: string,
  first?: string,
): Promise<Problem> {
  if (allowedNamespacesOf(use.shared)) return refusalOf(use);
  const giving = (await servedIn(session, projectId)).filter(
    ({ status }) => !(status?.pending ?? status)?.appId,
  );
  const users = [first, ...giving.map(({ metadata }) => metadata.namespace)];
  return refusalOf({
    ...use,
    shared: { name: use.shared.name, annotations: { [ALLOWED_NAMESPACES]: users.join() } },
  });
}

interface Question {
  projectId: string;
  /** As the spec has it. */
  name: string;
  givesAccess: boolean;
  served: boolean;
  /** Only whether the project's owner has ended the use. */
  onlyEnds?: boolean;
}

async function ask(
  session: Session,
  object: Managed,
  { projectId, name, givesAccess, served, onlyEnds }: Question,
): Promise<Verdict> {
  // An owner of Zitadel's own project could redirect the console's sign-ins, and so get an administrator's token.
  const isZitadels = projectId === (await session.ownProjectOfZitadel());
  const declared = await declarationOf(session, projectId, name);
  const needsConsent = isZitadels || (givesAccess && session.ownsInstance);
  if (!declared && (onlyEnds || !needsConsent)) return {};

  const { namespace } = object.metadata;
  const claimable = declared !== undefined && !isZitadels;
  const first = claimable ? await firstNamespaceOf(session, declared) : undefined;
  const trusted = isTrusted(session, object);
  const use = projectUse(object, declared?.metadata ?? { name }, { served, trusted, claimable, first });

  // A refusal is recorded only against a use, or it would end one that is handed to this resource later.
  if (!needsConsent || ((served || consentTo(use) !== 'Refused') && mayUse(use))) {
    // A namespace that the list leaves out may add an app, but does not become the first by that.
    const claimant =
      first ?? (!allowedNamespacesOf(use.shared) || consentTo(use) === 'Allowed' ? namespace : undefined);
    if (!claimable || !claimant || declared.status?.firstNamespace) return {};
    const target = `${describe(PROJECT, declared.metadata)} for namespace ${claimant}`;
    return { claim: { target, item: `${declared.metadata.name}/${claimant}` } };
  }
  if (declared) return { refusal: await refusalWithUsers(session, use, projectId, first), ends: served };
  // Nothing ends here: a Project that was orphaned has taken nobody off its list.
  const remedy = `Declare it as a Project${isZitadels ? ` with ${ALLOWED_NAMESPACES}=${namespace}` : ''}, or add ${namespace} to --trusted-namespaces.`;
  const cause = isZitadels ? "is Zitadel's own" : 'has no Project resource';
  return {
    refusal: wait(
      'NotTrusted',
      `Project ${name} ${cause}, so namespace ${namespace} may not use it. ${remedy}`,
    ),
  };
}

/** Of two namespaces that claim a project at once, the API server lets only one write. */
const claimProject: Effect<Managed> = ({ kube }, _object, { item = '' }) =>
  retryOnConflict(async () => {
    const [name = '', firstNamespace] = item.split('/');
    const project = await kube.get<Managed>(PROJECT, { name });
    if (!project) throw superseded();
    const metadata = { resourceVersion: project.metadata.resourceVersion };
    const saved = project.status?.firstNamespace
      ? project
      : await kube.patch<Managed>(PROJECT, { name }, { metadata, status: { firstNamespace } }, 'status');
    if (!saved.status?.firstNamespace) throw crdOutdated(PROJECT);
    if (saved.status.firstNamespace !== firstNamespace) throw superseded();
  });

/** For a kind that has more than its place in the project. */
interface Apart<O> {
  /** Takes away its access. */
  end(session: Session, object: O): Promise<Plan>;
  /** The rest of its plan. */
  without(session: Session, object: O): Promise<Plan>;
}

/** Serves a kind only as far as its project allows its namespace. */
export function withConsent<O extends Managed>(handler: Handler<O>, apart?: Apart<O>): Handler<O> {
  const givesAccess = ACCESS_KINDS.includes(handler.kind);
  const claimStep = `claimProjectFor${handler.kind.kind}`;

  /** Takes away what the resource holds in a project whose owner has refused it, whatever its spec says by now. */
  async function withdrawal(session: Session, object: O): Promise<Plan | undefined> {
    const projectId = heldProject(object);
    if (!projectId) return undefined;
    const name = object.status?.references?.project?.name ?? projectNameIn(object) ?? '';
    const { refusal, ends } = await ask(session, object, {
      projectId,
      name,
      givesAccess,
      served: true,
      onlyEnds: true,
    });
    return refusal && ends
      ? end(session, object, { ...refusal.facts, pollMs: AFTER_WITHDRAWAL_MS })
      : undefined;
  }

  async function end(session: Session, object: O, problem: ProblemFacts): Promise<Plan> {
    if (apart) return combine(await apart.end(session, object), { problem });
    return combine(await handler.remains(session, object), { afterwards: vacated(object), problem });
  }

  async function verdictOn(session: Session, object: O): Promise<Verdict> {
    const [held, name] = [heldProject(object), projectNameIn(object)];
    if (!name) return {};
    const { projectId } = await projectOf(session, object, name);
    // The replaced operator left no project in status, and never made a machine user an owner.
    const inherited =
      !apart && isInherited(object) && (await unlessMissing(handler.recognises(session, object)));
    return ask(session, object, { projectId, name, givesAccess, served: projectId === held || !!inherited });
  }

  return {
    ...handler,
    steps: { ...handler.steps, [claimStep]: claimProject },
    withdrawal,
    async observe(session, object) {
      const withdrawn = await withdrawal(session, object);
      if (withdrawn) return withdrawn;
      const { claim, refusal, ends } = await verdictOn(session, object);
      const steps = claim ? [step(claimStep, claim.target, { item: claim.item })] : [];
      if (!refusal) return combine({ steps }, await handler.observe(session, object));
      if (ends) return end(session, object, refusal.facts);
      if (!apart || !wasServed(object)) throw refusal;
      return combine(await apart.without(session, object), { problem: refusal.facts });
    },
  };
}
