import type { ChildReads } from '../../activities/nats/children.ts';
import { ACCOUNT_EXPORT, ACCOUNT_IMPORT } from '../../src/api/nats/kinds.ts';
import { stall, wait } from '../../src/api/problem.ts';
import type { Name } from '../../src/api/resource.ts';
import type { State } from '../../src/api/run.ts';
import type { ChildPlan } from '../../src/plan/nats/children.ts';
import { NOT_ALLOWED, presentExport, presentImport } from '../../src/plan/nats/present.ts';
import { reconcile } from '../core/old-loop.ts';
import type { Pass } from '../core/pass.ts';
import { reads } from '../core/steps.ts';
import { write } from './shared.ts';

const { observeNatsExport, observeNatsImport } = reads<ChildReads>();

/** A child only offers its rules. The Account's workflow, woken by this status, puts them in the JWT. */
function offer(pass: Pass, plan: ChildPlan): void {
  write(pass, plan);
  const [type, unmet] = Object.entries(plan.conditions).find(([, facts]) => facts?.status === 'False') ?? [];
  if (type === 'ValidRules') throw stall('InvalidRules', unmet?.message ?? '');
  if (unmet?.reason === NOT_ALLOWED) throw stall(NOT_ALLOWED, unmet.message ?? '');
  if (type) throw wait(`Not${type}`, unmet?.message ?? '');
  pass.ready.message = "The rules are in the account's JWT.";
}

export async function reconcileAccountExport(name: Name): Promise<State> {
  return reconcile(name, {
    kind: ACCOUNT_EXPORT,
    present: presentExport,
    apply: async (pass) =>
      offer(pass, await observeNatsExport('Check the rules and read the Account', pass.ref)),
  });
}

export async function reconcileAccountImport(name: Name): Promise<State> {
  return reconcile(name, {
    kind: ACCOUNT_IMPORT,
    present: presentImport,
    async apply(pass) {
      const { plan, warning, isNews } = await observeNatsImport(
        'Check the rules and read both Accounts',
        pass.ref,
      );
      offer(pass, plan);
      if (warning) pass.ready.message += ` ${warning}`;
      if (isNews) pass.event('Warning', 'ImportWithoutExport', warning);
    },
  });
}
