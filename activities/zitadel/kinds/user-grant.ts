import type { UserGrant as Grant } from '@zitadel/node/dist/api/generated/zitadel/user.js';
import { USER_GRANT } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, UserGrant } from '../../../src/api/zitadel/schema.ts';
import { unlessUnchanged } from '../../../src/clients/zitadel/errors.ts';
import { asSet, update } from '../../../src/plan/zitadel/step.ts';
import { withConsent } from '../consent.ts';
import { userGrantsOf } from '../grants.ts';
import { owned } from '../owned.ts';
import { projectOf } from '../projects.ts';
import { requireRoles } from '../references.ts';
import { checkAddress, requireUser, userOf } from '../users.ts';

interface Found {
  ids: Ids;
  roleKeys: string[];
}

const foundAs = (grant?: Grant): Found | undefined =>
  grant && {
    ids: { grantId: grant.id, userId: grant.userId, projectId: grant.projectId, orgId: grant.orgId },
    roleKeys: asSet(grant.roleKeys),
  };

const title = ({ spec }: UserGrant): string =>
  `grant of project ${spec.projectRef} to user ${spec.userEmail || spec.userRef || spec.userId}`;

const handler = owned<UserGrant, Found>({
  kind: USER_GRANT,
  idField: 'grantId',
  identity: ['projectId', 'userId'],
  renamable: true,
  title,

  async parent(session, grant) {
    const project = await projectOf(session, grant, grant.spec.projectRef);
    return { ...project, userId: await userOf(session, grant, project) };
  },

  async get(session, ids) {
    const grant = await session.lookUp({
      parent: ids,
      one: async () => (await session.management.getUserGrantByID(ids, ids)).userGrant,
      list: [`user grants of ${ids.projectId}`, () => userGrantsOf(session, { ...ids, userId: undefined })],
      is: ({ id }) => id === ids.grantId,
    });
    return foundAs(grant);
  },

  search: async (session, parent) =>
    foundAs((await userGrantsOf(session, parent)).find(({ orgId }) => orgId === parent.orgId)),

  async plan(session, grant, { parent, found }) {
    const roleKeys = asSet(grant.spec.roleKeys);
    const steps = found ? update('updateUserGrant', title(grant), { roleKeys }, found) : [];
    if (!found) await requireUser(session, parent);
    if (!found || steps.length > 0) await requireRoles(session, parent, roleKeys);
    return {
      steps,
      ...(await checkAddress(session, grant, parent, { wanted: roleKeys, held: found?.roleKeys })),
    };
  },

  settings: {
    seen: ({ roleKeys }) => ({ roleKeys }),
    wanted: ({ spec }) => ({ roleKeys: asSet(spec.roleKeys) }),
    write: ({ management }, { ids }, { roleKeys }) => management.updateUserGrant({ ...ids, roleKeys }, ids),
  },

  async create({ management }, { spec }, ids) {
    const { userGrantId } = await management.addUserGrant({ ...ids, roleKeys: asSet(spec.roleKeys) }, ids);
    return { ids: { ...ids, grantId: userGrantId } };
  },

  delete: ({ management }, ids) => management.removeUserGrant(ids, ids),

  steps: {
    updateUserGrant: ({ management }, { spec }, { ids }) =>
      unlessUnchanged(management.updateUserGrant({ ...ids, roleKeys: asSet(spec.roleKeys) }, ids)),
  },
});

export const userGrant = withConsent(handler);
