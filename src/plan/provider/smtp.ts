// An SMTP provider's settings: what the spec asks for, and how a provider differs from that.
import type { Change } from '../../api/plan.ts';
import { stall } from '../../api/problem.ts';
import { MARK, allows } from '../../api/provider/kinds.ts';
import type { SmtpConfig, SmtpParameters } from '../../api/provider/schema.ts';
import type { SmtpSettings } from '../../api/provider/steps.ts';
import { changesOf } from '../plan.ts';
import { parametersOf } from './config-use.ts';

const REQUIRED = ['host', 'senderAddress', 'senderName'] as const;
const FIELD_LIMIT = 200;
const DESCRIPTION_LIMIT = 150;
export const ADDRESS = /^[^\s@<>,;"()\\:[\]]+@[^\s@<>,;"()\\]+$/;
const QUOTED = /^"([^"\\]|\\.)*"$/;

export const sameName = (one: string, other: string): boolean => one.toLowerCase() === other.toLowerCase();

/** Zitadel encodes a name that is not ASCII, and puts any other into the From header as it is. */
export function displayName(name: string): string {
  const isSound = /[^ -~]/.test(name) || QUOTED.test(name) || !/[()<>[\]:;@\\,"]|^ *\./.test(name);
  return isSound ? name : `"${name.replace(/["\\]/g, '\\$&')}"`;
}

export const mayWrite = ({ spec }: SmtpConfig): boolean =>
  allows(spec.managementPolicies, 'Create') || allows(spec.managementPolicies, 'Update');

/** Refuses what cannot go into a mail header as it is. `field` is the name that the user wrote. */
export function checkHeaderField(field: string, value: string | undefined, { address = false } = {}): void {
  const refuse = (cause: string): never => {
    throw stall('InvalidSpec', `${field} ${cause}. Correct it; the mail keeps going as before.`);
  };
  if (!value) return;
  if (/[\p{Cc}\u2028\u2029]/u.test(value)) refuse('contains a line break or another control character');
  if ([...value].length > FIELD_LIMIT) refuse(`is longer than ${FIELD_LIMIT} characters`);
  if (address && !ADDRESS.test(value)) refuse('is not a plain address such as no-reply@example.com');
}

export function checkSenderName(field: string, name = ''): void {
  checkHeaderField(field, name);
  checkHeaderField(`${field} in the quotes that it needs`, displayName(name));
}

export function checkSmtpParameters(parameters: SmtpParameters): void {
  const { host, user, senderAddress, senderName, replyToAddress } = parameters;
  const missing = REQUIRED.find((field) => !parameters[field]?.trim());
  if (missing) throw stall('InvalidSpec', `spec.forProvider.${missing} is empty. Set it.`);
  if (!/^(\[[0-9a-fA-F:]+]|[\w.-]+):\d{1,5}$/.test(host ?? '') || !URL.canParse(`smtp://${host}`))
    throw stall('InvalidSpec', 'spec.forProvider.host is not HOST:PORT. Correct it.');
  checkHeaderField('spec.forProvider.senderAddress', senderAddress, { address: true });
  checkHeaderField('spec.forProvider.replyToAddress', replyToAddress, { address: true });
  checkSenderName('spec.forProvider.senderName', senderName);
  checkHeaderField('spec.forProvider.user', user);
}

export const isAsWanted = (one: SmtpSettings, wanted: SmtpSettings): boolean =>
  !changesOf(wanted, one).length;

/** `tls` is for a spec that leaves it out. */
export function settingsOf(config: SmtpConfig, { mark, tls }: { mark: string; tls: boolean }): SmtpSettings {
  const asked = parametersOf(config);
  const { host = '', user = '', senderAddress = '', replyToAddress = '' } = asked;
  const senderName = displayName(asked.senderName ?? '');
  const description = `${[...(asked.description ?? '')].slice(0, DESCRIPTION_LIMIT).join('')} ${mark}`.trim();
  return { host, user, senderAddress, senderName, replyToAddress, tls: asked.tls ?? tls, description };
}

/** In the spec's terms. The mark stands for the password, which is named and never shown. */
export function smtpChanges(wanted: SmtpSettings, provider?: SmtpSettings): Change[] {
  const fieldsOf = ({ description, ...rest }: SmtpSettings): Record<string, unknown> => ({
    ...rest,
    description: description.replace(MARK, ''),
    password: MARK.exec(description)?.[2],
  });
  const changes = changesOf(fieldsOf(wanted), provider ? fieldsOf(provider) : {});
  return provider ? changes : changes.filter(({ to }) => to !== '');
}
