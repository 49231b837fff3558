import { EXPIRES_AT, RELEASE_LABEL } from '../../api/authstack/kinds.ts';
import { SECRET, type Secret } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import type { Plan } from '../../api/plan.ts';
import { waitFor } from '../../api/problem.ts';
import { describe, matchesLabels } from '../../api/resource.ts';
import { expiryWarning } from '../conditions.ts';
import { databaseRecordOf } from './database-record.ts';
import { installedValue, onTarget, secretNamed, type Observation } from './observation.ts';

const MADE_BY_SETUP = { 'app.kubernetes.io/managed-by': 'Zitadel' };

/** The release whose setup made this Secret. Its label alone says nothing: Argo CD and other charts set that too. */
export const releaseThatMade = ({ metadata: { labels } }: Secret): string | undefined =>
  matchesLabels(labels, MADE_BY_SETUP) ? labels?.[RELEASE_LABEL] : undefined;

/** Those that the chart's setup has made. */
export function bootstrapSecretsIn(seen: Observation): Secret[] {
  const labels = { ...MADE_BY_SETUP, [RELEASE_LABEL]: seen.stack.release };
  return seen.list({ type: SECRET, ...onTarget(seen.stack), labels, quiet: true });
}

export const patOf = (seen: Observation): string => installedValue(seen, seen.stack.patSecret, 'pat') ?? '';

export function requirePat(seen: Observation): void {
  if (patOf(seen).trim()) return;
  const { patSecret: name, namespace } = seen.stack;
  const other = bootstrapSecretsIn(seen)
    .map(({ metadata }) => metadata.name)
    .find((found) => found.endsWith('-pat') && found !== name);
  const supply = `kubectl -n ${namespace} create secret generic ${name} --from-file=pat=FILE`;
  const next = other
    ? `This database's is in ${other}: set spec.firstInstance.iamAdmin.username to ${other.replace(/-pat$/, '')}.`
    : `Supply a PAT of an IAM_OWNER with "${supply}"${seen.object.status?.installed ? ', or run "authloom pat renew"' : ''}.`;
  throw waitFor(
    objectKey(SECRET, { name, namespace }),
    'PatMissing',
    `${describe(SECRET, { name, namespace })} has no PAT, and Zitadel makes one only on a new database. ${next}`,
  );
}

/** A PAT does not tell its expiry, so this is what its Secret says, or else what the first install asked for. */
function expiryOf(seen: Observation): string | undefined {
  requirePat(seen);
  const { annotations, labels } = secretNamed(seen, seen.stack.patSecret)?.metadata ?? {};
  const stated = Date.parse(annotations?.[EXPIRES_AT] ?? '');
  if (!Number.isNaN(stated)) return new Date(stated).toISOString().replace('.000Z', 'Z');
  return labels?.[RELEASE_LABEL] === seen.stack.release ? databaseRecordOf(seen)?.patExpiresAt : undefined;
}

export function planPat(seen: Observation): Plan {
  const { name, home, bootstraps } = seen.stack;
  const expiresAt = bootstraps ? expiryOf(seen) : undefined;
  const remedy = `Renew it with "authloom pat renew ${name} -n ${home}".`;
  const PatExpiring = expiryWarning({ what: 'The admin PAT', expiresAt, remedy }, seen.now);
  return { now: { status: { adminPatExpiresAt: expiresAt ?? null }, conditions: { PatExpiring } } };
}
