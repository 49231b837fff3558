import { expect, test } from '@jest/globals';
import { ADOPT, DELETION_POLICY } from '../../../../src/api/kind.ts';
import { EXTERNAL_NAME } from '../../../../src/api/provider/kinds.ts';
import { PROJECT, PROJECT_GRANT, ROLE, USER_GRANT } from '../../../../src/api/provider/objects/projects.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { asOwner, inOrg, newAccount, newOrg, newProject, ownersTeam } from '../accounts.ts';
import { life } from '../life.ts';
import { Team, kube, writesDuring, type Resource } from '../world.ts';

const owner = asOwner();
const asTeam = { recorded: true, as: owner.as };
const wantedBy = async (resource: Resource) => (await resource.object()).spec.forProvider;
const refTo = ({ name: { name } }: Resource) => ({ name });
const rolesOfUser = async (orgId: string, userId: string) =>
  (await inOrg(orgId).listUserGrants({ queries: [{ userIdQuery: { userId } }] })).result.map(({ roleKeys }) =>
    roleKeys.toSorted(),
  );

life(
  PROJECT,
  async () => {
    const read = (id: string) => inOrg(owner.home()).getProjectByID({ id });
    return {
      spec: { name: 'Shop', projectRoleCheck: true },
      changes: [
        {
          name: 'Store',
          projectRoleAssertion: true,
          projectRoleCheck: false,
          hasProjectCheck: true,
          privateLabelingSetting: 'PRIVATE_LABELING_SETTING_ALLOW_LOGIN_USER_RESOURCE_OWNER_POLICY',
        },
      ],
      fixed: { orgId: await newOrg() },
      async works(resource) {
        const { privateLabelingSetting, ...wanted } = await wantedBy(resource);
        const { project } = await read(await resource.id());
        expect(project).toMatchObject({ ...wanted, privateLabelingSetting: privateLabelingSetting ? 2 : 0 });
      },
      gone: ({ id }) => expect(read(id)).rejects.toThrow('NOT_FOUND'),
    };
  },
  asTeam,
);

life(
  ROLE,
  async () => {
    const projectId = await newProject(owner.home());
    const roles = async () => (await inOrg(owner.home()).listProjectRoles({ projectId })).result;
    return {
      spec: { projectId, roleKey: 'shop_admin:eu', displayName: 'Admin', group: 'staff' },
      changes: [{ displayName: 'Administrator', group: '' }],
      fixed: { roleKey: 'other' },
      async works(resource) {
        const { roleKey: key, displayName, group } = await wantedBy(resource);
        expect(await roles()).toMatchObject([{ key, displayName, group }]);
      },
      gone: async () => expect(await roles()).toEqual([]),
    };
  },
  asTeam,
);

life(
  PROJECT_GRANT,
  async () => {
    const [projectId, grantedOrgId] = [await newProject(owner.home(), 'a', 'b', 'c'), await newOrg()];
    const granted = async () =>
      (await inOrg(grantedOrgId).listGrantedProjects({})).result.map((one) => one.grantedRoleKeys.toSorted());
    return {
      spec: { projectId, grantedOrgId, roleKeys: ['b', 'a'] },
      changes: [{ roleKeys: ['c', 'a'] }, { roleKeys: [] }],
      fixed: { grantedOrgId: await newOrg() },
      works: async (resource) =>
        expect(await granted()).toEqual([(await wantedBy(resource)).roleKeys.toSorted()]),
      gone: async () => expect(await granted()).toEqual([]),
    };
  },
  asTeam,
);

life(
  USER_GRANT,
  async () => {
    const orgId = owner.home();
    const [projectId, { userId }] = [await newProject(orgId, 'a', 'b', 'c'), await newAccount(orgId)];
    return {
      spec: { projectId, userId, roleKeys: ['b', 'a'] },
      changes: [{ roleKeys: ['c', 'a'] }, { roleKeys: [] }],
      fixed: { projectId: await newProject(orgId) },
      works: async (resource) =>
        expect(await rolesOfUser(orgId, userId)).toEqual([(await wantedBy(resource)).roleKeys.toSorted()]),
      gone: async () => expect(await rolesOfUser(orgId, userId)).toEqual([]),
    };
  },
  asTeam,
);

