// A stack over each kind of store. Only real External Secrets tells the kinds apart.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import {
  AUTH_STACK,
  CLUSTER_EXTERNAL_SECRET,
  CLUSTER_SECRET_STORE,
  EXTERNAL_SECRET,
} from '../../../src/api/authstack/kinds.ts';
import { SECRET } from '../../../src/api/builtin.ts';
import { conditionOf } from '../../../src/api/resource.ts';
import { REGION, startAwsMock } from '../../support/aws-mock.ts';
import { authloom } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { STORE_NAME, sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestStack, cluster } from '../../support/stacks.ts';
import { TestWorker, leaked } from '../../support/worker.ts';

const { EXTERNAL_SECRETS_BIN, MOTO_BIN } = process.env;
const testReal = EXTERNAL_SECRETS_BIN ? test : test.skip;
const describeAws = EXTERNAL_SECRETS_BIN && MOTO_BIN ? describe : describe.skip;

const stores: string[] = [];

/** Installs the stack with generated inputs, and an observer that gets the PAT through this store. */
async function installOver(stack: TestStack, provider: object, secretPath = 'inputs') {
  await stack.apply(stack.discovery, {
    labels: { team: 'identity', 'managed-by': 'flux' },
    firstInstance: { masterkey: { secretRef: { name: 'fetched' } } },
    externalSecrets: { enabled: true, generate: true, secretStoreName: stack.home, secretPath },
  });
  expect(await stack.says('Waiting', 'SecretStoreMissing')).toContain(`ClusterSecretStore ${stack.home}`);
  stores.push(stack.home);
  await cluster.apply(CLUSTER_SECRET_STORE, { name: stack.home }, { spec: { provider } });
  const { status } = await stack.ready();
  expect(status.instanceId).toBe(await stack.instanceId());
  expect(await stack.signsIn(await stack.adminPassword())).toBe(true);
  const { masterkey } = (await cluster.secret(stack.named('fetched')))!;
  return { ...status.providerConfig, masterkey, pat: (await stack.zitadel()).token! };
}

/** Gives the new PAT, once the stack's own reader has it. */
async function renew(stack: TestStack) {
  expect(await authloom(['pat', 'renew', `${stack.home}/identity`], sandbox.env)).toMatchObject({ code: 0 });
  const pat = (await stack.zitadel()).token!;
  const reader = { name: `${stack.release}-credentials`, namespace: stack.home };
  await eventually(async () => expect((await cluster.secret(reader))!.credentials).toContain(`"${pat}"`));
  return pat;
}

