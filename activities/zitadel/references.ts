import type { Kind } from '../../src/api/kind.ts';
import { ORGANIZATION } from '../../src/api/zitadel/kinds.ts';
import type { Ids, Managed, Reference } from '../../src/api/zitadel/schema.ts';
import { oldestFirst } from '../../src/plan/zitadel/ids.ts';
import { idOfResource, pinnedId, referenceGone } from '../../src/plan/zitadel/references.ts';
import { waitInZitadel } from '../../src/plan/zitadel/steps.ts';
import type { Session } from './session.ts';

/** The ID of the resource that an object's spec names. */
export async function referenced(
  session: Session,
  { metadata }: Managed,
  kind: Kind,
  named: string,
  idField: keyof Ids,
): Promise<string> {
  const name = { name: named, namespace: kind.namespaced ? metadata.namespace : undefined };
  const resource = await session.named(kind, named, name.namespace);
  return idOfResource({ kind, name, idField }, { resource, instanceId: session.instanceId });
}

/** What the name of an Organization resource stands for in this object's spec. */
export async function organizationNamed(session: Session, object: Managed, name: string): Promise<Reference> {
  const recorded = object.status?.references?.organization;
  const bound = recorded?.name === name ? recorded : undefined;
  const resource = await session.named(ORGANIZATION, name);
  const named = { id: resource?.status?.orgId, uid: resource?.metadata.uid };
  if (bound && pinnedId(object, bound, named)) {
    if (await session.isGone({ orgId: bound.id })) throw referenceGone(ORGANIZATION, bound, named.id);
    return bound;
  }
  const seen = { resource, instanceId: session.instanceId, bound: bound?.id };
  return {
    name,
    id: idOfResource({ kind: ORGANIZATION, name: { name }, idField: 'orgId' }, seen),
    uid: named.uid,
  };
}

/** Zitadel would accept a deleted organization. */
export async function requireOrganization(session: Session, orgId?: string): Promise<string | undefined> {
  if (!(await session.isGone({ orgId }))) return orgId;
  const message = `Zitadel has no organization ${orgId}. Create it, or correct the reference.`;
  throw waitInZitadel('OrganizationMissing', message);
}

/** The resources of a kind that are not being deleted, oldest first. Only those that `matter` wake the reader. */
export async function peersOf<O extends Managed>(
  { kube }: Session,
  kind: Kind,
  matter: (peer: O) => boolean = () => true,
): Promise<O[]> {
  const listed = (await kube.list<O>(kind, { membersOnly: true })).filter(matter);
  const current = await Promise.all(listed.map(({ metadata }) => kube.get<O>(kind, metadata)));
  return oldestFirst(current.flatMap((peer) => (peer && !peer.metadata.deletionTimestamp ? [peer] : [])));
}
