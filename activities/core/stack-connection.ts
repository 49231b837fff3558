// The way to an AuthStack's Zitadel, for the modules and commands that call it as its admin.
import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import { SECRET } from '../../src/api/builtin.ts';
import { objectKey } from '../../src/api/fingerprint.ts';
import { Problem, waitFor } from '../../src/api/problem.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import { targetOf } from '../../src/clients/helm/target.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import { parseCredentials, type Connection } from '../../src/clients/zitadel/credentials.ts';
import { CA_FIELD, accessOf, caIn, caSecretOf, polled } from '../../src/plan/authstack/access.ts';
import { stackOf, type Stack } from '../../src/plan/authstack/stack.ts';

export interface InstalledStack {
  stack: Stack;
  /** The cluster that it is installed in. */
  target: Kube;
}

/** Waits until the stack has been installed. */
export async function installedStack(kube: Kube, name: Name): Promise<InstalledStack> {
  const object = await kube.get<AuthStack>(AUTH_STACK, name);
  const { site, installed } = object?.status ?? {};
  if (!object || !site || !installed) {
    const next = object
      ? 'is not installed yet. See its Ready condition'
      : 'does not exist. Create it, or correct the name';
    const message = `${describe(AUTH_STACK, name)} ${next}.`;
    throw waitFor(objectKey(AUTH_STACK, name), 'AuthStackNotReady', message);
  }
  return {
    stack: { ...stackOf(object), namespace: site.namespace },
    target: await targetOf(kube, site.kubeconfig),
  };
}

export async function connectionTo(kube: Kube, { stack, target }: InstalledStack): Promise<Connection> {
  const where = { namespace: stack.namespace, name: stack.patSecret, key: 'pat' };
  const secret = await requireSecret(target, where, "Zitadel's admin credential").catch((error: unknown) => {
    throw target !== kube && error instanceof Problem ? new Problem(polled(error.facts)) : error;
  });
  const ca = caSecretOf(stack);
  const fields = {
    ...accessOf(stack, ca && caIn(await requireSecret(kube, ca, CA_FIELD), ca)),
    access_token: secret,
  };
  return parseCredentials(JSON.stringify(fields), describe(SECRET, where), { mayReadFiles: false });
}

export const stackConnection = async (kube: Kube, name: Name): Promise<Connection> =>
  connectionTo(kube, await installedStack(kube, name));
