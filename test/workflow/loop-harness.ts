// The core on a real Temporal and API server, with two made-up kinds whose steps the tests control.
import { afterAll, beforeAll, expect } from '@jest/globals';
import {
  DefaultLogger,
  NativeConnection,
  Runtime,
  Worker,
  bundleWorkflowCode,
  type WorkerOptions,
} from '@temporalio/worker';
import { asEffects, asReads } from '../../activities/core/boundary.ts';
import { load, type Planner } from '../../activities/core/module.ts';
import { observeReads } from '../../activities/core/observe.ts';
import { subjectActivities } from '../../activities/core/subject.ts';
import { sweepActivities } from '../../activities/core/sweep.ts';
import { minimalCrd } from '../../sandbox/kubernetes/crd.ts';
import { CRD, NAMESPACE, SECRET } from '../../src/api/builtin.ts';
import { DELETION_POLICY, type Ref } from '../../src/api/kind.ts';
import { type Name } from '../../src/api/resource.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import { TrackedKube } from '../../src/clients/kube/tracking.ts';
import { log } from '../../src/clients/log.ts';
import { temporalClient } from '../../src/clients/temporal/connect.ts';
import { Runs } from '../../src/clients/temporal/runs.ts';
import { ensureSearchAttributes } from '../../src/clients/temporal/setup.ts';
import { Adapter } from '../../src/watch/adapter.ts';
import { unique } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { cluster, sandbox } from '../support/sandbox.ts';
import { GADGET, WIDGET } from './widgets.ts';

const { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE } = sandbox.env;
export const client = temporalClient({ connectionOptions: { address }, namespace: TEMPORAL_NAMESPACE });
export const runs = new Runs(client, unique('loop'));
export const kube = new TrackedKube(sandbox.kube.transport);
const kinds = [WIDGET, GADGET];
export const namespace = unique('loop');
const adapter = new Adapter({
  kube,
  signaller: runs,
  kinds,
  watches: [SECRET],
  namespace,
  watchTimeoutMs: 60_000,
});
log.level = 'silent';

export interface Subject extends Name {
  /** The steps that have been tried. */
  acts: string[];
  /** Runs as each step, and may throw or hold it. */
  onAct: (step: string) => unknown;
  /** The spec's value, once a step has put it there. */
  outside?: number;
  /** In place of the usual plan. */
  plan?: (object: any) => any;
  revoke?: (object: any) => any;
}
export const subjects = new Map<string, Subject>();

export const step = (name: string, more: object = {}) =>
  ({
    activity: 'act',
    args: name,
    verb: 'update',
    system: 'Zitadel',
    target: name,
    summary: `Step ${name}`,
    ...more,
  }) as const;

export const planners: Planner<any>[] = [
  {
    kind: WIDGET,
    shows: ['value'],
    async apply(object) {
      const { metadata, spec } = object;
      const { outside, plan } = subjects.get(metadata.name)!;
      if (plan) return plan(object);
      if (spec.needsSecret) await requireSecret(kube, { ...metadata, key: 'key' }, 'the test');
      const changes = [{ field: 'value', from: outside, to: spec.value }];
      const build = { activity: 'buildWidget', args: spec.steps, job: [] };
      const steps = outside === spec.value ? [] : [step('apply', spec.steps ? build : { changes })];
      return { steps, afterwards: { status: { value: spec.value } } };
    },
    remove: async () => ({ steps: [step('remove')] }),
    revoke: async (object) => subjects.get(object.metadata.name)!.revoke?.(object) ?? {},
  },
  {
    kind: GADGET,
    present: ({ state, reason }) => ({
      conditions: {
        Ours: state === 'Removed' ? null : { status: state === 'Ready' ? 'True' : 'False', reason },
      },
    }),
    apply: async ({ status }) => ({
      steps: [step('apply', { target: status?.phase })],
      afterwards: { status: { ours: 'set' } },
    }),
    remove: async () => ({ steps: [step('remove')], afterwards: { status: { ours: null } } }),
  },
];

async function act(ref: Ref, step: string, context?: any) {
  const subject = subjects.get(ref.name)!;
  if (step.startsWith('checked')) await load(kube, WIDGET, ref);
  subject.acts.push(step);
  await subject.onAct(step);
  if (context?.changes) subject.outside = context.changes[0].to;
}

let stopWorker: () => Promise<void>;
export let options: WorkerOptions;

beforeAll(async () => {
  // A step that reaches a replica without its module is logged as an error.
  const logger = new DefaultLogger('ERROR', () => undefined);
  Runtime.install({ logger, shutdownSignals: [] });
  const [workflowBundle, connection] = await Promise.all([
    bundleWorkflowCode({ workflowsPath: `${process.cwd()}/test/workflow/widgets.ts`, logger }),
    NativeConnection.connect({ address }),
    sandbox.apply(kinds.map((kind) => minimalCrd(kind))),
    cluster.apply(NAMESPACE, { name: namespace }),
    ensureSearchAttributes(runs),
  ]);
  const sweep = sweepActivities({ kube, runs }, { planners, namespace, modules: [] });
  const activities = {
    ...asReads(
      { ...observeReads(kube, planners), ...subjectActivities(kube, planners), ...sweep.reads },
      runs,
    ),
    ...asEffects({ act, ...sweep.effects }, runs),
  };
  options = {
    connection,
    namespace: TEMPORAL_NAMESPACE,
    taskQueue: runs.taskQueue,
    workflowBundle,
    activities,
    maxHeartbeatThrottleInterval: '1 second',
    sinks: { metrics: { countUndo: { fn: () => undefined }, countDrift: { fn: () => undefined } } },
  };
  const worker = await Worker.create(options);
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

export async function make({
  kind = WIDGET,
  spec = {},
  metadata = {},
  onAct = () => undefined,
  ...plans
}: any = {}): Promise<Subject> {
  const subject = { namespace, name: unique('it'), acts: [], onAct, ...plans };
  subjects.set(subject.name, subject);
  await cluster.apply(kind, { namespace, name: subject.name, ...metadata }, { spec: { value: 1, ...spec } });
  return subject;
}

export const failing = (problems: Record<string, Error>) => (step: string) => {
  if (problems[step]) throw problems[step];
};
export const edit = (name: Name, spec: object) => sandbox.kube.patch(WIDGET, name, { spec });
export const runOf = (name: Name, kind = WIDGET) => client.workflow.getHandle(runs.idOf(kind, name));
export const runIs = (name: Name, status: string, kind = WIDGET) =>
  eventually(async () => expect((await runOf(name, kind).describe()).status.name).toBe(status));
export const conditionsOf = (object) =>
  object.status.conditions.map(({ type, status }) => `${type}=${status}`);
export const hasEvent = (name: Name, fields: object) =>
  eventually(async () =>
    expect(await cluster.events(name)).toContainEqual(expect.objectContaining(fields as any)),
  );

export async function causeOf(name: Name) {
  const run = await runOf(name).describe();
  return [run.searchAttributes.AuthloomCause?.[0], await run.staticSummary()];
}

/** A step that stays under way until it is let go. */
export function gate() {
  let open!: () => void;
  return { passed: new Promise<void>((resolve) => (open = resolve)), open: () => open() };
}
