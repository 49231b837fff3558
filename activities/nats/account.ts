import type { Ref } from '../../src/api/kind.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, ACCOUNT_ID, REVOKED_USERS, isObserved, labelOf } from '../../src/api/nats/kinds.ts';
import { wait, type ProblemFacts } from '../../src/api/problem.ts';
import type { Draft } from '../../src/api/run.ts';
import { patchMetadata, retryOnConflict } from '../../src/clients/kube/update.ts';
import { withRevocationsKeptClosed } from '../../src/plan/nats/account.ts';
import { isSame } from '../../src/plan/nats/compare.ts';
import { formerSystemsOf } from '../../src/plan/nats/marks.ts';
import { load, type Preview } from '../core/module.ts';
import { forgetFormerId, isRekeyed } from './account-id.ts';
import { createKeys, labelKeys, requireKeys } from './account-keys.ts';
import { formerSystemsMark, lackingRevocations, revocationMarks } from './account-revocations.ts';
import { releaseStaleHolds, seedHoldOf, staleHoldsOf, type SeedHold } from './account-seeds.ts';
import { draftOf, messageOf } from './account-status.ts';
import { pushFields, surveyAccount, type Survey } from './account-survey.ts';
import { mapAll, type Services } from './services.ts';

export type AccountStep =
  | { action: 'createKeys' | 'labelKeys' | 'keepRevocations' | 'releaseStaleHolds' | 'forgetFormerId' }
  | { action: 'push'; fields: string[] };

export interface AccountView {
  system: string;
  steps: AccountStep[];
  /** What to write on the Account, once no step is left. */
  draft?: Partial<Draft>;
  message: string;
  problem?: ProblemFacts;
  formerSystemsMark?: string;
  seeds?: SeedHold;
}

export type AccountReads = { observeNatsAccount(ref: Ref): Promise<AccountView> };
export type AccountEffects = Record<
  | 'createNatsAccountKeys'
  | 'labelNatsAccountKeys'
  | 'forgetFormerNatsAccountId'
  | 'keepNatsRevocations'
  | 'releaseStaleNatsSeedHolds'
  | 'pushNatsAccount'
  | 'revokeOnFormerNatsSystems',
  (ref: Ref) => Promise<void>
>;

function stepsOf(account: Account, survey: Survey): AccountStep[] {
  if (!survey.id)
    return account.metadata.deletionTimestamp
      ? []
      : [{ action: 'createKeys' }, { action: 'push', fields: [] }];
  if (isRekeyed(account, survey.id)) return [{ action: 'forgetFormerId' }];
  const steps: AccountStep[] = survey.keys?.unlabelled.length ? [{ action: 'labelKeys' }] : [];
  if (!isObserved(account) && labelOf(account, ACCOUNT_ID) && lackingRevocations(account, survey).length > 0)
    steps.push({ action: 'keepRevocations' });
  const fields = pushFields(survey);
  return fields ? [...steps, { action: 'push', fields }] : steps;
}

export function accountActivities(services: Services): {
  reads: AccountReads;
  effects: AccountEffects;
  preview: Preview;
} {
  const { kube, resolver } = services;
  const read = (ref: Ref): Promise<Account> => load(kube, ACCOUNT, ref);

  return {
    reads: {
      async observeNatsAccount(ref) {
        const account = await read(ref);
        const survey = await surveyAccount(services, account);
        const steps = stepsOf(account, survey);
        if (!isObserved(account) && (await staleHoldsOf(kube, account, survey.keys?.secrets)).length > 0)
          steps.push({ action: 'releaseStaleHolds' });
        return {
          system: survey.home.system.name,
          steps,
          draft: steps.length === 0 ? draftOf(services, account, survey) : undefined,
          message: messageOf(account, survey),
          problem: survey.problem?.facts,
          formerSystemsMark: survey.wanted && formerSystemsMark(account, survey.live),
          seeds: steps.length === 0 ? await seedHoldOf(kube, account, survey.keys) : undefined,
        };
      },
    },

    effects: {
      createNatsAccountKeys: async (ref) => createKeys(kube, await read(ref)),
      labelNatsAccountKeys: async (ref) => labelKeys(kube, await read(ref)),
      forgetFormerNatsAccountId: (ref) => retryOnConflict(async () => forgetFormerId(kube, await read(ref))),
      keepNatsRevocations: (ref) =>
        retryOnConflict(async () => {
          const account = await read(ref);
          const survey = await surveyAccount(services, account);
          const marks = revocationMarks(account, survey.revocations);
          for (const one of lackingRevocations(account, survey)) {
            const annotations = one === account ? marks : { [REVOKED_USERS]: marks[REVOKED_USERS] };
            await patchMetadata(kube, ACCOUNT, one, { annotations });
          }
        }),
      releaseStaleNatsSeedHolds: (ref) =>
        retryOnConflict(async () => {
          const account = await read(ref);
          await releaseStaleHolds(kube, account, (await requireKeys(kube, account)).secrets);
        }),

      async pushNatsAccount(ref) {
        const account = await read(ref);
        const survey = await surveyAccount(services, account, { pushing: true });
        const { home, wanted, found } = survey;
        if (!wanted || !pushFields(survey)) return;
        // Once it is pushed, the JWT would look as if it had been found too.
        if (found === 'Keys' && !account.status?.found)
          await kube.patch(ACCOUNT, ref, { metadata: { uid: ref.uid }, status: { found } }, 'status');
        await home.provider.putAccount(wanted);
      },

      async revokeOnFormerNatsSystems(ref) {
        const account = await read(ref);
        const { id, revocations } = await surveyAccount(services, account);
        const revokeOn = async (uid: string): Promise<void> => {
          const provider = await (await resolver.withUid(uid))?.open();
          if (!provider) throw wait('SystemMissing', `No object with the UID ${uid} describes it any more.`);
          const there = id ? await provider.getAccount(id) : undefined;
          const wanted = there && withRevocationsKeptClosed(there, revocations);
          if (wanted && !isSame(there.nats.revocations, wanted.nats.revocations))
            await provider.putAccount(wanted);
        };
        await mapAll(formerSystemsOf(account), revokeOn);
      },
    },

    preview: {
      kind: ACCOUNT,
      async changes(object) {
        const survey = await surveyAccount(services, object as Account);
        if (survey.problem) throw survey.problem;
        const target = `the account's JWT on ${survey.home.system.name}`;
        if (!survey.id) {
          return [
            { action: 'create', system: 'Kubernetes', target: "the Secrets with the account's two keys" },
            { action: 'create', system: 'NATS', target },
          ];
        }
        const fields = pushFields(survey);
        return fields ? [{ action: survey.live ? 'update' : 'create', system: 'NATS', target, fields }] : [];
      },
    },
  };
}
