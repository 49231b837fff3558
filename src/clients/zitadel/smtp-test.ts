import { Status } from 'nice-grpc';
import type { TestResult } from '../../api/provider/steps.ts';
import { CALL_TIMEOUT_MS } from './endpoint.ts';
import { ZitadelError } from './errors.ts';

const RESULTS: Partial<Record<string, TestResult>> = {
  'EMAIL-skwos': 'noConnection',
  'EMAIL-sl39s': 'noConnection',
  'EMAIL-skwi4': 'noConnection',
  'EMAIL-guvsQ': 'tlsFailed',
  'EMAIL-s9kfs': 'refused',
  'EMAIL-s5is5': 'senderRefused',
  'EMAIL-s6is6': 'recipientRefused',
};
/** The mail server's reply to the mail itself, which Zitadel hands on with no ID. */
const SMTP_REPLY = / failed: [45]\d\d /;
/** Zitadel waits for a silent mail server until the call's time is up. */
const HUNG_MS = 0.9 * CALL_TIMEOUT_MS;

async function resultOf(send: () => Promise<unknown>): Promise<TestResult> {
  const began = Date.now();
  try {
    await send();
    return 'sent';
  } catch (error) {
    if (!(error instanceof ZitadelError)) throw error;
    const { id = '', code, message } = error;
    const known = RESULTS[id];
    if (known) return known;
    if (code === Status.UNKNOWN && SMTP_REPLY.test(message)) return 'mailRefused';
    if (code === Status.UNIMPLEMENTED || code === Status.INVALID_ARGUMENT) return 'untested';
    if (Date.now() - began > HUNG_MS) return 'noConnection';
    throw error;
  }
}

/** Has Zitadel send one test mail, to the first of the recipients that the mail server takes. */
export async function sendTestMail(
  recipients: string[],
  send: (receiverAddress: string) => Promise<unknown>,
): Promise<TestResult> {
  let refused = false;
  for (const recipient of recipients) {
    const result = await resultOf(() => send(recipient));
    if (result === 'recipientRefused') refused = true;
    else if (result !== 'untested') return result;
  }
  return refused ? 'recipientRefused' : 'untested';
}
