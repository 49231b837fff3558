import { ProjectGrantState, type GrantedProject } from '@zitadel/node/dist/api/generated/zitadel/project.js';
import { UserGrantState } from '@zitadel/node/dist/api/generated/zitadel/user.js';
import { stall } from '../../../api/problem.ts';
import { PROJECT_GRANT, USER_GRANT } from '../../../api/provider/objects/projects.ts';
import { someOf } from '../../../api/text.ts';
import { waitInZitadel } from '../../../api/zitadel/waits.ts';
import { grantedProjectsOf } from '../in-organization.ts';
import {
  isOwnProject,
  projectGrantsOf,
  requireProject,
  rolesOf,
  userGrantsOf,
  type InProject,
} from '../in-project.ts';
import type { Zitadel } from '../zitadel.ts';
import { serve, type Served } from './calls.ts';
import { management, oneOrListed, unlessGoneFrom } from './services.ts';

const DEACTIVATED = 'It was deactivated. Reactivate it in Zitadel.';

function requireRoles(wanted: string[] = [], available: string[], holder: string, remedy: string): void {
  const missing = wanted.filter((key) => !available.includes(key));
  if (missing.length > 0)
    throw waitInZitadel(
      'RoleMissing',
      `${holder} has no role ${someOf(missing)}. ${remedy}, or correct roleKeys.`,
    );
}

async function requireProjectRoles(
  zitadel: Zitadel,
  wanted: InProject & { roleKeys?: string[] },
): Promise<void> {
  const keys = (await rolesOf(zitadel, wanted)).map(({ key }) => key);
  requireRoles(wanted.roleKeys, keys, `Project ${wanted.projectId}`, 'Declare a Role for it');
}

/** Both the project's organization and the one that has it by this grant may read it. */
export async function projectGrantOf(
  zitadel: Zitadel,
  at: InProject & { grantId?: string },
): Promise<GrantedProject | undefined> {
  return (await unlessGoneFrom(zitadel, at, management(zitadel).getProjectGrantByID(at, at)))?.projectGrant;
}

const projectGrant = serve(PROJECT_GRANT, {
  unique: true,
  async get(zitadel, at) {
    const found = await projectGrantOf(zitadel, { ...at, grantId: at.id });
    if (!found) return undefined;
    const { projectOwnerId: orgId, projectId, grantedOrgId, grantedRoleKeys: roleKeys, state } = found;
    return {
      values: { orgId, projectId, grantedOrgId, roleKeys },
      trouble: state === ProjectGrantState.PROJECT_GRANT_STATE_INACTIVE ? DEACTIVATED : undefined,
    };
  },
  similar: async (zitadel, wanted) =>
    (await projectGrantsOf(zitadel, wanted))
      .filter(({ grantedOrgId }) => grantedOrgId === wanted.grantedOrgId)
      .map(({ grantId }) => grantId),
  async check(zitadel, wanted, found) {
    if (!found) await requireProject(zitadel, wanted);
    if (wanted.grantedOrgId === wanted.orgId)
      throw stall(
        'InvalidSpec',
        `Project ${wanted.projectId} belongs to organization ${wanted.orgId}, which needs no grant of it. Correct grantedOrgId.`,
      );
    await requireProjectRoles(zitadel, wanted);
  },
  create: async (zitadel, wanted) => ({
    id: (await management(zitadel).addProjectGrant(wanted, wanted)).grantId,
  }),
  async update(zitadel, wanted) {
    await management(zitadel).updateProjectGrant({ ...wanted, grantId: wanted.id }, wanted);
  },
  delete: (zitadel, at) => management(zitadel).removeProjectGrant({ ...at, grantId: at.id }, at),
  list: {
    in: 'projectId',
    all: async (zitadel, { orgId, projectId }) =>
      (await projectGrantsOf(zitadel, { orgId, projectId })).map(({ grantId: id, grantedOrgId }) => ({
        id,
        orgId,
        projectId,
        grantedOrgId,
      })),
  },
});

const userGrant = serve(USER_GRANT, {
  unique: true,
  async get(zitadel, at) {
    const request = { userId: at.userId, grantId: at.id };
    const read = oneOrListed(zitadel, `user grants of ${at.orgId}`, {
      one: async () => (await management(zitadel).getUserGrantByID(request, at)).userGrant,
      all: () => userGrantsOf(zitadel, { orgId: at.orgId }),
      is: ({ id }) => id === at.id,
    });
    const found = await unlessGoneFrom(zitadel, at, read);
    if (!found) return undefined;
    const { orgId, userId, projectId, projectGrantId, roleKeys, state } = found;
    return {
      values: { orgId, userId, projectId, projectGrantId, roleKeys },
      trouble: state === UserGrantState.USER_GRANT_STATE_INACTIVE ? DEACTIVATED : undefined,
    };
  },
  similar: async (zitadel, wanted) => (await userGrantsOf(zitadel, wanted)).map(({ id }) => id),
  async check(zitadel, wanted) {
    const { orgId, projectId, projectGrantId } = wanted;
    if (!projectGrantId && (await isOwnProject(zitadel, wanted))) return requireProjectRoles(zitadel, wanted);
    // Zitadel finds the grant of another organization's project by itself, if none is named.
    const grant = projectGrantId
      ? await projectGrantOf(zitadel, { orgId, projectId, grantId: projectGrantId })
      : (await grantedProjectsOf(zitadel, wanted)).find((granted) => granted.projectId === projectId);
    if (!grant || grant.grantedOrgId !== orgId || grant.projectId !== projectId) {
      const how = projectGrantId ? `has no grant ${projectGrantId} of` : 'neither owns nor was granted';
      const message = `Organization ${orgId} ${how} project ${projectId}. Grant it the project, or correct orgId, projectId or projectGrantId.`;
      throw waitInZitadel('ProjectMissing', message);
    }
    requireRoles(wanted.roleKeys, grant.grantedRoleKeys, `Project grant ${grant.grantId}`, 'Add it there');
  },
  create: async (zitadel, wanted) => ({
    id: (await management(zitadel).addUserGrant(wanted, wanted)).userGrantId,
  }),
  async update(zitadel, wanted) {
    await management(zitadel).updateUserGrant({ ...wanted, grantId: wanted.id }, wanted);
  },
  delete: (zitadel, at) => management(zitadel).removeUserGrant({ ...at, grantId: at.id }, at),
  list: {
    in: 'orgId',
    all: async (zitadel, { orgId }) =>
      (await userGrantsOf(zitadel, { orgId })).map(({ id, userId, projectId }) => ({
        id,
        orgId,
        userId,
        projectId,
      })),
  },
});

export const calls: Served[] = [projectGrant, userGrant];
