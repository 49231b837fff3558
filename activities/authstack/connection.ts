import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import { SECRET } from '../../src/api/builtin.ts';
import { stall, wait } from '../../src/api/problem.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import { parseCredentials, type Connection } from '../../src/clients/zitadel/credentials.ts';
import { accessOf, certificatesIn } from '../../src/plan/authstack/access.ts';
import { stackOf, type Stack } from '../../src/plan/authstack/stack.ts';
import { polledIfRemote, reach, type Target } from './target.ts';

/** The CA that `spec.providerConfig` names, as PEM. */
export async function caOf(kube: Kube, { spec, home }: Stack): Promise<string | undefined> {
  const ref = spec.providerConfig?.caSecretRef;
  if (!ref) return undefined;
  const where = { name: ref.name, namespace: home, key: ref.key || 'ca.crt' };
  const ca = certificatesIn(await requireSecret(kube, where, 'spec.providerConfig.caSecretRef'));
  if (ca) return ca;
  throw stall(
    'InvalidSpec',
    `${describe(SECRET, where)} has no PEM certificate under "${where.key}". Add one.`,
  );
}

export interface InstalledStack {
  stack: Stack;
  target: Target;
}

/** Waits until the stack has been installed. */
export async function installedStack(kube: Kube, name: Name): Promise<InstalledStack> {
  const object = await kube.get<AuthStack>(AUTH_STACK, name);
  const { site, installed } = object?.status ?? {};
  if (!object || !site || !installed) {
    const next = object
      ? 'is not installed yet. See its Ready condition'
      : 'does not exist. Create it, or correct the name';
    throw wait('AuthStackNotReady', `${describe(AUTH_STACK, name)} ${next}.`);
  }
  return {
    stack: { ...stackOf(object), namespace: site.namespace },
    target: await reach(kube, site.kubeconfig),
  };
}

/** The way to a stack's Zitadel as its admin, with the PAT or else with the machine key. */
export async function connectionTo(
  kube: Kube,
  { stack, target }: InstalledStack,
  using: 'pat' | 'key' = 'pat',
): Promise<Connection> {
  const { namespace, admin, patSecret } = stack;
  const where =
    using === 'pat'
      ? { namespace, name: patSecret, key: 'pat' }
      : { namespace, name: admin, key: `${admin}.json` };
  const secret = await requireSecret(target.kube, where, "Zitadel's admin credential").catch(
    (error: unknown) => {
      throw polledIfRemote(target, error);
    },
  );
  const fields = {
    ...accessOf(stack, await caOf(kube, stack)),
    [using === 'pat' ? 'access_token' : 'jwt_profile_json']: secret,
  };
  return parseCredentials(JSON.stringify(fields), describe(SECRET, where), { mayReadFiles: false });
}

export const stackConnection = async (kube: Kube, name: Name): Promise<Connection> =>
  connectionTo(kube, await installedStack(kube, name));
