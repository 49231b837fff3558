import { EXTERNAL_SECRET } from '../../src/api/authstack/kinds.ts';
import { SECRET } from '../../src/api/builtin.ts';
import { stall } from '../../src/api/problem.ts';
import { describe, type KubeObject } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import { conceal } from '../../src/clients/secrecy.ts';
import { MASTERKEY_BYTES } from '../../src/plan/authstack/checks.ts';
import { fetchedInputsOf, inlineMasterkeyOf } from '../../src/plan/authstack/data.ts';
import { helmValues, textAt } from '../../src/plan/authstack/values.ts';
import { fingerprint, ledgerName, ledgerOf } from './ledger.ts';
import type { Installation } from './sites.ts';

type Fetcher = KubeObject<{ secretStoreRef?: { name?: string }; data?: { remoteRef?: { key?: string } }[] }>;

export async function requireSameMasterkey(
  at: Installation,
  masterkey: string,
  origin: string,
): Promise<void> {
  const refetch = fetchedInputsOf(at.stack).some(({ key }) => key === 'masterkey')
    ? ' Once the store has the right key, delete the Secret to have it fetched again.'
    : '';
  const bytes = Buffer.byteLength(masterkey);
  const inUse = (await ledgerOf(at))?.masterkey;
  if (inUse && inUse !== (await fingerprint(at, masterkey))) {
    throw stall(
      'MasterkeyChanged',
      `The masterkey in ${origin} is not the one that encrypts this database. Put the old one back before a pod restarts. For a new, empty database, delete this stack and ${describe(SECRET, ledgerName(at))} first.${refetch}`,
    );
  }
  if (bytes === MASTERKEY_BYTES) return;
  const hint = masterkey.endsWith('\n') ? ', the last of them a line break' : '';
  throw stall(
    'InvalidMasterkey',
    `The masterkey in ${origin} has ${bytes} bytes${hint}. Zitadel needs exactly ${MASTERKEY_BYTES}.${refetch}`,
  );
}

/** Comes before the key's Secret is written, which would lose the old one. */
export async function checkMasterkeySource(at: Installation): Promise<void> {
  const inline = inlineMasterkeyOf(at.stack);
  if (inline) return requireSameMasterkey(at, inline, 'spec.firstInstance.masterkey.inline');

  const { masterkeySecret, namespace, inputPath, store } = at.stack;
  if (!inputPath) return;
  const name = { name: masterkeySecret, namespace };
  const { secretStoreRef, data } =
    (await unlessUnserved(at.target.kube.get<Fetcher>(EXTERNAL_SECRET, name)))?.spec ?? {};
  const moves = secretStoreRef && (secretStoreRef.name !== store || data?.[0]?.remoteRef?.key !== inputPath);
  if (!moves || !(await ledgerOf(at))?.masterkey) return;
  throw stall(
    'MasterkeyChanged',
    `spec.externalSecrets names another store or secretPath, which may not hold the masterkey in use. Change it back; or copy the same masterkey there, and then run: kubectl -n ${namespace} delete externalsecret ${masterkeySecret} --cascade=orphan`,
  );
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
