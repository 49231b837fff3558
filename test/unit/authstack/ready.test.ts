// What keeps a stack from being Ready without working, and from waiting for what will come.
import { describe, expect, test } from '@jest/globals';
import { retry, stall } from '../../../src/api/problem.ts';
import { planStack } from '../../../src/plan/authstack/apply.ts';
import { backupOf, copyFor, restoredFrom, returnBackupOf } from '../../../src/plan/authstack/backup.ts';
import { manifestOf } from '../../../src/plan/authstack/children.ts';
import { databaseChildren } from '../../../src/plan/authstack/database.ts';
import { databaseRecordOf, recordSecret } from '../../../src/plan/authstack/database-record.ts';
import { safeguardedValues } from '../../../src/plan/authstack/helm-input.ts';
import { logCauseOf } from '../../../src/plan/authstack/job-log.ts';
import { planStage } from '../../../src/plan/authstack/stage-plan.ts';
import { merge } from '../../../src/plan/authstack/values.ts';
import { brief, deployed, inputs, installed, stack } from './installed.ts';
import { chartObjects, observed, secret, stackWith, workload, type World } from './support.ts';

const hook = (when: string) => ({ annotations: { 'helm.sh/hook': when } });
const ownSecret = (name: string, stringData: object, when = 'pre-install,pre-upgrade') => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, ...hook(when) },
  stringData,
});
const custom = (kind: string, name: string, spec = {}) => ({
  apiVersion: 'example.com/v1',
  kind,
  metadata: { name },
  spec,
});
const reasonsOf = (seen: any) => planStack(seen).problems!.map(({ awaits, reason }) => awaits ?? reason);

describe('the chart', () => {
  const variable = (name: string, more = {}) => ({
    name: 'A',
    valueFrom: { secretKeyRef: { name, key: 'k', ...more } },
  });
  test.each<[string, object, string[]]>([
    ['a variable', { env: [variable('a')] }, ['Secret/zitadel/a']],
    ['an optional variable', { env: [variable('a', { optional: true })] }, []],
    [
      'a projected volume',
      { extraVolumes: [{ projected: { sources: [{ secret: { name: 'a' } }] } }] },
      ['Secret/zitadel/a'],
    ],
    ['a Secret of its own', { envVarsSecret: 'a', extraManifests: [ownSecret('a', {})] }, []],
    [
      'a Secret that only an upgrade makes',
      { envVarsSecret: 'a', extraManifests: [ownSecret('a', {}, 'pre-upgrade')] },
      ['Secret/zitadel/a'],
    ],
    [
      "a Certificate's Secret",
      { envVarsSecret: 'a', extraManifests: [custom('Certificate', 'c', { secretName: 'a' })] },
      [],
    ],
    [
      'a Job that may write any Secret',
      { envVarsSecret: 'a', extraManifests: [workload('Job', 'j', {})] },
      [],
    ],
    ["a database's Secret", { env: [variable('pg-app')], extraManifests: [custom('Cluster', 'pg')] }, []],
    [
      "a Secret that a test's pod reads",
      { extraManifests: [workload('Job', 't', { containers: [{ env: [variable('a')] }] }, hook('test'))] },
      [],
    ],
  ])('with %s has a new stack wait for %j', (_what, chartValues, awaited) => {
    expect(reasonsOf(observed({ spec: { chartValues } }, inputs))).toEqual(awaited);
  });

  const withKey = (masterkey: string, when?: string) => ({
    spec: { chartValues: { extraManifests: [ownSecret('key', { masterkey }, when)] } },
  });
  test.each<[string, any, string[]]>([
    [
      'is not waited for',
      observed(withKey('n'.repeat(32)), { ...inputs, 'Secret zitadel/key': undefined }),
      [],
    ],
    [
      'must have 32 bytes',
      observed(withKey('short'), { ...inputs, 'Secret zitadel/key': undefined }),
      ['InvalidMasterkey'],
    ],
    ['must not replace the one in use', installed(withKey('n'.repeat(32))), ['MasterkeyChanged']],
    ['replaces nothing if only an install writes it', installed(withKey('n'.repeat(32), 'pre-install')), []],
  ])('may bring the masterkey, which %s', (_what, seen, reasons) => {
    expect(reasonsOf(seen)).toEqual(reasons);
  });

  test("may bring another database's DSN, and the credentials are copied first", () => {
    const extraManifests = [ownSecret('db', { dsn: 'postgres://z@b/z' })];
    expect(backupOf(installed({ spec: { chartValues: { extraManifests } } }))).toMatchObject({
      precaution: false,
    });
  });

  test("is refused before Helm runs if it would not store the login's PAT", () => {
    const reasons = (spec: object) => {
      const seen = observed({ spec }, inputs);
      seen.render = ({ values }) => chartObjects(values, ['iam-admin', 'iam-admin-pat']);
      return reasonsOf(seen);
    };
    expect([reasons({}), reasons({ version: '10.0.0' })]).toEqual([['ValuesRefused'], []]);
  });

  test('is not needed by a stack that has nothing to change', () => {
    const seen = installed();
    seen.render = seen.chart = () => {
      throw retry('ChartUnavailable', 'No.');
    };
    expect(brief(planStack(seen))).toBe('');
  });

  test('is left to Helm if its templates ask the cluster', () => {
    const seen = observed(
      { spec: { chartValues: { extraManifests: [{ a: '{{ (lookup "v1").data.a }}' }] } } },
      inputs,
    );
    seen.render = () => {
      throw stall('ValuesRefused', 'nil pointer');
    };
    expect(reasonsOf(seen)).toEqual([]);
  });

  test.each<[number, object, unknown[]]>([
    [300_000, {}, [undefined, undefined]],
    [1_800_000, {}, [1800, 1800]],
    [1_800_000, { setupJob: { activeDeadlineSeconds: 60 } }, [1800, 60]],
  ])('gets for a timeout of %d ms, with %j, the deadlines %j', (helmTimeoutMs, chartValues, deadlines) => {
    const seen = installed({ spec: { chartValues } });
    seen.settings.helmTimeoutMs = helmTimeoutMs;
    const { initJob, setupJob } = safeguardedValues(seen) as any;
    expect([initJob?.activeDeadlineSeconds, setupJob.activeDeadlineSeconds]).toEqual(deadlines);
  });
});

