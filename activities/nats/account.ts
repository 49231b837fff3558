import { digest } from '../../src/api/fingerprint.ts';
import type { Ref } from '../../src/api/kind.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import type { AccountClaims, Revocations } from '../../src/api/nats/claims.ts';
import {
  ACCOUNT,
  ACCOUNT_ID,
  ACCOUNT_SIGNER,
  BINDING,
  FORMER_SYSTEMS_SYNCED,
  HOLD_ACKNOWLEDGED,
  LEGACY,
  REVOCATIONS_MERGED,
  REVOKED_USERS,
  annotationOf,
  isObserved,
  labelOf,
} from '../../src/api/nats/kinds.ts';
import { wait, type ProblemFacts } from '../../src/api/problem.ts';
import { conditionOf } from '../../src/api/resource.ts';
import type { Draft } from '../../src/api/run.ts';
import { patchMetadata, retryOnConflict } from '../../src/clients/kube/update.ts';
import { condition } from '../../src/plan/conditions.ts';
import { isFenced, shownClaimsOf, withRevocations } from '../../src/plan/nats/account.ts';
import { isSame } from '../../src/plan/nats/compare.ts';
import {
  formerSystemsOf,
  hasAllRevocations,
  mergeRevocations,
  revocationsOf,
} from '../../src/plan/nats/marks.ts';
import { load, type Preview } from '../core/module.ts';
import { createKeys, labelKeys } from './account-keys.ts';
import { claimsHashOf, pushFields, surveyAccount, type Survey } from './account-survey.ts';
import { homeOf } from './home.ts';
import { mapAll, type Services } from './services.ts';

export type AccountStep =
  { action: 'createKeys' | 'labelKeys' | 'keepRevocations' } | { action: 'push'; fields: string[] };

export interface AccountView {
  system: string;
  steps: AccountStep[];
  /** What to write on the Account, once no step is left. */
  draft?: Partial<Draft>;
  message: string;
  problem?: ProblemFacts;
  formerSystemsMark?: string;
}

export type AccountReads = { observeNatsAccount(ref: Ref): Promise<AccountView> };
export type AccountEffects = Record<
  | 'createNatsAccountKeys'
  | 'labelNatsAccountKeys'
  | 'keepNatsRevocations'
  | 'pushNatsAccount'
  | 'revokeOnFormerNatsSystems',
  (ref: Ref) => Promise<void>
>;

const revocationMarks = (account: Account, revocations: Revocations): Record<string, string | null> => ({
  [REVOKED_USERS]: JSON.stringify(revocations),
  [REVOCATIONS_MERGED]: isObserved(account) ? null : account.metadata.uid,
});

/** Writes the annotation, which starts from what the server has. Fails if the Account has changed meanwhile. */
export async function recordRevocations(
  services: Services,
  account: Account,
  added: Revocations,
): Promise<void> {
  const live =
    isObserved(account) || hasAllRevocations(account)
      ? undefined
      : await (await homeOf(services, account)).provider.getAccount(labelOf(account, ACCOUNT_ID) ?? '');
  const annotations = revocationMarks(account, mergeRevocations(revocationsOf(account, live), added));
  await patchMetadata(services.kube, ACCOUNT, account, { annotations });
}

function stepsOf(account: Account, survey: Survey): AccountStep[] {
  if (!survey.id)
    return account.metadata.deletionTimestamp
      ? []
      : [{ action: 'createKeys' }, { action: 'push', fields: [] }];
  const steps: AccountStep[] = survey.keys?.unlabelled.length ? [{ action: 'labelKeys' }] : [];
  if (!isObserved(account) && labelOf(account, ACCOUNT_ID) && !hasAllRevocations(account))
    steps.push({ action: 'keepRevocations' });
  const fields = pushFields(survey);
  return fields ? [...steps, { action: 'push', fields }] : steps;
}

