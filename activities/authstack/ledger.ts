// What must be known of a database for as long as it lives, which is longer than its release and its stack.
import { ALLOW_DOWNGRADE, RELEASE_LABEL, STACK_LABEL } from '../../src/api/authstack/kinds.ts';
import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { canonical, digest } from '../../src/api/fingerprint.ts';
import { manifest, type Name } from '../../src/api/resource.ts';
import { revisionsOf } from '../../src/clients/helm/records.ts';
import { secretFingerprint } from '../../src/clients/secrecy.ts';
import { parseJson } from '../../src/clients/json.ts';
import { PASSWORD_SETTING, isPrivate } from '../../src/plan/authstack/password.ts';
import {
  lastGood,
  newest,
  reachedDatabase,
  versionIn,
  type Revision,
} from '../../src/plan/authstack/release.ts';
import { DEFAULT_EXPIRY } from '../../src/plan/authstack/stack.ts';
import { FIRST_INSTANCE, textAt, type Values } from '../../src/plan/authstack/values.ts';
import { compareUnparsed, databaseIn } from './database-address.ts';
import { installedValue, settingOf } from './settings.ts';
import type { Installation } from './sites.ts';

export interface Ledger {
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

export const ledgerName = ({ stack }: Installation): Name => ({
  name: `${stack.release}-authloom`,
  namespace: stack.namespace,
});

export async function storedLedger(at: Installation): Promise<Ledger | undefined> {
  const stored = (await at.target.kube.get<Secret>(SECRET, ledgerName(at)))?.data?.ledger;
  return stored ? (parseJson(Buffer.from(stored, 'base64').toString()) as Ledger | undefined) : undefined;
}

export const fingerprint = (at: Installation, masterkey: string): Promise<string> =>
  secretFingerprint(masterkey, `${at.stack.namespace}/${at.stack.release}`);

const masterkeyIn = async (at: Installation, values: Values): Promise<string | undefined> =>
  (await installedValue(at, textAt(values, 'zitadel.masterkeySecretName'), 'masterkey')) ??
  textAt(values, 'zitadel.masterkey');

/** Changes with the instance. Undefined without a PAT, and for one that this release did not make or get. */
export async function credentialsDigest(at: Installation): Promise<string | undefined> {
  const { stack } = at;
  const pat = await patSecretOf(at);
  const isOurs = stack.bootstraps || pat?.metadata.labels?.[RELEASE_LABEL] === stack.release;
  if (!pat?.data?.pat || !isOurs) return undefined;
  return digest((await installedValue(at, stack.admin, `${stack.admin}.json`)) ?? pat.data.pat);
}

const patSecretOf = ({ target, stack }: Installation): Promise<Secret | undefined> =>
  target.kube.get<Secret>(SECRET, { name: stack.patSecret, namespace: stack.namespace });

/** An instance that Authloom has just made, with a password, needs no check. */
async function madeWithPassword(at: Installation, first: Revision): Promise<boolean> {
  const { creationTimestamp = '' } = (await patSecretOf(at))?.metadata ?? {};
  // The Secret's time has no fractions of a second.
  const isNew = Date.parse(creationTimestamp) + 1000 > Date.parse(first.startedAt);
  return (
    isNew && STACK_LABEL in first.labels && isPrivate(await settingOf(at, first.values, PASSWORD_SETTING))
  );
}

async function databaseOf(
  at: Installation,
  stored: Ledger | undefined,
  { values, startedAt }: Revision,
): Promise<Pick<Ledger, 'database' | 'parsed'>> {
  if (stored && (stored.parsed || (await compareUnparsed(at, stored.database, values, startedAt)) !== 'same'))
    return { database: stored.database, parsed: stored.parsed };
  return { database: await databaseIn(at, values), parsed: true };
}

/** The stored ledger, with whatever the release's history adds to it. Undefined while the database is untouched. */
export async function ledgerOf(at: Installation, known?: Revision[]): Promise<Ledger | undefined> {
  const stored = await storedLedger(at);
  const revisions = (known ?? (await revisionsOf(at.release))).filter(reachedDatabase);
  const [first] = revisions;
  if (!first) return stored;

  const good = lastGood(revisions);
  const masterkey = stored?.masterkey ? undefined : await masterkeyIn(at, (good ?? first).values);
  // A finished downgrade was allowed, or done by hand, for a restored database.
  const restored =
    good !== undefined && at.object.metadata.annotations?.[ALLOW_DOWNGRADE] === versionIn(good);
  const since = revisions.filter(({ number }) => number >= (good?.number ?? 0)).map(versionIn);
  return {
    masterkey: stored?.masterkey ?? (masterkey && (await fingerprint(at, masterkey))),
    zitadelVersion: newest([...since, restored ? undefined : stored?.zitadelVersion]),
    ...(await databaseOf(at, stored, good ?? first)),
    home: (at.stack.adopts ? undefined : stored?.home) ?? at.stack.home,
    passwordChecked:
      !stored && (await madeWithPassword(at, first)) ? await credentialsDigest(at) : stored?.passwordChecked,
    patExpiresAt:
      stored?.patExpiresAt ??
      textAt(first.values, `${FIRST_INSTANCE}.Org.Machine.Pat.ExpirationDate`) ??
      DEFAULT_EXPIRY,
    adopted: stored?.adopted ?? first.labels[STACK_LABEL] === undefined,
  };
}

export const ledgerIsBehind = async (at: Installation, revisions: Revision[]): Promise<boolean> =>
  canonical(await ledgerOf(at, revisions)) !== canonical(await storedLedger(at));

export async function writeLedger(at: Installation, ledger: Ledger): Promise<void> {
  const data = { ledger: Buffer.from(JSON.stringify(ledger)).toString('base64') };
  await at.target.kube.apply(
    SECRET,
    manifest(SECRET, { ...ledgerName(at), labels: at.stack.marks }, { data }),
  );
}

export async function recordDatabaseFacts(at: Installation): Promise<void> {
  const ledger = await ledgerOf(at);
  if (ledger) await writeLedger(at, ledger);
}
