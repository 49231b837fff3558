import { createTransport } from 'nodemailer';
import type { SMTPConnectionCustomAuthContext as AuthContext } from 'nodemailer/lib/smtp-connection';
import { internal, unknown } from './errors.ts';

export interface MailSettings {
  senderAddress: string;
  senderName: string;
  replyToAddress: string;
  /** host:port */
  host: string;
  tls: boolean;
  user: string;
  password: string;
}

const LOOPBACK = ['127.0.0.1', '::1', 'localhost'];

export function splitHost(address: string): { host: string; port: number } | undefined {
  const [, bracketed, plain, port] = /^(?:\[(.*)\]|([^:]*)):([^:]*)$/.exec(address) ?? [];
  return port === undefined ? undefined : { host: bracketed ?? plain ?? '', port: Number(port) };
}

const base64 = (text: string): string => Buffer.from(text).toString('base64');

/** As in Zitadel, a name in ASCII is not quoted, whatever it holds. */
function textOf(settings: MailSettings, to: string, subject: string, body: string): string {
  const { senderName, senderAddress, replyToAddress } = settings;
  const name = /[^\t -~]/.test(senderName) ? `=?UTF-8?b?${base64(senderName)}?=` : senderName;
  const replyTo = replyToAddress ? [`Reply-to: ${replyToAddress}`] : [];
  const head = [`From: ${name} <${senderAddress}>`, ...replyTo, `To: ${to}`, `Subject: ${subject}`];
  return [...head, '', body].join('\r\n');
}

/** As in Zitadel, it does not matter whether the server offers a login. */
function authOf({ user, password }: MailSettings): object {
  async function logIn(server: AuthContext): Promise<void> {
    const lines = server.authMethods.includes('PLAIN')
      ? [`AUTH PLAIN ${base64(`\0${user}\0${password}`)}`]
      : ['AUTH LOGIN', base64(user), base64(password)];
    for (const line of lines)
      if (!/^[23]/.test((await server.sendCommand(line)).response)) throw new Error('Refused');
  }
  const auth = { type: 'custom', method: 'ZITADEL' };
  return user || password ? { forceAuth: true, auth, customAuth: { ZITADEL: logIn } } : {};
}

/** Undefined where the connection itself failed. */
function refusalOf(error: unknown): Error | undefined {
  const { code, command, response = '' } = error as Record<string, string | undefined>;
  if (code === 'EAUTH') return internal('EMAIL-s9kfs', 'Errors.SMTP.CouldNotAuth');
  if (command === 'MAIL FROM') return internal('EMAIL-s5is5', 'Errors.SMTP.CouldNotSetSender');
  if (command === 'RCPT TO') return internal('EMAIL-s6is6', 'Errors.SMTP.CouldNotSetRecipient');
  return command === 'DATA' ? unknown('', response) : undefined;
}

export async function sendMail(
  settings: MailSettings,
  to: string,
  subject: string,
  text: string,
): Promise<void> {
  const server = splitHost(settings.host);
  if (!server) throw internal('EMAIL-spR56', 'Errors.SMTP.CouldNotSplit');
  const unreachable = settings.tls
    ? internal('EMAIL-sl39s', 'Errors.SMTP.CouldNotDialTLS')
    : internal('EMAIL-skwos', 'Errors.SMTP.CouldNotDial');
  // The sandbox calls nothing outside, so any other mail server is out of reach.
  if (!LOOPBACK.includes(server.host) || !server.port) throw unreachable;

  const address = { ...server, host: server.host === 'localhost' ? '127.0.0.1' : server.host };
  const mail = { envelope: { from: settings.senderAddress, to }, raw: textOf(settings, to, subject, text) };
  const send = (security: object): Promise<unknown> =>
    createTransport({ name: 'localhost', ...address, ...authOf(settings), ...security }).sendMail(mail);
  try {
    await send(settings.tls ? { secure: true } : { secure: false, ignoreTLS: true });
  } catch (error) {
    // Zitadel turns to STARTTLS only when the server greets in plaintext.
    if (!settings.tls || !String(error).includes('wrong version number'))
      throw refusalOf(error) ?? unreachable;
    await send({ secure: false, requireTLS: true }).catch((later: unknown) => {
      throw refusalOf(later) ?? internal('EMAIL-guvsQ', 'Errors.SMTP.CouldNotStartTLS');
    });
  }
}
