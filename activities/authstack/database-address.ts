// Tells one database from another.
import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { digest } from '../../src/api/fingerprint.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { secretFingerprint } from '../../src/clients/secrecy.ts';
import { addressIn, addressOf, keepsAddress, unparsedAddressIn } from '../../src/plan/authstack/dsn.ts';
import { dsnSecretOf } from '../../src/plan/authstack/value-facts.ts';
import { textAt, type Values } from '../../src/plan/authstack/values.ts';
import { settingOf } from './settings.ts';
import type { Installation } from './sites.ts';

/** A digest of its address. A DSN that cannot be parsed counts whole: a copy too many loses nothing. */
export async function databaseIn(at: Installation, values: Values): Promise<string> {
  const setting = (name: string): Promise<string | undefined> =>
    settingOf(at, values, `Database.Postgres.${name}`);
  const dsn = await setting('DSN');
  if (!dsn) return digest(addressOf(await setting('Host'), await setting('Port'), await setting('Database')));
  const address = addressIn(dsn);
  return address ? digest(address) : secretFingerprint(dsn.trim(), at.release.name);
}

function lastWriteOf({ metadata }: Secret): number {
  const { managedFields = [] } = metadata as { managedFields?: { time?: string }[] };
  const times = [metadata.creationTimestamp, ...managedFields.flatMap(({ time }) => time ?? [])];
  return Math.max(...times.map((time) => Date.parse(time)));
}

/**
 * Compares the values with a digest that was taken without parsing, which two databases may share.
 * Helm's run at `usedAt` settles that, unless the DSN has been written since.
 */
export async function compareUnparsed(
  at: Installation,
  recorded: string,
  values: Values,
  usedAt = '',
): Promise<'same' | 'other' | 'unsure'> {
  const { name, key = '' } = dsnSecretOf(values) ?? {};
  const secret = name
    ? await at.target.kube.get<Secret>(SECRET, { name, namespace: at.stack.namespace })
    : undefined;
  const dsn = secretValue(secret, key);
  const settings = ['Host', 'Database'].map((field) =>
    textAt(values, `zitadel.configmapConfig.Database.Postgres.${field}`),
  );
  if (digest(dsn ? unparsedAddressIn(dsn) : settings) !== recorded) return 'other';
  const sure =
    secret && dsn ? keepsAddress(dsn) || lastWriteOf(secret) <= Date.parse(usedAt) : usedAt || settings[0];
  return sure ? 'same' : 'unsure';
}
