import { digest } from '../../api/fingerprint.ts';
import type { Account } from '../../api/nats/account-schema.ts';
import {
  ACCOUNT_ID,
  ACCOUNT_SIGNER,
  BINDING,
  HOLD_ACKNOWLEDGED,
  LEGACY,
  LOCKED_OUT,
  REVOCATIONS_MERGED,
  isObserved,
  labelOf,
  labelledId,
} from '../../api/nats/kinds.ts';
import type { Action, Findings, Plan, Step } from '../../api/plan.ts';
import { factsOf, problemIn, unlessProblem } from '../../api/problem.ts';
import { condition } from '../conditions.ts';
import { adoption } from '../ownership.ts';
import { READY, combine } from '../plan.ts';
import { mergePatch } from '../status.ts';
import { planAccess, restricted, type SeenAccess } from './access.ts';
import { claimsHashOf, isRekeyed } from './account-id.ts';
import { recordOf, surveyAccount, type SeenAccount, type Survey } from './account-survey.ts';
import { isFenced, isLockedOut, shownClaimsOf, withRevocations } from './account.ts';
import { claimChanges, differences, isSame } from './compare.ts';
import { adviceOn, jwtOn } from './home.ts';
import { announced } from './imports.ts';
import { covers, hasAllRevocations, revocationMarks, revocationsOf } from './marks.ts';
import { hasManaged } from './ownership.ts';
import { NOT_ALLOWED } from './present.ts';
import { retiringKeys, signerRotationOf } from './rotating-keys.ts';
import { planShortfall, serverStatusOf, warningOf, type SeenServer } from './server-view.ts';
import { stampOf } from './stamp.ts';
import { inKubernetes, inNats } from './steps.ts';

export const KEY_SECRETS = "the Secrets with the account's two keys";
const FORMER_RECORD = 'the record of the account whose seeds were replaced';

export type SeenServing = SeenAccount & SeenServer;

export function needsPush(
  { live, twins, keepsSigner }: SeenAccount,
  { wanted, found, plan }: Survey,
): boolean {
  if (!wanted || !live) return wanted !== undefined;
  // The push is what puts its activation tokens on their exporters' record.
  if (plan?.grants.length) return true;
  // An account that has changed hands must not be locked out with the namespace that it has left.
  const stamp = found && twins.all.length === 0 && stampOf(live);
  const differs = differences(live, wanted).some((field) => field !== 'iss' || !keepsSigner);
  return differs || Boolean(stamp && !isSame(stamp, stampOf(wanted)));
}

/** Those of the Account and its twins whose record lacks a revocation. Whichever outlives the others has them all. */
export function lackingRevocations({ account, twins }: SeenAccount, { revocations }: Survey): Account[] {
  const lacks = (one: Account): boolean => !covers(revocationsOf(one), revocations);
  return [...(!hasAllRevocations(account) || lacks(account) ? [account] : []), ...twins.all.filter(lacks)];
}

function stepsOf(object: Account, seen: SeenAccount, survey: Survey): Step[] {
  const { account, id, keys, home, live } = seen;
  const { wanted, revocations, found, managed } = survey;
  if (id && isRekeyed(object, id))
    return [inKubernetes('forgetFormerNatsAccountId', 'delete', FORMER_RECORD)];
  const steps: Step[] = [];
  if (!id && !account.metadata.deletionTimestamp)
    steps.push(inKubernetes('createNatsAccountKeys', 'create', KEY_SECRETS));
  if (unlessProblem(keys)?.unlabelled)
    steps.push(inKubernetes('labelNatsAccountKeys', 'update', `the labels of ${KEY_SECRETS}`));
  if (!isObserved(account) && labelledId(account) && lackingRevocations(seen, survey).length > 0) {
    const args = { claims: digest(revocations) };
    steps.push(inKubernetes('keepNatsRevocations', 'update', 'the record of revoked users', { args }));
  }
  if (!wanted || !needsPush(seen, survey)) return steps;
  const adopts = found === 'Account' && managed && !hasManaged(account, wanted.sub);
  const record = recordOf(account, survey);
  const isRecorded = mergePatch(account.status ?? {}, { ...account.status, ...record }) === undefined;
  const push = inNats('pushNatsAccount', !live ? 'create' : adopts ? 'adopt' : 'update', jwtOn(home.system), {
    args: { claims: digest(wanted) },
    summary: `Push the JWT to ${home.system.name}`,
    changes: live && claimChanges(live, wanted),
    // Once it is pushed, what the spec declares would look as if it had been found.
    before: isRecorded ? undefined : { status: record },
  });
  return [...steps, push];
}

