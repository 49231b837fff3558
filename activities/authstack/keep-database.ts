import { CNPG_CLUSTER, PSQL_CLUSTER, VOLUME, VOLUME_CLAIM } from '../../src/api/authstack/kinds.ts';
import { NAMESPACE } from '../../src/api/builtin.ts';
import { describe, type KubeObject } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { setFinalizer } from '../../src/clients/kube/update.ts';
import {
  KEEP_DATABASE,
  dropsDatabase,
  holdsDatabase,
  volumePatch,
  type Volume,
} from '../../src/plan/authstack/keep-database.ts';
import { existingIn, type Existing } from './children.ts';
import { ownershipAt, type Installation } from './sites.ts';

export interface DatabaseGuard {
  exists: boolean;
  /** The objects that are to be changed. */
  behind: string[];
  /** The database that only Authloom's finalizer keeps from going with the stack's namespace. */
  held?: string;
}

async function databasesOf(at: Installation): Promise<Existing[]> {
  const own = (await existingIn(at, 'database')).filter(({ type }) =>
    [PSQL_CLUSTER, CNPG_CLUSTER].includes(type),
  );
  if (own.length !== 1 || own[0]?.type !== PSQL_CLUSTER) return own;
  const { kube } = at.target;
  const name = { name: own[0].object.metadata.name, namespace: at.stack.namespace };
  const object = await unlessUnserved(kube.get(CNPG_CLUSTER, name));
  return object ? [...own, { type: CNPG_CLUSTER, kube, object }] : own;
}

async function volumesOf({ target: { kube }, stack }: Installation): Promise<Volume[]> {
  const claims = await kube.list<KubeObject<{ volumeName?: string }>>(VOLUME_CLAIM, {
    namespace: stack.namespace,
    labels: { 'cnpg.io/cluster': `${stack.name}-pg` },
  });
  const names = claims.flatMap(({ spec }) => spec.volumeName || []);
  const volumes = await Promise.all(names.map((name) => kube.get<Volume>(VOLUME, { name })));
  return volumes.filter((volume) => volume !== undefined);
}

const isHeld = ({ object }: Existing): boolean =>
  object.metadata.finalizers?.includes(KEEP_DATABASE) ?? false;

async function observe(at: Installation): Promise<DatabaseGuard & { writes: (() => Promise<unknown>)[] }> {
  const databases = await databasesOf(at);
  const [own] = databases;
  if (!own) return { exists: false, behind: [], writes: [] };
  const isAtHome = own.kube === at.kube && own.object.metadata.namespace === at.stack.home;
  const home = isAtHome ? await at.kube.get(NAMESPACE, { name: at.stack.home }) : undefined;
  const facts = {
    databases: databases.map(({ object }) => object),
    homeIsGoing: !!home?.metadata.deletionTimestamp,
  };
  const ownership = await ownershipAt(at);
  const hold = holdsDatabase(ownership, facts);

  const changes = new Map<string, () => Promise<unknown>>();
  for (const volume of await untracked(() => volumesOf(at))) {
    const patch = volumePatch(volume, dropsDatabase(ownership, facts));
    if (patch)
      changes.set(describe(VOLUME, volume.metadata), () =>
        at.target.kube.patch(VOLUME, volume.metadata, patch),
      );
  }
  for (const database of databases) {
    const { type, kube, object } = database;
    if (isHeld(database) === hold || (hold && object.metadata.deletionTimestamp)) continue;
    changes.set(describe(type, object.metadata), () =>
      setFinalizer(kube, { type, name: object.metadata }, KEEP_DATABASE, hold),
    );
  }
  const held = hold && facts.homeIsGoing ? databases.find(isHeld) : undefined;
  return {
    exists: true,
    behind: [...changes.keys()],
    held: held && describe(held.type, held.object.metadata),
    writes: [...changes.values()],
  };
}

export async function observeDatabaseGuard(at: Installation): Promise<DatabaseGuard> {
  const { writes, ...guard } = await observe(at);
  return guard;
}

export async function guardDatabase(at: Installation): Promise<void> {
  for (const write of (await observe(at)).writes) await write();
}
