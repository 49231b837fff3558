import { expect, test } from '@jest/globals';
import { stall, wait } from '../../../src/api/problem.ts';
import { WRITTEN_BY } from '../../../src/api/zitadel/kinds.ts';
import { planStack } from '../../../src/plan/authstack/apply.ts';
import { selectorOf } from '../../../src/plan/authstack/children.ts';
import { planRevocation } from '../../../src/plan/authstack/provider-configs.ts';
import { planRemoval, planTeardown } from '../../../src/plan/authstack/removal.ts';
import { planClaim } from '../../../src/plan/authstack/site.ts';
import { helmValues, merge } from '../../../src/plan/authstack/values.ts';
import { brief, deployed, failed, inputs, installed, stack } from './installed.ts';
import { observed, secret, stackWith, type World } from './support.ts';

const pushing = { externalSecrets: { pushCredentials: { enabled: true } } };
const forbidden = wait('Forbidden', 'No.');

test.each<[string, object, World, string]>([
  ['nothing has changed', {}, {}, ''],
  ['the chart is newer', { version: '9.35.0' }, {}, 'upgradeAuthStack'],
  ['Zitadel would be older', { version: '9.33.0' }, {}, '!DowngradeRefused -update release'],
  ['updates are not allowed', { version: '9.35.0', managementPolicies: ['Observe'] }, {}, '-update release'],
  [
    'a child may not be made',
    { ...pushing, managementPolicies: ['Observe'] },
    {},
    '!PushSecretNotReady -create PushSecret',
  ],
  [
    'the database is another',
    { database: { external: { dsnSecretRef: { name: 'other' } } } },
    { 'Secret zitadel/zitadel-admin-password': secret({ password: 'Own-1' }) },
    'backUpCredentials upgradeAuthStack',
  ],
  [
    'the release has trouble and the push has none',
    pushing,
    { 'Secret zitadel/key': undefined },
    'applyPushSecret !SecretMissing',
  ],
  [
    'the push cannot be read and the release can',
    { ...pushing, version: '9.35.0' },
    { 'PushSecret zitadel/zitadel-iam-admin-pat': forbidden },
    'upgradeAuthStack !Forbidden',
  ],
  [
    "a child's name is taken",
    pushing,
    { 'PushSecret zitadel/zitadel-iam-admin-pat': {} },
    '!AdoptionRequired -adopt PushSecret',
  ],
  [
    'the PAT is lost',
    pushing,
    { 'Secret zitadel/iam-admin-pat': undefined },
    '!PatMissing -create PushSecret',
  ],
])('an installed stack where %s', (_when, spec, world, wanted) => {
  expect(brief(planStack(installed({ spec }, world)))).toBe(wanted);
});

test('a step that fails holds up only its own part, but nothing goes on without the claim', () => {
  const spec = { ...pushing, version: '9.35.0' };
  const parts = (status: object) => planStack(installed({ spec, status })).steps!.map(({ part }) => part);
  expect(parts({})).toEqual(['release', 'credentials']);
  expect(parts({ site: { claims: [] } })).toEqual(['site', 'site', 'site']);
});

test("Helm's records cannot be read, and the observer is made all the same", () => {
  const instanceDiscovery = { enabled: true, providerConfigRef: { name: 'admin', kind: 'ProviderConfig' } };
  const seen = installed({ spec: { instanceDiscovery } });
  seen.revisions = () => {
    throw forbidden;
  };
  expect(planStack(seen).steps).toMatchObject([{ activity: 'applyObserver' }]);
});

test.each<[string, object, string[]]>([
  ['keeps a database', { keepsDatabase: true }, ['key', 'iam-admin', 'iam-admin-pat', 'login-client']],
  ['keeps none any more', {}, []],
])('a stack in its own namespace that %s holds these Secrets and no others', (_what, kept, names) => {
  const spec = { namespace: 'platform' };
  const seen = installed({ spec, status: { site: spec, ...kept } });
  const asked: string[][] = [];
  seen.heldSecrets = (wanted) => (asked.push(wanted.map(({ name }) => name)), {});
  planClaim(seen, undefined);
  expect(asked).toEqual([names]);
});

