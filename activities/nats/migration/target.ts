import { ALLOWED_NAMESPACES } from '../../../src/api/kind.ts';
import { ACCOUNT, BINDING, CREATED_FOR, NATS_CLUSTER, annotationOf } from '../../../src/api/nats/kinds.ts';
import type { Migration } from '../../../src/api/nats/migration-schema.ts';
import { stall, type Problem } from '../../../src/api/problem.ts';
import { manifest, type KubeObject } from '../../../src/api/resource.ts';
import { unlessUnserved } from '../../../src/clients/kube/kube.ts';
import { legacySpec } from '../factories.ts';
import { systemRefusal } from '../home.ts';
import { isSameTarget, nameOf, type System, type Target } from '../resolver.ts';
import type { Services } from '../services.ts';

export const targetOf = ({ resolver }: Services, { spec, metadata }: Migration): Target =>
  resolver.requireAllowed(resolver.targetOf(spec.to, metadata.namespace));

function requireCreatable({ legacy }: Services, target: Target): void {
  if (target.factory.kind === NATS_CLUSTER && target.namespace === legacy.namespace) return;
  throw stall(
    'InvalidSpec',
    `spec.createTarget makes a NatsCluster beside the legacy Secrets, in namespace ${legacy.namespace}. Correct spec.to.`,
  );
}

export async function createTarget(services: Services, migration: Migration): Promise<void> {
  const { kube, resolver, legacy } = services;
  const target = targetOf(services, migration);
  if (await resolver.lookUp(target)) return;
  await resolver.legacy.open();
  requireCreatable(services, target);
  const spec = await legacySpec(kube, legacy);
  // The team chooses the name, so it must not draw in the Accounts of others that wait for that name.
  const allowed = isSameTarget(target, resolver.defaultTarget) ? undefined : migration.metadata.namespace;
  const annotations = {
    [CREATED_FOR]: migration.metadata.uid,
    ...(allowed && { [ALLOWED_NAMESPACES]: allowed }),
  };
  const metadata = { name: target.name, namespace: target.namespace, annotations };
  await kube.create(NATS_CLUSTER, manifest(NATS_CLUSTER, metadata, { spec }));
}

/** The NatsClusters that it has made. Accounts that name one bind themselves as soon as it exists, and keep it. */
export async function unusedTargetsOf(
  { kube, legacy }: Services,
  { metadata }: Migration,
): Promise<KubeObject[]> {
  const clusters = await unlessUnserved(kube.list(NATS_CLUSTER, { namespace: legacy.namespace }));
  const unused = [];
  for (const cluster of clusters ?? []) {
    if (annotationOf(cluster, CREATED_FOR) !== metadata.uid || cluster.metadata.deletionTimestamp) continue;
    const bound = await kube.list(ACCOUNT, { labels: { [BINDING]: cluster.metadata.uid } });
    if (bound.length === 0) unused.push(cluster);
  }
  return unused;
}

export async function findTarget(services: Services, migration: Migration): Promise<System> {
  const { resolver } = services;
  const target = targetOf(services, migration);
  if (migration.spec.createTarget && migration.spec.dryRun && !(await resolver.lookUp(target))) {
    requireCreatable(services, target);
    return { ...resolver.legacy, uid: '', name: nameOf(target) };
  }
  const system = await resolver.find(target);
  if (system.deleting)
    throw stall('SystemMissing', `${system.name} is being deleted. Choose another target.`);
  return system;
}

/** A migration that had begun before anyone asked for consent may finish. */
export async function targetRefusal(migration: Migration, target: System): Promise<Problem | undefined> {
  const { phase, target: chosen } = migration.status ?? {};
  const hadBegun = chosen?.uid === target.uid && (phase === 'Running' || phase === 'Succeeded');
  return systemRefusal(migration, target, hadBegun) ?? target.refusal?.();
}
