import { expect } from '@jest/globals';
import { jetstreamManager } from '@nats-io/jetstream';
import { SECRET, type Secret } from '../../../src/api/builtin.ts';
import { DELETION_POLICY, RECONCILE_AT, type Kind } from '../../../src/api/kind.ts';
import { fingerprintOf } from '../../../src/api/fingerprint.ts';
import { kindsOf } from '../../../src/api/module.ts';
import * as kinds from '../../../src/api/nats/kinds.ts';
import { natsModule } from '../../../src/api/nats/module.ts';
import { conditionOf } from '../../../src/api/resource.ts';
import { ROTATED, ROTATE_AT, ROTATE_OVERLAP } from '../../../src/api/rotation.ts';
import { recordOf } from '../../../src/api/record.ts';
import { parseCreds } from '../../../src/clients/nats/jwt.ts';
import { clusterManifests } from '../../../sandbox/nats/operator.ts';
import { delivered, fillStream, range, unread } from '../../e2e/nats/support.ts';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { accountsOn, natsAt } from '../support/nats.ts';
import type { Run, Scenario } from '../support/run.ts';

const { ACCOUNT, ACCOUNT_EXPORT, ACCOUNT_IMPORT, MIGRATION, NATS_CLUSTER, SIGNING_KEY, SYSTEM, USER } = kinds;

const credsOf = async (run: Run, user: string): Promise<string> =>
  (await run.secret(`${user}-nats-user-creds`))['user.creds'];

async function removeAll(run: Run) {
  for (const { type, metadata } of await run.objects()) await run.site.kube.delete(type, metadata);
}

/** Leaves an Account and a User as an old nauth would: keys under other names, and none of our marks. */
async function ageBilling(run: Run) {
  const { cluster, site } = run;
  const labels = { [kinds.ACCOUNT_NAME]: 'billing' };
  const secrets = await site.kube.list<Secret>(SECRET, { namespace: run.tag, labels });
  for (const { metadata, data } of secrets)
    await cluster.apply(SECRET, run.at(metadata.name.replace(/-\w+$/, '')), { data });
  for (const { metadata } of secrets) await site.kube.delete(SECRET, metadata);
  await cluster.annotate(ACCOUNT, run.at('billing'), {
    [kinds.REVOKED_USERS]: null,
    [kinds.REVOCATIONS_MERGED]: null,
    [RECONCILE_AT]: 'aged',
  });
  await site.kube.patch(SECRET, run.at('invoicer-nats-user-creds'), { metadata: { ownerReferences: null } });
}

/** A failed rotation leaves its object Ready, so only its own condition tells that it is over. */
async function rotate(run: Run, kind: Kind, name: string) {
  await run.cluster.annotate(kind, run.at(name), { [ROTATE_AT]: 'leaked;overlap=0' });
  await eventually(async () =>
    expect(conditionOf(await run.cluster.get(kind, run.at(name)), ROTATED)?.reason).toBe('Rotated'),
  );
}

/** Waits until a pass over the migration as it is now has ended, and gives its state. */
const rested = (run: Run) =>
  eventually(async () => {
    const found = await run.cluster.get(MIGRATION, run.at('move'));
    const { state, self } = recordOf(found)!;
    expect([state, self]).toEqual([expect.stringMatching(/Ready|Stalled/), fingerprintOf(MIGRATION, found)]);
    return state;
  });

/** After each rollback it is checked and asked for again, as its message says. */
async function migrateUntilDone(run: Run, spec: object, checkUndo: () => Promise<void>) {
  await run.apply(MIGRATION, 'move', { accounts: ['shop'], ...spec });
  while ((await rested(run)) === 'Stalled') {
    await checkUndo();
    run.undosChecked++;
    await run.cluster.annotate(MIGRATION, run.at('move'), { [RECONCILE_AT]: unique('again') });
  }
}

