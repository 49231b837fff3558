import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { ALLOW_DOWNGRADE, AUTH_STACK } from '../../../src/api/authstack/kinds.ts';
import { CONFIG_MAP, DEPLOYMENT, JOB, SECRET } from '../../../src/api/builtin.ts';
import { DELETION_POLICY } from '../../../src/api/kind.ts';
import { serveCharts } from '../../support/chart-repository.ts';
import { authloom } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { HELD_SETUP, TestStack, cluster, newSecret } from '../../support/stacks.ts';
import { TestWorker, leaked } from '../../support/worker.ts';
import { freshDsn } from '../../support/zitadel.ts';

const worker = new TestWorker(sandbox, ['authstack', 'provider']);
let charts: Awaited<ReturnType<typeof serveCharts>>;

beforeAll(async () => {
  charts = await serveCharts({ '9.34.1': 'v4.13.0', '9.35.0': 'v4.14.0' });
  worker.env.AUTHLOOM_CHART = charts.url;
  await worker.start();
});
afterAll(async () => {
  await TestStack.removeAll();
  await worker.close();
  charts.close();
});

async function installed(...changes: object[]) {
  const stack = await TestStack.prepare();
  await stack.apply(...changes);
  await stack.ready();
  return { stack, id: await stack.instanceId(), credentials: await stack.credentials() };
}

const imageOf = async (stack: TestStack) =>
  (await cluster.get(DEPLOYMENT, stack.named(stack.release))).spec.template.spec.containers[0].image;
const settingsOf = async (stack: TestStack) =>
  (await cluster.get(CONFIG_MAP, stack.named(`${stack.release}-config-yaml`))).data;

test.concurrent('an upgrade keeps the credentials, and an older Zitadel does not follow it', async () => {
  const { stack, id, credentials } = await installed();
  expect((await stack.get()).status.release).toMatchObject({
    chartVersion: '9.34.1',
    zitadelVersion: 'v4.13.0',
  });

  // Helm must hand back exactly what it was given, or every pass would upgrade.
  const text = 'yes: no # "{{ .Release }}" \u2028 ünï \u{1F511}\n$(id)';
  const chartValues = {
    podAnnotations: { text, on: 'on' },
    unused: { none: null, big: 1234567890123, empty: {} },
  };
  await stack.apply({ version: '9.35.0', chartValues });
  expect((await stack.ready()).status.release).toMatchObject({ revision: 2, zitadelVersion: 'v4.14.0' });
  expect(JSON.parse(await stack.helm('get', 'values', stack.release, '-o', 'json')).podAnnotations).toEqual(
    chartValues.podAnnotations,
  );
  expect([await stack.instanceId(), await stack.credentials()]).toEqual([id, credentials]);

  await stack.apply({ version: undefined, labels: { team: 'identity' } });
  await stack.ready();
  await stack.apply({ version: '9.34.1' });
  expect(await stack.says('Stalled', 'DowngradeRefused')).toContain(`${ALLOW_DOWNGRADE}=v4.13.0`);
  expect(await stack.revisions()).toEqual(['1:superseded', '2:deployed']);
  expect((await stack.get()).status.ready).toBe(true);

  await cluster.annotate(AUTH_STACK, stack.ref, { [ALLOW_DOWNGRADE]: 'v4.13.0' });
  await stack.ready();
  expect(await imageOf(stack)).toMatch(/:v4.13.0$/);
});

