import { planFor } from '../../../activities/core/observe.ts';
import { accountActivities } from '../../../activities/nats/account.ts';
import { MigrationContext } from '../../../activities/nats/migration/context.ts';
import { Resolver } from '../../../activities/nats/resolver.ts';
import { userActivities } from '../../../activities/nats/user.ts';
import { NAMESPACE, SECRET } from '../../../src/api/builtin.ts';
import { refOf } from '../../../src/api/kind.ts';
import {
  ACCOUNT,
  ACCOUNT_ID,
  ACCOUNT_SIGNER,
  BINDING,
  MANAGED,
  MIGRATION,
  NATS_CLUSTER,
  SECRET_TYPE,
  USER,
  USER_ACCOUNT_ID,
  USER_ID,
} from '../../../src/api/nats/kinds.ts';
import { manifest, matchesLabels } from '../../../src/api/resource.ts';
import { secretData } from '../../../src/clients/kube/secrets.ts';
import { issueCreds } from '../../../src/clients/nats/jwt.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { claimsHashOf } from '../../../src/plan/nats/account-id.ts';
import { mergeFindings } from '../../../src/plan/plan.ts';
import { mergeConditions } from '../../../src/plan/status.ts';

export const operator = createKey('operator');
export const [root, sign] = [createKey('account'), createKey('account')];
export const id = root.publicKey;
export const victim = createKey('account').publicKey;
export const [leaver, banned] = [createKey('user').publicKey, createKey('user').publicKey];

/** A stand-in for a server under the one operator. */
export function standIn(name: string) {
  const [jwts, stale] = [new Map<string, any>(), new Map<string, any>()];
  return {
    jwts,
    issuer: operator.publicKey,
    check: async () => undefined,
    view: { maxControlLine: async () => 4096, applied: async () => [] },
    checkRemoval: async () => undefined,
    trusts: async () => true,
    systemAccount: async () => 'SYS',
    serverId: async () => name,
    reaches: async (other: string) => other === name,
    version: async () => '2.14.0',
    roster: async () => undefined,
    /** The nodes that are down, and the JWTs of one that is behind. */
    silent: [] as string[],
    stale,
    room: 1024 * 1024,
    async copiesOf(sub: string) {
      const all = [await this.getAccount(sub), this.stale.get(sub)].filter(Boolean);
      const { silent, room } = this;
      return { system: name, all, merged: all[0], differ: this.stale.has(sub), silent, room };
    },
    async nodesLacking(sub: string, isRight: (claims: any) => boolean) {
      return isRight(await this.getAccount(sub)) ? this.silent : [...this.silent, name];
    },
    listAccounts: async () => [...jwts.keys()],
    getAccount: async (sub: string) => jwts.get(sub),
    putAccount: async (claims: any) => void (jwts.set(claims.sub, claims), stale.delete(claims.sub)),
    removeAccount: async (sub: string) => void (jwts.delete(sub), stale.delete(sub)),
    issueUser: async (template: any, key: any, signer: any) => issueCreds(template, key, signer),
    traffic: {
      clients: async () => ({ count: 0, some: [] }),
      capacity: async () => ({ system: name, nodes: [], silent: [] }),
      listStreams: async () => [],
      withStreams: async (_: unknown, work: any) => work({ list: async () => [] }),
    },
  };
}

