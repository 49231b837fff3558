import type { Kind } from '../../src/api/kind.ts';
import { SMTP_CONFIG, TRUSTED_DOMAIN } from '../../src/api/provider/kinds.ts';
import { describe, pathOf, type KubeObject, type Name } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import { holdsConfig } from '../../src/plan/provider/ownership.ts';

export interface User {
  name: string;
  deleting: boolean;
}

const WRITERS = [TRUSTED_DOMAIN, SMTP_CONFIG];

/** With `keep`, which may look at their status, every change of theirs wakes the reader. */
async function listUsers(
  kube: TrackedKube,
  config: Name,
  kinds: Kind[],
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

/** The objects that use a ProviderConfig. By default, those that write to Zitadel. */
export const usersOf = (kube: TrackedKube, config: Name, kinds: Kind[] = WRITERS): Promise<User[]> =>
  listUsers(kube, config, kinds);

/** The objects that still need a deleted ProviderConfig. */
export const holdersOf = (
  kube: TrackedKube,
  config: Name,
  facts: { serverRemoved: boolean },
): Promise<User[]> => listUsers(kube, config, WRITERS, (kind, user) => holdsConfig(kind, user, facts));
