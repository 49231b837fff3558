import type { GrantedProject } from '@zitadel/node/dist/api/generated/zitadel/project.js';
import { stall } from '../../../src/api/problem.ts';
import { PROJECT_GRANT } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, ProjectGrant } from '../../../src/api/zitadel/schema.ts';
import { allPages } from '../../../src/clients/zitadel/paging.ts';
import { asSet, update } from '../../../src/plan/zitadel/step.ts';
import { owned } from '../owned.ts';
import { organizationOf, projectOf, requireRoles } from '../references.ts';
import type { Session } from '../session.ts';

interface Found {
  ids: Ids;
  roleKeys: string[];
}

const foundIn = ({ projectId, orgId }: Ids, grant?: GrantedProject): Found | undefined =>
  grant && {
    ids: { grantId: grant.grantId, grantedOrgId: grant.grantedOrgId, projectId, orgId },
    roleKeys: asSet(grant.grantedRoleKeys),
  };

const grantsOf = ({ management }: Session, { projectId, orgId }: Ids): Promise<GrantedProject[]> =>
  allPages(async (query) => (await management.listProjectGrants({ projectId, query }, { orgId })).result);

const title = ({ spec }: ProjectGrant): string =>
  `grant of project ${spec.projectRef} to organization ${spec.grantedOrgRef || spec.grantedOrgId}`;

export const projectGrant = owned<ProjectGrant, Found>({
  kind: PROJECT_GRANT,
  idField: 'grantId',
  identity: ['projectId', 'grantedOrgId'],
  title,

  async parent(session, { spec }) {
    const project = await projectOf(session, spec.projectRef);
    const grantedOrgId = await organizationOf(session, spec.grantedOrgId, spec.grantedOrgRef);
    if (grantedOrgId === project.orgId)
      throw stall(
        'InvalidSpec',
        `Project ${spec.projectRef} belongs to that organization already. Name another.`,
      );
    return { ...project, grantedOrgId };
  },

  async get(session, ids) {
    const grant = await session.lookUp({
      parent: ids,
      one: async () => (await session.management.getProjectGrantByID(ids, ids)).projectGrant,
      list: [`grants of ${ids.projectId}`, () => grantsOf(session, ids)],
      is: ({ grantId }) => grantId === ids.grantId,
    });
    return foundIn(ids, grant);
  },

  search: async (session, parent) =>
    foundIn(
      parent,
      (await grantsOf(session, parent)).find(({ grantedOrgId }) => grantedOrgId === parent.grantedOrgId),
    ),

  async plan(session, grant, { parent, found }) {
    const roleKeys = asSet(grant.spec.roleKeys);
    const steps = found ? update('updateProjectGrant', title(grant), { roleKeys }, found) : [];
    if (!found || steps.length > 0) await requireRoles(session, parent, roleKeys);
    return { steps };
  },

  async create({ management }, { spec }, ids) {
    const { grantId } = await management.addProjectGrant({ ...ids, roleKeys: asSet(spec.roleKeys) }, ids);
    return { ids: { ...ids, grantId } };
  },

  delete: ({ management }, ids) => management.removeProjectGrant(ids, ids),

  steps: {
    async updateProjectGrant({ management }, { spec }, { ids }) {
      await management.updateProjectGrant({ ...ids, roleKeys: asSet(spec.roleKeys) }, ids);
    },
  },
});
