import { SMTP_SENDER } from '../../api/authstack/kinds.ts';
import type { Sender } from '../../api/authstack/status.schema.ts';
import { objectKey } from '../../api/fingerprint.ts';
import {
  problemIn,
  stall,
  tried,
  unlessProblem,
  waitFor,
  type Problem,
  type ProblemFacts,
} from '../../api/problem.ts';
import { VERIFIED } from '../../api/provider/kinds.ts';
import { conditionOf, describe, pathOf, type KubeObject, type Name } from '../../api/resource.ts';
import type { ConditionFacts } from '../../api/run.ts';
import { condition } from '../conditions.ts';
import type { Observation } from './observation.ts';
import { checkSmtpSpec, smtpConfigOf } from './smtp.ts';
import type { Stack } from './stack.ts';

const SUBMISSION_PORT = 587;

type SmtpSender = KubeObject<
  { domain?: string } | undefined,
  {
    smtp?: Pick<Sender, 'host' | 'port' | 'username' | 'awsSecretsManagerPath'>;
    dkim?: { verified?: boolean };
  }
>;

function senderNameOf({ spec, home }: Stack): Name {
  const { name, namespace } = spec.smtp?.smtpSenderRef ?? {};
  if (name) return { name, namespace: namespace || home };
  throw stall(
    'InvalidSpec',
    'spec.smtp.smtpSenderRef.name is missing. Name the SMTPSender; the mail keeps going as before.',
  );
}

export function senderFrom(name: Name, sender: SmtpSender | undefined): Sender {
  const { host, port, username, awsSecretsManagerPath } = sender?.status?.smtp ?? {};
  const waiting = (reason: string, lack: string): Problem =>
    waitFor(objectKey(SMTP_SENDER, name), reason, `${describe(SMTP_SENDER, name)} ${lack}.`);
  if (!sender)
    throw waiting('SenderMissing', 'does not exist. Create it, or correct spec.smtp.smtpSenderRef');
  if (!host || !username || !awsSecretsManagerPath)
    throw waiting(
      'SenderNotReady',
      'has no host, username and password path in status.smtp yet. See its conditions',
    );
  return {
    sourceSmtpSender: pathOf(name),
    domain: sender.spec?.domain,
    host,
    port: port || SUBMISSION_PORT,
    username,
    awsSecretsManagerPath,
    dkimVerified: sender.status?.dkim?.verified === true,
  };
}

export interface SenderReading {
  /** The values to use: the sender's own, or else its last good ones. */
  sender?: Sender;
  /** Why the sender's own could not be had. */
  missed?: ProblemFacts;
  /** What is wrong with `spec.smtp`. */
  fault?: ProblemFacts;
  exists: boolean;
  /** Why the Config's provider has not been shown to work. */
  unverified?: string;
}

export function readSender(seen: Observation): SenderReading {
  const name = senderNameOf(seen.stack);
  const { ready, ...recorded } = seen.object.status?.smtp ?? {};
  const lastGood = recorded.awsSecretsManagerPath ? recorded : undefined;
  const look = (): SmtpSender | undefined => seen.get({ type: SMTP_SENDER, ...name });
  const read = tried(() => senderFrom(name, look()));
  const [sender, missed] = [unlessProblem(read) ?? lastGood, problemIn(read)?.facts];
  const found = unlessProblem(tried(look));
  const declared = { domain: found?.spec?.domain, sourceSmtpSender: pathOf(name) };
  const fault = problemIn(tried(() => checkSmtpSpec(seen.stack, sender ?? declared)))?.facts;
  const config = unlessProblem(tried(() => seen.get(smtpConfigOf(seen.stack, seen.remote))));
  const verdict = config && conditionOf(config, VERIFIED);
  const unverified = verdict?.status === 'False' ? verdict.message : undefined;
  return { sender: fault ? (lastGood ?? sender) : sender, missed, fault, exists: !!found, unverified };
}

export function senderCondition({ sender, missed, unverified }: SenderReading): ConditionFacts {
  const name = `SMTPSender ${sender?.sourceSmtpSender}`;
  const kept = sender ? ` The last good values of ${name} stay in use.` : '';
  if (missed) return condition(false, missed.reason, missed.message + kept);
  if (unverified) return condition(false, 'SmtpUnverified', unverified);
  if (sender?.dkimVerified) return condition(true, 'Available', `Read ${name}.`);
  const message = `The DKIM of ${name} is not verified. Mail is sent, but may be refused or taken for spam.`;
  return condition(false, 'DkimUnverified', message);
}
