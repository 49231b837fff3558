// One stack through its install and upgrades, with what `authloom plan` says before each.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { ALLOW_DOWNGRADE, AUTH_STACK, SMTP_SENDER } from '../../../src/api/authstack/kinds.ts';
import { INPUT_LABEL } from '../../../src/api/authstack/release.ts';
import { CONFIG_MAP, DEPLOYMENT, SECRET } from '../../../src/api/builtin.ts';
import { ADOPT, ALLOWED_NAMESPACES, DELETION_POLICY } from '../../../src/api/kind.ts';
import { CLUSTER_PROVIDER_CONFIG, TRUSTED_DOMAIN } from '../../../src/api/provider/kinds.ts';
import { manifest, type Manifest } from '../../../src/api/resource.ts';
import { exitCodeOf, linesOf } from '../../../cli/plan/report.ts';
import { revisionsOf } from '../../../src/clients/helm/records.ts';
import { timelineOf } from '../../../src/clients/temporal/timeline.ts';
import { merge } from '../../../src/plan/authstack/values.ts';
import { serveCharts } from '../../support/chart-repository.ts';
import { eventually } from '../../support/eventually.ts';
import { Plans, sample } from '../../support/plans.ts';
import { sandbox } from '../../support/sandbox.ts';
import { TestStack, cluster, newSecret } from '../../support/stacks.ts';
import { TestWorker, leaked } from '../../support/worker.ts';

const worker = new TestWorker(sandbox, ['authstack', 'provider']);
const plans = new Plans(sandbox, worker);
let charts: Awaited<ReturnType<typeof serveCharts>>;
let stack: TestStack;
let identity: unknown;

const identityNow = async () => [await stack.instanceId(), await stack.credentials()];
const config = () => ({ name: stack.home, kind: CLUSTER_PROVIDER_CONFIG.kind });
const settings = async () =>
  (await cluster.get(CONFIG_MAP, stack.named(`${stack.release}-config-yaml`))).data;

/** The exit code and the output for the stack with these changes, beside other manifests. */
async function plan(changes: object, ...others: Manifest[]) {
  const report = await plans.of(
    manifest(AUTH_STACK, stack.ref, { spec: merge(stack.spec, changes as any) }),
    ...others,
  );
  return [exitCodeOf(report), linesOf(report).join('\n')] as const;
}

function applyAsPrinted(changes: object) {
  stack.spec = merge(stack.spec, changes as any);
  return plans.expectRunAsPrinted(AUTH_STACK, stack.ref, { spec: stack.spec });
}

beforeAll(async () => {
  charts = await serveCharts({ '9.34.1': 'v4.13.0', '9.35.0': 'v4.14.0' });
  worker.env.AUTHLOOM_CHART = charts.url;
  [stack] = await Promise.all([TestStack.prepare(), worker.start()]);
  stack.spec = merge(stack.spec, stack.discovery, { instanceDiscovery: { providerConfigRef: config() } });
});
afterAll(async () => {
  plans.close();
  await TestStack.removeAll();
  await worker.close();
  charts.close();
});

test('the plan of a new stack fails for what nothing will supply, and not for what the stack makes', async () => {
  const later = { database: { external: { dsnSecretRef: { name: 'later' } } } };
  expect(await plan(later)).toEqual([1, expect.stringContaining(`Secret ${stack.namespace}/later`)]);
  expect(await plan({ providerConfig: { create: false } })).toEqual([
    1,
    expect.stringContaining('providerConfigRef) does not exist'),
  ]);
  const smtp = { enabled: true, smtpSenderRef: { name: 'ops' }, fromAddress: 'a@elsewhere.example.com' };
  expect(await plan({ smtp })).toEqual([
    1,
    expect.stringContaining(`SMTPSender ${stack.home}/ops does not exist`),
  ]);
  await cluster.apply(
    SMTP_SENDER,
    { name: 'ops', namespace: stack.home },
    { spec: { domain: 'ops.example.com' } },
  );
  expect(await plan({ smtp })).toEqual([1, expect.stringContaining('fromAddress is not on ops.example.com')]);

  const secret = manifest(SECRET, stack.named('later'), { stringData: { dsn: 'postgres://z@db/z' } });
  const forProvider = { domain: 'a.example.com', instanceIdRef: stack.observer };
  const domain = manifest(
    TRUSTED_DOMAIN,
    { name: 'a', namespace: stack.home },
    { spec: { providerConfigRef: config(), forProvider } },
  );
  expect(await plan(later, secret, domain)).toEqual([
    2,
    expect.stringContaining('zitadelVersion unset → "v4.13.0"'),
  ]);
  const generating = {
    firstInstance: { masterkey: { secretRef: { name: 'fetched' } } },
    database: { external: undefined, embedded: { storage: {} } },
    externalSecrets: { enabled: true, generate: true, secretPath: `${stack.home}/inputs` },
  };
  expect(await plan(generating)).toEqual([
    2,
    expect.stringContaining(`PSQLCluster ${stack.home}/identity-pg`),
  ]);
});

