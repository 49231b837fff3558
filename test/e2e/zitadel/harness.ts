import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect } from '@jest/globals';
import { NAMESPACE } from '../../../src/api/builtin.ts';
import { ADOPT, ALLOWED_NAMESPACES, type Kind } from '../../../src/api/kind.ts';
import { conditionOf, manifest } from '../../../src/api/resource.ts';
import { ROTATE_AT, ROTATE_OVERLAP } from '../../../src/api/rotation.ts';
import * as kinds from '../../../src/api/zitadel/kinds.ts';
import { definitions } from '../../../src/api/zitadel/schema.ts';
import { Cluster, unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { Team } from '../../support/teams.ts';
import { TestWorker } from '../../support/worker.ts';
import { access, handMadeProject, rememberInstancePolicies } from './api.ts';
import { Proxy } from './proxy.ts';

export const KINDS = definitions.map(({ kind }) => kind);
export const cluster = new Cluster(sandbox.kube);
export const adminKey = readFileSync(sandbox.env.ZITADEL_KEY_FILE!, 'utf8');

/** One resource, as a user edits it. */
export class Thing {
  constructor(
    readonly kind: Kind,
    readonly name: { name: string; namespace?: string },
    public spec: any,
    private readonly author: Cluster = cluster,
  ) {}

  private annotations: Record<string, string> = {};

  /** For the next `apply`; undefined removes one. */
  with(annotations: Record<string, string | undefined>) {
    this.annotations = JSON.parse(JSON.stringify({ ...this.annotations, ...annotations }));
    return this;
  }

  adopting() {
    return this.with({ [ADOPT]: 'true' });
  }

  /** Waits for the Warning that says what stays in Zitadel. */
  leftBehind() {
    return eventually(async () => {
      const events = await cluster.events(this.name);
      return events.find(({ type, reason }) => type === 'Warning' && reason === 'LeftBehind')
        .message as string;
    });
  }

  /** Applies the spec with these changes; undefined removes a field. */
  async apply(changes: object = {}) {
    this.spec = { ...this.spec, ...changes };
    await this.author.apply(this.kind, { ...this.name, annotations: this.annotations }, { spec: this.spec });
    return this;
  }

  /** Applies, waits for Ready, and gives the status. */
  async sync(changes: object = {}) {
    await this.apply(changes);
    return this.ready();
  }

  async ready() {
    return (await cluster.ready(this.kind, this.name)).status;
  }

  async reconcile() {
    return (await cluster.reconcile(this.kind, this.name)).status;
  }

  /** Waits for a pass to end so, and gives the message. */
  async is(state: 'Waiting' | 'Stalled' | 'Retrying', reason: string) {
    return conditionOf(await cluster.reaches(this.kind, this.name, state, reason), 'Ready')!.message;
  }

  async status() {
    return (await cluster.get(this.kind, this.name)).status;
  }

  /** Creates it as the replaced operator leaves it. It stays paused until `resume`. */
  async inherit(status: object) {
    const metadata = {
      ...this.name,
      finalizers: [this.kind.finalizer!],
      annotations: { 'authloom.io/paused': 'true' },
    };
    await cluster.kube.create(this.kind, manifest(this.kind, metadata, { spec: this.spec }));
    await cluster.kube.patch(this.kind, this.name, { status: { ...status, ready: true } }, 'status');
    return this;
  }

  resume() {
    return cluster.annotate(this.kind, this.name, { 'authloom.io/paused': null });
  }

  annotate(annotations: Record<string, string | null>) {
    return cluster.annotate(this.kind, this.name, annotations);
  }

  /** `options` are such as `;overlap=0`. */
  askToRotate(options = '') {
    return this.annotate({ [ROTATE_AT]: unique('now') + options });
  }

  /** Waits for the new credential to be stored, and gives the status. */
  async rotate(options = '') {
    const stored = async () => Object.values<any>((await this.status()).credentials ?? {})[0]?.id;
    const before = await stored();
    await this.askToRotate(options);
    await eventually(async () => {
      const told = conditionOf(await cluster.get(this.kind, this.name), 'Rotated');
      expect({ told, isNew: (await stored()) !== before }).toEqual({ told, isNew: true });
    });
    return this.ready();
  }

  /** Waits for the condition Rotated to have this reason, and gives its message. */
  async rotated(reason: string) {
    await cluster.condition(this.kind, this.name, 'Rotated', { reason });
    return conditionOf(await cluster.get(this.kind, this.name), 'Rotated')!.message;
  }

  async endOverlap() {
    await this.annotate({ [ROTATE_OVERLAP]: '0' });
    await this.rotated('Rotated');
    await this.annotate({ [ROTATE_OVERLAP]: null });
  }

  secretName(name = (this.spec.secretRef ?? this.spec.keySecretRef ?? this.spec.tokenSecretRef).name) {
    return { name, namespace: this.name.namespace };
  }

  secret(name?: string): Promise<any> {
    return cluster.secret(this.secretName(name));
  }

  startDeleting() {
    return cluster.kube.delete(this.kind, this.name);
  }

  remove() {
    return cluster.remove(this.kind, this.name);
  }
}

export const thing = (kind: Kind, spec: object, name = unique(kind.kind.toLowerCase())) =>
  new Thing(kind, { name }, spec);

/** A project that was made by hand, and then declared for every namespace to use. */
export async function openProject(orgId: string, roles: string[] = []) {
  const project = await handMadeProject(orgId, roles);
  await thing(kinds.PROJECT, { organizationId: orgId }, project.name)
    .with({ [ALLOWED_NAMESPACES]: '*' })
    .sync();
  return project;
}

/** Makes the resources of one namespace. Each Secret has its resource's name. */
export class Tenant {
  constructor(
    readonly namespace = unique('tenant'),
    private readonly author: Cluster = cluster,
  ) {}

  /** One that applies its resources with rights in its own namespace only. */
  static async team(prefix: string) {
    const team = await Team.create(prefix);
    return new Tenant(team.home, team);
  }

  thing(kind: Kind, spec: object, name = unique(kind.kind.toLowerCase())) {
    return new Thing(kind, { name, namespace: this.namespace }, spec, this.author);
  }

  app(project: string, spec: object = {}, name = unique('app')) {
    const usual = { type: 'confidential', authMethod: 'basic', redirectUris: ['https://a.example/cb'] };
    return this.thing(kinds.OIDC_APP, { project, ...usual, secretRef: { name }, ...spec }, name);
  }

  machine(spec: object = {}, name = unique('machine')) {
    return this.thing(
      kinds.MACHINE_USER,
      { username: name, name: 'Machine', keySecretRef: { name }, ...spec },
      name,
    );
  }

  token(spec: object, name = unique('token')) {
    return this.thing(kinds.PERSONAL_ACCESS_TOKEN, { tokenSecretRef: { name }, ...spec }, name);
  }

  appKey(spec: object, name = unique('key')) {
    return this.thing(kinds.APPLICATION_KEY, { keySecretRef: { name }, ...spec }, name);
  }

  async provider(spec: object = {}) {
    const name = unique('idp');
    const secret = { name, namespace: this.namespace };
    await cluster.putSecret(secret, { id: 'the-id', secret: `${name}-secret\n` });
    const from = {
      clientIdFromSecret: { ...secret, key: 'id' },
      clientSecretFromSecret: { ...secret, key: 'secret' },
    };
    return thing(kinds.IDENTITY_PROVIDER, { type: 'google', ...from, ...spec }, name);
  }
}

export async function discardAll() {
  for (const kind of KINDS) {
    const discard = async ({ metadata }: any) => {
      await cluster.kube.patch(kind, metadata, { metadata: { finalizers: null } });
      await cluster.kube.delete(kind, metadata);
    };
    await Promise.allSettled((await cluster.kube.list(kind)).map(discard));
  }
}

/** For one test file: a worker behind a proxy, two ordinary namespaces and a trusted one. */
export function useWorker({ start = true } = {}) {
  const [tenant, neighbour, trusted] = [new Tenant(), new Tenant(), new Tenant()];
  const keySecret = { name: 'worker-key', namespace: trusted.namespace };
  const proxy = new Proxy(access.url);
  const worker = new TestWorker(sandbox, ['zitadel']);
  let restorePolicies: () => Promise<unknown>;

  beforeAll(async () => {
    await Promise.all([proxy.start(), discardAll()]);
    restorePolicies = await rememberInstancePolicies();
    for (const { namespace } of [tenant, neighbour, trusted])
      await cluster.apply(NAMESPACE, { name: namespace });
    await cluster.putSecret(keySecret, { 'worker-key.json': adminKey });
    worker.env = {
      AUTHLOOM_ZITADEL_PORT: String(proxy.port),
      AUTHLOOM_JWT_SECRET_NAME: keySecret.name,
      AUTHLOOM_JWT_SECRET_NAMESPACE: keySecret.namespace,
      AUTHLOOM_TRUSTED_NAMESPACES: trusted.namespace,
    };
    if (start) await worker.start();
  });

  afterAll(async () => {
    await worker.close();
    proxy.stop();
    await Promise.all([discardAll(), restorePolicies()]);
    for (const { namespace } of [tenant, neighbour, trusted])
      await cluster.kube.delete(NAMESPACE, { name: namespace });
  });

  return { worker, proxy, tenant, neighbour, trusted, keySecret, restorePolicies: () => restorePolicies() };
}
