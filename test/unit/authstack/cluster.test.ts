// What a stack finds around it: no Crossplane, someone's labels, and the chart's source.
import { expect, test } from '@jest/globals';
import { wait } from '../../../src/api/problem.ts';
import { chartArgs, remedyFor } from '../../../src/clients/helm/chart.ts';
import { planRelease } from '../../../src/plan/authstack/release.ts';
import { kubeconfigOf } from '../../../src/plan/authstack/target.ts';
import { observed, problemOf, secret } from './support.ts';

const [helm, kubernetes] = ['helm', 'kubernetes'].map((one) => ({
  [`${one}ProviderConfigRef`]: { name: 'default' },
}));
const remote = { site: { kubeconfig: { name: 'far' } } };

test.each<[object, object, string, string | undefined]>([
  [{}, {}, '', undefined],
  [helm!, {}, '', 'remove spec.helmProviderConfigRef.'],
  [kubernetes!, {}, '', 'remove spec.kubernetesProviderConfigRef.'],
  [
    { ...helm, ...kubernetes },
    {},
    '',
    'remove spec.helmProviderConfigRef and spec.kubernetesProviderConfigRef.',
  ],
  [{ ...helm, ...kubernetes }, {}, 'kubernetes', 'remove spec.helmProviderConfigRef.'],
  [helm!, remote, '', "so bring back Crossplane's provider-helm."],
])('a stack with %j and %j, where Crossplane has only %j, is told: %s', (spec, status, installed, next) => {
  const seen = observed({ spec, status }, {});
  seen.get = ({ type }) => {
    if (type.group.startsWith(`${installed}.`)) return undefined;
    throw wait('CrdMissing', 'Install its CRD.');
  };
  const problem = problemOf(() => kubeconfigOf(seen));
  expect(problem?.split(':')[0]).toBe(next && 'wait TargetMissing');
  expect(problem ?? '').toContain(next ?? '');
});

test.each<[string | undefined, string, boolean]>([
  [undefined, 'argo-app', false],
  ['Helm', 'secrets-chart', false],
  ['Zitadel', 'identity-zitadel', false],
  ['Zitadel', 'other-zitadel', true],
])(
  "a bootstrap Secret managed by %s, of the instance %s, is another release's: %s",
  (maker, instance, refused) => {
    const labels = { 'app.kubernetes.io/managed-by': maker, 'app.kubernetes.io/instance': instance };
    const world = { 'Secret zitadel/iam-admin-pat': { ...secret({ pat: 'p' }), metadata: { labels } } };
    const { problems = [] } = planRelease(observed({}, world));
    expect(problems.some(({ reason }) => reason === 'Conflict')).toBe(refused);
  },
);

test.each<[string, boolean | undefined, boolean]>([
  ['oci://127.0.0.1:5000/zitadel', undefined, true],
  ['oci://localhost:5000/zitadel', undefined, true],
  ['oci://[::1]:5000/zitadel', undefined, true],
  ['oci://localhost:5000/zitadel', false, false],
  ['oci://localhost.example.com/zitadel', undefined, false],
  ['oci://registry.charts.svc:5000/zitadel', undefined, false],
  ['oci://registry.charts.svc:5000/zitadel', true, true],
  ['https://charts.example.com', true, false],
])(
  '%s, with --chart-plain-http %s, is fetched as a registry without TLS: %s',
  (chart, chartPlainHttp, isPlain) => {
    expect(chartArgs({ chart, chartPlainHttp }, '9.34.1').includes('--plain-http')).toBe(isPlain);
  },
);

test.each([
  ['oci://registry/zitadel', 'http: server gave HTTP response to HTTPS client', '--chart-plain-http'],
  ['https://charts', 'http: server gave HTTP response to HTTPS client', 'http://'],
  ['oci://registry/zitadel', 'not found', 'spec.version'],
])('%s, failing with %j, points at %s', (chart, cause, remedy) => {
  expect(remedyFor({ chart }, cause)).toContain(remedy);
});
