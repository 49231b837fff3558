import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { objectKey, versionOf } from '../../src/api/fingerprint.ts';
import type { Ref } from '../../src/api/kind.ts';
import {
  ACCOUNT_ID,
  CREDS_KEY,
  EARLIER_KEYS,
  SECRET_TYPE,
  USER,
  USER_ACCOUNT_ID,
  USER_ID,
  USER_SIGNER,
  annotationOf,
  labelOf,
} from '../../src/api/nats/kinds.ts';
import type { User } from '../../src/api/nats/user-schema.ts';
import { Problem, type ProblemFacts } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import type { Draft, Inputs } from '../../src/api/run.ts';
import { patchMetadata } from '../../src/clients/kube/update.ts';
import { formatCreds, nowInSeconds } from '../../src/clients/nats/jwt.ts';
import { createKey } from '../../src/clients/nats/keys.ts';
import { earlierCredsOf, keyOf, withEarlier } from '../../src/plan/nats/earlier-creds.ts';
import { isNarrowed } from '../../src/plan/nats/narrowing.ts';
import type { CredsPlan, Lockout } from '../../src/plan/nats/user.ts';
import { load, type Change, type Preview } from '../core/module.ts';
import { observeEarlierCreds, type EarlierView } from './earlier-creds.ts';
import { homeOf } from './home.ts';
import { isFullyOwnedBy, writeOwned } from './owned-secret.ts';
import { orProblem, type Services } from './services.ts';
import { credsIn, credsSecretOf, currentCreds, planFor, surveyUser, type UserSurvey } from './user-survey.ts';

export type UserStep = Exclude<CredsPlan, { action: 'keep' }> | { action: 'adopt' | 'revoke' };

export interface UserView {
  secret: string;
  steps: UserStep[];
  draft?: Partial<Draft>;
  expiredAt?: string;
  /** When the last of its earlier creds end. */
  earlierUntil?: string;
  lockout?: Lockout;
  problem?: ProblemFacts;
}

export type UserReads = { observeNatsUser(ref: Ref): Promise<UserView> };
export type UserEffects = {
  /** Gives what another look would see, unless it found nothing to issue. */
  issueNatsCreds(ref: Ref): Promise<{ seen: UserView; written: Inputs } | undefined>;
  adoptNatsCreds(ref: Ref): Promise<undefined>;
};

function stepsOf(user: User, { plan, secret }: UserSurvey): UserStep[] {
  if (plan.action === 'issue') return [plan];
  return secret && isFullyOwnedBy(user, secret) ? [] : [{ action: 'adopt' }];
}

const earlierDraftOf = ({ annotations, events, shown }: EarlierView): Partial<Draft> => ({
  annotations,
  events,
  status: { earlierCreds: shown.length > 0 ? shown : null },
});

function draftOf(
  { operatorVersion }: Services,
  user: User,
  { account, signer, creds }: UserSurvey,
  earlier: EarlierView,
): Partial<Draft> {
  const { expiresAt, signingKeyRef, ...claims } = user.spec;
  const draft = earlierDraftOf(earlier);
  return {
    ...draft,
    labels: {
      [USER_ID]: creds?.claims.sub ?? null,
      [USER_ACCOUNT_ID]: labelOf(account, ACCOUNT_ID) ?? null,
      [USER_SIGNER]: signer.publicKey,
    },
    status: { ...draft.status, operatorVersion, claims },
  };
}

/** An open run looks again by itself, no later than when the next overlap ends. */
function withTimer({ facts }: Problem, { nextEnd, problem }: EarlierView): ProblemFacts {
  const untilEnd = nextEnd && Math.max(1, nextEnd - nowInSeconds()) * 1000;
  const polls = [facts.pollMs, problem?.pollMs, untilEnd].flatMap((pollMs) => pollMs ?? []);
  return { ...facts, pollMs: polls.length > 0 ? Math.min(...polls) : undefined };
}

const revocationSteps = ({ due }: EarlierView): UserStep[] => (due ? [{ action: 'revoke' }] : []);

async function viewOf(services: Services, user: User, survey: UserSurvey): Promise<UserView> {
  const earlier = await observeEarlierCreds(services, user, survey.creds?.claims);
  const steps = [...revocationSteps(earlier), ...stepsOf(user, survey)];
  return {
    secret: describe(SECRET, credsSecretOf(user)),
    steps,
    draft: steps.length === 0 ? draftOf(services, user, survey, earlier) : undefined,
    expiredAt: (survey.wanted.exp ?? Infinity) <= nowInSeconds() ? user.spec.expiresAt : undefined,
    earlierUntil: earlier.shown
      .map(({ validUntil }) => validUntil)
      .sort()
      .at(-1),
    lockout: survey.lockout,
    problem: earlier.problem?.facts,
  };
}

