// A ProviderConfig may log in with what a token or key resource has issued.
import { SECRET } from '../../../src/api/builtin.ts';
import { secretOf } from '../../../src/api/provider/kinds.ts';
import type { ManagedObject } from '../../../src/api/provider/managed-kind.ts';
import { kindsWith } from '../../../src/api/provider/objects/index.ts';
import type { ProviderConfig } from '../../../src/api/provider/schema.ts';
import type { Kube } from '../../../src/clients/kube/kube.ts';
import { controllerOf } from '../../../src/plan/provider/references.ts';

const LOGINS = ['AccessToken.user', 'Key.user'];

/** The resource that wrote its Secret. Undefined if the Secret is another's, and `gone` if either has been deleted. */
export async function loginOf(
  kube: Kube,
  config: ProviderConfig,
): Promise<ManagedObject | 'gone' | undefined> {
  const name = secretOf(config);
  if (!name?.namespace) return undefined;
  const secret = await kube.get(SECRET, name);
  if (!secret) return 'gone';
  const owner = controllerOf(secret);
  const type = kindsWith(LOGINS).find(({ kind }) => kind === owner?.kind);
  if (!owner || !type) return undefined;
  return (await kube.get<ManagedObject>(type, { name: owner.name, namespace: name.namespace })) ?? 'gone';
}