test.each<[string, object, string | undefined]>([
  ['nobody', {}, undefined],
  ['another module', { [WRITTEN_BY]: 'app' }, 'Conflict'],
])('a stack that adopts meets a Secret that %s writes', (_who, annotations, reason) => {
  const spec = { externalSecrets: { pushCredentials: { enabled: false } }, providerConfig: { create: true } };
  const instanceDiscovery = { providerConfigRef: { name: 'admin', kind: 'ProviderConfig' } };
  const seen = installed(
    { spec: { ...spec, instanceDiscovery }, metadata: { annotations: { 'authloom.io/adopt': 'true' } } },
    { 'Secret platform/identity-zitadel-admin-credentials': { metadata: { annotations } } },
  );
  const { steps = [], problems = [] } = planStack(seen);
  expect([steps.some(({ verb }) => verb === 'adopt'), problems[0]?.reason]).toEqual([!reason, reason]);
});

test('a release that is gone needs Create', () => {
  const seen = installed({ spec: { managementPolicies: ['Observe'] } }, {}, []);
  expect(brief(planStack(seen))).toBe('!ReleaseMissing !ReleaseNotReady -create release');
});

test('a run that finds a failure on record rolls back, and then only says so', () => {
  const spec = { chartValues: { replicaCount: 2 } };
  const { input } = planStack(installed({ spec })).steps![0]!.args as any;
  const after = (...revisions: object[]) =>
    planStack(
      installed({ spec, status: { failedUpgrade: { input, message: 'It failed.' } } }, {}, revisions),
    );
  expect(after(deployed, failed).steps).toMatchObject([
    { activity: 'rollBackRelease', args: { revision: 1 }, undo: true },
  ]);
  expect(brief(after({ ...deployed, status: 'superseded' }, failed, { ...deployed, number: 3 }))).toBe(
    '!UpgradeFailed',
  );
});

test.each<[string, object, object, string]>([
  ['failed', {}, {}, 'rollBackRelease'],
  ['was stopped', { failure: undefined }, {}, 'upgradeAuthStack'],
  ["was someone else's, with other values", { values: {} }, {}, 'upgradeAuthStack'],
  ['failed, and is asked for again', {}, { 'authloom.io/reconcile-at': 'now' }, 'upgradeAuthStack'],
])('status says nothing of an upgrade that %s', (_what, changes, annotations, wanted) => {
  const spec = { chartValues: { replicaCount: 2 } };
  const { input } = planStack(installed({ spec })).steps![0]!.args as any;
  const labels = { 'authloom.io/input': input };
  const latest = { ...failed, labels, values: helmValues(stackWith(spec)), failure: 'No.', ...changes };
  const plan = planStack(installed({ spec, metadata: { annotations } }, {}, [deployed, latest]));
  expect([brief(plan), plan.now!.status!.failedUpgrade]).toEqual([
    wanted,
    wanted === 'rollBackRelease' ? { input, message: 'The upgrade failed: No.' } : undefined,
  ]);
});

test('values that the chart refuses are a problem of a new stack and of an edit', () => {
  for (const seen of [observed({}, inputs), installed({ spec: { chartValues: { replicaCount: 2 } } })]) {
    seen.render = () => {
      throw stall('ValuesRefused', 'No.');
    };
    expect(brief(planStack(seen))).toContain('!ValuesRefused');
  }
});