test.concurrent(
  'a failed upgrade is rolled back and not tried again, unless Zitadel was to change',
  async () => {
    const { stack, id, credentials } = await installed();
    const [settings, canary] = [await settingsOf(stack), newSecret()];
    await cluster.putSecret(stack.named('elsewhere'), {
      dsn: `postgresql://zitadel:${canary}@absent.sandbox.svc/zitadel`,
    });
    const chartValues = {
      initJob: { backoffLimit: 0 },
      zitadel: { configmapConfig: { Log: { Level: 'debug' } } },
    };
    const sound = stack.spec;

    await stack.apply({ chartValues, database: { external: { dsnSecretRef: { name: 'elsewhere' } } } });
    expect(await stack.says('Stalled', 'UpgradeFailed')).toMatch(/identity-zitadel-init.*It was rolled back/);
    expect(await settingsOf(stack)).toEqual(settings);
    await worker.sweep();
    await cluster.annotate(AUTH_STACK, stack.ref, { 'example.com/note': 'look again' });
    await stack.says('Stalled', 'UpgradeFailed');
    expect(await stack.revisions()).toEqual(['1:superseded', '2:failed', '3:deployed']);

    stack.spec = sound;
    await stack.apply({
      chartValues: { image: { tag: 'v4.99.0-missing' }, initJob: { activeDeadlineSeconds: 4 } },
    });
    expect(await stack.says('Stalled', 'UpgradeFailed')).toMatch(/ImagePullBackOff.*not rolled back/);
    expect((await stack.revisions()).at(-1)).toBe('4:failed');

    // Its setup never ran, so going back is no downgrade.
    await stack.apply({ chartValues: undefined });
    expect((await stack.ready()).status.failedUpgrade).toBeUndefined();
    expect([await stack.instanceId(), await stack.credentials()]).toEqual([id, credentials]);
    expect(leaked(await worker.everythingVisible([AUTH_STACK]), [canary])).toEqual([]);
  },
);

test.concurrent(
  'a stuck hook shows its reason until an edit cures it, and later slips lose nothing',
  async () => {
    const stack = await TestStack.prepare();
    await stack.apply({ chartValues: { image: { tag: 'missing' } } });
    const message = expect.stringMatching(/Job identity-zitadel-init is stuck: ImagePullBackOff/);
    await cluster.condition(AUTH_STACK, stack.ref, 'Ready', { reason: 'PodStuck', message });
    await stack.apply({ chartValues: undefined });
    await stack.ready();

    const canary = newSecret();
    await stack.apply({ chartValues: { zitadel: { masterkey: canary } } });
    expect(await stack.says('Stalled', 'ValuesRefused')).toContain('masterkeySecretName');
    expect(leaked(await worker.everythingVisible([AUTH_STACK]), [canary])).toEqual([]);

    // On an empty database, the chart overwrites the credentials.
    const [id, { token }] = [await stack.instanceId(), await stack.zitadel()];
    await cluster.putSecret(stack.named('empty'), { dsn: freshDsn() });
    await stack.apply({
      chartValues: undefined,
      database: { external: { dsnSecretRef: { name: 'empty' } } },
    });
    await stack.ready();
    expect(await stack.instanceId()).not.toBe(id);
    const secrets = await cluster.kube.list(SECRET, { namespace: stack.namespace });
    const backup = secrets.find(({ metadata }) => metadata.name.startsWith('identity-zitadel-credentials-'))!;
    expect((await cluster.secret(backup.metadata))!['iam-admin-pat_pat']!.trim()).toBe(token);
  },
);

test.concurrent('deletion in the middle of the install keeps what a reinstall needs', async () => {
  const stack = await TestStack.prepare();
  await cluster.apply(CONFIG_MAP, stack.named('hold'));
  await stack.apply(stack.discovery, { chartValues: HELD_SETUP });
  await eventually(async () =>
    expect(await cluster.get(JOB, stack.named('identity-zitadel-setup'))).toBeDefined(),
  );
  await cluster.kube.delete(AUTH_STACK, stack.ref);
  await stack.says('Waiting', 'HookRunning');
  await cluster.kube.delete(CONFIG_MAP, stack.named('hold'));
  await cluster.gone(AUTH_STACK, stack.ref);
  expect(await stack.revisions()).toEqual([]);
  const credentials = await stack.credentials();

  await stack.apply();
  const id = (await stack.ready()).status.instanceId;
  expect(await stack.instanceId(credentials[1]!.pat)).toBe(id);

  await stack.remove();
  await cluster.gone(DEPLOYMENT, stack.named(stack.release));
  await cluster.putSecret(stack.named('masterkey'), { masterkey: newSecret() });
  await stack.apply();
  await stack.says('Stalled', 'MasterkeyChanged');
  await cluster.putSecret(stack.named('masterkey'), { masterkey: stack.masterkey });
  expect((await stack.ready()).status.instanceId).toBe(id);
  expect([await stack.instanceId(), await stack.credentials()]).toEqual([id, credentials]);
});

