// Tells one database from another.
import type { Revision } from '../../api/authstack/release.ts';
import { digest } from '../../api/fingerprint.ts';
import { lastWriteOf } from '../../api/resource.ts';
import { addressIn, addressOf, keepsAddress, unparsedAddressIn } from './dsn.ts';
import { secretNamed, type Observation } from './observation.ts';
import { settingOf } from './settings.ts';
import { variableIn } from './value-facts.ts';
import { DSN_VARIABLE, textAt, valueAt } from './values.ts';

type Comparison = 'same' | 'other' | 'unsure';

/** A digest of its address. A DSN that cannot be parsed counts whole: a copy too many loses nothing. */
export function databaseIn(seen: Observation, values = seen.values): string {
  const setting = (name: string): string | undefined => settingOf(seen, `Database.Postgres.${name}`, values);
  const dsn = setting('DSN');
  if (!dsn) return digest(addressOf(setting('Host'), setting('Port'), setting('Database')));
  const address = addressIn(dsn);
  return address ? digest(address) : seen.fingerprint(dsn.trim(), seen.stack.release);
}

/**
 * Compares the values with a digest that was taken without parsing, which two databases may share.
 * A `run` of Helm with them settles that, unless the DSN has been written since.
 */
export function compareUnparsed(seen: Observation, recorded: string, run?: Revision): Comparison {
  const { values = seen.values, startedAt: usedAt = '' } = run ?? {};
  const ref = valueAt(variableIn(values, DSN_VARIABLE), 'valueFrom.secretKeyRef');
  const secret = secretNamed(seen, textAt(ref, 'name'));
  const dsn = seen.valueIn(secret, textAt(ref, 'key') ?? '');
  const settings = ['Host', 'Database'].map((field) =>
    textAt(values, `zitadel.configmapConfig.Database.Postgres.${field}`),
  );
  if (digest(dsn ? unparsedAddressIn(dsn) : settings) !== recorded) return 'other';
  const sure =
    secret && dsn ? keepsAddress(dsn) || lastWriteOf(secret) <= Date.parse(usedAt) : usedAt || settings[0];
  return sure ? 'same' : 'unsure';
}
