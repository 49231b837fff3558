import type { UserClaims } from '../../src/api/nats/claims.ts';
import { ACCOUNT, EARLIER_KEYS } from '../../src/api/nats/kinds.ts';
import { timeOf } from '../../src/api/nats/time.ts';
import type { User, UserStatus } from '../../src/api/nats/user-schema.ts';
import { Problem, wait } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { overlapOf } from '../../src/api/rotation.ts';
import { NEXT_CHECK_AT, type Draft } from '../../src/api/run.ts';
import { nowInSeconds } from '../../src/clients/nats/jwt.ts';
import { earlierCredsOf, endOf, type EarlierCreds } from '../../src/plan/nats/earlier-creds.ts';
import { covers, revocationsOf } from '../../src/plan/nats/marks.ts';
import { NOT_READY, REVOCATION_POLL_MS } from '../../src/plan/nats/present.ts';
import { recordRevocations } from './account-revocations.ts';
import { orProblem, type Services } from './services.ts';
import { accountsWithId, revocationStateOf, wellAfter } from './user-revocation.ts';

/** What a pass has to do and to say about a User's earlier creds. */
export interface EarlierView extends Pick<Draft, 'annotations' | 'events'> {
  /** Some have had their time, and their Account has no revocation for them yet. */
  due: boolean;
  shown: NonNullable<UserStatus['earlierCreds']>;
  nextEnd?: number;
  problem?: Problem;
}

const neededFor = ({ key, issuedUpTo, replacedAt }: EarlierCreds): Record<string, number> => ({
  [key]: issuedUpTo ?? replacedAt,
});

/** `unreachable`: no Account has its ID. It stays on record, in case one comes back. */
type Progress = 'unreachable' | 'unrecorded' | 'observed' | 'enforced' | Problem;

async function progressOf(services: Services, user: User, entry: EarlierCreds): Promise<Progress> {
  let progress: Progress = 'unreachable';
  for (const account of await accountsWithId(services.kube, user, entry.accountId)) {
    const state = await revocationStateOf(services, account, {
      id: entry.accountId,
      needed: neededFor(entry),
    });
    if (state === 'unrecorded') return state;
    if (state === 'recorded') {
      const message = `Waiting for ${describe(ACCOUNT, account.metadata)} to push the revocation of earlier creds. If this lasts, see its conditions.`;
      return wait(NOT_READY, message, REVOCATION_POLL_MS);
    }
    if (progress !== 'enforced') progress = state;
  }
  return progress;
}

export async function observeEarlierCreds(
  services: Services,
  user: User,
  current: UserClaims | undefined,
): Promise<EarlierView> {
  const now = nowInSeconds();
  const { overlapMs, problem } = overlapOf(user);
  const entries = await Promise.all(
    earlierCredsOf(user, current, now).map(async (entry) => ({
      entry,
      end: endOf(entry, user, overlapMs),
      progress: await orProblem(() => progressOf(services, user, entry)),
    })),
  );
  const open = entries.filter(({ progress }) => progress !== 'enforced' && progress !== 'observed');
  const ends = open.map(({ end }) => end).filter((end) => end > now);
  const nextEnd = ends.length > 0 ? Math.min(...ends) : undefined;
  const message = 'Its Account is only observed, so earlier creds work until its owner revokes them.';
  return {
    due: open.some(({ end, progress }) => end <= now && progress === 'unrecorded'),
    shown: open
      .filter(({ progress }) => progress !== 'unreachable')
      .map(({ entry, end }) => ({ key: entry.key, validUntil: timeOf(end) })),
    nextEnd,
    annotations: {
      [EARLIER_KEYS]: JSON.stringify(open.map(({ entry }) => entry)),
      [NEXT_CHECK_AT]: nextEnd ? timeOf(nextEnd) : null,
    },
    events: entries.some(({ progress }) => progress === 'observed')
      ? [{ type: 'Warning', reason: 'NotRevoked', message }]
      : [],
    problem: open.map(({ progress }) => progress).find((progress) => progress instanceof Problem) ?? problem,
  };
}

/** Records on the Accounts the revocation of those whose overlap ends by this time. */
export async function revokeEarlierCreds(
  services: Services,
  user: User,
  { current, endingBy }: { current?: UserClaims; endingBy: number },
): Promise<void> {
  const { overlapMs } = overlapOf(user);
  for (const entry of earlierCredsOf(user, current, Math.min(endingBy, nowInSeconds()))) {
    if (endOf(entry, user, overlapMs) > endingBy) continue;
    for (const account of await accountsWithId(services.kube, user, entry.accountId)) {
      if (covers(revocationsOf(account), neededFor(entry))) continue;
      await recordRevocations(services, account, {
        [entry.key]: entry.issuedUpTo ?? wellAfter(entry.replacedAt),
      });
    }
  }
}
