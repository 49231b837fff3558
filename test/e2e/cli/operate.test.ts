import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { expect, test } from '@jest/globals';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { execa } from 'execa';
import { parse, stringify } from 'yaml';
import { DEPLOYMENT, SECRET, SERVICE_ACCOUNT } from '../../../src/api/builtin.ts';
import { INSTANCE, PROVIDER_CONFIG, SMTP_CONFIG, TRUSTED_DOMAIN } from '../../../src/api/provider/kinds.ts';
import { manifest } from '../../../src/api/resource.ts';
import { urlPath } from '../../../src/clients/kube/kube.ts';
import { authloom } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { mailServer } from '../../support/mail-server.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { leaked } from '../../support/worker.ts';
import { zitadelClient } from '../../support/zitadel.ts';
import {
  cluster,
  credentialsFor,
  emptyNamespace,
  fromSecret,
  ownZitadel,
  providerConfigRef,
  put,
  tenant,
  useProviderWorker,
  worker,
} from '../provider/support.ts';

useProviderWorker();

const env = () => ({ ...sandbox.env, AUTHLOOM_CLUSTER_NAME: worker.cluster, AUTHLOOM_MODULES: 'provider' });
const cli = (line: string, { input = '', vars = {} } = {}) =>
  authloom(line.split(' '), { ...env(), ...vars }, { input });
const instance = () => zitadelClient(InstanceServiceDefinition, ownZitadel());
const trusted = async () =>
  (await instance().listTrustedDomains({})).trustedDomain.map(({ domain }) => domain);
const domainSpec = (namespace: string, more = {}) => ({
  providerConfigRef,
  forProvider: { domain: `${namespace}.example.com`, ...more },
});
const columns = (text: string) => text.split('\n').map((line) => line.split(/(?<=\w) {2,}/).slice(0, 3));

/** Keeps a call to Zitadel waiting until the returned function is called. */
function hold(proxy: { fate: unknown }, held: string) {
  let release!: (fate: string) => void;
  const released = new Promise((resolve) => (release = resolve));
  proxy.fate = (method: string) => (method === held ? released : 'pass');
  return () => release('pass');
}

