import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { SECRET } from '../../../src/api/builtin.ts';
import {
  CLUSTER_PROVIDER_CONFIG,
  EXTERNAL_NAME,
  INSTANCE,
  PROVIDER_CONFIG,
  observedId,
} from '../../../src/api/provider/kinds.ts';
import { conditionOf } from '../../../src/api/resource.ts';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { describeSlow } from '../../support/slow.ts';
import { leaked } from '../../support/worker.ts';
import { sandboxZitadel } from '../../support/zitadel.ts';
import {
  KINDS,
  cluster,
  credentialsFor,
  emptyNamespace,
  examine,
  fromSecret,
  instanceIdOf,
  ownZitadel,
  planOf,
  providerConfigRef,
  put,
  servers,
  tenant,
  useProviderWorker,
  worker,
} from './support.ts';

const CANARY = 'canary-token-that-zitadel-refuses';

worker.env.SANDBOX_CREDENTIALS = credentialsFor(sandboxZitadel());
useProviderWorker();

const fileOf = (variable: string) => readFileSync(servers.env[variable], 'utf8');
const observer = (namespace: string, spec: object = { providerConfigRef }, metadata = {}) =>
  put(INSTANCE, { namespace, name: unique('instance'), ...metadata }, spec);
const idSeenBy = async (name) => observedId(await cluster.ready(INSTANCE, name));
const systemApi = (fields: object) => ({
  system_api: [{ user: servers.env.ZITADEL_SYSTEM_USER, ...fields }],
});

async function clusterConfig(spec: object, name = unique('cluster')) {
  await put(CLUSTER_PROVIDER_CONFIG, { name }, spec);
  return { providerConfigRef: { kind: 'ClusterProviderConfig', name } };
}

async function expectUnavailable(name, state, reason) {
  const instance = await cluster.reaches(INSTANCE, name, state, reason);
  expect(conditionOf(instance, 'Ready')).toMatchObject({ status: 'False', reason: 'Unavailable' });
  expect(conditionOf(instance, 'Synced')).toMatchObject({ status: 'False', reason: 'ReconcileError' });
  expect(observedId(instance)).toBeUndefined();
  return instance;
}

