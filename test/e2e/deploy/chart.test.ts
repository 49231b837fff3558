import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { afterAll, expect, test } from '@jest/globals';
import { parseManifests } from '../../../sandbox/kubernetes/apply.ts';
import { NAMESPACE } from '../../../src/api/builtin.ts';
import { crdOf } from '../../../src/api/crd.ts';
import { MODULES } from '../../../src/api/modules.ts';
import { clusterRoleOf } from '../../../src/api/rbac.ts';
import { chosenModules } from '../../../cli/options.ts';
import { parseSettings, workerSettings } from '../../../worker/settings.ts';
import { authloom } from '../../support/cli.ts';
import { Cluster, unique } from '../../support/cluster.ts';
import { sandbox } from '../../support/sandbox.ts';
import { testSlow } from '../../support/slow.ts';

const namespace = unique('chart');
afterAll(() => sandbox.kube.delete(NAMESPACE, { name: namespace }));

const helm = (args: string[], values: object = {}) =>
  sandbox.helm([...args, '--namespace', namespace, '--values', '-'], { input: JSON.stringify(values) });
const render = async (chart: string, values: object = {}): Promise<any[]> =>
  parseManifests(await helm(['template', 'authloom', `deploy/${chart}`], values));
const ofKind = (objects: any[], wanted: string) => objects.filter(({ kind }) => kind === wanted);
const podOf = (objects: any[]) => ofKind(objects, 'Deployment')[0].spec.template.spec;

test('both charts pass the linter, and carry the version of the package', async () => {
  const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
  for (const chart of ['deploy/chart', 'deploy/crds-chart']) {
    await sandbox.helm(['lint', '--strict', chart]);
    expect(parseManifests(await sandbox.helm(['show', 'chart', chart]))).toMatchObject([
      { version, appVersion: version },
    ]);
  }
});

test("the CRD chart holds exactly the chosen modules' CRDs, and keeps them on uninstall", async () => {
  const specsOf = (crds: any[]) =>
    Object.fromEntries(crds.map(({ metadata, spec }) => [metadata.name, spec]));
  for (const modules of [['all'], ['provider']]) {
    const crds = await render('crds-chart', { modules });
    const wanted = chosenModules({ modules: modules.join() }).flatMap(({ definitions }) =>
      definitions.map(crdOf),
    );
    expect(specsOf(crds)).toEqual(specsOf(JSON.parse(JSON.stringify(wanted))));
    expect(crds[0].metadata.annotations).toEqual({
      'helm.sh/resource-policy': 'keep',
      'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
    });
  }
});

testSlow("the CRD chart's release fits into the Secret in which Helm stores it", async () => {
  const release = await helm(
    ['install', 'crds', 'deploy/crds-chart', '--dry-run=client', '--take-ownership', '-o', 'json'],
    { modules: ['all'] },
  );
  expect(release).toContain('humanusers.user.zitadel.m.crossplane.io');
  expect(gzipSync(release).toString('base64').length).toBeLessThan(1024 * 1024);
});

test('the installed chart meets the restricted pod standard, and its account has every right', async () => {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await new Cluster(sandbox.kube).apply(NAMESPACE, { name: namespace, labels });
  const temporal = { apiKey: { secretName: 'key' }, tls: { clientSecretName: 'client', caSecretName: 'ca' } };
  // The sandbox's node runs nothing but Zitadel.
  const values = { modules: MODULES.map(({ name }) => name), replicas: 0, temporal };
  await helm(['install', namespace, 'deploy/chart'], values);
  try {
    const deployment = JSON.parse(await sandbox.kubectl(['get', 'deploy', '-n', namespace, '-o', 'json']))
      .items[0];
    const pod = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'worker' },
      spec: deployment.spec.template.spec,
    };
    await sandbox.kubectl(['create', '-n', namespace, '--dry-run=server', '-f', '-'], {
      input: JSON.stringify(pod),
    });

    const { findings } = (await authloom(['doctor', '-o', 'json'], sandbox.env)).json();
    expect(findings.filter(({ check }) => check === 'RBAC').map(({ message }) => message)).toEqual(
      MODULES.map(
        ({ name }) => `ServiceAccount ${namespace}/${namespace}-authloom has the rights of module ${name}.`,
      ),
    );
  } finally {
    await sandbox.helm(['uninstall', namespace, '--namespace', namespace]);
  }
});

