import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { clusterManifests } from '../../../sandbox/nats/operator.ts';
import { ACCOUNT, MIGRATION, USER } from '../../../src/api/nats/kinds.ts';
import { retry } from '../../../src/api/problem.ts';
import { Kube } from '../../../src/clients/kube/kube.ts';
import { NatsPool } from '../../../src/clients/nats/connection.ts';
import { parseCreds } from '../../../src/clients/nats/jwt.ts';
import { NatsServer } from '../../../src/clients/nats/server.ts';
import { inStep } from '../../../src/clients/step.ts';
import { unique } from '../../support/cluster.ts';
import { KubeProxy, silentServer } from '../../support/proxies.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow, testSlow } from '../../support/slow.ts';
import { TestWorker } from '../../support/worker.ts';
import { Server, Space, cleanUp, cluster, range } from './support.ts';

const worker = new TestWorker(sandbox, ['nats']);
const server = new Server();
let proxy: KubeProxy;
let natsClusterRef: object;

beforeAll(async () => {
  proxy = await new KubeProxy(Kube.load({ file: await sandbox.workerKubeconfig(['nats']) })).listen();
  worker.env.KUBECONFIG = join(sandbox.dir, `${unique('proxy')}.json`);
  writeFileSync(worker.env.KUBECONFIG, proxy.transport.config.exportConfig());
  await Promise.all([worker.start(), server.start()]);
  natsClusterRef = (await (await Space.create()).system('main', server)).ref;
});
afterAll(async () => {
  await worker.close();
  proxy.close();
  await cleanUp();
});

async function shop() {
  const space = await Space.create();
  const id = await space.account('shop', { natsClusterRef });
  return { space, id, creds: await space.user('app', { accountName: 'shop' }) };
}

async function besideSilentAccounts(count: number) {
  const [{ space, creds }, other, silent] = await Promise.all([shop(), Space.create(), silentServer()]);
  const frozen = Object.assign(new Server(), { url: `nats://${silent.address}` });
  await sandbox.apply(clusterManifests(other.at('frozen'), frozen));
  const names = range(1, count).map((number) => `a${number}`);
  for (const name of names) await other.apply(ACCOUNT, name, { natsClusterRef: { name: 'frozen' } });

  await cluster.remove(USER, space.at('app'));
  expect(await server.admits(creds)).toBe(false);
  for (const name of names) await other.says(ACCOUNT, name, 'Waiting', 'NatsUnavailable');
  expect(silent.accepted.count).toBeLessThan(count / 2);

  silent.close();
  await frozen.start();
  for (const name of names) await cluster.ready(ACCOUNT, other.at(name));
}

describeSlow('isolation', () => {
  test.concurrent("40 Accounts on a server that never answers wait, and another's User is revoked", () =>
    besideSilentAccounts(40),
  );
  testSlow('so do 250', () => besideSilentAccounts(250), 900_000);

  test.concurrent(
    'a push whose step is over is not sent, and one that is under way loses its connection',
    async () => {
      const [{ id }, gate] = await Promise.all([shop(), server.gate()]);
      const [jwt, claims] = [await server.jwt(id), await server.claims(id)];
      const pool = new NatsPool();
      const systemUser = parseCreds(server.operator.systemCreds)!;
      const client = new NatsServer(pool, {
        name: 'main',
        url: gate.url,
        operatorKey: server.signer,
        systemUser,
      });
      await client.check();
      const connection = await [...pool.open.values()][0]!;
      const over = new AbortController();
      const step: any = { workflowId: 'push', signal: () => over.signal };
      const push = () => inStep(step, () => client.putAccount({ ...claims, name: 'late' }));

      const sending = gate.holdAt(/CLAIMS\.UPDATE/);
      const underWay = push().catch((error) => error);
      await sending;
      over.abort(retry('StepInterrupted', ''));
      expect([await underWay, connection.isClosed()]).toEqual([expect.any(Error), true]);
      await expect(push()).rejects.toMatchObject({ reason: 'StepInterrupted' });
      expect([await server.jwt(id), pool.open.size]).toEqual([jwt, 0]);
    },
  );

  test.concurrent('an Account has 1,000 exports, and is refused 2,000', async () => {
    const space = await Space.create();
    const exports = range(1, 2000).map((number) => ({
      subject: `orders.${number}.*`,
      type: number % 2 ? 'stream' : 'service',
    }));
    const id = await space.account('wide', { natsClusterRef, exports: exports.slice(1000) });
    await space.patch(ACCOUNT, 'wide', { spec: { exports } });
    expect(await space.says(ACCOUNT, 'wide', 'Stalled', 'LimitExceeded')).toContain('spec.exports');
    expect((await server.claims(id)).nats.exports).toHaveLength(1000);
  });

  test.concurrent(
    'an API server that answers 503 for longer than retrySeconds rolls no migration back',
    async () => {
      const [{ space, creds }, target] = await Promise.all([shop(), new Server().start()]);
      const gate = await target.gate();
      const { ref: to } = await space.system('target', target, { url: gate.url });
      const pushing = gate.holdAt(/CLAIMS\.UPDATE/);
      await space.apply(MIGRATION, 'move', { accounts: ['shop'], to, retrySeconds: 1 });
      const release = await pushing;
      proxy.intercept = ({ pathname }) =>
        pathname.endsWith(`/${space.namespace}/accounts/shop`) ? 503 : undefined;
      release();
      expect(await space.says(MIGRATION, 'move', 'Retrying', 'KubernetesUnavailable')).toContain('503');
      proxy.intercept = () => undefined;
      await space.rests('move', 'Succeeded');
      expect(await target.admits(creds)).toBe(true);
    },
  );
});
