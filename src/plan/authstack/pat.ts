import { EXPIRES_AT, EXTERNAL_SECRET, PUSH_SECRET, RELEASE_LABEL } from '../../api/authstack/kinds.ts';
import { SECRET, type Secret } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import type { Plan } from '../../api/plan.ts';
import { waitFor } from '../../api/problem.ts';
import { describe, pathOf } from '../../api/resource.ts';
import { expiryWarning } from '../conditions.ts';
import { someOf } from '../plan.ts';
import { databaseRecordOf } from './database-record.ts';
import type { Fetcher } from './external-secrets.ts';
import { installedValue, onTarget, secretNamed, type Located, type Observation } from './observation.ts';
import { step } from './parts.ts';
import type { ChildObject } from './readiness.ts';
import { PAT_PUSH } from './stack.ts';

/** On a reader of the pushed PAT: the push that it was last told of. Any new annotation makes it fetch again. */
export const TOLD_OF = 'authloom.io/pat-push';

/** Those that the chart's setup has made. */
export function bootstrapSecretsIn(seen: Observation): Secret[] {
  const labels = { 'app.kubernetes.io/managed-by': 'Zitadel', [RELEASE_LABEL]: seen.stack.release };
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

/** The ExternalSecrets that read the pushed PAT, and have not been told of this push. */
export function staleReaders(seen: Observation, push: string): Located[] {
  const { stack } = seen;
  const reads = ({ spec: { secretStoreRef, data = [], dataFrom = [] } }: Fetcher): boolean =>
    secretStoreRef?.name === stack.store &&
    [...data.map(({ remoteRef }) => remoteRef), ...dataFrom.map(({ extract }) => extract)].some(
      (ref) => ref?.key === stack.push?.path,
    );
  return (seen.remote ? [false, true] : [false]).flatMap((onTarget) => {
    const source = { type: EXTERNAL_SECRET, onTarget, quiet: true };
    return seen
      .list<Fetcher>(source)
      .filter((reader) => reads(reader) && reader.metadata.annotations?.[TOLD_OF] !== push)
      .map(({ metadata: { name, namespace } }) => ({ ...source, name, namespace }));
  });
}

/** They would otherwise keep the old PAT, or their first failure, until their next refresh. */
export function planPatReaders(seen: Observation): Plan {
  const { stack } = seen;
  const where = { type: PUSH_SECRET, name: PAT_PUSH, ...onTarget(stack) };
  const push = stack.push && seen.get<ChildObject>(where)?.status?.syncedResourceVersion;
  const stale = push ? staleReaders(seen, push) : [];
  if (!push || stale.length === 0) return {};
  const target = `ExternalSecret ${someOf(stale.map(pathOf))}`;
  const summary = `Have ${target} fetch the PAT now`;
  return step('refreshPatReaders', 'update', target, { args: { push }, summary });
}