function labelsOf({ home: { system, hold }, id, live }: Survey): Draft['labels'] {
  // While a migration holds the account, these labels are its to write.
  if (hold || !id) return {};
  if (!live) return { [ACCOUNT_ID]: id };
  const binding: Draft['labels'] = system.uid === LEGACY ? {} : { [BINDING]: system.uid };
  return { [ACCOUNT_ID]: id, [ACCOUNT_SIGNER]: live.iss ?? null, ...binding };
}

function draftOf({ operatorVersion }: Services, account: Account, survey: Survey): Partial<Draft> {
  const { home, id, live, plan, revocations } = survey;
  const warning = plan?.warnings.join(' ');
  const isNews = warning && !conditionOf(account, 'Ready')?.message?.includes(warning);
  // Users are issued only once the ID label is there, so nobody else writes this annotation yet.
  const first = id && !labelOf(account, ACCOUNT_ID) && !isObserved(account);
  return {
    labels: labelsOf(survey),
    annotations: {
      [HOLD_ACKNOWLEDGED]: home.hold ? digest(home.hold) : null,
      ...(first && revocationMarks(account, revocations)),
      ...(isObserved(account) && { [REVOCATIONS_MERGED]: null }),
    },
    status: {
      operatorVersion,
      claimsHash: live && claimsHashOf(live),
      // Status is what a fence is taken down from.
      claims: live && !isFenced(live) ? shownClaimsOf(live) : undefined,
      adoptions: plan && (plan.adoptions ?? null),
    },
    conditions: { Bound: home.advice ? condition(false, 'ReferenceDiffers', home.advice) : null },
    events: isNews ? [{ type: 'Warning', reason: 'ImportWithoutExport', message: warning }] : [],
  };
}

function messageOf(account: Account, { home: { system, hold }, plan }: Survey): string {
  const where = `${isObserved(account) ? 'Observed' : 'Served'} on ${system.name}.`;
  const held =
    hold && hold.stage !== 'returned' ? [`SystemMigration ${hold.migration} holds it: edits wait.`] : [];
  const fence = hold?.stage === 'fenced' ? ['Its clients are locked out while its streams are copied.'] : [];
  return [where, ...held, ...fence, ...(plan?.warnings ?? [])].join(' ');
}

/** Set while a system that the account has left may lack some of its revocations. */
export function formerSystemsMark(account: Account, live?: AccountClaims): string | undefined {
  const systems = formerSystemsOf(account);
  const revocations = systems.length > 0 ? revocationsOf(account, live) : {};
  if (Object.keys(revocations).length === 0) return undefined;
  const mark = digest([systems, revocations]);
  return mark === annotationOf(account, FORMER_SYSTEMS_SYNCED) ? undefined : mark;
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
        return {
          system: survey.home.system.name,
          steps,
          draft: steps.length === 0 ? draftOf(services, account, survey) : undefined,
          message: messageOf(account, survey),
          problem: survey.problem?.facts,
          formerSystemsMark: survey.wanted && formerSystemsMark(account, survey.live),
        };
      },
    },

    effects: {
      createNatsAccountKeys: async (ref) => createKeys(kube, await read(ref)),
      labelNatsAccountKeys: async (ref) => labelKeys(kube, await read(ref)),
      keepNatsRevocations: (ref) =>
        retryOnConflict(async () => recordRevocations(services, await read(ref), {})),

      async pushNatsAccount(ref) {
        const survey = await surveyAccount(services, await read(ref), { pushing: true });
        if (survey.wanted && pushFields(survey)) await survey.home.provider.putAccount(survey.wanted);
      },

      async revokeOnFormerNatsSystems(ref) {
        const account = await read(ref);
        const { id, revocations } = await surveyAccount(services, account);
        const revokeOn = async (uid: string): Promise<void> => {
          const provider = await (await resolver.withUid(uid))?.open();
          if (!provider) throw wait('SystemMissing', `No object with the UID ${uid} describes it any more.`);
          const there = id ? await provider.getAccount(id) : undefined;
          if (there && !isSame(there.nats.revocations, revocations))
            await provider.putAccount(withRevocations(there, revocations));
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
