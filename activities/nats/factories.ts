import { SECRET } from '../../src/api/builtin.ts';
import { DEFAULT_KEY, NATS_CLUSTER, SECRET_TYPE, SYSTEM } from '../../src/api/nats/kinds.ts';
import type { NatsCluster } from '../../src/api/nats/system-schema.ts';
import { wait, type Problem } from '../../src/api/problem.ts';
import { describe, type KubeObject, type Resource } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import type { NatsPool } from '../../src/clients/nats/connection.ts';
import { bareUrlOf } from '../../src/clients/nats/endpoint.ts';
import { parseCreds } from '../../src/clients/nats/jwt.ts';
import { parseKey } from '../../src/clients/nats/keys.ts';
import type { Provider } from '../../src/clients/nats/provider.ts';
import { NatsServer, type ServerAccess } from '../../src/clients/nats/server.ts';
import { nodeRecordOf } from '../../src/plan/nats/nodes.ts';
import { urlWithheldFrom } from '../../src/plan/nats/system.ts';
import { endpointRefusal, tlsOf, urlOf, urlSourceOf } from './endpoint.ts';

/** One back end: the kind that a reference names, and how an object of that kind becomes a provider. */
export interface ProviderFactory {
  kind: Resource;
  build(object: KubeObject): Promise<Provider>;
  /** Why the object may only be used to take access away, if so. */
  refusal?(object: KubeObject): Promise<Problem | undefined>;
  /** The URL for the clients in a namespace, or why that namespace may not learn it. */
  clientUrl?(object: KubeObject, user: KubeObject): Promise<string | Problem>;
}

export interface Backends {
  factories: ProviderFactory[];
  buildLegacy(): Promise<Provider>;
  legacyClientUrl?(): Promise<string>;
}

/** The system at NATS_URL, and the namespace of its labelled Secrets. */
export interface Legacy {
  url?: string;
  namespace?: string;
}

type Spec = NatsCluster['spec'];
type SecretRef = Spec['operatorSigningKeySecretRef'];

export const LEGACY_NAME = 'the legacy system at NATS_URL';

function legacyUrl({ url }: Legacy, needer: string): string {
  if (url) return url;
  throw wait('NoSystem', `${needer} needs the worker's NATS_URL. Set it, or use a NatsCluster.`);
}

/** The legacy system, as a NatsCluster beside its Secrets would describe it. */
export async function legacySpec(kube: Kube, legacy: Legacy): Promise<Spec> {
  const url = legacyUrl(legacy, 'An Account with no spec.natsClusterRef and no default cluster');
  const { namespace } = legacy;
  if (!namespace) throw wait('NoSystem', 'NATS_URL needs labelled Secrets. Set --nats-operator-namespace.');
  async function only(type: string): Promise<SecretRef> {
    const [secret, ...more] = await kube.list(SECRET, { namespace, labels: { [SECRET_TYPE]: type } });
    if (secret && more.length === 0) return { name: secret.metadata.name, key: DEFAULT_KEY };
    throw wait(
      secret ? 'SecretAmbiguous' : 'NoSystem',
      `Namespace ${namespace} has ${secret ? 'several Secrets' : 'no Secret'} labelled ${SECRET_TYPE}=${type}. Keep exactly one, or set spec.natsClusterRef.`,
    );
  }
  return {
    url,
    operatorSigningKeySecretRef: await only('operator-sign'),
    systemAccountUserCredsSecretRef: await only('system-account-user-creds'),
  };
}

async function accessOf(kube: Kube, name: string, spec: Spec, namespace?: string): Promise<ServerAccess> {
  async function read<T>(ref: SecretRef, what: string, parse: (text: string) => T | undefined): Promise<T> {
    const where = { namespace, name: ref.name, key: ref.key || DEFAULT_KEY };
    const value = parse(await requireSecret(kube, where, `for ${name}`));
    if (value) return value;
    const message = `The key "${where.key}" of ${describe(SECRET, where)} is not ${what}. Correct it.`;
    throw wait('InvalidKey', message);
  }
  const { url = '', operatorSigningKeySecretRef: seed, systemAccountUserCredsSecretRef: creds } = spec;
  const operatorKey = await read(seed, "an operator's seed (SO...)", (text) => parseKey(text, 'operator'));
  const systemUser = await read(creds, "a creds file with a user's JWT and seed", parseCreds);
  return { name, url, operatorKey, systemUser };
}

/** The three ways to describe a nats-server: a NatsCluster, a System, and labelled Secrets. */
export function serverBackends(kube: Kube, pool: NatsPool, legacy: Legacy): Backends {
  const addressOf = async (kind: Resource, cluster: NatsCluster): Promise<{ name: string; url: string }> => {
    const name = describe(kind, cluster.metadata);
    return { name, url: kind === SYSTEM ? legacyUrl(legacy, name) : await urlOf(kube, cluster) };
  };
  const factories = [NATS_CLUSTER, SYSTEM].map((kind) => ({
    kind,
    async build(cluster: NatsCluster) {
      const { name, url } = await addressOf(kind, cluster);
      const access = await accessOf(kube, name, { ...cluster.spec, url }, cluster.metadata.namespace);
      return new NatsServer(pool, {
        ...access,
        tls: await tlsOf(kube, cluster),
        nodes: nodeRecordOf(cluster),
      });
    },
    refusal: (cluster: NatsCluster) => endpointRefusal(kube, cluster),
    clientUrl: async (cluster: NatsCluster, user: KubeObject) =>
      urlWithheldFrom(user, cluster, await urlSourceOf(kube, cluster)) ??
      bareUrlOf({ ...(await addressOf(kind, cluster)), tls: cluster.spec.tls && {} }),
  }));
  return {
    factories,
    buildLegacy: async () =>
      new NatsServer(
        pool,
        await accessOf(kube, LEGACY_NAME, await legacySpec(kube, legacy), legacy.namespace),
      ),
    legacyClientUrl: async () => bareUrlOf({ name: LEGACY_NAME, url: legacyUrl(legacy, LEGACY_NAME) }),
  };
}
