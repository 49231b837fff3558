import { readFileSync } from 'node:fs';
import { connect, credsAuthenticator } from '@nats-io/transport-node';
import { readJson, statePath } from '../../sandbox/folder.ts';
import type { Sandbox } from '../../sandbox/index.ts';
import { clusterManifests, type Operator } from '../../sandbox/nats/operator.ts';
import { SECRET } from '../../src/api/builtin.ts';
import type { Kind } from '../../src/api/kind.ts';
import { ACCOUNT, CREDS_KEY, NATS_CLUSTER, USER } from '../../src/api/nats/kinds.ts';
import { PROVIDER_CONFIG } from '../../src/api/provider/kinds.ts';
import { kindsWith } from '../../src/api/provider/objects/index.ts';
import { manifest, type Resource } from '../../src/api/resource.ts';
import { OIDC_APP, PROJECT } from '../../src/api/zitadel/kinds.ts';
import { Proxy } from '../e2e/zitadel/proxy.ts';
import { NatsRelay } from './counts.ts';
import type { Objects, Wanted } from './objects.ts';

export type ModuleName = 'zitadel' | 'provider' | 'nats';

/** The server behind a module, with the calls that reach it through a counting relay. */
export interface Outside {
  calls(): string[];
  /** What sends a controller through the relay, if it does not always go that way. */
  env: Record<string, string>;
  /** The objects that were made to reach it. */
  made: Omit<Wanted, 'spec'>[];
  close(): void;
}

/** A parent kind and a child kind whose credential can be tried. */
export interface Suite {
  module: ModuleName;
  kinds: [parent: Resource, child: Resource];
  childrenEach: number;
  parentSpec(name: string): object;
  childSpec(name: string, parent: string): object;
  prepare(sandbox: Sandbox, namespace: string): Promise<Outside>;
  isWrite(call: string): boolean;
  secretOf(child: string): string;
  accepts(sandbox: Sandbox, secret: Record<string, string>): Promise<boolean>;
}

const zitadel: Suite = {
  module: 'zitadel',
  kinds: [PROJECT, OIDC_APP],
  childrenEach: 10,
  parentSpec: () => ({}),
  childSpec: (name, project) => ({
    project,
    type: 'confidential',
    authMethod: 'basic',
    redirectUris: [`https://${name}.example/callback`],
    secretRef: { name },
  }),
  async prepare({ env }) {
    const proxy = await new Proxy(env.ZITADEL_URL!).start();
    return {
      calls: () => proxy.calls.map(({ method }) => method),
      env: { AUTHLOOM_ZITADEL_PORT: String(proxy.port) },
      made: [],
      close: () => proxy.stop(),
    };
  },
  isWrite: (call) => !/^(Get|List|\/)/.test(call),
  secretOf: (app) => app,
  async accepts({ env }, { client_id: id, client_secret: secret }) {
    const response = await fetch(`${env.ZITADEL_URL}/oauth/v2/introspect`, {
      method: 'POST',
      headers: { authorization: `Basic ${btoa(`${id}:${secret}`)}` },
      body: new URLSearchParams({ token: 'none' }),
    });
    await response.text();
    return response.ok;
  },
};

const providerConfigRef = { kind: PROVIDER_CONFIG.kind, name: 'bench' };

const provider: Suite = {
  ...zitadel,
  module: 'provider',
  kinds: kindsWith(['Project.project', 'Oidc.application']) as [Kind, Kind],
  parentSpec: (name) => ({ providerConfigRef, forProvider: { name } }),
  childSpec: (name, project) => ({
    providerConfigRef,
    writeConnectionSecretToRef: { name },
    forProvider: {
      name,
      projectIdRef: { name: project },
      redirectUris: [`https://${name}.example/callback`],
      grantTypes: ['OIDC_GRANT_TYPE_AUTHORIZATION_CODE'],
      responseTypes: ['OIDC_RESPONSE_TYPE_CODE'],
    },
  }),
  async prepare(sandbox, namespace) {
    const proxy = await new Proxy(sandbox.env.ZITADEL_URL!).start();
    const token = readFileSync(sandbox.env.ZITADEL_PAT_FILE!, 'utf8').trim();
    const credentials = JSON.stringify({
      domain: '127.0.0.1',
      port: proxy.port,
      insecure: true,
      access_token: token,
    });
    const name = { name: providerConfigRef.name, namespace };
    const spec = { credentials: { source: 'Secret', secretRef: { ...name, key: 'credentials' } } };
    await sandbox.apply([
      manifest(SECRET, name, { stringData: { credentials } }),
      manifest(PROVIDER_CONFIG, name, { spec }),
    ]);
    const made = [{ kind: PROVIDER_CONFIG, name: name.name }];
    return { calls: () => proxy.calls.map(({ method }) => method), env: {}, made, close: () => proxy.stop() };
  },
  accepts: (sandbox, secret) =>
    zitadel.accepts(sandbox, {
      client_id: secret['attribute.client_id']!,
      client_secret: secret['attribute.client_secret']!,
    }),
};

const nats: Suite = {
  module: 'nats',
  kinds: [ACCOUNT, USER],
  childrenEach: 9,
  parentSpec: () => ({ natsClusterRef: { name: 'bench' } }),
  childSpec: (name, accountName) => ({ accountName, permissions: { pub: { allow: [`${name}.>`] } } }),
  async prepare(sandbox, namespace) {
    const relay = new NatsRelay(new URL(sandbox.env.NATS_URL!));
    const operator = readJson<Operator>(statePath(sandbox.dir, 'nats', 'alpha', 'operator.json'))!;
    await sandbox.apply(
      clusterManifests({ name: 'bench', namespace }, { operator, url: await relay.start() }),
    );
    const made = [{ kind: NATS_CLUSTER, name: 'bench' }];
    return { calls: () => relay.calls, env: {}, made, close: () => undefined };
  },
  isWrite: (call) => /UPDATE|DELETE/.test(call),
  secretOf: (user) => `${user}-nats-user-creds`,
  accepts: ({ env }, secret) =>
    connect({
      servers: env.NATS_URL,
      authenticator: credsAuthenticator(Buffer.from(secret[CREDS_KEY] ?? '')),
    }).then(
      (connection) => connection.close().then(() => true),
      () => false,
    ),
};

export const SUITES = { zitadel, provider, nats };

/** Names are unique to the namespace, since a Project has none and Zitadel keeps what earlier runs made. */
export function family(suite: Suite, objects: Objects, label: string, children = suite.childrenEach) {
  const name = `${objects.namespace}-${label}`;
  return {
    parent: { kind: suite.kinds[0], name, spec: suite.parentSpec(name) },
    children: Array.from({ length: children }, (_, at): Wanted => {
      const child = `${name}-${at}`;
      return { kind: suite.kinds[1], name: child, spec: suite.childSpec(child, name) };
    }),
  };
}
