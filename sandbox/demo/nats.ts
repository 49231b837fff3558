import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { connect, credsAuthenticator, type NatsConnection } from '@nats-io/transport-node';
import { SECRET, type Secret } from '../../src/api/builtin.ts';
import {
  ACCOUNT,
  ACCOUNT_EXPORT,
  ACCOUNT_IMPORT,
  CREDS_KEY,
  MIGRATION,
  NATS_CLUSTER,
  USER,
} from '../../src/api/nats/kinds.ts';
import type { Migration } from '../../src/api/nats/migration-schema.ts';
import { conditionOf, manifest, type Name, type Resource } from '../../src/api/resource.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { Gate } from '../nats/gate.ts';
import { NATS_NAMESPACE } from '../nats/part.ts';
import { until } from '../wait.ts';
import { showRotation } from './rotation.ts';
import type { Scene, Stage } from './scene.ts';

const namespace = 'messaging';
const BETA = { namespace: NATS_NAMESPACE, name: 'beta' };
const ORDERS = 100;

const named = (name: string): Name => ({ namespace, name });

function check(holds: boolean, otherwise: string): void {
  if (!holds) throw new Error(otherwise);
}

/** The two applications of the example. They keep the creds that they were first given. */
class Clients {
  constructor(private readonly creds: Record<'checkout' | 'invoicer', string>) {}

  async as<T>(
    user: keyof Clients['creds'],
    url: string,
    work: (connection: NatsConnection) => Promise<T>,
  ): Promise<T> {
    const authenticator = credsAuthenticator(Buffer.from(this.creds[user]));
    const connection = await connect({ servers: url, authenticator, reconnect: false });
    try {
      return await work(connection);
    } finally {
      await connection.close();
    }
  }

  admitted(user: keyof Clients['creds'], url: string): Promise<boolean> {
    return this.as(user, url, async () => true).catch(() => false);
  }

  /** Places one order, sees it arrive in the other account, and gives its number in the stream. */
  order(url: string): Promise<number> {
    return this.as('invoicer', url, async (invoicer) => {
      const events = invoicer.subscribe('orders.placed', { max: 1, timeout: 10_000 });
      await invoicer.flush();
      const { seq } = await this.as('checkout', url, (checkout) =>
        jetstream(checkout).publish('orders.placed', 'a teapot'),
      );
      for await (const event of events) check(event.string() === 'a teapot', 'Another message arrived.');
      return seq;
    });
  }
}

/** An earlier run has left the accounts on another system, and an account with streams cannot be deleted. */
async function startOver({ sandbox, say }: Stage, urls: string[]): Promise<void> {
  const secret = await sandbox.kube.get<Secret>(SECRET, named('checkout-nats-user-creds'));
  const checkout = secretValue(secret, CREDS_KEY);
  if (!checkout) return;
  say(`Deleting the namespace ${namespace}, to start afresh.`);
  const removeStream = async (connection: NatsConnection): Promise<unknown> =>
    (await jetstreamManager(connection)).streams.delete('ORDERS');
  const clients = new Clients({ checkout, invoicer: '' });
  await Promise.allSettled(urls.map((url) => clients.as('checkout', url, removeStream)));
  await sandbox.kubectl(['delete', 'namespace', namespace, '--timeout=3m']);
}

async function setUp({ sandbox, applyExample, follow, proved }: Stage, alpha: string): Promise<Clients> {
  const ready = (kind: Resource, name: string) => async (): Promise<boolean> =>
    conditionOf(await sandbox.kube.get(kind, named(name)), 'Ready')?.status === 'True';
  const credsOf = (user: string): Promise<string> =>
    until(`the creds of ${user}`, async () =>
      secretValue(await sandbox.kube.get<Secret>(SECRET, named(`${user}-nats-user-creds`)), CREDS_KEY),
    );

  await applyExample('nats');
  await follow(ACCOUNT, named('orders'), ready(ACCOUNT_EXPORT, 'order-events'));
  await follow(USER, named('checkout'), ready(USER, 'checkout'));
  await until('the import', ready(ACCOUNT_IMPORT, 'order-events'));
  const clients = new Clients({ checkout: await credsOf('checkout'), invoicer: await credsOf('invoicer') });

  await clients.as('checkout', alpha, async (checkout) => {
    await (await jetstreamManager(checkout)).streams.add({ name: 'ORDERS', subjects: ['orders.>'] });
    for (let count = 1; count < ORDERS; count++) await jetstream(checkout).publish('orders.placed');
    const answer = await checkout.request('refunds.grant').catch((error: unknown) => error);
    check(/permissions violation/i.test(String(answer)), 'checkout could publish beyond its permissions.');
  });
  check((await clients.order(alpha)) === ORDERS, 'The stream missed an order.');
  proved(
    `checkout stored ${ORDERS} orders on alpha, invoicer got the last across the export, and refunds.grant was refused.`,
  );
  return clients;
}

