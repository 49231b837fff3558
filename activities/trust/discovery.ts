import { randomUUID } from 'node:crypto';
import { SECRET, type Secret } from '../../src/api/builtin.ts';
import type { Ref } from '../../src/api/kind.ts';
import { Problem } from '../../src/api/problem.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import { AUDIENCE, ownerOf, prefixOf, type ControlPlane } from '../../src/api/trust/kinds.ts';
import type { PublicIssuer, Registration } from '../../src/api/trust/schema.ts';
import { unreachableControlPlane } from '../../src/api/trust/steps.ts';
import { plainAuthorities } from '../../src/clients/https/authorities.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { poll } from '../../src/clients/step.ts';
import { describeRequest, notGranted, requestOf } from '../../src/clients/trust/access-requests.ts';
import { ControlPlaneApi, connectionFrom } from '../../src/clients/trust/control-plane-api.ts';
import { isSignedBy, probeIssuer } from '../../src/clients/trust/issuer.ts';
import { isVerdict } from '../../src/plan/trust/present.ts';
import { noRoute, requireListed, requireOwnership, routesTo } from '../../src/plan/trust/routes.ts';
import type { Proof, Route } from '../../src/plan/trust/routes.ts';
import { admit } from './records.ts';
import type { Services } from './services.ts';
import { whileWanted } from './wanted.ts';

const ACCESS_TIMEOUT_MS = 60_000;

export interface Discovery {
  route: Route;
  issuerURL: string;
  /** The ServiceAccount for which tokens can be minted by that route. */
  account?: Name;
}

export type DiscoveryEffects = {
  requestAccess(ref: Ref): Promise<void>;
  releaseAccess(ref: Ref): Promise<void>;
  discoverIssuer(ref: Ref): Promise<Discovery>;
  verifyIssuer(ref: Ref, found: Discovery): Promise<Registration>;
  /** Whether the onboarding server takes a fresh token for the user that it should. */
  reviewFreshToken(ref: Ref, route: Route, account: Name): Promise<boolean>;
};

async function connect(services: Services, object: ControlPlane, route: Route): Promise<ControlPlaneApi> {
  const { kube, platform, policy } = services;
  const common = { guard: policy.guard, authorities: await services.authorities() };
  if (route.via === 'AccessRequest') {
    if (!platform)
      throw notGranted('This worker has no --trust-platform-kubeconfig. Give all workers the same.');
    const owner = ownerOf(object.metadata);
    const granted = { ...common, origin: describeRequest(owner), guard: 'none' } as const;
    return new ControlPlaneApi(connectionFrom(await platform.kubeconfig(owner), granted));
  }
  if (route.via === 'endpoint') {
    const server = object.status?.endpoints?.find(({ name }) => name === route.name)?.url ?? '';
    return new ControlPlaneApi({ ...common, server, origin: `the endpoint ${route.name}` });
  }
  const name = { namespace: object.metadata.namespace, name: route.name };
  const origin = describe(SECRET, name);
  const kubeconfig = secretValue(await kube.get<Secret>(SECRET, name), 'kubeconfig');
  if (kubeconfig) return new ControlPlaneApi(connectionFrom(kubeconfig, { ...common, origin }));
  const message = `${origin} of status.access has no kubeconfig. Wait for the platform to write it.`;
  throw unreachableControlPlane(message);
}

async function discoverBy(services: Services, object: ControlPlane, route: Route): Promise<Discovery> {
  const api = await connect(services, object, route);
  const issuerURL = await api.issuer();
  for (const account of route.via === 'endpoint' ? [] : api.accounts)
    if (await api.mint(account, randomUUID())) return { route, issuerURL, account };
  if (route.via === 'Secret') requireListed(object, issuerURL, api.connection);
  return { route, issuerURL };
}

const subjectOf = ({ namespace, name }: Name): string => `system:serviceaccount:${namespace}:${name}`;

/** Public keys can be copied, so the best proof is a signature on something new. */
async function askForProof(api: ControlPlaneApi, issuer: PublicIssuer, account?: Name): Promise<Proof> {
  if (!account) return api.connection.server === issuer.issuerURL ? {} : { keys: await api.keys() };
  const claims = { audience: `authloom-proof-${randomUUID()}`, subject: subjectOf(account) };
  return { signed: await isSignedBy((await api.mint(account, claims.audience)) ?? '', issuer, claims) };
}

export async function discover(services: Services, object: ControlPlane): Promise<Discovery> {
  let first: Problem | undefined;
  for (const route of routesTo(object, services.settings)) {
    try {
      return await discoverBy(services, object, route);
    } catch (error) {
      if (!(error instanceof Problem) || !isVerdict(error)) throw error;
      first ??= error;
    }
  }
  throw first ?? noRoute(services.settings);
}

export async function verify(
  services: Services,
  object: ControlPlane,
  { route, issuerURL, account }: Discovery,
): Promise<Registration> {
  const api = await connect(services, object, route);
  const clusterCa = plainAuthorities(api.connection.clusterCa);
  const authorities = [...(await services.authorities()), ...(clusterCa ? [clusterCa] : [])];
  const issuer = await probeIssuer(issuerURL, authorities, services.policy);
  requireOwnership(issuer, await askForProof(api, issuer, account));
  await admit(services, object, issuerURL);
  return { ...issuer, owner: ownerOf(object.metadata), audiences: [AUDIENCE] };
}

export function discoveryEffects(services: Services): DiscoveryEffects {
  const { kube, platform, server } = services;
  return {
    requestAccess: (ref) =>
      whileWanted(kube, ref, async () => {
        const owner = ownerOf(ref);
        let delay: string | undefined;
        const isGranted = async (): Promise<boolean> => !(delay = await platform?.request(owner));
        if (await poll(isGranted, { timeoutMs: ACCESS_TIMEOUT_MS, everyMs: 500 })) return;
        throw notGranted(`${describeRequest(owner)} ${delay}. Check the platform's cluster provider.`);
      }),

    releaseAccess: async (ref) => platform?.delete(requestOf(ownerOf(ref))),

    discoverIssuer: (ref) => whileWanted(kube, ref, (object) => discover(services, object)),

    verifyIssuer: (ref, found) => whileWanted(kube, ref, (object) => verify(services, object, found)),

    reviewFreshToken: (ref, route, account) =>
      whileWanted(kube, ref, async (object) => {
        const token = await (await connect(services, object, route)).mint(account, AUDIENCE);
        const user = prefixOf(ownerOf(ref)) + subjectOf(account);
        return token !== undefined && (await server.review(token)) === user;
      }),
  };
}
