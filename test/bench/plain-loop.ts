// The reference: a controller with the worker's own watch and activities, and an in-memory queue in
// place of Temporal. So it makes the same calls, and keeps no history. Arguments: MODULE AT_ONCE.
import PQueue from 'p-queue';
import type { Context, ModuleActivities } from '../../activities/core/module.ts';
import { subjectActivities } from '../../activities/core/subject.ts';
import type { Kind, Ref } from '../../src/api/kind.ts';
import { kindsOf } from '../../src/api/module.ts';
import { MODULES } from '../../src/api/modules.ts';
import { ACCOUNT, USER } from '../../src/api/nats/kinds.ts';
import { Problem } from '../../src/api/problem.ts';
import { describe, typeOf, type Name } from '../../src/api/resource.ts';
import type { Draft, Inputs, Outcome } from '../../src/api/run.ts';
import { OIDC_APP, PROJECT } from '../../src/api/zitadel/kinds.ts';
import { Kube } from '../../src/clients/kube/kube.ts';
import { TrackedKube, withInputs } from '../../src/clients/kube/tracking.ts';
import { withSecrecy } from '../../src/clients/secrecy.ts';
import { presentNauth } from '../../src/plan/nats/present.ts';
import { presentSynced } from '../../src/plan/zitadel/present.ts';
import { Adapter } from '../../src/watch/adapter.ts';
import { parseSettings } from '../../worker/settings.ts';

const RETRY_MS = 1000;
const NATS_EFFECTS: Record<string, string> = {
  createKeys: 'createNatsAccountKeys',
  push: 'pushNatsAccount',
  keepRevocations: 'keepNatsRevocations',
  issue: 'issueNatsCreds',
};

interface Pass {
  kind: Kind;
  ref: Ref;
  inputs: Inputs;
  draft: Draft;
}

const [moduleName, atOnce] = process.argv.slice(2);
const module = MODULES.find(({ name }) => name === moduleName)!;
const kube = new TrackedKube(Kube.load().transport);
const context = {
  kube,
  runs: { cluster: process.env.AUTHLOOM_CLUSTER_NAME },
  settings: (schema) => parseSettings(schema, {}),
} as Context;
const { reads, effects }: ModuleActivities = (
  await import(`../../activities/${moduleName}/index.ts`)
).activities(context);
const { beginPass, writeStatus } = subjectActivities(kube, kindsOf(module));

const run = (name: string, ...args: unknown[]): Promise<any> =>
  withSecrecy(() => (reads[name] ?? effects[name])!(...(args as never[])));
const observe = (name: string, pass: Pass) => withInputs((pass.inputs = {}), () => run(name, pass.ref));

async function keepInZitadel(pass: Pass) {
  const note = ({ status, conditions, written }: any) => {
    Object.assign(pass.draft.status, status);
    Object.assign(pass.draft.conditions, conditions);
    Object.assign(pass.inputs, written);
  };
  const plan = await observe(`observe${pass.kind.kind}`, pass);
  let { ids, afterwards } = plan;
  note(plan);
  for (const { name, item, fields, ids: own } of plan.steps) {
    const facts = await run(name, pass.ref, { ids: { ...ids, ...own }, item, fields });
    note(facts);
    ids = { ...ids, ...facts.ids };
    afterwards = { ...afterwards, ...facts.afterwards };
  }
  note({ status: afterwards });
}

async function keepInNats(pass: Pass) {
  for (;;) {
    const { steps, draft } = await observe(`observeNats${pass.kind.kind}`, pass);
    if (steps.length === 0) return void Object.assign(pass.draft, draft);
    let settled;
    for (const { action } of steps) settled = await run(NATS_EFFECTS[action]!, pass.ref);
    Object.assign(pass.inputs, settled?.written);
    if (settled) return void Object.assign(pass.draft, settled.seen.draft);
  }
}

const { kinds, keep, present } =
  moduleName === 'nats'
    ? { kinds: [ACCOUNT, USER], keep: keepInNats, present: presentNauth }
    : { kinds: [PROJECT, OIDC_APP], keep: keepInZitadel, present: presentSynced };

async function reconcile(kind: Kind, name: Name) {
  const subject = await beginPass(typeOf(kind), name);
  if (!subject || subject.removing) return;
  const draft: Draft = { status: {}, conditions: {}, labels: {}, annotations: {}, events: [] };
  const pass = { kind, ref: subject.ref, inputs: {}, draft };
  let outcome: Outcome = { state: 'Ready', reason: 'Reconciled', message: 'Done by the plain loop.' };
  try {
    await keep(pass);
  } catch (error) {
    if (!(error instanceof Problem) || error.handling !== 'wait') throw error;
    outcome = { state: 'Waiting', reason: error.reason, message: error.message };
  }
  const told = present(outcome, { draft, removing: false });
  Object.assign(draft.status, told.status);
  Object.assign(draft.conditions, told.conditions);
  await writeStatus(typeOf(kind), { subject, outcome, draft, inputs: pass.inputs });
}

const queue = new PQueue({ concurrency: Number(atOnce) });
const due = new Map<string, 'queued' | 'running' | 'again'>();

async function wake(kind: Kind, name: Name) {
  const key = describe(kind, name);
  if (due.get(key) === 'running') due.set(key, 'again');
  if (due.has(key)) return;
  due.set(key, 'queued');
  void queue.add(async () => {
    due.set(key, 'running');
    await reconcile(kind, name).catch((error) => {
      console.error(`${key}: ${error.message}`);
      setTimeout(() => wake(kind, name), RETRY_MS);
    });
    const again = due.get(key) === 'again';
    due.delete(key);
    if (again) await wake(kind, name);
  });
}

await new Adapter({
  kube,
  signaller: { wake, nudge: async () => undefined },
  kinds,
  watches: [...module.watches, ...kindsOf(module)],
  namespace: process.env.AUTHLOOM_NAMESPACE,
  watchTimeoutMs: 40_000,
}).run();