export const nats: Scenario = {
  name: 'nats',
  kinds: kindsOf(natsModule),
  async play(run) {
    const server = natsAt(run.site, 'alpha');
    const natsClusterRef = run.at('own');
    const rules = [{ subject: 'orders.>', type: 'stream' }];

    async function create() {
      const manifests = clusterManifests(natsClusterRef, server);
      const { url, ...secrets } = manifests.find(({ kind }) => kind === NATS_CLUSTER.kind)!.spec as any;
      await run.site.apply(manifests);
      await Promise.all([
        run.apply(SYSTEM, 'system', secrets),
        run.apply(SIGNING_KEY, 'partner', {}),
        run.apply(ACCOUNT, 'orders', { natsClusterRef, signingKeyRefs: [{ name: 'partner' }] }),
        run.apply(ACCOUNT, 'billing', { natsClusterRef }),
        run.apply(ACCOUNT_EXPORT, 'events', { accountName: 'orders', rules }),
        run.apply(ACCOUNT_IMPORT, 'events', {
          accountName: 'billing',
          exportAccountRef: run.at('orders'),
          rules,
        }),
        run.apply(USER, 'checkout', { accountName: 'orders', signingKeyRef: { name: 'partner' } }),
        run.apply(USER, 'invoicer', { accountName: 'billing' }),
        run.apply(USER, 'leaver', { accountName: 'billing' }),
        run.apply(USER, 'keeper', { accountName: 'billing' }),
      ]);
    }
    async function prove() {
      const [from, to] = [await credsOf(run, 'checkout'), await credsOf(run, 'invoicer')];
      const arrived = server.as(from, (sender) =>
        server.as(to, (reader) => delivered(sender, reader, 'orders.new')),
      );
      expect(await arrived).toBe(true);
      const claims = async (name: string) =>
        (await server.claims((await run.ready(ACCOUNT, name)).metadata.labels[kinds.ACCOUNT_ID])).nats;
      const [orders, billing] = [await claims('orders'), await claims('billing')];
      return {
        accounts: await accountsOn(server, run.tag),
        limits: orders.limits,
        signingKeys: orders.signing_keys.length,
        revoked: Object.keys(billing.revocations ?? {}).length,
      };
    }
    await run.chapter('create', create, prove);

    const creds = await Promise.all(['checkout', 'leaver', 'keeper'].map((user) => credsOf(run, user)));
    const admitted = () => Promise.all(creds.map((one) => server.admits(one)));
    async function edit() {
      await run.edit(ACCOUNT, 'orders', { accountLimits: { conn: 50 } });
      await run.cluster.annotate(USER, run.at('checkout'), { [ROTATE_OVERLAP]: '0' });
      await run.edit(USER, 'checkout', { permissions: { pub: { allow: ['orders.>'] } } });
      await run.delete(USER, 'leaver');
      await run.cluster.annotate(USER, run.at('keeper'), { [DELETION_POLICY]: 'orphan' });
      await run.delete(USER, 'keeper');
    }
    await run.chapter('edit and revoke', edit, async () => {
      expect(await admitted()).toEqual([false, false, true]);
      return prove();
    });

    const invoicer = await credsOf(run, 'invoicer');
    await run.chapter(
      'take over',
      () => ageBilling(run),
      async () => {
        expect(await admitted()).toEqual([false, false, true]);
        const { metadata } = await run.cluster.get(SECRET, run.at('invoicer-nats-user-creds'));
        expect(metadata.ownerReferences[0]).toMatchObject({ kind: USER.kind, name: 'invoicer' });
        expect(await credsOf(run, 'invoicer')).toBe(invoicer);
        return prove();
      },
    );

    for (const [kind, name, user] of [
      [USER, 'invoicer', 'invoicer'],
      [ACCOUNT, 'billing', 'invoicer'],
      [SIGNING_KEY, 'partner', 'checkout'],
    ] as const) {
      const old = await credsOf(run, user);
      run.strikeAgain();
      await run.chapter(
        `rotate ${kind.kind}`,
        () => rotate(run, kind, name),
        async () => {
          expect(await server.admits(old)).toBe(false);
          // A key that a fault has had withdrawn is revoked too, so their number differs.
          return { ...(await prove()), revoked: undefined };
        },
      );
    }

    await run.chapter(
      'delete',
      () => removeAll(run),
      async () => {
        expect(await admitted()).toEqual([false, false, false]);
        expect(await accountsOn(server, run.tag)).toEqual([]);
      },
    );
  },
};

