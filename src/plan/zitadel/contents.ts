// What keeps an organization or a project from being deleted.
import { DELETION_POLICY } from '../../api/kind.ts';
import { describe } from '../../api/resource.ts';
import type { Ids, Managed, Project } from '../../api/zitadel/schema.ts';
import { waitInZitadel } from '../../api/zitadel/waits.ts';
import { someOf } from '../plan.ts';
import type { Grant } from './access.ts';
import { within } from './ids.ts';
import { asSet } from './steps.ts';

const MOST_NAMED = 20;
const OF_ORGANIZATION = 2;

/** Something that would go with its parent. `ids` is how a resource that declares it knows it. */
type Content = { title: string; ids?: Ids };

/** What is being deleted with it cleans up after itself, so the parent waits until it is empty. */
export function requireEmpty(title: string, contents: Content[], declared: Managed[]): void {
  const undeclared = contents.filter(
    ({ ids }) => !ids || !declared.some(({ status }) => within(status ?? {}, ids)),
  );
  const names = [
    ...declared.map((object) => describe(object, object.metadata)),
    ...undeclared.map((one) => one.title),
  ];
  if (names.length === 0) return;
  const remedy = `Delete that first or, to go ahead all the same, annotate this resource with ${DELETION_POLICY}=delete.`;
  throw waitInZitadel(
    'InUse',
    `Nothing is taken from ${title} while it holds ${someOf(asSet(names), MOST_NAMED)}. ${remedy}`,
  );
}

const asContent = ({ title, ids: { grantId } }: Grant): Content => ({ title, ids: { grantId } });

interface InProject {
  apps: { id: string; name: string }[];
  grants: Grant[];
  members: { userId: string }[];
  roles: string[];
  /** The worker's own account. Zitadel may make whoever creates a project its owner. */
  self: Ids;
}

export function projectContents({ spec, status }: Project, seen: InProject): Content[] {
  const ownRoles = new Set([...(spec.roles ?? []), ...(status?.roles ?? [])]);
  return [
    ...seen.apps.map(({ id, name }) => ({ title: `app ${name}`, ids: { appId: id } })),
    ...seen.grants.map(asContent),
    ...seen.members
      .filter(({ userId }) => userId !== seen.self.userId)
      .map(({ userId }) => ({ title: `the membership of user ${userId}`, ids: { userId } })),
    ...seen.roles.filter((role) => !ownRoles.has(role)).map((role) => ({ title: `role ${role}` })),
  ];
}

/** Removing a role also takes it from every grant. */
export const grantsWith = (roles: string[], grants: Grant[]): Content[] =>
  grants.filter(({ values }) => values.roleKeys.some((role) => roles.includes(role))).map(asContent);

interface InOrganization {
  users: { userId: string }[];
  /** Of the whole instance, with one more row for each grant. */
  projects: { projectId: string; name: string; organizationId: string; grantedOrganizationId?: string }[];
  providers: { name: string; owner: number }[];
}

/** The titles enter history, so a user is named by ID. */
export const organizationContents = ({ orgId }: Ids, seen: InOrganization): Content[] => [
  ...seen.users.map(({ userId }) => ({ title: `user ${userId}`, ids: { userId } })),
  ...seen.projects.flatMap(({ projectId, name, organizationId, grantedOrganizationId }) => {
    if (organizationId === orgId) return { title: `project ${name}`, ids: { projectId } };
    const grant = { title: `the grant of project ${name}`, ids: { projectId, grantedOrgId: orgId } };
    return grantedOrganizationId === orgId ? grant : [];
  }),
  ...seen.providers
    .filter(({ owner }) => owner === OF_ORGANIZATION)
    .map(({ name }) => ({ title: `identity provider ${name}` })),
];
