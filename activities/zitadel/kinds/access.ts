import { MACHINE_USER } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, Managed } from '../../../src/api/zitadel/schema.ts';
import { unlessUnchanged } from '../../../src/clients/zitadel/errors.ts';
import { combine } from '../../../src/plan/plan.ts';
import * as plan from '../../../src/plan/zitadel/access.ts';
import { idsIn, within } from '../../../src/plan/zitadel/ids.ts';
import { namesIn, requireRoles } from '../../../src/plan/zitadel/references.ts';
import { planGivingUp } from '../../../src/plan/zitadel/removal.ts';
import { itemsOf } from '../../../src/plan/zitadel/takeover.ts';
import type { Effect, Handler } from '../handler.ts';
import { heldBy, ownerOf, type Owned } from '../holding.ts';
import { grantOf, grantsOf, memberRoles, rolesOf, setMemberRoles, type GrantType } from '../in-project.ts';
import { isFormer, unlessMissing } from '../names.ts';
import { owned } from '../owned.ts';
import { observeOrganization, observeProject } from '../parents.ts';
import { projectResource } from '../projects.ts';
import { remains } from '../removal.ts';
import type { Session } from '../session.ts';
import { addresseeOf, requireUser } from '../users.ts';

interface Calls extends Pick<Owned, 'get' | 'search' | 'delete' | 'indispensable'> {
  add(session: Session, ids: Ids, roles: string[]): Promise<Ids>;
  set(session: Session, ids: Ids, roles: string[]): Promise<void>;
  /** Only a membership can have the role PROJECT_OWNER. */
  ownership?(session: Session, ids: Ids): Promise<plan.Ownership>;
}

/** A kind whose resource gives one holder roles in one project. */
function access(kind: plan.AccessKind, calls: Calls): Handler {
  const wantedBy = (object: Managed): string[] => plan.rolesIn(object, kind.field);
  const update: Effect<Managed> = (session, object, { ids }) => calls.set(session, ids, wantedBy(object));
  const rules: Owned = {
    ...kind,
    ...calls,
    parent: async (_session, named) => plan.requireHolder(named),

    async plan(session, object, seen) {
      const { parent, found } = seen;
      const planned = plan.planRoles(kind, object, seen, await addresseeOf(session, object));
      if (!found && parent.userId) await requireUser(session, parent.userId);
      if (calls.ownership) {
        const matters = plan.mayTouchOwner(object, seen);
        plan.requireMembership(object, seen, matters ? await calls.ownership(session, parent) : {});
        // A deactivated project is still administered.
        return planned;
      }
      if (!found || planned.steps?.length) {
        const declared = await projectResource(session, namesIn(object).project);
        requireRoles(object, await rolesOf(session, parent), declared);
      }
      return combine(
        planned,
        await observeProject(session, object, parent),
        await observeOrganization(session, parent.grantedOrgId),
      );
    },

    async revocations(session, object) {
      const scope = { rules, session, object };
      const { status } = object;
      const held = await unlessMissing(heldBy(scope));
      const ids = held?.found.ids ?? idsIn(status?.origin ? status : status?.pending);
      if (await isFormer(session, object, ids)) return planGivingUp(rules.kind, object, await remains(scope));
      // One that several resources inherited is its owner's to change.
      if (!held || (!held.settled && (await ownerOf(scope, ids)))) return {};
      if (!plan.planDroppedRoles(kind, object, held).steps?.length) return {};
      return plan.planDroppedRoles(kind, object, held, await calls.ownership?.(session, ids));
    },

    create: async (session, object, ids) => ({ ids: await calls.add(session, ids, wantedBy(object)) }),
    write: (session, { ids }, changes) => calls.set(session, ids, itemsOf(changes[kind.field])),
    steps: { [`update${kind.kind.kind}`]: update },
  };
  return owned(rules);
}

const grantCalls = (type: GrantType): Calls => ({
  get: (session, ids) => grantOf(session, type, ids),
  search: async (session, parent) =>
    (await grantsOf(session, type, parent)).find(({ ids }) => within(ids, parent))?.ids,
  async add({ management }, ids, roleKeys) {
    const reply = await management[`add${type}`]({ ...ids, roleKeys }, ids);
    return { ...ids, grantId: 'grantId' in reply ? reply.grantId : reply.userGrantId };
  },
  set: ({ management }, ids, roleKeys) =>
    unlessUnchanged(management[`update${type}`]({ ...ids, roleKeys }, ids)),
  delete: ({ management }, ids) => management[`remove${type}`](ids, ids),
});

export const userGrant = access(plan.USER_GRANTS, grantCalls('UserGrant'));
export const projectGrant = access(plan.PROJECT_GRANTS, grantCalls('ProjectGrant'));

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
