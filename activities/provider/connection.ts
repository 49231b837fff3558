import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { SECRET } from '../../src/api/builtin.ts';
import type { Kind } from '../../src/api/kind.ts';
import { stall, type Problem } from '../../src/api/problem.ts';
import { configPathOf, providerConfigOf, secretOf } from '../../src/api/provider/kinds.ts';
import type { ConfigRef, Managed, ProviderConfig } from '../../src/api/provider/schema.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import { conceal } from '../../src/clients/secrecy.ts';
import { sharedRead } from '../../src/clients/shared-reads.ts';
import { parseCredentials, readWorkerFile, type Connection } from '../../src/clients/zitadel/credentials.ts';
import type { Admin } from '../../src/clients/zitadel/smtp.ts';
import { ZitadelPool, type Zitadel } from '../../src/clients/zitadel/zitadel.ts';
import { configMissing, type NamedConfig } from '../../src/plan/provider/config-use.ts';

/** What the planners and effects of every kind are given. */
export interface Services {
  kube: TrackedKube;
  connector: Connector;
  cluster: string;
  inUse(kind: Kind): boolean;
}

type ConfigUser = Pick<Managed, 'spec'> & { metadata: Name };

export async function connectionOf(kube: TrackedKube, config: ProviderConfig): Promise<Connection> {
  const { source, env, fs } = config.spec.credentials;
  const [named, secret] = [describe(config, config.metadata), secretOf(config)];
  const options = { mayReadFiles: !config.metadata.namespace };
  const invalid = (cause: string): Problem => stall('InvalidCredentials', `${named} ${cause}`);

  if (secret?.namespace) {
    const json = await requireSecret(kube, secret, `the credentials of ${named}`);
    return parseCredentials(json, describe(SECRET, secret), options);
  }
  if (!options.mayReadFiles && (source === 'Environment' || source === 'Filesystem'))
    throw invalid(
      `would read the worker's own ${source.toLowerCase()}. Use a Secret, or a ClusterProviderConfig.`,
    );
  if (source === 'Environment' && env) {
    const json = process.env[env.name];
    if (!json) throw invalid(`names the variable ${env.name}, which the worker does not have. Set it.`);
    return parseCredentials(conceal(json), `the variable ${env.name}`, options);
  }
  if (source === 'Filesystem' && fs)
    return parseCredentials(conceal(await readWorkerFile(fs.path, named)), `the file ${fs.path}`, options);
  throw invalid('names no credentials. Set spec.credentials.source to Secret, with a complete secretRef.');
}

/** Reaches Zitadel through the ProviderConfig that an object names. The credentials are read anew each time. */
export class Connector {
  readonly pool = new ZitadelPool();

  constructor(private readonly kube: TrackedKube) {}

  async configOf({ spec, metadata }: ConfigUser): Promise<NamedConfig> {
    const { kind, name } = providerConfigOf(spec.providerConfigRef, metadata.namespace);
    return { kind, name, config: await this.kube.get<ProviderConfig>(kind, name) };
  }

  async open(config: ProviderConfig): Promise<Zitadel> {
    const { endpoint, credential, origin } = await connectionOf(this.kube, config);
    return this.pool.connect(endpoint, credential, origin);
  }

  async connect(user: ConfigUser): Promise<Zitadel> {
    const via = await this.configOf(user);
    if (!via.config) throw configMissing(via);
    return this.open(via.config);
  }

  async admin(providerConfigRef: ConfigRef, metadata: Name): Promise<Admin> {
    return (await this.connect({ metadata, spec: { providerConfigRef } })).service(AdminServiceDefinition);
  }

  /** In the sweep, the objects of one ProviderConfig share the answer for `what`. */
  async read<T>(user: Managed, what: string, ask: (zitadel: Zitadel) => Promise<T>): Promise<T> {
    const zitadel = await this.connect(user);
    return sharedRead(`provider ${configPathOf(user)} ${what}`, () => ask(zitadel));
  }
}
