// Whether SMTP settings have been shown to work, by the worker's login and by Zitadel's test mail.
import type { Findings, Plan } from '../../api/plan.ts';
import { wait } from '../../api/problem.ts';
import { VERIFIED } from '../../api/provider/kinds.ts';
import type { SmtpConfig } from '../../api/provider/schema.ts';
import type {
  LoginResult,
  SmtpChange,
  SmtpProvider,
  SmtpSettings,
  TestResult,
} from '../../api/provider/steps.ts';
import { conditionOf } from '../../api/resource.ts';
import type { ConditionFacts } from '../../api/run.ts';
import { condition } from '../conditions.ts';
import { event, mergeFindings } from '../plan.ts';
import { inZitadel } from './config-use.ts';
import { isAsWanted, sameName } from './smtp.ts';

// The mail server may take a while to learn a new password, and would not like being hammered.
const FAILED_POLL_MS = 30_000;
// Where each try is a mail, or a failed login to the account that sends now.
const COSTLY_POLL_MS = 900_000;
const UNVERIFIED = 'Unverified';
// Both sides have been let in, or Zitadel alone.
const TEST_MAIL_SENT = 'TestMailSent';
const ZITADEL_ACCEPTED = 'ZitadelAccepted';

export interface Evidence {
  login: LoginResult;
  /** Absent where Zitadel was not asked. */
  test?: TestResult;
}

export function changeTo(wanted: SmtpSettings, sending?: SmtpSettings): SmtpChange {
  if (!sending) return 'first';
  const same = (['tls', 'user', 'senderAddress'] as const).every((field) => sending[field] === wanted[field]);
  return same && sameName(sending.host, wanted.host) ? 'sameAccount' : 'otherAccount';
}

/**
 * Zitadel has its own network and trusted authorities, so the worker's login is enough only for the account in use. A mail
 * server may also take logins from some addresses only.
 */
export const needsTest = (change: SmtpChange, login: LoginResult): boolean =>
  change !== 'inactive' &&
  (login === 'accepted' ? change !== 'sameAccount' : login !== 'noTls' && login !== 'needsTls');

/** A sender often has no mailbox, and every mail domain must have a postmaster. */
export const testRecipientsOf = ({ senderAddress, replyToAddress }: SmtpSettings): string[] =>
  [...new Set([senderAddress, replyToAddress, senderAddress.replace(/^.*@/, 'postmaster@')])].filter(Boolean);

type Failure = [reason: string, message: string];

function failureOf(wanted: SmtpSettings, { login, test }: Evidence): Failure | undefined {
  const { host, user, tls, senderAddress } = wanted;
  const refused = `${host} refuses the password for ${user || 'an empty user name'}. Correct the user or the password.`;
  const distrusted = `TLS fails at ${host}: Zitadel cannot verify its certificate, or is offered no TLS. Correct the host or the certificate, or set tls: false to allow plaintext.`;
  const away = `Zitadel cannot reach ${host}${tls ? ', or cannot verify its certificate' : ''}, so the settings are unverified. Check the host, the port, tls and Zitadel's egress.`;
  const failures: Partial<Record<LoginResult | TestResult, Failure>> = {
    refused: ['SmtpLoginRefused', refused],
    noTls: [
      'SmtpTlsFailed',
      `TLS fails at ${host}, which offers none. Name a port that does, or set tls: false to allow plaintext.`,
    ],
    needsTls: ['SmtpTlsFailed', `${host} takes no login without TLS. Set tls: true.`],
    tlsFailed: ['SmtpTlsFailed', distrusted],
    // With implicit TLS, Zitadel has one error for a closed port and a bad certificate.
    noConnection: login === 'untrusted' ? ['SmtpTlsFailed', distrusted] : ['SmtpUnreachable', away],
    senderRefused: [
      'SmtpMailRefused',
      `${host} refuses mail from ${senderAddress}. Correct the sender, or give a login that may send as it.`,
    ],
    recipientRefused: [
      'SmtpMailRefused',
      `${host} refuses a test mail to each of ${testRecipientsOf(wanted).join(', ')}. Check that it relays mail from ${senderAddress}, or set replyToAddress to a mailbox that exists.`,
    ],
    mailRefused: [
      'SmtpMailRefused',
      `${host} refuses Zitadel's test mail from ${senderAddress}. See the mail server's log, and whether it has verified that sender.`,
    ],
  };
  return failures[test && test !== 'untested' ? test : login];
}

