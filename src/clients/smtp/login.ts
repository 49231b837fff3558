import { Socket } from 'node:net';
import { createTransport } from 'nodemailer';
import type { SMTPConnectionCustomAuthContext as AuthContext } from 'nodemailer/lib/smtp-connection';
import { messageOf, wait } from '../../api/problem.ts';
import type { LoginResult, TlsOffer } from '../../api/provider/steps.ts';
import { callServer } from '../servers.ts';
import { throwIfAborted, withDeadline } from '../step.ts';

const TIMEOUT_MS = 4000;

const [AUTHENTICATED, GO_ON] = [235, 334];
const TLS_FIRST = [530, 538];

export interface Login {
  /** HOST:PORT. */
  host: string;
  tls: boolean;
  user: string;
  password: string;
}

/** As Zitadel does: with either half of a login, also where the server offers none, and only by PLAIN or LOGIN. */
function authOf({ user = '', password = '' }: Partial<Login>): object {
  if (!user && !password) return {};
  const encoded = (text: string): string => Buffer.from(text).toString('base64');
  async function logIn(server: AuthContext): Promise<void> {
    const lines = server.authMethods.includes('PLAIN')
      ? [`AUTH PLAIN ${encoded(`\0${user}\0${password}`)}`]
      : ['AUTH LOGIN', encoded(user), encoded(password)];
    for (const line of lines) {
      const status = Number.parseInt((await server.sendCommand(line)).response);
      if (status === AUTHENTICATED) return;
      if (status !== GO_ON) break;
    }
    throw new Error('The login failed');
  }
  return { forceAuth: true, auth: { type: 'custom', method: 'OURS' }, customAuth: { OURS: logIn } };
}

function resultOf(error: unknown, { inPlaintext }: { inPlaintext: boolean }): LoginResult {
  const {
    code,
    command,
    responseCode = 0,
  } = error as { code?: string; command?: string; responseCode?: number };
  if (code === 'EAUTH' && inPlaintext && TLS_FIRST.includes(responseCode)) return 'needsTls';
  // Only a permanent refusal says anything about the settings.
  if (code === 'EAUTH' && responseCode >= 500) return 'refused';
  if (command === 'STARTTLS' && responseCode >= 500) return 'noTls';
  // Nodemailer puts a code of its own in place of Node's.
  return !responseCode && /certificate/i.test(messageOf(error)) ? 'untrusted' : 'unreachable';
}

const PLAINTEXT = { secure: false, ignoreTLS: true };

async function tryLogin(login: Partial<Login>, security: object): Promise<LoginResult> {
  const { hostname, port } = new URL(`smtp://${login.host}`);
  const verify = (signal: AbortSignal): Promise<true> =>
    createTransport({
      host: hostname.replace(/^\[|]$/g, ''),
      port: Number(port),
      socket: new Socket({ signal }).on('error', () => undefined),
      connectionTimeout: TIMEOUT_MS,
      greetingTimeout: TIMEOUT_MS,
      socketTimeout: TIMEOUT_MS,
      dnsTimeout: TIMEOUT_MS,
      ...authOf(login),
      ...security,
    }).verify();
  try {
    await withDeadline(3 * TIMEOUT_MS, verify);
    return 'accepted';
  } catch (error) {
    throwIfAborted();
    return resultOf(error, { inPlaintext: security === PLAINTEXT });
  }
}

async function tryWithTls(login: Partial<Login>): Promise<LoginResult> {
  const direct = await tryLogin(login, { secure: true });
  return direct === 'unreachable' ? tryLogin(login, { secure: false, requireTLS: true }) : direct;
}

/** Zitadel may reach a server that the worker cannot, so silence is an answer here, and only a full share is waited for. */
const inShareOf = <T>(host: string, work: () => Promise<T>): Promise<T> =>
  callServer(
    {
      key: `smtp ${host}`,
      probe: async () => undefined,
      isUnanswered: () => false,
      problemOf: (error) =>
        wait('MailServerBusy', `The mail server ${host} is slow or silent: ${messageOf(error)}.`),
    },
    work,
  );

/** Logs in as Zitadel would, and sends nothing. With `tls`, the password never travels in plaintext. */
export const checkLogin = (login: Login): Promise<LoginResult> =>
  inShareOf(login.host, () => (login.tls ? tryWithTls(login) : tryLogin(login, PLAINTEXT)));

/** Greets the server with no login. */
export const tlsOfferOf = (host: string): Promise<TlsOffer> => inShareOf(host, () => greet(host));

async function greet(host: string): Promise<TlsOffer> {
  const secured = await tryWithTls({ host });
  if (secured === 'accepted') return 'tls';
  if (secured === 'untrusted') return secured;
  return (await tryLogin({ host }, PLAINTEXT)) === 'accepted' ? 'none' : 'unreachable';
}
