import { SMTP_SENDER } from '../../api/authstack/kinds.ts';
import type { Sender } from '../../api/authstack/status.schema.ts';
import type { ProblemFacts } from '../../api/problem.ts';
import { pathOf } from '../../api/resource.ts';
import type { ConditionFacts } from '../../api/run.ts';
import { condition } from '../conditions.ts';
import type { Observation } from './observation.ts';
import { tried } from './parts.ts';
import { checkSmtpSpec, senderFrom, senderNameOf, type SmtpSender } from './smtp.ts';

export interface SenderReading {
  /** The values to use: the sender's own, or else its last good ones. */
  sender?: Sender;
  /** Why the sender's own could not be had. */
  missed?: ProblemFacts;
  /** What is wrong with `spec.smtp`. */
  fault?: ProblemFacts;
  exists: boolean;
}

export function readSender(seen: Observation): SenderReading {
  const name = senderNameOf(seen.stack);
  const { ready, ...recorded } = seen.object.status?.smtp ?? {};
  const lastGood = recorded.awsSecretsManagerPath ? recorded : undefined;
  const look = (): SmtpSender | undefined => seen.get({ type: SMTP_SENDER, ...name, onTarget: false });
  const { value: sender = lastGood, problem: missed } = tried(() => senderFrom(name, look()));
  const found = tried(look).value;
  const declared = { domain: found?.spec?.domain, sourceSmtpSender: pathOf(name) };
  const fault = tried(() => checkSmtpSpec(seen.stack, sender ?? declared)).problem;
  return { sender: fault ? (lastGood ?? sender) : sender, missed, fault, exists: !!found };
}

export function senderCondition({ sender, missed }: SenderReading): ConditionFacts {
  const name = `SMTPSender ${sender?.sourceSmtpSender}`;
  const kept = sender ? ` The last good values of ${name} stay in use.` : '';
  if (missed) return condition(false, missed.reason, missed.message + kept);
  if (sender?.dkimVerified) return condition(true, 'Available', `Read ${name}.`);
  const message = `The DKIM of ${name} is not verified. Mail is sent, but may be refused or taken for spam.`;
  return condition(false, 'DkimUnverified', message);
}
