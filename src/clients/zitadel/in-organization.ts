// Reads of organizations, and of what they hold.
import type { Domain } from '@zitadel/node/dist/api/generated/zitadel/org.js';
import { OrganizationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/org/v2/org_service.js';
import type { GrantedProject } from '@zitadel/node/dist/api/generated/zitadel/project.js';
import type { SearchQuery } from '@zitadel/node/dist/api/generated/zitadel/user/v2/query.js';
import type { User } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user.js';
import {
  UserServiceDefinition,
  type DeepPartial,
} from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { IGNORE_CASE, management } from './objects/services.ts';
import { listed } from './paging.ts';
import type { Zitadel, ZitadelCallOptions as InOrganization } from './zitadel.ts';

// Zitadel has no limit for this list, neither a default nor a highest one, and it can be very long.
const USERS_AT_ONCE = 1000;
const ENDS_WITH_IGNORE_CASE = 7;

/** Of those that the account may read. The list trails. */
export async function organizationNamed(zitadel: Zitadel, name = ''): Promise<string | undefined> {
  const queries = [{ nameQuery: { name: name.trim(), method: IGNORE_CASE } }];
  return (await zitadel.service(OrganizationServiceDefinition).listOrganizations({ queries })).result[0]?.id;
}

export const domainsOf = (zitadel: Zitadel, { orgId }: InOrganization): Promise<Domain[]> =>
  listed((query) => management(zitadel).listOrgDomains({ query }, { orgId }));

/** The grants by which it has projects of other organizations. */
export const grantedProjectsOf = (zitadel: Zitadel, { orgId }: InOrganization): Promise<GrantedProject[]> =>
  listed((query) => management(zitadel).listGrantedProjects({ query }, { orgId }));

/** With no `sortingColumn` they come by ID, which no column asks for. */
export const usersWhere = (zitadel: Zitadel, filter: DeepPartial<SearchQuery>): Promise<User[]> =>
  listed((page) =>
    zitadel
      .service(UserServiceDefinition)
      .listUsers({ query: { ...page, limit: USERS_AT_ONCE }, queries: [filter] }),
  );

/** Zitadel renames the users of other organizations whose bare login name ends in a domain that it verifies. */
export async function usersRenamedBy(zitadel: Zitadel, domain: string, orgId?: string): Promise<string[]> {
  const named = await usersWhere(zitadel, {
    userNameQuery: { userName: `@${domain}`, method: ENDS_WITH_IGNORE_CASE },
  });
  return named
    .filter((user) => user.details?.resourceOwner !== orgId && user.loginNames.includes(user.username))
    .map(({ userId }) => userId);
}
