// Rotations with a worker and an API server, as a client meets them. The corners are in test/e2e/kinds/lives/rotation.ts.
import { setTimeout as pause } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { kindsWith } from '../../../src/api/provider/objects/index.ts';
import type { Name } from '../../../src/api/resource.ts';
import { ROTATED, ROTATE_AT, ROTATE_OVERLAP } from '../../../src/api/rotation.ts';
import { eventually } from '../../support/eventually.ts';
import { describeSlow } from '../../support/slow.ts';
import { leaked } from '../../support/worker.ts';
import { tokenFromKey, whoIs } from '../../support/zitadel.ts';
import {
  cluster,
  credentialsFor,
  ownZitadel,
  providerConfigRef,
  put,
  tenant,
  useProviderWorker,
  worker,
} from './support.ts';

const KINDS = kindsWith([
  'MachineUser.user',
  'AccessToken.user',
  'Key.user',
  'Webkey.zitadel',
  'Webkey.active',
]);
const [MACHINE, TOKEN, KEY, WEB_KEY, ACTIVE] = KINDS as any[];
const REREAD_MS = 2000;

async function logsIn(value: string) {
  const { url } = ownZitadel();
  const token = value.startsWith('{') ? await tokenFromKey({ url }, value).catch(() => undefined) : value;
  return !!token && (await whoIs({ url, token })) !== undefined;
}

/** Makes requests until it is stopped, and rereads its Secret only now and then. */
function client(read: () => Promise<string>) {
  const seen = { using: '', refused: 0, stopped: false };
  const running = (async () => {
    for (let [value, readAt] = ['', 0]; !seen.stopped; await pause(200)) {
      if (Date.now() > readAt + REREAD_MS) [value, readAt] = [await read(), Date.now()];
      if (!(await logsIn(value))) seen.refused++;
      seen.using = value;
    }
  })();
  return { seen, stop: () => ((seen.stopped = true), running) };
}

/** A credential is tried over HTTP, which a tenant's proxy does not carry. */
async function team() {
  const { namespace, setCredentials } = await tenant();
  await setCredentials(credentialsFor(ownZitadel()));
  return namespace;
}

describeSlow('rotation', () => {
  useProviderWorker();

  const comesTo = (kind: any, name: Name, reason: string) =>
    cluster.condition(kind, name, ROTATED, { reason });

  test.each([
    [TOKEN.key, TOKEN, 'attribute.token'],
    [KEY.key, KEY, 'attribute.key_details'],
  ])('a client of %s gets through three rotations', async (_, kind, key) => {
    const namespace = await team();
    const forProvider = { name: 'Robot', userName: `robot-${namespace}` };
    await put(MACHINE, { namespace, name: 'robot' }, { providerConfigRef, forProvider });
    const spec = {
      forProvider: { userIdRef: { name: 'robot' } },
      writeConnectionSecretToRef: { name: 'ci' },
    };
    const name = await put(kind, { namespace, name: 'ci' }, { providerConfigRef, ...spec });
    await cluster.ready(kind, name);
    const read = async () => (await cluster.secret(name))![key]!;
    const values = [await read()];
    async function rotate(request: string) {
      await cluster.annotate(kind, name, { [ROTATE_AT]: request, [ROTATE_OVERLAP]: null });
      await eventually(async () => expect(values).not.toContain(await read()));
      values.unshift(await read());
    }
    const working = () => Promise.all(values.slice(0, 3).map(logsIn));

    await eventually(async () => expect(await working()).toEqual([true]));
    const { seen, stop } = client(read);
    try {
      for (const round of ['first', 'second', 'third']) {
        await rotate(round);
        await comesTo(kind, name, 'Overlapping');
        await eventually(() => expect(seen.using).toBe(values[0]));
        expect(await logsIn(values[1]!)).toBe(true);
        await cluster.annotate(kind, name, { [ROTATE_OVERLAP]: '0' });
        await comesTo(kind, name, 'Rotated');
        expect(await logsIn(values[1]!)).toBe(false);
      }
    } finally {
      await stop();
    }
    expect(seen.refused).toBe(0);

    // Nothing but the time wakes it.
    await rotate('short;overlap=3s');
    await eventually(async () => expect(await working()).toEqual([true, false, false]));

    await rotate('once');
    await rotate('twice');
    expect(await working()).toEqual([true, true, false]);
    await comesTo(kind, name, 'Overlapping');
    const secrets = values.map((value) =>
      value.startsWith('{') ? JSON.parse(value).key.split('\n')[5] : value,
    );
    expect(leaked(await worker.everythingVisible([kind]), secrets)).toEqual([]);
    await cluster.remove(kind, name);
    expect(await working()).toEqual([false, false, false]);
  });

  test('the active web key follows its reference when a leaked key is replaced', async () => {
    const namespace = await team();
    const name = await put(WEB_KEY, { namespace, name: 'signing' }, { providerConfigRef, forProvider: {} });
    await put(ACTIVE, name, { providerConfigRef, forProvider: { keyIdRef: { name: name.name } } });
    const { keyId: old } = (await cluster.ready(ACTIVE, name)).status.atProvider;
    await cluster.annotate(WEB_KEY, name, { [ROTATE_AT]: 'leak;overlap=0' });
    await comesTo(WEB_KEY, name, 'Rotated');
    const { id, state } = (await cluster.ready(WEB_KEY, name)).status.atProvider;
    expect([id === old, state]).toEqual([false, 'STATE_ACTIVE']);
    expect((await cluster.ready(ACTIVE, name)).status.atProvider.keyId).toBe(id);
  });
});
