import { describe, expect, test } from '@jest/globals';
import { Worker } from '@temporalio/worker';
import { asReads } from '../../activities/core/boundary.ts';
import { observeReads } from '../../activities/core/observe.ts';
import { subjectActivities } from '../../activities/core/subject.ts';
import { sweepActivities } from '../../activities/core/sweep.ts';
import { SECRET } from '../../src/api/builtin.ts';
import { DELETION_POLICY, PAUSED } from '../../src/api/kind.ts';
import { retry, stall, wait } from '../../src/api/problem.ts';
import { conditionOf } from '../../src/api/resource.ts';
import { RECORD, subqueueOf } from '../../src/api/run.ts';
import { conceal } from '../../src/clients/secrecy.ts';
import { reportHoldUp, runningStep } from '../../src/clients/step.ts';
import { stepsOf } from '../../src/clients/temporal/history.ts';
import { Runs } from '../../src/clients/temporal/runs.ts';
import { ensureSweepSchedule, sweepScheduleOf } from '../../src/clients/temporal/setup.ts';
import { timelineOf } from '../../src/clients/temporal/timeline.ts';
import { unique } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { cluster, sandbox } from '../support/sandbox.ts';
import { leaked, textsIn } from '../support/worker.ts';
import { FINALIZER, GADGET, WANTED, WIDGET } from './widgets.ts';
import {
  causeOf,
  client,
  conditionsOf,
  edit,
  failing,
  gate,
  hasEvent,
  kube,
  make,
  namespace,
  options,
  planners,
  runIs,
  runOf,
  runs,
  step,
  subjects,
  type Subject,
} from './loop-harness.ts';

describe('a kind of our own', () => {
  test.concurrent(
    'has its finalizer before the first effect, gets status and an Event, and its run ends',
    async () => {
      const finalizersAtEffect: unknown[] = [];
      const it = await make({
        onAct: async () => finalizersAtEffect.push((await cluster.get(WIDGET, it)).metadata.finalizers),
      });
      const object = await cluster.ready(WIDGET, it);
      expect(finalizersAtEffect[0]).toEqual([FINALIZER]);
      expect(object.status).toMatchObject({ value: 1, observedGeneration: 1 });
      expect(conditionsOf(object)).toEqual(['Ready=True']);
      await hasEvent(it, { type: 'Normal', reason: 'Reconciled' });

      await runIs(it, 'COMPLETED');
      expect(
        stepsOf(await runOf(it).fetchHistory()).map(({ type, summary }) => `${type}: ${summary}`),
      ).toEqual([
        `read: Created: read Widget ${namespace}/${it.name}`,
        'read: Compare the spec with what exists',
        'effect: Step apply: value unset → 1',
        'read: Ready: Everything is as the spec asks.',
      ]);
    },
  );

  test.concurrent('gets another pass on request, which changes no status', async () => {
    const it = await make();
    const before = await cluster.ready(WIDGET, it);
    expect((await cluster.reconcile(WIDGET, it)).status).toEqual(before.status);
    expect(it.acts).toEqual(['apply']);
    expect(await cluster.events(it)).toHaveLength(1);
  });

  test.concurrent('loses no edit that is made during a step', async () => {
    const held = gate();
    const it = await make({ onAct: () => held.passed });
    await eventually(() => expect(it.acts).toEqual(['apply']));
    await edit(it, { value: 2 });
    held.open();
    expect((await cluster.ready(WIDGET, it)).status).toMatchObject({ value: 2, observedGeneration: 2 });
  });

  test.concurrent('stays until its clean-up has succeeded', async () => {
    const it = await make({ onAct: failing({ remove: retry('Down', 'It is down.') }) });
    await cluster.ready(WIDGET, it);
    await sandbox.kube.delete(WIDGET, it);
    const stuck = await cluster.reaches(WIDGET, it, 'Retrying', 'Down');
    expect(conditionOf(stuck, 'Ready')!.message).toContain(`${DELETION_POLICY}=orphan`);
    it.onAct = () => undefined;
    await cluster.gone(WIDGET, it);
    await runIs(it, 'COMPLETED');
  });

  test.concurrent('is let go without a clean-up when it is an orphan', async () => {
    const it = await make({ metadata: { annotations: { [DELETION_POLICY]: 'orphan' } } });
    await cluster.ready(WIDGET, it);
    await cluster.remove(WIDGET, it);
    expect(it.acts).not.toContain('remove');
    await hasEvent(it, { reason: 'Orphaned' });
  });

  test.concurrent('is neither changed nor cleaned up while it is paused', async () => {
    const it = await make();
    await cluster.ready(WIDGET, it);
    await cluster.annotate(WIDGET, it, { [PAUSED]: 'true' });
    await edit(it, { value: 2 });
    const paused = await cluster.reaches(WIDGET, it, 'Paused');
    expect(paused.status).toMatchObject({ value: 1, observedGeneration: 1 });
    expect(conditionsOf(paused)).toEqual(['Paused=True', 'Ready=True']);

    await cluster.annotate(WIDGET, it, { [PAUSED]: null });
    const resumed = await cluster.ready(WIDGET, it);
    expect([resumed.status.value, conditionsOf(resumed)]).toEqual([2, ['Ready=True']]);

    await cluster.annotate(WIDGET, it, { [PAUSED]: 'true' });
    await sandbox.kube.delete(WIDGET, it);
    await cluster.reaches(WIDGET, it, 'Paused');
    expect(it.acts).not.toContain('remove');
    await cluster.annotate(WIDGET, it, { [PAUSED]: null });
    await cluster.gone(WIDGET, it);
    expect(it.acts).toContain('remove');
  });
});

