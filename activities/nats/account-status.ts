import { digest } from '../../src/api/fingerprint.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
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
} from '../../src/api/nats/kinds.ts';
import { conditionOf } from '../../src/api/resource.ts';
import type { Draft } from '../../src/api/run.ts';
import { condition } from '../../src/plan/conditions.ts';
import { isFenced, isLockedOut, shownClaimsOf } from '../../src/plan/nats/account.ts';
import { NOT_ALLOWED } from '../../src/plan/nats/present.ts';
import { claimsHashOf } from './account-id.ts';
import { revocationMarks } from './account-revocations.ts';
import type { Survey } from './account-survey.ts';
import type { Services } from './services.ts';

function labelsOf({ home: { system, hold }, id, live, refused }: Survey): Draft['labels'] {
  // While a migration holds the account, these labels are its to write.
  if (hold || !id) return {};
  if (!live || refused) return { [ACCOUNT_ID]: id };
  const binding: Draft['labels'] = system.uid === LEGACY ? {} : { [BINDING]: system.uid };
  return { [ACCOUNT_ID]: id, [ACCOUNT_SIGNER]: live.iss ?? null, ...binding };
}

function statusOf({ id, live, plan, found, managed, refused }: Survey): Draft['status'] {
  // Status is what shows that a use has been served.
  if (refused && !managed) return {};
  return {
    found,
    managedID: managed ? id : undefined,
    claimsHash: live && claimsHashOf(live),
    // Status is what a fence is taken down from.
    claims: live && !isFenced(live) ? shownClaimsOf(live) : undefined,
    adoptions: plan && (plan.adoptions ?? null),
  };
}

function conditionsOf({ home: { advice, system }, live, refused, managed }: Survey): Draft['conditions'] {
  const lockout = `${system.name} does not allow this namespace, so no client can connect. The streams are kept.`;
  return {
    Bound: advice ? condition(false, 'ReferenceDiffers', advice) : null,
    [LOCKED_OUT]: refused && managed && isLockedOut(live) ? condition(true, NOT_ALLOWED, lockout) : null,
  };
}

export function draftOf({ operatorVersion }: Services, account: Account, survey: Survey): Partial<Draft> {
  const { home, id, plan, revocations } = survey;
  const warning = plan?.warnings.join(' ');
  const isNews = warning && !conditionOf(account, 'Ready')?.message?.includes(warning);
  // Users are issued only once the ID label is there, so nobody else writes this annotation yet.
  const first = id && !labelOf(account, ACCOUNT_ID) && !isObserved(account);
  // Writing an unchanged label back would undo an edit made during the pass, such as a restored ID.
  const changed = Object.entries(labelsOf(survey)).filter(([key, value]) => labelOf(account, key) !== value);
  return {
    labels: Object.fromEntries(changed),
    annotations: {
      [HOLD_ACKNOWLEDGED]: home.hold ? digest(home.hold) : null,
      ...(first && revocationMarks(account, revocations)),
      ...(isObserved(account) && { [REVOCATIONS_MERGED]: null }),
    },
    status: { operatorVersion, ...statusOf(survey) },
    conditions: conditionsOf(survey),
    events: isNews ? [{ type: 'Warning', reason: 'ImportWithoutExport', message: warning }] : [],
  };
}

export function messageOf(account: Account, { home: { system, hold }, plan }: Survey): string {
  const where = `${isObserved(account) ? 'Observed' : 'Served'} on ${system.name}.`;
  const held =
    hold && hold.stage !== 'returned' ? [`SystemMigration ${hold.migration} holds it: edits wait.`] : [];
  const fence = hold?.stage === 'fenced' ? ['Its clients are locked out while its streams are copied.'] : [];
  return [where, ...held, ...fence, ...(plan?.warnings ?? [])].join(' ');
}
