// On an empty database, the chart's setup overwrites the bootstrap Secrets, which may be another's only credentials.
import { SECRET } from '../../api/builtin.ts';
import type { Plan } from '../../api/plan.ts';
import { describe } from '../../api/resource.ts';
import { event } from '../plan.ts';
import { compareUnparsed, databaseIn } from './database-address.ts';
import { databaseRecordOf, type DatabaseRecord } from './database-record.ts';
import { secretNamed, type Observation } from './observation.ts';
import { step } from './parts.ts';
import { bootstrapSecretsOf } from './stack.ts';

export interface Backup {
  secret: string;
  /** The database may well be the same. */
  precaution: boolean;
  /** After a move, the record of the new database. */
  record?: DatabaseRecord;
}

/** Set if the spec names another database than the one on record. */
export function moveOf(seen: Observation): Backup | undefined {
  const record = databaseRecordOf(seen);
  if (!record || !seen.stack.bootstraps) return undefined;
  const database = databaseIn(seen);
  const found = record.parsed ? undefined : compareUnparsed(seen, record.database);
  if (found === 'same' || record.database === database) return undefined;
  return {
    secret: `${seen.stack.release}-credentials-${record.database}`,
    precaution: found === 'unsure',
    record: { ...record, database, parsed: true },
  };
}

/** Undefined if that Secret exists. One from an earlier visit to a database is the better copy. */
export function copyFor(seen: Observation, secret: string): Record<string, string> | undefined {
  const entries = bootstrapSecretsOf(seen.stack).flatMap((name) =>
    Object.entries(secretNamed(seen, name)?.data ?? {}).map(([key, value]) => [`${name}_${key}`, value]),
  );
  return secretNamed(seen, secret) ? undefined : Object.fromEntries(entries);
}

/** Before Helm runs on another database, or for the first time beside Secrets that someone supplied. */
export function backupOf(seen: Observation): Backup | undefined {
  if (databaseRecordOf(seen)) return moveOf(seen);
  const secret = `${seen.stack.release}-credentials-found`;
  return Object.keys(copyFor(seen, secret) ?? {}).length > 0 ? { secret, precaution: true } : undefined;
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