const pod = {
  containers: [{ env: deployed.values.env }],
  volumes: [{ secret: { secretName: 'login-client' } }],
};
const server = merge(
  workload('Deployment', 'z', pod, { labels: { 'app.kubernetes.io/component': 'start' } }),
  {
    spec: { replicas: 2 },
  },
);
const service = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'z', annotations: null },
  spec: { type: 'ClusterIP' },
};
const settings = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'c', ...hook('pre-upgrade') },
  data: { a: '1' },
};
const release = {
  ...deployed,
  manifest: JSON.stringify([server, service]),
  hooks: [{ manifest: JSON.stringify([settings, ...chartObjects(deployed.values)]) }],
};
const live = merge(server, { status: { updatedReplicas: 2, availableReplicas: 2 } });
const startedAt = (time: string) => ({
  'Pod zitadel/z-1': {
    metadata: { labels: { 'app.kubernetes.io/instance': stack.release } },
    spec: pod,
    status: { containerStatuses: [{ state: { running: { startedAt: time } } }] },
  },
});
const serving: World = {
  'Deployment zitadel/z': live,
  'Service zitadel/z': merge(service, { metadata: { annotations: {} }, spec: { clusterIP: '10.0.0.1' } }),
  'ConfigMap zitadel/c': settings,
  ...startedAt('2030-01-01T00:01:00Z'),
  'Secret zitadel/login-client': secret({ pat: 'l' }),
};
const served = (changes: object = {}, world: World = {}, revisions: object[] = [release]) =>
  installed(changes, { ...serving, ...world }, revisions);
const scaled = (replicas: number) => ({ 'Deployment zitadel/z': merge(live, { spec: { replicas } }) });
const autoscaler = {
  'HorizontalPodAutoscaler zitadel/a': { spec: { scaleTargetRef: { kind: 'Deployment', name: 'z' } } },
};
const observing = { spec: { managementPolicies: ['Observe'] } };

test.each<[string, object, World, string]>([
  ['nothing', {}, {}, ''],
  ['a deleted Service', {}, { 'Service zitadel/z': undefined }, 'restoreReleaseObject !ReleaseNotReady'],
  [
    'a deleted Service, without Update',
    observing,
    { 'Service zitadel/z': undefined },
    '!ReleaseNotReady -create Service',
  ],
  [
    "Zitadel's settings",
    {},
    { 'ConfigMap zitadel/c': merge(settings, { data: { a: '2' } }) },
    'restoreReleaseObject',
  ],
  ['no replica', {}, scaled(0), 'restoreReleaseObject !ReleaseNotReady'],
  ['more replicas', {}, scaled(5), 'restoreReleaseObject'],
  ["an autoscaler's replicas", {}, { ...scaled(5), ...autoscaler }, ''],
  ['no replica, by an autoscaler', {}, { ...scaled(0), ...autoscaler }, '!ReleaseNotReady'],
  ['a release that was only found', { status: { ownedRelease: '' } }, scaled(5), '-update Deployment'],
  ['a release that is about to be upgraded', { spec: { version: '9.35.0' } }, scaled(5), 'upgradeAuthStack'],
])('drift in %s', (_what, changes, world, wanted) => {
  const seen = served(changes, world);
  // As JSON does on the way to the API server.
  seen.previewMerge = (where, object) =>
    merge(seen.get(where) as any, JSON.parse(JSON.stringify(object))) as any;
  expect(brief(planStack(seen))).toBe(wanted);
});

