import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, ACCOUNT_EXPORT, ACCOUNT_IMPORT, beside, labelledId } from '../../src/api/nats/kinds.ts';
import type { AccountExport, AccountImport } from '../../src/api/nats/rule-schema.ts';
import type { Plan } from '../../src/api/plan.ts';
import { tried, unlessProblem } from '../../src/api/problem.ts';
import type { KubeObject, Name } from '../../src/api/resource.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { planExport, planImport, type Parent } from '../../src/plan/nats/children.ts';
import { presentExport, presentImport } from '../../src/plan/nats/present.ts';
import { planner, type Planner } from '../core/module.ts';
import { importUsesOf } from './account-inputs.ts';
import { asServed } from './applied.ts';
import type { Services } from './services.ts';

export function childPlanners(services: Services): Planner[] {
  async function parentOf(child: KubeObject, ref: Name): Promise<Parent> {
    const name = beside(child, ref);
    return { name, account: await services.kube.get<Account>(ACCOUNT, name) };
  }
  const applyExport = async (child: AccountExport): Promise<Plan> =>
    planExport(child, await parentOf(child, { name: child.spec.accountName }));

  async function applyImport(child: AccountImport): Promise<Plan> {
    const { accountName: name, exportAccountRef } = child.spec;
    const [parent, from] = await Promise.all([parentOf(child, { name }), parentOf(child, exportAccountRef)]);
    const { account } = parent;
    const [id = '', exporterId] = [labelledId(account), labelledId(from.account)];
    // The use is the Account's, which records the answer.
    const uses =
      account && (await tried(() => untracked(() => importUsesOf(services, account, id, [exporterId]))));
    const plan = planImport(child, parent, from, unlessProblem(uses));
    return asServed(services.kube, child, plan, [account, from.account]);
  }

  return [
    planner({ kind: ACCOUNT_EXPORT, apply: applyExport, present: presentExport, watched: true }),
    planner({ kind: ACCOUNT_IMPORT, apply: applyImport, present: presentImport, watched: true }),
  ];
}
