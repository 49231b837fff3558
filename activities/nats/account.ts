import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT } from '../../src/api/nats/kinds.ts';
import { ACCOUNT_SHOWS } from '../../src/api/nats/steps.ts';
import type { Plan } from '../../src/api/plan.ts';
import { tried, unlessProblem } from '../../src/api/problem.ts';
import { planAccess } from '../../src/plan/nats/access.ts';
import { planServing } from '../../src/plan/nats/account-plan.ts';
import { planLatePush } from '../../src/plan/nats/late-push.ts';
import { presentNauth } from '../../src/plan/nats/present.ts';
import { planTidying } from '../../src/plan/nats/revocation-room.ts';
import { besideServing } from '../../src/plan/nats/seed-holds.ts';
import type { SeenServer } from '../../src/plan/nats/server-view.ts';
import { blockedBy, combine, orBlocked } from '../../src/plan/plan.ts';
import { planHeldSecrets } from '../core/held-secrets.ts';
import { planner, type ModuleActivities } from '../core/module.ts';
import { observeAccess } from './access.ts';
import { findUse, planRemoval } from './account-removal.ts';
import { planSeedHolds } from './account-seeds.ts';
import type { Services } from './services.ts';
import { accountCredential } from './signer-rotation.ts';
import { accountEffects } from './account-effects.ts';
import { observeAccount, observeServer } from './account-observation.ts';

export function accountActivities(services: Services): ModuleActivities {
  const { kube, operatorVersion } = services;
  const revoke = async (account: Account): Promise<Plan> =>
    planAccess(account, await observeAccess(services, account));
  const orphan = (account: Account): Promise<Plan> => planHeldSecrets(kube, account, []);

  async function apply(account: Account): Promise<Plan> {
    const seen = await observeAccount(services, account);
    const access = await observeAccess(services, account);
    const planWith = (server: SeenServer): Plan =>
      planServing(account, { ...seen, ...server }, access, operatorVersion);
    const first = planWith({});
    const plan = first.again ? first : planWith(await observeServer(services, seen));
    if (plan.again) await seen.home.provider.check();
    if (!seen.id) return plan;
    const holds = await orBlocked(() => planSeedHolds(kube, account, unlessProblem(seen.keys)?.secrets));
    return combine(
      besideServing(holds),
      planTidying(account, seen.now),
      plan,
      planLatePush(account, seen.now),
    );
  }

  async function remove(account: Account): Promise<Plan> {
    const use = await findUse(services, account);
    const removal = use ? blockedBy(use) : await planRemoval(services, account);
    // Its Users cannot go until their revocations have been pushed, so it is served while it waits.
    if (removal.problems?.length) {
      const served = unlessProblem(await tried(() => apply(account)));
      return combine(removal, served ?? (await revoke(account)));
    }
    const { steps = [] } = await revoke(account);
    return steps.length > 0 ? { steps, again: true } : combine(removal, await orphan(account));
  }

  const plans = { apply, revoke, remove, orphan, credentials: [accountCredential(services)] };
  const accounts = planner({ kind: ACCOUNT, ...plans, present: presentNauth, shows: ACCOUNT_SHOWS });
  return { planners: [accounts], effects: accountEffects(services) };
}
