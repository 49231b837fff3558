import type { Sender } from '../../api/authstack/status.schema.ts';
import { digest } from '../../api/fingerprint.ts';
import { stall } from '../../api/problem.ts';
import { PROVIDER_CONFIG, SMTP_CONFIG } from '../../api/provider/kinds.ts';
import { checkHeaderField, checkSenderName } from '../provider/smtp.ts';
import type { Child } from './children.ts';
import { providerConfigFields } from './credentials.ts';
import { clusterStore, credentialsFromStore, externalSecret } from './external-secrets.ts';
import { atHome, onTarget, type Located, type Place } from './observation.ts';
import { DEFAULT_STORE, type Stack } from './stack.ts';
import type { RemoteRef } from './stores.ts';

/** Any changed annotation makes External Secrets fetch again. */
const LOGIN = 'authloom.io/smtp-login';
const PASSWORD_KEY = 'smtp-password';
/** The Config rests while its Secret changes, so that no server gets another login's password. Both providers obey it. */
export const SWITCHING = { 'crossplane.io/paused': 'true', 'authloom.io/awaits-password': 'true' };

export function checkSmtpSpec({ spec: { smtp } }: Stack, sender?: Sender): void {
  const { fromAddress, fromName, replyToAddress } = smtp ?? {};
  if (!fromAddress)
    throw stall('InvalidSpec', 'spec.smtp.fromAddress is missing. Set it; the mail keeps going as before.');
  checkHeaderField('spec.smtp.fromAddress', fromAddress, { address: true });
  checkHeaderField('spec.smtp.replyToAddress', replyToAddress, { address: true });
  checkSenderName('spec.smtp.fromName', fromName);

  const domain = sender?.domain?.toLowerCase().replace(/\.$/, '');
  const from = fromAddress.slice(fromAddress.indexOf('@') + 1).toLowerCase();
  if (!domain || from === domain || from.endsWith(`.${domain}`)) return;
  throw stall(
    'InvalidSpec',
    `spec.smtp.fromAddress is not on ${domain}, the domain of SMTPSender ${sender?.sourceSmtpSender}, or under it. Correct it; the mail keeps going as before.`,
  );
}

/** Beside Zitadel, unless that is in a cluster where the provider's kinds are not watched. */
export const smtpPlaceOf = (stack: Stack, remote: boolean): Place =>
  remote ? atHome(stack) : onTarget(stack);

export const smtpConfigOf = (stack: Stack, remote: boolean): Located => ({
  type: SMTP_CONFIG,
  name: `${stack.name}-smtp`,
  ...smtpPlaceOf(stack, remote),
});

export interface SmtpFacts {
  /** Its last good values, if it has ever had any. */
  sender?: Sender;
  /** False while the spec has a fault that the Config must not get. */
  sound: boolean;
  remote: boolean;
  /** The password Secret does not go with the sender's login yet. */
  switching?: boolean;
  pat: RemoteRef;
  ca?: string;
}

/** The first three follow intent alone. The Config needs a sender, and nothing else. */
export function smtpChildren(
  stack: Stack,
  { sender, sound, remote, switching, pat, ca }: SmtpFacts,
): Child[] {
  const { smtp, domain, managementPolicies } = stack.spec;
  if (!smtp?.enabled) return [];
  const place = smtpPlaceOf(stack, remote);
  const config = smtpConfigOf(stack, remote);
  const { name } = config;
  // Several stacks with remote targets may share one namespace.
  const prefix = remote ? stack.release : 'zitadel';

  const password: Child = {
    ...externalSecret(smtp.smtpSecretName || `${prefix}-smtp`, place, {
      store: clusterStore(smtp.secretStoreName || DEFAULT_STORE),
      data: { [PASSWORD_KEY]: { key: sender?.awsSecretsManagerPath ?? '' } },
    }),
    // A new login comes with a new password, often at the same path.
    annotations: { [LOGIN]: digest([sender?.host, sender?.port, sender?.username]) },
    createOnly: !sender,
  };
  const credentials = credentialsFromStore(stack, `${prefix}-smtp-credentials`, place, { pat, ca });
  const providerConfig = { type: PROVIDER_CONFIG, name, ...place, fields: providerConfigFields(credentials) };
  const wiring = [password, credentials, providerConfig];
  if (!sender || !sound) return wiring;

  const forProvider = {
    host: `${sender.host}:${sender.port}`,
    user: sender.username,
    passwordSecretRef: { name: password.name, key: PASSWORD_KEY },
    senderAddress: smtp.fromAddress,
    senderName: smtp.fromName || domain,
    replyToAddress: smtp.replyToAddress || undefined,
    tls: smtp.tls,
    setActive: smtp.setActive,
  };
  const spec = { managementPolicies, providerConfigRef: { name, kind: PROVIDER_CONFIG.kind }, forProvider };
  const pause = switching && { first: true, annotations: SWITCHING };
  return [...wiring, { ...config, fields: { spec }, unpoliced: true, ...pause }];
}
