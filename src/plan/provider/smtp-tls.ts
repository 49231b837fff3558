import { isLocalHost } from '../../api/hosts.ts';
import { wait } from '../../api/problem.ts';
import type { TlsOffer } from '../../api/provider/kinds.ts';

const POLL_MS = 60_000;

const CAUSES = {
  untrusted: 'offers TLS with a certificate that the worker cannot verify',
  none: 'offers no TLS',
  unreachable: 'cannot be reached to see whether it offers TLS',
};

export interface TlsFacts {
  /** HOST:PORT. */
  host: string;
  offer: TlsOffer;
  hasPassword: boolean;
  /** Our provider for this host is in plaintext, and a guess could stop its mail. */
  plaintextInUse: boolean;
}

/** For a spec that leaves `tls` out: TLS wherever it is offered, and a password in plaintext only to a local host. */
export function chooseTls({ host, offer, hasPassword, plaintextInUse }: TlsFacts): boolean {
  if (offer === 'tls') return true;
  const local = isLocalHost(host.replace(/:\d+$/, ''));
  if (offer === 'unreachable' && !local && !plaintextInUse) return true;
  if (!hasPassword || (local && offer !== 'untrusted')) return false;
  throw wait(
    'SmtpTlsUnclear',
    `${host} ${CAUSES[offer]}, so nothing was changed. Set spec.forProvider.tls: true if TLS works from Zitadel, or false to allow plaintext.`,
    POLL_MS,
  );
}
