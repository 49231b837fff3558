import type { AccountClaims } from '../../api/nats/claims.ts';

const PREFIX = 'authloom-for:';

/** For whom a JWT was pushed. It outlives the Account, and a team cannot sign it. */
export interface Stamp {
  namespace: string;
  /** The system's UID, which also tells apart the Kubernetes clusters that share a server. */
  system: string;
}

// Whoever writes a NatsCluster chooses the server, and with it what a JWT holds.
const listOf = (tags: unknown): string[] => (Array.isArray(tags) ? tags.map(String) : []);

export const withoutStamp = (tags: unknown): string[] =>
  listOf(tags).filter((tag) => !tag.startsWith(PREFIX));

export function stampOf(claims?: AccountClaims): Stamp | undefined {
  const tag = listOf(claims?.nats.tags).find((one) => one.startsWith(PREFIX));
  const [namespace, system] = tag?.slice(PREFIX.length).split(':') ?? [];
  return namespace && system ? { namespace, system } : undefined;
}

export const stamped = (
  claims: AccountClaims,
  { namespace = '', system }: Partial<Stamp>,
): AccountClaims => ({
  ...claims,
  nats: { ...claims.nats, tags: [...withoutStamp(claims.nats.tags), `${PREFIX}${namespace}:${system}`] },
});
