import {
  CreateProjectRequest,
  UpdateProjectRequest,
} from '@zitadel/node/dist/api/generated/zitadel/project/v2/project_service.js';
import { Project, ProjectState } from '@zitadel/node/dist/api/generated/zitadel/project/v2/query.js';
import { PROJECT, ROLE } from '../../../api/provider/objects/projects.ts';
import { waitInZitadel } from '../../../api/zitadel/waits.ts';
import {
  appsOf,
  membersOf,
  ownProjectOfZitadel,
  projectGrantsOf,
  projectOf,
  projects,
  requireProject,
  rolesOf,
  userGrantsOf,
  type InProject,
} from '../in-project.ts';
import { listed } from '../paging.ts';
import type { Zitadel } from '../zitadel.ts';
import { serve, type Content, type Served } from './calls.ts';
import { calls as grants } from './grants.ts';
import { fromMessage, toMessage } from './messages.ts';
import {
  accountOf,
  IGNORE_CASE,
  isOrganizationGone,
  management,
  oneOrListed,
  unlessGoneFrom,
} from './services.ts';

async function grantsIn(zitadel: Zitadel, at: InProject): Promise<(Content & { roleKeys: string[] })[]> {
  const [toUsers, toOrganizations] = [await userGrantsOf(zitadel, at), await projectGrantsOf(zitadel, at)];
  return [
    ...toUsers.map(({ id, userId, roleKeys }) => ({ id, title: `the grant to user ${userId}`, roleKeys })),
    ...toOrganizations.map(({ grantId: id, grantedOrgId, grantedOrgName, grantedRoleKeys: roleKeys }) => ({
      id,
      title: `the grant to organization ${grantedOrgName || grantedOrgId}`,
      roleKeys,
    })),
  ];
}

const project = serve(PROJECT, {
  choosesId: true,
  unique: true,
  async get(zitadel, { id }) {
    const found = await projectOf(zitadel, id);
    if (!found || (await isOrganizationGone(zitadel, found.organizationId))) return undefined;
    const inactive = found.state === ProjectState.PROJECT_STATE_INACTIVE;
    return {
      values: {
        ...fromMessage(Project, { ...PROJECT.fields, ...PROJECT.reports }, found),
        orgId: found.organizationId,
      },
      trouble: inactive ? 'It was deactivated. Reactivate it in Zitadel.' : undefined,
    };
  },
  async similar(zitadel, { orgId, name }) {
    const queries = [{ nameQuery: { name: name?.trim(), method: IGNORE_CASE } }];
    const reply = await unlessGoneFrom(
      zitadel,
      { orgId },
      management(zitadel).listProjects({ queries }, { orgId }),
    );
    return reply?.result.map(({ id }) => id) ?? [];
  },
  // Zitadel would make a project in an organization that does not exist.
  async check(zitadel, { orgId = '' }, found) {
    if (!found && (await isOrganizationGone(zitadel, orgId)))
      throw waitInZitadel('OrganizationMissing', `Zitadel has no organization ${orgId}. Correct orgId.`);
  },
  async create(zitadel, wanted) {
    const ids = { projectId: wanted.id, organizationId: wanted.orgId };
    await projects(zitadel).createProject(toMessage(CreateProjectRequest, PROJECT.fields, wanted, ids));
  },
  async update(zitadel, wanted) {
    const request = toMessage(UpdateProjectRequest, PROJECT.fields, wanted, { projectId: wanted.id });
    await projects(zitadel).updateProject(request);
  },
  delete: (zitadel, { id }) => projects(zitadel).deleteProject({ projectId: id }),
  async contents(zitadel, { id: projectId, orgId }) {
    const at = { orgId, projectId };
    const self = await accountOf(zitadel);
    const inside = (last: string, title: string): Content => ({ id: `${orgId}_${projectId}_${last}`, title });
    return [
      ...(await appsOf(zitadel, at)).map(({ id, name }) => ({ id, title: `app ${name}` })),
      ...(await grantsIn(zitadel, at)),
      ...(await rolesOf(zitadel, at)).map(({ key }) => inside(key, `role ${key}`)),
      // Zitadel may have made whoever created the project its owner.
      ...(await membersOf(zitadel, at))
        .filter(({ userId }) => userId !== self.userId)
        .map(({ userId }) => inside(userId, `the membership of user ${userId}`)),
    ];
  },
  indispensable: async (zitadel, { id }) =>
    id === (await ownProjectOfZitadel(zitadel)) ? "it holds Zitadel's own console" : undefined,
  list: {
    in: 'orgId',
    async all(zitadel, { orgId }) {
      const own = await ownProjectOfZitadel(zitadel);
      const all = await listed((query) => management(zitadel).listProjects({ query }, { orgId }));
      return all.filter(({ id }) => id !== own).map(({ id }) => ({ id, orgId }));
    },
  },
});

const role = serve(ROLE, {
  async get(zitadel, at) {
    const { orgId, projectId, roleKey } = at;
    const request = { projectId, queries: [{ keyQuery: { key: roleKey } }] };
    const read = oneOrListed(zitadel, `roles of ${orgId} ${projectId}`, {
      one: async () => (await management(zitadel).listProjectRoles(request, at)).result[0],
      all: () => rolesOf(zitadel, at),
      is: ({ key }) => key === roleKey,
    });
    const found = await unlessGoneFrom(zitadel, at, read);
    return (
      found && { values: { orgId, projectId, roleKey, displayName: found.displayName, group: found.group } }
    );
  },
  check: async (zitadel, wanted, found) => (found ? undefined : requireProject(zitadel, wanted)),
  async create(zitadel, wanted) {
    await projects(zitadel).addProjectRole(wanted);
  },
  async update(zitadel, wanted) {
    await projects(zitadel).updateProjectRole(wanted);
  },
  delete: (zitadel, at) => projects(zitadel).removeProjectRole(at),
  // Removing a role also takes it from every grant.
  contents: async (zitadel, at) =>
    (await grantsIn(zitadel, at)).filter(({ roleKeys }) => roleKeys.some((key) => key === at.roleKey)),
  list: {
    in: 'projectId',
    all: async (zitadel, { orgId, projectId }) =>
      (await rolesOf(zitadel, { orgId, projectId })).map(({ key }) => ({ orgId, projectId, roleKey: key })),
  },
});

export const calls: Served[] = [project, role, ...grants];
