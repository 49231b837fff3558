import { generateKeyPairSync } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { AUTH_STACK, AUTOSCALER } from '../../../src/api/authstack/kinds.ts';
import { CONFIG_MAP, DEPLOYMENT, JOB, POD, SECRET, SERVICE } from '../../../src/api/builtin.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestStack, cluster, newSecret } from '../../support/stacks.ts';
import { TestWorker, leaked } from '../../support/worker.ts';
import { freshDsn, signAssertion, whoIs, zitadelClient } from '../../support/zitadel.ts';

const stringsOf = (name: string, stringData: object) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, annotations: { 'helm.sh/hook': 'pre-install', 'helm.sh/hook-weight': '-5' } },
  stringData,
});

const loginPods = async ({ namespace }: TestStack) =>
  (await cluster.kube.list(POD, { namespace, labels: { 'app.kubernetes.io/component': 'login' } })).map(
    ({ metadata }) => metadata.uid,
  );

describeSlow('a stack is Ready only if it works', () => {
  const worker = new TestWorker(sandbox, ['authstack'], { AUTHLOOM_HELM_TIMEOUT: '20m' });
  beforeAll(() => worker.start());
  afterAll(async () => {
    await TestStack.removeAll();
    await worker.close();
  });

  test('with Secrets that the chart makes and names, and its objects are put back', async () => {
    const stack = await TestStack.prepare();
    const [masterkey, password] = [newSecret(), `Own-1-${newSecret()}`];
    await stack.apply({
      providerConfig: undefined,
      firstInstance: { masterkey: { secretRef: { name: 'own-key' } } },
      chartValues: {
        env: [{ name: 'GOMEMLIMIT', value: '900MiB' }],
        envVarsSecret: `${stack.release}-variables`,
        resources: { limits: { cpu: '1000m' } },
        extraManifests: [
          stringsOf('own-key', { masterkey }),
          stringsOf('{{ .Release.Name }}-variables', { ZITADEL_FIRSTINSTANCE_ORG_HUMAN_PASSWORD: password }),
        ],
        login: { loginClientSecretPrefix: 'blue-' },
        zitadel: {
          configmapConfig: { FirstInstance: { Org: { Machine: { Machine: { Username: 'robot' } } } } },
        },
      },
    });
    const { bootstrap } = (await stack.ready()).status;
    const access = await stack.zitadel();
    for (const ref of [bootstrap.iamAdminPatSecretRef, bootstrap.loginClientPatSecretRef])
      expect(await whoIs({ ...access, token: (await cluster.secret(ref))!.pat })).toBeDefined();
    expect([await stack.signsIn(password), await stack.adminPassword()]).toEqual([true, undefined]);
    expect((await cluster.get(JOB, stack.named(`${stack.release}-setup`))).spec.activeDeadlineSeconds).toBe(
      1200,
    );
    await worker.idle(stack.home);
    expect((await worker.sweep())['AuthStack.hops.ops.com.ai']).toMatchObject({ drifted: 0 });

    const [id, server] = [await stack.instanceId(), stack.named(stack.release)];
    const replicas = async () => (await cluster.get(DEPLOYMENT, server)).spec.replicas;
    await cluster.remove(SERVICE, server);
    await cluster.remove(CONFIG_MAP, stack.named(`${stack.release}-config-yaml`));
    await worker.sweep();
    await eventually(async () => expect(await cluster.get(SERVICE, server)).toBeDefined());
    await cluster.kube.patch(DEPLOYMENT, server, { spec: { replicas: 0 } });
    await eventually(async () => expect(await replicas()).toBe(1));
    await cluster.reconcile(AUTH_STACK, stack.ref);
    expect(await stack.instanceId()).toBe(id);
    await eventually(async () =>
      expect((await cluster.events(stack.ref)).map(({ reason }) => reason)).toContain('DriftRepaired'),
    );

    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: server.name };
    await cluster.apply(AUTOSCALER, stack.named('mine'), { spec: { scaleTargetRef, maxReplicas: 5 } });
    await cluster.kube.patch(DEPLOYMENT, server, { spec: { replicas: 3 } });
    await cluster.reconcile(AUTH_STACK, stack.ref);
    expect([await replicas(), await stack.revisions()]).toEqual([3, ['1:deployed']]);

    // Helm still takes what was put back for its own.
    await stack.apply({ chartValues: { service: { port: 8081 } } });
    await stack.ready();
    expect((await cluster.get(SERVICE, server)).spec.ports).toMatchObject([{ port: 8081 }]);
    expect(leaked(await worker.everythingVisible([AUTH_STACK]), [masterkey, password])).toEqual([]);
  });

  test('after a move to another database and back, and never with a dead PAT', async () => {
    const stack = await TestStack.prepare();
    const [database, pat] = [stack.named('database'), stack.named('iam-admin-pat')];
    await stack.apply();
    await stack.ready();
    const [first, id, credentials] = [
      await cluster.secret(database),
      await stack.instanceId(),
      await stack.credentials(),
    ];
    const moveTo = async (values: any, revision: string) => {
      const pods = await loginPods(stack);
      await cluster.putSecret(database, values);
      await eventually(async () => expect(await stack.revisions()).toContain(revision));
      await cluster.reconcile(AUTH_STACK, stack.ref);
      await eventually(async () => expect(await loginPods(stack)).not.toContain(pods[0]));
    };

    await moveTo({ dsn: freshDsn() }, '2:deployed');
    expect(await stack.instanceId()).not.toBe(id);
    const othersPat = (await cluster.secret(pat))!;
    await moveTo(first, '3:deployed');
    expect([await stack.instanceId(), await stack.credentials()]).toEqual([id, credentials]);

    await cluster.putSecret(pat, othersPat);
    await eventually(async () => expect(await stack.credentials()).toEqual(credentials));
    await cluster.reconcile(AUTH_STACK, stack.ref);

    for (const { metadata } of await cluster.kube.list(SECRET, { namespace: stack.namespace }))
      if (metadata.name.includes('-credentials-')) await cluster.kube.delete(SECRET, metadata);
    await cluster.putSecret(pat, othersPat);
    expect(await stack.says('Waiting', 'PatRefused')).toContain('authloom pat renew');
    await cluster.putSecret(pat, credentials[1]!);
    await stack.ready();
    await stack.apply({ providerConfig: { url: `http://absent.${stack.namespace}.svc:8080` } });
    expect(await stack.says('Waiting', 'PatUnverified')).toContain('spec.providerConfig.url');
    expect(
      leaked(await worker.everythingVisible([AUTH_STACK]), [othersPat.pat!, credentials[1]!.pat!]),
    ).toEqual([]);
  });

  test("with a system API user's new key, and no longer its old one", async () => {
    const stack = await TestStack.prepare();
    const newKey = async () => {
      const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
      await cluster.putSecret(stack.named('operator'), {
        pem: String(publicKey.export({ type: 'spki', format: 'pem' })),
      });
      return String(privateKey.export({ type: 'pkcs8', format: 'pem' }));
    };
    const call = async (key: string) => {
      const token = await signAssertion({ user: 'operator', key, audience: 'https://auth.example.com:8080' });
      return zitadelClient(InstanceServiceDefinition, { ...(await stack.zitadel()), token }).getInstance({});
    };
    const old = await newKey();
    await stack.apply({
      systemAPIUsers: [{ id: 'operator', publicKeySecretRef: { name: 'operator', key: 'pem' } }],
    });
    await stack.ready();
    await call(old);

    const renewed = await newKey();
    await eventually(() => call(renewed));
    await expect(call(old)).rejects.toThrow('UNAUTHENTICATED');
  });

  test("and a Job that fails says why, without the database's password", async () => {
    const stack = await TestStack.prepare();
    const dsn = `postgresql://zitadel:${stack.databasePassword}@nowhere.example.com:5432/z`;
    await cluster.putSecret(stack.named('database'), { dsn });
    await stack.apply({ chartValues: { initJob: { backoffLimit: 0 } } });
    const message = expect.stringMatching(
      /Job identity-zitadel-init is stuck.* Its log says: .*unknown-host/,
    );
    await cluster.condition(AUTH_STACK, stack.ref, 'Ready', { reason: 'InstallFailed', message });
    expect(leaked(await worker.everythingVisible([AUTH_STACK]), [stack.databasePassword])).toEqual([]);
    await stack.remove();
  });
});