describe('a Secret that pods read', () => {
  const annotated = { ...release, values: safeguardedValues(served()) };
  const later = { metadata: { creationTimestamp: '2030-01-02T00:00:00Z', resourceVersion: '9' } };
  const dsn = (password: string) => ({
    'Secret zitadel/db': { ...secret({ dsn: `postgres://z${password}@a/z`, other: 'x' }), ...later },
  });
  const login = { 'Secret zitadel/login-client': { ...secret({ pat: 'new' }), ...later } };

  test.each<[string, World, object, boolean]>([
    ['is as it was', {}, annotated, false],
    ['was written with the same value', dsn(''), annotated, false],
    ['has a new password', dsn(':new'), annotated, true],
    ['was made by the setup, and replaced since', login, annotated, true],
    ['is older than a revision that does not name it', {}, release, false],
    ['is newer than a revision that does not name it', dsn(':new'), release, true],
    ['they have read since', { ...dsn(':new'), ...startedAt('2030-01-03T00:00:00Z') }, release, false],
  ])('and that %s restarts them or not', (_what, world, revision: any, restarts) => {
    const seen = served({}, world, [revision]);
    expect(brief(planStack(seen))).toBe(restarts ? 'backUpCredentials upgradeAuthStack' : '');
    const values = safeguardedValues(seen) as any;
    if (restarts) expect(values.login.podAnnotations).not.toEqual(revision.values.login?.podAnnotations);
    const after = { ...release, values };
    expect(brief(planStack(served({}, world, [after])))).toBe('');
  });

  test('restarts none while the masterkey is another', () => {
    const world = { ...dsn(':new'), 'Secret zitadel/key': secret({ masterkey: 'n'.repeat(32) }) };
    expect(brief(planStack(served({}, world, [annotated])))).toBe(
      '!MasterkeyChanged -create Secret -update release',
    );
  });
});

test('an expiry in the past is refused for a new database, and stops no upgrade', () => {
  const spec = { firstInstance: { loginClient: { patExpiration: '2027-01-01T00:00:00Z' } } };
  expect([reasonsOf(observed({ spec }, inputs)), reasonsOf(installed({ spec }))]).toEqual([
    ['InvalidSpec'],
    [],
  ]);
});

describe('the admin PAT', () => {
  const [a, b] = ['identity-zitadel-credentials-a', 'identity-zitadel-credentials-b'];
  const copy = (name: string, pat: string) => ({
    [`Secret zitadel/${name}`]: secret({ 'iam-admin-pat_pat': pat }),
  });

  test.each<[string, object, World, string | Error, string]>([
    ['works', {}, copy(a, 'old'), 'p', ''],
    ['is refused', {}, copy(a, 'old'), 'none', '!PatRefused'],
    [
      'is refused, and a copy works',
      {},
      { ...copy(a, 'old'), ...copy(b, 'good') },
      'good',
      'restoreCredentials',
    ],
    ['is refused, without Update', observing, copy(b, 'good'), 'good', '!PatRefused'],
    [
      'is refused in a Secret that a controller writes',
      {},
      {
        ...copy(b, 'good'),
        'Secret zitadel/iam-admin-pat': { ...secret({ pat: 'p' }), metadata: { ownerReferences: [{}] } },
      },
      'good',
      '!PatRefused',
    ],
    ['cannot be tried', {}, {}, retry('ZitadelUnavailable', 'No.'), '!PatUnverified'],
    [
      'is not used',
      { spec: { firstInstance: { enabled: false }, managementPolicies: ['Observe'] } },
      {},
      'none',
      '-update release',
    ],
  ])('%s', (_what, changes, world, accepted, wanted) => {
    const seen = served(changes, world);
    seen.refusesPat = (_access, pat) => {
      if (accepted instanceof Error) throw accepted;
      return pat !== accepted;
    };
    expect(brief(planStack(seen))).toBe(wanted);
  });

  test("is put back by itself if the login's PAT works", () => {
    const onlyPat = (...accepted: string[]) => {
      const seen = served({}, copy(b, 'good'));
      seen.refusesPat = (_access, pat) => !accepted.includes(pat);
      return (planStack(seen).steps![0]!.args as any).onlyPat;
    };
    expect([onlyPat('good'), onlyPat('good', 'l')]).toEqual([false, true]);
  });

  test('stays after a move that failed and was taken back', () => {
    const record = recordSecret(stack, { ...databaseRecordOf(installed())!, database: 'b' });
    const world = { 'Secret zitadel/identity-zitadel-authloom': record };
    const moving = { spec: { database: { external: { dsnSecretRef: { name: 'other' } } } } };
    expect([returnBackupOf(served({}, world)), returnBackupOf(served(moving))]).toEqual([
      undefined,
      expect.any(String),
    ]);
  });

  test('is replaced only once there is a copy of it, and no copy is overwritten', () => {
    const seen = installed({}, copy(a, 'old'));
    expect(copyFor(seen, a)).toMatchObject({
      metadata: { name: expect.stringContaining('-spare-') },
      ...secret({ 'iam-admin-pat_pat': 'p' }),
    });
    expect(copyFor(installed({}, copy(b, 'p')))).toBeUndefined();
    expect(restoredFrom(seen, a)).toMatchObject([
      { metadata: { name: stack.patSecret }, ...secret({ pat: 'old' }) },
    ]);
  });
});

