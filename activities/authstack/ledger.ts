// What must be known of a database for as long as it lives, which is longer than its release and its stack.
import { ALLOW_DOWNGRADE, STACK_LABEL } from '../../src/api/authstack/kinds.ts';
import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { canonical } from '../../src/api/fingerprint.ts';
import { stall } from '../../src/api/problem.ts';
import { describe, manifest, type Name } from '../../src/api/resource.ts';
import { revisionsOf } from '../../src/clients/helm/records.ts';
import { requireSecret, secretValue } from '../../src/clients/kube/secrets.ts';
import { conceal, secretFingerprint } from '../../src/clients/secrecy.ts';
import { parseJson } from '../../src/clients/zitadel/tokens.ts';
import { MASTERKEY_BYTES } from '../../src/plan/authstack/checks.ts';
import { inlineMasterkeyOf } from '../../src/plan/authstack/data.ts';
import {
  lastGood,
  newest,
  reachedDatabase,
  versionIn,
  type Revision,
} from '../../src/plan/authstack/release.ts';
import { DEFAULT_EXPIRY } from '../../src/plan/authstack/stack.ts';
import { FIRST_INSTANCE, helmValues, textAt, type Values } from '../../src/plan/authstack/values.ts';
import type { Installation } from './sites.ts';

export interface Ledger {
  /** A fingerprint. Zitadel starts with a wrong masterkey, and then cannot read what it holds. */
  masterkey?: string;
  /** The newest Zitadel that may have migrated the database. */
  zitadelVersion?: string;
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

const fingerprint = (at: Installation, masterkey: string): Promise<string> =>
  secretFingerprint(masterkey, `${at.stack.namespace}/${at.stack.release}`);

async function masterkeyIn({ target, stack }: Installation, values: Values): Promise<string | undefined> {
  const name = textAt(values, 'zitadel.masterkeySecretName');
  if (!name) return textAt(values, 'zitadel.masterkey');
  return secretValue(
    await target.kube.get<Secret>(SECRET, { name, namespace: stack.namespace }),
    'masterkey',
  );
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
    patExpiresAt:
      stored?.patExpiresAt ??
      textAt(first.values, `${FIRST_INSTANCE}.Org.Machine.Pat.ExpirationDate`) ??
      DEFAULT_EXPIRY,
    adopted: stored?.adopted ?? first.labels[STACK_LABEL] === undefined,
  };
}

export const ledgerIsBehind = async (at: Installation, revisions: Revision[]): Promise<boolean> =>
  canonical(await ledgerOf(at, revisions)) !== canonical(await storedLedger(at));

export async function recordDatabaseFacts(at: Installation): Promise<void> {
  const ledger = await ledgerOf(at);
  if (!ledger) return;
  const data = { ledger: Buffer.from(JSON.stringify(ledger)).toString('base64') };
  await at.target.kube.apply(
    SECRET,
    manifest(SECRET, { ...ledgerName(at), labels: at.stack.marks }, { data }),
  );
}

async function requireSameMasterkey(at: Installation, masterkey: string, origin: string): Promise<void> {
  const bytes = Buffer.byteLength(masterkey);
  const inUse = (await ledgerOf(at))?.masterkey;
  if (inUse && inUse !== (await fingerprint(at, masterkey))) {
    throw stall(
      'MasterkeyChanged',
      `The masterkey in ${origin} is not the one that encrypts this database. Put the old one back before a pod restarts. For a new, empty database, delete this stack and ${describe(SECRET, ledgerName(at))} first.`,
    );
  }
  if (bytes === MASTERKEY_BYTES) return;
  const hint = masterkey.endsWith('\n') ? ', the last of them a line break' : '';
  throw stall(
    'InvalidMasterkey',
    `The masterkey in ${origin} has ${bytes} bytes${hint}. Zitadel needs exactly ${MASTERKEY_BYTES}.`,
  );
}

/** Comes before the key's Secret is written, which would lose the old one. */
export async function checkInlineMasterkey(at: Installation): Promise<void> {
  const inline = inlineMasterkeyOf(at.stack);
  if (inline) await requireSameMasterkey(at, inline, 'spec.firstInstance.masterkey.inline');
}

export async function checkMasterkey(at: Installation): Promise<void> {
  const values = helmValues(at.stack);
  const name = textAt(values, 'zitadel.masterkeySecretName');
  const inValues = textAt(values, 'zitadel.masterkey');
  if (!name) return inValues ? requireSameMasterkey(at, conceal(inValues), 'the Helm values') : undefined;
  const where = { name, namespace: at.stack.namespace, key: 'masterkey' };
  const field = 'spec.firstInstance.masterkey';
  await requireSameMasterkey(
    at,
    await requireSecret(at.target.kube, where, field),
    `${describe(SECRET, where)} (${field})`,
  );
}