test('the install takes the steps that the plan prints', async () => {
  const [, job] = await applyAsPrinted({});
  const ran = await worker.effects(`${worker.idOf(AUTH_STACK, stack.ref)}/installAuthStack`);
  expect(ran).toEqual(job!.steps!.map(({ step }) => step));
  identity = await identityNow();
});

test('any edit takes the steps that the plan prints', async () => {
  const edits = fc.record({
    labels: fc.record({ team: fc.constantFrom('a', 'b', 'c') }),
    externalSecrets: fc.record({ pushCredentials: fc.record({ enabled: fc.boolean() }) }),
    instanceDiscovery: fc.record({ enabled: fc.boolean() }),
  });
  for (const edit of sample(edits, 2)) await applyAsPrinted(edit);
});

test('an upgrade shows its versions, only names its values, and keeps the credentials', async () => {
  // Helm must hand back exactly what it was given, or every pass would upgrade.
  const text = 'yes: no # "{{ .Release }}" \u2028 ünï \u{1F511}\n$(id)';
  const chartValues = {
    podAnnotations: { text, on: 'on', canary: newSecret() },
    unused: { none: null, big: 1234567890123, empty: {} },
  };
  const change =
    'zitadelVersion "v4.13.0" → "v4.14.0", chartVersion "9.34.1" → "9.35.0", values.podAnnotations.text,';
  const [code, output] = await plan({ version: '9.35.0', chartValues });
  expect([code, output]).toEqual([2, expect.stringContaining(change)]);
  const [, held] = await plan({ version: '9.35.0', chartValues, managementPolicies: ['Observe'] });
  expect(held.split('\n').find((line) => line.includes('in Helm'))).toMatch(
    /held back: .*"v4.13.0" → "v4.14.0"/,
  );

  await applyAsPrinted({ version: '9.35.0', chartValues });
  expect((await stack.get()).status.release).toMatchObject({ revision: 2, zitadelVersion: 'v4.14.0' });
  expect(
    JSON.parse(await stack.helm('get', 'values', stack.release, '-o', 'json')).podAnnotations,
  ).toMatchObject(chartValues.podAnnotations);
  expect(await identityNow()).toEqual(identity);
  expect(
    leaked(output + (await worker.everythingVisible([AUTH_STACK])), [chartValues.podAnnotations.canary]),
  ).toEqual([]);
});

test('an older Zitadel is refused, by the plan too, until it is allowed', async () => {
  expect(await plan({ version: undefined })).toEqual([2, expect.not.stringContaining('in Helm')]);
  expect(await plan({ version: '9.34.1' })).toEqual([
    1,
    expect.stringContaining(`${ALLOW_DOWNGRADE}=v4.13.0`),
  ]);
  await stack.apply({ version: '9.34.1', chartValues: undefined });
  expect(await stack.says('Stalled', 'DowngradeRefused')).toContain(`${ALLOW_DOWNGRADE}=v4.13.0`);
  expect(await stack.revisions()).toEqual(['1:superseded', '2:deployed']);
  expect((await stack.get()).status.ready).toBe(true);

  await cluster.annotate(AUTH_STACK, stack.ref, { [ALLOW_DOWNGRADE]: 'v4.13.0' });
  await stack.ready();
  const { spec } = await cluster.get(DEPLOYMENT, stack.named(stack.release));
  expect(spec.template.spec.containers[0].image).toMatch(/:v4.13.0$/);
});

test('a failed upgrade is shown as failed, rolled back, and not tried again', async () => {
  const [before, canary, sound] = [await settings(), newSecret(), stack.spec];
  await cluster.putSecret(stack.named('elsewhere'), {
    dsn: `postgresql://zitadel:${canary}@absent.sandbox.svc/zitadel`,
  });
  await stack.apply({
    chartValues: { initJob: { backoffLimit: 0 }, zitadel: { configmapConfig: { Log: { Level: 'debug' } } } },
    database: { external: { dsnSecretRef: { name: 'elsewhere' } } },
  });
  stack.spec = sound;
  expect(await stack.says('Stalled', 'UpgradeFailed')).toMatch(/identity-zitadel-init.*It was rolled back/);
  expect(await settings()).toEqual(before);

  const id = worker.idOf(AUTH_STACK, stack.ref);
  const job = (await timelineOf(worker.temporal, `${id}/upgradeAuthStack`))!;
  expect([job.status, job.steps.filter(({ type }) => type === 'effect')]).toMatchObject([
    'FAILED',
    [
      { name: 'upgradeRelease', outcome: 'failed' },
      { name: 'rollBackRelease', outcome: 'done', undo: true },
    ],
  ]);
  expect(await (await fetch(worker.metricsUrl)).text()).toMatch(
    /_count\{.*step="upgradeRelease",outcome="failed".*\} 1/,
  );

  await worker.temporal.workflow.getHandle(id).terminate();
  await cluster.annotate(AUTH_STACK, stack.ref, { 'example.com/note': 'look again' });
  await stack.says('Stalled', 'UpgradeFailed');
  expect((await stack.revisions()).slice(-3)).toEqual(['3:superseded', '4:failed', '5:deployed']);
  expect(leaked(await worker.everythingVisible([AUTH_STACK]), [canary])).toEqual([]);
});