test.each<[string, number, string[]]>([
  ['cnpg', 2, []],
  ['cnpg', 0, ['DatabaseNotReady']],
  ['psql', 2, []],
  ['psql', 0, ['DatabaseNotReady']],
])('a %s database with %d of 3 instances ready waits for %j', (operator, readyInstances, reasons) => {
  const spec = { database: { external: undefined, embedded: { storage: {}, ha: { enabled: true } } } };
  const [child] = databaseChildren(stackWith(spec), operator as any);
  const status = { readyInstances, conditions: [{ type: 'Ready', status: 'False' }] };
  const own = manifestOf(stackWith(spec), 'database', child!);
  const world =
    operator === 'cnpg'
      ? { 'Cluster zitadel/identity-pg': { ...own, status } }
      : {
          'Cluster zitadel/identity-pg': { status },
          'PSQLCluster platform/identity-pg': { ...own, status: { ready: false } },
        };
  expect(planStage(installed({ spec }, world), 'database').problems?.map(({ reason }) => reason)).toEqual(
    reasons,
  );
});

describe("a Job's log", () => {
  const causeOf = (state: object, ...lines: string[]) => {
    const seen = installed(
      {},
      {
        'Secret zitadel/db': secret({ dsn: 'host=a user=zitadel password=hunter2' }),
        'Secret zitadel/conf': secret({ 'config-yaml': 'Database: { Host: pg-1, Password: "open sesame" }' }),
      },
    );
    seen.logOf = () => `${lines.join('\n')}\n`;
    const containers = [
      { name: 's', args: ['setup', '--config', '/c', '--steps', '/c'], env: deployed.values.env },
    ];
    return logCauseOf(seen, {
      kind: 'Pod',
      metadata: { name: 'p', namespace: 'zitadel', ownerReferences: [{ kind: 'Job', name: 'r-setup' }] },
      spec: { containers, volumes: [{ secret: { secretName: 'conf' } }] },
      status: { containerStatuses: [{ name: 's', state }] },
    } as any);
  };
  const line = (level: string, text: string) => `time=2030-01-01T00:00:00.000Z level=${level} ${text}`;
  const [failed, running] = [{ terminated: { exitCode: 1 } }, { running: {} }];

  test('gives its last error, without the time or a secret', () => {
    const error = line('ERROR', 'msg="setup failed" err="pg-1 refuses hunter2 and open sesame for zitadel"');
    expect(causeOf(failed, line('ERROR', 'msg=earlier'), error, line('INFO', 'msg=bye'))).toBe(
      'Its log says: msg="setup failed" err="pg-1 refuses [hidden] and [hidden] for zitadel"',
    );
  });

  test('says how to clean up after a setup that was killed', () => {
    expect(
      causeOf(running, line('WARN', 'msg="migration already started, will check again in 5 seconds"')),
    ).toMatch(/: kubectl -n zitadel exec job\/r-setup -c s -- \/app\/zitadel setup cleanup --config \/c$/);
  });

  test('is no cause while the setup gets on', () => {
    expect(
      causeOf(running, line('ERROR', 'msg=passing'), line('INFO', 'msg="starting migration"')),
    ).toBeUndefined();
  });
});
