import { SECRET } from '../../src/api/builtin.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, FORMER_SYSTEMS, REVOCATIONS_MERGED, labelledId } from '../../src/api/nats/kinds.ts';
import type { AccountSteps } from '../../src/api/nats/steps.ts';
import { Problem, tried, wait } from '../../src/api/problem.ts';
import { patchMetadata } from '../../src/clients/kube/update.ts';
import type { Provider } from '../../src/clients/nats/provider.ts';
import { requirePassedOn } from '../../src/plan/nats/access.ts';
import { NO_RECORD, isRekeyed } from '../../src/plan/nats/account-id.ts';
import { lackingRevocations, needsPush } from '../../src/plan/nats/account-plan.ts';
import { isForced } from '../../src/plan/nats/account-removal.ts';
import { surveyAccount } from '../../src/plan/nats/account-survey.ts';
import { fenced } from '../../src/plan/nats/account.ts';
import { formerSystemsOf } from '../../src/plan/nats/marks.ts';
import { folded, revocationRecordOf, withKnown } from '../../src/plan/nats/revocation-record.ts';
import type { Activities } from '../core/module.ts';
import { recordStatus } from '../core/ownership.ts';
import { pushJwt, restrict } from './access.ts';
import { createKeys, labelKeys, removeKeys, requireKeys } from './account-keys.ts';
import { removeEverywhere } from './account-removal.ts';
import { recordActivations } from './activations.ts';
import { homeOf } from './home.ts';
import { saveRecord, tidyRecords } from './revocation-record.ts';
import { effectsOn, mapAll, type Services } from './services.ts';
import { keysIfAny, removeStreams } from './streams.ts';
import { observeAccount } from './account-observation.ts';

export function accountEffects(services: Services): Activities {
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
