import { CONFIG_MAP, SECRET } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import type { Account } from '../../api/nats/account-schema.ts';
import { ACCOUNT, LOCKED_OUT, MIGRATION } from '../../api/nats/kinds.ts';
import type { Migration } from '../../api/nats/migration-schema.ts';
import type { NatsCluster } from '../../api/nats/system-schema.ts';
import type { Plan } from '../../api/plan.ts';
import { wait, type Problem } from '../../api/problem.ts';
import { conditionOf, describe, type KubeObject, type Name, type Resource } from '../../api/resource.ts';
import { consentTo, refusalOf, type Use } from '../consent.ts';
import { blockedBy, someOf } from '../plan.ts';
import type { SeenSystem } from './home.ts';
import { needsSystem } from './migration.ts';
import { deleteBlocked } from './present.ts';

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

/**
 * Whoever may use a cluster may learn an address that stands in it, or in a ConfigMap beside it. A Secret, or a third
 * namespace's ConfigMap, has its own list.
 */
export function urlWithheldFrom(
  user: KubeObject,
  cluster: NatsCluster,
  source?: Pick<Use, 'type' | 'shared'>,
): Problem | undefined {
  if (!source || (source.type === CONFIG_MAP && !foreignUrlSourceOf(cluster))) return undefined;
  const use = { user, ...source, served: false };
  return consentTo(use) === 'Allowed' ? undefined : refusalOf(use);
}

/** Those that a system needs to clean up. A Secret elsewhere is not its to keep. */
export function secretsToHold({ spec, metadata: { namespace } }: NatsCluster): Name[] {
  const { operatorSigningKeySecretRef: key, systemAccountUserCredsSecretRef: creds, urlFrom, tls } = spec;
  const ownUrl = urlFrom?.kind === 'Secret' && (urlFrom.namespace || namespace) === namespace;
  const refs = [
    key,
    creds,
    ownUrl && urlFrom,
    tls?.caRef?.kind === 'Secret' && tls.caRef,
    tls?.clientCertSecretRef,
  ];
  return [...new Set(refs.flatMap((ref) => (ref ? ref.name : [])))].map((name) => ({ name, namespace }));
}

/** Anyone can write the label, and one that was never let in must not keep the system from being deleted. */
export const admittedAmong = ({ sharing }: SeenSystem, labelled: Account[]): Account[] =>
  labelled.filter(
    (user) =>
      conditionOf(user, LOCKED_OUT) ||
      !sharing ||
      consentTo({ user, ...sharing, served: Boolean(user.status?.claimsHash) }) !== 'Refused',
  );

/** Undefined once nothing needs the system. */
export function planWaitForUsers(
  uid: string,
  accounts: Account[],
  migrations: Migration[],
): Plan | undefined {
  const bound = someOf(accounts.map(({ metadata }) => describe(ACCOUNT, metadata)).sort());
  const needing = migrations.filter((migration) => needsSystem(migration, uid));
  const moving = someOf(needing.map(({ metadata }) => describe(MIGRATION, metadata)));
  if (!bound && !moving) return undefined;
  const message = bound
    ? `${deleteBlocked(accounts.length)}. Delete or migrate ${bound}.`
    : `Still needed by ${moving}. Let that finish, or delete it.`;
  return { ...blockedBy(wait('InUse', message)), now: { status: { blockedBy: bound || null } } };
}