describe('failure', () => {
  test.concurrent('a retry shows in status, and passes unaided', async () => {
    const it = await make({ onAct: failing({ apply: retry('Down', 'It is down.') }) });
    const object = await cluster.reaches(WIDGET, it, 'Retrying', 'Down');
    expect(conditionsOf(object)).toEqual(['Ready=False', 'Reconciling=True']);
    await hasEvent(it, { type: 'Warning', reason: 'Down', message: 'It is down.' });
    it.onAct = () => undefined;
    expect(conditionsOf(await cluster.ready(WIDGET, it))).toEqual(['Ready=True']);
  });

  test.concurrent(
    'a wait keeps the run open, can be searched for, and ends when the dependency comes',
    async () => {
      const it = await make({ spec: { needsSecret: true } });
      await cluster.reaches(WIDGET, it, 'Waiting', 'SecretMissing');
      const found = (state: string) =>
        eventually(async () => {
          const object = `AuthloomKind = 'Widget' AND AuthloomNamespace = '${namespace}' AND AuthloomName = '${it.name}'`;
          expect(
            (await client.workflow.count(`${object} AND AuthloomState = '${state}'`)).count,
          ).toBeGreaterThan(0);
        });
      await found('Waiting');
      await runIs(it, 'RUNNING');
      await cluster.putSecret(it, { key: 'here' });
      await found('Ready');
      await runIs(it, 'COMPLETED');
    },
  );

  test.concurrent('a wait for what cannot be watched is polled', async () => {
    const it = await make({ onAct: failing({ apply: wait('Far', 'It is not there yet.', 200) }) });
    await cluster.reaches(WIDGET, it, 'Waiting', 'Far');
    it.onAct = () => undefined;
    await cluster.ready(WIDGET, it);
  });

  test.concurrent('a stall is tried once and sets no timer, until the spec changes', async () => {
    const it = await make({ onAct: failing({ apply: stall('Wrong', 'Correct it.') }) });
    expect(conditionsOf(await cluster.reaches(WIDGET, it, 'Stalled', 'Wrong'))).toEqual([
      'Ready=False',
      'Stalled=True',
    ]);
    const { events } = await eventually(async () => {
      const history = await runOf(it).fetchHistory();
      expect(stepsOf(history).at(-1)!.summary).toBe('Stalled: Correct it.');
      return history;
    });
    expect([it.acts, events!.filter((event) => event.timerStartedEventAttributes)]).toEqual([['apply'], []]);

    it.onAct = () => undefined;
    await edit(it, { value: 2 });
    await cluster.ready(WIDGET, it);
  });

  test.concurrent('an unforeseen error is retried, and a secret in its text is hidden', async () => {
    const it = await make({
      onAct: () => Promise.reject(new TypeError(`Bad value ${conceal('canary-value')}`)),
    });
    const object = await cluster.reaches(WIDGET, it, 'Retrying', 'InternalError');
    expect(conditionOf(object, 'Ready')!.message).toBe('Bad value [hidden]');
    expect(JSON.stringify(await runOf(it).fetchHistory())).not.toContain('canary-value');
    it.onAct = () => undefined;
  });
});

