// Calls a Zitadel as any client would, without the product's code.
import { createPrivateKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { OrganizationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/org/v2/org_service.js';
import { SignJWT } from 'jose';
import { createChannel, createClient, Metadata, type Client, type CompatServiceDefinition } from 'nice-grpc';
import { DEPLOYMENT } from '../../src/api/builtin.ts';
import type { Name } from '../../src/api/resource.ts';
import { Cluster, unique } from './cluster.ts';
import { sandbox, until } from './sandbox.ts';

export interface ZitadelAccess {
  url: string;
  token?: string;
  /** The instance's domain, where the URL's host is another. */
  instanceHost?: string;
  orgId?: string;
  headers?: Record<string, string>;
}

function headersOf({ token, instanceHost, orgId, headers }: ZitadelAccess): Record<string, string> {
  return {
    ...(token && { authorization: `Bearer ${token.trim()}` }),
    ...(instanceHost && { 'x-zitadel-instance-host': instanceHost }),
    ...(orgId && { 'x-zitadel-orgid': orgId }),
    ...headers,
  };
}

/** A client for a service of @zitadel/node. Each call has its own connection, so there is nothing to close. */
export function zitadelClient<S extends CompatServiceDefinition>(
  service: S,
  access: ZitadelAccess,
): Client<S> {
  const call = (method: string) => async (request: object) => {
    const channel = createChannel(access.url, undefined, { 'grpc.use_local_subchannel_pool': 1 });
    try {
      return await (createClient(service, channel) as any)[method](request, {
        metadata: Metadata(headersOf(access)),
      });
    } finally {
      channel.close();
    }
  };
  return Object.fromEntries(
    Object.keys((service as any).methods).map((name) => [name, call(name)]),
  ) as Client<S>;
}

export const zitadelFetch = (access: ZitadelAccess, path: string, init: RequestInit = {}) =>
  fetch(access.url + path, { ...init, headers: { ...headersOf(access), ...(init.headers as object) } });

/** The ID of the user whom the token authenticates, or undefined if it is refused. */
export async function whoIs(access: ZitadelAccess): Promise<string | undefined> {
  const response = await zitadelFetch(access, '/oidc/v1/userinfo');
  const text = await response.text();
  if (response.status === 401) return undefined;
  if (!response.ok) throw new Error(`userinfo answered ${response.status}: ${text}`);
  return JSON.parse(text).sub;
}

export const organizationIds = async (access: ZitadelAccess) =>
  (await zitadelClient(OrganizationServiceDefinition, access).listOrganizations({})).result.map(
    ({ id }) => id,
  );

/** A JWT in which `user` speaks for itself. For a system API user, it is the token. */
export function signAssertion(claims: { user: string; key: string; keyId?: string; audience: string }) {
  const { user, key, keyId, audience } = claims;
  return new SignJWT({ iss: user, sub: user, aud: audience })
    .setProtectedHeader({ alg: 'RS256', kid: keyId })
    .setIssuedAt('5s ago')
    .setExpirationTime('30m')
    .sign(createPrivateKey(key));
}

/** Exchanges a machine user's key file for an access token. Throws if Zitadel refuses. */
export async function tokenFromKey(
  access: ZitadelAccess,
  keyFile: string,
  { audience = access.url, scope = 'openid urn:zitadel:iam:org:project:id:zitadel:aud' } = {},
): Promise<string> {
  const { userId: user, key, keyId } = JSON.parse(keyFile);
  const assertion = await signAssertion({ user, key, keyId, audience });
  const body = new URLSearchParams({
    grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer',
    assertion,
    scope,
  });
  const response = await zitadelFetch({ ...access, token: undefined }, '/oauth/v2/token', {
    method: 'POST',
    body,
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`The token request got ${response.status}: ${text}`);
  return JSON.parse(text).access_token;
}

/** The sandbox's own instance, as its admin. */
export const sandboxZitadel = (): ZitadelAccess => ({
  url: sandbox.env.ZITADEL_URL!,
  token: readFileSync(sandbox.env.ZITADEL_PAT_FILE!, 'utf8').trim(),
});

/** A DSN of a database that nothing has used. Any password works. */
export const freshDsn = (password = 'zitadel') =>
  `postgresql://zitadel:${encodeURIComponent(password)}@postgres.sandbox.svc:5432/${unique('test')}?sslmode=disable`;

/** Waits until the node serves a Zitadel Deployment, and gives its address. */
export const deploymentUrl = (deployment: Name, kube = sandbox.kube) =>
  until(`the address of Deployment ${deployment.name}`, async () => {
    return (await kube.get(DEPLOYMENT, deployment))?.metadata.annotations?.['sandbox.authloom.io/url'];
  });

/** Waits for a release's Zitadel, and gives access as its bootstrap admin. */
export async function installedZitadel(
  {
    release,
    namespace,
    domain,
    admin = 'iam-admin',
  }: { release: string; namespace: string; domain: string; admin?: string },
  kube = sandbox.kube,
): Promise<ZitadelAccess> {
  const url = await deploymentUrl({ name: release, namespace }, kube);
  const { pat } = await until(`Secret ${admin}-pat`, () =>
    new Cluster(kube).secret({ name: `${admin}-pat`, namespace }),
  );
  return { url, token: pat!.trim(), instanceHost: domain };
}
