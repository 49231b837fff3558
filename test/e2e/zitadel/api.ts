// What a person does in Zitadel by hand, and how a client uses a credential. None of it is the product's code.
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ApplicationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/application/v2/application_service.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { OrganizationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/org/v2/org_service.js';
import { ProjectServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/project/v2/project_service.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { expect } from '@jest/globals';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import {
  signAssertion,
  sandboxZitadel,
  tokenFromKey,
  whoIs,
  zitadelClient,
  zitadelFetch,
} from '../../support/zitadel.ts';

export const access = sandboxZitadel();
const anonymous = { url: access.url };

export const admin = zitadelClient(AdminServiceDefinition, access);
export const apps = zitadelClient(ApplicationServiceDefinition, access);
export const organizations = zitadelClient(OrganizationServiceDefinition, access);
export const projects = zitadelClient(ProjectServiceDefinition, access);
export const users = zitadelClient(UserServiceDefinition, access);
export const management = (orgId?: string) =>
  zitadelClient(ManagementServiceDefinition, { ...access, orgId });

export const NOT_FOUND = { code: 5 };
export const inDays = (days: number) => new Date(Date.now() + days * 86_400_000);

export async function handMadeOrg(name = unique('org')) {
  const { organizationId: orgId } = await organizations.addOrganization({ name });
  const queries = [{ idQuery: { id: orgId } }];
  await eventually(async () =>
    expect((await organizations.listOrganizations({ queries })).result).toHaveLength(1),
  );
  return orgId;
}

export async function handMadeProject(orgId: string, roles: string[] = [], name = unique('project')) {
  const { projectId } = await projects.createProject({ organizationId: orgId, name });
  for (const roleKey of roles) await projects.addProjectRole({ projectId, roleKey, displayName: roleKey });
  const filters = [{ inProjectIdsFilter: { ids: [projectId] } }];
  await eventually(async () => expect((await projects.listProjects({ filters })).projects).toHaveLength(1));
  return { name, projectId, orgId };
}

export async function handMadeApp({ projectId, orgId }: any, name: string, config: object = {}) {
  const oidcConfiguration = {
    redirectUris: ['https://a.example/cb'],
    responseTypes: [1],
    grantTypes: [0],
    ...config,
  };
  const made = await apps.createApplication({ projectId, name, oidcConfiguration });
  await appIn({ projectId, orgId, appId: made.applicationId });
  return { projectId, orgId, appId: made.applicationId, ...made.oidcConfiguration! };
}

export async function handMadeMachine(orgId?: string, userName = unique('machine')) {
  const { userId } = await management(orgId).addMachineUser({ userName, name: 'By hand' });
  await users.getUserByID({ userId });
  return { userId, userName };
}

export async function handMadePerson(
  orgId: string,
  email: string,
  { isVerified = true, username = unique('person') } = {},
) {
  const { userId } = await users.addHumanUser({
    organization: { orgId },
    username,
    profile: { givenName: 'Test', familyName: 'Person' },
    email: isVerified ? { email, isVerified } : { email, returnCode: {} },
  });
  await users.getUserByID({ userId });
  return userId;
}

export const appIn = async ({ orgId, projectId, appId }: any) =>
  (await management(orgId).getAppByID({ projectId, appId })).app!;
export const appsIn = async ({ orgId, projectId }: any) =>
  (await management(orgId).listApps({ projectId })).result;
export const rolesIn = async ({ orgId, projectId }: any) =>
  (await management(orgId).listProjectRoles({ projectId })).result.map(({ key }) => key).sort();
export const memberRoles = async ({ orgId, projectId }: any, userId: string) =>
  (await management(orgId).listProjectMembers({ projectId })).result.find(
    (member) => member.userId === userId,
  )?.roles;
export const providersNamed = async (name: string) =>
  (await admin.listProviders({ queries: [{ idpNameQuery: { name } }] })).result;
export const linkedProviders = async () =>
  (await admin.listLoginPolicyIDPs({})).result.map(({ idpId }) => idpId);

export const grantedRoles = async ({ orgId, projectId }: any, userId: string) =>
  (await management(orgId).listUserGrants({ queries: [{ projectIdQuery: { projectId } }] })).result
    .find((grant) => grant.userId === userId)
    ?.roleKeys.sort();
export const orgExists = async (id: string) => (await admin.getOrgByID({ id })).org!.state === 1;

const ofUser = (id: string) => ({ filters: [{ userIdFilter: { id } }] });
export const keyIdsOf = async (userId: string) =>
  (await users.listKeys(ofUser(userId))).result.map(({ id }) => id);
export const tokenIdsOf = async (userId: string) =>
  (await users.listPersonalAccessTokens(ofUser(userId))).result.map(({ id }) => id);
export const appKeyIdsOf = async (applicationId: string) =>
  (await apps.listApplicationKeys({ filters: [{ applicationIdFilter: { applicationId } }] })).keys.map(
    ({ keyId }) => keyId,
  );

async function introspects(form: Record<string, string>, headers = {}) {
  const body = new URLSearchParams({ token: 'x', ...form });
  const response = await zitadelFetch(anonymous, '/oauth/v2/introspect', { method: 'POST', body, headers });
  await response.text();
  expect([200, 400, 401]).toContain(response.status);
  return response.ok;
}

export const clientSecretWorks = (id: string, secret: string) =>
  introspects({}, { authorization: `Basic ${btoa(`${id}:${secret}`)}` });

export async function appKeyWorks(keyFile: string) {
  const { clientId: user, key, keyId } = JSON.parse(keyFile);
  return introspects({
    client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
    client_assertion: await signAssertion({ user, key, keyId, audience: access.url }),
  });
}

/** Whether Zitadel sends a person on to its login page. */
export async function signInStarts(clientId: string, redirectUri: string) {
  const query = new URLSearchParams({
    client_id: clientId,
    redirect_uri: redirectUri,
    response_type: 'code',
    scope: 'openid',
    code_challenge: 'a'.repeat(43),
    code_challenge_method: 'S256',
  });
  const response = await zitadelFetch(anonymous, `/oauth/v2/authorize?${query}`, { redirect: 'manual' });
  await response.text();
  expect([302, 400]).toContain(response.status);
  return response.status === 302 && !response.headers.get('location')?.includes('error=');
}

export const tokenWorks = async (token: string) => (await whoIs({ ...anonymous, token })) !== undefined;

export const machineKeyWorks = (keyFile: string) =>
  tokenFromKey(anonymous, keyFile).then(tokenWorks, (error) => {
    expect(error.message).toMatch(/got (400|500)/);
    return false;
  });

/** Zitadel checks credentials against tables that trail its writes. */
export const soon = (read: () => Promise<unknown>, expected: unknown) =>
  eventually(async () => expect(await read()).toEqual(expected), 30_000);

/** Gives what puts the instance's own policies back as they are now. */
export async function rememberInstancePolicies() {
  const { policy: login } = await admin.getLoginPolicy({});
  const { policy: complexity } = await admin.getPasswordComplexityPolicy({});
  const { policy: lockout } = await admin.getLockoutPolicy({});
  // Each call fails if there is nothing to change.
  return () =>
    Promise.allSettled([
      admin.updateLoginPolicy(login!),
      ...login!.secondFactors.map((type) => admin.addSecondFactorToLoginPolicy({ type })),
      ...[1, 2, 3, 4]
        .filter((type) => !login!.secondFactors.includes(type))
        .map((type) => admin.removeSecondFactorFromLoginPolicy({ type })),
      admin.updatePasswordComplexityPolicy({ ...complexity, minLength: complexity!.minLength.toNumber() }),
      admin.updateLockoutPolicy({
        maxPasswordAttempts: lockout!.maxPasswordAttempts.toNumber(),
        maxOtpAttempts: lockout!.maxOtpAttempts.toNumber(),
      }),
    ]);
}
