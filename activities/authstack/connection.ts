import type { Kube } from '../../src/clients/kube/kube.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import { CA_FIELD, caIn, caSecretOf } from '../../src/plan/authstack/access.ts';
import type { Stack } from '../../src/plan/authstack/stack.ts';

export async function caOf(kube: Kube, stack: Stack): Promise<string | undefined> {
  const ca = caSecretOf(stack);
  return ca && caIn(await requireSecret(kube, ca, CA_FIELD), ca);
}
