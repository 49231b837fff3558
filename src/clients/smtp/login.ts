import { createTransport } from 'nodemailer';

const TIMEOUT_MS = 4000;

export type LoginResult = 'accepted' | 'refused' | 'unreachable';

export interface Login {
  /** HOST:PORT. */
  host: string;
  tls: boolean;
  user: string;
  password: string;
}

async function tryLogin({ host, user, password }: Login, security: object): Promise<LoginResult> {
  const { hostname, port } = new URL(`smtp://${host}`);
  const transport = createTransport({
    host: hostname.replace(/^\[|]$/g, ''),
    port: Number(port),
    auth: { user, pass: password },
    connectionTimeout: TIMEOUT_MS,
    greetingTimeout: TIMEOUT_MS,
    socketTimeout: TIMEOUT_MS,
    dnsTimeout: TIMEOUT_MS,
    ...security,
  });
  try {
    await transport.verify();
    return 'accepted';
  } catch (error) {
    // Only a permanent refusal of the login says anything about the credentials.
    const { code, responseCode = 0 } = error as { code?: string; responseCode?: number };
    return code === 'EAUTH' && responseCode >= 500 ? 'refused' : 'unreachable';
  } finally {
    transport.close();
  }
}

/** Logs in as Zitadel would, and sends nothing. With `tls`, the password never travels in plaintext. */
export async function checkLogin(login: Login): Promise<LoginResult> {
  if (!login.tls) return tryLogin(login, { secure: false, ignoreTLS: true });
  const direct = await tryLogin(login, { secure: true });
  return direct === 'unreachable' ? tryLogin(login, { secure: false, requireTLS: true }) : direct;
}