async function startMigration(
  { sandbox }: Stage,
  name: string,
): Promise<(phase: string) => () => Promise<boolean>> {
  const spec = {
    accounts: ['orders', 'billing'],
    to: BETA,
    streams: 'Copy',
    removeSource: true,
    retrySeconds: 2,
  };
  await sandbox.apply([manifest(MIGRATION, named(name), { spec })]);
  return (phase) => async () =>
    (await sandbox.kube.get<Migration>(MIGRATION, named(name)))?.status?.phase === phase;
}

async function showRollback(
  stage: Stage,
  clients: Clients,
  { alpha, beta }: Record<'alpha' | 'beta', string>,
): Promise<void> {
  const { sandbox, say, follow, proved, showHistory } = stage;
  const name = named('first-try');
  const gate = await new Gate(beta).open();
  const reachBetaAt = (url: string): Promise<unknown> =>
    sandbox.kube.patch(NATS_CLUSTER, BETA, { spec: { url } });
  try {
    await reachBetaAt(gate.url);
    say('Migrating both accounts to beta, whose server will be stopped while the stream is being copied.');
    let stopped = false;
    void gate.holdAt(/STREAM\.RESTORE/).then(async (release) => {
      await sandbox.processes.stop('nats-beta');
      release();
      stopped = true;
    });
    const reaches = await startMigration(stage, name.name);
    await follow(MIGRATION, name, reaches('RolledBack'));
    check(stopped, 'The migration was rolled back before beta was stopped.');
    check((await clients.order(alpha)) === ORDERS + 1, 'An order was lost in the rollback.');
    proved(`Rolled back: alpha still had all ${ORDERS} orders, and took the next.`);
  } finally {
    await sandbox.processes.start('nats-beta');
    await reachBetaAt(beta);
    gate.close();
  }
  say('Beta is running again, so the migration can clean it.');
  await follow(MIGRATION, name, async () => conditionOf(await sandbox.kube.get(MIGRATION, name), 'Stalled'));
  check(!(await clients.admitted('checkout', beta)), 'Beta still admits the account.');
  proved('Nothing is left on beta: it refuses the creds.');
  showHistory(MIGRATION, name, 'migrateNatsAccounts');
}

export const natsScene: Scene = {
  title: 'NATS accounts: an export, a migration that is rolled back, one that goes through, and new creds',
  async play(stage) {
    const { sandbox, say, follow, proved, showHistory } = stage;
    const { NATS_URL: alpha = '', NATS_BETA_URL: beta = '' } = sandbox.env;
    await startOver(stage, [alpha, beta]);
    const clients = await setUp(stage, alpha);
    await showRollback(stage, clients, { alpha, beta });

    say('Migrating again.');
    const reaches = await startMigration(stage, 'second-try');
    await follow(MIGRATION, named('second-try'), reaches('Succeeded'));
    check((await clients.order(beta)) === ORDERS + 2, 'An order was lost in the migration.');
    check(!(await clients.admitted('checkout', alpha)), 'Alpha still admits the account.');
    proved(
      `The same creds work on beta, under another operator, with all ${ORDERS + 1} orders. Alpha refuses them.`,
    );
    showHistory(MIGRATION, named('second-try'), 'migrateNatsAccounts');

    await showRotation(stage, named('invoicer'), (invoicer) =>
      new Clients({ checkout: '', invoicer }).admitted('invoicer', beta),
    );
  },
};
