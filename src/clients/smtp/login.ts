import { Socket } from 'node:net';
import { createTransport } from 'nodemailer';
import { messageOf, wait } from '../../api/problem.ts';
import type { TlsOffer } from '../../api/provider/steps.ts';
import { callServer } from '../servers.ts';
import { throwIfAborted, withDeadline } from '../step.ts';

const TIMEOUT_MS = 4000;

export type LoginResult = 'accepted' | 'refused' | 'unreachable';

export interface Login {
  /** HOST:PORT. */
  host: string;
  tls: boolean;
  user: string;
  password: string;
}

async function tryLogin({ host, user, password }: Partial<Login>, security: object): Promise<LoginResult> {
  const { hostname, port } = new URL(`smtp://${host}`);
  const verify = (signal: AbortSignal): Promise<true> =>
    createTransport({
      host: hostname.replace(/^\[|]$/g, ''),
      port: Number(port),
      auth: user ? { user, pass: password } : undefined,
      socket: new Socket({ signal }).on('error', () => undefined),
      connectionTimeout: TIMEOUT_MS,
      greetingTimeout: TIMEOUT_MS,
      socketTimeout: TIMEOUT_MS,
      dnsTimeout: TIMEOUT_MS,
      ...security,
    }).verify();
  try {
    await withDeadline(3 * TIMEOUT_MS, verify);
    return 'accepted';
  } catch (error) {
    throwIfAborted();
    // Only a permanent refusal of the login says anything about the credentials.
    const { code, responseCode = 0 } = error as { code?: string; responseCode?: number };
    return code === 'EAUTH' && responseCode >= 500 ? 'refused' : 'unreachable';
  }
}

const PLAINTEXT = { secure: false, ignoreTLS: true };

async function tryWithTls(login: Partial<Login>, tls: object = {}): Promise<LoginResult> {
  const direct = await tryLogin(login, { secure: true, tls });
  return direct === 'unreachable' ? tryLogin(login, { secure: false, requireTLS: true, tls }) : direct;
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
  if ((await tryWithTls({ host }, { rejectUnauthorized: false })) === 'accepted')
    return (await tryWithTls({ host })) === 'accepted' ? 'tls' : 'untrusted';
  return (await tryLogin({ host }, PLAINTEXT)) === 'accepted' ? 'none' : 'unreachable';
}
