import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { AUTH_STACK, EXTERNAL_SECRET, PUSH_SECRET } from '../../../src/api/authstack/kinds.ts';
import { DEPLOYMENT, SECRET } from '../../../src/api/builtin.ts';
import { PAUSED } from '../../../src/api/kind.ts';
import {
  CLUSTER_PROVIDER_CONFIG,
  INSTANCE,
  PROVIDER_CONFIG,
  TRUSTED_DOMAIN,
} from '../../../src/api/provider/kinds.ts';
import { conditionOf } from '../../../src/api/resource.ts';
import { stepsOf } from '../../../src/clients/temporal/history.ts';
import { authloom } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { STORE_NAME, sandbox } from '../../support/sandbox.ts';
import { testSlow } from '../../support/slow.ts';
import { TestStack, cluster, newSecret } from '../../support/stacks.ts';
import { TestWorker, leaked } from '../../support/worker.ts';
import { whoIs, zitadelClient } from '../../support/zitadel.ts';

const worker = new TestWorker(sandbox, ['authstack', 'provider']);
beforeAll(() => worker.start());
afterAll(async () => {
  await TestStack.removeAll();
  await worker.close();
});

const NO_INSTANCE = { ready: false, instanceId: '', instanceRef: { name: '', namespace: '' } };

