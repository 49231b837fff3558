import type { Managed, StatusPatch } from '../../src/api/zitadel/schema.ts';
import { definitions } from '../../src/api/zitadel/schema.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { bindsTo, otherInstance, wasServed } from '../../src/plan/zitadel/binding.ts';
import { isOlder } from '../../src/plan/zitadel/ownership.ts';
import type { Handler } from './handler.ts';
import { projectNameIn, projectNamed, workersProject } from './projects.ts';
import { organizationNamed, unlessMissing } from './references.ts';
import { present, type Session } from './session.ts';

export function instanceIdOf(session: Session): Promise<string> {
  return session.onceForInstance('instance', async () => {
    if (session.ownsInstance) return present((await session.admin.getMyInstance({})).instance).id;
    // A project's owner may not read the instance, but may read a policy that belongs to it.
    const { orgId } = await workersProject(session);
    const { policy } = await session.management.getDefaultPasswordComplexityPolicy({}, { orgId });
    return present(policy?.details).resourceOwner;
  });
}

/** Zitadel remembers a deleted organization, so this tells the instance whatever has happened in it. */
async function hasHad(session: Session, id: string): Promise<boolean> {
  if (!session.ownsInstance) return (await workersProject(session)).orgId === id;
  const asked = session.once(`has had ${id}`, () => session.unlessGone(session.admin.getOrgByID({ id })));
  return (await asked) !== undefined;
}

/** Whether this is the instance that served the cluster's oldest resource. */
function servedTheOldest(session: Session): Promise<boolean> {
  return session.once('served the oldest', async () => {
    const lists = definitions.map(({ kind }) =>
      untracked(() => unlessUnserved(session.kube.list<Managed>(kind))),
    );
    const [oldest] = (await Promise.all(lists))
      .flatMap((objects) => objects ?? [])
      .filter(({ status }) => status?.orgId ?? (session.ownsInstance && status?.projectId))
      .sort((a, b) => (isOlder(a, b) ? -1 : 1));
    const { orgId, projectId } = oldest?.status ?? {};
    return orgId ? hasHad(session, orgId) : !!projectId && !(await session.isGone({ projectId }));
  });
}

/** For a resource that was served before it was bound to an instance. */
async function wasServedHere(session: Session, handler: Handler, object: Managed): Promise<boolean> {
  const { orgId } = object.status ?? {};
  if (orgId) return hasHad(session, orgId);
  return (await unlessMissing(handler.recognises(session, object))) || servedTheOldest(session);
}

/** True if the resource is to move here from another instance. Throws if it is there and is to stay. */
export async function isMoving(session: Session, handler: Handler, object: Managed): Promise<boolean> {
  const here = await instanceIdOf(session);
  session.instanceId = here;
  const bound = object.status?.instanceId;
  if (bound === here || !wasServed(object)) return false;
  if (!bound && (await wasServedHere(session, handler, object))) return false;
  if (bindsTo(object, here)) return true;
  throw otherInstance(object, here);
}

/** What the names in the spec stand for, which binds them from then on. */
export async function referencesOf(session: Session, object: Managed): Promise<StatusPatch> {
  const { organizationRef, grantedOrgRef } = object.spec as {
    organizationRef?: string;
    grantedOrgRef?: string;
  };
  const [projectName, orgName] = [projectNameIn(object), organizationRef || grantedOrgRef];
  if (!projectName && !orgName) return { references: null };
  const project = projectName ? await projectNamed(session, object, projectName) : undefined;
  return {
    references: {
      project: project && { name: project.name, id: project.id, uid: project.uid },
      organization: orgName ? await organizationNamed(session, object, orgName) : undefined,
    },
  };
}
