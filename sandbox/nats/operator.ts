import { join } from 'node:path';
import { SECRET } from '../../src/api/builtin.ts';
import { ALLOWED_NAMESPACES } from '../../src/api/kind.ts';
import { NO_NATS_LIMITS } from '../../src/api/nats/claims.ts';
import { DEFAULT_KEY, NATS_CLUSTER, SECRET_TYPE } from '../../src/api/nats/kinds.ts';
import { manifest, type Manifest, type Name } from '../../src/api/resource.ts';
import { secretData } from '../../src/clients/kube/secrets.ts';
import { formatCreds, issueCreds, signJwt } from '../../src/clients/nats/jwt.ts';
import { createKey } from '../../src/clients/nats/keys.ts';
import { limitsOf } from '../../src/plan/nats/limits.ts';

/** What nsc would set up for a new system. */
export interface Operator {
  jwt: string;
  /** Two, so that a rotation can be tried. */
  signingSeeds: [string, string];
  systemAccount: string;
  systemAccountJwt: string;
  systemCreds: string;
}

/** A strict operator takes nothing that is signed with an identity key: its own, or an account's root key. */
export function createOperator(name: string, { strict = false } = {}): Operator {
  const [identity, first, second] = [createKey('operator'), createKey('operator'), createKey('operator')];
  const system = createKey('account');
  const operator = {
    signing_keys: [first.publicKey, second.publicKey],
    system_account: system.publicKey,
    strict_signing_key_usage: strict || undefined,
  };
  const account = {
    sub: system.publicKey,
    name: 'SYS',
    nats: { limits: limitsOf({ jetStreamEnabled: false }) },
  };
  const user = { name: 'sys', nats: { ...NO_NATS_LIMITS, issuer_account: system.publicKey } };
  const systemSigner = createKey('account');
  const signers = { signing_keys: [systemSigner.publicKey] };
  return {
    jwt: signJwt('operator', { sub: identity.publicKey, name, nats: operator }, identity),
    signingSeeds: [first.seed, second.seed],
    systemAccount: system.publicKey,
    systemAccountJwt: signJwt('account', { ...account, nats: { ...account.nats, ...signers } }, first),
    systemCreds: formatCreds(issueCreds(user, createKey('user'), systemSigner)),
  };
}

export interface ServerOptions {
  port: number;
  dir: string;
  allowDelete?: boolean;
  /** Merged into the `jetstream` block. False leaves JetStream off. */
  jetstream?: object | false;
  /** Merged into the `resolver` block. */
  resolver?: object;
}

/** nats-server reads JSON as its own format. */
export function serverConfig(
  operator: Operator,
  { port, dir, allowDelete = true, jetstream = {}, resolver }: ServerOptions,
): string {
  const config = {
    listen: `127.0.0.1:${port}`,
    operator: operator.jwt,
    system_account: operator.systemAccount,
    // On a busy machine, a login can outlast the default of two seconds.
    authorization: { timeout: 20 },
    jetstream: jetstream && { store_dir: dir, ...jetstream },
    resolver: { type: 'full', dir: join(dir, 'jwt'), allow_delete: allowDelete, ...resolver },
    resolver_preload: { [operator.systemAccount]: operator.systemAccountJwt },
  };
  return Object.entries(config)
    .map(([key, value]) => `${key}: ${JSON.stringify(value, null, 2)}\n`)
    .join('');
}

interface ClusterOptions {
  operator: Operator;
  url: string;
  /** The Secrets are also found by their labels. */
  legacy?: boolean;
  /** The other namespaces that may have accounts on it. */
  allowed?: string;
}

/** A NatsCluster and its two Secrets. */
export function clusterManifests(
  { name, namespace }: Name,
  { operator, url, legacy = false, allowed }: ClusterOptions,
): Manifest[] {
  const secret = (suffix: string, type: string, value: string): Manifest =>
    manifest(
      SECRET,
      { name: `${name}-${suffix}`, namespace, labels: legacy ? { [SECRET_TYPE]: type } : undefined },
      { data: secretData({ [DEFAULT_KEY]: value }) },
    );
  const key = secret('operator-key', 'operator-sign', operator.signingSeeds[0]);
  const creds = secret('system-creds', 'system-account-user-creds', operator.systemCreds);
  const spec = {
    url,
    operatorSigningKeySecretRef: { name: key.metadata.name, key: DEFAULT_KEY },
    systemAccountUserCredsSecretRef: { name: creds.metadata.name, key: DEFAULT_KEY },
  };
  const annotations = allowed === undefined ? undefined : { [ALLOWED_NAMESPACES]: allowed };
  return [key, creds, manifest(NATS_CLUSTER, { name, namespace, annotations }, { spec })];
}