function labelsOf({ account, home: { system, hold }, id, live, refusal }: SeenAccount): Findings['labels'] {
  // While a migration holds the account, these labels are its to write.
  if (hold || !id) return {};
  const served = live &&
    !refusal && {
      [ACCOUNT_SIGNER]: live.iss ?? null,
      ...(system.uid !== LEGACY && { [BINDING]: system.uid }),
    };
  const labels = Object.entries({ [ACCOUNT_ID]: id, ...served });
  // Writing an unchanged label back would undo an edit made during the pass, such as a restored ID.
  return Object.fromEntries(labels.filter(([key, value]) => labelOf(account, key) !== value));
}

function findingsOf(seen: SeenServing, survey: Survey, operatorVersion?: string): Findings {
  const { plan, found, managed, revocations } = survey;
  const { account, home, id, live, refusal } = seen;
  const advice = adviceOn(home);
  const lockout = `${home.system.name} does not allow this namespace, so no client can connect. The streams are kept.`;
  // Users are issued only once the ID label is there, so nobody else writes this annotation yet.
  const first = id && !labelledId(account) && !isObserved(account);
  const retiring = [
    ...retiringKeys(signerRotationOf(account)),
    ...(unlessProblem(seen.signingKeys)?.retiring ?? []),
  ];
  const served = {
    found,
    managedID: managed ? id : undefined,
    claimsHash: live && claimsHashOf(live),
    // Status is what a fence is taken down from.
    claims: live && !isFenced(live) ? shownClaimsOf(live) : undefined,
    retiringKeys: retiring.length > 0 ? retiring : null,
    server: serverStatusOf(seen),
    adoptions: plan && (plan.adoptions ?? null),
    ...recordOf(account, survey),
  };
  return {
    ...announced(account, warningOf(seen, plan?.warning)),
    labels: labelsOf(seen),
    annotations: {
      [HOLD_ACKNOWLEDGED]: home.hold ? digest(home.hold) : null,
      ...(first && revocationMarks(account, revocations)),
      ...(isObserved(account) && { [REVOCATIONS_MERGED]: null }),
    },
    // Status is what shows that a use has been served.
    status: { operatorVersion, ...((!refusal || managed) && served) },
    conditions: {
      Bound: advice ? condition(false, 'ReferenceDiffers', advice) : null,
      [LOCKED_OUT]: refusal && managed && isLockedOut(live) ? condition(true, NOT_ALLOWED, lockout) : null,
    },
  };
}

function messageOf(seen: SeenServing, { plan }: Survey): string {
  const {
    account,
    home: { system, hold },
  } = seen;
  const withheld = problemIn(seen.url);
  const sentences = [
    `${isObserved(account) ? 'Observed' : 'Served'} on ${system.name}.`,
    hold && hold.stage !== 'returned' && `SystemMigration ${hold.migration} holds it: edits wait.`,
    hold?.stage === 'fenced' && 'Its clients are locked out while its streams are copied.',
    warningOf(seen, plan?.warning),
    withheld && `Its Users' Secrets hold no URL. ${withheld.message}`,
  ];
  return sentences.filter(Boolean).join(' ');
}

function heldBackOf(
  { account, home, live, server }: SeenAccount,
  { heldBack, revocations }: Survey,
): Action[] {
  const wanted = heldBack && { ...withRevocations(heldBack, revocations), iss: server.issuer };
  const changes = live && wanted ? claimChanges(live, wanted) : [];
  const verb = isObserved(account) ? 'update' : 'adopt';
  return changes.length > 0 ? [{ ...adoption('NATS', jwtOn(home.system), changes), verb }] : [];
}

/** Status tells only what the server has been seen to hold, so a plan with steps leaves that to the next. */
export function planServing(
  object: Account,
  seenBefore: SeenServing,
  access?: SeenAccess,
  operatorVersion?: string,
): Plan {
  // The push comes after access has been taken away.
  const copy = unlessProblem(access?.home);
  const allowed = copy && copy.live.sub === seenBefore.id && restricted(copy, object);
  const restricts = allowed ? differences(copy.live, allowed).length > 0 : false;
  const seen = allowed && restricts ? { ...seenBefore, live: allowed } : seenBefore;
  const survey = surveyAccount(seen);
  const steps = stepsOf(object, seen, survey);
  const shortfall = planShortfall(seen, survey);
  const again = restricts || steps.length > 0 || !!shortfall.again;
  const serving: Plan = {
    steps,
    again,
    now: again ? undefined : findingsOf(seen, survey, operatorVersion),
    problems: factsOf(survey.problem),
    ready: { ...READY, message: messageOf(seen, survey) },
    heldBack: heldBackOf(seen, survey),
  };
  return combine(serving, shortfall, planAccess(object, access, { isRefused: !!seen.refusal }));
}
