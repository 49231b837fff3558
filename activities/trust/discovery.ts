import { randomUUID } from 'node:crypto';
import { SECRET, type Secret } from '../../src/api/builtin.ts';
import type { Ref } from '../../src/api/kind.ts';
import { Problem, retry } from '../../src/api/problem.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import { AUDIENCE, ownerOf, prefixOf, type ControlPlane, type Owner } from '../../src/api/trust/kinds.ts';
import type { Registration } from '../../src/api/trust/schema.ts';
import { plainAuthorities } from '../../src/clients/https/authorities.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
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
import { mayRotate } from '../../src/plan/trust/standing.ts';
import { loadWanted, whileWanted } from './control-plane.ts';
import { poll } from './poll.ts';
import type { Services } from './services.ts';

const ACCESS_TIMEOUT_MS = 60_000;
// A tenant chooses how many there are, and each may be slow.
const MOST_SECRETS = 3;

export type Route = { via: 'AccessRequest' } | { via: 'Secret' | 'endpoint'; name: string };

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
  /** Registers the keys that it serves, and gives their digest. */
  probeRegisteredIssuer(owner: Owner): Promise<string>;
  /** Whether the onboarding server takes a fresh token for the user that it should. */
  reviewFreshToken(ref: Ref, route: Route, account: Name): Promise<boolean>;
};

function routesTo({ platform, settings }: Services, { status }: ControlPlane): Route[] {
  if (platform) return [{ via: 'AccessRequest' }];
  const secrets = Object.entries(status?.access ?? {}).flatMap(([key, { name }]) =>
    key.startsWith('token_') && name ? [{ via: 'Secret' as const, name }] : [],
  );
  const endpoints = settings.trustEndpoints
    .filter((name) => status?.endpoints?.some((endpoint) => endpoint.name === name))
    .map((name) => ({ via: 'endpoint' as const, name }));
  return [...secrets.slice(0, MOST_SECRETS), ...endpoints];
}

async function connect(
  services: Services,
  { metadata, status }: ControlPlane,
  route: Route,
): Promise<ControlPlaneApi> {
  const { kube, platform, policy } = services;
  const common = { guard: policy.guard, authorities: await services.authorities() };
  if (route.via === 'AccessRequest') {
    if (!platform)
      throw retry(
        'AccessNotGranted',
        'This worker has no --trust-platform-kubeconfig. Give all workers the same.',
      );
    const owner = ownerOf(metadata);
    const origin = platform.describe(owner);
    return new ControlPlaneApi(
      connectionFrom(await platform.kubeconfig(owner), { ...common, origin, guard: 'none' }),
    );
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

/** A tenant can edit a Secret. Its server counts only if the platform lists it, and no other name steers the call. */
function isPlatformSupplied(
  { connection }: ControlPlaneApi,
  route: Route,
  { status }: ControlPlane,
): boolean {
  const bare = (url: string): string => url.replace(/\/$/, '');
  const listed = status?.endpoints?.some(({ url }) => bare(url) === bare(connection.server)) ?? false;
  return route.via !== 'Secret' || (listed && !connection.tls?.servername);
}

async function discoverBy(services: Services, object: ControlPlane, route: Route): Promise<Discovery> {
  const api = await connect(services, object, route);
  const issuerURL = await api.issuer();
  for (const account of route.via === 'endpoint' ? [] : api.accounts)
    if (await api.mint(account, randomUUID())) return { route, issuerURL, account };
  if (isPlatformSupplied(api, route, object)) return { route, issuerURL };
  throw invalidIssuer(
    `Nothing shows that issuer ${issuerURL} is this ControlPlane's own. Let the token in ${api.connection.origin} create serviceaccounts/token in the namespace ${PROBE_ACCOUNT.namespace}, or have the platform list the endpoint.`,
  );
}

const subjectOf = ({ namespace, name }: Name): string => `system:serviceaccount:${namespace}:${name}`;

/** Public keys can be copied, so the best proof is a signature on something new. */
async function owns(api: ControlPlaneApi, issuer: PublicIssuer, account?: Name): Promise<boolean> {
  if (account) {
    const audience = `authloom-proof-${randomUUID()}`;
    return isSignedBy((await api.mint(account, audience)) ?? '', issuer, {
      audience,
      subject: subjectOf(account),
    });
  }
  if (api.connection.server === issuer.issuerURL) return true;
  const published = issuer.keySet.map(materialOf);
  return (await api.keys())?.some((key) => published.includes(materialOf(key))) ?? true;
}

async function discover(services: Services, object: ControlPlane): Promise<Discovery> {
  let first: Problem | undefined;
  for (const route of routesTo(services, object)) {
    try {
      return await discoverBy(services, object, route);
    } catch (error) {
      if (!(error instanceof Problem) || !isVerdict(error)) throw error;
      first ??= error;
    }
    await loadWanted(services.kube, object.metadata);
  }
  throw (
    first ??
    unreachableControlPlane(
      `There is no way to reach this ControlPlane: status.access has no token_ entry, and status.endpoints has none of ${services.settings.trustEndpoints.join(', ')}. Add a token to spec.iam.tokens, or have the platform set --trust-platform-kubeconfig.`,
    )
  );
}

async function verify(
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
  return { ...issuer, owner: ownerOf(object.metadata), audiences: [AUDIENCE] };
}

/** It needs only the public issuer, so a withdrawn key goes also while its ControlPlane is down. */
async function followKeys({ kube, policy, registrar }: Services, owner: Owner): Promise<string> {
  const record = await registrar.record(owner);
  if (!record || record.spec.withdrawn) throw superseded();
  const { issuerURL, ca, audiences, keys } = record.spec;
  // An issuer may withdraw its last key.
  const issuer = await whileWanted(kube, owner, () => probeIssuer(issuerURL, [ca], policy, 0));
  if (issuer.keys !== keys && mayRotate(record.status?.check ?? {}, Date.now())) {
    await registrar.register({ ...issuer, owner, audiences });
    await registrar.noteCheck(owner, { keysChangedAt: new Date().toISOString() });
  }
  return issuer.keys;
}

export function discoveryEffects(services: Services): DiscoveryEffects {
  const { kube, platform, server } = services;
  return {
    async requestAccess(ref) {
      const owner = ownerOf(ref);
      let delay: string | undefined;
      await poll(ACCESS_TIMEOUT_MS, async () => {
        await loadWanted(kube, ref);
        delay = await platform?.request(owner);
        return !delay;
      });
      if (delay)
        throw retry(
          'AccessNotGranted',
          `${platform?.describe(owner)} ${delay}. Check the platform's cluster provider.`,
        );
    },

    releaseAccess: async (ref) => platform?.release(ownerOf(ref)),

    discoverIssuer: (ref) => whileWanted(kube, ref, (object) => discover(services, object)),

    verifyIssuer: (ref, found) => whileWanted(kube, ref, (object) => verify(services, object, found)),

    probeRegisteredIssuer: (owner) => followKeys(services, owner),

    reviewFreshToken: (ref, route, account) =>
      whileWanted(kube, ref, async (object) => {
        const token = await (await connect(services, object, route)).mint(account, AUDIENCE);
        const user = prefixOf(ownerOf(ref)) + subjectOf(account);
        return token !== undefined && (await server.review(token)) === user;
      }),
  };
}