test.each<[string, World, string[]]>([
  ['its inputs', {}, []],
  [
    'neither of its Secrets',
    { 'Secret zitadel/key': undefined, 'Secret zitadel/db': undefined },
    ['Secret/zitadel/key', 'Secret/zitadel/db'],
  ],
])('a new stack with %s is one job, and waits for nothing that it makes', (_what, world, awaited) => {
  const { steps, problems } = planStack(observed({ spec: pushing }, { ...inputs, ...world }));
  const job = ['claimSite', 'applyStackSecret', 'installRelease', 'recordDatabaseFacts', 'applyPushSecret'];
  expect(steps).toMatchObject([{ activity: 'installAuthStack', job: job.map((activity) => ({ activity })) }]);
  expect(problems!.map(({ awaits }) => awaits)).toEqual(awaited);
});

test.each<[string | undefined, object, boolean]>([
  ['a', {}, true],
  [undefined, {}, true],
  ['a,b,c', {}, false],
  ['*', {}, false],
  ['a', { 'authloom.io/paused': 'true' }, false],
])(
  'changing the list a,b to %s, with %j, takes access away whatever the spec: %s',
  (list, others, revokes) => {
    const ALLOWED = 'authloom.io/allowed-namespaces';
    const providerConfigRef = { name: 'admin', kind: 'ClusterProviderConfig' };
    const spec = {
      version: 'no version',
      providerConfig: { create: true, url: 'no URL' },
      instanceDiscovery: { providerConfigRef },
    };
    const annotations = { [ALLOWED]: 'a,b', 'authloom.io/allowed-by-stack': 'platform/identity' };
    const seen = installed(
      { spec, metadata: { annotations: { [ALLOWED]: list, ...others } } },
      { 'ClusterProviderConfig admin': { metadata: { annotations, labels: selectorOf(stack, 'provider') } } },
    );
    expect(brief(planStack(seen))).toBe('restrictProviderConfigs !InvalidSpec');
    expect(brief(planRevocation(seen))).toBe(revokes ? 'restrictProviderConfigs' : '');
  },
);

const observer = { metadata: { labels: selectorOf(stack, 'observer') } };
const deleted = { metadata: { deletionTimestamp: '2030-02-01T00:00:00Z' } };

test.each<[string, object, string[]]>([
  ['by default', {}, ['deleteObserver', 'uninstallRelease']],
  [
    'with deleteData',
    { spec: { deleteData: true } },
    ['deleteObserver', 'uninstallRelease', 'deleteBootstrapCredentials'],
  ],
  ['without Delete', { spec: { deleteData: true, managementPolicies: ['Observe'] } }, ['deleteObserver']],
  ['with a release that it found', { spec: { deleteData: true }, status: { ownedRelease: '' } }, []],
])('a deletion %s', (_how, changes, activities) => {
  const { steps = [] } = planRemoval(
    installed(merge(deleted, changes as any), { 'Instance platform/identity-instance': observer }),
  );
  expect(steps.flatMap(({ job = [] }) => job.map(({ activity }: any) => activity))).toEqual(activities);
});

test('the release stays for as long as its observer does', () => {
  const world = { 'Instance platform/identity-instance': merge(observer, deleted) };
  const { steps, problems } = planTeardown(installed(deleted, world));
  expect([steps, problems]).toMatchObject([
    [{ activity: 'uninstallRelease', later: true }],
    [{ reason: 'ChildDeleting' }],
  ]);
});

const rolledOut = {
  metadata: { generation: 0 },
  spec: {},
  status: { updatedReplicas: 1, availableReplicas: 1 },
};

test.each<[string, object | undefined, string[]]>([
  ['serves', rolledOut, ['InUse']],
  ['cannot be read', forbidden, ['InUse']],
  ['is gone', undefined, []],
])('a user that is deleted with a Zitadel that %s holds it for %j', (_what, deployment, reasons) => {
  const seen = installed(deleted, { 'Deployment zitadel/z': deployment, 'TrustedDomain zitadel/a': deleted });
  seen.now = Date.parse(deleted.metadata.deletionTimestamp);
  seen.objectsOf = () => [{ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'z' } }];
  expect(planTeardown(seen).problems!.map(({ reason }) => reason)).toEqual(reasons);
});
