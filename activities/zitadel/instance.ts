import { definitions, type Managed } from '../../src/api/zitadel/schema.ts';
import { bindsTo, otherInstance, wasServed } from '../../src/plan/zitadel/binding.ts';
import { oldestFirst } from '../../src/plan/zitadel/ids.ts';
import type { Handler } from './handler.ts';
import { unlessMissing } from './names.ts';
import { workersProject } from './projects.ts';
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
  const asked = session.shared(`has had ${id}`, () => session.unlessGone(session.admin.getOrgByID({ id })));
  return (await asked) !== undefined;
}

/** Whether this is the instance that served the cluster's oldest resource. */
function servedTheOldest(session: Session): Promise<boolean> {
  return session.shared('served the oldest', async () => {
    const all = (await Promise.all(definitions.map(({ kind }) => session.all(kind)))).flat();
    const [oldest] = oldestFirst(
      all.filter(({ status }) => status?.orgId ?? (session.ownsInstance && status?.projectId)),
    );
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
