import { UpdateProjectRequest } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { Project, ProjectState } from '@zitadel/node/dist/api/generated/zitadel/project.js';
import {
  CreateProjectRequest,
  ProjectServiceDefinition,
} from '@zitadel/node/dist/api/generated/zitadel/project/v2/project_service.js';
import { PROJECT } from '../../../api/provider/objects/projects.ts';
import { listed } from '../paging.ts';
import { serve, type Served } from './calls.ts';
import { fromMessage, toMessage } from './messages.ts';
import { IGNORE_CASE, management, unlessGoneFrom } from './services.ts';

const project = serve(PROJECT, {
  choosesId: true,
  unique: true,
  async get(zitadel, at) {
    const found = (await unlessGoneFrom(zitadel, at, management(zitadel).getProjectByID(at, at)))?.project;
    if (!found) return undefined;
    const values = fromMessage(Project, { ...PROJECT.fields, ...PROJECT.reports }, found);
    const inactive = found.state === ProjectState.PROJECT_STATE_INACTIVE;
    return {
      values: { ...values, orgId: found.details?.resourceOwner },
      trouble: inactive ? 'It was deactivated. Reactivate it in Zitadel.' : undefined,
    };
  },
  async similar(zitadel, { orgId, name }) {
    const queries = [{ nameQuery: { name, method: IGNORE_CASE } }];
    return (await management(zitadel).listProjects({ queries }, { orgId })).result.map(({ id }) => id);
  },
  async create(zitadel, wanted) {
    const request = toMessage(CreateProjectRequest, PROJECT.fields, wanted, {
      projectId: wanted.id,
      organizationId: wanted.orgId,
      authorizationRequired: wanted.projectRoleCheck,
      projectAccessRequired: wanted.hasProjectCheck,
    });
    await zitadel.service(ProjectServiceDefinition).createProject(request);
  },
  async update(zitadel, wanted) {
    const request = toMessage(UpdateProjectRequest, PROJECT.fields, wanted, { id: wanted.id });
    await management(zitadel).updateProject(request, wanted);
  },
  delete: (zitadel, { id }) => zitadel.service(ProjectServiceDefinition).deleteProject({ projectId: id }),
  list: {
    in: 'orgId',
    all: async (zitadel, { orgId }) =>
      (await listed((query) => management(zitadel).listProjects({ query }, { orgId }))).map(({ id }) => ({
        id,
        orgId,
      })),
  },
});

export const calls: Served[] = [project];
