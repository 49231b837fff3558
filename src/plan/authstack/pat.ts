import { RELEASE_LABEL } from '../../api/authstack/kinds.ts';
import { SECRET, type Secret } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import { waitFor } from '../../api/problem.ts';
import { describe, matchesLabels } from '../../api/resource.ts';
import { MADE_BY_SETUP } from './bootstrap-secrets.ts';
import { installedValue, onTarget, type Observation } from './observation.ts';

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
