// UserGrant, ProjectGrant and ProjectMember: the roles of one holder in one project.
import type { Kind } from '../../api/kind.ts';
import type { Plan } from '../../api/plan.ts';
import { wait } from '../../api/problem.ts';
import { describe } from '../../api/resource.ts';
import { MACHINE_USER, PROJECT_GRANT, PROJECT_MEMBER, USER_GRANT } from '../../api/zitadel/kinds.ts';
import type { Ids, Managed } from '../../api/zitadel/schema.ts';
import { checkAddress, type Addressee } from './email.ts';
import { within } from './ids.ts';
import { addedTo, ownedBy, type Found, type Held, type OwnedKind, type Seen } from './owned.ts';
import { namingOf } from './references.ts';
import { asSet, invalidSpec, planSet, revoking, update } from './steps.ts';
import { entry, itemsOf, reverted } from './takeover.ts';

export const PROJECT_OWNER = 'PROJECT_OWNER';

/** A user's or an organization's. */
export type Grant = Found<{ roleKeys: string[] }> & { title: string };

export interface AccessKind extends OwnedKind {
  field: 'roleKeys' | 'roles';
}

export const rolesIn = ({ spec }: Managed, field: AccessKind['field']): string[] =>
  asSet((spec as Record<string, string[] | undefined>)[field]);

function titleOf(noun: string, named: ReturnType<typeof namingOf>): string {
  const { projectRef, projectId, grantedOrgRef, grantedOrgId, userEmail, userRef, userId } = named;
  const user = userEmail ? 'the user of spec.userEmail' : `user ${userRef || userId}`;
  const organization = grantedOrgRef || grantedOrgId;
  return `${noun} of project ${projectRef ?? projectId} for ${organization ? `organization ${organization}` : user}`;
}

const accessKind = (kind: Kind, noun: string, field: AccessKind['field']): AccessKind => ({
  kind,
  field,
  identity: ['projectId', kind === PROJECT_GRANT ? 'grantedOrgId' : 'userId'],
  title: (object, ids) => titleOf(noun, ids ?? namingOf(object)),
  wanted: (object) => ({ [field]: rolesIn(object, field) }),
});

export const USER_GRANTS = accessKind(USER_GRANT, 'grant', 'roleKeys');
export const PROJECT_GRANTS = accessKind(PROJECT_GRANT, 'grant', 'roleKeys');
export const PROJECT_MEMBERS = accessKind(PROJECT_MEMBER, 'membership', 'roles');

export function requireHolder(named: Ids): Ids {
  if (!named.userId && !named.grantedOrgId)
    throw invalidSpec('The spec names no user. Set spec.userId, spec.userEmail or spec.userRef.');
  if (named.grantedOrgId !== named.orgId) return named;
  throw invalidSpec(`Project ${named.projectId} belongs to that organization already. Name another.`);
}

/** What keeps a member's PROJECT_OWNER from being a ProjectMember's to take. */
export interface Ownership {
  /** In project-owner mode, all the worker's rights come from it. */
  isWorkers?: boolean;
  /** The MachineUser whose spec.projectRef gives it. */
  appointedBy?: Managed;
}

/** A step of its own, since the roles that are to come may be missing or refused. */
export function planDroppedRoles(rules: AccessKind, object: Managed, held: Held, owner?: Ownership): Plan {
  const [{ kind, field }, { ids, values }] = [rules, held.found];
  const added = addedTo(object, held);
  const ours = added && new Set(added);
  const entries = planSet(rolesIn(object, field), itemsOf(values[field]))
    .remove.filter((role) => role !== PROJECT_OWNER || !(owner?.isWorkers || owner?.appointedBy))
    .map((role) => entry(field, role))
    .filter((dropped) => ours?.has(dropped) ?? true);
  const [title, left] = [rules.title(object, ids), reverted(values, entries)];
  return { steps: update(`revoke${kind.kind}Roles`, title, left, values, { ids, entries }).map(revoking) };
}

/** For an object that the resource holds already, this is what is left to do after `planDroppedRoles`. */
export function planRoles(rules: AccessKind, object: Managed, seen: Seen, user?: Addressee): Plan {
  const [{ kind, field }, { found, isHeld }] = [rules, seen];
  const [wanted, roles] = [rolesIn(object, field), itemsOf(found?.values[field])];
  const { add, remove } = planSet(wanted, roles);
  const before = isHeld ? planSet(roles, remove).add : roles;
  return {
    steps:
      found && update(`update${kind.kind}`, rules.title(object), { [field]: wanted }, { [field]: before }),
    now: checkAddress(user, { gains: !found || add.length > 0 }),
  };
}

const isAdopting = ({ status }: Managed, { parent, origin }: Seen): boolean =>
  origin === 'Adopted' && !(status?.origin && within(status, parent));

const isDemoting = (member: Managed, { found }: Seen): boolean =>
  itemsOf(found?.values.roles).includes(PROJECT_OWNER) && !rolesIn(member, 'roles').includes(PROJECT_OWNER);

export const mayTouchOwner = (member: Managed, seen: Seen): boolean =>
  isAdopting(member, seen) || isDemoting(member, seen);

export function requireMembership(member: Managed, seen: Seen, { isWorkers, appointedBy }: Ownership): void {
  if (rolesIn(member, 'roles').length === 0)
    throw invalidSpec(`spec.roles is empty. Name a role, such as ${PROJECT_OWNER}.`);
  if (appointedBy && isAdopting(member, seen) && appointedBy.metadata.namespace !== member.metadata.namespace)
    throw ownedBy(MACHINE_USER, appointedBy, PROJECT_MEMBERS.title(member));
  if (!isDemoting(member, seen)) return;
  const remedy = `a ${PROJECT_OWNER}. Add that to spec.roles.`;
  if (isWorkers) throw invalidSpec(`This user is the worker's own account, which must be ${remedy}`);
  if (appointedBy)
    throw wait('Conflict', `${describe(MACHINE_USER, appointedBy.metadata)} makes this user ${remedy}`);
}
