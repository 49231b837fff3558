import { isLocalHost } from '../../api/hosts.ts';
import { wait } from '../../api/problem.ts';
import type { SmtpConfig } from '../../api/provider/schema.ts';
import type { SmtpProvider, TlsOffer } from '../../api/provider/steps.ts';
import { OUTSIDE_POLL_MS, parametersOf } from './config-use.ts';
import { mayWrite, sameName } from './smtp.ts';

const CAUSES = {
  untrusted: 'offers TLS with a certificate that the worker cannot verify',
  none: 'offers no TLS',
  unreachable: 'cannot be reached to see whether it offers TLS',
};

/** `plaintextInUse`: our provider for this HOST:PORT is in plaintext, and a guess could stop its mail. */
type Question = { host: string; plaintextInUse: boolean };
type TlsFacts = Question & { offer: TlsOffer; hasPassword: boolean };

/** Undefined where the mail server need not be asked. Once our provider for a host has TLS, no later look takes it away. */
export function openTlsQuestion(config: SmtpConfig, providers: SmtpProvider[]): Question | undefined {
  const { host = '', tls } = parametersOf(config);
  const inUse = providers.filter((provider) => provider.ours && sameName(provider.host, host));
  if (tls !== undefined || !mayWrite(config) || inUse.some((provider) => provider.tls)) return undefined;
  return { host, plaintextInUse: inUse.length > 0 };
}

/** For a spec that leaves `tls` out: TLS wherever it is offered, and a password in plaintext only to a local host. */
export function chooseTls({ host, offer, hasPassword, plaintextInUse }: TlsFacts): boolean {
  if (offer === 'tls') return true;
  const local = isLocalHost(host.replace(/:\d+$/, ''));
  if (offer === 'unreachable' && !local && !plaintextInUse) return true;
  if (!hasPassword || (local && offer !== 'untrusted')) return false;
  const message = `${host} ${CAUSES[offer]}, so nothing was changed. Set spec.forProvider.tls: true if TLS works from Zitadel, or false to allow plaintext.`;
  throw wait('SmtpTlsUnclear', message, OUTSIDE_POLL_MS);
}
