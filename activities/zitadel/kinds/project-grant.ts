import type { GrantedProject } from '@zitadel/node/dist/api/generated/zitadel/project.js';
import { stall } from '../../../src/api/problem.ts';
import { PROJECT_GRANT } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, ProjectGrant } from '../../../src/api/zitadel/schema.ts';
import { asSet, update } from '../../../src/plan/zitadel/step.ts';
import { withConsent } from '../consent.ts';
import { projectGrantsOf } from '../grants.ts';
import { owned } from '../owned.ts';
import { projectOf } from '../projects.ts';
import { organizationOf, requireRoles } from '../references.ts';

interface Found {
  ids: Ids;
  roleKeys: string[];
}

const foundIn = ({ projectId, orgId }: Ids, grant?: GrantedProject): Found | undefined =>
  grant && {
    ids: { grantId: grant.grantId, grantedOrgId: grant.grantedOrgId, projectId, orgId },
    roleKeys: asSet(grant.grantedRoleKeys),
  };

const title = ({ spec }: ProjectGrant): string =>
  `grant of project ${spec.projectRef} to organization ${spec.grantedOrgRef || spec.grantedOrgId}`;

const handler = owned<ProjectGrant, Found>({
  kind: PROJECT_GRANT,
  idField: 'grantId',
  identity: ['projectId', 'grantedOrgId'],
  renamable: true,
  title,

  async parent(session, grant) {
    const { spec } = grant;
    const project = await projectOf(session, grant, spec.projectRef);
    const grantedOrgId = await organizationOf(session, grant, spec.grantedOrgId, spec.grantedOrgRef);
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
      list: [`grants of ${ids.projectId}`, () => projectGrantsOf(session, ids)],
      is: ({ grantId }) => grantId === ids.grantId,
    });
    return foundIn(ids, grant);
  },

  search: async (session, parent) =>
    foundIn(
      parent,
      (await projectGrantsOf(session, parent)).find(
        ({ grantedOrgId }) => grantedOrgId === parent.grantedOrgId,
      ),
    ),

  async plan(session, grant, { parent, found }) {
    const roleKeys = asSet(grant.spec.roleKeys);
    const steps = found ? update('updateProjectGrant', title(grant), { roleKeys }, found) : [];
    if (!found || steps.length > 0) await requireRoles(session, parent, roleKeys);
    return { steps };
  },

  settings: {
    seen: ({ roleKeys }) => ({ roleKeys }),
    wanted: ({ spec }) => ({ roleKeys: asSet(spec.roleKeys) }),
    write: ({ management }, { ids }, { roleKeys }) =>
      management.updateProjectGrant({ ...ids, roleKeys }, ids),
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

export const projectGrant = withConsent(handler);
