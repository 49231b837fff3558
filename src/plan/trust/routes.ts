// How a ControlPlane is reached, and what shows by each way that an issuer is its own.
import type { Problem } from '../../api/problem.ts';
import { materialOf } from '../../api/trust/keys.ts';
import { PROBE_ACCOUNT, type ControlPlane } from '../../api/trust/kinds.ts';
import type { PublicIssuer, PublicKey } from '../../api/trust/schema.ts';
import type { TrustSettings } from '../../api/trust/settings.ts';
import { invalidIssuer, unreachableControlPlane } from '../../api/trust/steps.ts';

// A tenant chooses how many there are, and each may be slow.
const MOST_SECRETS = 3;

export type Route = { via: 'AccessRequest' } | { via: 'Secret' | 'endpoint'; name: string };

/** The ways to a ControlPlane's API server, in the order in which they are tried. */
export function routesTo({ status }: ControlPlane, settings: TrustSettings): Route[] {
  if (settings.trustPlatformKubeconfig) return [{ via: 'AccessRequest' }];
  const secrets = Object.entries(status?.access ?? {}).flatMap(([key, { name }]) =>
    key.startsWith('token_') && name ? [{ via: 'Secret' as const, name }] : [],
  );
  const endpoints = settings.trustEndpoints
    .filter((name) => status?.endpoints?.some((endpoint) => endpoint.name === name))
    .map((name) => ({ via: 'endpoint' as const, name }));
  return [...secrets.slice(0, MOST_SECRETS), ...endpoints];
}

export function noRoute({ trustEndpoints }: TrustSettings): Problem {
  const message = `There is no way to reach this ControlPlane: status.access has no token_ entry, and status.endpoints has none of ${trustEndpoints.join(', ')}. Add a token to spec.iam.tokens, or have the platform set --trust-platform-kubeconfig.`;
  return unreachableControlPlane(message);
}

/** A tenant can edit a Secret. Unless it mints a token, the platform must list its server, with no other name to steer the call. */
export function requireListed(
  { status }: ControlPlane,
  issuerURL: string,
  { server, origin, tls }: { server: string; origin: string; tls?: { servername?: string } },
): void {
  const bare = (url: string): string => url.replace(/\/$/, '');
  if (status?.endpoints?.some(({ url }) => bare(url) === bare(server)) && !tls?.servername) return;
  const message = `Nothing shows that issuer ${issuerURL} is this ControlPlane's own. Let the token in ${origin} create serviceaccounts/token in the namespace ${PROBE_ACCOUNT.namespace}, or have the platform list the endpoint.`;
  throw invalidIssuer(message);
}

/** Whether a fresh token verified, or else the keys that a server of the platform's shows, if it shows any. */
export type Proof = { signed?: boolean; keys?: PublicKey[] };

export function requireOwnership({ issuerURL, keySet }: PublicIssuer, { signed, keys }: Proof): void {
  const published = keySet.map(materialOf);
  if (signed ?? keys?.some((key) => published.includes(materialOf(key))) ?? true) return;
  const message = `Issuer ${issuerURL} does not publish the key that this ControlPlane signs with. Publish that key, or use an issuer of its own.`;
  throw invalidIssuer(message);
}
