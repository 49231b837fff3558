import { SECRET, type Secret } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import { isPaused } from '../../api/kind.ts';
import type { Account } from '../../api/nats/account-schema.ts';
import type { UserClaims } from '../../api/nats/claims.ts';
import {
  ACCOUNT,
  CREDS_KEY,
  EARLIER_KEYS,
  HOLD,
  LOCKED_OUT,
  MANAGED,
  USER,
  USER_ACCOUNT_ID,
  USER_ID,
  USER_SIGNER,
  annotationOf,
  beside,
  isObserved,
  labelOf,
  labelledId,
} from '../../api/nats/kinds.ts';
import { secondsOf } from '../../api/nats/time.ts';
import type { User } from '../../api/nats/user-schema.ts';
import type { Plan } from '../../api/plan.ts';
import { Problem, factsOf, required, stall, tried, wait, waitFor } from '../../api/problem.ts';
import { conditionOf, describe } from '../../api/resource.ts';
import { adoption, owns, takeoverRefusal } from '../ownership.ts';
import { READY, blockedBy, combine } from '../plan.ts';
import { claimChanges } from './compare.ts';
import { earlierCredsOf, heldKeyOf, keyOf, withEarlier } from './earlier-creds.ts';
import { jwtListsKey } from './listed-keys.ts';
import { jwtLengthOf, loginTooLong } from './login-size.ts';
import { revocationsOf } from './marks.ts';
import { isNarrowed } from './narrowing.ts';
import { NOT_READY } from './present.ts';
import { renewalTimeOf } from './revocation-room.ts';
import { credsRotationOf } from './rotating-keys.ts';
import { isFullyOwnedBy, isOwnedBy, secretOf } from './secrets.ts';
import { BLOCKED } from './signer-rotation.ts';
import { inKubernetes } from './steps.ts';
import type { EarlierPlan } from './user-revocation.ts';
import { lockoutOf, planCreds, signedBy, userClaimsOf, type CredsPlan, type UserTemplate } from './user.ts';

export interface SeenUser {
  account?: Account;
  /** Absent while the Account is. */
  signer?: { publicKey: string; replaces?: string[] } | Problem;
  secret?: Secret;
  /** What the creds in the Secret say. */
  current?: UserClaims;
  jwtLength?: number;
  /** Of the URL in the Secret. */
  urlDigest?: string;
  /** From the server itself, where it has been asked. */
  maxControlLine?: number;
  now: number;
}

export interface UserSurvey {
  wanted: UserTemplate;
  creds: CredsPlan;
  lockout?: Problem;
  /** Why creds that it found may not be replaced. */
  refusal?: Problem;
}

export function surveyUser(user: User, { account, signer, secret, current, now }: SeenUser): UserSurvey {
  const id = labelledId(account);
  const template = userClaimsOf(user, id ?? '');
  const name = beside(user, { name: user.spec.accountName });
  const waiting = (why: string, reason = NOT_READY): Problem =>
    waitFor(objectKey(ACCOUNT, name), reason, `${describe(ACCOUNT, name)} ${why}.`);
  if (!account) throw waiting('does not exist. Create it, or correct spec.accountName', 'AccountMissing');
  if (!id) throw waiting('has no ID yet. See its conditions');
  if (conditionOf(account, LOCKED_OUT)) throw waiting('is locked out. See its conditions');
  const { publicKey: iss, replaces: replacedSigners } = required(signer) ?? {};
  // An account's own key need not be listed.
  if (!jwtListsKey(account, iss) && !(iss === id && account.status?.claims))
    throw waiting(`does not list the key ${iss} in its JWT yet. See its conditions`);

  const named = describe(SECRET, secretOf(user));
  if (secret && labelOf(secret, MANAGED) !== 'true')
    throw wait('SecretNotOurs', `${named} lacks the label ${MANAGED}=true. Delete it, or rename the User.`);
  if (secret && !current)
    throw wait(
      'InvalidCreds',
      `${named} has no creds file under "${CREDS_KEY}". Restore it, or delete it to get a new key.`,
    );

  const wanted = signedBy(template, account, iss);
  const moment = {
    revocations: revocationsOf(account),
    now,
    renewUpTo: renewalTimeOf(account),
    replacedSigners,
  };
  const creds = planCreds(current, wanted, moment);
  const made = !secret || isOwnedBy(user, secret) || labelOf(user, USER_ID) !== undefined;
  const replacesFound =
    !owns(user, { made }) && creds.action === 'issue' && !creds.fields.includes('revoked');
  const refusal = replacesFound ? takeoverRefusal(USER, `the creds in ${named}`, creds.fields) : undefined;
  return { wanted, creds, lockout: lockoutOf(moment), refusal };
}

/** The record of earlier creds that must be written before the Secret is, which has the only trace of those in it. */
export function recordBeforeIssue(
  user: User,
  { account, current, now }: SeenUser,
  { wanted, creds }: UserSurvey,
): string | undefined {
  if (!current || creds.action === 'keep') return undefined;
  const ends = !creds.keepKey || isNarrowed(current, wanted, account);
  const replaced = { ...keyOf(current), issuedUpTo: creds.keepKey ? current.iat : undefined };
  // A rotation's overlap may be longer, and its old creds allow what these do.
  const rotated = credsRotationOf(user).retiring?.map(heldKeyOf) ?? [];
  const added = ends ? [replaced, ...rotated] : [];
  const record = JSON.stringify(withEarlier(earlierCredsOf(user, current, now), added, now));
  return record === annotationOf(user, EARLIER_KEYS) ? undefined : record;
}

