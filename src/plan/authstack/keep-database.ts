// Kubernetes deletes all that a namespace holds, so an embedded database is guarded before that happens.
import { deletionPolicyOf } from '../../api/kind.ts';
import type { KubeObject, Name } from '../../api/resource.ts';
import { ownsChild, type Ownership } from './ownership.ts';
import { bootstrapSecretsOf, type Stack } from './stack.ts';

export const KEEP_DATABASE = 'authloom.io/keep-database';
/** On a PersistentVolume whose reclaim policy was Delete. */
export const RETAINED = 'authloom.io/retained';

export type Volume = KubeObject<{ persistentVolumeReclaimPolicy?: string }>;

export interface DatabaseFacts {
  /** The stack's own child first, and then the Cluster that a PSQLCluster stands for. */
  databases: KubeObject[];
  /** The stack's namespace is being deleted, and the first of them is in it. */
  homeIsGoing: boolean;
}

export const dropsDatabase = (ownership: Ownership, { databases: [own] }: DatabaseFacts): boolean =>
  ownership.dropsData && own !== undefined && ownsChild(ownership, 'database', own);

/** Only the namespace's deletion is held up. Whoever deletes the database itself means it. */
export function holdsDatabase(ownership: Ownership, facts: DatabaseFacts): boolean {
  const { object } = ownership;
  if (dropsDatabase(ownership, facts) || deletionPolicyOf(object) === 'delete') return false;
  return (
    facts.homeIsGoing || ![object, ...facts.databases].some(({ metadata }) => metadata.deletionTimestamp)
  );
}

/** What a kept database is of no use without. */
export const databaseSecretsOf = (stack: Stack): Name[] =>
  [stack.masterkeySecret, ...bootstrapSecretsOf(stack)].map((name) => ({ name, namespace: stack.namespace }));

/** The change to one of its volumes, as a patch. */
export function volumePatch({ metadata, spec }: Volume, dropped: boolean): object | undefined {
  const patch = (policy: string, mark: string | null): object => ({
    metadata: { uid: metadata.uid, annotations: { [RETAINED]: mark } },
    spec: { persistentVolumeReclaimPolicy: policy },
  });
  if (dropped) return metadata.annotations?.[RETAINED] ? patch('Delete', null) : undefined;
  return spec.persistentVolumeReclaimPolicy === 'Delete' ? patch('Retain', 'true') : undefined;
}
