import { SECRET } from '../../src/api/builtin.ts';
import { wait } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import type { Settings } from '../../src/api/zitadel/settings.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { requireSecret, type SecretKey } from '../../src/clients/kube/secrets.ts';
import { issuerOf, readWorkerFile, type Connection } from '../../src/clients/zitadel/credentials.ts';
import { INSTANCE_HOST, type Endpoint } from '../../src/clients/zitadel/endpoint.ts';
import { stackConnection } from '../authstack/connection.ts';

export const keySecretOf = ({
  jwtSecretName: name,
  jwtSecretNamespace,
  jwtSecretKey,
}: Settings): SecretKey => ({
  name,
  namespace: jwtSecretNamespace,
  key: jwtSecretKey || `${name}.json`,
});

/** Read anew each time, so that a rotated key or authority is used at once. */
export async function connectionOf(kube: Kube, settings: Settings): Promise<Connection> {
  const [namespace, name] = settings.authStack?.split('/') ?? [];
  if (name) return stackConnection(kube, { namespace, name });

  const { zitadelDomain, zitadelPort, zitadelInsecure, zitadelCaFile, externalDomain } = settings;
  if (!zitadelDomain)
    throw wait(
      'NotConfigured',
      'The worker knows of no Zitadel. Start it with --zitadel-domain or --auth-stack.',
    );

  const endpoint: Endpoint = {
    url: new URL(`${zitadelInsecure ? 'http' : 'https'}://${zitadelDomain}:${zitadelPort}`).origin,
    ca: zitadelCaFile ? await readWorkerFile(zitadelCaFile, '--zitadel-ca-file') : undefined,
    headers: externalDomain ? { [INSTANCE_HOST]: externalDomain } : {},
  };
  const secret = keySecretOf(settings);
  const keyFile = await requireSecret(kube, secret, "the key of the worker's service account");
  return {
    endpoint,
    credential: { type: 'jwtProfile', keyFile, issuer: issuerOf(endpoint) },
    origin: describe(SECRET, secret),
  };
}
