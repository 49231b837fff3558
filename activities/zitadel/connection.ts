import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import { SECRET } from '../../src/api/builtin.ts';
import { isLocalHost } from '../../src/api/hosts.ts';
import { wait } from '../../src/api/problem.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import type { Settings } from '../../src/api/zitadel/settings.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { requireSecret, type SecretKey } from '../../src/clients/kube/secrets.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { readWorkerFile, type Connection } from '../../src/clients/zitadel/credentials.ts';
import { INSTANCE_HOST, type Endpoint } from '../../src/clients/zitadel/endpoint.ts';
import { ADMIN_PASSWORD_SECRET, stackOf } from '../../src/plan/authstack/stack.ts';
import { stackConnection } from '../core/stack-connection.ts';

export function keySecretOf({ jwtSecretName: name, jwtSecretNamespace, jwtSecretKey }: Settings): SecretKey {
  return { name, namespace: jwtSecretNamespace, key: jwtSecretKey || `${name}.json` };
}

/** The Secrets of this cluster that the worker logs in with, or that its stack was set up with. */
export async function reservedSecrets(kube: Kube, settings: Settings): Promise<Name[]> {
  const [home, stackName] = settings.authStack?.split('/') ?? [];
  const object = stackName
    ? await untracked(() => kube.get<AuthStack>(AUTH_STACK, { namespace: home, name: stackName }))
    : undefined;
  const own = keySecretOf(settings);
  if (!object) return [own];
  const stack = stackOf(object);
  const { namespace = stack.namespace, kubeconfig } = object.status?.site ?? {};
  if (kubeconfig) return [own, kubeconfig];
  const names = [
    stack.admin,
    stack.patSecret,
    stack.loginSecret,
    stack.masterkeySecret,
    ADMIN_PASSWORD_SECRET,
  ];
  return [own, ...names.map((name) => ({ name, namespace }))];
}

/** Read anew each time, so that a rotated key or authority is used at once. */
export async function connectionOf(kube: Kube, settings: Settings): Promise<Connection> {
  const [namespace, name] = settings.authStack?.split('/') ?? [];
  if (name) return stackConnection(kube, { namespace, name });

  const { zitadelDomain, zitadelPort, zitadelInsecure, zitadelCaFile, externalDomain } = settings;
  const remedy = 'Start it with --zitadel-domain or --auth-stack.';
  if (!zitadelDomain) throw wait('NotConfigured', `The worker knows of no Zitadel. ${remedy}`);

  const plaintext = zitadelInsecure ?? (!zitadelCaFile && isLocalHost(zitadelDomain));
  const endpoint: Endpoint = {
    url: new URL(`${plaintext ? 'http' : 'https'}://${zitadelDomain}:${zitadelPort}`).origin,
    ca: zitadelCaFile ? await readWorkerFile(zitadelCaFile, '--zitadel-ca-file') : undefined,
    headers: externalDomain ? { [INSTANCE_HOST]: externalDomain } : {},
  };
  const secret = keySecretOf(settings);
  const keyFile = await requireSecret(kube, secret, "the key of the worker's service account");
  const credential = { type: 'jwtProfile', keyFile } as const;
  return { endpoint, credential, origin: describe(SECRET, secret) };
}
