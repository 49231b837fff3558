// Kubernetes deletes all that a namespace holds, so an embedded database is guarded before that happens.
import { CNPG_CLUSTER, PSQL_CLUSTER, VOLUME, VOLUME_CLAIM } from '../../api/authstack/kinds.ts';
import type { AuthStack } from '../../api/authstack/schema.ts';
import { NAMESPACE } from '../../api/builtin.ts';
import { DELETION_POLICY, deletionPolicyOf } from '../../api/kind.ts';
import type { Change, Plan } from '../../api/plan.ts';
import { wait } from '../../api/problem.ts';
import { describe, type KubeObject, type Name } from '../../api/resource.ts';
import { ifServed, onTarget, type Located, type Observation } from './observation.ts';
import { ownershipIn, ownsChild, type Ownership } from './ownership.ts';
import { inTurn, step, together } from './parts.ts';
import { bootstrapSecretsOf, type Stack } from './stack.ts';
import { existingIn, type Existing } from './stages.ts';

const KEEP_DATABASE = 'authloom.io/keep-database';
/** On a PersistentVolume whose reclaim policy was Delete. */
const RETAINED = 'authloom.io/retained';

type VolumeClaim = KubeObject<{ volumeName?: string }>;
type Volume = KubeObject<{ persistentVolumeReclaimPolicy?: string }>;

const dropsDatabase = (ownership: Ownership, [own]: KubeObject[]): boolean =>
  ownership.dropsData && own !== undefined && ownsChild(ownership, 'database', own);

/** Only the namespace's deletion is held up. Whoever deletes the database itself means it. */
export function holdsDatabase(ownership: Ownership, databases: KubeObject[], homeIsGoing: boolean): boolean {
  const { object } = ownership;
  if (dropsDatabase(ownership, databases) || deletionPolicyOf(object) === 'delete') return false;
  return homeIsGoing || ![object, ...databases].some(({ metadata }) => metadata.deletionTimestamp);
}

/** What a kept database is of no use without. */
export const databaseSecretsOf = (stack: Stack): Name[] =>
  [stack.masterkeySecret, ...bootstrapSecretsOf(stack)].map((name) => ({ name, namespace: stack.namespace }));

export const guardsDatabase = ({ spec, status }: AuthStack): boolean =>
  spec.database.embedded !== undefined || status?.keepsDatabase === true;

/** The stack's own child first, and then the Cluster that a PSQLCluster stands for. */
function databasesOf(seen: Observation): Existing[] {
  const own = existingIn(seen, 'database', [PSQL_CLUSTER, CNPG_CLUSTER]);
  if (own.length !== 1 || own[0]?.type !== PSQL_CLUSTER) return own;
  const cluster = { type: CNPG_CLUSTER, name: own[0].name, ...onTarget(seen.stack) };
  const object = ifServed(() => seen.get(cluster));
  return object ? [...own, { ...cluster, object }] : own;
}

export interface GuardChange {
  where: Located;
  change: Change;
  patch: object;
}

function volumeChanges(seen: Observation, dropped: boolean): GuardChange[] {
  const labels = { 'cnpg.io/cluster': `${seen.stack.name}-pg` };
  const claims = seen.list<VolumeClaim>({ type: VOLUME_CLAIM, ...onTarget(seen.stack), labels, quiet: true });
  return claims.flatMap(({ spec: { volumeName: name } }) => {
    const where = { type: VOLUME, name: name ?? '', onTarget: true, quiet: true };
    const volume = name ? seen.get<Volume>(where) : undefined;
    const [from, to] = [volume?.spec.persistentVolumeReclaimPolicy, dropped ? 'Delete' : 'Retain'];
    if (!volume || (dropped ? !volume.metadata.annotations?.[RETAINED] : from !== 'Delete')) return [];
    const metadata = { uid: volume.metadata.uid, annotations: { [RETAINED]: dropped ? null : 'true' } };
    const patch = { metadata, spec: { persistentVolumeReclaimPolicy: to } };
    return { where, change: { field: 'reclaimPolicy', from, to }, patch };
  });
}

const isHeld = ({ object }: Existing): boolean =>
  object.metadata.finalizers?.includes(KEEP_DATABASE) ?? false;

function finalizerChange(database: Existing, hold: boolean): GuardChange[] {
  const { finalizers = [], resourceVersion, deletionTimestamp } = database.object.metadata;
  if (isHeld(database) === hold || (hold && deletionTimestamp)) return [];
  const wanted = hold ? [...finalizers, KEEP_DATABASE] : finalizers.filter((name) => name !== KEEP_DATABASE);
  const patch = { metadata: { resourceVersion, finalizers: wanted } };
  return [{ where: database, change: { field: 'kept', from: !hold, to: hold }, patch }];
}

/** `held` is the database that only Authloom's finalizer keeps from going with the stack's namespace. */
export function guardOf(seen: Observation): { changes: GuardChange[]; held?: Existing } | undefined {
  const databases = guardsDatabase(seen.object) ? databasesOf(seen) : [];
  const [own] = databases;
  if (!own) return undefined;
  const { home } = seen.stack;
  const isAtHome = !(own.onTarget && seen.remote) && own.namespace === home;
  const homeIsGoing = isAtHome && !!seen.get({ type: NAMESPACE, name: home })?.metadata.deletionTimestamp;
  const [ownership, objects] = [ownershipIn(seen), databases.map(({ object }) => object)];
  const hold = holdsDatabase(ownership, objects, homeIsGoing);
  return {
    changes: [
      ...volumeChanges(seen, dropsDatabase(ownership, objects)),
      ...databases.flatMap((one) => finalizerChange(one, hold)),
    ],
    held: hold && homeIsGoing ? databases.find(isHeld) : undefined,
  };
}

export function planDatabaseGuard(seen: Observation): Plan {
  const { changes, held } = guardOf(seen) ?? {};
  const steps = (changes ?? []).map(({ where, change }) => {
    const target = describe(where.type, where);
    return step('guardDatabase', 'update', target, { args: { target }, changes: [change] });
  });
  return inTurn(together({ now: { status: { keepsDatabase: changes ? true : null } } }, ...steps), () => {
    if (!held) return;
    throw wait(
      'DatabaseKept',
      `Namespace ${seen.stack.home} is being deleted, and would take ${describe(held.type, held)} with it. Back it up with its masterkey, then set spec.deleteData to let it go. If this stack did not make it, annotate the stack with ${DELETION_POLICY}=delete.`,
    );
  });
}
