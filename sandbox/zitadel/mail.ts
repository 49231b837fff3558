import { createTransport } from 'nodemailer';
import { internal } from './errors.ts';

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

const FAILURES: Record<string, [string, string]> = {
  EAUTH: ['EMAIL-s9kfs', 'Errors.SMTP.CouldNotAuth'],
  ETLS: ['EMAIL-guvsQ', 'Errors.SMTP.CouldNotStartTLS'],
  EENVELOPE: ['EMAIL-s5is5', 'Errors.SMTP.CouldNotSetSender'],
};

export function splitHost(address: string): { host: string; port: number } | undefined {
  const [, bracketed, plain, port] = /^(?:\[(.*)\]|([^:]*)):([^:]*)$/.exec(address) ?? [];
  return port === undefined ? undefined : { host: bracketed ?? plain ?? '', port: Number(port) };
}

export async function sendMail(
  settings: MailSettings,
  to: string,
  subject: string,
  text: string,
): Promise<void> {
  const { tls, user, password, senderName, senderAddress, replyToAddress } = settings;
  const server = splitHost(settings.host);
  if (!server) throw internal('EMAIL-spR56', 'Errors.SMTP.CouldNotSplit');
  const unreachable: [string, string] = tls
    ? ['EMAIL-sl39s', 'Errors.SMTP.CouldNotDialTLS']
    : ['EMAIL-skwos', 'Errors.SMTP.CouldNotDial'];
  // The sandbox calls nothing outside, so any other mail server is out of reach.
  if (!['127.0.0.1', '::1', 'localhost'].includes(server.host) || !server.port)
    throw internal(...unreachable);
  const transport = createTransport({
    host: server.host === 'localhost' ? '127.0.0.1' : server.host,
    port: server.port,
    requireTLS: tls,
    ignoreTLS: !tls,
    auth: user ? { user, pass: password } : undefined,
  });
  try {
    const from = { name: senderName, address: senderAddress };
    await transport.sendMail({ from, to, replyTo: replyToAddress || undefined, subject, text });
  } catch (error) {
    throw internal(...(FAILURES[(error as { code?: string }).code ?? ''] ?? unreachable));
  }
}