describe('a stack with discovery', () => {
  let stack: TestStack;
  let domain: { name: string; namespace: string };
  let id: string;
  const valueCanary = newSecret();
  const oldPats: string[] = [];
  const trusted = async () =>
    (
      await zitadelClient(InstanceServiceDefinition, await stack.zitadel()).listTrustedDomains({})
    ).trustedDomain.map((entry) => entry.domain);
  const renew = (...args: string[]) =>
    authloom(['pat', 'renew', `${stack.home}/identity`, ...args], sandbox.env);
  const expiryMetricHas = (time: number) =>
    eventually(async () =>
      expect(await (await fetch(worker.metricsUrl)).text()).toMatch(
        new RegExp(`namespace="${stack.home}",name="identity".*} ${time / 1000}\n`),
      ),
    );

  beforeAll(async () => {
    stack = await TestStack.prepare();
    const providerConfigRef = { name: stack.home, kind: 'ClusterProviderConfig' };
    domain = { name: 'browser', namespace: await cluster.namespace('preview') };
    await cluster.apply(TRUSTED_DOMAIN, domain, {
      spec: {
        providerConfigRef,
        forProvider: { domain: 'preview.example.com', instanceIdRef: stack.observer },
      },
    });
    await stack.apply(stack.discovery, {
      instanceDiscovery: { providerConfigRef },
      externalSecrets: { pushCredentials: { enabled: true } },
      labels: { team: 'identity' },
      chartValues: { podAnnotations: { canary: valueCanary } },
    });
    await stack.ready();
    id = await stack.instanceId();
  });

  test('publishes the instance that the pushed PAT logs in to', async () => {
    const { status } = await stack.get();
    expect(status).toMatchObject({
      ready: true,
      instanceId: id,
      instanceRef: stack.observer,
      oidc: { issuerURL: 'https://auth.example.com' },
      providerConfig: { awsSecretsManagerPath: stack.pushPath, accessTokenProperty: 'access_token' },
    });
    expect(await stack.instanceId((await sandbox.store.read(stack.pushPath))!.access_token)).toBe(id);
    for (const ref of Object.values<any>(status.bootstrap))
      expect(await cluster.secret(ref)).toHaveProperty([ref.key]);
    expect((await cluster.get(INSTANCE, stack.observer)).metadata.labels).toMatchObject({
      team: 'identity',
      'hops.ops.com.ai/authstack': 'identity',
    });
  });

  test('names each step in the history of one job', async () => {
    const wanted = [
      'claimSite',
      'installRelease',
      'recordDatabaseFacts',
      'applyPushSecret',
      'applyProviderConfig',
      'applyObserver',
    ];
    await eventually(async () => {
      const steps = await worker.steps(`${worker.idOf(AUTH_STACK, stack.ref)}/installAuthStack`);
      expect([...new Set(steps.map(({ name }) => name))].filter((name) => wanted.includes(name))).toEqual(
        wanted,
      );
      expect(steps.filter(({ summary }) => !summary)).toEqual([]);
    });
  });

  test('wakes a TrustedDomain that waited in another namespace', () =>
    eventually(async () => expect(await trusted()).toContain('preview.example.com')));

  test('takes three lines of history for another pass, and the sweep finds nothing', async () => {
    await worker.idle(stack.home);
    const before = await worker.effects(worker.idOf(AUTH_STACK, stack.ref));
    await cluster.reconcile(AUTH_STACK, stack.ref);
    await worker.idle(stack.home);
    expect(await worker.effects(worker.idOf(AUTH_STACK, stack.ref))).toEqual(before);
    const lastRun = (await worker.histories(worker.idOf(AUTH_STACK, stack.ref))).at(-1)!;
    expect(stepsOf(lastRun).map(({ name }) => name)).toEqual(['beginPass', 'observe', 'writeStatus']);
    expect((await worker.sweep())['AuthStack.hops.ops.com.ai']).toMatchObject({ drifted: 0 });
    expect(await stack.revisions()).toEqual(['1:deployed']);
  });

  test('withdraws the ID while the observation fails, and recovers', async () => {
    const { uid } = (await cluster.get(INSTANCE, stack.observer)).metadata;
    await stack.apply({ providerConfig: { url: `http://absent.${stack.namespace}.svc:8080` } });
    expect(await stack.says('Waiting', 'InstanceNotObserved')).toContain('identity-instance');
    expect((await stack.get()).status).toMatchObject(NO_INSTANCE);
    expect((await cluster.get(TRUSTED_DOMAIN, domain)).spec.forProvider.instanceId).toBe(id);

    await stack.apply(stack.discovery, { instanceDiscovery: stack.spec.instanceDiscovery });
    expect((await stack.ready()).status).toMatchObject({ ready: true, instanceId: id });
    expect((await cluster.get(INSTANCE, stack.observer)).metadata.uid).toBe(uid);
    expect(await trusted()).toContain('preview.example.com');
  });

  test('withdraws the ID while the observer is stale or being deleted', async () => {
    const withdrawn = () =>
      eventually(async () => expect((await stack.get()).status).toMatchObject(NO_INSTANCE));
    const published = () =>
      eventually(async () =>
        expect((await stack.get()).status).toMatchObject({ ready: true, instanceId: id }),
      );
    await cluster.annotate(INSTANCE, stack.observer, { [PAUSED]: 'true' });
    await withdrawn();
    await cluster.annotate(INSTANCE, stack.observer, { [PAUSED]: null });
    await published();

    await cluster.apply(INSTANCE, { ...stack.observer, finalizers: ['example.com/slow'] });
    await cluster.kube.delete(INSTANCE, stack.observer);
    await withdrawn();
    await cluster.kube.patch(INSTANCE, stack.observer, { metadata: { finalizers: [] } });
    await published();
  });

  test('brings back a deleted PushSecret and ExternalSecret', async () => {
    for (const [type, name] of [
      [PUSH_SECRET, stack.named('zitadel-iam-admin-pat')],
      [EXTERNAL_SECRET, { name: 'identity-zitadel-credentials', namespace: stack.home }],
    ] as const) {
      const { uid } = (await cluster.get(type, name)).metadata;
      await cluster.kube.delete(type, name);
      await eventually(async () => {
        const again = await cluster.get(type, name);
        expect([again.metadata.uid === uid, conditionOf(again, 'Ready')?.status]).toEqual([false, 'True']);
      });
    }
    await stack.ready();
  });

  test("warns of the PAT's expiry, and a renewed PAT reaches the store and its readers", async () => {
    const reader = { name: 'reader', namespace: domain.namespace };
    await cluster.apply(EXTERNAL_SECRET, reader, {
      spec: {
        secretStoreRef: { name: STORE_NAME, kind: 'ClusterSecretStore' },
        data: [{ secretKey: 'pat', remoteRef: { key: stack.pushPath, property: 'access_token' } }],
      },
    });
    const old = (await stack.zitadel()).token!;
    await eventually(async () => expect((await cluster.secret(reader))?.pat?.trim()).toBe(old));
    expect((await stack.get()).status.adminPatExpiresAt).toBe('2029-01-01T00:00:00Z');

    expect(await renew('--days', '10')).toMatchObject({ code: 0, stderr: '' });
    const renewed = await stack.zitadel();
    oldPats.push(old, renewed.token!);
    expect(renewed.token).not.toBe(old);
    await cluster.condition(AUTH_STACK, stack.ref, 'PatExpiring', { status: 'True', reason: 'ExpiresSoon' });
    await eventually(async () => {
      expect((await cluster.secret(reader))!.pat).toBe(renewed.token);
      const { credentials } = (await cluster.secret({
        name: 'identity-zitadel-credentials',
        namespace: stack.home,
      }))!;
      expect(JSON.parse(credentials!).access_token).toBe(renewed.token);
    });
    expect(await whoIs(renewed)).toBe(await whoIs({ ...renewed, token: old }));
    await expiryMetricHas(Date.parse((await stack.get()).status.adminPatExpiresAt));
  });

  test('says how to supply a lost PAT, and the machine key makes a new one', async () => {
    await cluster.remove(SECRET, stack.named('iam-admin-pat'));
    expect(await stack.says('Waiting', 'PatMissing')).toContain('create secret generic iam-admin-pat');
    expect(await renew('--days', '36500')).toMatchObject({ code: 0, stderr: '' });
    await eventually(async () => expect(conditionOf(await stack.ready(), 'PatExpiring')).toBeUndefined());
    expect(await stack.instanceId()).toBe(id);
    expect(await whoIs({ ...(await stack.zitadel()), token: oldPats[0] })).toBeUndefined();
    // The key and the login's PAT expire as before.
    await expiryMetricHas(Date.parse('2029-01-01T00:00:00Z'));
  });

  test('goes with its whole folder at once, the observer before the release', async () => {
    const secrets = (await stack.credentials()).flatMap((secret) => Object.values(secret!));
    await cluster.ready(TRUSTED_DOMAIN, domain);
    await cluster.kube.delete(AUTH_STACK, stack.ref);
    for (const name of ['masterkey', 'database']) await cluster.kube.delete(SECRET, stack.named(name));
    await cluster.kube.delete(TRUSTED_DOMAIN, domain);
    await Promise.all([
      cluster.gone(AUTH_STACK, stack.ref),
      cluster.gone(TRUSTED_DOMAIN, domain),
      cluster.gone(CLUSTER_PROVIDER_CONFIG, { name: stack.home }),
      cluster.gone(SECRET, { name: 'identity-zitadel-credentials', namespace: stack.home }),
      cluster.gone(DEPLOYMENT, stack.named(stack.release)),
    ]);
    await eventually(async () => {
      const removal = await worker.effects(`${worker.idOf(AUTH_STACK, stack.ref)}/removeAuthStack`);
      expect(removal.slice(0, 2)).toEqual(['deleteObserver', 'uninstallRelease']);
    });
    expect(await worker.effects(worker.idOf(TRUSTED_DOMAIN, domain))).toContain('removeTrustedDomain');

    const privateKey = JSON.parse(secrets[0]!).key.split('\n')[1];
    const canaries = [
      stack.masterkey,
      stack.databasePassword,
      valueCanary,
      privateKey,
      ...secrets,
      ...oldPats,
    ];
    const visible = await worker.everythingVisible([AUTH_STACK, INSTANCE, TRUSTED_DOMAIN]);
    expect(visible).toContain(id);
    expect(leaked(visible, canaries)).toEqual([]);
  });
});

