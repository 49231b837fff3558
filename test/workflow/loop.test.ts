import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { DefaultLogger, NativeConnection, Runtime, Worker, bundleWorkflowCode } from '@temporalio/worker';
import { asEffects, asReads } from '../../activities/core/boundary.ts';
import { driftOfEach, load } from '../../activities/core/module.ts';
import { subjectActivities } from '../../activities/core/subject.ts';
import { sweepActivities } from '../../activities/core/sweep.ts';
import { minimalCrd } from '../../sandbox/kubernetes/crd.ts';
import { CRD, NAMESPACE, SECRET } from '../../src/api/builtin.ts';
import { DELETION_POLICY, PAUSED, type Ref } from '../../src/api/kind.ts';
import { retry, stall, wait } from '../../src/api/problem.ts';
import { conditionOf, type Name } from '../../src/api/resource.ts';
import { RECORD, recordOf } from '../../src/api/run.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import { TrackedKube } from '../../src/clients/kube/tracking.ts';
import { log } from '../../src/clients/log.ts';
import { conceal } from '../../src/clients/secrecy.ts';
import { temporalClient } from '../../src/clients/temporal/connect.ts';
import { stepsOf } from '../../src/clients/temporal/history.ts';
import { Runs } from '../../src/clients/temporal/runs.ts';
import {
  ensureSearchAttributes,
  ensureSweepSchedule,
  sweepScheduleOf,
} from '../../src/clients/temporal/setup.ts';
import { Adapter } from '../../src/watch/adapter.ts';
import { unique } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { cluster, sandbox } from '../support/sandbox.ts';
import { FINALIZER, GADGET, WANTED, WIDGET } from './widgets.ts';

const { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE } = sandbox.env;
const client = temporalClient({ connectionOptions: { address }, namespace: TEMPORAL_NAMESPACE });
const runs = new Runs(client, unique('loop'));
const kube = new TrackedKube(sandbox.kube.transport);
const kinds = [WIDGET, GADGET];
const namespace = unique('loop');
const adapter = new Adapter({
  kube,
  signaller: runs,
  kinds,
  watches: [SECRET],
  namespace,
  watchTimeoutMs: 60_000,
});
log.level = 'silent';

interface Subject extends Name {
  /** The steps that have been tried. */
  acts: string[];
  /** Runs as each step, and may throw or hold it. */
  onAct: (step: string) => unknown;
  drifted?: boolean;
}
const subjects = new Map<string, Subject>();

const reads = {
  async readSpec(ref: Ref) {
    const { spec } = await load<any>(kube, WIDGET, ref);
    if (spec.needsSecret) await requireSecret(kube, { ...ref, key: 'key' }, 'the test');
    return spec;
  },
};
async function act(name: string, step: string) {
  const subject = subjects.get(name)!;
  subject.acts.push(step);
  await subject.onAct(step);
}

let stopWorker: () => Promise<void>;

beforeAll(async () => {
  const logger = new DefaultLogger('ERROR');
  Runtime.install({ logger, shutdownSignals: [] });
  const [workflowBundle, connection] = await Promise.all([
    bundleWorkflowCode({ workflowsPath: `${process.cwd()}/test/workflow/widgets.ts`, logger }),
    NativeConnection.connect({ address }),
    sandbox.apply(kinds.map((kind) => minimalCrd(kind))),
    cluster.apply(NAMESPACE, { name: namespace }),
    ensureSearchAttributes(runs),
  ]);
  const drift = [driftOfEach(WIDGET, async ({ metadata }) => subjects.get(metadata.name)?.drifted === true)];
  const sweep = sweepActivities(
    { kube, runs },
    { kinds, namespace, modules: [{ reads: {}, effects: {}, drift }] },
  );
  const activities = {
    ...asReads({ ...reads, ...subjectActivities(kube, kinds), ...sweep.reads }),
    ...asEffects({ act, ...sweep.effects }),
  };
  const worker = await Worker.create({
    connection,
    namespace: TEMPORAL_NAMESPACE,
    taskQueue: runs.taskQueue,
    workflowBundle,
    activities,
  });
  const running = Promise.all([worker.run(), adapter.run()]);
  stopWorker = async () => {
    adapter.stop();
    worker.shutdown();
    await running;
    await connection.close();
  };
});

afterAll(async () => {
  for (const subject of subjects.values()) subject.onAct = () => undefined;
  for (const kind of kinds) {
    for (const { metadata } of await kube.list(kind, { namespace })) {
      await sandbox.kube.patch(kind, metadata, {
        metadata: { annotations: { [DELETION_POLICY]: 'orphan' } },
      });
      await sandbox.kube.delete(kind, metadata);
    }
    await eventually(async () => expect(await kube.list(kind, { namespace })).toEqual([]));
  }
  await stopWorker();
  await sandbox.kube.delete(NAMESPACE, { name: namespace });
  for (const { plural, group } of kinds) await sandbox.kube.delete(CRD, { name: `${plural}.${group}` });
  await client.connection.close();
});

