import type { Account } from '../../api/nats/account-schema.ts';
import { LOCKED_OUT, MIGRATION } from '../../api/nats/kinds.ts';
import type { Migration } from '../../api/nats/migration-schema.ts';
import type { NatsCluster } from '../../api/nats/system-schema.ts';
import { wait, type Problem } from '../../api/problem.ts';
import { conditionOf, describe, type Name } from '../../api/resource.ts';
import { consentTo } from '../consent.ts';
import { someOf } from '../plan.ts';
import type { SeenSystem } from './home.ts';
import { needsSystem } from './migration.ts';

/** Those that a system needs to clean up. A Secret elsewhere is not its to keep. */
export function secretsToHold({ spec, metadata: { namespace } }: NatsCluster): Name[] {
  const { operatorSigningKeySecretRef: key, systemAccountUserCredsSecretRef: creds, urlFrom } = spec;
  const ownUrl = urlFrom?.kind === 'Secret' && (urlFrom.namespace || namespace) === namespace;
  const names = new Set([key.name, creds.name, ...(ownUrl ? [urlFrom.name] : [])]);
  return [...names].map((name) => ({ name, namespace }));
}

/** Anyone can write the label, and one that was never let in must not keep the system from being deleted. */
export const admittedAmong = ({ sharing }: SeenSystem, labelled: Account[]): Account[] =>
  labelled.filter(
    (user) =>
      conditionOf(user, LOCKED_OUT) ||
      !sharing ||
      consentTo({ user, ...sharing, served: Boolean(user.status?.claimsHash) }) !== 'Refused',
  );

export function systemInUse(
  { uid }: SeenSystem,
  accounts: Account[],
  migrations: Migration[],
): Problem | undefined {
  if (accounts.length > 0)
    return wait(
      'InUse',
      `delete blocked, found ${accounts.length} account bindings. Delete or migrate those Accounts.`,
    );
  const names = migrations
    .filter((one) => needsSystem(one, uid))
    .map(({ metadata }) => describe(MIGRATION, metadata));
  return names[0]
    ? wait('InUse', `Still needed by ${someOf(names)}. Let that finish, or delete it.`)
    : undefined;
}
