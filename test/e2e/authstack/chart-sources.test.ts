// Helm 3 and 4 with a chart from a repository and from a registry, both on loopback without TLS.
import { delimiter, dirname } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { pinnedProgram } from '../../../sandbox/programs/find.ts';
import { AUTH_STACK } from '../../../src/api/authstack/kinds.ts';
import { serveCharts } from '../../support/chart-repository.ts';
import { authloom } from '../../support/cli.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestStack, cluster } from '../../support/stacks.ts';
import { TestWorker } from '../../support/worker.ts';

describeSlow.each([
  ['Helm 3', 'helm3', 'url', 'oci'],
  ['Helm 4', 'base', 'oci', 'url'],
] as const)('%s', (helm, bundle, first, second) => {
  let worker: TestWorker;
  let charts: Awaited<ReturnType<typeof serveCharts>>;
  let stack: TestStack;

  beforeAll(async () => {
    charts = await serveCharts({ '9.34.1': 'v4.13.0', '9.35.0': 'v4.14.0' });
    const PATH = [dirname(await pinnedProgram(bundle, 'helm')), sandbox.env.PATH].join(delimiter);
    worker = new TestWorker(sandbox, ['authstack'], { PATH, AUTHLOOM_CHART: charts[first] });
    [stack] = await Promise.all([TestStack.prepare(), worker.start()]);
  });
  afterAll(async () => {
    await TestStack.removeAll();
    await worker.close();
    charts.close();
  });

  test('doctor fetches the chart from a registry, and says what one without TLS needs', async () => {
    const doctor = async (env: object) => {
      const settings = {
        ...sandbox.env,
        ...worker.env,
        HOME: sandbox.dir,
        AUTHLOOM_CHART: charts.oci,
        ...env,
      };
      return (await authloom(['doctor'], { ...settings, AUTHLOOM_MODULES: 'authstack' })).stdout;
    };
    const found = await doctor({});
    expect(found).toContain(helm.replace(' ', ' v'));
    expect(found).toContain('Chart 9.34.1 can be fetched');
    // Helm 3.16 tries loopback without TLS by itself.
    if (bundle === 'helm3') return;
    expect(await doctor({ AUTHLOOM_CHART_PLAIN_HTTP: 'false' })).toContain('set --chart-plain-http');
  });

  test(`installs from its ${first} address, and upgrades from its ${second} address`, async () => {
    await stack.apply();
    await stack.ready();
    const id = await stack.instanceId();

    worker.env.AUTHLOOM_CHART = charts[second];
    await worker.restart();
    await stack.apply({ version: '9.35.0' });
    expect((await stack.ready()).status.release).toMatchObject({ revision: 2, zitadelVersion: 'v4.14.0' });
    expect(await stack.instanceId()).toBe(id);
  });

  test('names a version that is not there, rolls a failed upgrade back, and uninstalls', async () => {
    await stack.apply({ version: '9.36.0' });
    expect(await stack.says('Retrying', 'ChartUnavailable')).toContain('9.36.0');

    await cluster.putSecret(stack.named('nowhere'), { dsn: 'postgresql://zitadel:a@absent.sandbox.svc/z' });
    await stack.apply({
      version: '9.35.0',
      chartValues: { initJob: { backoffLimit: 0 } },
      database: { external: { dsnSecretRef: { name: 'nowhere' } } },
    });
    expect(await stack.says('Stalled', 'UpgradeFailed')).toContain('It was rolled back');

    await cluster.remove(AUTH_STACK, stack.ref);
    expect(await stack.revisions()).toEqual([]);
  });
});
