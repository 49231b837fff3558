import { AuthServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/auth.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { alreadyExists, failedPrecondition, found, invalidArgument, notFound } from '../errors.ts';
import { MEMBERSHIPS, type Membership } from '../model.ts';
import { search } from '../paging.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { userWithId } from './machines.ts';
import { projectInOrg, projectWithId } from './projects.ts';

const ROLE = /^PROJECT_OWNER(_VIEWER)?(_GLOBAL)?$/;

function requireRoles(roles: string[], errorId: string): void {
  if (roles.length === 0 || !roles.every((role) => ROLE.test(role)))
    throw invalidArgument(errorId, 'Project member is invalid');
}

function memberOf(
  call: Call,
  permission: string,
  { projectId, userId }: { projectId: string; userId: string },
): Membership | undefined {
  const project = projectInOrg(call, permission, projectId);
  return call.store.rows(MEMBERSHIPS).find((row) => row.aggregateId === project?.id && row.userId === userId);
}

export const memberMethods: Method[] = [
  ...implement(ManagementServiceDefinition, {
    addProjectMember(request, call) {
      const { projectId, userId, roles } = request;
      requireRoles(roles, 'PROJECT-3m9ds');
      if (!userWithId(call, userId)) throw failedPrecondition('COMMAND-uXHNj', 'User could not be found');
      const { orgId } = found(
        projectInOrg(call, 'project.member.write', projectId),
        failedPrecondition('COMMA-VCnwD', 'Project not found'),
      );
      if (memberOf(call, 'project.member.write', request))
        throw alreadyExists('PROJECT-PtXi1', 'Project member already exists');
      call.store.rows(MEMBERSHIPS).push({ userId, type: 'Project', aggregateId: projectId, orgId, roles });
      return {};
    },

    updateProjectMember(request, call) {
      requireRoles(request.roles, 'PROJECT-3m9d');
      found(
        memberOf(call, 'project.member.write', request),
        notFound('PROJECT-D8JxR', 'Errors.NotFound'),
      ).roles = request.roles;
      return {};
    },

    // Under another organization this succeeds too, and removes nothing.
    removeProjectMember(request, call) {
      const member = memberOf(call, 'project.member.delete', request);
      call.store.remove(MEMBERSHIPS, (row) => row === member);
      return {};
    },

    listProjectMembers({ projectId, query, queries }, call) {
      const project = projectInOrg(call, 'project.member.read', projectId);
      const members = call.store
        .lagging(MEMBERSHIPS)
        .filter(
          ({ aggregateId, userId }) =>
            aggregateId === project?.id &&
            queries.every(({ userIdQuery }) => !userIdQuery || userIdQuery.userId === userId),
        );
      return search(
        members.map(({ userId, roles }) => ({ userId, roles })),
        query,
      );
    },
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
