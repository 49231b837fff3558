import { SECRET } from '../../src/api/builtin.ts';
import type { Kind } from '../../src/api/kind.ts';
import { stall, wait } from '../../src/api/problem.ts';
import { SERVER_REMOVED, providerConfigOf } from '../../src/api/provider/kinds.ts';
import type { Managed, ProviderConfig } from '../../src/api/provider/schema.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { requireSecret, type SecretKey } from '../../src/clients/kube/secrets.ts';
import { conceal } from '../../src/clients/secrecy.ts';
import { parseCredentials, readWorkerFile, type Connection } from '../../src/clients/zitadel/credentials.ts';
import type { Zitadel, ZitadelPool } from '../../src/clients/zitadel/zitadel.ts';
import type { Use } from '../../src/plan/consent.ts';
import { UNINSTALLED, sawUninstall } from '../../src/plan/provider/ownership.ts';

/** A namespaced ProviderConfig reads only its own namespace, whatever it names. */
export function secretOf({ metadata, spec: { credentials } }: ProviderConfig): SecretKey | undefined {
  const ref = credentials.source === 'Secret' ? credentials.secretRef : undefined;
  return ref && { ...ref, namespace: metadata.namespace ?? ref.namespace };
}

export const goesWithItsServer = ({ metadata }: ProviderConfig): boolean =>
  metadata.deletionTimestamp !== undefined && metadata.annotations?.[SERVER_REMOVED] === 'true';

export async function connectionOf(kube: Kube, kind: Kind, config: ProviderConfig): Promise<Connection> {
  const named = describe(kind, config.metadata);
  const { source, env, fs } = config.spec.credentials;
  const options = { mayReadFiles: !kind.namespaced };

  const secret = secretOf(config);
  if (secret?.namespace) {
    const json = await requireSecret(kube, secret, `the credentials of ${named}`);
    return parseCredentials(json, describe(SECRET, secret), options);
  }
  if (kind.namespaced && (source === 'Environment' || source === 'Filesystem')) {
    throw stall(
      'InvalidCredentials',
      `${named} would read the worker's own ${source.toLowerCase()}. Use a Secret, or a ClusterProviderConfig.`,
    );
  }
  if (source === 'Environment' && env) {
    const json = process.env[env.name];
    if (!json)
      throw stall(
        'InvalidCredentials',
        `${named} names the variable ${env.name}, which the worker does not have. Set it.`,
      );
    return parseCredentials(conceal(json), `the variable ${env.name}`, options);
  }
  if (source === 'Filesystem' && fs) {
    return parseCredentials(conceal(await readWorkerFile(fs.path, named)), `the file ${fs.path}`, options);
  }
  throw stall(
    'InvalidCredentials',
    `${named} names no credentials. Set spec.credentials.source to Secret, with a complete secretRef.`,
  );
}

/** Reaches Zitadel through the ProviderConfig that an object names. The credentials are read anew each time. */
export class Connector {
  constructor(
    private readonly kube: Kube,
    private readonly pool: ZitadelPool,
  ) {}

  async connect(consumer: Managed): Promise<Zitadel> {
    const { kind, name, config } = await this.configOf(consumer);
    if (!config) {
      throw wait(
        'ProviderConfigMissing',
        `${describe(kind, name)} does not exist. Create it, or correct providerConfigRef.`,
      );
    }
    return this.connectWith(kind, config);
  }

  async connectWith(kind: Kind, config: ProviderConfig): Promise<Zitadel> {
    const { endpoint, credential, origin } = await connectionOf(this.kube, kind, config);
    return this.pool.connect(endpoint, credential, origin);
  }

  /** True once the AuthStack behind the ProviderConfig has uninstalled its Zitadel, and both are being deleted. */
  async serverRemoved(consumer: Managed): Promise<boolean> {
    const { config } = await this.configOf(consumer);
    return config ? goesWithItsServer(config) : sawUninstall(consumer);
  }

  /** A ProviderConfig that is being deleted has been given up, and serves only clean-up. */
  async requireLiveConfig(consumer: Managed): Promise<void> {
    const { kind, name, config } = await this.configOf(consumer);
    const named = describe(kind, name);
    if (config ? goesWithItsServer(config) : sawUninstall(consumer))
      throw wait(
        UNINSTALLED,
        `The Zitadel behind ${named} was uninstalled. Install it again, or delete this object.`,
      );
    if (config?.metadata.deletionTimestamp)
      throw wait(
        'ProviderConfigDeleting',
        `${named} is being deleted. Name another one, or delete this object.`,
      );
  }

  /** Undefined unless the consumer goes through a ClusterProviderConfig. */
  async useOf(consumer: Managed): Promise<Use | undefined> {
    const { kind, config } = await this.configOf(consumer);
    if (!config || kind.namespaced) return undefined;
    return {
      user: consumer,
      type: kind,
      shared: config.metadata,
      home: secretOf(config)?.namespace,
      served: false,
    };
  }

  private async configOf({
    spec,
    metadata,
  }: Managed): Promise<{ kind: Kind; name: Name; config?: ProviderConfig }> {
    const { kind, name } = providerConfigOf(spec.providerConfigRef, metadata.namespace);
    return { kind, name, config: await this.kube.get<ProviderConfig>(kind, name) };
  }
}
