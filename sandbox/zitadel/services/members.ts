import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { AuthServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/auth.js';
import {
  ManagementServiceDefinition,
  type ListOrgMembersRequest,
} from '@zitadel/node/dist/api/generated/zitadel/management.js';
import {
  alreadyExists,
  failedPrecondition,
  found,
  invalidArgument,
  notFound,
  type Refusal,
} from '../errors.ts';
import { MEMBERSHIPS, USERS, type Membership } from '../model.ts';
import { search } from '../paging.ts';
import { isRole, permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { liveOrg, PROJECT_GRANTS } from '../tenant-model.ts';
import { projectInOrg, projectWithId } from './projects.ts';

type Address = { projectId?: string; grantId?: string };
type Request = Address & { userId: string; roles: string[] };
type Access = 'read' | 'write' | 'delete';
type Place = Pick<Membership, 'type' | 'aggregateId' | 'orgId'>;

interface Refusals {
  addedRoles: string;
  changedRoles: string;
  noUser: string;
  noPlace: Refusal;
  exists: Refusal;
  noMember: string;
}

/** The administrators of one sort of thing. */
class Members {
  constructor(
    private readonly roles: RegExp,
    /** It checks the permission, and gives nothing for a thing that the request's organization does not have. */
    private readonly placeOf: (call: Call, access: Access, address: Address) => Place | undefined,
    private readonly refusals: Refusals,
  ) {}

  add = ({ userId, roles, ...address }: Request, call: Call): object => {
    const place = this.placeOf(call, 'write', address);
    this.requireRoles(roles, this.refusals.addedRoles);
    if (!call.store.rows(USERS).some(({ id }) => id === userId))
      throw failedPrecondition(this.refusals.noUser, 'User could not be found');
    if (this.memberOf(call, place, userId)) throw this.refusals.exists;
    call.store.rows(MEMBERSHIPS).push({ userId, ...found(place, this.refusals.noPlace), roles });
    return {};
  };

  update = ({ userId, roles, ...address }: Request, call: Call): object => {
    const member = this.memberOf(call, this.placeOf(call, 'write', address), userId);
    this.requireRoles(roles, this.refusals.changedRoles);
    found(member, notFound(this.refusals.noMember, 'Errors.NotFound')).roles = roles;
    return {};
  };

  // Under another organization this succeeds too, and removes nothing.
  remove = ({ userId, ...address }: Omit<Request, 'roles'>, call: Call): object => {
    const member = this.memberOf(call, this.placeOf(call, 'delete', address), userId);
    call.store.remove(MEMBERSHIPS, (row) => row === member);
    return {};
  };

  list = ({ query, queries, ...address }: Address & ListOrgMembersRequest, call: Call): object => {
    const place = this.placeOf(call, 'read', address);
    const members = call.store
      .lagging(MEMBERSHIPS)
      .filter(({ aggregateId }) => aggregateId === place?.aggregateId)
      .filter(({ userId }) =>
        queries.every(({ userIdQuery }) => !userIdQuery || userIdQuery.userId === userId),
      );
    return search(
      members.map(({ userId, roles }) => ({ userId, roles })),
      query,
    );
  };

  private memberOf({ store }: Call, place: Place | undefined, userId: string): Membership | undefined {
    return store
      .rows(MEMBERSHIPS)
      .find((row) => row.aggregateId === place?.aggregateId && row.userId === userId);
  }

  private requireRoles(roles: string[], errorId: string): void {
    if (roles.length === 0 || !roles.every((role) => isRole(role) && this.roles.test(role)))
      throw invalidArgument(errorId, 'Member is invalid');
  }
}

const ofInstance = new Members(
  /^IAM_/,
  (call, access) => {
    permit(call, `iam.member.${access}`);
    return { type: 'IAM', aggregateId: call.instance.id };
  },
  {
    addedRoles: 'INSTANCE-4m0fS',
    changedRoles: 'INSTANCE-3m9fs',
    noUser: 'INSTA-GSXOn',
    noPlace: notFound('', 'Instance not found'),
    exists: alreadyExists('INSTA-pFDwe', 'Errors.Instance.Member.AlreadyExists'),
    noMember: 'INSTANCE-D8JxR',
  },
);

const ofOrg = new Members(
  /^ORG_/,
  (call, access) => {
    permit(call, `org.member.${access}`);
    return liveOrg(call, call.orgId) && { type: 'Organization', aggregateId: call.orgId };
  },
  {
    addedRoles: 'Org-4N8es',
    changedRoles: 'INST-m9fG8',
    noUser: 'ORG-GoXOn',
    noPlace: failedPrecondition('COMMAND-QXPGs', 'Organisation not found'),
    exists: alreadyExists('ORG-poWwe', 'Errors.Org.Member.AlreadyExists'),
    noMember: 'Org-D8JxR',
  },
);

const ofProject = new Members(
  /^PROJECT_OWNER/,
  (call, access, { projectId = '' }) =>
    projectInOrg(call, `project.member.${access}`, projectId) && {
      type: 'Project',
      aggregateId: projectId,
      orgId: call.orgId,
    },
  {
    addedRoles: 'PROJECT-3m9ds',
    changedRoles: 'PROJECT-3m9d',
    noUser: 'COMMAND-uXHNj',
    noPlace: failedPrecondition('COMMA-VCnwD', 'Project not found'),
    exists: alreadyExists('PROJECT-PtXi1', 'Project member already exists'),
    noMember: 'PROJECT-D8JxR',
  },
);

// Such a member is kept as one of a project that has the grant's ID, in the organization that has the grant.
const ofGrant = new Members(
  /^PROJECT_GRANT_/,
  (call, access, { projectId = '', grantId = '' }) => {
    const permission = `project.grant.member.${access}`;
    permit(call, permission, { projectId: grantId });
    const grant = call.store
      .rows(PROJECT_GRANTS)
      .find((row) => row.id === grantId && row.projectId === projectId);
    if (!grant) return undefined;
    const orgId = grant.grantedOrgId;
    if (access !== 'read') permit(call, permission, { orgId, projectId: grantId });
    else if (![orgId, projectWithId(call, projectId)?.orgId].includes(call.orgId)) return undefined;
    return { type: 'Project', aggregateId: grantId, orgId };
  },
  {
    addedRoles: 'PROJECT-m9gKK',
    changedRoles: 'PROJECT-m0sDf',
    noUser: 'COMMAND-uXHNj',
    noPlace: notFound('PROJECT-D8JxR', 'Project grant not found'),
    exists: alreadyExists('V3-DKcYh', 'Member already exists'),
    noMember: 'PROJECT-37fug',
  },
);

export const memberMethods: Method[] = [
  ...implement(AdminServiceDefinition, {
    addIAMMember: ofInstance.add,
    updateIAMMember: ofInstance.update,
    removeIAMMember: ofInstance.remove,
    listIAMMembers: ofInstance.list,
  }),

  ...implement(ManagementServiceDefinition, {
    addOrgMember: ofOrg.add,
    updateOrgMember: ofOrg.update,
    removeOrgMember: ofOrg.remove,
    listOrgMembers: ofOrg.list,
    addProjectMember: ofProject.add,
    updateProjectMember: ofProject.update,
    removeProjectMember: ofProject.remove,
    listProjectMembers: ofProject.list,
    addProjectGrantMember: ofGrant.add,
    updateProjectGrantMember: ofGrant.update,
    removeProjectGrantMember: ofGrant.remove,
    listProjectGrantMembers: ofGrant.list,
  }),

  ...implement(AuthServiceDefinition, {
    listMyMemberships({ query }, call) {
      const memberships = call.caller.memberships.map(
        ({ type, aggregateId, userId, roles, orgId = aggregateId }) => ({
          userId,
          roles,
          details: { resourceOwner: orgId },
          ...(type === 'IAM' && { iam: true }),
          ...(type === 'Organization' && { orgId }),
          ...(type === 'Project' && {
            projectId: aggregateId,
            displayName: projectWithId(call, aggregateId)?.name,
          }),
        }),
      );
      return search(memberships, query);
    },
  }),
];
