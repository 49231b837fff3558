import type { GrantedProject } from '@zitadel/node/dist/api/generated/zitadel/project.js';
import type { UserGrant } from '@zitadel/node/dist/api/generated/zitadel/user.js';
import type { Ids } from '../../src/api/zitadel/schema.ts';
import { allPages } from '../../src/clients/zitadel/paging.ts';
import type { Session } from './session.ts';

export const projectGrantsOf = (
  { management }: Session,
  { projectId, orgId }: Ids,
): Promise<GrantedProject[]> =>
  allPages(async (query) => (await management.listProjectGrants({ projectId, query }, { orgId })).result);

/** In a project, of one user or of all. */
export function userGrantsOf(
  { management }: Session,
  { projectId, orgId, userId }: Ids,
): Promise<UserGrant[]> {
  const queries = [{ projectIdQuery: { projectId } }, ...(userId ? [{ userIdQuery: { userId } }] : [])];
  return allPages(async (query) => (await management.listUserGrants({ query, queries }, { orgId })).result);
}
