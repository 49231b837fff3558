// What must be known of a database for as long as it lives, which is longer than its release and its stack.
import { ALLOW_DOWNGRADE, STACK_LABEL } from '../../src/api/authstack/kinds.ts';
import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { canonical, digest } from '../../src/api/fingerprint.ts';
import { manifest, type Name } from '../../src/api/resource.ts';
import { revisionsOf } from '../../src/clients/helm/records.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { secretFingerprint } from '../../src/clients/secrecy.ts';
import { parseJson } from '../../src/clients/json.ts';
import {
  lastGood,
  newest,
  reachedDatabase,
  versionIn,
  type Revision,
} from '../../src/plan/authstack/release.ts';
import { DEFAULT_EXPIRY, bootstrapSecretsOf } from '../../src/plan/authstack/stack.ts';
import { dsnSecretOf } from '../../src/plan/authstack/value-facts.ts';
import { FIRST_INSTANCE, helmValues, textAt, type Values } from '../../src/plan/authstack/values.ts';
import type { Installation } from './sites.ts';

export interface Ledger {
  /** A fingerprint. Zitadel starts with a wrong masterkey, and then cannot read what it holds. */
  masterkey?: string;
  /** The newest Zitadel that may have migrated the database. */
  zitadelVersion?: string;
  /** A digest of its address. */
  database: string;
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

async function masterkeyIn({ target, stack }: Installation, values: Values): Promise<string | undefined> {
  const name = textAt(values, 'zitadel.masterkeySecretName');
  if (!name) return textAt(values, 'zitadel.masterkey');
  return secretValue(
    await target.kube.get<Secret>(SECRET, { name, namespace: stack.namespace }),
    'masterkey',
  );
}

/** Without the login, so that a new password is not another database. */
async function databaseIn({ target, stack }: Installation, values: Values): Promise<string> {
  const { name, key = '' } = dsnSecretOf(values) ?? {};
  const dsn =
    name && secretValue(await target.kube.get<Secret>(SECRET, { name, namespace: stack.namespace }), key);
  const settings = ['Host', 'Database'].map((field) =>
    textAt(values, `zitadel.configmapConfig.Database.Postgres.${field}`),
  );
  return digest(dsn ? dsn.trim().replace(/^.*@|\?.*$|\bpassword\s*=\s*('.*?'|\S*)/gs, '') : settings);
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
    database: stored?.database ?? (await databaseIn(at, (good ?? first).values)),
    patExpiresAt:
      stored?.patExpiresAt ??
      textAt(first.values, `${FIRST_INSTANCE}.Org.Machine.Pat.ExpirationDate`) ??
      DEFAULT_EXPIRY,
    adopted: stored?.adopted ?? first.labels[STACK_LABEL] === undefined,
  };
}

export const ledgerIsBehind = async (at: Installation, revisions: Revision[]): Promise<boolean> =>
  canonical(await ledgerOf(at, revisions)) !== canonical(await storedLedger(at));

async function writeLedger(at: Installation, ledger: Ledger): Promise<void> {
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

async function moveOf(at: Installation): Promise<{ backup: Name; ledger: Ledger } | undefined> {
  const [ledger, database] = [await storedLedger(at), await databaseIn(at, helmValues(at.stack))];
  if (!ledger || ledger.database === database || !at.stack.bootstraps) return undefined;
  const backup = {
    name: `${at.stack.release}-credentials-${ledger.database}`,
    namespace: at.stack.namespace,
  };
  return { backup, ledger: { ...ledger, database } };
}

/** The Secret that the credentials go to, if Helm is about to run on another database. */
export const backupNeeded = async (at: Installation): Promise<string | undefined> =>
  (await moveOf(at))?.backup.name;

/** If the other database is empty, the chart's setup overwrites the only credentials of the one before. */
export async function backUpCredentials(at: Installation): Promise<void> {
  const move = await moveOf(at);
  if (!move) return;
  const { kube } = at.target;
  const data: Record<string, string> = {};
  for (const name of bootstrapSecretsOf(at.stack)) {
    const secret = await kube.get<Secret>(SECRET, { name, namespace: at.stack.namespace });
    for (const [key, value] of Object.entries(secret?.data ?? {})) data[`${name}_${key}`] = value;
  }
  // One from an earlier visit to that database is the better copy: the Secrets may be another's by now.
  if (!(await kube.get(SECRET, move.backup)))
    await kube.create(SECRET, manifest(SECRET, move.backup, { data }));
  await writeLedger(at, move.ledger);
}
