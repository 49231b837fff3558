import type { Kind } from '../../src/api/kind.ts';
import { SMTP_CONFIG, TRUSTED_DOMAIN } from '../../src/api/provider/kinds.ts';
import { describe, pathOf, type KubeObject, type Name } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';

export interface User {
  name: string;
  deleting: boolean;
}

const WRITERS = [TRUSTED_DOMAIN, SMTP_CONFIG];

/** The objects that use a ProviderConfig. With `keep`, which may look at their status, each change wakes the reader. */
export async function usersOf(
  kube: TrackedKube,
  config: Name,
  kinds: Kind[] = WRITERS,
  keep?: (kind: Kind, user: KubeObject) => boolean,
): Promise<User[]> {
  const query = {
    namespace: config.namespace,
    where: { providerConfig: pathOf(config) },
    membersOnly: !keep,
  };
  const lists = kinds.map(async (kind) =>
    ((await unlessUnserved(kube.list(kind, query))) ?? [])
      .filter((user) => keep?.(kind, user) ?? true)
      .map(({ metadata }) => ({
        name: describe(kind, metadata),
        deleting: metadata.deletionTimestamp !== undefined,
      })),
  );
  return (await Promise.all(lists)).flat();
}
