import { X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { retry, wait, type Problem } from '../../api/problem.ts';
import type { Endpoint } from './endpoint.ts';

const CLIENT_CERT = 'spec.tls.clientCertSecretRef';

function isAccepted(read: () => unknown): boolean {
  try {
    read();
    return true;
  } catch {
    return false;
  }
}

/** Node would trust nobody for a damaged authority, and blame the server. */
export function checkCertificates({ name, tls: { ca, cert, key } = {} }: Endpoint): void {
  if (ca !== undefined && !isAccepted(() => new X509Certificate(ca)))
    throw wait('InvalidCertificate', `spec.tls.caRef of ${name} leads to no PEM certificate. Correct it.`);
  if (cert !== undefined && !isAccepted(() => createSecureContext({ cert, key })))
    throw wait(
      'InvalidCertificate',
      `${CLIENT_CERT} of ${name} leads to no PEM certificate with its unencrypted key. Correct tls.crt and tls.key.`,
    );
}

const CLIENT_REFUSED = /ALERT_(CERTIFICATE|BAD_CERTIFICATE|UNKNOWN_CA|UNSUPPORTED_CERTIFICATE|DECRYPT_ERROR)/;
const CUT_OFF = /^(ECONNRESET|EPIPE|connection closed|connection refused)$/;

/** By Node's code, or the library's words. */
const FAULTS: [RegExp, string][] = [
  [/ALTNAME_INVALID/, 'has a certificate for another host than its URL names. Correct one of them'],
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)/, 'has a certificate that is out of date. Renew it'],
  [
    /SELF_SIGNED|^UNABLE_TO_(VERIFY|GET_ISSUER)|^CERT_|^INVALID_(CA|PURPOSE)/,
    'has a certificate that is not trusted. Name its authority in spec.tls.caRef',
  ],
  [
    /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/,
    'greets in plaintext. Remove spec.tls.handshakeFirst, or set handshake_first on the server',
  ],
  [
    /does not support 'tls'/,
    'offers no TLS. Turn it on there, or allow plaintext with a nats:// URL and no spec.tls',
  ],
  [/^ERR_(SSL|TLS)_/, 'fails the TLS handshake. See its log'],
];

/** Undefined unless TLS is at fault. `greeting` is the server's INFO line. */
export function tlsProblem(cause: string, { name, tls }: Endpoint, greeting = ''): Problem | undefined {
  // In TLS 1.3 the client has sent its login by then, and the reset which that earns often overtakes the alert.
  const isRefused =
    CLIENT_REFUSED.test(cause) || (CUT_OFF.test(cause) && /"tls_verify":\s*true/.test(greeting));
  const [, fault] = FAULTS.find(([sign]) => sign.test(cause)) ?? [];
  if (!isRefused) return fault ? retry('TlsFailed', `The server of ${name} ${fault}.`) : undefined;
  const what = tls?.cert
    ? `refuses the client certificate in ${CLIENT_CERT}. Use one that is in date, from an authority that it trusts`
    : `demands a client certificate. Name one in ${CLIENT_CERT}`;
  return retry('TlsFailed', `The server of ${name} ${what}.`);
}
