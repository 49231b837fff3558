import { SECRET } from '../../src/api/builtin.ts';
import type { Ref } from '../../src/api/kind.ts';
import { pathOf, type KubeObject, type Name } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { patchMetadata, retryOnConflict } from '../../src/clients/kube/update.ts';

export interface SecretHold {
  secret: Name;
  wanted: boolean;
  held: boolean;
  deletedAt?: string;
}

export const HELD_BY = 'authloom.io/held-by-';

/** Both a finalizer, which keeps the Secret, and a label, by which its holder finds it again. */
export const markOf = ({ uid }: Pick<Ref, 'uid'>): string => HELD_BY + uid;

export type HoldReads = { observeHeldSecrets(holder: Ref, wanted: Name[]): Promise<SecretHold[]> };
export type HoldEffects = Record<
  'holdSecret' | 'releaseSecret',
  (holder: Ref, secret: Name) => Promise<void>
>;

export function heldSecretActivities(kube: Kube): { reads: HoldReads; effects: HoldEffects } {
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
    reads: {
      async observeHeldSecrets(holder, wanted) {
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
      },
    },
    effects: {
      holdSecret: (holder, secret) => setHold(holder, secret, true),
      releaseSecret: (holder, secret) => setHold(holder, secret, false),
    },
  };
}
