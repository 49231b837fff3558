// A User ends creds by recording them on its Accounts, whose own runs push the revocation.
import type { Account } from '../../api/nats/account-schema.ts';
import type { AccountClaims, UserClaims } from '../../api/nats/claims.ts';
import {
  ACCOUNT,
  EARLIER_KEYS,
  REPLICATED,
  USER_ACCOUNT_ID,
  USER_ID,
  isObserved,
  labelOf,
} from '../../api/nats/kinds.ts';
import { nodeUnavailable, type Copies } from '../../api/nats/nodes.ts';
import type { EndingCreds, Revocation } from '../../api/nats/steps.ts';
import { secondsOf, timeOf } from '../../api/nats/time.ts';
import type { User } from '../../api/nats/user-schema.ts';
import type { Findings, Plan, Step } from '../../api/plan.ts';
import { Problem, factsOf, problemsAmong, required, tried, unlessProblem, wait } from '../../api/problem.ts';
import { conditionOf, describe } from '../../api/resource.ts';
import { overlapOf, type Holder } from '../../api/rotation.ts';
import { event, mergeFindings } from '../plan.ts';
import {
  earlierCredsOf,
  endOf,
  heldKeyOf,
  keyOf,
  mayHaveOlderJwts,
  type EarlierCreds,
} from './earlier-creds.ts';
import { covers, earlierKeysOf, isUserKey, type IssuedKey } from './marks.ts';
import { knownRevocations } from './ownership.ts';
import { NOT_READY } from './present.ts';
import {
  hasExpired,
  isOnRecord,
  mergeEntries,
  revocationRecordOf,
  withEntries,
  withKnown,
  type RevocationRecord,
} from './revocation-record.ts';
import { credsRotationOf } from './rotating-keys.ts';
import { inKubernetes, inNats } from './steps.ts';

// The Account's status wakes a User once the JWT is pushed. This covers a push by anyone else.
const REVOCATION_POLL_MS = 10_000;
// The key is never used again, and the worker that issued it may have had a faster clock.
const CLOCK_SLACK_SECONDS = 300;

export type Ending = EndingCreds & { accountId: string; end: number; entry?: EarlierCreds };

export interface SeenRecord {
  account: Account;
  recorded: RevocationRecord;
  now: number;
  /** Absent if its server has not been asked, since nothing is recorded. */
  copies?: Copies | Problem;
}

/** By ID, the Accounts in the User's namespace. */
export type SeenRecords = Map<string, SeenRecord[]>;

export const isRecorded = (record: RevocationRecord, creds: EndingCreds): boolean =>
  isOnRecord(record, creds.key, creds);

/** An Account's record with these creds added. */
export function withRevoked(
  account: Account,
  creds: EndingCreds[],
  now: number,
  live?: AccountClaims,
): RevocationRecord {
  const known = knownRevocations(account, { madeHere: false, live, twins: [] }, now);
  const added = creds.map(({ key, upTo, wholeKey, expiresAt }) => ({
    [key]: { upTo: wholeKey ? Math.max(upTo, now) + CLOCK_SLACK_SECONDS : upTo, expiresAt },
  }));
  return withEntries(withKnown(revocationRecordOf(account), known), mergeEntries(...added));
}

export function earlierEndings(user: User, current: UserClaims | undefined, now: number): Ending[] {
  const { overlapMs } = overlapOf(user);
  return earlierCredsOf(user, current, now).map((entry) => {
    const { key, accountId, issuedUpTo, replacedAt, expiresAt } = entry;
    const end = endOf(entry, user, overlapMs);
    return {
      key,
      accountId,
      upTo: issuedUpTo ?? replacedAt,
      wholeKey: issuedUpTo === undefined,
      expiresAt,
      end,
      entry,
    };
  });
}

/** A key that a rotation ends. The creds from before that rotation go with it, so that none outlasts its successor. */
export function rotatedEndings(user: User, old: { id: string; holder: Holder }, now: number): Ending[] {
  const { retiring, next } = credsRotationOf(user);
  const retired = retiring?.find(({ id }) => id === old.id);
  const upTo = secondsOf(retired?.since ?? next?.since) ?? now;
  // A damaged record must not keep this key alive.
  const earlier = unlessProblem(tried(() => (retired ? earlierEndings(user, undefined, now) : []))) ?? [];
  return [
    { ...heldKeyOf(old), upTo, wholeKey: true, end: 0 },
    ...earlier.filter(({ entry }) => entry && entry.replacedAt <= upTo),
  ];
}

/** For a deleted User: every key that it is known to have had. */
export function allEndings(user: User, current: UserClaims | undefined): Ending[] {
  const deletedAt = Math.floor(Date.parse(user.metadata.deletionTimestamp ?? '') / 1000);
  const upTo = Math.max(deletedAt, current?.iat ?? 0);
  const labelled = { key: labelOf(user, USER_ID) ?? '', accountId: labelOf(user, USER_ACCOUNT_ID) ?? '' };
  const held = current && {
    ...keyOf(current),
    ...(mayHaveOlderJwts(user, current) && { expiresAt: undefined }),
  };
  const isHeld = held?.key === labelled.key && held.accountId === labelled.accountId;
  const keys: IssuedKey[] = [...earlierKeysOf(user), ...(isHeld ? [] : [labelled]), ...(held ? [held] : [])];
  return keys
    .filter(({ key, accountId }) => accountId && isUserKey(key))
    .map(({ key, accountId, expiresAt }) => ({ key, accountId, upTo, wholeKey: true, expiresAt, end: 0 }));
}

