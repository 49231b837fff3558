// What the apps and users in these tests do with their credentials, without the product's code.
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { afterAll } from '@jest/globals';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { OrganizationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/org/v2/org_service.js';
import { unique } from '../../support/cluster.ts';
import { signAssertion, whoIs, zitadelClient, zitadelFetch } from '../../support/zitadel.ts';
import { asAdmin, credentialsOf } from './world.ts';

export const anonymous = () => asAdmin({ token: undefined });

/** The admin at the console, in an organization. */
export const consoleOf = ({ orgId }: { orgId: string }) =>
  zitadelClient(ManagementServiceDefinition, asAdmin({ orgId }));

/** The credentials of an account that owns a new organization, and nothing else. */
export async function organizationOwner() {
  const { organizationId: orgId } = await zitadelClient(
    OrganizationServiceDefinition,
    asAdmin(),
  ).addOrganization({ name: unique('Org') });
  const management = consoleOf({ orgId });
  const { userId } = await management.addMachineUser({ userName: unique('owner'), name: 'Owner' });
  await management.addOrgMember({ userId, roles: ['ORG_OWNER'] });
  const { token } = await management.addPersonalAccessToken({ userId });
  return credentialsOf(asAdmin({ token }));
}

const post = (path: string, form: Record<string, string>, headers = {}) =>
  zitadelFetch(anonymous(), path, { method: 'POST', body: new URLSearchParams(form), headers });

const basic = ({ client_id, client_secret }: Record<string, string>) => ({
  authorization: `Basic ${btoa(`${client_id}:${client_secret}`)}`,
});

/** Whether an app may ask about tokens, with the client secret or the key file in its Secret. */
export async function mayIntrospect(secret: Record<string, string>) {
  if (!secret.key_details) return (await post('/oauth/v2/introspect', { token: 'none' }, basic(secret))).ok;
  const { clientId: user, key, keyId } = JSON.parse(secret.key_details);
  const form = {
    token: 'none',
    client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
    client_assertion: await signAssertion({ user, key, keyId, audience: anonymous().url }),
  };
  return (await post('/oauth/v2/introspect', form)).ok;
}

/** The access token that a machine user gets with its client secret, if any. */
export async function tokenFor(secret: Record<string, string>): Promise<string> {
  const response = await post(
    '/oauth/v2/token',
    { grant_type: 'client_credentials', scope: 'openid' },
    basic(secret),
  );
  return ((await response.json()) as any).access_token;
}

/** The machine user that a client secret logs in, if any. */
export async function machineWith(secret: Record<string, string>) {
  const token = await tokenFor(secret);
  return token && whoIs(asAdmin({ token }));
}

const servers: Server[] = [];
afterAll(() => servers.forEach((server) => server.close().closeAllConnections()));

/** The URL of a loopback server that answers every request with this text. */
export async function serving(text: string) {
  const server = createServer((_, response) => response.end(text)).listen(0, '127.0.0.1');
  servers.push(server);
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as any).port}/`;
}
