// The reference: a controller with the worker's own watch and activities, and an in-memory queue in
// place of Temporal. So it makes the same calls, and keeps no history. Arguments: MODULE AT_ONCE.
import PQueue from 'p-queue';
import type { Context, ModuleActivities } from '../../activities/core/module.ts';
import { holdEffects } from '../../activities/core/held-secrets.ts';
import { observeReads } from '../../activities/core/observe.ts';
import { subjectActivities } from '../../activities/core/subject.ts';
import type { Kind } from '../../src/api/kind.ts';
import { kindsOf } from '../../src/api/module.ts';
import { MODULES } from '../../src/api/modules.ts';
import { ACCOUNT, USER } from '../../src/api/nats/kinds.ts';
import { Problem } from '../../src/api/problem.ts';
import { describe, typeOf, type Name } from '../../src/api/resource.ts';
import type { Draft, Inputs, Outcome, Subject } from '../../src/api/run.ts';
import { OIDC_APP, PROJECT } from '../../src/api/zitadel/kinds.ts';
import { Kube } from '../../src/clients/kube/kube.ts';
import { TrackedKube, withInputs } from '../../src/clients/kube/tracking.ts';
import { withSecrecy } from '../../src/clients/secrecy.ts';
import { READY, mergeFindings } from '../../src/plan/plan.ts';
import { Adapter } from '../../src/watch/adapter.ts';
import { parseSettings } from '../../worker/settings.ts';

const RETRY_MS = 1000;

interface Pass {
  subject: Subject;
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
const { planners, effects }: ModuleActivities = (
  await import(`../../activities/${moduleName}/index.ts`)
).activities(context);
const steps: any = { ...effects, ...holdEffects(kube) };
const { beginPass, writeStatus } = subjectActivities(kube, planners);
const { observe } = observeReads(kube, planners);
const kinds = moduleName === 'nats' ? [ACCOUNT, USER] : [PROJECT, OIDC_APP];

async function converge(type: string, pass: Pass): Promise<Outcome> {
  const { ref } = pass.subject;
  const plan = await withInputs((pass.inputs = {}), () => observe(type, ref, 'apply'));
  const findings = [pass.draft, plan.now];
  const afterwards = [plan.afterwards];
  let ids = plan.ids ?? {};
  for (const step of plan.steps ?? []) {
    const result = await steps[step.activity](ref, step.args, { ids, changes: step.changes });
    ids = { ...ids, ...result?.ids };
    findings.push(step.before, step.afterwards, result?.now);
    afterwards.push(result?.afterwards);
    Object.assign(pass.inputs, result?.written);
  }
  pass.draft = mergeFindings(...findings, ...afterwards);
  if (plan.again && plan.steps?.length) return converge(type, pass);
  if (plan.problems?.[0]) throw new Problem(plan.problems[0]);
  return { state: 'Ready', ...READY, ...plan.ready };
}

async function reconcile(kind: Kind, name: Name) {
  const subject = await beginPass(typeOf(kind), name);
  if (!subject || subject.removing) return;
  const pass = { subject, inputs: {}, draft: mergeFindings() };
  const outcome = await withSecrecy(() => converge(typeOf(kind), pass)).catch((error): Outcome => {
    if (!(error instanceof Problem) || error.handling !== 'wait') throw error;
    return { state: 'Waiting', reason: error.reason, message: error.message };
  });
  await writeStatus(typeOf(kind), { ...pass, outcome });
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
