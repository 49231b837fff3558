// What must be known of a database for as long as it lives, which is longer than its release and its stack.
import { ALLOW_DOWNGRADE, RELEASE_LABEL, STACK_LABEL } from '../../api/authstack/kinds.ts';
import type { Revision } from '../../api/authstack/release.ts';
import { SECRET } from '../../api/builtin.ts';
import { canonical, digest } from '../../api/fingerprint.ts';
import type { Plan } from '../../api/plan.ts';
import { describe, manifest, type Manifest, type Name } from '../../api/resource.ts';
import { issuedFactsOf, storedIn } from './bootstrap-secrets.ts';
import { compareUnparsed, databaseIn } from './database-address.ts';
import { installedValue, secretNamed, type Observation } from './observation.ts';
import { step } from './parts.ts';
import { isPrivate } from './password.ts';
import { lastGood, newest, reachedDatabase, versionIn } from './revisions.ts';
import { PASSWORD_SETTING, settingOf } from './settings.ts';
import { DEFAULT_EXPIRY, releasePathOf, type Stack } from './stack.ts';
import { FIRST_INSTANCE, textAt } from './values.ts';

const STORED_KEY = 'ledger';

export interface DatabaseRecord {
  /** A fingerprint. Zitadel starts with a wrong masterkey, and then cannot read what it holds. */
  masterkey?: string;
  /** The newest Zitadel that may have migrated the database. */
  zitadelVersion?: string;
  /** A digest of its address. */
  database: string;
  /** Without it, that digest is of the DSN's text. */
  parsed?: true;
  /** The namespace of the AuthStack that these facts belong to. */
  home?: string;
  /** The `credentialsDigest` of the instance on which Zitadel's published password is known not to work. */
  passwordChecked?: string;
  patExpiresAt: string;
  /** Someone else made the first install. */
  adopted: boolean;
}

export const recordNameOf = ({ release, namespace }: Stack): Name => ({
  name: `${release}-authloom`,
  namespace,
});

export function recordSecret(stack: Stack, record: DatabaseRecord): Manifest {
  const data = { [STORED_KEY]: Buffer.from(JSON.stringify(record)).toString('base64') };
  return manifest(SECRET, { ...recordNameOf(stack), labels: stack.marks }, { data });
}

export function storedRecord(seen: Observation): DatabaseRecord | undefined {
  const stored = secretNamed(seen, recordNameOf(seen.stack).name)?.data?.[STORED_KEY] ?? '';
  try {
    return JSON.parse(Buffer.from(stored, 'base64').toString()) as DatabaseRecord;
  } catch {
    return undefined;
  }
}

export const masterkeyFingerprint = (seen: Observation, masterkey: string): string =>
  seen.fingerprint(masterkey, releasePathOf(seen.stack));

function masterkeyOf(seen: Observation, { values }: Revision): string | undefined {
  const masterkey =
    installedValue(seen, textAt(values, 'zitadel.masterkeySecretName'), 'masterkey') ??
    textAt(values, 'zitadel.masterkey');
  return masterkey && masterkeyFingerprint(seen, masterkey);
}

/** Changes with the instance. Undefined without a PAT, and for one that this release did not make or get. */
export function credentialsDigest(seen: Observation): string | undefined {
  const { stack } = seen;
  const pat = secretNamed(seen, stack.patSecret);
  const isOurs = stack.bootstraps || pat?.metadata.labels?.[RELEASE_LABEL] === stack.release;
  if (!pat?.data?.pat || !isOurs) return undefined;
  const key = installedValue(seen, stack.admin, `${stack.admin}.json`);
  // A rotation changes the credential and not the instance, so it passes the digest on.
  return (
    issuedFactsOf(storedIn(seen, key ? 'adminKey' : 'adminPat'))?.instance ?? digest(key ?? pat.data.pat)
  );
}

/** An instance that Authloom has just made, with a password, needs no check. */
function madeWithPassword(seen: Observation, first: Revision): boolean {
  const { creationTimestamp = '' } = secretNamed(seen, seen.stack.patSecret)?.metadata ?? {};
  // The Secret's time has no fractions of a second.
  const isNew = Date.parse(creationTimestamp) + 1000 > Date.parse(first.startedAt);
  return isNew && STACK_LABEL in first.labels && isPrivate(settingOf(seen, PASSWORD_SETTING, first.values));
}

/** The stored record, with whatever the release's history adds to it. Undefined while the database is untouched. */
export function databaseRecordOf(seen: Observation): DatabaseRecord | undefined {
  const stored = storedRecord(seen);
  const revisions = seen.revisions().filter(reachedDatabase);
  const [first] = revisions;
  if (!first) return stored;

  const good = lastGood(revisions);
  const used = good ?? first;
  const keeps = stored && (stored.parsed || compareUnparsed(seen, stored.database, used) !== 'same');
  // A finished downgrade was allowed, or done by hand, for a restored database.
  const restored = good && seen.object.metadata.annotations?.[ALLOW_DOWNGRADE] === versionIn(good);
  const since = revisions.filter(({ number }) => number >= (good?.number ?? 0)).map(versionIn);
  return {
    masterkey: stored?.masterkey ?? masterkeyOf(seen, used),
    zitadelVersion: newest([...since, restored ? undefined : stored?.zitadelVersion]),
    database: keeps ? stored.database : databaseIn(seen, used.values),
    parsed: keeps ? stored.parsed : true,
    home: (seen.stack.adopts ? undefined : stored?.home) ?? seen.stack.home,
    passwordChecked:
      !stored && madeWithPassword(seen, first) ? credentialsDigest(seen) : stored?.passwordChecked,
    patExpiresAt:
      stored?.patExpiresAt ??
      textAt(first.values, `${FIRST_INSTANCE}.Org.Machine.Pat.ExpirationDate`) ??
      DEFAULT_EXPIRY,
    adopted: stored?.adopted ?? first.labels[STACK_LABEL] === undefined,
  };
}

/** With `always`, for the record that a first install will need. */
export function planRecord(seen: Observation, { always = false } = {}): Plan {
  const stored = storedRecord(seen);
  if (!always && canonical(databaseRecordOf(seen)) === canonical(stored)) return {};
  const target = describe(SECRET, recordNameOf(seen.stack));
  const summary = "Note the database's masterkey and Zitadel version";
  return step('recordDatabaseFacts', stored ? 'update' : 'create', target, { summary });
}