describeSlow('External Secrets', () => {
  let worker: TestWorker;
  beforeAll(async () => {
    worker = await new TestWorker(sandbox, ['authstack', 'provider']).start();
  });
  afterAll(async () => {
    await TestStack.removeAll();
    for (const name of stores) await cluster.kube.delete(CLUSTER_SECRET_STORE, { name });
    await worker.close();
  });

  describe("over the sandbox's store", () => {
    let stack: TestStack;
    const reading = () => ({
      secretStoreRef: { name: STORE_NAME, kind: CLUSTER_SECRET_STORE.kind },
      data: [{ secretKey: 'pat', remoteRef: { key: stack.pushPath, property: 'access_token' } }],
    });
    const hasPat = (name: string) =>
      eventually(async () =>
        expect((await cluster.secret(stack.named(name)))?.pat?.trim()).toBe((await stack.zitadel()).token),
      );
    const stale = async () => conditionOf(await stack.get(), 'PatReadersStale')?.message;

    beforeAll(async () => {
      stack = await TestStack.prepare();
      await stack.apply(stack.discovery, { externalSecrets: { enabled: true } });
      await stack.ready();
    });

    test('readers that keep an old PAT are named until they are mended', async () => {
      const readers = { once: { refreshPolicy: 'CreatedOnce' }, never: { refreshInterval: '0s' } };
      for (const [name, spec] of Object.entries(readers)) {
        await cluster.apply(EXTERNAL_SECRET, stack.named(name), { spec: { ...reading(), ...spec } });
        await hasPat(name);
      }
      await cluster.reconcile(AUTH_STACK, stack.ref);
      expect(await stale()).toBeUndefined();

      const old = (await stack.zitadel()).token!;
      const renewed = await renew(stack);
      await eventually(async () =>
        expect(await stale()).toMatch(/never \(refreshInterval 0\).*once \(.*CreatedOnce/),
      );
      await stack.ready();
      for (const name of Object.keys(readers))
        expect((await cluster.secret(stack.named(name)))!.pat).toContain(old);
      expect(leaked(await worker.everythingVisible([AUTH_STACK]), [old, renewed])).toEqual([]);

      await cluster.apply(EXTERNAL_SECRET, stack.named('never'), { spec: reading() });
      await cluster.remove(EXTERNAL_SECRET, stack.named('once'));
      await hasPat('never');
      await eventually(async () => expect(await stale()).toBeUndefined());
    });

    testReal("a ClusterExternalSecret's children get a renewed PAT, and are then left alone", async () => {
      const parent = { name: stack.home };
      const namespaceSelectors = [{ matchLabels: { 'kubernetes.io/metadata.name': stack.namespace } }];
      const spec = { externalSecretName: 'child', namespaceSelectors, externalSecretSpec: reading() };
      await cluster.apply(CLUSTER_EXTERNAL_SECRET, parent, { spec });
      await hasPat('child');
      await renew(stack);
      await hasPat('child');
      await stack.ready();
      await worker.idle(stack.home);

      const effects = () => worker.effects(worker.idOf(AUTH_STACK, stack.ref));
      const before = await effects();
      await cluster.reconcile(AUTH_STACK, stack.ref);
      await worker.idle(stack.home);
      expect(await effects()).toEqual(before);
      await cluster.remove(CLUSTER_EXTERNAL_SECRET, parent);
    });
  });

  testReal("over Kubernetes, the entries are Secrets that outlast the stack's data", async () => {
    const stack = await TestStack.prepare();
    const authRef = { name: 'kubeconfig', namespace: stack.home, key: 'value' };
    await cluster.putSecret(authRef, { value: readFileSync(sandbox.env.KUBECONFIG!, 'utf8') });
    const found = await installOver(stack, { kubernetes: { authRef, remoteNamespace: stack.namespace } });
    const entry = stack.named(found.awsSecretsManagerPath);
    expect((await cluster.secret(entry))![found.accessTokenProperty]).toContain(found.pat);
    const pat = await renew(stack);

    await stack.apply({ deleteData: true });
    await stack.remove();
    await cluster.gone(SECRET, stack.named('iam-admin-pat'));
    expect(await cluster.secret(entry)).toEqual({ access_token: pat });
    expect(await cluster.secret(stack.named('inputs'))).toMatchObject({ masterkey: found.masterkey });
  });

  describeAws('over a mock of AWS', () => {
    let aws: Awaited<ReturnType<typeof startAwsMock>>;
    beforeAll(async () => {
      aws = await startAwsMock();
      await sandbox.processes.restart('external-secrets', { env: aws.env });
    });
    afterAll(async () => {
      // First, since without those variables the controller would dial AWS itself for them.
      for (const name of stores.splice(0)) await cluster.remove(CLUSTER_SECRET_STORE, { name });
      await sandbox.processes.restart('external-secrets');
      await aws.close();
    });

    async function install(service: string, secretPath: string) {
      const stack = await TestStack.prepare();
      const login = { name: 'aws', namespace: stack.home, key: 'both' };
      await cluster.putSecret(login, { both: 'test' });
      const auth = { secretRef: { accessKeyIDSecretRef: login, secretAccessKeySecretRef: login } };
      return { stack, ...(await installOver(stack, { aws: { service, region: REGION, auth } }, secretPath)) };
    }

    test('Secrets Manager holds strings, with tags', async () => {
      const {
        stack,
        awsSecretsManagerPath: path,
        pat,
        masterkey,
      } = await install('SecretsManager', 'team/inputs');
      const read = async (SecretId: string) =>
        JSON.parse((await aws.call('secretsmanager', 'GetSecretValue', { SecretId })).SecretString);
      expect([(await read(path)).access_token.trim(), (await read('team/inputs')).masterkey]).toEqual([
        pat,
        masterkey,
      ]);
      const { Tags } = await aws.call('secretsmanager', 'DescribeSecret', { SecretId: path });
      expect(Object.fromEntries(Tags.map(({ Key, Value }: any) => [Key, Value]))).toMatchObject({
        team: 'identity',
        'managed-by': 'external-secrets',
        'hops.ops.com.ai/cluster': stack.home,
      });
      const renewed = await renew(stack);
      expect(await read(path)).toEqual({ access_token: renewed });
    });

    test('Parameter Store holds them encrypted', async () => {
      const {
        stack,
        awsSecretsManagerPath: path,
        masterkey,
      } = await install('ParameterStore', '/team/inputs');
      const read = async (Name: string) =>
        (await aws.call('ssm', 'GetParameter', { Name, WithDecryption: true })).Parameter;
      const renewed = await renew(stack);
      expect([await read(path), await read('/team/inputs')]).toMatchObject([
        { Type: 'SecureString', Value: renewed },
        { Type: 'SecureString', Value: expect.stringContaining(masterkey) },
      ]);
    });
  });
});
