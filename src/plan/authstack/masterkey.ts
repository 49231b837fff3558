import { SECRET } from '../../api/builtin.ts';
import { stall } from '../../api/problem.ts';
import { describe } from '../../api/resource.ts';
import { databaseRecordOf, masterkeyFingerprint, recordNameOf } from './database-record.ts';
import { fetcherOf } from './external-secrets.ts';
import { neededValue, type Observation } from './observation.ts';
import { inlineMasterkeyOf, textAt } from './values.ts';
import { comesWithRelease, plannedValue } from './wish.ts';

const MASTERKEY_BYTES = 32;

export function requireSameMasterkey(seen: Observation, masterkey: string, origin: string): void {
  const isFetched = seen.stack.inputPath && seen.stack.spec.firstInstance?.masterkey.secretRef?.name;
  const refetch = isFetched
    ? ' Once the store has the right key, delete the Secret to have it fetched again.'
    : '';
  const bytes = Buffer.byteLength(masterkey);
  const inUse = databaseRecordOf(seen)?.masterkey;
  if (inUse && inUse !== masterkeyFingerprint(seen, masterkey)) {
    throw stall(
      'MasterkeyChanged',
      `The masterkey in ${origin} is not the one that encrypts this database. Put the old one back before a pod restarts. For a new, empty database, delete this stack and ${describe(SECRET, recordNameOf(seen.stack))} first.${refetch}`,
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
export function checkMasterkeySource(seen: Observation): void {
  const { stack } = seen;
  const inline = inlineMasterkeyOf(stack);
  if (inline) return requireSameMasterkey(seen, inline, 'spec.firstInstance.masterkey.inline');

  const { masterkeySecret: name, namespace, inputPath, store } = stack;
  if (!inputPath) return;
  const { secretStoreRef, data } = fetcherOf(seen, name)?.spec ?? {};
  const { key, property } = data?.[0]?.remoteRef ?? {};
  // Some stores take the property as the end of the key.
  const isSameEntry = key === inputPath || (!property && key === `${inputPath}/masterkey`);
  const moves = secretStoreRef && (secretStoreRef.name !== store || !isSameEntry);
  if (!moves || !databaseRecordOf(seen)?.masterkey) return;
  throw stall(
    'MasterkeyChanged',
    `spec.externalSecrets names another store or secretPath, which may not hold the masterkey in use. Change it back; or copy the same masterkey there, and then run: kubectl -n ${namespace} delete externalsecret ${name} --cascade=orphan`,
  );
}

export function checkMasterkey(seen: Observation): void {
  const name = textAt(seen.values, 'zitadel.masterkeySecretName');
  const inValues = textAt(seen.values, 'zitadel.masterkey');
  if (!name) return inValues ? requireSameMasterkey(seen, inValues, 'the Helm values') : undefined;
  const purpose = 'spec.firstInstance.masterkey';
  const origin = `${describe(SECRET, { name, namespace: seen.stack.namespace })} (${purpose})`;
  const masterkey = comesWithRelease(seen, name)
    ? plannedValue(seen, name, 'masterkey')
    : neededValue(seen, { name, key: 'masterkey', purpose });
  if (masterkey) requireSameMasterkey(seen, masterkey, origin);
}
