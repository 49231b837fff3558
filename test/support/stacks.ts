import { randomBytes } from 'node:crypto';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { AUTH_STACK, PUSH_SECRET } from '../../src/api/authstack/kinds.ts';
import { CONFIG_MAP, NAMESPACE, SECRET } from '../../src/api/builtin.ts';
import type { State } from '../../src/api/run.ts';
import { FIRST_INSTANCE, merge, textAt } from '../../src/plan/authstack/values.ts';
import { Cluster, unique } from './cluster.ts';
import { openRuns } from './open-runs.ts';
import { sandbox } from './sandbox.ts';
import { freshDsn, installedZitadel, zitadelClient, zitadelFetch } from './zitadel.ts';

export const cluster = new Cluster(sandbox.kube);
export const PUBLISHED_PASSWORD = 'Password1!';
export const newSecret = () => randomBytes(16).toString('hex');

/** The label of a Namespace whose AuthStacks are served. */
export const SERVES_STACKS = { 'authloom.io/stacks': 'true' };

/** Values that keep the setup Job running for as long as the ConfigMap `hold` exists. */
export const HELD_SETUP = { setupJob: { podAnnotations: { 'sandbox.authloom.io/hold': 'hold' } } };

/** A keyword DSN of a new database. Its password comes last, and has an `@`. */
export const keywordDsn = () =>
  `host=postgres.sandbox.svc dbname=${unique('test')} user=zitadel password=p@ssword`;

/** An AuthStack with namespaces, input Secrets, a database and a push path of its own. */
export class TestStack {
  private static readonly all: TestStack[] = [];
  readonly home = unique('stack');
  readonly namespace = `${this.home}-install`;
  readonly ref = { name: 'identity', namespace: this.home };
  readonly observer = { name: 'identity-instance', namespace: this.home };
  readonly release = 'identity-zitadel';
  readonly pushPath = `push/${this.home}/zitadel-credentials`;
  readonly masterkey = newSecret();
  readonly databasePassword = newSecret();
  spec: any = {
    clusterName: this.home,
    namespace: this.namespace,
    domain: 'auth.example.com',
    firstInstance: { masterkey: { secretRef: { name: 'masterkey' } } },
    database: { external: { dsnSecretRef: { name: 'database' } } },
    providerConfig: { url: this.url },
  };

  /** `target` is the cluster that it is installed in. */
  constructor(readonly target = cluster) {
    TestStack.all.push(this);
  }

  /** Makes the namespaces and input Secrets, and not yet the AuthStack. */
  static async prepare(target = cluster, labels: object = SERVES_STACKS) {
    const stack = new TestStack(target);
    await cluster.apply(NAMESPACE, { name: stack.home, labels });
    await target.apply(NAMESPACE, { name: stack.namespace });
    await target.putSecret(stack.named('masterkey'), { masterkey: stack.masterkey });
    await target.putSecret(stack.named('database'), { dsn: freshDsn(stack.databasePassword) });
    return stack;
  }

  /** For afterAll, while the worker still runs. */
  static async removeAll() {
    const stacks = TestStack.all.splice(0);
    for (const stack of stacks) await stack.target.kube.delete(CONFIG_MAP, stack.named('hold'));
    await Promise.all(stacks.map((stack) => stack.remove()));
    for (const { home, namespace, target } of stacks) {
      await target.kube.delete(NAMESPACE, { name: namespace });
      await cluster.kube.delete(NAMESPACE, { name: home });
    }
  }

  get url() {
    return `http://${this.release}.${this.namespace}.svc:8080`;
  }

  /** The part of a spec that observes the instance through a ProviderConfig that Authloom builds. */
  get discovery() {
    return {
      instanceDiscovery: { enabled: true, providerConfigRef: { name: 'admin', kind: 'ProviderConfig' } },
      providerConfig: { create: true, url: this.url },
    };
  }

  /** An object in the install namespace. */
  named(name: string) {
    return { name, namespace: this.namespace };
  }

  /** Merges changes into the spec and applies it. `undefined` removes a field. */
  apply(...changes: object[]) {
    this.spec = merge(this.spec, ...(changes as any[]));
    return cluster.apply(AUTH_STACK, this.ref, { spec: this.spec });
  }

  get() {
    return cluster.get(AUTH_STACK, this.ref);
  }

  ready() {
    return cluster.ready(AUTH_STACK, this.ref).catch(async (error: Error) => {
      const pushes = await this.target.kube.list(PUSH_SECRET, { namespace: this.namespace });
      const shown = pushes.map(({ metadata, status }) => [metadata.name, metadata.annotations, status]);
      throw new Error(
        `Runs: ${await openRuns(this.home)}\nPushSecrets: ${JSON.stringify(shown)}\n${error.message}`,
      );
    });
  }

  /** Waits for this state, and gives what Ready says. */
  async says(state: State, reason: string): Promise<string> {
    const { status } = await cluster.reaches(AUTH_STACK, this.ref, state, reason);
    return status.conditions.find(({ type }: any) => type === 'Ready').message;
  }

  remove() {
    return cluster.remove(AUTH_STACK, this.ref);
  }

  /** Access to its Zitadel with the PAT in the chart's Secret. */
  zitadel() {
    const { release, namespace, spec } = this;
    const values = spec.overrideAllValues ?? spec.chartValues;
    const named = textAt(values, `${FIRST_INSTANCE}.Org.Machine.Machine.Username`);
    const admin = named ?? spec.firstInstance?.iamAdmin?.username;
    return installedZitadel({ release, namespace, domain: spec.domain, admin }, this.target.kube);
  }

  /** Asks Zitadel itself, which proves the token too. */
  async instanceId(token?: string) {
    const access = await this.zitadel();
    const instances = zitadelClient(InstanceServiceDefinition, { ...access, token: token ?? access.token });
    return (await instances.getInstance({})).instance!.id;
  }

  /** Whether the first human admin signs in with this password. */
  async signsIn(password: string | undefined) {
    const user = { loginName: `zitadel-admin@zitadel.${this.spec.domain}` };
    const body = JSON.stringify({ checks: { user, password: { password } } });
    const response = await zitadelFetch(await this.zitadel(), '/v2/sessions', { method: 'POST', body });
    const text = await response.text();
    if (response.status !== 201 && !text.includes('COMMAND-3M0fs'))
      throw new Error(`${response.status}: ${text}`);
    return response.ok;
  }

  async adminPassword() {
    return (await this.target.secret(this.named('zitadel-admin-password')))?.password;
  }

  /** The values of each copy that Authloom has made of the bootstrap credentials. */
  async backups() {
    const secrets = await this.target.kube.list(SECRET, { namespace: this.namespace });
    const copies = secrets.filter(({ metadata }) => metadata.name.startsWith(`${this.release}-credentials-`));
    return Promise.all(copies.map(({ metadata }) => this.target.secret(metadata)));
  }

  async credentials() {
    const names = ['iam-admin', 'iam-admin-pat', 'login-client'];
    return Promise.all(names.map((name) => this.target.secret(this.named(name))));
  }

  helm(...args: string[]) {
    const env = this.target === cluster ? undefined : { KUBECONFIG: sandbox.env.CONTROLPLANE_KUBECONFIG! };
    return sandbox.helm([...args, '--namespace', this.namespace], { env });
  }

  /** `1:deployed`, and so on. */
  async revisions() {
    const labels = { owner: 'helm', name: this.release };
    const records = await this.target.kube.list(SECRET, { namespace: this.namespace, labels });
    return records.map(({ metadata }) => `${metadata.labels!.version}:${metadata.labels!.status}`).sort();
  }
}
