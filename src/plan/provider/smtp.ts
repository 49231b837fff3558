import { ADOPT } from '../../api/kind.ts';
import { stall, wait, type ProblemFacts } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import type { SmtpParameters } from '../../api/provider/schema.ts';

/** Zitadel's state of the provider that sends. */
export const ACTIVE = 1;

/** The provider that someone else had made active, which is active again once ours is deleted. */
export const DISPLACED = 'authloom.io/displaced-provider';

const FIELD_LIMIT = 200;
const OUTSIDE_POLL_MS = 60_000;
const MARK = / ?\[authloom (\w+) (\w+)]$/;
export const ADDRESS = /^[^\s@<>,;"]+@[^\s@<>,;"]+$/;

/** Only the end counts: the rest of a description is the user's text. */
export const ownerIn = (description: string): string | undefined => MARK.exec(description)?.[1];

export interface SmtpSettings {
  host: string;
  user: string;
  senderAddress: string;
  senderName: string;
  replyToAddress: string;
  tls: boolean;
  /** Ends in a mark of its owner and its password, since Zitadel shows no password and takes no chosen ID. */
  description: string;
}

export interface SmtpProvider extends SmtpSettings {
  id: string;
  active: boolean;
  /** Made or adopted by this object. */
  ours: boolean;
  /** Someone else's, which the external name points to. */
  found?: boolean;
}

export interface SmtpObservation {
  wanted: SmtpSettings;
  setActive: boolean;
  providers: SmtpProvider[];
  policies: string[];
  /** As the object's annotation has it. */
  displaced?: string;
  /** Another Config, whose provider is active and is meant to be. */
  activeFor?: string;
}

/** The namespace may not use its ClusterProviderConfig. What it had set up through that one is to go. */
export interface SmtpRefusal {
  refusal: ProblemFacts;
  cleanup: SmtpCleanup;
}

export interface SmtpCleanup extends Pick<SmtpObservation, 'providers' | 'displaced'> {
  serverRemoved?: boolean;
}

export interface SmtpPlan {
  /** Ours, and as wanted. If absent, one is to be added. */
  keep?: SmtpProvider;
  activate: boolean;
  /** The one that sends the mail now. */
  active?: SmtpProvider;
  obsolete: SmtpProvider[];
}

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

export function checkSmtpParameters(parameters: SmtpParameters): void {
  const { host, user, senderAddress, senderName, replyToAddress } = parameters;
  const missing = (['host', 'senderAddress', 'senderName'] as const).find(
    (field) => !parameters[field]?.trim(),
  );
  if (missing) throw stall('InvalidSpec', `spec.forProvider.${missing} is empty. Set it.`);
  if (!/^(\[[0-9a-fA-F:]+]|[\w.-]+):\d{1,5}$/.test(host ?? '')) {
    throw stall('InvalidSpec', 'spec.forProvider.host is not HOST:PORT. Correct it.');
  }
  checkHeaderField('spec.forProvider.senderAddress', senderAddress, { address: true });
  checkHeaderField('spec.forProvider.replyToAddress', replyToAddress, { address: true });
  checkHeaderField('spec.forProvider.senderName', senderName);
  checkHeaderField('spec.forProvider.user', user);
}

export const isAsWanted = (provider: SmtpSettings, wanted: SmtpSettings): boolean =>
  (Object.keys(wanted) as (keyof SmtpSettings)[]).every((field) => provider[field] === wanted[field]);

/** A provider is never updated, only replaced: Zitadel reports success for a new password and keeps the old. */
export function planSmtp({ wanted, setActive, providers, policies, activeFor }: SmtpObservation): SmtpPlan {
  const ours = providers
    .filter((provider) => provider.ours)
    .sort((a, b) => Number(b.active) - Number(a.active));
  const active = providers.find((provider) => provider.active);
  const found = ours.length === 0 ? providers.find((provider) => provider.found) : undefined;
  if (found && !allows(policies, 'Update')) return { keep: found, activate: false, active, obsolete: [] };
  if (found) {
    throw stall(
      'AdoptionRequired',
      `This object did not make SMTP provider ${found.id}, and would change its ${changedFields(found, wanted).join(', ')}. Annotate this object with ${ADOPT}=true, or remove its external name.`,
    );
  }
  if (!allows(policies, ours.length > 0 ? 'Update' : 'Create')) {
    if (ours[0]) return { keep: ours[0], activate: false, active, obsolete: [] };
    throw wait(
      'NotInZitadel',
      'Zitadel has no such SMTP provider, and managementPolicies has no Create. Add it, or set the external name.',
      OUTSIDE_POLL_MS,
    );
  }
  const keep = ours.find((provider) => isAsWanted(provider, wanted));
  // Replacing the active provider with an inactive one would stop the mail.
  const activate = (setActive || active?.ours === true) && !keep?.active;
  if (activate && activeFor)
    throw stall(
      'Conflict',
      `${activeFor} already sends this instance's mail. Take setActive off one of the two.`,
    );
  return { keep, activate, active, obsolete: ours.filter((provider) => provider !== keep) };
}

export const hasSteps = ({ keep, activate, obsolete }: SmtpPlan): boolean =>
  !keep || activate || obsolete.length > 0;

/** The provider that ours displaced takes over before ours goes. */
export function planSmtpCleanup({ providers, displaced }: SmtpCleanup): {
  reactivate?: SmtpProvider;
  remove: SmtpProvider[];
} {
  const remove = providers.filter(({ ours }) => ours);
  const sending = remove.some(({ active }) => active);
  return { reactivate: providers.find(({ id, ours }) => sending && !ours && id === displaced), remove };
}

/** The spec's fields in which a provider differs. The description's last word stands for the password. */
export function changedFields(provider: SmtpSettings, wanted: SmtpSettings): string[] {
  const fieldsOf = ({ description, ...rest }: SmtpSettings): Record<string, unknown> => ({
    ...rest,
    description: description.replace(MARK, ''),
    password: MARK.exec(description)?.[2],
  });
  const before = fieldsOf(provider);
  return Object.entries(fieldsOf(wanted)).flatMap(([field, value]) => (before[field] === value ? [] : field));
}
