import type { ControlPlane } from '../../api/trust/kinds.ts';
import type { TrustSettings } from '../../api/trust/settings.ts';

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

/** A tenant can edit a Secret. Its server counts only if the platform lists it, and no other name steers the call. */
export function isPlatformSupplied(
  { status }: ControlPlane,
  route: Route,
  { server, tls }: { server: string; tls?: { servername?: string } },
): boolean {
  const bare = (url: string): string => url.replace(/\/$/, '');
  const listed = status?.endpoints?.some(({ url }) => bare(url) === bare(server)) ?? false;
  return route.via !== 'Secret' || (listed && !tls?.servername);
}
