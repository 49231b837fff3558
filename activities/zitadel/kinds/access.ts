import { MACHINE_USER } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, Managed } from '../../../src/api/zitadel/schema.ts';
import { unlessUnchanged } from '../../../src/clients/zitadel/errors.ts';
import * as plan from '../../../src/plan/zitadel/access.ts';
import type { Found } from '../../../src/plan/zitadel/owned.ts';
import { namesIn, requireRoles } from '../../../src/plan/zitadel/references.ts';
import { asSet } from '../../../src/plan/zitadel/steps.ts';
import { itemsOf } from '../../../src/plan/zitadel/takeover.ts';
import { withConsent } from '../consent.ts';
import type { Effect, Handler } from '../handler.ts';
import type { Owned } from '../holding.ts';
import { memberRoles, projectGrantsOf, rolesOf, setMemberRoles, userGrantsOf } from '../in-project.ts';
import { owned } from '../owned.ts';
import { projectResource } from '../projects.ts';
import type { Session } from '../session.ts';
import { addresseeOf, requireUser } from '../users.ts';

interface Calls extends Pick<Owned, 'get' | 'search' | 'delete' | 'indispensable'> {
  add(session: Session, ids: Ids, roles: string[]): Promise<Ids>;
  set(session: Session, ids: Ids, roles: string[]): Promise<void>;
  /** Only a membership can have the role PROJECT_OWNER. */
  ownership?(session: Session, ids: Ids): Promise<plan.Ownership>;
}

/** A kind whose resource gives one holder roles in one project. */
function access(rules: plan.AccessKind, calls: Calls): Handler {
  const wantedBy = (object: Managed): string[] => itemsOf(rules.wanted(object)[rules.field]);
  const update: Effect<Managed> = (session, object, { ids }) => calls.set(session, ids, wantedBy(object));
  const handler = owned<Managed, Found>({
    ...rules,
    ...calls,
    parent: async (_session, named) => plan.requireHolder(named),

    async plan(session, object, seen) {
      const { parent, found } = seen;
      const planned = plan.planRoles(rules, object, seen, await addresseeOf(session, object));
      if (!found && parent.userId) await requireUser(session, parent.userId);
      if (calls.ownership) {
        const matters = plan.mayTouchOwner(object, seen);
        plan.requireMembership(object, seen, matters ? await calls.ownership(session, parent) : {});
      } else if (!found || planned.steps?.length) {
        const declared = await projectResource(session, namesIn(object).project);
        requireRoles(object, await rolesOf(session, parent), declared);
      }
      return planned;
    },

    async droppedRoles(session, object, held) {
      const planned = plan.planDroppedRoles(rules, object, held);
      const owner = planned.steps?.length ? await calls.ownership?.(session, held.found.ids) : undefined;
      return owner ? plan.planDroppedRoles(rules, object, held, owner) : planned;
    },

    create: async (session, object, ids) => ({ ids: await calls.add(session, ids, wantedBy(object)) }),
    write: (session, { ids }, changes) => calls.set(session, ids, itemsOf(changes[rules.field])),
    steps: { [`update${rules.kind.kind}`]: update },
  });
  return withConsent(handler);
}

export const userGrant = access(plan.USER_GRANTS, {
  async get(session, ids) {
    const grant = await session.lookUp([`user grants of ${ids.projectId}`, ids.grantId], {
      parent: ids,
      one: async () => (await session.management.getUserGrantByID(ids, ids)).userGrant,
      all: () => userGrantsOf(session, { ...ids, userId: undefined }),
      is: ({ id }) => id === ids.grantId,
    });
    if (!grant) return undefined;
    const { id: grantId, userId, projectId, orgId, roleKeys } = grant;
    return { ids: { grantId, userId, projectId, orgId }, values: { roleKeys: asSet(roleKeys) } };
  },
  async search(session, parent) {
    const grant = (await userGrantsOf(session, parent)).find(({ orgId }) => orgId === parent.orgId);
    return grant && { ...parent, grantId: grant.id };
  },
  add: async ({ management }, ids, roleKeys) => ({
    ...ids,
    grantId: (await management.addUserGrant({ ...ids, roleKeys }, ids)).userGrantId,
  }),
  set: ({ management }, ids, roleKeys) =>
    unlessUnchanged(management.updateUserGrant({ ...ids, roleKeys }, ids)),
  delete: ({ management }, ids) => management.removeUserGrant(ids, ids),
});

export const projectGrant = access(plan.PROJECT_GRANTS, {
  async get(session, ids) {
    const grant = await session.lookUp([`grants of ${ids.projectId}`, ids.grantId], {
      parent: ids,
      one: async () => (await session.management.getProjectGrantByID(ids, ids)).projectGrant,
      all: () => projectGrantsOf(session, ids),
      is: ({ grantId }) => grantId === ids.grantId,
    });
    return (
      grant && {
        ids: { ...ids, grantedOrgId: grant.grantedOrgId },
        values: { roleKeys: asSet(grant.grantedRoleKeys) },
      }
    );
  },
  async search(session, parent) {
    const grant = (await projectGrantsOf(session, parent)).find(
      (one) => one.grantedOrgId === parent.grantedOrgId,
    );
    return grant && { ...parent, grantId: grant.grantId };
  },
  add: async ({ management }, ids, roleKeys) => ({
    ...ids,
    grantId: (await management.addProjectGrant({ ...ids, roleKeys }, ids)).grantId,
  }),
  set: async ({ management }, ids, roleKeys) =>
    void (await management.updateProjectGrant({ ...ids, roleKeys }, ids)),
  delete: ({ management }, ids) => management.removeProjectGrant(ids, ids),
});

async function ownership(session: Session, { userId, projectId }: Ids): Promise<plan.Ownership> {
  if (!session.ownsInstance) return { isWorkers: userId === (await session.self()).userId };
  const users = await session.all(MACHINE_USER);
  const user = users.find(({ status }) => status?.userId === userId && status?.ownedProjectId === projectId);
  return { appointedBy: user && (await session.kube.get<Managed>(MACHINE_USER, user.metadata)) };
}

export const projectMember = access(plan.PROJECT_MEMBERS, {
  ownership,
  async get(session, ids) {
    const roles = await memberRoles(session, ids);
    return roles.length > 0 ? { ids, values: { roles } } : undefined;
  },
  search: async (session, ids) => ((await memberRoles(session, ids)).length > 0 ? ids : undefined),
  add: (session, ids, roles) => setMemberRoles(session, ids, roles, []).then(() => ids),
  // One whose last role was revoked a step before is no member any more.
  set: async (session, ids, roles) => setMemberRoles(session, ids, roles, await memberRoles(session, ids)),
  async delete(session, ids) {
    const held = (await ownership(session, ids)).appointedBy ? await memberRoles(session, ids) : undefined;
    await setMemberRoles(session, ids, held?.filter((role) => role === plan.PROJECT_OWNER) ?? [], held);
  },
  indispensable: async (session, ids) =>
    !session.ownsInstance && (await ownership(session, ids)).isWorkers
      ? 'the worker needs it to serve the project'
      : undefined,
});
