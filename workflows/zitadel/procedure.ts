import type { ZitadelEffects, ZitadelReads } from '../../activities/zitadel/handler.ts';
import type { Kind } from '../../src/api/kind.ts';
import { Problem } from '../../src/api/problem.ts';
import type { Name } from '../../src/api/resource.ts';
import { superseded, type State } from '../../src/api/run.ts';
import type { Ids, Status } from '../../src/api/zitadel/schema.ts';
import { presentSynced } from '../../src/plan/zitadel/present.ts';
import { summaryOf, type Facts, type Plan } from '../../src/plan/zitadel/step.ts';
import { reconcile } from '../core/old-loop.ts';
import type { Pass } from '../core/pass.ts';
import { currentInputs, effects, reads, resetInputs } from '../core/steps.ts';

const looks = reads<ZitadelReads>();
const writes = effects<ZitadelEffects>();

/** The proxies above answer to any name. */
const named = <T>(activities: Record<string, T>, name: string): T => activities[name] as T;

function note(pass: Pass<Status>, { status = {}, conditions = {}, written, leftBehind }: Facts): void {
  pass.setStatus(status);
  for (const [type, facts] of Object.entries(conditions)) pass.setCondition(type, facts);
  if (written) resetInputs({ ...currentInputs(), ...written });
  if (leftBehind) pass.event('Warning', 'LeftBehind', leftBehind);
}

/** Each step is an activity of its own name, and learns from the ones before it which IDs Zitadel gave. */
async function carryOut(pass: Pass<Status>, plan: Plan): Promise<void> {
  let ids: Ids = plan.ids ?? {};
  let { afterwards } = plan;
  note(pass, plan);
  for (const step of plan.steps) {
    const { item, fields, status } = step;
    const request = {
      ids: { ...ids, ...step.ids },
      item,
      fields,
      status,
      instanceId: plan.status?.instanceId,
    };
    const facts = await named(writes, step.name)(summaryOf(step), pass.ref, request);
    note(pass, facts);
    ids = { ...ids, ...facts.ids };
    afterwards = { ...afterwards, ...facts.afterwards };
  }
  note(pass, { status: afterwards });
  if (plan.problem) throw new Problem(plan.problem);
}

/** The one procedure of all thirteen kinds: compare with Zitadel, then make the writes that the plan names. */
export function keepInZitadel(kind: Kind, name: Name): Promise<State> {
  return reconcile<Status>(name, {
    kind,
    present: presentSynced,

    async apply(pass) {
      const plan = await named(looks, `observe${kind.kind}`)('Compare the spec with Zitadel', pass.ref);
      await carryOut(pass, plan);
      if (plan.again) {
        await pass.progress('Replacing', 'The credential has another lifetime than the spec asks for.');
        throw superseded();
      }
      pass.ready = { reason: 'Synced', message: plan.message ?? pass.ready.message };
    },

    async withdraw(pass) {
      const look = named(looks, `observe${kind.kind}Consent`);
      await carryOut(pass, await look('See whether the namespace is still allowed', pass.ref));
    },

    async remove(pass) {
      await carryOut(
        pass,
        await named(looks, `find${kind.kind}Remains`)('See what is ours to remove', pass.ref),
      );
    },
  });
}
