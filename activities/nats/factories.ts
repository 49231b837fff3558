import { CONFIG_MAP, SECRET, type ConfigMap, type Secret } from '../../src/api/builtin.ts';
import { DEFAULT_KEY, NATS_CLUSTER, SECRET_TYPE, SYSTEM } from '../../src/api/nats/kinds.ts';
import type { NatsCluster } from '../../src/api/nats/system-schema.ts';
import { wait, type Problem } from '../../src/api/problem.ts';
import { describe, type KubeObject, type Resource } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { requireSecret, type SecretKey } from '../../src/clients/kube/secrets.ts';
import type { Endpoint, NatsPool } from '../../src/clients/nats/connection.ts';
import { parseCreds } from '../../src/clients/nats/jwt.ts';
import { parseKey } from '../../src/clients/nats/keys.ts';
import type { Provider } from '../../src/clients/nats/provider.ts';
import { NatsServer } from '../../src/clients/nats/server.ts';
import { consentTo, refusalOf, type Use } from '../../src/plan/consent.ts';
import { foreignUrlSourceOf } from '../../src/plan/nats/url-source.ts';

/** One back end: the kind that a reference names, and how an object of that kind becomes a provider. */
export interface ProviderFactory {
  kind: Resource;
  build(object: KubeObject): Promise<Provider>;
  /** Why the object may only be used to take access away, if so. */
  refusal?(object: KubeObject): Promise<Problem | undefined>;
}

export interface SystemSecrets {
  operatorKey: SecretKey;
  systemCreds: SecretKey;
}

export const LEGACY_NAME = 'the legacy system at NATS_URL';

export function secretsOf({ spec, metadata: { namespace } }: NatsCluster): SystemSecrets {
  const where = ({ name, key }: { name: string; key?: string }): SecretKey => ({
    name,
    namespace,
    key: key || DEFAULT_KEY,
  });
  return {
    operatorKey: where(spec.operatorSigningKeySecretRef),
    systemCreds: where(spec.systemAccountUserCredsSecretRef),
  };
}

/** A cluster's use of another namespace's Secret or ConfigMap, if it has one. */
export async function urlUseOf(kube: Kube, cluster: NatsCluster): Promise<Use | undefined> {
  const source = foreignUrlSourceOf(cluster);
  if (!source) return undefined;
  const { type, name, reached } = source;
  // An inherited use is that of one key, not of the others beside it.
  const user = reached ? cluster : { ...cluster, status: undefined };
  return { user, type, shared: (await kube.get(type, name))?.metadata ?? name, served: reached };
}

/** The three ways to describe a nats-server: a NatsCluster, a System, and labelled Secrets. */
export class ServerFactories {
  readonly all: ProviderFactory[];

  constructor(
    private readonly kube: Kube,
    private readonly pool: NatsPool,
    readonly legacy: { url?: string; namespace?: string },
  ) {
    this.all = [NATS_CLUSTER, SYSTEM].map((kind) => ({
      kind,
      build: async (object) => {
        const name = describe(kind, object.metadata);
        const url = kind === SYSTEM ? this.legacyUrl(name) : await this.urlOf(object as NatsCluster);
        return this.server({ name, url }, secretsOf(object as NatsCluster));
      },
      refusal: (object) => this.urlRefusal(object as NatsCluster),
    }));
  }

  private async urlRefusal(cluster: NatsCluster): Promise<Problem | undefined> {
    const use = await urlUseOf(this.kube, cluster);
    return use && consentTo(use) === 'Refused' ? refusalOf(use) : undefined;
  }

  async buildLegacy(): Promise<Provider> {
    const url = this.legacyUrl('An Account with no spec.natsClusterRef and no default cluster');
    return this.server({ name: LEGACY_NAME, url }, await this.legacySecrets());
  }

  async legacySecrets(): Promise<SystemSecrets> {
    const { namespace } = this.legacy;
    if (!namespace) throw wait('NoSystem', 'NATS_URL needs labelled Secrets. Set --nats-operator-namespace.');
    const only = async (type: string): Promise<SecretKey> => {
      const [secret, ...more] = await this.kube.list<Secret>(SECRET, {
        namespace,
        labels: { [SECRET_TYPE]: type },
      });
      if (secret && more.length === 0) return { name: secret.metadata.name, namespace, key: DEFAULT_KEY };
      throw wait(
        secret ? 'SecretAmbiguous' : 'NoSystem',
        `Namespace ${namespace} has ${secret ? 'several Secrets' : 'no Secret'} labelled ${SECRET_TYPE}=${type}. Keep exactly one, or set spec.natsClusterRef.`,
      );
    };
    return { operatorKey: await only('operator-sign'), systemCreds: await only('system-account-user-creds') };
  }

  private legacyUrl(needer: string): string {
    if (this.legacy.url) return this.legacy.url;
    throw wait('NoSystem', `${needer} needs the worker's NATS_URL. Set it, or use a NatsCluster.`);
  }

  private async urlOf(cluster: NatsCluster): Promise<string> {
    const { url = '', urlFrom } = cluster.spec;
    if (!urlFrom) return url;
    // Revocations and clean-up must still reach a server that has been in use.
    const refusal = foreignUrlSourceOf(cluster)?.reached ? undefined : await this.urlRefusal(cluster);
    if (refusal) throw refusal;
    const where = { ...urlFrom, namespace: urlFrom.namespace || cluster.metadata.namespace };
    if (urlFrom.kind === 'Secret') return requireSecret(this.kube, where, 'spec.urlFrom');
    const found = (await this.kube.get<ConfigMap>(CONFIG_MAP, where))?.data?.[where.key];
    if (found) return found;
    throw wait(
      'UrlMissing',
      `${describe(CONFIG_MAP, where)} (spec.urlFrom) has no value for the key "${where.key}". Add it.`,
    );
  }

  private async server(endpoint: Endpoint, secrets: SystemSecrets): Promise<Provider> {
    const read = async <T>(
      where: SecretKey,
      what: string,
      parse: (text: string) => T | undefined,
    ): Promise<T> => {
      const value = parse(await requireSecret(this.kube, where, `for ${endpoint.name}`));
      if (value) return value;
      throw wait(
        'InvalidKey',
        `The key "${where.key}" of ${describe(SECRET, where)} is not ${what}. Correct it.`,
      );
    };
    const operatorKey = await read(secrets.operatorKey, "an operator's seed (SO...)", (text) =>
      parseKey(text, 'operator'),
    );
    const systemUser = await read(secrets.systemCreds, "a creds file with a user's JWT and seed", parseCreds);
    return new NatsServer(this.pool, { ...endpoint, operatorKey, systemUser });
  }
}
