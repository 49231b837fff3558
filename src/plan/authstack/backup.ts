// On an empty database, the chart's setup overwrites the bootstrap Secrets, which may be another's only credentials.
import { EXPIRES_AT } from '../../api/authstack/kinds.ts';
import { SECRET, type Secret } from '../../api/builtin.ts';
import { digest } from '../../api/fingerprint.ts';
import type { Plan } from '../../api/plan.ts';
import { describe, manifest, type Manifest } from '../../api/resource.ts';
import { event } from '../plan.ts';
import { holds } from './children.ts';
import { compareUnparsed, databaseIn } from './database-address.ts';
import { databaseRecordOf, type DatabaseRecord } from './database-record.ts';
import { onTarget, secretNamed, type Observation } from './observation.ts';
import { step } from './parts.ts';
import { changedSecrets } from './pod-secrets.ts';
import { lastGood } from './revisions.ts';
import { bootstrapSecretsOf, type Stack } from './stack.ts';

const SPARE = 'spare-';

export interface Backup {
  secret: string;
  /** The database may well be the same. */
  precaution: boolean;
  /** After a move, the record of the new database. */
  record?: DatabaseRecord;
}

/** `of` is a database's digest, or says why the copy was made. */
export const backupNameOf = ({ release }: Stack, of: string): string => `${release}-credentials-${of}`;

export const backupKey = (secret: string, key: string): string => `${secret}_${key}`;

export const backupsIn = (seen: Observation): Secret[] =>
  seen
    .list<Secret>({ type: SECRET, ...onTarget(seen.stack), quiet: true })
    .filter(({ metadata }) => metadata.name.startsWith(backupNameOf(seen.stack, '')));

/** Set if the spec names another database than the one on record. */
export function moveOf(seen: Observation): Backup | undefined {
  const record = databaseRecordOf(seen);
  if (!record || !seen.stack.bootstraps) return undefined;
  const database = databaseIn(seen);
  const found = record.parsed ? undefined : compareUnparsed(seen, record.database);
  if (found === 'same' || record.database === database) return undefined;
  return {
    secret: backupNameOf(seen.stack, record.database),
    precaution: found === 'unsure',
    record: { ...record, database, parsed: true },
  };
}

const credentialsInUse = (seen: Observation): [key: string, value: string][] =>
  bootstrapSecretsOf(seen.stack).flatMap((name) =>
    Object.entries(secretNamed(seen, name)?.data ?? {}).map(([key, value]): [string, string] => [
      backupKey(name, key),
      value,
    ]),
  );

function copyAs(seen: Observation, name: string): Manifest {
  const { namespace, patSecret } = seen.stack;
  const expiry = secretNamed(seen, patSecret)?.metadata.annotations?.[EXPIRES_AT];
  const metadata = { name, namespace, annotations: expiry ? { [EXPIRES_AT]: expiry } : undefined };
  return manifest(SECRET, metadata, { data: Object.fromEntries(credentialsInUse(seen)) });
}

/** Named after the credentials in use. Undefined if a copy has them all. */
function spareNameOf(seen: Observation): string | undefined {
  const inUse = credentialsInUse(seen);
  const isKept = inUse.every(([key, value]) => backupsIn(seen).some(({ data }) => data?.[key] === value));
  return isKept ? undefined : backupNameOf(seen.stack, `${SPARE}${digest(inUse)}`);
}

/** The copy to make before the credentials may be replaced. None is ever overwritten, so a taken name gives way. */
export function copyFor(seen: Observation, wanted?: string): Manifest | undefined {
  const name = wanted && !secretNamed(seen, wanted) ? wanted : spareNameOf(seen);
  return name ? copyAs(seen, name) : undefined;
}

/** Those that were made only in case, and so go with the stack's data. */
export const spareCopiesIn = (seen: Observation): Secret[] =>
  backupsIn(seen).filter(({ metadata }) => metadata.name.startsWith(backupNameOf(seen.stack, SPARE)));

/** The bootstrap Secrets as that copy has them, where they differ. An empty expiry replaces another PAT's. */
export function restoredFrom(seen: Observation, backup: string, { onlyPat = false } = {}): Manifest[] {
  const { namespace, patSecret } = seen.stack;
  const copy = secretNamed(seen, backup);
  return (onlyPat ? [patSecret] : bootstrapSecretsOf(seen.stack)).flatMap((name) => {
    const prefix = backupKey(name, '');
    const entries = Object.entries(copy?.data ?? {}).filter(([key]) => key.startsWith(prefix));
    const data = Object.fromEntries(entries.map(([key, value]) => [key.slice(prefix.length), value]));
    if (holds(secretNamed(seen, name)?.data, data)) return [];
    const annotations = { [EXPIRES_AT]: copy?.metadata.annotations?.[EXPIRES_AT] ?? '' };
    return manifest(SECRET, { name, namespace, ...(name === patSecret && { annotations }) }, { data });
  });
}

/** The copy from an earlier visit to the database that the stack moves to, unless its pods have never left that. */
export function returnBackupOf(seen: Observation): string | undefined {
  const [database, good] = [moveOf(seen)?.record?.database, lastGood(seen.revisions())];
  const isThere = good && databaseIn(seen, good.values) === database && changedSecrets(seen).length === 0;
  return database && !isThere ? backupNameOf(seen.stack, database) : undefined;
}

/** A new password may be that of a database which was made anew at the same address. */
function afterSecretChange(seen: Observation): Backup | undefined {
  const secret = changedSecrets(seen).length > 0 ? spareNameOf(seen) : undefined;
  return secret ? { secret, precaution: true } : undefined;
}

/** Before Helm runs on what may be another database, or for the first time beside Secrets that someone supplied. */
export function backupOf(seen: Observation): Backup | undefined {
  if (databaseRecordOf(seen)) return moveOf(seen) ?? afterSecretChange(seen);
  const secret = backupNameOf(seen.stack, 'found');
  return credentialsInUse(seen).length > 0 && !secretNamed(seen, secret)
    ? { secret, precaution: true }
    : undefined;
}

export function planBackup(seen: Observation): Plan {
  const { secret, precaution } = backupOf(seen) ?? {};
  if (!secret) return {};
  const { namespace } = seen.stack;
  const copied = `The credentials are copied to Secret ${secret}, in case the database is a new one.`;
  const moved = `The database is another one. The credentials of the one before are kept in Secret ${secret}.`;
  return step('backUpCredentials', 'create', describe(SECRET, { name: secret, namespace }), {
    args: { secret },
    summary: `Keep the last database's credentials in Secret ${secret}`,
    afterwards: precaution
      ? event('Normal', 'CredentialsCopied', copied)
      : event('Warning', 'DatabaseChanged', moved),
  });
}
