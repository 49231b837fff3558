import { CONFIG_MAP, SECRET } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import type { Account } from '../../api/nats/account-schema.ts';
import { LOCKED_OUT, MIGRATION } from '../../api/nats/kinds.ts';
import type { Migration } from '../../api/nats/migration-schema.ts';
import type { NatsCluster } from '../../api/nats/system-schema.ts';
import { wait, type Problem } from '../../api/problem.ts';
import { conditionOf, describe, type Name, type Resource } from '../../api/resource.ts';
import { consentTo } from '../consent.ts';
import { someOf } from '../plan.ts';
import type { SeenSystem } from './home.ts';
import { needsSystem } from './migration.ts';

export interface UrlSource {
  type: Resource;
  name: Name;
  /** For status. */
  key: string;
  /** The server has answered at the address in this very key. */
  reached: boolean;
}

/** Undefined unless `spec.urlFrom` reads from another namespace. */
export function foreignUrlSourceOf(cluster: NatsCluster): UrlSource | undefined {
  const { urlFrom } = cluster.spec;
  const { namespace, generation } = cluster.metadata;
  if (!urlFrom?.namespace || urlFrom.namespace === namespace) return undefined;
  const type = urlFrom.kind === 'Secret' ? SECRET : CONFIG_MAP;
  const name = { name: urlFrom.name, namespace: urlFrom.namespace };
  const key = `${objectKey(type, name)}/${urlFrom.key}`;
  const ready = conditionOf(cluster, 'Ready');
  const isReady =
    ready?.status === 'True' &&
    (ready.observedGeneration ?? cluster.status?.observedGeneration) === generation;
  return { type, name, key, reached: isReady || cluster.status?.urlSource === key };
}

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

export function systemInUse(uid: string, accounts: Account[], migrations: Migration[]): Problem | undefined {
  const needing = migrations.filter((migration) => needsSystem(migration, uid));
  const names = someOf(needing.map(({ metadata }) => describe(MIGRATION, metadata)));
  const bound = `delete blocked, found ${accounts.length} account bindings. Delete or migrate those Accounts.`;
  if (accounts.length > 0) return wait('InUse', bound);
  return names ? wait('InUse', `Still needed by ${names}. Let that finish, or delete it.`) : undefined;
}