describe('a saga', () => {
  const refused = stall('Refused', 'It was refused.');

  test.concurrent('runs as a job of its own, and undoes nothing when it succeeds', async () => {
    const it = await make({ spec: { steps: ['a', 'b'] } });
    expect((await cluster.ready(WIDGET, it)).status).toMatchObject({ reached: 'b', value: 1 });
    const history = await client.workflow.getHandle(`${runs.idOf(WIDGET, it)}/buildWidget`).fetchHistory();
    expect(stepsOf(history).map(({ summary }) => summary)).toEqual(['Step a', 'Step b']);
  });

  test.concurrent.each([
    [
      'undoes in reverse, the failed step included',
      ['a', 'b', 'c', 'd'],
      ['a', 'b', 'c', 'undo c', 'undo b', 'undo a'],
    ],
    [
      'undoes nothing from before its commit',
      ['a', 'commit', 'b', 'c'],
      ['a', 'commit', 'b', 'c', 'undo c', 'undo b'],
    ],
  ])('%s', async (_, steps, acts) => {
    const it = await make({ spec: { steps }, onAct: failing({ c: refused }) });
    expect((await cluster.reaches(WIDGET, it, 'Stalled', 'Refused')).status.reached).toBe('b');
    expect(it.acts).toEqual(acts);
    const job = await timelineOf(client, `${runs.idOf(WIDGET, it)}/buildWidget`);
    expect(job!.steps.filter(({ undo }) => undo).map(({ summary }) => summary)).toEqual(
      acts.filter((name) => name.startsWith('undo')).map((name) => `Undo: step ${name}`),
    );
  });

  test.concurrent('goes on after a failed undo, and reports both failures', async () => {
    const onAct = failing({ c: refused, 'undo b': stall('Stuck', 'It is stuck.') });
    const it = await make({ spec: { steps: ['a', 'b', 'c'] }, onAct });
    const object = await cluster.reaches(WIDGET, it, 'Retrying', 'UndoFailed');
    expect(conditionOf(object, 'Ready')!.message).toMatch(/It was refused\..*It is stuck\./);
    expect(it.acts.slice(3, 6)).toEqual(['undo c', 'undo b', 'undo a']);
    it.onAct = () => undefined;
  });

  test.concurrent(
    'when cancelled, undoes only after its step has stopped, and the object gets a new job',
    async () => {
      const held = gate();
      const it = await make({
        spec: { steps: ['a', 'b'] },
        onAct: (step) => step === 'a' && held.passed.then(() => it.acts.push('a ended')),
      });
      await eventually(() => expect(it.acts).toEqual(['a']));
      const job = client.workflow.getHandle(`${runs.idOf(WIDGET, it)}/buildWidget`);
      await job.cancel();
      await eventually(async () =>
        expect(
          (await job.fetchHistory()).events!.some(
            (event) => event.activityTaskCancelRequestedEventAttributes,
          ),
        ).toBe(true),
      );
      held.open();
      await eventually(() => expect(it.acts).toContain('undo a'));
      expect(it.acts.slice(0, 2)).toEqual(['a', 'a ended']);
      await cluster.ready(WIDGET, it);
    },
  );
});

describe("another controller's kind", () => {
  test.concurrent('gets only our finalizer, condition and field, and only while it asks', async () => {
    const it = await make({ kind: GADGET, metadata: { finalizers: ['example.com/theirs'] } });
    const theirs = { phase: 'Up', conditions: [{ type: 'Ready', status: 'True', reason: 'Theirs' }] };
    await sandbox.kube.patch(GADGET, it, { status: theirs }, 'status');

    await cluster.annotate(GADGET, it, { [WANTED]: 'true' });
    const served = await cluster.ready(GADGET, it);
    expect(served.metadata.finalizers).toEqual(['example.com/theirs', FINALIZER]);
    expect(served.status).toEqual({
      phase: 'Up',
      ours: 'set',
      conditions: [...theirs.conditions, expect.objectContaining({ type: 'Ours', status: 'True' })],
    });

    const passes = it.acts.length;
    await sandbox.kube.patch(GADGET, it, { status: { phase: 'Moved' } }, 'status');
    await cluster.ready(GADGET, it);
    expect(it.acts.length).toBeGreaterThan(passes);

    await cluster.annotate(GADGET, it, { [WANTED]: null });
    const left = await eventually(async () => {
      const object = await cluster.get(GADGET, it);
      expect(object.metadata.finalizers).toEqual(['example.com/theirs']);
      return object;
    });
    expect([left.status, left.metadata.annotations?.[RECORD]]).toEqual([
      { ...theirs, phase: 'Moved' },
      undefined,
    ]);
    expect(it.acts.at(-1)).toBe('remove');
    await runIs(it, 'COMPLETED', GADGET);
    await sandbox.kube.patch(GADGET, it, { metadata: { finalizers: [] } });
  });
});