/** Earlier creds end whatever keeps the User from getting new ones. */
async function viewDespite(services: Services, user: User, problem: Problem): Promise<UserView> {
  const earlier = await observeEarlierCreds(services, user, await currentCreds(services.kube, user));
  return {
    secret: '',
    steps: revocationSteps(earlier),
    draft: earlierDraftOf(earlier),
    problem: withTimer(problem, earlier),
  };
}

/** Before the Secret is overwritten, which would lose the only trace of the creds in it. */
async function recordReplacement(
  { kube }: Services,
  user: User,
  { creds, wanted, plan }: UserSurvey,
): Promise<User> {
  if (!creds || plan.action === 'keep') return user;
  const { claims } = creds;
  const ends = !plan.keepKey || isNarrowed(claims, wanted);
  const replaced = { ...keyOf(claims), issuedUpTo: plan.keepKey ? claims.iat : undefined };
  const now = nowInSeconds();
  const record = JSON.stringify(withEarlier(earlierCredsOf(user, claims, now), ends ? [replaced] : [], now));
  if (record === annotationOf(user, EARLIER_KEYS)) return user;
  return (await patchMetadata(kube, USER, user, { annotations: { [EARLIER_KEYS]: record } })) as User;
}

export function userActivities(services: Services): {
  reads: UserReads;
  effects: UserEffects;
  preview: Preview;
} {
  const { kube } = services;
  const store = (user: User, found: Secret | undefined, values: Record<string, string>): Promise<Secret> =>
    writeOwned(kube, user, {
      name: credsSecretOf(user),
      found,
      labels: { [SECRET_TYPE]: 'user-creds' },
      values,
    });

  return {
    reads: {
      async observeNatsUser(ref) {
        const user = await load<User>(kube, USER, ref);
        const survey = await orProblem(() => surveyUser(kube, user));
        if (!(survey instanceof Problem)) return viewOf(services, user, survey);
        if (survey.handling === 'retry') throw survey;
        return viewDespite(services, user, survey);
      },
    },

    effects: {
      async issueNatsCreds(ref) {
        const user = await load<User>(kube, USER, ref);
        const survey = await surveyUser(kube, user);
        const { account, signer, wanted, secret, creds, plan } = survey;
        if (plan.action === 'keep') return undefined;
        const { provider } = await homeOf(services, account);
        const recorded = await recordReplacement(services, user, survey);
        // A revocation tells two JWTs of one key apart by their times alone.
        const iat = Math.max(nowInSeconds(), plan.keepKey ? (creds?.claims.iat ?? 0) + 1 : 0);
        const issued = await provider.issueUser(
          { ...wanted, iat },
          plan.keepKey && creds ? creds.key : createKey('user'),
          signer,
        );
        const saved = await store(user, secret, { [CREDS_KEY]: formatCreds(issued) });
        // Judged by what the API server has stored, as the next pass would judge it.
        const stored = credsIn(saved);
        const after = { ...survey, secret: saved, creds: stored, ...planFor(account, wanted, stored) };
        const seen = await viewOf(services, recorded, after);
        const written = { [objectKey(SECRET, saved.metadata)]: versionOf(saved) };
        return seen.steps.length === 0 && !seen.earlierUntil ? { seen, written } : undefined;
      },

      async adoptNatsCreds(ref) {
        const user = await load<User>(kube, USER, ref);
        const { secret } = await surveyUser(kube, user);
        if (secret) await store(user, secret, {});
      },
    },

    preview: {
      kind: USER,
      async changes(object) {
        const user = object as User;
        const { plan, secret, creds, wanted } = await surveyUser(kube, user);
        const { due, problem } = await observeEarlierCreds(services, user, creds?.claims);
        if (problem) throw problem;
        const revocation = (target: string): Change => ({ action: 'delete', system: 'NATS', target });
        const changes = due ? [revocation('earlier creds whose overlap has ended')] : [];
        if (plan.action === 'keep') return changes;
        const target = describe(SECRET, credsSecretOf(user));
        changes.push({
          action: secret ? 'update' : 'create',
          system: 'Kubernetes',
          target,
          fields: plan.fields,
        });
        const ends = creds ? !plan.keepKey || isNarrowed(creds.claims, wanted) : labelOf(user, USER_ID);
        return ends ? [...changes, revocation('the present creds, after the overlap')] : changes;
      },
    },
  };
}
