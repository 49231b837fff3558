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
import { ZITADEL_POLL_MS, combine, type Plan } from '../../../src/plan/zitadel/step.ts';
import { ownsIt } from '../../../src/plan/zitadel/takeover.ts';
import { withConsent } from '../consent.ts';
import { record } from '../handler.ts';
import { machineKeys } from '../machine-key.ts';
import { PROJECT_OWNER, memberRoles, setMemberRoles } from '../members.ts';
import { owned } from '../owned.ts';
import { projectOf } from '../projects.ts';
import { IGNORE_CASE, type Session } from '../session.ts';
import { madeBy } from '../tenancy.ts';
import { userWithId } from '../users.ts';

type Found = MachineSettings & { ids: Ids; username: string };

function foundAs(user?: User): Found | undefined {
  if (!user) return undefined;
  const { userId, details, username, machine } = user;
  if (machine) return { ...machine, username, ids: { userId, orgId: details?.resourceOwner } };
  throw wait('Conflict', `${username} is a person's username. Choose another.`, ZITADEL_POLL_MS);
}

async function ownership(session: Session, project: Ids, userId?: string): Promise<Ownership> {
  const roles = userId ? await memberRoles(session, { ...project, userId }) : [];
  return { project, held: roles.includes(PROJECT_OWNER) };
}

/** In the project that the status names, if that is still there. */
async function recordedOwnership(
  session: Session,
  { status }: MachineUser,
  userId?: string,
): Promise<Ownership | undefined> {
  const projectId = status?.ownedProjectId;
  const project = projectId ? await session.project(projectId) : undefined;
  return project && ownership(session, { projectId, orgId: project.organizationId }, userId);
}

async function planOwnership(
  session: Session,
  user: MachineUser,
  { userId, isOwn }: { userId?: string; isOwn: boolean },
): Promise<Plan> {
  const project = user.spec.projectRef ? await projectOf(session, user, user.spec.projectRef) : undefined;
  const wanted = project && (await ownership(session, project, userId));
  if (user.status?.ownedProjectId === project?.projectId) return planProjectOwner(wanted);
  const found = !isOwn && wanted?.held;
  return planProjectOwner(wanted && { ...wanted, found }, await recordedOwnership(session, user, userId));
}

async function endOwnership(session: Session, user: MachineUser): Promise<Plan> {
  const { userId } = user.status ?? {};
  return { ...planProjectOwner(undefined, await recordedOwnership(session, user, userId)), ids: { userId } };
}

const handler = owned<MachineUser, Found>({
  kind: MACHINE_USER,
  idField: 'userId',
  choosesId: true,
  guarded: true,
  renamable: true,
  title: ({ spec }) => `machine user ${spec.username}`,
  parent: async (session, user) => ({
    orgId: (await (user.spec.projectRef ? projectOf(session, user, user.spec.projectRef) : session.self()))
      .orgId,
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

  plan: async (session, user, { found, origin }) =>
    combine(
      { steps: found ? planMachineUser(user, found) : [] },
      await planOwnership(session, user, { userId: found?.ids.userId, isOwn: ownsIt(user, origin) }),
      await machineKeys.plan(session, user, found?.ids),
    ),

  settings: {
    seen: ({ username, name, description, accessTokenType }) => ({
      username: username.toLowerCase(),
      name,
      description,
      accessTokenType,
    }),
    wanted: (user) => ({ ...machineSettings(user), username: user.spec.username.trim().toLowerCase() }),
    write: ({ management }, found, changes) =>
      management.updateMachine({ ...found, ...changes, userId: found.ids.userId }, found.ids),
  },
  additions: async (session, user) =>
    combine(await endOwnership(session, user), await machineKeys.revocations(session, user)),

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

export const machineUser = withConsent(handler, {
  end: endOwnership,
  // The user and its key are the namespace's own, whatever the project says.
  async without(session, user) {
    const { spec, status } = user;
    const rest = {
      ...user,
      spec: { ...spec, projectRef: undefined },
      status: { ...status, ownedProjectId: undefined },
    };
    return combine(await handler.observe(session, rest), {
      afterwards: { ownedProjectId: status?.ownedProjectId },
    });
  },
});