export const migration: Scenario = {
  name: 'migration',
  kinds: kindsOf(natsModule),
  async play(run) {
    const [source, target] = [natsAt(run.site, 'alpha'), natsAt(run.site, 'beta')];
    const holdings = async () => [await accountsOn(source, run.tag), await accountsOn(target, run.tag)];
    const shop = [`${run.tag}/shop`];

    await run.spare(async () => {
      await run.apply(ACCOUNT, 'shop', { natsClusterRef: source.ref });
      for (const user of ['app', 'leaver']) await run.apply(USER, user, { accountName: 'shop' });
      await run.settle();
    });
    const [creds, leaver] = [await credsOf(run, 'app'), await credsOf(run, 'leaver')];
    await fillStream(source, creds, 10);

    async function migrate() {
      run.breakOnce('commitNatsMigration');
      await migrateUntilDone(run, { to: target.ref, streams: 'Copy' }, async () => {
        expect(await holdings()).toEqual([shop, []]);
        expect(await source.admits(creds)).toBe(true);
        expect(await streamOn(source, creds)).toEqual({ messages: 10, pending: 7 });
      });
      expect(await unread(target, creds)).toEqual(range(4, 10));
    }
    await run.chapter('roll back, then migrate', migrate, async () => {
      expect(await holdings()).toEqual([shop, shop]);
      expect(await target.admits(leaver)).toBe(true);
    });
    await run.chapter(
      'revoke',
      () => run.delete(USER, 'leaver'),
      async () => {
        const atSource = await source.claims(
          (await run.ready(ACCOUNT, 'shop')).metadata.labels[kinds.ACCOUNT_ID],
        );
        expect(await target.admits(leaver)).toBe(false);
        expect(atSource.nats.revocations).toHaveProperty(parseCreds(leaver)!.claims.sub);
      },
    );
    await run.chapter(
      'remove the source',
      () => run.edit(MIGRATION, 'move', { removeSource: true }),
      async () => {
        expect(await holdings()).toEqual([[], shop]);
        expect([await credsOf(run, 'app'), await source.admits(creds)]).toEqual([creds, false]);
      },
    );

    await target.as(creds, async (connection) =>
      (await jetstreamManager(connection)).streams.delete('ORDERS'),
    );
    await run.spare(() =>
      run.chapter(
        'delete',
        () => removeAll(run),
        async () => expect(await holdings()).toEqual([[], []]),
      ),
    );
  },
};

/** An Account that names no cluster is bound to one that its migration makes. */
export const legacy: Scenario = {
  name: 'legacy',
  kinds: kindsOf(natsModule),
  // The NatsCluster may be deleted before its first pass, and another run's may hold the same Secrets.
  racing: ['holdSecret', 'releaseSecret'],
  async play(run) {
    const server = natsAt(run.site, 'alpha');
    const to = { namespace: server.ref.namespace, name: `${run.tag}-made` };
    const binding = async () => (await run.ready(ACCOUNT, 'shop')).metadata.labels[kinds.BINDING];
    await run.spare(async () => {
      await run.apply(ACCOUNT, 'shop', {});
      await run.apply(USER, 'app', { accountName: 'shop' });
      await run.settle();
    });
    const creds = await credsOf(run, 'app');

    function migrate() {
      run.breakOnce('checkNatsMigration');
      return migrateUntilDone(run, { to, createTarget: true }, async () => {
        await run.cluster.gone(NATS_CLUSTER, to);
        expect([await binding(), await server.admits(creds)]).toEqual([undefined, true]);
      });
    }
    await run.chapter('fail, then bind', migrate, async () => {
      expect(await binding()).toBe((await run.cluster.ready(NATS_CLUSTER, to)).metadata.uid);
      expect([await credsOf(run, 'app'), await server.admits(creds)]).toEqual([creds, true]);
      return accountsOn(server, run.tag);
    });
    await run.spare(() =>
      run.chapter(
        'delete',
        () => removeAll(run),
        async () => expect(await accountsOn(server, run.tag)).toEqual([]),
      ),
    );
  },
};

const streamOn = (server: ReturnType<typeof natsAt>, creds: string) =>
  server.as(creds, async (connection) => {
    const { streams, consumers } = await jetstreamManager(connection);
    const [stream, reader] = [await streams.info('ORDERS'), await consumers.info('ORDERS', 'reader')];
    return { messages: stream.state.messages, pending: reader.num_pending };
  });