describe('before Helm runs', () => {
  test.concurrent('admission names the field and the cause', async () => {
    const { spec, ref } = await TestStack.prepare();
    const refusal = (changes: object, name = ref.name) =>
      cluster
        .apply(AUTH_STACK, { ...ref, name }, { spec: { ...spec, ...changes } })
        .then(() => 'admitted', String);
    const inline = `é${'k'.repeat(31)}`;

    const short = await refusal({ firstInstance: { masterkey: { inline } } });
    expect(short).toMatch(/spec.firstInstance.masterkey.*exactly 32 bytes/);
    expect(short).not.toContain(inline);
    expect(await refusal({ firstInstance: { masterkey: {} } })).toContain(
      'exactly one of secretRef.name and inline',
    );
    expect(await refusal({ database: { ...spec.database, psqlClusterRef: { name: 'pg' } } })).toMatch(
      /spec.database.*exactly one of/,
    );
    expect(await refusal({}, 'n'.repeat(46))).toContain('at most 45 characters');
    expect(await refusal({ instanceDiscovery: { enabled: true } })).toMatch(
      /spec.instanceDiscovery.*providerConfigRef is required/,
    );
    expect(
      await refusal({ instanceDiscovery: { enabled: true, internalURL: 'http://z', image: 'i' } }),
    ).toMatch(/replaces internalURL/);
    expect(await refusal({ externalSecrets: { generate: true } })).toContain('generate needs enabled');
  });

  test.concurrent(
    'inputs are waited for and checked, and without discovery nothing else is made',
    async () => {
      const stack = await TestStack.prepare();
      const { dsn } = (await cluster.secret(stack.named('database')))!;
      await cluster.remove(SECRET, stack.named('database'));
      await cluster.putSecret(stack.named('masterkey'), { masterkey: `${stack.masterkey}\n` });
      await stack.apply();
      expect(await stack.says('Stalled', 'InvalidMasterkey')).toMatch(
        /firstInstance.masterkey.* has 33 bytes, the last of them a line break/,
      );
      await cluster.putSecret(stack.named('masterkey'), { masterkey: stack.masterkey });
      expect(await stack.says('Waiting', 'SecretMissing')).toContain(`${stack.namespace}/database`);
      expect(await stack.revisions()).toEqual([]);

      await cluster.putSecret(stack.named('database'), { dsn: dsn! });
      expect((await stack.ready()).status).toMatchObject({ ...NO_INSTANCE, ready: true });
      expect(await stack.instanceId()).toMatch(/^\d+$/);
      for (const type of [INSTANCE, PROVIDER_CONFIG])
        expect(await cluster.kube.list(type, { namespace: stack.home })).toEqual([]);
      expect(await cluster.kube.list(PUSH_SECRET, { namespace: stack.namespace })).toEqual([]);
    },
  );

  testSlow("the user's own ProviderConfig is waited for, after the PAT has been pushed", async () => {
    const stack = await TestStack.prepare();
    await stack.apply({
      instanceDiscovery: stack.discovery.instanceDiscovery,
      externalSecrets: { enabled: true },
    });
    await eventually(async () =>
      expect(await stack.says('Waiting', 'InstanceNotObserved')).toContain('ProviderConfig'),
    );

    const { hostname: domain, port } = new URL(stack.url);
    const { access_token } = (await sandbox.store.read(stack.pushPath))!;
    const transport_headers = { 'x-zitadel-instance-host': stack.spec.domain };
    const secretRef = { name: 'mine', namespace: stack.home, key: 'json' };
    await cluster.putSecret(secretRef, {
      json: JSON.stringify({ domain, port, insecure: true, access_token, transport_headers }),
    });
    await cluster.apply(
      PROVIDER_CONFIG,
      { name: 'admin', namespace: stack.home },
      { spec: { credentials: { source: 'Secret', secretRef } } },
    );
    const id = await stack.instanceId();
    expect((await stack.ready()).status.instanceId).toBe(id);

    // With the bootstrap off, the observer does not wait for a PAT to push.
    await stack.remove();
    await cluster.remove(SECRET, stack.named('iam-admin-pat'));
    await stack.apply({ firstInstance: { enabled: false } });
    await eventually(async () =>
      expect((await stack.get()).status).toMatchObject({ ready: true, instanceId: id }),
    );

    await stack.remove();
    await cluster.remove(PROVIDER_CONFIG, { name: 'admin', namespace: stack.home });
  });
});