test('a Grant waits for its Role, which then waits for the Grant, as their Project does for both', async () => {
  const [team, orgId] = [await Team.with(), await newOrg()];
  const { userId } = await newAccount(orgId);
  const project = await team.make(PROJECT, { orgId, name: 'Shop' });
  const projectIdRef = refTo(project);
  const grant = await team.put(USER_GRANT, { projectIdRef, userId, roleKeys: ['buyer'] });
  expect(await writesDuring(() => grant.until({ state: 'Waiting', reason: 'RoleMissing' }))).toEqual([]);
  const role = await team.make(ROLE, { projectIdRef, roleKey: 'buyer', displayName: 'Buyer' });
  await grant.ready();

  await kube.delete(PROJECT, project.name);
  await kube.delete(ROLE, role.name);
  expect((await role.until({ reason: 'InUse' })).message).toContain(`the grant to user ${userId}`);
  expect((await project.until({ reason: 'InUse' })).message).toMatch(/holds Grant \S+, Role \S+\. /);
  expect(await rolesOfUser(orgId, userId)).toEqual([['buyer']]);
  for (const resource of [grant, role, project]) expect(await resource.remove()).toEqual(['delete']);
});

test('a Grant loses a role at once, although the one that replaces it is missing, and says when it is deactivated', async () => {
  const [team, orgId] = [await Team.with(), await newOrg()];
  const [projectId, { userId }] = [await newProject(orgId, 'a', 'b'), await newAccount(orgId)];
  const grant = await team.make(USER_GRANT, { orgId, projectId, userId, roleKeys: ['a', 'b'] });
  await (await grant.edit({ roleKeys: ['a', 'missing'] })).until({ reason: 'RoleMissing' });
  await eventually(async () => expect(await rolesOfUser(orgId, userId)).toEqual([['a']]));

  await inOrg(orgId).deactivateUserGrant({ userId, grantId: await grant.id() });
  await (await grant.edit({ roleKeys: ['a'] })).until({ reason: 'Unusable' });
});

test('a Grant gives the roles of a granted project, in the organization that has it', async () => {
  const [team, customer, orgId] = [await Team.with(), await ownersTeam(), await newOrg()];
  const [projectId, { userId }] = [await newProject(orgId, 'a', 'b'), await newAccount(customer.orgId)];
  const theirs = await customer.team.put(USER_GRANT, { projectId, userId: customer.userId, roleKeys: ['a'] });
  await theirs.until({ reason: 'ProjectMissing' });

  const granted = await team.make(PROJECT_GRANT, {
    orgId,
    projectId,
    grantedOrgId: customer.orgId,
    roleKeys: ['a'],
  });
  await theirs.ready();
  const grant = await team.put(USER_GRANT, {
    projectId,
    projectGrantIdRef: refTo(granted),
    userId,
    roleKeys: ['b'],
  });
  await grant.until({ reason: 'RoleMissing' });
  await (await granted.edit({ roleKeys: ['a', 'b'] })).ready();
  await grant.ready();
  expect(await rolesOfUser(customer.orgId, userId)).toEqual([['b']]);

  await granted.remove();
  await eventually(async () => expect(await rolesOfUser(customer.orgId, userId)).toEqual([]));
  expect(await grant.remove()).toEqual([]);
});

test("a Project names what was made in it by hand, and Zitadel's own stays", async () => {
  const [team, orgId] = [await Team.with(), await newOrg()];
  const project = await team.make(PROJECT, { orgId, name: 'Shop' });
  const [projectId, { userId }] = [await project.id(), await newAccount(orgId)];
  await inOrg(orgId).addProjectMember({ projectId, userId, roles: ['PROJECT_OWNER'] });
  await inOrg(orgId).bulkAddProjectRoles({ projectId, roles: [{ key: 'buyer', displayName: 'Buyer' }] });
  await inOrg(orgId).addProjectGrant({ projectId, grantedOrgId: await newOrg() });
  await kube.delete(PROJECT, project.name);
  await eventually(async () =>
    expect((await project.pass()).message).toMatch(
      new RegExp(`holds role buyer, the grant to organization .*, the membership of user ${userId}\\.`),
    ),
  );
  await (await project.annotate({ [DELETION_POLICY]: 'delete' })).until({ state: 'Removed' });

  const { iamProjectId } = await inOrg().getIAM({});
  const annotations = { [EXTERNAL_NAME]: iamProjectId, [ADOPT]: 'true', [DELETION_POLICY]: 'delete' };
  const own = await team.make(PROJECT, { name: 'ZITADEL' }, { metadata: { annotations } });
  expect((await own.plan('remove')).steps ?? []).toEqual([]);
});

test('a Project is not made in an organization that is gone, nor a Role under the wrong one', async () => {
  const [team, orgId] = [await Team.with(), await newOrg()];
  const project = await team.put(PROJECT, { orgId: '4711', name: unique('Lost') });
  const role = await team.put(ROLE, { projectId: await newProject(orgId), roleKey: 'a', displayName: 'A' });
  const writes = await writesDuring(async () => {
    await project.until({ reason: 'OrganizationMissing' });
    await role.until({ reason: 'ProjectMissing' });
  });
  expect(writes).toEqual([]);
});