describeSlow('the command', () => {
  test.concurrent(
    'status shows what each object waits for, then the running step, then the end',
    async () => {
      const { namespace, config, proxy, setCredentials } = await tenant();
      await cluster.ready(PROVIDER_CONFIG, config);
      await cluster.remove(SECRET, config);
      const release = hold(proxy, 'AddTrustedDomain');
      await put(INSTANCE, { namespace, name: 'main' }, { providerConfigRef });
      const spec = domainSpec(namespace, { instanceIdRef: { name: 'main' } });
      await put(TRUSTED_DOMAIN, { namespace, name: 'login' }, spec);

      await eventually(async () => {
        expect(columns((await cli(`status trusteddomain/login -n ${namespace}`)).stdout)).toEqual([
          ['NAME', 'STATE', 'REASON'],
          ['TrustedDomain login', 'Waiting', expect.any(String)],
          ['├─ ProviderConfig zitadel', 'Waiting', 'SecretMissing'],
          ['│  └─ Secret zitadel', 'Missing', 'NotFound'],
          ['└─ Instance main', 'Waiting', 'SecretMissing'],
          ['   ├─ ProviderConfig zitadel', 'Waiting', 'SecretMissing'],
          ['   └─ Secret zitadel', 'Missing', 'NotFound'],
        ]);
      });
      const { items } = parse((await cli(`status -n ${namespace} -o yaml`)).stdout);
      expect(items.find(({ kind }) => kind === 'ProviderConfig').waitsFor).toEqual([
        `Secret/${namespace}/zitadel`,
      ]);

      const watch = execa(process.execPath, ['bin/authloom.js', 'status', '-n', namespace, '--watch'], {
        env: env(),
        reject: false,
      });
      let shown = '';
      watch.stdout.on('data', (chunk) => (shown += chunk));
      try {
        await eventually(() => expect(shown).toContain('Missing'));
        await setCredentials();
        await eventually(() => expect(shown).toMatch(new RegExp(`login .* Now: .*${namespace}.example.com`)));
        release();
        await eventually(() => expect(shown).toMatch(/login +Ready/));
        expect(shown).not.toContain('\x1b');
      } finally {
        watch.kill();
      }
    },
  );

  test.concurrent('plan tells changes and drift by its exit code, and writes nothing', async () => {
    const namespace = await emptyNamespace();
    const [config, login] = [
      { namespace, name: 'zitadel' },
      { namespace, name: 'login' },
    ];
    const credentials = credentialsFor(ownZitadel());
    const spec = domainSpec(namespace, { instanceIdRef: { name: 'main' } });
    const domain = spec.forProvider.domain;
    const planOf = (domainSpec: object) =>
      cli(`plan -f - -n ${namespace}`, {
        input: [
          manifest(SECRET, config, { stringData: { credentials } }),
          manifest(PROVIDER_CONFIG, config, { spec: fromSecret(config) }),
          manifest(INSTANCE, { name: 'main' }, { spec: { providerConfigRef } }),
          manifest(TRUSTED_DOMAIN, { name: 'login' }, { spec: domainSpec }),
        ]
          .map((object) => stringify(object))
          .join('---\n'),
      });

    // Only the file has the credentials so far.
    const fresh = await planOf(domainSpec(namespace));
    expect(fresh).toMatchObject({
      code: 2,
      stdout: expect.stringMatching(`\\+ create in Zitadel: .*${domain}`),
    });
    expect(leaked(fresh.stdout + fresh.stderr, [ownZitadel().token!])).toEqual([]);
    expect(await trusted()).not.toContain(domain);
    expect(await cluster.get(TRUSTED_DOMAIN, login)).toBeUndefined();
    expect(await planOf(spec)).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('The rest is known later'),
    });

    await cluster.putSecret(config, { credentials });
    await put(PROVIDER_CONFIG, config, fromSecret(config));
    await put(INSTANCE, { namespace, name: 'main' }, { providerConfigRef });
    await put(TRUSTED_DOMAIN, login, spec);
    await cluster.ready(TRUSTED_DOMAIN, login);
    expect(await planOf(spec)).toMatchObject({ code: 0, stdout: 'Planned 3 objects: no changes.' });

    const brokenSecret = stringify(manifest(SECRET, config, { stringData: { credentials: '{' } }));
    expect(await cli(`plan -f - -n ${namespace}`, { input: brokenSecret })).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`TrustedDomain ${namespace}/login`),
    });

    const renamed = await planOf({
      ...spec,
      forProvider: { ...spec.forProvider, domain: 'other.example.com' },
    });
    expect(renamed.stdout).toContain(
      `~ update in Kubernetes: TrustedDomain ${namespace}/login (spec.forProvider.domain)`,
    );
    expect(renamed.stdout).toMatch(new RegExp(`- delete in Zitadel: .*${domain}`));
    expect(
      await planOf({ ...spec, providerConfigRef: { ...providerConfigRef, name: 'none' } }),
    ).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`! error: ProviderConfig ${namespace}/none does not exist.`),
    });

    await instance().removeTrustedDomain({ trustedDomain: domain });
    await eventually(async () => expect(await trusted()).not.toContain(domain));
    const drift = await cli(`plan -n ${namespace} -o json`);
    expect([drift.code, drift.json().summary]).toEqual([2, { create: 1, update: 0, delete: 0, errors: 0 }]);

    expect((await cli(`reconcile trusteddomains login -n ${namespace} --wait`)).code).toBe(0);
    await eventually(async () => expect(await trusted()).toContain(domain));
  });

  test.concurrent('a paused object is left alone until it is resumed', async () => {
    const { namespace, config, setCredentials } = await tenant();
    const name = await put(TRUSTED_DOMAIN, { namespace, name: 'login' }, domainSpec(namespace));
    await cluster.ready(TRUSTED_DOMAIN, name);
    const domain = `paused-${namespace}.example.com`;

    expect((await cli(`pause trusteddomain/login -n ${namespace}`)).code).toBe(0);
    await put(TRUSTED_DOMAIN, name, domainSpec(namespace, { domain }));
    await cluster.reaches(TRUSTED_DOMAIN, name, 'Paused');
    expect(await trusted()).not.toContain(domain);
    expect(await cli(`reconcile trusteddomain/login -n ${namespace}`)).toMatchObject({
      code: 1,
      stderr: `authloom: TrustedDomain ${namespace}/login is paused. Resume it first.`,
    });

    expect((await cli(`resume trusteddomain/login -n ${namespace}`)).code).toBe(0);
    await eventually(async () => expect(await trusted()).toContain(domain));

    await setCredentials('not JSON');
    expect(await cli(`reconcile providerconfig/${config.name} -n ${namespace} --wait`)).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/Stalled\. .*not valid JSON/),
    });
    const query = `AuthloomState IN ('Stalled', 'Retrying') AND ExecutionStatus = 'Running' AND AuthloomNamespace = '${namespace}'`;
    await eventually(async () => expect((await worker.temporal.workflow.count(query)).count).toBe(2));
  });

  test.concurrent('history shows attempts, errors and undo steps, and the metrics count them', async () => {
    const { namespace, proxy } = await tenant();
    proxy.fate = (method) => (method === 'ActivateSMTPConfig' ? 'refuse' : 'pass');
    const forProvider = {
      host: (await mailServer()).host,
      senderAddress: 'a@example.com',
      senderName: 'A',
      setActive: true,
    };
    const name = await put(SMTP_CONFIG, { namespace, name: 'mail' }, { providerConfigRef, forProvider });
    await cluster.reaches(SMTP_CONFIG, name, 'Retrying');
    proxy.fate = () => 'pass';
    await cluster.ready(SMTP_CONFIG, name);

    const { runs } = (await cli(`history config/mail -n ${namespace} -o json`)).json();
    const { job } = runs[0].steps.find(({ type }) => type === 'job');
    const activation = job.steps.find(({ name }) => name === 'activateSmtpProvider');
    expect(activation).toMatchObject({
      outcome: 'failed',
      attempts: 3,
      error: expect.stringContaining('reset'),
    });
    // The two pauses between its attempts.
    expect(activation.durationMs).toBeGreaterThan(600);
    expect(job.steps.filter(({ undo }) => undo).at(-1)).toMatchObject({
      name: 'removeSmtpProvider',
      outcome: 'done',
    });
    const link = new URL(runs[0].url);
    const page = await fetch(`${link.origin}/api/v1${link.pathname.replace(/\/[^/]+\/timeline$/, '')}`);
    expect((await page.json()).workflowExecutionInfo.type.name).toBe('reconcileConfig');

    const { stdout } = await cli(`history config/mail -n ${namespace}`);
    expect(stdout).toMatch(/failed +\S+ +│ Send through provider \d+ \(3 attempts\)\n +│ +\w+: .*reset/);
    expect(stdout).toMatch(/done +\S+ +│ Undo: remove the new provider/);

    const metrics = await (await fetch(worker.metricsUrl)).text();
    expect(metrics).toMatch(/^authloom_undo_steps_total{outcome="done"} [1-9]/m);
    expect(metrics).toMatch(
      /^authloom_step_duration_seconds_count{step="activateSmtpProvider",outcome="failed"} [3-9]/m,
    );
    expect(metrics).toContain('authloom_objects{kind="Config",state="Ready"} 1');
  });

  test.concurrent(
    'doctor finds missing rights, another controller, and a Temporal that does not answer',
    async () => {
      const namespace = await emptyNamespace();
      const name = { namespace, name: 'other' };
      await cluster.apply(SERVICE_ACCOUNT, name);
      const labels = { app: 'other' };
      const containers = [{ name: 'provider', image: 'registry.example.com/provider-zitadel:v1' }];
      const template = { metadata: { labels }, spec: { containers } };
      await cluster.apply(DEPLOYMENT, name, { spec: { selector: { matchLabels: labels }, template } });
      await put(INSTANCE, { ...name, annotations: { 'authloom.io/paused': 'true' } }, { providerConfigRef });
      await cluster.reaches(INSTANCE, name, 'Paused');
      await sandbox.kube.send(
        { verb: 'patch', type: INSTANCE, target: name.name },
        {
          method: 'PATCH',
          path: `${urlPath(INSTANCE, name)}/status`,
          query: { fieldManager: 'crossplane' },
          headers: { 'content-type': 'application/merge-patch+json' },
          body: { status: { atProvider: { id: '1' } } },
        },
      );

      const result = await cli(`doctor --service-account ${namespace}/other`);
      await cluster.remove(DEPLOYMENT, name);
      expect(result.code).toBe(1);
      for (const line of [
        /^ok +Temporal +Task queue \S+ is polled by 1 worker\./m,
        /^warning +Temporal .* for 24h\. .*--retention/m,
        /^ok +CRDs/m,
        /^error +RBAC +ServiceAccount \S+ may not get providerconfigs.* bind ClusterRole authloom-provider/m,
        new RegExp(`^error +Rivals +Deployment ${namespace}/other serves the same kinds`, 'm'),
        new RegExp(`^warning +Rivals +"crossplane" .* Instance ${namespace}/other`, 'm'),
      ])
        expect(result.stdout).toMatch(line);

      const hangsUp = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
      await once(hangsUp, 'listening');
      const TEMPORAL_ADDRESS = `127.0.0.1:${(hangsUp.address() as AddressInfo).port}`;
      const KUBECONFIG = await sandbox.workerKubeconfig(['provider']);
      const { stdout } = await cli('doctor', { vars: { TEMPORAL_ADDRESS, KUBECONFIG } }).finally(() =>
        hangsUp.close(),
      );
      expect(stdout).toMatch(
        new RegExp(`^error +Temporal +Temporal at ${TEMPORAL_ADDRESS}: .*Check TEMPORAL_ADDRESS`, 'm'),
      );
      expect(stdout).toMatch(/^ok +RBAC +The current user has the rights of module provider/m);
    },
  );

  test.concurrent('doctor says how to install missing CRDs', async () => {
    const { stdout } = await cli('doctor', { vars: { KUBECONFIG: sandbox.env.CONTROLPLANE_KUBECONFIG } });
    expect(stdout).toMatch(
      /^error +CRDs +Module provider lacks .*authloom crds --modules provider \| kubectl apply/m,
    );
  });

  test.concurrent.each([
    ['history trusteddomian/x', 'Authloom serves no kind "trusteddomian". Did you mean TrustedDomain?'],
    ['pause instance', '"instance" is not KIND/NAME'],
    ['history instance/none', 'Instance default/none does not exist.'],
    ['status --context none', 'The kubeconfig has no current cluster.'],
  ])('%s fails with one line', async (line, message) => {
    expect(await cli(line)).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(message) });
  });

  test('a stop lets the running step finish', async () => {
    await worker.restart(['--shutdown-grace', '2m']);
    const { namespace, proxy } = await tenant();
    const release = hold(proxy, 'AddTrustedDomain');
    const name = await put(TRUSTED_DOMAIN, { namespace, name: 'login' }, domainSpec(namespace));
    await eventually(() => expect(proxy.calls).toContain('AddTrustedDomain'));

    const exit = worker.kill('SIGTERM');
    await eventually(async () =>
      expect(await (await fetch(`${worker.healthUrl}/readyz`)).text()).toBe('Stopping.\n'),
    );
    expect((await fetch(`${worker.healthUrl}/healthz`)).status).toBe(200);
    release();
    expect(await exit).toBe(0);
    const { runs } = (await cli(`history trusteddomain/login -n ${namespace} -o json`)).json();
    const adding = runs.flatMap(({ steps }) => steps).filter((step) => step.name === 'addTrustedDomain');
    expect(adding).toMatchObject([{ outcome: 'done', attempts: 1 }]);

    await worker.start();
    await cluster.ready(TRUSTED_DOMAIN, name);
    for (const line of worker.log.trim().split('\n')) expect(JSON.parse(line)).toHaveProperty('level');
  });
});
