import type { StackReads } from '../../activities/authstack/index.ts';
import type { SenderReading } from '../../activities/authstack/sender.ts';
import type { Survey } from '../../activities/authstack/survey.ts';
import { Problem } from '../../src/api/problem.ts';
import { condition } from '../../src/plan/conditions.ts';
import type { ConditionFacts } from '../../src/api/run.ts';
import { job, runJob, type Handover, type JobResult } from '../core/job.ts';
import { reads } from '../core/steps.ts';
import { declare, lookAt, provide } from './children.ts';
import { pushPat } from './credentials.ts';
import { served, type StackPass } from './served.ts';

const { observeSmtpSender } = reads<StackReads>();

const SENDER_READY = 'SMTPSenderReady';
// After this long the run takes the wait over, since it has the rest of the stack to look after.
const PATIENCE_MS = 30_000;

function senderCondition({ sender, missed }: SenderReading): ConditionFacts {
  const name = `SMTPSender ${sender?.sourceSmtpSender}`;
  if (missed)
    return condition(
      false,
      missed.reason,
      sender ? `${missed.message} The last good values of ${name} stay in use.` : missed.message,
    );
  if (sender?.dkimVerified) return condition(true, 'Available', `Read ${name}.`);
  return condition(
    false,
    'DkimUnverified',
    `The DKIM of ${name} is not verified. Mail is sent, but may be refused or taken for spam.`,
  );
}

async function readSender(pass: StackPass): Promise<SenderReading> {
  const reading = await observeSmtpSender('Read the SMTPSender', pass.ref);
  pass.setCondition(SENDER_READY, senderCondition(reading));
  return reading;
}

async function connectSender(pass: StackPass, { sender, missed, fault }: SenderReading): Promise<void> {
  const unready = await declare(pass, 'smtp');
  if (!fault) pass.setStatus({ smtp: { ...sender, ready: sender !== undefined && !unready } });
  const blocking = fault ?? (!sender || missed?.handling === 'retry' ? missed : undefined);
  if (blocking) throw new Problem(blocking);
  if (unready) throw unready;
}

export async function enableSmtp(start: Handover, survey: Survey): Promise<JobResult> {
  return job(start, {
    ...served,
    staysOpen: PATIENCE_MS,
    async procedure(pass: StackPass) {
      const reading = await readSender(pass);
      await declare(pass, 'smtp');
      await pushPat(pass, survey);
      await connectSender(pass, reading);
    },
  });
}

export async function serveSmtp(pass: StackPass, survey: Survey): Promise<void> {
  if (!survey.uses.smtp) {
    pass.setStatus({ smtp: null });
    pass.setCondition(SENDER_READY, null);
    return provide(pass, 'smtp');
  }
  const reading = await readSender(pass);
  const { steps } = await lookAt(pass, 'smtp');
  const isNew = steps.some(({ action, kind }) => action === 'create' && kind === 'Config');
  if (isNew) await runJob(pass, `Send Zitadel's mail through ${reading.sender?.host}`, enableSmtp, survey);
  else await connectSender(pass, reading);
}
