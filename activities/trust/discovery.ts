import { randomUUID } from 'node:crypto';
import { SECRET, type Secret } from '../../src/api/builtin.ts';
import type { Ref } from '../../src/api/kind.ts';
import { Problem } from '../../src/api/problem.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import { AUDIENCE, ownerOf, prefixOf, type ControlPlane } from '../../src/api/trust/kinds.ts';
import type { Registration } from '../../src/api/trust/schema.ts';
import { plainAuthorities } from '../../src/clients/https/authorities.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { poll } from '../../src/clients/step.ts';
import { notGranted } from '../../src/clients/trust/access-requests.ts';
import {
  ControlPlaneApi,
  PROBE_ACCOUNT,
  connectionFrom,
  unreachableControlPlane,
} from '../../src/clients/trust/control-plane-api.ts';
import {
  invalidIssuer,
  isSignedBy,
  materialOf,
  probeIssuer,
  type PublicIssuer,
} from '../../src/clients/trust/issuer.ts';
import { isVerdict } from '../../src/plan/trust/present.ts';
import { isPlatformSupplied, routesTo, type Route } from '../../src/plan/trust/routes.ts';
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

async function connect(
  services: Services,
  { metadata, status }: ControlPlane,
  route: Route,
): Promise<ControlPlaneApi> {
  const { kube, platform, policy } = services;
  const common = { guard: policy.guard, authorities: await services.authorities() };
  if (route.via === 'AccessRequest') {
    if (!platform)
      throw notGranted('This worker has no --trust-platform-kubeconfig. Give all workers the same.');
    const owner = ownerOf(metadata);
    const granted = { ...common, origin: platform.describe(owner), guard: 'none' } as const;
    return new ControlPlaneApi(connectionFrom(await platform.kubeconfig(owner), granted));
  }
  if (route.via === 'endpoint') {
    const server = status?.endpoints?.find(({ name }) => name === route.name)?.url ?? '';
    return new ControlPlaneApi({ ...common, server, origin: `the endpoint ${route.name}` });
  }
  const name = { namespace: metadata.namespace, name: route.name };
  const origin = describe(SECRET, name);
  const kubeconfig = secretValue(await kube.get<Secret>(SECRET, name), 'kubeconfig');
  if (!kubeconfig)
    throw unreachableControlPlane(
      `${origin} of status.access has no kubeconfig. Wait for the platform to write it.`,
    );
  return new ControlPlaneApi(connectionFrom(kubeconfig, { ...common, origin }));
}

async function discoverBy(services: Services, object: ControlPlane, route: Route): Promise<Discovery> {
  const api = await connect(services, object, route);
  const issuerURL = await api.issuer();
  for (const account of route.via === 'endpoint' ? [] : api.accounts)
    if (await api.mint(account, randomUUID())) return { route, issuerURL, account };
  if (isPlatformSupplied(object, route, api.connection)) return { route, issuerURL };
  throw invalidIssuer(
    `Nothing shows that issuer ${issuerURL} is this ControlPlane's own. Let the token in ${api.connection.origin} create serviceaccounts/token in the namespace ${PROBE_ACCOUNT.namespace}, or have the platform list the endpoint.`,
  );
}

const subjectOf = ({ namespace, name }: Name): string => `system:serviceaccount:${namespace}:${name}`;

/** Public keys can be copied, so the best proof is a signature on something new. */
async function owns(api: ControlPlaneApi, issuer: PublicIssuer, account?: Name): Promise<boolean> {
  if (account) {
    const audience = `authloom-proof-${randomUUID()}`;
    const token = await api.mint(account, audience);
    return isSignedBy(token ?? '', issuer, { audience, subject: subjectOf(account) });
  }
  if (api.connection.server === issuer.issuerURL) return true;
  const published = issuer.keySet.map(materialOf);
  return (await api.keys())?.some((key) => published.includes(materialOf(key))) ?? true;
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
  throw (
    first ??
    unreachableControlPlane(
      `There is no way to reach this ControlPlane: status.access has no token_ entry, and status.endpoints has none of ${services.settings.trustEndpoints.join(', ')}. Add a token to spec.iam.tokens, or have the platform set --trust-platform-kubeconfig.`,
    )
  );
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
  if (!(await owns(api, issuer, account))) {
    throw invalidIssuer(
      `Issuer ${issuerURL} does not publish the key that this ControlPlane signs with. Publish that key, or use an issuer of its own.`,
    );
  }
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
        throw notGranted(`${platform?.describe(owner)} ${delay}. Check the platform's cluster provider.`);
      }),

    releaseAccess: async (ref) => platform?.release(ownerOf(ref)),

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