describeSlow('credentials', () => {
  const methods: [string, () => object][] = [
    [
      'a token with the line break that the chart leaves',
      () => ({ access_token: `${ownZitadel().token}\n` }),
    ],
    ['a JWT profile', () => ({ jwt_profile_json: fileOf('ZITADEL_KEY_FILE') })],
    ['a system API key', () => systemApi({ key: fileOf('ZITADEL_SYSTEM_KEY_FILE') })],
    [
      'a system API key pair with an audience',
      () =>
        systemApi({
          private_key: fileOf('ZITADEL_SYSTEM_KEY_FILE'),
          public_key: 'unused',
          audience: ownZitadel().url,
        }),
    ],
  ];
  test.concurrent.each(methods)(
    '%s reaches the instance, also under another host name',
    async (_, method) => {
      const { namespace, setCredentials } = await tenant();
      const id = await instanceIdOf(ownZitadel());
      await setCredentials(credentialsFor(ownZitadel(), method()));
      expect(await idSeenBy(await observer(namespace))).toBe(id);

      const transport_headers = { 'X-Zitadel-Instance-Host': new URL(ownZitadel().url).host };
      await setCredentials(
        credentialsFor(ownZitadel(), { ...method(), domain: 'http://localhost', transport_headers }),
      );
      expect(await idSeenBy(await observer(namespace))).toBe(id);
    },
  );

  test.concurrent('a host that is not the domain of the instance names the header to send', async () => {
    const { namespace, setCredentials } = await tenant();
    await setCredentials(
      credentialsFor(ownZitadel(), { access_token: ownZitadel().token, domain: 'localhost' }),
    );
    const instance = await expectUnavailable(
      await observer(namespace),
      'Retrying',
      'ZitadelInstanceNotFound',
    );
    expect(conditionOf(instance, 'Ready')!.message).toContain('instance-host header');
  });

  test.concurrent('an omitted reference means the ClusterProviderConfig default', async () => {
    const { config } = await tenant();
    await clusterConfig(fromSecret(config), 'default');
    expect(await idSeenBy(await observer(await emptyNamespace(), {}))).toBe(await instanceIdOf(ownZitadel()));
  });

  test.concurrent("a ClusterProviderConfig may use the worker's files and variables", async () => {
    const namespace = await emptyNamespace();
    const path = join(servers.dir, 'credentials.json');
    writeFileSync(path, credentialsFor(ownZitadel(), { jwt_profile_file: servers.env.ZITADEL_KEY_FILE }));
    const file = await clusterConfig({ credentials: { source: 'Filesystem', fs: { path } } });
    const variable = await clusterConfig({
      credentials: { source: 'Environment', env: { name: 'SANDBOX_CREDENTIALS' } },
    });
    expect(await idSeenBy(await observer(namespace, file))).toBe(await instanceIdOf(ownZitadel()));
    expect(await idSeenBy(await observer(namespace, variable))).toBe(await instanceIdOf(sandboxZitadel()));
  });

  test.concurrent('a namespaced ProviderConfig may use neither', async () => {
    const { namespace, config, setCredentials } = await tenant();
    await setCredentials(credentialsFor(ownZitadel(), { jwt_profile_file: servers.env.ZITADEL_KEY_FILE }));
    await cluster.reaches(PROVIDER_CONFIG, config, 'Stalled', 'InvalidCredentials');
    await expectUnavailable(await observer(namespace), 'Stalled', 'InvalidCredentials');

    await put(PROVIDER_CONFIG, config, {
      credentials: { source: 'Environment', env: { name: 'SANDBOX_CREDENTIALS' } },
    });
    const instance = await expectUnavailable(await observer(namespace), 'Stalled', 'InvalidCredentials');
    expect(conditionOf(instance, 'Ready')!.message).toContain("the worker's own environment");
  });

  test.concurrent('a namespaced ProviderConfig reads its own namespace, whatever it names', async () => {
    const { config: elsewhere } = await tenant();
    const own = { namespace: await emptyNamespace(), name: elsewhere.name };
    await put(PROVIDER_CONFIG, own, fromSecret(elsewhere));
    const name = await observer(own.namespace);
    await expectUnavailable(name, 'Waiting', 'SecretMissing');

    await cluster.putSecret(own, { credentials: credentialsFor(sandboxZitadel()) });
    expect(await idSeenBy(name)).toBe(await instanceIdOf(sandboxZitadel()));
  });

  test.concurrent('malformed credentials stall until they are corrected', async () => {
    const { namespace, config, setCredentials } = await tenant();
    await setCredentials(`{"access_token": "${CANARY}", # a comment\n}`);
    const name = await observer(namespace);
    await expectUnavailable(name, 'Stalled', 'InvalidCredentials');
    const stalled = await cluster.reaches(PROVIDER_CONFIG, config, 'Stalled');
    expect((await planOf(PROVIDER_CONFIG, stalled)).problems).toMatchObject([
      { reason: 'InvalidCredentials' },
    ]);

    await setCredentials();
    await Promise.all([cluster.ready(INSTANCE, name), cluster.ready(PROVIDER_CONFIG, config)]);
  });

  test.concurrent('a ProviderConfig counts its users', async () => {
    const { namespace, config } = await tenant();
    const users = (count: number) =>
      eventually(async () => expect((await cluster.get(PROVIDER_CONFIG, config)).status.users).toBe(count));
    const [first] = [await observer(namespace), await observer(namespace)];
    await users(2);
    await cluster.remove(INSTANCE, first);
    await users(1);
  });
});

