import { expect, test } from '@jest/globals';
import {
  checkNoDowngrade,
  reachedDatabase,
  releaseAction,
  rollbackTarget,
} from '../../../src/plan/authstack/revisions.ts';
import { isAtWork, isRolledOut, jobTrouble, podTrouble } from '../../../src/plan/authstack/workloads.ts';
import { problemOf } from './support.ts';

const chart = { name: 'zitadel', version: '9.34.1', appVersion: 'v4.13.0' };
const history = (...revisions: (string | object)[]): any[] =>
  revisions.map((revision, at) => ({
    number: at + 1,
    chart,
    values: { a: 1, b: 2 },
    hooks: [],
    ...(typeof revision === 'string' ? { status: revision } : revision),
  }));
const wish = { release: 'zitadel/r', chartVersion: '9.34.1', values: { b: 2, a: 1 } };

test.each<[string, object, any[], string | undefined]>([
  ['nothing is there', {}, [], 'install'],
  ['no install has worked yet', {}, history('failed', 'failed'), 'install'],
  ['it was uninstalled with its history kept', {}, history('superseded', 'uninstalled'), 'install'],
  ['all is the same', {}, history('deployed'), undefined],
  ['only a leading v differs', { chartVersion: 'v9.34.1' }, history('deployed'), undefined],
  ['a value differs', { values: { a: 1 } }, history('deployed'), 'upgrade'],
  ['the chart differs', { chartVersion: '9.35.0' }, history('deployed'), 'upgrade'],
  ['the last run failed', {}, history('deployed', 'failed'), 'upgrade'],
])('when %s, the action follows', (_when, changes, revisions, action) => {
  expect(releaseAction({ ...wish, ...changes }, revisions)).toBe(action);
});

test("another chart's release is never taken over", () => {
  const foreign = history({ status: 'deployed', chart: { ...chart, name: 'nginx' } });
  expect(problemOf(() => releaseAction(wish, foreign))).toMatch(/^stall Conflict.*nginx/);
});

test.each<[string, any[], number | undefined]>([
  ['the same Zitadel', history('deployed', 'failed'), 1],
  [
    'a new chart with the same Zitadel',
    history('deployed', { status: 'failed', chart: { ...chart, version: '9.35.0' } }),
    1,
  ],
  [
    'a new image',
    history('deployed', { status: 'failed', values: { image: { tag: 'v4.14.0' } } }),
    undefined,
  ],
  [
    'a new Zitadel in an earlier failure',
    history('deployed', { status: 'failed', chart: { ...chart, appVersion: 'v5.0.0' } }, 'failed'),
    undefined,
  ],
  ['a rollback that failed too', history('deployed', 'superseded', 'failed'), 1],
  ['a finished rollback', history('superseded', 'failed', 'deployed'), undefined],
])('a failed upgrade with %s goes back or not', (_what, revisions, number) => {
  expect(rollbackTarget(revisions)?.number).toBe(number);
});

test.each<[string | undefined, string | undefined, string | undefined, boolean]>([
  ['v4.9.0', 'v4.10.0', undefined, true],
  ['v4.9.0', 'v4.10.0', 'v4.8.0', true],
  ['v4.9.0', 'v4.10.0', 'v4.9.0', false],
  ['v4.10.0-debug', 'v4.10.0', undefined, false],
  ['latest', 'v4.10.0', undefined, false],
  ['v4.9.0', undefined, undefined, false],
])('%s after %s, with %s allowed, is refused: %s', (wanted, before, allowed, refused) => {
  expect(problemOf(() => checkNoDowngrade(wanted, before, allowed)) !== undefined).toBe(refused);
});

test('a failed revision has reached the database only if its setup began', () => {
  const failed = (started: boolean) =>
    history({ status: 'failed', hooks: [{ kind: 'Job', name: 'r-setup', started }] })[0];
  expect([reachedDatabase(failed(false)), reachedDatabase(failed(true))]).toEqual([false, true]);
});

const job: any = { metadata: { uid: 'j' } };
const pod = (...states: object[]): any => ({
  metadata: { name: 'p', namespace: 'n', ownerReferences: [{ kind: 'Job', name: 'r-setup', uid: 'j' }] },
  status: { containerStatuses: states.map((state) => ({ name: 'c', state })) },
});
const backOff = { waiting: { reason: 'ImagePullBackOff' } };

test.each<[string, any[], boolean]>([
  ['has no pod yet', [], true],
  ['is starting', [pod({ waiting: { reason: 'ContainerCreating' } })], true],
  ['cannot pull its image', [pod(backOff)], false],
  ['runs its setup beside a stuck sidecar', [pod({ running: {} }, backOff)], true],
  [
    'holds credentials that a stuck sidecar has not stored',
    [pod({ terminated: { exitCode: 0 } }, backOff)],
    true,
  ],
  ['is trying again', [pod({ terminated: { exitCode: 1 } }), pod({ running: {} })], true],
])('a Job that %s is waited for or not', (_what, pods, atWork) => {
  expect(isAtWork(job, pods)).toBe(atWork);
});

test('a pod that never starts, and a Job that gets none, count as stuck in time', () => {
  const metadata = { ...pod().metadata, creationTimestamp: '2020-01-01T00:00:00Z' };
  expect(podTrouble({ metadata, status: { phase: 'Pending' } } as any)).toContain('has not started');
  expect(jobTrouble({ metadata } as any, [])).toContain('has no pod');
});

test('a pod that cannot be scheduled says why', () => {
  const conditions = [
    { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no memory' },
  ];
  expect(podTrouble({ ...pod(), status: { conditions } })).toBe(
    'Pod n/p of Job r-setup is stuck: Unschedulable (no memory).',
  );
});

test.each<[object, boolean]>([
  [{ observedGeneration: 2, updatedReplicas: 3, availableReplicas: 2 }, true],
  [{ observedGeneration: 1, updatedReplicas: 3, availableReplicas: 3 }, false],
  [{ observedGeneration: 2, updatedReplicas: 3 }, false],
])('a Deployment with %j serves: %s', (status, serves) => {
  expect(isRolledOut({ metadata: { generation: 2 }, spec: { replicas: 3 }, status } as any)).toBe(serves);
});

test('a Deployment does not serve with no replica, or once its rollout has passed its deadline', () => {
  const status = { updatedReplicas: 1, availableReplicas: 1 };
  const conditions = [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' }];
  const serves = (fields: object) => isRolledOut({ metadata: {}, spec: {}, status, ...fields } as any);
  expect([{}, { spec: { replicas: 0 } }, { status: { ...status, conditions } }].map(serves)).toEqual([
    true,
    false,
    false,
  ]);
});

test.each<[string, number, string | undefined]>([
  ['Succeeded', 0, undefined],
  ['Running', 0, undefined],
  ['Failed', 1, 'Pod n/p of Job r-setup is stuck: c ended with exit code 1.'],
])('a pod that is %s is not blamed on a native sidecar that was stopped', (phase, exitCode, trouble) => {
  const { metadata, status } = pod({ terminated: { exitCode } });
  const initContainerStatuses = [{ name: 'proxy', state: { terminated: { exitCode: 143 } } }];
  const spec = { initContainers: [{ name: 'proxy', restartPolicy: 'Always' }] };
  expect(podTrouble({ metadata, spec, status: { ...status, phase, initContainerStatuses } } as any)).toBe(
    trouble,
  );
});
