import type { User } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user.js';
import { wait } from '../../../src/api/problem.ts';
import { MACHINE_USER } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, MachineUser } from '../../../src/api/zitadel/schema.ts';
import { unlessUnchanged } from '../../../src/clients/zitadel/errors.ts';
import {
  machineSettings,
  planMachineUser,
  planProjectOwner,
  type MachineSettings,
  type Ownership,
} from '../../../src/plan/zitadel/machine-user.ts';
import { combine, type Plan } from '../../../src/plan/zitadel/step.ts';
import { record } from '../handler.ts';
import { machineKeys } from '../machine-key.ts';
import { PROJECT_OWNER, memberRoles, setMemberRoles } from '../members.ts';
import { owned } from '../owned.ts';
import { ZITADEL_POLL_MS, projectOf } from '../references.ts';
import { IGNORE_CASE, type Session } from '../session.ts';
import { madeBy, requireOrdinaryProject } from '../tenancy.ts';
import { userWithId } from '../users.ts';

type Found = MachineSettings & { ids: Ids; username: string };

function foundAs(user?: User): Found | undefined {
  if (!user) return undefined;
  const { userId, details, username, machine } = user;
  if (machine) return { ...machine, username, ids: { userId, orgId: details?.resourceOwner } };
  throw wait('Conflict', `${username} is a person's username. Choose another.`, ZITADEL_POLL_MS);
}

async function planOwnership(session: Session, user: MachineUser, userId?: string): Promise<Plan> {
  const look = async (project: Ids): Promise<Ownership> => ({
    project,
    held:
      userId !== undefined && (await memberRoles(session, { ...project, userId })).includes(PROJECT_OWNER),
  });
  const wanted = user.spec.projectRef
    ? await look(await projectOf(session, user.spec.projectRef))
    : undefined;
  if (wanted && !wanted.held) await requireOrdinaryProject(session, user, wanted.project);
  const projectId = user.status?.ownedProjectId;
  const earlier =
    projectId && projectId !== wanted?.project.projectId ? await session.project(projectId) : undefined;
  return planProjectOwner(wanted, earlier && (await look({ projectId, orgId: earlier.organizationId })));
}

export const machineUser = owned<MachineUser, Found>({
  kind: MACHINE_USER,
  idField: 'userId',
  choosesId: true,
  guarded: true,
  title: ({ spec }) => `machine user ${spec.username}`,
  parent: async (session, { spec }) => ({
    orgId: (await (spec.projectRef ? projectOf(session, spec.projectRef) : session.self())).orgId,
  }),
  // A user can own a project of any organization, so it stays where it was made.
  fits: () => true,

  async get(session, { userId }) {
    const found = foundAs(await userWithId(session, userId));
    return found && !(await session.isGone(found.ids)) ? found : undefined;
  },

  async search(session, { orgId }, user) {
    const { result } = await session.users.listUsers({
      queries: [{ userNameQuery: { userName: user.spec.username.trim(), method: IGNORE_CASE } }],
    });
    // Where usernames are unique only within an organization, login names have its domain, and a namesake is a stranger.
    const isMeant = ({ userId, username, loginNames }: User): boolean =>
      madeBy(session, user, userId) || loginNames.includes(username);
    return foundAs(result.find(({ details }) => details?.resourceOwner === orgId) ?? result.find(isMeant));
  },

  plan: async (session, user, { found }) =>
    combine(
      { steps: found ? planMachineUser(user, found) : [] },
      await planOwnership(session, user, found?.ids.userId),
      await machineKeys.plan(session, user, found?.ids),
    ),

  async create({ management }, user, { userId, orgId }) {
    const request = { ...machineSettings(user), userId, userName: user.spec.username.trim() };
    return { ids: { userId: (await management.addMachineUser(request, { orgId })).userId, orgId } };
  },

  delete: ({ users }, { userId }) => users.deleteUser({ userId }),

  indispensable: async (session, { userId }) =>
    userId === (await session.self()).userId ? "it is the worker's own account" : undefined,

  steps: {
    ...machineKeys.steps,
    renameMachineUser: ({ management }, { spec }, { ids }) =>
      unlessUnchanged(management.updateUserName({ userId: ids.userId, userName: spec.username.trim() }, ids)),
    updateMachineUser: ({ management }, user, { ids }) =>
      unlessUnchanged(management.updateMachine({ ...machineSettings(user), userId: ids.userId }, ids)),

    async grantProjectOwner(session, user, { ids }) {
      await record(session, MACHINE_USER, user, { ownedProjectId: ids.projectId });
      const roles = await memberRoles(session, ids);
      if (!roles.includes(PROJECT_OWNER))
        await setMemberRoles(session, ids, [...roles, PROJECT_OWNER], { isNew: roles.length === 0 });
    },
    async revokeProjectOwner(session, _user, { ids }) {
      const others = (await memberRoles(session, ids)).filter((role) => role !== PROJECT_OWNER);
      await session.unlessGone(setMemberRoles(session, ids, others), ids);
    },
  },
});
