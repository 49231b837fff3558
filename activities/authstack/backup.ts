// On an empty database, the chart's setup overwrites the bootstrap Secrets, which may be another's only credentials.
import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { manifest } from '../../src/api/resource.ts';
import { bootstrapSecretsOf } from '../../src/plan/authstack/stack.ts';
import { helmValues } from '../../src/plan/authstack/values.ts';
import { compareUnparsed, databaseIn } from './database-address.ts';
import { storedLedger, writeLedger, type Ledger } from './ledger.ts';
import type { Installation } from './sites.ts';

export interface Backup {
  secret: string;
  /** The database may well be the same. */
  precaution: boolean;
}

/** Set if the spec names another database than the one on record. */
export async function moveOf(at: Installation): Promise<(Backup & { ledger: Ledger }) | undefined> {
  const [ledger, values] = [await storedLedger(at), helmValues(at.stack)];
  if (!ledger || !at.stack.bootstraps) return undefined;
  const database = await databaseIn(at, values);
  const found = ledger.parsed ? undefined : await compareUnparsed(at, ledger.database, values);
  if (found === 'same' || ledger.database === database) return undefined;
  return {
    secret: `${at.stack.release}-credentials-${ledger.database}`,
    precaution: found === 'unsure',
    ledger: { ...ledger, database, parsed: true },
  };
}

const secretNamed = ({ target, stack }: Installation, name: string): Promise<Secret | undefined> =>
  target.kube.get<Secret>(SECRET, { name, namespace: stack.namespace });

async function credentialsOf(at: Installation): Promise<Record<string, string>> {
  const data: Record<string, string> = {};
  for (const name of bootstrapSecretsOf(at.stack))
    for (const [key, value] of Object.entries((await secretNamed(at, name))?.data ?? {}))
      data[`${name}_${key}`] = value;
  return data;
}

/** Before Helm runs on another database, or for the first time beside Secrets that someone supplied. */
export async function backupNeeded(at: Installation): Promise<Backup | undefined> {
  const move = await moveOf(at);
  if (move) return { secret: move.secret, precaution: move.precaution };
  const secret = `${at.stack.release}-credentials-found`;
  if ((await storedLedger(at)) || Object.keys(await credentialsOf(at)).length === 0) return undefined;
  return (await secretNamed(at, secret)) ? undefined : { secret, precaution: true };
}

export async function backUpCredentials(at: Installation): Promise<void> {
  const move = await moveOf(at);
  const name = (move ?? (await backupNeeded(at)))?.secret;
  if (!name) return;
  // One from an earlier visit to that database is the better copy: the Secrets may be another's by now.
  if (!(await secretNamed(at, name))) {
    const backup = manifest(
      SECRET,
      { name, namespace: at.stack.namespace },
      { data: await credentialsOf(at) },
    );
    await at.target.kube.create(SECRET, backup);
  }
  if (move) await writeLedger(at, move.ledger);
}
