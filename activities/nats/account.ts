import { SECRET } from '../../src/api/builtin.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import {
  ACCOUNT,
  FORMER_SYSTEMS,
  REVOCATIONS_MERGED,
  isObserved,
  labelledId,
} from '../../src/api/nats/kinds.ts';
import { ACCOUNT_SHOWS, type AccountSteps } from '../../src/api/nats/steps.ts';
import type { Plan } from '../../src/api/plan.ts';
import { Problem, tried, unlessProblem, wait } from '../../src/api/problem.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { patchMetadata } from '../../src/clients/kube/update.ts';
import { nowInSeconds } from '../../src/clients/nats/jwt.ts';
import type { Provider } from '../../src/clients/nats/provider.ts';
import { planAccess, requirePassedOn } from '../../src/plan/nats/access.ts';
import { NO_RECORD, isRekeyed, provenId, withRecordOf } from '../../src/plan/nats/account-id.ts';
import { lackingRevocations, needsPush, planServing } from '../../src/plan/nats/account-plan.ts';
import { isForced } from '../../src/plan/nats/account-removal.ts';
import { surveyAccount, type SeenAccount } from '../../src/plan/nats/account-survey.ts';
import { fenced, isLockedOut } from '../../src/plan/nats/account.ts';
import { adviceOn } from '../../src/plan/nats/home.ts';
import { planLatePush } from '../../src/plan/nats/late-push.ts';
import { formerSystemsOf, holdOf } from '../../src/plan/nats/marks.ts';
import { liveFor } from '../../src/plan/nats/nodes.ts';
import { presentNauth } from '../../src/plan/nats/present.ts';
import { folded, revocationRecordOf, withKnown } from '../../src/plan/nats/revocation-record.ts';
import { planTidying } from '../../src/plan/nats/revocation-room.ts';
import { besideServing } from '../../src/plan/nats/seed-holds.ts';
import { linksAmong, needsView, type SeenServer } from '../../src/plan/nats/server-view.ts';
import { blockedBy, combine, orBlocked } from '../../src/plan/plan.ts';
import { planHeldSecrets } from '../core/held-secrets.ts';
import { planner, type Activities, type ModuleActivities } from '../core/module.ts';
import { recordStatus } from '../core/ownership.ts';
import { observeAccess, pushJwt, restrict } from './access.ts';
import { observeRules, signingKeysFor } from './account-inputs.ts';
import { createKeys, findKeys, labelKeys, removeKeys, requireKeys } from './account-keys.ts';
import { twinsOf } from './account-owners.ts';
import { findUse, planRemoval, removeEverywhere } from './account-removal.ts';
import { planSeedHolds } from './account-seeds.ts';
import { recordActivations } from './activations.ts';
import { observePendingExport, observeShortfall } from './applied.ts';
import { homeOf, systemRefusal, type Home } from './home.ts';
import { saveRecord, tidyRecords } from './revocation-record.ts';
import { effectsOn, mapAll, type Services } from './services.ts';
import { keysIfAny, removeStreams } from './streams.ts';

async function observeAccount(
  services: Services,
  object: Account,
  { pushing = false } = {},
): Promise<SeenAccount & { home: Home }> {
  const { kube, resolver } = services;
  // A mark that cannot be read may be that of a fence.
  holdOf(object);
  const [home, keys] = await Promise.all([homeOf(services, object), tried(() => findKeys(services, object))]);
  const { system, provider } = home;
  const [id, observed] = [provenId(object, keys), isObserved(object)];
  if (keys instanceof Problem && (!id || observed)) throw keys;
  const account = withRecordOf(object, id);
  const isNew = !observed && unlessProblem(keys)?.unused;
  // A first push has nothing to keep, and an old server must list all its accounts to say that it lacks one.
  const live =
    !id || (isNew && pushing)
      ? undefined
      : liveFor(account, id, await provider.copiesOf(id), unlessProblem(keys));
  // The binding is a label, so only the server can tell that the account has been served there.
  const wasServed = Boolean(account.status?.claimsHash && live && !isLockedOut(live));
  const refusal = systemRefusal(account, system, wasServed);
  if (refusal && !live) throw refusal;
  const only = adviceOn(home) && resolver.onlyTarget;
  const isAllowed = !only || (await resolver.lookUp(only))?.uid === system.uid;
  const readRules = (): ReturnType<typeof observeRules> => observeRules(services, account, id, live);
  return {
    ...{ account, id, keys, home, live, refusal, now: nowInSeconds() },
    server: {
      issuer: provider.issuer,
      systemAccount: await provider.systemAccount(),
      isAllowed,
      version: await provider.version(),
    },
    twins: !id || isNew || observed ? { here: [], all: [] } : await twinsOf(services, account, id, system),
    unusable: await system.refusal?.(),
    signingKeys: refusal ?? (await tried(() => signingKeysFor(kube, account))),
    // An observed Account uses no exporter. Its rules only show what it holds back.
    rules: refusal ?? (await tried(observed ? () => untracked(readRules) : readRules)),
  };
}