test.concurrent('bad input names its cause, and the running install stays', async () => {
  const inline = '#: "not YAML" {at all} 32 bytes!';
  const { stack, id } = await installed({ firstInstance: { masterkey: { secretRef: undefined, inline } } });

  await stack.apply({ firstInstance: { masterkey: { inline: newSecret() } } });
  expect(await stack.says('Stalled', 'MasterkeyChanged')).toContain('spec.firstInstance.masterkey.inline');
  expect(await cluster.secret(stack.named('identity-zitadel-masterkey'))).toEqual({ masterkey: inline });
  await stack.apply({ firstInstance: { masterkey: { inline } }, namespace: 'elsewhere' });
  expect(await stack.says('Stalled', 'TargetChanged')).toContain(stack.namespace);
  await stack.apply({ namespace: stack.namespace, firstInstance: { iamAdmin: { username: 'root; id' } } });
  expect(await stack.says('Stalled', 'InvalidSpec')).toContain('spec.firstInstance.iamAdmin.username');
  await stack.apply({ firstInstance: { iamAdmin: undefined } });
  await stack.ready();

  const rivals = [
    [
      { name: 'identity', namespace: (await TestStack.prepare()).home },
      `the release ${stack.namespace}/identity-zitadel`,
    ],
    [{ name: 'other', namespace: stack.home }, `the Secret ${stack.namespace}/iam-admin`],
  ] as const;
  for (const [rival, claim] of rivals) {
    await cluster.apply(AUTH_STACK, rival, { spec: stack.spec });
    const message = expect.stringContaining(`AuthStack ${stack.home}/identity already uses ${claim}`);
    await cluster.condition(AUTH_STACK, rival, 'Stalled', { reason: 'Conflict', message });
    await cluster.remove(AUTH_STACK, rival);
  }
  expect(await stack.revisions()).toEqual(['1:deployed']);

  const changed = { ...(await stack.get()), status: undefined, metadata: stack.ref };
  changed.spec.domain = 'login.example.com';
  const env = { ...sandbox.env, AUTHLOOM_CHART: charts.url };
  const plan = await authloom(['plan', '-f', '-'], env, { input: JSON.stringify(changed) });
  expect([plan.code, plan.stdout]).toEqual([
    2,
    expect.stringContaining('zitadel.configmapConfig.ExternalDomain'),
  ]);

  await cluster.annotate(AUTH_STACK, stack.ref, { [DELETION_POLICY]: 'orphan' });
  await stack.remove();
  expect(await stack.instanceId()).toBe(id);

  const [, adminPat, loginPat] = await stack.credentials();
  await stack.helm('uninstall', stack.release);
  await cluster.gone(SECRET, stack.named('iam-admin-pat'));
  await stack.apply();
  expect(await stack.says('Waiting', 'PatMissing')).toContain(
    'create secret generic iam-admin-pat --from-file=pat=FILE',
  );
  await cluster.putSecret(stack.named('iam-admin-pat'), adminPat!);
  await eventually(async () =>
    expect(await stack.says('Waiting', 'ReleaseNotReady')).toContain('IAM_LOGIN_CLIENT'),
  );
  await cluster.putSecret(stack.named('login-client'), loginPat!);
  await stack.ready();
  expect(await stack.instanceId()).toBe(id);
  expect(leaked(await worker.everythingVisible([AUTH_STACK]), [inline])).toEqual([]);
});
