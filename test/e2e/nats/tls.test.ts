import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { clusterManifests } from '../../../sandbox/nats/operator.ts';
import { CONFIG_MAP, NAMESPACE } from '../../../src/api/builtin.ts';
import { NATS_CLUSTER } from '../../../src/api/nats/kinds.ts';
import { createAuthority, tlsBlock } from '../../support/certificates.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestWorker, leaked } from '../../support/worker.ts';
import { KINDS, Server, Space, cleanUp, cluster } from './support.ts';

describeSlow('a NatsCluster with spec.tls', () => {
  const worker = new TestWorker(sandbox, ['nats']);
  let dir: string;

  beforeAll(async () => {
    dir = mkdtempSync(join(tmpdir(), 'authloom-tls-'));
    await worker.start();
  });
  afterAll(async () => {
    await worker.close();
    await cleanUp();
    rmSync(dir, { recursive: true });
  });

  test('waits for its certificates, follows a change of them, and keeps them for its clean-up', async () => {
    const [space, server] = [await Space.create(), await new Server().start()];
    // Before 2.10 a server cannot begin with the handshake.
    const { version } = (await server.ask('SERVER.PING.VARZ')).json<any>().data;
    const handshakeFirst = !version.startsWith('2.9.');
    async function underNewAuthority(name: string) {
      const { ca, issue } = await createAuthority(name);
      const client = await issue('worker');
      const config = tlsBlock(
        dir,
        { ...(await issue('127.0.0.1')), ca },
        handshakeFirst ? 'handshake_first: true' : '',
      );
      await server.stop();
      server.settings = { config, endpoint: { tls: { ca, ...client, handshakeFirst } } };
      await server.start();
      return {
        key: client.key,
        putAuthority: () => cluster.apply(CONFIG_MAP, space.at('authority'), { data: { 'ca.crt': ca } }),
        putClient: () =>
          cluster.putSecret(space.at('client'), { 'tls.crt': client.cert, 'tls.key': client.key }),
      };
    }
    const first = await underNewAuthority('first');
    const manifests: any[] = clusterManifests(space.at('main'), server);
    manifests.at(-1).spec.tls = { handshakeFirst, caRef: { kind: 'ConfigMap', name: 'authority' } };
    await sandbox.apply(manifests);
    await space.says(NATS_CLUSTER, 'main', 'Waiting', 'AuthorityMissing');
    await first.putAuthority();
    const says = (words: string) =>
      cluster.condition(NATS_CLUSTER, space.at('main'), 'Ready', { message: expect.stringContaining(words) });
    await says('demands a client certificate');
    await space.patch(NATS_CLUSTER, 'main', { spec: { tls: { clientCertSecretRef: { name: 'client' } } } });
    await space.says(NATS_CLUSTER, 'main', 'Waiting', 'SecretMissing');
    await first.putClient();
    await space.account('shop', { natsClusterRef: { name: 'main' } });
    const creds = await space.user('app', { accountName: 'shop' });
    expect(await server.admits(creds)).toBe(true);
    expect((await cluster.secret(space.at('app-nats-user-creds')))!.url).toBe(
      server.url.replace('nats:', 'tls:'),
    );

    const second = await underNewAuthority('second');
    await second.putAuthority();
    await says('refuses the client certificate');
    await second.putClient();
    await says('The server answers');
    const keys = [first.key, second.key].map((pem) => pem.split('\n')[2]!);
    expect(leaked(await worker.everythingVisible(KINDS), keys)).toEqual([]);

    await cluster.remove(NAMESPACE, { name: space.namespace });
    expect([await server.admits(creds), await server.accounts()]).toEqual([false, []]);
  });
});
