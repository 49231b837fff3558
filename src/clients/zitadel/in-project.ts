// Reads of a project, and of what it holds.
import type { App } from '@zitadel/node/dist/api/generated/zitadel/app.js';
import type { Member } from '@zitadel/node/dist/api/generated/zitadel/member.js';
import type { GrantedProject, Role } from '@zitadel/node/dist/api/generated/zitadel/project.js';
import { ProjectServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/project/v2/project_service.js';
import type { Project } from '@zitadel/node/dist/api/generated/zitadel/project/v2/query.js';
import type { UserGrant } from '@zitadel/node/dist/api/generated/zitadel/user.js';
import { waitInZitadel } from '../../api/zitadel/waits.ts';
import { unlessGone } from './errors.ts';
import { management } from './objects/services.ts';
import { listed } from './paging.ts';
import type { Service, Zitadel } from './zitadel.ts';

export interface InProject {
  orgId?: string;
  projectId?: string;
}

export const projects = (zitadel: Zitadel): Service<typeof ProjectServiceDefinition> =>
  zitadel.service(ProjectServiceDefinition);

/** In whichever organization it is, even a deleted one. This read does not trail. */
export const projectOf = async (zitadel: Zitadel, projectId?: string): Promise<Project | undefined> =>
  (await unlessGone(projects(zitadel).getProject({ projectId })))?.project;

/** The project that holds Zitadel's own console and APIs. */
export const ownProjectOfZitadel = async (zitadel: Zitadel): Promise<string> =>
  (await management(zitadel).getIAM({})).iamProjectId;

export const appsOf = (zitadel: Zitadel, { projectId, orgId }: InProject): Promise<App[]> =>
  listed((query) => management(zitadel).listApps({ projectId, query }, { orgId }));

export const rolesOf = (zitadel: Zitadel, { projectId, orgId }: InProject): Promise<Role[]> =>
  listed((query) => management(zitadel).listProjectRoles({ projectId, query }, { orgId }));

export const membersOf = (zitadel: Zitadel, { projectId, orgId }: InProject): Promise<Member[]> =>
  listed((query) => management(zitadel).listProjectMembers({ projectId, query }, { orgId }));

export const projectGrantsOf = (
  zitadel: Zitadel,
  { projectId, orgId }: InProject,
): Promise<GrantedProject[]> =>
  listed((query) => management(zitadel).listProjectGrants({ projectId, query }, { orgId }));

/** Those that the organization has given: in the project and to the user, where these are named. */
export function userGrantsOf(zitadel: Zitadel, at: InProject & { userId?: string }): Promise<UserGrant[]> {
  const { orgId, projectId, userId } = at;
  const queries = [
    ...(projectId ? [{ projectIdQuery: { projectId } }] : []),
    ...(userId ? [{ userIdQuery: { userId } }] : []),
  ];
  return listed((query) => management(zitadel).listUserGrants({ query, queries }, { orgId }));
}

export const isOwnProject = async (zitadel: Zitadel, { projectId, orgId }: InProject): Promise<boolean> =>
  Boolean(await unlessGone(management(zitadel).getProjectByID({ id: projectId }, { orgId })));

/** Some writes would succeed under another organization, where no read would then show them. */
export async function requireProject(zitadel: Zitadel, at: InProject): Promise<void> {
  if (await isOwnProject(zitadel, at)) return;
  const message = `Organization ${at.orgId} has no project ${at.projectId}. Correct projectId, or set orgId to the project's organization.`;
  throw waitInZitadel('ProjectMissing', message);
}