test('a failure that is reported after a foreign object was let go leaves nothing on it', async () => {
  const name = await make({ kind: GADGET });
  const { metadata } = await cluster.get(GADGET, name);
  await subjectActivities(kube, planners).writeStatus('Gadget.loop.example.com', {
    subject: { ref: metadata, removing: true },
    outcome: { state: 'Retrying', reason: 'Unheard', message: 'The reply was lost.' },
    draft: { status: {}, conditions: {}, labels: {}, annotations: {}, events: [] },
    inputs: {},
  } as any);
  expect((await cluster.get(GADGET, name)).metadata.annotations).toBeUndefined();
});

describe('a plan', () => {
  const refused = stall('Refused', 'It was refused.');

  test.concurrent('gives each run its cause', async () => {
    const it = await make({ spec: { needsSecret: true } });
    const ranFor = async (cause: string, detail = '') => {
      await eventually(async () =>
        expect(await causeOf(it)).toEqual([cause, `${cause}${detail}: Widget ${namespace}/${it.name}`]),
      );
      await runIs(it, 'COMPLETED');
      await cluster.ready(WIDGET, it);
    };
    await cluster.putSecret(it, { key: 'one' });
    await ranFor('Created');
    await edit(it, { value: 2 });
    await ranFor('Edited');
    await cluster.reconcile(WIDGET, it);
    await ranFor('Requested');
    expect(stepsOf(await runOf(it).fetchHistory())).toHaveLength(3);
    await cluster.putSecret(it, { key: 'two' });
    await ranFor('Dependency', ` (Secret ${namespace}/${it.name})`);
    await cluster.remove(WIDGET, it);
    expect((await causeOf(it))[0]).toBe('Deleted');
  });

  test.concurrent('comes again when it is due', async () => {
    const at = new Date(Date.now() + 2000).toISOString();
    const plan = () =>
      Date.now() < Date.parse(at) ? { nextCheckAt: at } : { now: { status: { late: true } } };
    const it = await make({ plan });
    await eventually(async () => expect((await cluster.ready(WIDGET, it)).status.late).toBe(true));
    await eventually(async () =>
      expect(Object.keys((await cluster.get(WIDGET, it)).metadata.annotations)).toEqual([RECORD]),
    );
  });

  test.concurrent('shows only the values of the fields that its planner lists', async () => {
    const changes = [{ field: 'password', from: 'canary-old', to: 'canary-new' }];
    const it = await make({ plan: () => ({ steps: [step('set', { changes })] }) });
    await cluster.ready(WIDGET, it);
    await runIs(it, 'COMPLETED');
    const history = await runOf(it).fetchHistory();
    expect(stepsOf(history).map(({ summary }) => summary)).toContain('Step set: password');
    expect(leaked(textsIn(history).join(), ['canary-old', 'canary-new'])).toEqual([]);
  });

  test.concurrent('takes access away first, and goes on with the parts that have not failed', async () => {
    const steps = [
      step('grant'),
      step('other', { part: 'other' }),
      step('revoke a', { revokes: true }),
      step('revoke b', { revokes: true }),
    ];
    const it = await make({
      plan: () => ({ steps, afterwards: { status: { value: 1 } } }),
      onAct: failing({ 'revoke a': refused }),
    });
    expect((await cluster.reaches(WIDGET, it, 'Stalled', 'Refused')).status.value).toBeUndefined();
    expect(it.acts).toEqual(['revoke a', 'revoke b', 'other']);
  });

  test.concurrent.each([
    ['the spec is invalid', stall('InvalidSpec', 'Correct it.'), 'InvalidSpec'],
    ['the planner breaks', new TypeError('Odd.'), 'InternalError'],
  ])('takes access away although %s', async (_, error, reason) => {
    const it = await make({
      plan: () => Promise.reject(error),
      revoke: () => ({ steps: [step('revoke', { revokes: true })] }),
    });
    await cluster.condition(WIDGET, it, 'Ready', { reason });
    expect(it.acts[0]).toBe('revoke');
    Object.assign(it, { plan: undefined, revoke: undefined });
  });

  test.concurrent('takes access away although an edit comes between every plan and its steps', async () => {
    const it: Subject = await make({
      async plan({ spec }) {
        if (it.acts.length > 0) return {};
        await edit(it, { value: spec.value + 1 });
        return { steps: [step('checked grant'), step('checked revoke', { revokes: true })] };
      },
    });
    await cluster.ready(WIDGET, it);
    expect(it.acts).toEqual(['checked revoke']);
  });

  test.concurrent('has what its steps found in status before it is made again', async () => {
    const plan = ({ status }) =>
      status?.id
        ? { steps: [step(`use ${status.id}`)] }
        : { steps: [step('make', { afterwards: { status: { id: 'x' } } })], again: true };
    const it = await make({ plan });
    await cluster.ready(WIDGET, it);
    expect(it.acts).toEqual(['make', 'use x']);
  });

  test.concurrent.each([
    ['within a pass', true],
    ['by waking its own object', false],
  ])('whose write does not stay, %s, says so after three times', async (_, again) => {
    const it: Subject = await make({
      async plan({ metadata }) {
        await kube.get(SECRET, metadata);
        return { steps: [step('write')], again };
      },
      // The fourth would come only after a pause, and is held so that it can be told apart.
      onAct: () =>
        it.acts.length > 3
          ? Promise.reject(wait('Held', 'Held.'))
          : cluster.putSecret(it, { key: unique('x') }),
    });
    await hasEvent(it, { type: 'Warning', reason: 'NotConverging' });
    it.plan = undefined;
  });

  test.concurrent("shows what holds a slow step, in status and in the run's details", async () => {
    const held = gate();
    const progress = { reason: 'Installing', message: 'It is being installed.' };
    const it = await make({
      plan: () => ({ steps: [step('install', { progress })] }),
      onAct: () => (reportHoldUp('Pod a is in ImagePullBackOff.'), held.passed),
    });
    const message = 'It is being installed. Pod a is in ImagePullBackOff.';
    await cluster.condition(WIDGET, it, 'Ready', { reason: 'Installing', message });
    expect((await runOf(it).query<any>('__temporal_workflow_metadata')).currentDetails).toContain(message);
    held.open();
    await cluster.ready(WIDGET, it);
  });

  test.concurrent('writes nothing more once Temporal has given up on its step', async () => {
    let outcome;
    const it: Subject = await make({
      spec: { steps: ['a'] },
      async onAct() {
        if (it.acts.length > 1) return;
        await eventually(() => expect(runningStep()!.signal().aborted).toBe(true));
        outcome = await cluster.putSecret(it, { key: 'late' }).then(
          () => 'written',
          () => 'refused',
        );
      },
    });
    await eventually(() => expect(it.acts).toEqual(['a']));
    await client.workflow.getHandle(`${runs.idOf(WIDGET, it)}/buildWidget`).terminate();
    await eventually(() => expect(outcome).toBe('refused'));
    expect(await cluster.secret(it)).toBeUndefined();
    await cluster.ready(WIDGET, it);
  });

  test.concurrent("is made for a name that is too long for a SQL database's IDs", async () => {
    const it = await make({ spec: { steps: ['a'] }, name: `${'n'.repeat(60)}.`.repeat(4) + 'long' });
    await cluster.ready(WIDGET, it);
    const job = await client.workflow.getHandle(`${runs.idOf(WIDGET, it)}/buildWidget`).describe();
    expect(job.workflowId.length).toBeLessThanOrEqual(255);
  });
});

