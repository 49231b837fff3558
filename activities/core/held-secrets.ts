import { SECRET } from '../../src/api/builtin.ts';
import type { Ref } from '../../src/api/kind.ts';
import type { Plan } from '../../src/api/plan.ts';
import { pathOf, type KubeObject, type Name } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { patchMetadata, retryOnConflict } from '../../src/clients/kube/update.ts';
import { planHolds, type HoldSteps, type SecretHold } from '../../src/plan/held-secrets.ts';
import type { Effects } from './module.ts';

export const HELD_BY = 'authloom.io/held-by-';

/** Both a finalizer, which keeps the Secret, and a label, by which its holder finds it again. */
export const markOf = ({ uid }: Pick<Ref, 'uid'>): string => HELD_BY + uid;

async function observeHolds(kube: Kube, holder: Pick<Ref, 'uid'>, wanted: Name[]): Promise<SecretHold[]> {
  const named = await Promise.all(wanted.map((name) => kube.get(SECRET, name)));
  const marked = await kube.list(SECRET, { labels: { [markOf(holder)]: 'true' } });
  const secrets = new Map<string, KubeObject>();
  for (const secret of [...named, ...marked]) if (secret) secrets.set(pathOf(secret.metadata), secret);
  return [...secrets].map(([path, { metadata }]) => ({
    secret: { name: metadata.name, namespace: metadata.namespace },
    wanted: wanted.some((name) => pathOf(name) === path),
    held: metadata.finalizers?.includes(markOf(holder)) ?? false,
    deletedAt: metadata.deletionTimestamp,
  }));
}

/**
 * Keeps Secrets until those who need them to clean up are gone, and releases any that are no longer wanted. The module
 * needs to get, list, watch and patch Secrets.
 */
export async function planHeldSecrets(
  kube: Kube,
  holder: KubeObject,
  wanted: Name[],
  { cleanupPending = false } = {},
): Promise<Plan> {
  return planHolds(await observeHolds(kube, holder.metadata, wanted), { cleanupPending, now: Date.now() });
}

export function holdEffects(kube: Kube): Effects<HoldSteps> {
  const setHold = (holder: Ref, name: Name, held: boolean): Promise<void> =>
    retryOnConflict(async () => {
      const secret = await kube.get(SECRET, name);
      if (!secret || (held && secret.metadata.deletionTimestamp)) return;
      const mark = markOf(holder);
      const others = (secret.metadata.finalizers ?? []).filter((finalizer) => finalizer !== mark);
      const changes = {
        finalizers: held ? [...others, mark] : others,
        labels: { [mark]: held ? 'true' : null },
      };
      await patchMetadata(kube, SECRET, secret, changes);
    });
  return {
    holdSecret: (holder, secret) => setHold(holder, secret, true),
    releaseSecret: (holder, secret) => setHold(holder, secret, false),
  };
}