/** The real activities over objects in memory: Account `shop` on `alpha`, which is the legacy system too. */
export function world() {
  const objects: any[] = [];
  const find = (type: any, { name, namespace }: any) =>
    objects.find(
      ({ kind, metadata }) =>
        kind === type.kind && metadata.name === name && metadata.namespace === namespace,
    );
  const add = (type: any, name: string, metadata: object = {}, fields: object = {}) => {
    const defaults = { name, namespace: 'n', uid: name, generation: 1, labels: {}, annotations: {} };
    objects.push(manifest(type, { ...defaults, ...metadata }, fields));
    return objects.at(-1);
  };
  const merge = (into: any, patch: object) => {
    for (const [key, value] of Object.entries(patch)) {
      if (value === null) Reflect.deleteProperty(into, key);
      else if (typeof value === 'object' && !Array.isArray(value)) merge((into[key] ??= {}), value);
      else if (value !== undefined) into[key] = value;
    }
    return into;
  };
  const kube: any = {
    get: async (type: any, name: any) => find(type, name),
    list: async (type: any, { namespace, labels }: any = {}) =>
      objects.filter(
        ({ kind, metadata }) =>
          kind === type.kind &&
          (!namespace || metadata.namespace === namespace) &&
          matchesLabels(metadata.labels, labels),
      ),
    create: async (_: unknown, object: any) => objects[objects.push(object) - 1],
    patch: async (type: any, name: any, patch: object) => merge(find(type, name), patch),
    send: async (_: unknown, { path, body: [, ...changes] }: any) => {
      const { annotations } = find(ACCOUNT, { name: path.split('/').at(-1), namespace: 'n' }).metadata;
      for (const { path, value = null } of changes)
        merge(annotations, { [path.split('/').at(-1).replace('~1', '/')]: value });
    },
    delete: async (type: any, name: any) => void objects.splice(objects.indexOf(find(type, name)), 1),
  };
  const servers: any = { alpha: standIn('alpha'), beta: standIn('beta') };
  const resolver = new Resolver(kube, {
    factories: [{ kind: NATS_CLUSTER, build: async ({ metadata }) => servers[metadata.name] }],
    buildLegacy: async () => servers.alpha,
  });
  const services: any = { kube, resolver, legacy: { namespace: 'n' } };
  const addSeed = (name: string, { seed }: any, metadata: object = {}) =>
    add(SECRET, name, metadata, { data: secretData({ default: seed }) });
  const addAccount = (name: string) =>
    add(
      ACCOUNT,
      name,
      { labels: { [ACCOUNT_ID]: id, [ACCOUNT_SIGNER]: operator.publicKey, [BINDING]: 'alpha' } },
      {
        spec: { natsClusterRef: { name: 'alpha' } },
        status: {
          claimsHash: claimsHashOf({ sub: id, nats: {} }),
          claims: { signingKeys: [{ key: sign.publicKey }] },
        },
      },
    );

  add(NAMESPACE, 'n', { namespace: undefined });
  for (const name of ['alpha', 'beta']) add(NATS_CLUSTER, name);
  for (const [role, key] of Object.entries({ root, sign }))
    addSeed(`shop-ac-${role}`, key, {
      labels: { [MANAGED]: 'true', [ACCOUNT_ID]: id, [SECRET_TYPE]: `account-${role}` },
    });
  servers.alpha.jwts.set(id, { sub: id, nats: {} });
  const account = addAccount('shop');
  const modules: any = { Account: accountActivities(services), User: userActivities(services) };
  const plan = (object: any, purpose = 'apply') => planFor(modules[object.kind].planners[0], object, purpose);

  /** One pass, as the loop makes it. Gives the names of its steps, and the reason of its problem. */
  async function pass(object: any, purpose = 'apply') {
    const ran: string[] = [];
    for (;;) {
      if (ran.length > 30) throw new Error(`The pass does not end: ${ran.join()}`);
      const { steps = [], now, afterwards, again, problems } = await plan(object, purpose);
      const findings = [now, afterwards];
      for (const step of steps) {
        const result = await modules[object.kind].effects[step.activity]?.(refOf(object), step.args);
        findings.push(step.afterwards, result?.afterwards);
        ran.push(step.activity);
      }
      const { status, labels, annotations, conditions } = mergeFindings(...findings);
      merge(object, { status, metadata: { labels, annotations } });
      const told = { generation: object.metadata.generation, now: new Date().toISOString() };
      object.status.conditions = mergeConditions(object.status.conditions ?? [], conditions, told);
      // The core's own steps have no effect here.
      if (!again || steps.every(({ activity }) => !modules[object.kind].effects[activity]))
        return { ran, reason: problems?.[0]?.reason };
    }
  }

  return {
    ...servers,
    servers,
    services,
    kube,
    add,
    addSeed,
    addAccount,
    account,
    modules,
    plan,
    pass,
    serve: (one = account) => pass(one),
    deletedUser: () =>
      add(
        USER,
        'app',
        { deletionTimestamp: new Date().toISOString(), labels: { [USER_ID]: leaver, [USER_ACCOUNT_ID]: id } },
        { spec: { accountName: 'shop' } },
      ),
    migration(changes: object = {}) {
      const move: any = { name: 'shop', id, from: 'alpha', action: 'Move', state: 'Planned', ...changes };
      const status = { phase: 'Running', target: { uid: 'beta' }, accounts: [move] };
      const migration = add(MIGRATION, 'move', {}, { spec: { to: { name: 'beta' } }, status });
      return { move, migration, context: new MigrationContext(services, migration) };
    },
  };
}
