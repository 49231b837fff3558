// What a stack builds on a running Zitadel: the shared PAT, the published instance ID, and mail.
import { objectKey } from '../../api/fingerprint.ts';
import type { Findings, Plan } from '../../api/plan.ts';
import { tried, unlessProblem, waitFor } from '../../api/problem.ts';
import { INSTANCE, doubtAbout, observedId, providerConfigOf } from '../../api/provider/kinds.ts';
import type { Instance } from '../../api/provider/schema.ts';
import { describe } from '../../api/resource.ts';
import { condition } from '../conditions.ts';
import { leftoversToRemove, legacyIdHolder, requireSameId } from './legacy.ts';
import type { Observation } from './observation.ts';
import { asJob, expected, inTurn, isDue, isOpen, step, together, toldIn } from './parts.ts';
import { planPatReaders } from './pat-readers.ts';
import { requirePat } from './pat.ts';
import { INSTANCE_OBSERVED } from './present.ts';
import { readSender, senderCondition } from './sender.ts';
import { observerOf, usesPat } from './stack.ts';
import { planStage } from './stage-plan.ts';

const SENDER_READY = 'SMTPSenderReady';

export const NO_INSTANCE: Findings = { status: { instanceId: '', instanceRef: { name: '', namespace: '' } } };

const planPush = (seen: Observation): Plan =>
  inTurn(
    () => (usesPat(seen.stack) ? requirePat(seen) : undefined),
    () => planStage(seen, 'push'),
    () => planPatReaders(seen),
  );

/** From the Secret that the chart made to a ProviderConfig. */
export const planCredentials = (seen: Observation): Plan =>
  inTurn(
    () => (seen.stack.bootstraps ? requirePat(seen) : undefined),
    planPush(seen),
    () => planStage(seen, 'provider'),
  );

const observerIn = (seen: Observation): Instance | undefined =>
  seen.get({ type: INSTANCE, ...observerOf(seen.stack) });

/** An ID that no longer holds is withdrawn, whatever else goes wrong. */
export function checkPublishedId(seen: Observation): Plan {
  if (!seen.stack.spec.instanceDiscovery?.enabled)
    return { now: { ...NO_INSTANCE, conditions: { [INSTANCE_OBSERVED]: null } } };
  const observer = unlessProblem(tried(() => observerIn(seen)));
  if (observedId(observer) && observedId(observer) === seen.object.status?.instanceId) return {};
  const doubt = `${describe(INSTANCE, observerOf(seen.stack))}: ${doubtAbout(observer) ?? 'Its ID is not published yet.'}`;
  const conditions = { [INSTANCE_OBSERVED]: condition(false, 'InstanceNotObserved', doubt) };
  return { now: { ...NO_INSTANCE, conditions } };
}

function requireProviderConfig(seen: Observation): void {
  const { spec, home } = seen.stack;
  const { kind, name } = providerConfigOf(spec.instanceDiscovery?.providerConfigRef, home);
  if (spec.providerConfig?.create || seen.get({ type: kind, ...name })) return;
  const message = `${describe(kind, name)} (spec.instanceDiscovery.providerConfigRef) does not exist. Create it, or set spec.providerConfig.create.`;
  throw waitFor(objectKey(kind, name), 'InstanceNotObserved', message);
}

/** Only an observation that counts, and that agrees with the earlier discovery's. */
export function confirmedId(seen: Observation): string {
  const [name, observer] = [observerOf(seen.stack), observerIn(seen)];
  const id = observedId(observer);
  const message = `Waiting for ${describe(INSTANCE, name)}. ${doubtAbout(observer) ?? 'It has no ID.'}`;
  if (!id) throw waitFor(objectKey(INSTANCE, name), 'InstanceNotObserved', message);
  requireSameId(id, legacyIdHolder(seen));
  return id;
}

function publishId(seen: Observation): Plan {
  const instanceId = confirmedId(seen);
  const conditions = {
    [INSTANCE_OBSERVED]: condition(true, 'Available', `Observed instance ${instanceId}.`),
  };
  const message = 'The observer has confirmed the instance ID. Removing the earlier discovery.';
  const target = "the earlier discovery's Job, RBAC and ConfigMap";
  const removal = step('removeEarlierDiscovery', 'delete', target, {
    progress: { reason: 'Migrating', message },
  });
  const status = { instanceId, instanceRef: observerOf(seen.stack) };
  return together({ now: { status, conditions } }, leftoversToRemove(seen).length > 0 && removal);
}

export function planDiscovery(seen: Observation): Plan {
  const observer = together(() => planStage(seen, 'observer'));
  if (!seen.stack.spec.instanceDiscovery?.enabled) return observer;
  const steps = inTurn(
    observer,
    () => requireProviderConfig(seen),
    () => publishId(seen),
  );
  return together(toldIn(seen, INSTANCE_OBSERVED, steps), steps.problems.some(isDue) && { now: NO_INSTANCE });
}

function planMail(seen: Observation): Plan {
  const reading = readSender(seen);
  const { sender, missed, fault, exists } = reading;
  const stage = together(() => planStage(seen, 'smtp', { partly: !sender || !!fault }));
  const blocking = fault ?? (!sender || missed?.handling === 'retry' ? missed : undefined);
  const own = { problems: blocking && [blocking] };
  const status = fault ? {} : { smtp: { ...sender, ready: !!sender && !isOpen(stage) } };
  const now = { status, conditions: { [SENDER_READY]: senderCondition(reading) } };
  // A stall needs a person, so it is shown before a wait for the sender.
  const stalls = { problems: stage.problems.filter(({ handling }) => handling === 'stall' && !fault) };
  return together(stalls, exists ? expected(own) : own, stage, { now });
}

/** The job's own plan. The PAT's readers include those that it makes. */
export const planSmtpJob = (seen: Observation): Plan => together(() => planMail(seen), planPush(seen));

export function planSmtp(seen: Observation): Plan {
  if (!seen.stack.spec.smtp?.enabled) {
    const now = { status: { smtp: null }, conditions: { [SENDER_READY]: null } };
    return together({ now }, () => planStage(seen, 'smtp'));
  }
  const plan = planMail(seen);
  if (!plan.steps?.some(({ activity, verb }) => activity === 'applySmtpConfig' && verb === 'create'))
    return plan;
  const target = `the mail through ${readSender(seen).sender?.host}`;
  const job = step('enableSmtp', 'create', target, { system: 'Zitadel', summary: `Send ${target}` });
  return together(asJob(job, plan), { now: plan.now });
}