/** What each Account has yet to record of these. */
export function unrecorded(endings: Ending[], records: SeenRecords): Revocation[] {
  return [...records].flatMap(([id, all]) =>
    all.flatMap(({ account, recorded, now }) => {
      const creds = endings
        .filter((one) => one.accountId === id && !hasExpired(one, now) && !isRecorded(recorded, one))
        .map(({ key, upTo, wholeKey, expiresAt }) => ({ key, upTo, wholeKey, expiresAt }));
      return creds.length > 0 ? { account: account.metadata.name, id, creds } : [];
    }),
  );
}

export function revocationSteps(due: Ending[], records: SeenRecords): Step[] {
  const activity = due.some(({ entry }) => entry) ? 'revokeEarlierNatsCreds' : 'revokeNatsUser';
  const what = activity === 'revokeNatsUser' ? 'all its creds' : 'earlier creds, whose overlap has ended';
  const summary = `Revoke ${what}`;
  return unrecorded(due, records).map((args) =>
    inNats(activity, 'delete', what, { args, summary, revokes: true, part: args.account }),
  );
}

function isUnpushed({ key, upTo }: Ending, account: Account, { all, silent }: Copies): boolean {
  const isCatchingUp = silent.length === 0 && conditionOf(account, REPLICATED) !== undefined;
  return all.some(({ nats }) => isCatchingUp || !covers(nats.revocations, { [key]: upTo }));
}

type State = 'unreachable' | 'unrecorded' | 'observed' | 'enforced' | Problem;

/** `unreachable`: no Account has its ID. `observed`: recorded only where someone else pushes the JWT. */
function stateOf(ending: Ending, records: SeenRecords): State {
  const all = records.get(ending.accountId) ?? [];
  for (const { account, recorded, now, copies } of all) {
    if (hasExpired(ending, now)) return 'enforced';
    if (!isRecorded(recorded, ending)) return 'unrecorded';
    if (copies instanceof Problem) return copies;
    if (copies && isUnpushed(ending, account, copies)) {
      const message = `Waiting for ${describe(ACCOUNT, account.metadata)} to push the revocation. If this lasts, see its conditions.`;
      return wait(NOT_READY, message, REVOCATION_POLL_MS);
    }
    if (copies?.silent.length)
      return nodeUnavailable(copies.system, copies.silent, 'the revocation is not on every node');
  }
  if (all.length === 0) return 'unreachable';
  return all.every(({ account }) => isObserved(account)) ? 'observed' : 'enforced';
}

/** False while an Account has yet to push. Throws where a node cannot tell. */
export function areEnded(endings: Ending[], records: SeenRecords): boolean {
  const states = endings.map((ending) => stateOf(ending, records));
  const problems = problemsAmong(...states);
  required(problems.find(({ reason }) => reason !== NOT_READY));
  return problems.length === 0 && !states.includes('unrecorded');
}

const notRevoked = (why: string): Findings => event('Warning', 'NotRevoked', why);
const OBSERVED = notRevoked('Its Account is only observed, so the creds work until its owner revokes them.');

export type EarlierPlan = Plan & { until?: string };

/** `until` is when the last of them end. Those that no Account can end stay on record, in case one comes back. */
export function planEarlierCreds(
  user: User,
  endings: Ending[],
  records: SeenRecords,
  now: number,
): EarlierPlan {
  const all = endings.map((ending) => ({ ...ending, state: stateOf(ending, records) }));
  const open = all.filter(({ state }) => state !== 'enforced' && state !== 'observed');
  const shown = open
    .filter(({ state }) => state !== 'unreachable')
    .map(({ key, end }) => ({ key, validUntil: timeOf(end) }));
  const ends = open.map(({ end }) => end).filter((end) => end > now);
  const due = open.filter(({ end }) => end <= now);
  const steps = revocationSteps(due, records);
  return {
    steps,
    again: steps.length > 0,
    now: {
      ...(all.some(({ state }) => state === 'observed') && OBSERVED),
      annotations: { [EARLIER_KEYS]: JSON.stringify(open.map(({ entry }) => entry)) },
      status: { earlierCreds: shown.length > 0 ? shown : null },
    },
    problems: factsOf(...open.map(({ state }) => state), overlapOf(user).problem).slice(0, 1),
    nextCheckAt: ends.length > 0 ? timeOf(Math.min(...ends)) : undefined,
    until: shown.reduce((last, { validUntil }) => (validUntil > last ? validUntil : last), ''),
  };
}

/** The Secret goes once the servers refuse every key. */
export function planUserRemoval(endings: Ending[], records: SeenRecords, secret?: string): Plan {
  const steps = revocationSteps(endings, records);
  if (steps.length > 0) return { steps, again: true };
  const states = endings.map((ending) => stateOf(ending, records));
  const problems = factsOf(...states).slice(0, 1);
  if (problems.length > 0) return { problems };
  const lost = endings.find((_, at) => states[at] === 'unreachable')?.accountId;
  const message = `No Account in this namespace has the ID ${lost}. If that account was orphaned, the creds still work.`;
  return {
    steps: secret ? [inKubernetes('removeNatsCreds', 'delete', secret)] : [],
    afterwards: mergeFindings(lost ? notRevoked(message) : {}, states.includes('observed') ? OBSERVED : {}),
  };
}
