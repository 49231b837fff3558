import { stall, wait } from '../../../src/api/problem.ts';
import { describe } from '../../../src/api/resource.ts';
import { MACHINE_USER, PROJECT_MEMBER } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, MachineUser, ProjectMember } from '../../../src/api/zitadel/schema.ts';
import { untracked } from '../../../src/clients/kube/tracking.ts';
import { asSet, update } from '../../../src/plan/zitadel/step.ts';
import { PROJECT_OWNER, memberRoles, setMemberRoles } from '../members.ts';
import { owned } from '../owned.ts';
import { projectOf, requireUser, userOf } from '../references.ts';
import type { Session } from '../session.ts';
import { requireOrdinaryProject } from '../tenancy.ts';

interface Found {
  ids: Ids;
  roles: string[];
}

async function get(session: Session, ids: Ids): Promise<Found | undefined> {
  const roles = await memberRoles(session, ids);
  return roles.length > 0 ? { ids, roles } : undefined;
}

/** The MachineUser whose spec.projectRef makes this user an owner of this project. */
async function appointedBy({ kube }: Session, { userId, projectId }: Ids): Promise<MachineUser | undefined> {
  const users = await untracked(() => kube.list<MachineUser>(MACHINE_USER));
  const user = users.find(({ status }) => status?.userId === userId && status?.ownedProjectId === projectId);
  return user && kube.get<MachineUser>(MACHINE_USER, user.metadata);
}

const title = ({ spec }: ProjectMember): string =>
  `membership of user ${spec.userEmail || spec.userRef || spec.userId} in project ${spec.projectRef}`;

export const projectMember = owned<ProjectMember, Found>({
  kind: PROJECT_MEMBER,
  identity: ['projectId', 'userId'],
  title,
  get,
  search: get,

  async parent(session, member) {
    const project = await projectOf(session, member.spec.projectRef);
    await requireOrdinaryProject(session, member, project);
    return { ...project, userId: await userOf(session, member, project) };
  },

  async plan(session, member, { parent, found }) {
    const roles = asSet(member.spec.roles);
    if (roles.length === 0)
      throw stall('InvalidSpec', `spec.roles is empty. Name a role, such as ${PROJECT_OWNER}.`);
    if (!found) await requireUser(session, parent);
    const rival =
      found?.roles.includes(PROJECT_OWNER) &&
      !roles.includes(PROJECT_OWNER) &&
      (await appointedBy(session, parent));
    if (rival)
      throw wait(
        'Conflict',
        `${describe(MACHINE_USER, rival.metadata)} makes this user a ${PROJECT_OWNER}. Add that to spec.roles.`,
      );
    return { steps: found ? update('updateProjectMember', title(member), { roles }, found) : [] };
  },

  async create(session, { spec }, ids) {
    await setMemberRoles(session, ids, asSet(spec.roles), { isNew: true });
    return { ids };
  },

  delete: (session, ids) => setMemberRoles(session, ids, []),

  indispensable: async (session, { userId }) =>
    !session.ownsInstance && userId === (await session.self()).userId
      ? 'the worker needs it to serve the project'
      : undefined,

  steps: {
    updateProjectMember: (session, { spec }, { ids }) => setMemberRoles(session, ids, asSet(spec.roles)),
  },
});