/** Why a User that is served cannot get a new key by rotation. */
export function rotationObstacle(user: User, account: Account | undefined, now: number): Problem | undefined {
  const { expiresAt } = user.spec;
  if ((secondsOf(expiresAt) ?? Infinity) <= now)
    return stall(BLOCKED, `The creds expired at ${expiresAt}, and so would new ones. Move spec.expiresAt.`);
  if (!account) return undefined;
  const named = describe(ACCOUNT, account.metadata);
  if (isObserved(account))
    return stall(BLOCKED, `${named} is only observed, so the old creds could not be revoked. Take it over.`);
  if (!account.status?.claims?.authorization?.authUsers?.includes(labelOf(user, USER_ID) ?? ''))
    return undefined;
  const isListed = account.spec.authorization?.authUserRefs?.some(({ name }) => name === user.metadata.name);
  if (!isListed)
    return stall(
      BLOCKED,
      `${named} has this User's key among its auth users. Name the User in authUserRefs instead.`,
    );
  return isPaused(account) || annotationOf(account, HOLD)
    ? wait(BLOCKED, `${named} cannot list a new auth user while it is paused or being migrated.`)
    : undefined;
}

/** The creds in the Secret go on working whatever is wrong with the spec, so their clients are told where to go. */
function planUrl(
  user: User,
  { account, secret, current, urlDigest }: SeenUser,
  { adopting = false } = {},
): Plan {
  const server = account?.status?.server;
  const isOurs =
    secret && (adopting || isOwnedBy(user, secret)) && current?.nats.issuer_account === labelledId(account);
  if (!server || !isOurs || server.urlDigest === urlDigest) return {};
  const target = `the server's URL in ${describe(SECRET, secret.metadata)}`;
  const verb = server.urlDigest ? 'update' : 'delete';
  return { steps: [inKubernetes('storeNatsUrl', verb, target, { args: { url: server.urlDigest } })] };
}

const tooLongOf = ({ account, maxControlLine }: SeenUser, jwtLength = 0): Problem | undefined =>
  loginTooLong(jwtLength, maxControlLine ?? account?.status?.server?.maxControlLine);

/** Earlier creds end whatever keeps the User from getting new ones. */
export function planUser(user: User, seen: SeenUser, earlier: EarlierPlan, operatorVersion?: string): Plan {
  const survey = tried(() => surveyUser(user, seen));
  if (survey instanceof Problem) return combine(blockedBy(survey), earlier, planUrl(user, seen));
  const { account, secret, current, now } = seen;
  const { wanted, creds, lockout, refusal } = survey;
  const target = describe(SECRET, secretOf(user));
  const changes = current && claimChanges(current, { ...wanted, sub: current.sub });
  if (refusal)
    return combine(blockedBy(refusal), earlier, {
      heldBack: [adoption('Kubernetes', target, changes ?? [])],
    });

  const tooLong = tooLongOf(seen, creds.action === 'keep' ? seen.jwtLength : jwtLengthOf(wanted));
  // An edit does not replace creds that work with ones that cannot. A key that is to end is replaced all the same.
  if (tooLong && creds.action === 'issue' && creds.keepKey && !tooLongOf(seen, seen.jwtLength))
    return combine(blockedBy(tooLong), earlier, planUrl(user, seen));

  const { expiresAt, signingKeyRef, ...claims } = user.spec;
  const expired = (wanted.exp ?? Infinity) <= now ? ` They expired at ${expiresAt}.` : '';
  const overlap = earlier.until ? ` Earlier creds end by ${earlier.until}.` : '';
  const served = combine(earlier, {
    afterwards: {
      labels: {
        [USER_ACCOUNT_ID]: wanted.nats.issuer_account ?? null,
        [USER_SIGNER]: wanted.iss ?? null,
        // Writing an unchanged key back would undo a rotation made during the pass.
        ...(current && current.sub !== labelOf(user, USER_ID) && { [USER_ID]: current.sub }),
      },
      status: { operatorVersion, claims },
    },
    problems: factsOf(lockout, tooLong),
    ready: { ...READY, message: `The creds are in ${target}.${expired}${overlap}` },
  });
  const isMarked = secret && isFullyOwnedBy(user, secret);
  const adopt = inKubernetes('adoptNatsCreds', 'adopt', `${target} as it is`);
  if (creds.action === 'keep')
    return combine(served, !isMarked && { steps: [adopt] }, planUrl(user, seen, { adopting: true }));

  const first = !current && !labelOf(user, USER_ID);
  const ends = current ? !creds.keepKey || isNarrowed(current, wanted, account) : !first;
  const what = ends ? `${target}, whose present creds end after the overlap` : target;
  const summary = `Issue creds for ${creds.keepKey ? 'the same' : 'a new'} key into ${target}`;
  const issue = inKubernetes('issueNatsCreds', secret ? 'update' : 'create', what, {
    args: { first },
    summary,
    changes,
  });
  // The step records what it replaces, so only the next plan can tell how things stand.
  const steps = [...served.steps, issue];
  return first ? { ...served, steps } : { steps, problems: served.problems, again: true };
}
