import { expect, test } from '@jest/globals';
import { ADOPT } from '../../../../src/api/kind.ts';
import {
  GRANT_MEMBER,
  INSTANCE_MEMBER,
  ORG_MEMBER,
  PROJECT_MEMBER,
} from '../../../../src/api/provider/objects/members.ts';
import {
  admin,
  asOwner,
  expectAllowed,
  expectRefused,
  inOrg,
  newAccount,
  newOrg,
  newProject,
  ownersTeam,
} from '../accounts.ts';
import { life, type Life } from '../life.ts';
import { Team, writesDuring } from '../world.ts';

const owner = asOwner();
const asTeam = { recorded: true, as: owner.as };

interface Acts {
  read(token: string): Promise<unknown>;
  /** Leaves nothing behind. */
  write(token: string): Promise<unknown>;
}

/** A member who may write as an owner, only read as a viewer, and do nothing afterwards. */
async function member(orgId: string, place: object, role: string, { read, write }: Acts): Promise<Life> {
  const { userId, token } = await newAccount(orgId);
  await expectRefused(() => read(token));
  return {
    spec: { ...place, userId, roles: [role] },
    changes: [{ roles: [`${role}_VIEWER`] }],
    fixed: { userId: (await newAccount(orgId)).userId },
    async works(resource) {
      await expectAllowed(() => read(token));
      const isOwner = (await resource.object()).spec.forProvider.roles.includes(role);
      await (isOwner ? expectAllowed : expectRefused)(() => write(token));
    },
    gone: () => expectRefused(() => read(token)),
  };
}

// Removing a member that there is not takes the permission to, and changes nothing.
const NOBODY = { userId: '4711' };

life(
  INSTANCE_MEMBER,
  async () =>
    member(await newOrg(), {}, 'IAM_OWNER', {
      read: (token) => admin({ token }).listIAMMembers({}),
      write: (token) => admin({ token }).removeIAMMember(NOBODY),
    }),
  { recorded: true },
);

life(
  ORG_MEMBER,
  () =>
    member(owner.home(), {}, 'ORG_OWNER', {
      read: (token) => inOrg(owner.home(), { token }).listOrgMembers({}),
      write: (token) => inOrg(owner.home(), { token }).removeOrgMember(NOBODY),
    }),
  asTeam,
);

life(
  PROJECT_MEMBER,
  async () => {
    const place = { projectId: await newProject(owner.home()) };
    return member(owner.home(), place, 'PROJECT_OWNER', {
      read: (token) => inOrg(owner.home(), { token }).listProjectMembers(place),
      write: (token) => inOrg(owner.home(), { token }).removeProjectMember({ ...place, ...NOBODY }),
    });
  },
  asTeam,
);

life(
  GRANT_MEMBER,
  async () => {
    const [orgId, vendor] = [owner.home(), await newOrg()];
    const [projectId, { userId }] = [await newProject(vendor), await newAccount(orgId)];
    const { grantId } = await inOrg(vendor).addProjectGrant({ projectId, grantedOrgId: orgId });
    return member(orgId, { projectId, grantId }, 'PROJECT_GRANT_OWNER', {
      read: (token) => inOrg(orgId, { token }).listProjectGrantMembers({ projectId, grantId }),
      async write(token) {
        const { userGrantId } = await inOrg(orgId, { token }).addUserGrant({
          userId,
          projectId,
          projectGrantId: grantId,
        });
        await inOrg(orgId).removeUserGrant({ userId, grantId: userGrantId });
      },
    });
  },
  asTeam,
);

test("a Member does not lock its own ProviderConfig's account out, and another's does", async () => {
  const { team, orgId, userId, token } = await ownersTeam();
  const [spec, adopting] = [
    { orgId, userId, roles: ['ORG_OWNER'] },
    { metadata: { annotations: { [ADOPT]: 'true' } } },
  ];
  const own = await team.make(ORG_MEMBER, spec, adopting);
  const writes = await writesDuring(async () => {
    await (await own.edit({ roles: ['ORG_OWNER_VIEWER'] })).until({ reason: 'WouldLockOut' });
    await (await own.edit({ roles: [] })).until({ reason: 'WouldLockOut' });
    await own.remove();
  });
  expect(writes).toEqual([]);

  await (await (await Team.with()).make(ORG_MEMBER, spec, adopting)).remove();
  await expectRefused(() => inOrg(orgId, { token }).getMyOrg({}));
});

test("a Member of a team's ProviderConfig gives nothing outside its organization", async () => {
  const [{ team, userId, token }, other] = [await ownersTeam(), await newOrg()];
  const outside = await team.put(ORG_MEMBER, { orgId: other, userId, roles: ['ORG_OWNER'] });
  const above = await team.put(INSTANCE_MEMBER, { userId, roles: ['IAM_OWNER'] });
  for (const resource of [outside, above]) {
    await resource.until({ reason: 'ZitadelPermissionDenied' });
    expect(await resource.remove()).toEqual([]);
  }
  await expectRefused(() => inOrg(other, { token }).getMyOrg({}));
});