test('by default there are two replicas with a budget, and only the default modules have roles', async () => {
  const objects = await render('chart');
  expect(ofKind(objects, 'Deployment')[0].spec.replicas).toBe(2);
  expect(ofKind(objects, 'PodDisruptionBudget')).toMatchObject([{ spec: { maxUnavailable: 1 } }]);
  expect(ofKind(objects, 'ServiceMonitor')).toEqual([]);
  expect(podOf(objects).containers[0].securityContext.readOnlyRootFilesystem).toBe(true);
  expect(ofKind(objects, 'ClusterRole').map(({ rules }) => rules)).toEqual(
    chosenModules({ modules: 'authstack,provider' }).map((module) => clusterRoleOf(module).rules),
  );
});

test.each([
  [{}, 1],
  [{ trustRegistrar: 'gardener' }, 0],
  [{ trustMirrorUrl: 'none' }, 0],
])('with trust and the settings %j, anonymous callers get %i roles', async (settings, count) => {
  const objects = await render('chart', { modules: ['trust'], settings });
  const rules = ofKind(objects, 'ClusterRoleBinding')
    .filter(({ subjects }) => subjects[0].name === 'system:anonymous')
    .map(
      ({ roleRef }) =>
        ofKind(objects, 'ClusterRole').find(({ metadata }) => metadata.name === roleRef.name).rules,
    );
  expect(rules).toEqual(
    Array(count).fill([{ apiGroups: ['authloom.io'], resources: ['issuermirrors'], verbs: ['get'] }]),
  );
});

test('settings reach the worker as they were written', async () => {
  const settings = {
    sweepInterval: '90s',
    clusterName: 12_345_678,
    leaderElect: false,
    context: 'a: "$(b)"',
  };
  const pod = podOf(await render('chart', { settings, shutdownGraceSeconds: 30 }));
  expect(pod.containers[0].env).toContainEqual({ name: 'AUTHLOOM_CONTEXT', value: 'a: "$$(b)"' });
  const env = pod.containers[0].env.map(({ name, value }) => [name, value?.replaceAll('$$', '$')]);
  expect(parseSettings(workerSettings, {}, Object.fromEntries(env))).toMatchObject({
    ...settings,
    sweepInterval: 90_000,
    clusterName: '12345678',
    shutdownGrace: 30_000,
  });
  expect(pod.terminationGracePeriodSeconds).toBeGreaterThan(30);
});

test('the monitor finds the metrics, and the alerts use only those that the worker has', async () => {
  const on = { enabled: true, labels: { release: 'prometheus' } };
  const objects = await render('chart', { serviceMonitor: on, prometheusRule: on });
  const [[service], [monitor], [rule]] = ['Service', 'ServiceMonitor', 'PrometheusRule'].map((kind) =>
    ofKind(objects, kind),
  );
  expect(service.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
  expect(service.spec.ports[0].name).toBe(monitor.spec.endpoints[0].port);
  expect(monitor.metadata.labels.release).toBe('prometheus');

  const { metricsOf } = await import('../../../worker/metrics.ts');
  const names = metricsOf([], () => undefined)
    .getMetricsAsArray()
    .map(({ name }) => name);
  for (const { expr } of rule.spec.groups[0].rules) expect(names).toContain(/authloom_\w+/.exec(expr)![0]);
});

test.each([
  [{ replica: 3 }, /replica/],
  [{ modules: ['nat'] }, /modules/],
  [{ temporal: { address: 'https://temporal' } }, /address/],
  [{ settings: { sweepIntervall: '1m' } }, /settings.sweepIntervall is no setting/],
  [{ settings: { shutdownGrace: '1m' } }, /settings.shutdownGrace is set by the chart/],
])('the values %j are refused', async (values, message) => {
  await expect(render('chart', values)).rejects.toThrow(message);
});