test('a stuck upgrade says why, holds up no revocation, and is not rolled back if Zitadel was to change', async () => {
  const passedOn = (list: string) =>
    eventually(async () =>
      expect(
        (await cluster.get(CLUSTER_PROVIDER_CONFIG, config())).metadata.annotations[ALLOWED_NAMESPACES],
      ).toBe(list),
    );
  await cluster.annotate(AUTH_STACK, stack.ref, { [ALLOWED_NAMESPACES]: 'mail,preview' });
  await passedOn('mail,preview');
  await stack.apply({ chartValues: { image: { tag: 'v4.99.0-missing' } } });
  const stuck = expect.stringMatching(/Job identity-zitadel-init is stuck: ImagePullBackOff/);
  await cluster.condition(AUTH_STACK, stack.ref, 'Ready', { reason: 'PodStuck', message: stuck });
  const run = worker.temporal.workflow.getHandle(worker.idOf(AUTH_STACK, stack.ref));
  await eventually(async () =>
    expect(await run.query('__temporal_workflow_metadata')).toMatchObject({ currentDetails: stuck }),
  );

  await cluster.annotate(AUTH_STACK, stack.ref, { [ALLOWED_NAMESPACES]: 'mail' });
  await passedOn('mail');
  expect((await stack.revisions()).at(-1)).toBe('6:pending-upgrade');

  await stack.apply({ chartValues: { initJob: { activeDeadlineSeconds: 4 } } });
  expect(await stack.says('Stalled', 'UpgradeFailed')).toMatch(/ImagePullBackOff.*not rolled back/);
  expect((await stack.revisions()).at(-1)).toBe('7:failed');

  // Helm's records tell the upgrade that was stopped from the one that failed, should status miss it.
  const revisions = await revisionsOf({ ...stack.named(stack.release), kube: cluster.kube });
  expect(revisions.slice(-2).map(({ failure }) => failure)).toEqual([undefined, expect.any(String)]);
  expect(revisions.at(-1)!.labels[INPUT_LABEL]).toBe((await stack.get()).status.failedUpgrade.input);

  // Its setup never ran, so going back is no downgrade.
  await stack.apply({ chartValues: undefined });
  expect((await stack.ready()).status.failedUpgrade).toBeUndefined();
  expect(await identityNow()).toEqual(identity);
});

test('values that the chart refuses fail the plan, change nothing, and are not repeated', async () => {
  const canary = newSecret();
  const refused = { chartValues: { zitadel: { masterkey: canary } } };
  const [code, output] = await plan(refused);
  expect([code, output]).toEqual([1, expect.stringMatching(/chart refuses the values.*masterkeySecretName/)]);
  await stack.apply(refused);
  expect(await stack.says('Stalled', 'ValuesRefused')).toContain('masterkeySecretName');
  expect(leaked(output + (await worker.everythingVisible([AUTH_STACK])), [canary])).toEqual([]);
});

test('the plan of a namesake shows what adopting the release would change', async () => {
  await cluster.annotate(AUTH_STACK, stack.ref, { [DELETION_POLICY]: 'orphan' });
  await stack.remove();
  stack.spec = merge(stack.spec, { chartValues: undefined });
  const adoption = `adopt in Helm: release ${stack.namespace}/${stack.release} (values.zitadel.configmapConfig.ExternalDomain)`;
  const [code, output] = await plan({ domain: 'other.example.com' });
  expect([code, output]).toEqual([1, expect.stringContaining(`held back: ~ ${adoption}`)]);

  const adopting = { ...stack.ref, annotations: { [ADOPT]: 'true' } };
  const report = await plans.of(
    manifest(AUTH_STACK, adopting, { spec: { ...stack.spec, domain: 'other.example.com' } }),
  );
  expect([exitCodeOf(report), linesOf(report).join('\n')]).toEqual([2, expect.stringContaining(adoption)]);
  await cluster.apply(AUTH_STACK, adopting, { spec: stack.spec });
  await stack.ready();
});
