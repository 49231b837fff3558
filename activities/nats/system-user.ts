// The creds with which the worker manages a system's accounts.
import { SECRET } from '../../src/api/builtin.ts';
import { DEFAULT_KEY, SECRET_TYPE } from '../../src/api/nats/kinds.ts';
import type { NatsCluster } from '../../src/api/nats/system-schema.ts';
import { timeOf } from '../../src/api/nats/time.ts';
import { wait } from '../../src/api/problem.ts';
import { describe, pathOf } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import { parseCreds } from '../../src/clients/nats/jwt.ts';
import type { Login } from '../../src/plan/credential-list.ts';
import { legacySpec, type Legacy } from './factories.ts';

export async function systemUserOf(
  kube: Kube,
  spec: NatsCluster['spec'],
  namespace?: string,
): Promise<Login> {
  const { name, key } = spec.systemAccountUserCredsSecretRef;
  const where = { namespace, name, key: key || DEFAULT_KEY };
  const creds = parseCreds(await requireSecret(kube, where, "the system user's creds"));
  if (!creds)
    throw wait(
      'InvalidKey',
      `The key "${where.key}" of ${describe(SECRET, where)} is not a creds file. Correct it.`,
    );
  const { sub: id, iat, exp } = creds.claims;
  const [issuedAt, expiresAt] = [iat, exp].map((seconds) => (seconds ? timeOf(seconds) : undefined));
  return { id, secret: pathOf(where), issuedAt, expiresAt };
}

/** NATS_URL may be there only for Systems, which name their own Secrets. */
export async function legacyUserOf(kube: Kube, legacy: Legacy): Promise<Login | undefined> {
  const { url, namespace } = legacy;
  const labels = { [SECRET_TYPE]: 'system-account-user-creds' };
  if (!url || !namespace || (await kube.list(SECRET, { namespace, labels })).length === 0) return undefined;
  return systemUserOf(kube, await legacySpec(kube, legacy), namespace);
}