function verdictOn(wanted: SmtpSettings, evidence: Evidence): ConditionFacts {
  const [{ host }, { login, test }] = [wanted, evidence];
  const failure = failureOf(wanted, evidence);
  if (failure) return condition(false, ...failure);
  const reason = login === 'accepted' ? TEST_MAIL_SENT : ZITADEL_ACCEPTED;
  if (test === 'sent') return condition(true, reason, `${host} accepted a test mail from Zitadel.`);
  if (login === 'accepted') return condition(true, 'WorkerAccepted', `${host} let the worker in.`);
  const cause = login === 'untrusted' ? 'verify the certificate of' : 'reach';
  const message = `The settings are unverified: the worker cannot ${cause} ${host}, and Zitadel has not tested them. Send a test mail from Zitadel's console.`;
  return condition(false, UNVERIFIED, message);
}

/** Throws unless the switch may go on. */
export function requireWorking(wanted: SmtpSettings, change: SmtpChange, evidence: Evidence): Findings {
  // Zitadel names a recipient only after its login, which is all that is new here.
  const loggedIn = (change === 'sameAccount' || change === 'none') && evidence.test === 'recipientRefused';
  const verdict = loggedIn
    ? condition(true, ZITADEL_ACCEPTED, `${wanted.host} let Zitadel in.`)
    : verdictOn(wanted, evidence);
  const { status, reason, message = '' } = verdict;
  const found = { conditions: { [VERIFIED]: verdict } };
  if (status === 'True') return found;

  const replaces = change === 'sameAccount' || change === 'otherAccount';
  const isCostly = reason === 'SmtpMailRefused' || (change === 'none' && reason === 'SmtpLoginRefused');
  const pollMs = isCostly ? COSTLY_POLL_MS : FAILED_POLL_MS;
  if (reason !== UNVERIFIED)
    throw wait(reason, replaces ? `${message} The active provider stays.` : message, pollMs);
  if (!replaces) return mergeFindings(found, event('Normal', 'LoginNotTried', message));
  const held = `Neither the worker nor Zitadel can test ${wanted.host}, so the settings are unverified and the active provider stays. To switch all the same, deactivate it in Zitadel.`;
  throw wait('SmtpUnverified', held, FAILED_POLL_MS);
}

export const inPlaceAmong = (providers: SmtpProvider[], wanted: SmtpSettings): SmtpProvider | undefined =>
  providers.find((provider) => provider.ours && isAsWanted(provider, wanted));

/** For a provider that is in place. Zitadel's test is a mail, so it is made only when there is a doubt. */
export function planVerification(config: SmtpConfig, provider: SmtpProvider, login: LoginResult): Plan {
  const [found, last] = [verdictOn(provider, { login }), conditionOf(config, VERIFIED)];
  const hasFailed = last?.status === 'False' && last.reason !== UNVERIFIED;
  if (login === 'accepted' && !hasFailed)
    return last?.reason === TEST_MAIL_SENT ? {} : { now: { conditions: { [VERIFIED]: found } } };
  const nothingNew = last?.reason === UNVERIFIED && found.reason === UNVERIFIED;
  if (nothingNew || last?.reason === ZITADEL_ACCEPTED) return {};

  const { id, active: _active, ours: _ours, ...wanted } = provider;
  const doubt = condition(
    false,
    'TestNotPassed',
    `The provider for ${wanted.host} has not passed its last test.`,
  );
  const test = {
    ...inZitadel('create', `test mail through SMTP provider ${id}`, `Have Zitadel test provider ${id}`),
    activity: 'testSmtpProvider',
    args: { via: config.spec.providerConfigRef, wanted, change: 'none', id, login },
  };
  return { steps: [test], now: { conditions: { [VERIFIED]: doubt } } };
}