/** For a server that has the JWT as it should be. */
async function observeServer({ kube }: Services, seen: SeenAccount & { home: Home }): Promise<SeenServer> {
  const {
    account,
    live,
    refusal,
    unusable,
    home: { system, provider },
  } = seen;
  if (!live || refusal || unusable) return {};
  const shortfall = needsView(seen) ? await tried(() => observeShortfall(provider, live)) : undefined;
  const links = linksAmong(seen, unlessProblem(shortfall)?.unserved);
  return {
    shortfall,
    pending: await observePendingExport(kube, account, links),
    url: await system.clientUrl?.(account),
    maxControlLine: await provider.view.maxControlLine(),
  };
}

function accountEffects(services: Services): Activities {
  const { kube, resolver } = services;
  async function revokeOn(account: Account, id: string, uid: string): Promise<Provider> {
    const system = await resolver.withUid(uid);
    if (!system) throw wait('SystemMissing', `No object describes the system with the UID ${uid} any more.`);
    await restrict(services, system, id, account);
    return system.open();
  }

  return effectsOn<Account, AccountSteps>(kube, ACCOUNT, {
    createNatsAccountKeys: (account) => createKeys(services, account),
    labelNatsAccountKeys: (account) => labelKeys(services, account),
    removeNatsAccountKeys: (account, { id }) => removeKeys(services, account, id),
    revokeNatsAccess: async (account, { id, system }) => void (await revokeOn(account, id, system)),

    async foldNatsRevocations(account, { id, upTo }) {
      if (labelledId(account) === id)
        await saveRecord(kube, account, folded(revocationRecordOf(account), upTo));
    },

    async tidyNatsRevocations(account) {
      const { twins, now } = await observeAccount(services, account);
      await tidyRecords(kube, account, twins.all, now);
    },

    async forgetFormerNatsAccountId(account) {
      if (!isRekeyed(account, (await requireKeys(services, account)).root.publicKey)) return;
      const annotations = { [REVOCATIONS_MERGED]: null };
      // Status goes last, since it is what shows that this is still to do.
      await recordStatus(
        kube,
        ACCOUNT,
        await patchMetadata(kube, ACCOUNT, account, { annotations }),
        NO_RECORD,
      );
    },

    async releaseStaleNatsSeedHolds(account, { marks }) {
      const labels = Object.fromEntries(marks.map((mark) => [mark, null]));
      for (const secret of (await requireKeys(services, account)).secrets) {
        const finalizers = secret.metadata.finalizers?.filter((mark) => !marks.includes(mark));
        await patchMetadata(kube, SECRET, secret, { finalizers, labels });
      }
    },

    async keepNatsRevocations(account) {
      const seen = await observeAccount(services, account);
      const survey = surveyAccount(seen);
      for (const one of lackingRevocations(seen, survey)) {
        const record = withKnown(revocationRecordOf(one), survey.revocations);
        await saveRecord(kube, one, record, { isWhole: one === seen.account });
      }
    },

    async pushNatsAccount(account, { since }) {
      const seen = await observeAccount(services, account, { pushing: true });
      const survey = surveyAccount(seen);
      const isRetry = since !== undefined && since === seen.live?.iat;
      if (!seen.id || !survey.wanted || !(isRetry || needsPush(seen, survey))) return;
      // Once it is pushed, the JWT would look as if it had been found too.
      if (survey.found === 'Keys') await recordStatus(kube, ACCOUNT, account, { found: survey.found });
      await recordActivations(services, survey);
      await pushJwt(services, seen.home.provider, survey.wanted, account);
    },

    async revokeOnFormerNatsSystems(account, { id }) {
      const failure = await tried(() =>
        mapAll(formerSystemsOf(account), async (uid) =>
          requirePassedOn(account, await (await revokeOn(account, id, uid)).copiesOf(id)),
        ),
      );
      if (!(failure instanceof Problem)) return;
      const message = `Revoked users may still be admitted where the account was migrated from. ${failure.message} If that system is gone, remove the annotation ${FORMER_SYSTEMS}.`;
      throw new Problem({ ...failure.facts, message });
    },

    async removeNatsAccount(account, { id }) {
      const { provider } = await homeOf(services, account);
      // Deleting an account leaves its streams' files.
      if (isForced(account)) {
        await provider.checkRemoval();
        // The auth service would refuse the worker's login.
        const live = await provider.getAccount(id);
        if (live?.nats.authorization?.auth_users?.length) await pushJwt(services, provider, fenced(live));
        await removeStreams(
          provider,
          id,
          await keysIfAny(services, account),
          await provider.traffic.listStreams(id),
        );
      }
      await removeEverywhere(provider, id);
    },
  });
}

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

  const plans = { apply, revoke, remove, orphan };
  const accounts = planner({ kind: ACCOUNT, ...plans, present: presentNauth, shows: ACCOUNT_SHOWS });
  return { planners: [accounts], effects: accountEffects(services) };
}
