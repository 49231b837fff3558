import { objectKey } from '../../api/fingerprint.ts';
import type { MailUser, SmtpConfig } from '../../api/provider/schema.ts';
import { pathOf } from '../../api/resource.ts';
import { consentTo, type Use } from '../consent.ts';
import { madeId, mayHaveProviders } from './ownership.ts';
import { DISPLACED } from './smtp.ts';

// A team writes the annotation, and must not be able to fill the record with it.
const ID_LIMIT = 64;

/**
 * Who may have an SMTP provider through a ClusterProviderConfig, with today's answer for each. The record outlives
 * a Config, since its team can orphan it, strip its finalizer or point it elsewhere while its provider goes on sending.
 */
export function mailUsersAfter(
  recorded: MailUser[],
  configs: SmtpConfig[],
  sharing: Pick<Use, 'type' | 'shared' | 'home'>,
): MailUser[] {
  const key = objectKey(sharing.type, sharing.shared);
  const users = new Map(recorded.map((user) => [pathOf(user), user]));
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
      return { namespace, name, displaced, consent: consentTo({ ...sharing, user, served: false }) };
    });
}
