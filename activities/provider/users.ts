import type { Kind } from '../../src/api/kind.ts';
import { SMTP_CONFIG, TRUSTED_DOMAIN } from '../../src/api/provider/kinds.ts';
import { describe, pathOf, type Name } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';

export interface User {
  name: string;
  deleting: boolean;
}

/** The objects that use a ProviderConfig. By default, those that need it to clean up. */
export async function usersOf(
  kube: TrackedKube,
  config: Name,
  kinds: Kind[] = [TRUSTED_DOMAIN, SMTP_CONFIG],
): Promise<User[]> {
  const query = { namespace: config.namespace, where: { providerConfig: pathOf(config) }, membersOnly: true };
  const lists = kinds.map(async (kind) =>
    ((await unlessUnserved(kube.list(kind, query))) ?? []).map(({ metadata }) => ({
      name: describe(kind, metadata),
      deleting: metadata.deletionTimestamp !== undefined,
    })),
  );
  return (await Promise.all(lists)).flat();
}
