import { objectKey } from '../../api/fingerprint.ts';
import type { Plan } from '../../api/plan.ts';
import { DISPLACED } from '../../api/provider/kinds.ts';
import type { ConfigRef, MailUser, ProviderConfig, SmtpConfig } from '../../api/provider/schema.ts';
import type { SmtpProvider } from '../../api/provider/steps.ts';
import { pathOf } from '../../api/resource.ts';
import { consentTo } from '../consent.ts';
import { sharingOf } from './config-use.ts';
import { madeId, mayHaveProviders } from './ownership.ts';
import { planSmtpCleanup } from './smtp-cleanup.ts';

// A team writes the annotation, and must not be able to fill the record with it.
const ID_LIMIT = 64;

/**
 * Who may have an SMTP provider through a ClusterProviderConfig, with today's answer for each. The record outlives
 * a Config, since its team can orphan it, strip its finalizer or point it elsewhere while its provider goes on sending.
 */
export function mailUsersAfter(shared: ProviderConfig, configs: SmtpConfig[]): MailUser[] {
  const sharing = sharingOf(shared);
  const key = objectKey(sharing.type, sharing.shared);
  const users = new Map(shared.status?.mailUsers?.map((user) => [pathOf(user), user]));
  const served = configs.filter((config) =>
    config.status?.sharedUses?.[key] ? mayHaveProviders(config) : madeId(config),
  );
  for (const { metadata, status } of served) {
    const { name, namespace = '', annotations } = metadata;
    const before = users.get(pathOf(metadata));
    const answer = status?.sharedUses?.[key] ?? 'Inherited';
    users.set(pathOf(metadata), {
      namespace,
      name,
      consent: answer === 'Inherited' ? (before?.consent ?? answer) : answer,
      displaced: annotations?.[DISPLACED]?.slice(0, ID_LIMIT) || before?.displaced,
    });
  }
  return [...users.values()]
    .filter(({ namespace }) => namespace !== sharing.home)
    .map(({ name, namespace, consent, displaced }) => {
      const user = { metadata: { name, namespace }, status: { sharedUses: { [key]: consent } } };
      return { namespace, name, displaced, consent: consentTo({ ...sharing, user }) };
    });
}

export const isRefused = ({ consent }: MailUser): boolean => consent === 'Refused';

/** Among the `providers`, ours are those of the refused users, who stay on record until these are gone. */
export function planMailUsers(via: ConfigRef, users: MailUser[], providers: SmtpProvider[]): Plan {
  const displaced = users.filter(isRefused).map((user) => user.displaced);
  const staying = users.filter((user) => !isRefused(user));
  const afterwards = { status: { mailUsers: staying.length > 0 ? staying : null } };
  return { ...planSmtpCleanup(providers, { via, displaced, revokes: true }), afterwards };
}