describeSlow('an Instance', () => {
  test.concurrent('shows what Zitadel says, binds the ID and only reads', async () => {
    const { namespace, proxy } = await tenant();
    const id = await instanceIdOf(ownZitadel());
    const instance = await cluster.ready(INSTANCE, await observer(namespace));
    expect(instance.status.atProvider).toEqual({
      id,
      name: 'ZITADEL',
      version: expect.stringMatching(/^v\d/),
      state: 'STATE_RUNNING',
    });
    expect(instance.metadata.annotations[EXTERNAL_NAME]).toBe(id);
    expect(conditionOf(instance, 'Ready')).toMatchObject({ status: 'True', reason: 'Available' });
    expect(conditionOf(instance, 'Synced')).toMatchObject({
      reason: 'ReconcileSuccess',
      observedGeneration: 1,
    });
    expect(new Set(proxy.calls)).toEqual(new Set(['GetMyInstance']));
  });

  test.concurrent('takes no policy but Observe, and is paused by none', async () => {
    const { namespace, proxy } = await tenant();
    await expect(observer(namespace, { providerConfigRef, managementPolicies: ['*'] })).rejects.toThrow(
      'only observed',
    );
    const name = await observer(namespace, { providerConfigRef, managementPolicies: [] });
    const paused = await cluster.reaches(INSTANCE, name, 'Paused');
    expect(conditionOf(paused, 'Synced')).toMatchObject({ status: 'False', reason: 'ReconcilePaused' });
    expect(proxy.calls).toEqual([]);

    await put(INSTANCE, name, { providerConfigRef, managementPolicies: ['Observe'] });
    expect(await idSeenBy(name)).toBeDefined();
  });

  test.concurrent('checks a preset ID', async () => {
    const { namespace } = await tenant();
    const preset = (id: string) => observer(namespace, undefined, { annotations: { [EXTERNAL_NAME]: id } });
    expect(await idSeenBy(await preset(await instanceIdOf(ownZitadel())))).toBeDefined();
    const wrong = await expectUnavailable(await preset('1234'), 'Retrying', 'InstanceIdMismatch');
    expect(wrong.metadata.annotations[EXTERNAL_NAME]).toBe('1234');
    expect((await planOf(INSTANCE, wrong)).problems).toMatchObject([{ reason: 'InstanceIdMismatch' }]);
  });

  test.concurrent('accepts another instance only by being recreated', async () => {
    const { namespace, setCredentials } = await tenant();
    const name = await observer(namespace);
    const first = await idSeenBy(name);

    await setCredentials(credentialsFor(sandboxZitadel()));
    await expectUnavailable(name, 'Retrying', 'InstanceIdMismatch');
    await cluster.annotate(INSTANCE, name, { [EXTERNAL_NAME]: null });
    const unmarked = await expectUnavailable(name, 'Retrying', 'InstanceIdMismatch');
    expect(unmarked.status.atProvider.id).toBe(first);

    await cluster.remove(INSTANCE, name);
    await put(INSTANCE, name, { providerConfigRef });
    expect(await idSeenBy(name)).toBe(await instanceIdOf(sandboxZitadel()));
  });

  test.concurrent('stops counting while its token is refused, and recovers', async () => {
    const { namespace, config, setCredentials } = await tenant();
    const name = await observer(namespace);
    const id = await idSeenBy(name);
    const finding = async () =>
      (await examine()).find(({ message }) => message.includes(`${namespace}/${config.name}`));
    expect(await finding()).toEqual({ level: 'ok', message: expect.stringContaining(`instance ${id}`) });

    await setCredentials(credentialsFor({ ...ownZitadel(), token: CANARY }));
    await expectUnavailable(name, 'Retrying', 'ZitadelUnauthenticated');
    expect(await finding()).toMatchObject({ level: 'error' });
    await setCredentials();
    expect(await idSeenBy(name)).toBe(id);
  });

  test.concurrent('keeps no old Ready when its ProviderConfig or Secret goes', async () => {
    const { namespace, config, setCredentials } = await tenant();
    const name = await observer(namespace);
    await cluster.ready(INSTANCE, name);

    await cluster.remove(PROVIDER_CONFIG, config);
    await expectUnavailable(name, 'Waiting', 'ProviderConfigMissing');
    await cluster.remove(SECRET, config);
    await put(PROVIDER_CONFIG, config, fromSecret(config));
    await expectUnavailable(name, 'Waiting', 'SecretMissing');
    await setCredentials();
    expect((await cluster.ready(INSTANCE, name)).metadata.generation).toBe(1);
  });

  test('is found out by the sweep when Zitadel is down, recovers unaided, and is deleted offline', async () => {
    const { namespace, proxy } = await tenant();
    const [kept, deleted] = [await observer(namespace), await observer(namespace)];
    await Promise.all([idSeenBy(kept), idSeenBy(deleted)]);

    proxy.fate = () => 'refuse';
    await worker.sweep();
    await expectUnavailable(kept, 'Retrying', 'ZitadelUnavailable');
    await cluster.remove(INSTANCE, deleted);
    proxy.fate = () => 'pass';
    expect(await idSeenBy(kept)).toBeDefined();
  });
});

describeSlow('afterwards', () => {
  test('no credential is in any history, log, status or Event', async () => {
    const keyLine = (pem: string) => pem.split('\n')[2];
    const keys = [JSON.parse(fileOf('ZITADEL_KEY_FILE')).key, fileOf('ZITADEL_SYSTEM_KEY_FILE')].map(keyLine);
    const visible = await worker.everythingVisible(KINDS);
    expect(visible).toContain('Observed instance');
    expect(leaked(visible, [CANARY, ownZitadel().token!, sandboxZitadel().token!, ...keys])).toEqual([]);
  });
});
