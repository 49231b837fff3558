import { KeyFieldName } from '@zitadel/node/dist/api/generated/zitadel/user/v2/key.js';
import type { User } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user.js';
import type { Plan } from '../../../src/api/plan.ts';
import { MACHINE_USER } from '../../../src/api/zitadel/kinds.ts';
import type { MachineUser } from '../../../src/api/zitadel/schema.ts';
import { waitInZitadel } from '../../../src/api/zitadel/waits.ts';
import { unlessUnchanged } from '../../../src/clients/zitadel/errors.ts';
import { usersWhere } from '../../../src/clients/zitadel/in-organization.ts';
import { acceptsKeyFile } from '../../../src/clients/zitadel/key-trial.ts';
import { listed } from '../../../src/clients/zitadel/paging.ts';
import { deleteUser, renameUser } from '../../../src/clients/zitadel/users.ts';
import { combine, orBlocked } from '../../../src/plan/plan.ts';
import { PROJECT_OWNER } from '../../../src/plan/zitadel/access.ts';
import { lifetimeDays } from '../../../src/plan/zitadel/credential.ts';
import * as plan from '../../../src/plan/zitadel/machine-user.ts';
import { wantedName } from '../../../src/plan/zitadel/rename.ts';
import { asSet, update } from '../../../src/plan/zitadel/steps.ts';
import { ownsIt } from '../../../src/plan/zitadel/takeover.ts';
import { Credentials, fieldOf } from '../credentials.ts';
import { memberRoles, setMemberRoles } from '../in-project.ts';
import { idsNamedBy, isFormer } from '../names.ts';
import { owned } from '../owned.ts';
import { record } from '../record.ts';
import { IGNORE_CASE, type Session } from '../session.ts';
import { madeBy } from '../tenancy.ts';
import { userWithId } from '../users.ts';

const keys = new Credentials<MachineUser>({
  name: 'MachineKey',
  noun: 'key',
  idField: 'keyId',
  keepsHolder: true,
  days: ({ spec }) => lifetimeDays(spec.keyExpirationDays, 3650),
  parts: (secret) => ({ secret, id: fieldOf(secret, 'keyId') }),
  get: async ({ management }, { userId, orgId }, keyId) =>
    (await management.getMachineKeyByIDs({ userId, keyId }, { orgId })).key,
  list({ users }, { userId }) {
    const filters = userId ? [{ userIdFilter: { id: userId } }] : [];
    const sortingColumn = KeyFieldName.KEY_FIELD_NAME_ID;
    return listed((pagination) => users.listKeys({ pagination, sortingColumn, filters }));
  },
  async issue({ users }, { userId }, expirationDate) {
    const { keyId, keyContent } = await users.addKey({ userId, expirationDate });
    return { id: keyId, secret: keyContent.toString() };
  },
  works: ({ zitadel }, keyFile) => acceptsKeyFile(zitadel.endpoint, keyFile),
  revoke: ({ users }, { userId }, keyId) => users.removeKey({ userId, keyId }),
});

/** In the project that the status names. */
async function endOwnership(session: Session, { status = {} }: MachineUser): Promise<Plan> {
  const { ownedProjectId: projectId, pending: { userId } = status } = status;
  const project = projectId && (await session.project(projectId));
  if (!project) return plan.planEndOfOwnership();
  const ids = { projectId, orgId: project.organizationId, userId };
  return plan.planEndOfOwnership({ ids, roles: await memberRoles(session, ids) });
}

export const machineUser = owned<MachineUser, plan.FoundMachine>({
  kind: MACHINE_USER,
  choosesId: true,
  nameField: 'username',
  title: ({ spec }) => `machine user ${spec.username}`,
  wanted: (user, found) => ({ ...wantedName(user, 'username', found), ...plan.machineSettings(user) }),
  parent: async (session, { orgId }) => ({ orgId: orgId ?? (await session.self()).orgId }),
  // A user can own a project of any organization, so it stays where it was made.
  fits: () => true,

  async get(session, { userId }) {
    const { details, username = '', machine, state } = (await userWithId(session, userId)) ?? {};
    const ids = { userId, orgId: details?.resourceOwner };
    if (!username || (await session.isGone(ids))) return undefined;
    if (!machine) throw waitInZitadel('Conflict', 'A person has this username. Change spec.username.');
    return { ids, state, values: { ...machine, username } };
  },

  async search(session, { orgId }, user) {
    const result = await usersWhere(session.zitadel, {
      userNameQuery: { userName: user.spec.username.trim(), method: IGNORE_CASE },
    });
    // Where usernames are unique only within an organization, login names have its domain, and a namesake is a stranger.
    const isMeant = ({ userId, username, loginNames }: User): boolean =>
      madeBy(session, user, userId) || loginNames.includes(username);
    const found = result.find(({ details }) => details?.resourceOwner === orgId) ?? result.find(isMeant);
    return found && { userId: found.userId, orgId: found.details?.resourceOwner };
  },

  async plan(session, user, { found, origin }) {
    const [project, title] = [await idsNamedBy(session, user), `machine user ${user.spec.username}`];
    const roles = project.projectId && found ? await memberRoles(session, { ...found.ids, ...project }) : [];
    return combine(
      found && { steps: update('updateMachineUser', title, plan.machineSettings(user), found.values) },
      !!project.projectId && plan.planProjectOwner(user, { ids: project, roles }, ownsIt(user, origin)),
      await keys.observe(session, user, found?.ids),
    );
  },

  async revocations(session, user) {
    const projectId = user.status?.ownedProjectId;
    return combine(
      !!projectId && (await isFormer(session, user, { projectId })) && (await endOwnership(session, user)),
      await orBlocked(() => keys.revocations(session, user)),
    );
  },
  // The user and its key are the namespace's own, whatever becomes of the project.
  leaveProject: endOwnership,
  credential: keys.rotatable(),

  write: ({ management }, { ids, values }, changes) =>
    management.updateMachine({ ...values, ...changes, userId: ids.userId }, ids),
  additions: async (session, user) =>
    combine(await endOwnership(session, user), await keys.remains(session, user)),

  async create({ management }, user, { userId, orgId }) {
    const request = { ...plan.machineSettings(user), userId, userName: user.spec.username.trim() };
    return { ids: { userId: (await management.addMachineUser(request, { orgId })).userId, orgId } };
  },

  delete: ({ zitadel }, ids) => deleteUser(zitadel, ids),

  indispensable: async (session, { userId }) =>
    userId === (await session.self()).userId ? "it is the worker's own account" : undefined,

  steps: {
    ...keys.steps,
    renameMachineUser: ({ zitadel }, _user, { ids, item }) => renameUser(zitadel, ids, item),
    updateMachineUser: ({ management }, user, { ids }) =>
      unlessUnchanged(management.updateMachine({ ...plan.machineSettings(user), userId: ids.userId }, ids)),

    async grantProjectOwner(session, user, { ids }) {
      await record(session, user, { ownedProjectId: ids.projectId });
      const held = await memberRoles(session, ids);
      await setMemberRoles(session, ids, asSet([...held, PROJECT_OWNER]), held);
    },
    async revokeProjectOwner(session, _user, { ids }) {
      const held = await memberRoles(session, ids);
      const others = held.filter((role) => role !== PROJECT_OWNER);
      await session.unlessGone(setMemberRoles(session, ids, others, held), ids);
    },
  },
});