test('a replica without the module passes every step on to one that has it', async () => {
  const other = new Runs(client, unique('replicas'));
  const lacking = asReads({ ...observeReads(kube, []), ...subjectActivities(kube, []) }, other);
  const [without, having] = await Promise.all([
    Worker.create({ ...options, taskQueue: other.taskQueue, activities: lacking }),
    Worker.create({ ...options, taskQueue: subqueueOf(other.taskQueue, 'loop'), workflowBundle: undefined }),
  ]);
  const it = await make({ metadata: { namespace: 'default' } });
  const name = { ...it, namespace: 'default' };
  const served = async () => {
    await other.wake(WIDGET, name, { type: 'Created' });
    await cluster.ready(WIDGET, name);
    await sandbox.kube.delete(WIDGET, name);
    await other.wake(WIDGET, name, { type: 'Deleted' });
    await cluster.gone(WIDGET, name);
  };
  await without.runUntil(having.runUntil(served));
  expect(it.acts).toEqual(['apply', 'remove']);
});

describe('the sweep', () => {
  const sweep = () =>
    client.workflow.execute('sweep', { workflowId: unique('sweep'), taskQueue: runs.taskQueue });

  test('signals what has drifted or lost its run, and nothing else', async () => {
    const stalled = { onAct: failing({ apply: stall('Wrong', 'Correct it.') }) };
    // The other tests' objects have nothing more to do.
    for (const other of subjects.values()) Object.assign(other, { plan: () => ({}), revoke: undefined });
    const [converged, drifted, paused, open, lost] = await Promise.all([
      make(),
      make(),
      make(),
      make(stalled),
      make(stalled),
    ]);
    await Promise.all([converged, drifted, paused].map((it) => cluster.ready(WIDGET, it)));
    await Promise.all([open, lost].map((it) => cluster.reaches(WIDGET, it, 'Stalled')));
    await cluster.annotate(WIDGET, paused, { [PAUSED]: 'true' });
    await runOf(lost).terminate();
    await eventually(async () => {
      const ids = await runs.openIds(WIDGET);
      expect([open, lost].map((it) => ids.has(runs.idOf(WIDGET, it)))).toEqual([true, false]);
    });

    drifted.outside = paused.outside = 7;
    expect(await sweep()).toMatchObject({ 'Widget.loop.example.com': { drifted: 1 } });
    const passes = () => [converged, drifted, paused, open, lost].map(({ acts }) => acts.length);
    await eventually(() => expect(passes()).toEqual([1, 2, 1, 1, 2]));
    await hasEvent(drifted, { reason: 'DriftRepaired', message: 'Step apply: value 7 → 1.' });
    expect(await causeOf(drifted)).toEqual(['Drift', `Drift: Widget ${namespace}/${drifted.name}`]);
  });

  test('gives back a finalizer that someone took off', async () => {
    const it = await make();
    await cluster.ready(WIDGET, it);
    await sandbox.kube.patch(WIDGET, it, { metadata: { finalizers: null } });
    await sweep();
    await eventually(async () =>
      expect((await cluster.get(WIDGET, it)).metadata.finalizers).toEqual([FINALIZER]),
    );
  });

  test('signals an edit that no pass has seen, whose run was lost', async () => {
    const object = await cluster.ready(WIDGET, await make());
    const edited = { ...object, metadata: { ...object.metadata, name: 'edited', generation: 2 } };
    const woken: string[] = [];
    const context: any = {
      kube: { list: async () => [object, edited] },
      runs: { openIds: async () => new Set(), idOf: () => '', wake: (_kind, { name }) => woken.push(name) },
    };
    await sweepActivities(context, { planners, modules: [] }).effects.sweepKind('Widget.loop.example.com');
    expect(woken).toEqual(['edited']);
  });

  test('signals a paused or stalled object only while some access must end', async () => {
    const it = await make({ onAct: failing({ apply: stall('Wrong', 'Correct it.') }) });
    const paused = await make({ metadata: { annotations: { [PAUSED]: 'true' } } });
    await Promise.all([cluster.reaches(WIDGET, it, 'Stalled'), cluster.reaches(WIDGET, paused, 'Paused')]);
    it.plan = () => Promise.reject(stall('Wrong', 'Correct it.'));
    for (const one of [it, paused])
      one.revoke = () => ({ steps: one.acts.includes('revoke') ? [] : [step('revoke', { revokes: true })] });
    await sweep();
    await eventually(() => expect([it.acts, paused.acts]).toEqual([['apply', 'revoke'], ['revoke']]));
  });

  test('has a Schedule that follows the setting, stays paused, and is made again', async () => {
    const schedule = client.schedule.getHandle(sweepScheduleOf(runs.cluster));
    const scheduleIs = (every: number, paused: boolean) =>
      eventually(async () => {
        await ensureSweepSchedule(runs, every);
        expect(await schedule.describe()).toMatchObject({
          spec: { intervals: [{ every }] },
          state: { paused },
        });
      });
    await scheduleIs(3_600_000, false);
    await schedule.pause();
    await scheduleIs(7_200_000, true);
    await schedule.delete();
    await scheduleIs(7_200_000, false);
    await schedule.delete();
  });
});