async function make({
  kind = WIDGET,
  spec = {},
  metadata = {},
  onAct = () => undefined,
}: any = {}): Promise<Subject> {
  const subject = { namespace, name: unique('it'), acts: [], onAct };
  subjects.set(subject.name, subject);
  await cluster.apply(kind, { namespace, name: subject.name, ...metadata }, { spec: { value: 1, ...spec } });
  return subject;
}

const failing = (problems: Record<string, Error>) => (step: string) => {
  if (problems[step]) throw problems[step];
};
const edit = (name: Name, spec: object) => sandbox.kube.patch(WIDGET, name, { spec });
const runOf = (name: Name, kind = WIDGET) => client.workflow.getHandle(runs.idOf(kind, name));
const runIs = (name: Name, status: string, kind = WIDGET) =>
  eventually(async () => expect((await runOf(name, kind).describe()).status.name).toBe(status));
const conditionsOf = (object) => object.status.conditions.map(({ type, status }) => `${type}=${status}`);
const hasEvent = (name: Name, fields: object) =>
  eventually(async () =>
    expect(await cluster.events(name)).toContainEqual(expect.objectContaining(fields as any)),
  );

/** A step that stays under way until it is let go. */
function gate() {
  let open!: () => void;
  return { passed: new Promise<void>((resolve) => (open = resolve)), open: () => open() };
}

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
        `read: Read Widget ${namespace}/${it.name}`,
        'read: Read the spec',
        'effect: Step apply',
        'read: Ready: Everything is as the spec asks.',
      ]);
    },
  );

  test.concurrent('gets another pass on request, which changes no status', async () => {
    const it = await make();
    const before = await cluster.ready(WIDGET, it);
    expect((await cluster.reconcile(WIDGET, it)).status).toEqual(before.status);
    expect(it.acts.length).toBeGreaterThan(1);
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
  await subjectActivities(kube, kinds).writeStatus('Gadget.loop.example.com', {
    subject: { ref: metadata, removing: true },
    outcome: { state: 'Retrying', reason: 'Unheard', message: 'The reply was lost.' },
    draft: { status: {}, conditions: {}, labels: {}, annotations: {}, events: [] },
    inputs: {},
  } as any);
  expect((await cluster.get(GADGET, name)).metadata.annotations).toBeUndefined();
});

test('a pass that an earlier release began does not count as current', async () => {
  const name = await make({ kind: GADGET });
  const { metadata } = await cluster.get(GADGET, name);
  await subjectActivities(kube, kinds).writeStatus('Gadget.loop.example.com', {
    subject: { ref: metadata, fingerprint: 'as-it-began' },
    outcome: { state: 'Ready', reason: 'Reconciled', message: 'Done.' },
    draft: { status: {}, conditions: {}, labels: {}, annotations: {}, events: [] },
    inputs: {},
  } as any);
  expect(recordOf(await cluster.get(GADGET, name))).toMatchObject({ state: 'Ready', self: '' });
});

describe('the sweep', () => {
  const sweep = () =>
    client.workflow.execute('sweep', { workflowId: unique('sweep'), taskQueue: runs.taskQueue });

  test('signals what has drifted or lost its run, and nothing else', async () => {
    const stalled = { onAct: failing({ apply: stall('Wrong', 'Correct it.') }) };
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

    drifted.drifted = paused.drifted = true;
    expect(await sweep()).toMatchObject({ 'Widget.loop.example.com': { drifted: 1 } });
    const passes = () => [converged, drifted, paused, open, lost].map(({ acts }) => acts.length);
    await eventually(() => expect(passes()).toEqual([1, 2, 1, 1, 2]));
  });

  test('signals an edit that no pass has seen, whose run was lost', async () => {
    const object = await cluster.ready(WIDGET, await make());
    const edited = { ...object, metadata: { ...object.metadata, name: 'edited', generation: 2 } };
    const woken: string[] = [];
    const context: any = {
      kube: { list: async () => [object, edited] },
      runs: { openIds: async () => new Set(), idOf: () => '', wake: (_kind, { name }) => woken.push(name) },
    };
    await sweepActivities(context, { kinds, modules: [] }).effects.sweepKind('Widget.loop.example.com');
    expect(woken).toEqual(['edited']);
  });

  test("signals a paused object only while it uses another namespace's things", async () => {
    const paused = (name: string, consent: string) => ({
      metadata: { name, annotations: { [PAUSED]: 'true' } },
      status: { sharedUses: { 'Secret/platform/url': consent } },
    });
    const woken: string[] = [];
    const context: any = {
      kube: { list: async () => [paused('allowed', 'Allowed'), paused('refused', 'Refused')] },
      runs: { wake: (_kind, { name }) => woken.push(name) },
    };
    await sweepActivities(context, { kinds, modules: [] }).effects.sweepKind('Widget.loop.example.com');
    expect(woken).toEqual(['allowed']);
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
