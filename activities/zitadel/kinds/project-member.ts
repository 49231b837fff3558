import { stall, wait } from '../../../src/api/problem.ts';
import { describe } from '../../../src/api/resource.ts';
import { MACHINE_USER, PROJECT_MEMBER } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, MachineUser, ProjectMember } from '../../../src/api/zitadel/schema.ts';
import { untracked } from '../../../src/clients/kube/tracking.ts';
import { within } from '../../../src/plan/zitadel/ownership.ts';
import { asSet, update } from '../../../src/plan/zitadel/step.ts';
import { withConsent } from '../consent.ts';
import { PROJECT_OWNER, memberRoles, setMemberRoles } from '../members.ts';
import { owned } from '../owned.ts';
import { projectOf } from '../projects.ts';
import type { Session } from '../session.ts';
import { checkAddress, requireUser, userOf } from '../users.ts';

interface Found {
  ids: Ids;
  roles: string[];
}

async function get(session: Session, ids: Ids): Promise<Found | undefined> {
  const roles = await memberRoles(session, ids);
  return roles.length > 0 ? { ids, roles } : undefined;
}

/** The MachineUser whose spec.projectRef makes this user an owner of this project. */
async function appointedBy(session: Session, { userId, projectId }: Ids): Promise<MachineUser | undefined> {
  const { kube, ownsInstance } = session;
  if (!ownsInstance) return undefined;
  const users = await untracked(() => kube.list<MachineUser>(MACHINE_USER));
  const user = users.find(({ status }) => status?.userId === userId && status?.ownedProjectId === projectId);
  return user && kube.get<MachineUser>(MACHINE_USER, user.metadata);
}

/** In project-owner mode, the membership that all the worker's rights come from. */
const isWorkersOwn = async (session: Session, { userId }: Ids): Promise<boolean> =>
  !session.ownsInstance && userId === (await session.self()).userId;

const title = ({ spec }: ProjectMember): string =>
  `membership of user ${spec.userEmail || spec.userRef || spec.userId} in project ${spec.projectRef}`;

const handler = owned<ProjectMember, Found>({
  kind: PROJECT_MEMBER,
  identity: ['projectId', 'userId'],
  renamable: true,
  title,
  get,
  search: get,

  async parent(session, member) {
    const project = await projectOf(session, member, member.spec.projectRef);
    return { ...project, userId: await userOf(session, member, project) };
  },

  async plan(session, member, { parent, found, origin }) {
    const roles = asSet(member.spec.roles);
    if (roles.length === 0)
      throw stall('InvalidSpec', `spec.roles is empty. Name a role, such as ${PROJECT_OWNER}.`);
    const keepsOwner = roles.includes(PROJECT_OWNER);
    if (!keepsOwner && (await isWorkersOwn(session, parent)))
      throw stall(
        'InvalidSpec',
        `User ${parent.userId} is the worker's own account, which needs ${PROJECT_OWNER}. Add that to spec.roles.`,
      );
    if (!found) await requireUser(session, parent);

    const adopting = origin === 'Adopted' && !(member.status?.origin && within(member.status, parent));
    const demoting = !keepsOwner && found?.roles.includes(PROJECT_OWNER);
    const rival = adopting || demoting ? await appointedBy(session, parent) : undefined;
    if (rival && adopting && rival.metadata.namespace !== member.metadata.namespace)
      throw wait(
        'Conflict',
        `${describe(MACHINE_USER, rival.metadata)} owns the ${title(member)}. Change or delete one of the two.`,
      );
    if (rival && demoting)
      throw wait(
        'Conflict',
        `${describe(MACHINE_USER, rival.metadata)} makes this user a ${PROJECT_OWNER}. Add that to spec.roles.`,
      );
    return {
      steps: found ? update('updateProjectMember', title(member), { roles }, found) : [],
      ...(await checkAddress(session, member, parent, { wanted: roles, held: found?.roles })),
    };
  },

  settings: {
    seen: ({ roles }) => ({ roles }),
    wanted: ({ spec }) => ({ roles: asSet(spec.roles) }),
    write: (session, { ids }, { roles = [] }) => setMemberRoles(session, ids, roles),
  },

  async create(session, { spec }, ids) {
    await setMemberRoles(session, ids, asSet(spec.roles), { isNew: true });
    return { ids };
  },

  async delete(session, ids) {
    const roles = (await appointedBy(session, ids)) ? await memberRoles(session, ids) : [];
    if (!roles.includes(PROJECT_OWNER)) await setMemberRoles(session, ids, []);
    else if (roles.length > 1) await setMemberRoles(session, ids, [PROJECT_OWNER]);
  },

  indispensable: async (session, ids) =>
    (await isWorkersOwn(session, ids)) ? 'the worker needs it to serve the project' : undefined,

  steps: {
    updateProjectMember: (session, { spec }, { ids }) => setMemberRoles(session, ids, asSet(spec.roles)),
  },
});

export const projectMember = withConsent(handler);
