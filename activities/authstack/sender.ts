import { SMTP_SENDER } from '../../src/api/authstack/kinds.ts';
import type { Sender } from '../../src/api/authstack/status.schema.ts';
import { Problem, type ProblemFacts } from '../../src/api/problem.ts';
import { checkSmtpSpec, senderFrom, senderNameOf, type SmtpSender } from '../../src/plan/authstack/smtp.ts';
import type { Installation } from './sites.ts';

export interface SenderReading {
  /** The values to use: the sender's own, or else its last good ones. */
  sender?: Sender;
  /** Why the sender's own could not be had. */
  missed?: ProblemFacts;
  /** What is wrong with `spec.smtp`. */
  fault?: ProblemFacts;
}

function factsOf(error: unknown): ProblemFacts {
  if (error instanceof Problem) return error.facts;
  throw error;
}

export async function readSender({ kube, stack, object }: Installation): Promise<SenderReading> {
  const name = senderNameOf(stack);
  const { ready, ...recorded } = object.status?.smtp ?? {};
  const lastGood = recorded.awsSecretsManagerPath ? recorded : undefined;
  const reading: SenderReading = await kube
    .get<SmtpSender>(SMTP_SENDER, name)
    .then((found) => ({ sender: senderFrom(name, found) }))
    .catch((error: unknown) => ({ sender: lastGood, missed: factsOf(error) }));
  try {
    checkSmtpSpec(stack, reading.sender);
    return reading;
  } catch (error) {
    return { ...reading, sender: lastGood ?? reading.sender, fault: factsOf(error) };
  }
}
