// The masterkey and the admin's password: where they come from, without ever replacing one that is there.
import { EXTERNAL_SECRET, PASSWORD } from '../../api/authstack/kinds.ts';
import { SECRET } from '../../api/builtin.ts';
import { RECONCILE_AT } from '../../api/kind.ts';
import type { Plan } from '../../api/plan.ts';
import { stall } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import { apiVersionOf, describe } from '../../api/resource.ts';
import { needsGeneratedPassword } from './admin-password.ts';
import { isFetched, secretChild, type Child } from './children.ts';
import { databaseRecordOf } from './database-record.ts';
import { clusterStore, externalSecret, fetcherOf, pushSecret } from './external-secrets.ts';
import { checkMasterkey, checkMasterkeySource, requireSameMasterkey } from './masterkey.ts';
import { installedValue, neededSecret, onTarget, secretNamed, type Observation } from './observation.ts';
import { together } from './parts.ts';
import { passwordSecret } from './password.ts';
import { ADMIN_PASSWORD_SECRET, inputSecretNames, type Stack } from './stack.ts';
import { checkEntryName, readerRef, storeOf, type RemoteRef } from './stores.ts';
import { inlineMasterkeyOf } from './values.ts';
import { inputSecretsOf } from './wish.ts';

// Zitadel's default policy wants digits and symbols in a password, and 32 bytes in a masterkey.
const GENERATED = {
  masterkey: { length: 32, digits: 8, symbols: 0, allowRepeat: true },
  'admin-password': { length: 40, digits: 6, symbols: 4, symbolCharacters: '-_.', allowRepeat: true },
};

// Whole where the store can, since AWS would take the entry for existing as soon as it had the first property.
function inputsPush(seen: Observation, source: string): Child {
  const { stack } = seen;
  const [store, path] = [storeOf(seen), stack.inputPath ?? ''];
  checkEntryName(stack, store, 'secretPath', path);
  const fields = Object.keys(GENERATED).map((key) => ({ secretKey: key, property: key }));
  const push = { store, source, path, only: store.shape === 'fields' ? fields : undefined };
  return pushSecret(stack, inputSecretNames(stack).generated, { ...push, updatePolicy: 'IfNotExists' });
}

const inputRef = (seen: Observation, property: string): RemoteRef =>
  readerRef(storeOf(seen), { key: seen.stack.inputPath ?? '', property });

function generatorChildren(seen: Observation): Child[] {
  const { stack } = seen;
  const name = inputSecretNames(stack).generated;
  const generators = Object.entries(GENERATED).map(([key, spec]) => ({
    type: PASSWORD,
    name: `${stack.release}-${key}`,
    ...onTarget(stack),
    fields: { spec },
  }));
  const generator = { apiVersion: apiVersionOf(PASSWORD), kind: PASSWORD.kind };
  const dataFrom = Object.keys(GENERATED).map((key) => ({
    sourceRef: { generatorRef: { ...generator, name: `${stack.release}-${key}` } },
    rewrite: [{ regexp: { source: '^password$', target: key } }],
  }));
  const fields = { spec: { refreshPolicy: 'CreatedOnce', target: { name }, dataFrom } };
  return [...generators, { type: EXTERNAL_SECRET, name, ...onTarget(stack), fields }, inputsPush(seen, name)];
}

/** The push is repeated whenever the store's entry is gone, so it must hold the key in use, if there is one. */
export function generatorOf(seen: Observation): Child[] {
  const { stack } = seen;
  if (!stack.inputPath || !stack.spec.externalSecrets?.generate) return [];
  checkMasterkeySource(seen);
  const masterkey = installedValue(seen, stack.masterkeySecret, 'masterkey');
  if (!masterkey) return databaseRecordOf(seen)?.masterkey ? [] : generatorChildren(seen);
  requireSameMasterkey(seen, masterkey, `Secret ${stack.namespace}/${stack.masterkeySecret}`);

  const { generated, inUse } = inputSecretNames(stack);
  if (masterkey === installedValue(seen, generated, 'masterkey')) return generatorChildren(seen);
  const password =
    installedValue(seen, ADMIN_PASSWORD_SECRET, 'password') ?? installedValue(seen, inUse, 'admin-password');
  const values = { masterkey, 'admin-password': password ?? seen.newPassword };
  return [secretChild(inUse, onTarget(stack), values), inputsPush(seen, inUse)];
}

/** The Secrets that come from the store's entry. */
function fetchedInputsOf(stack: Stack): { name: string; key: string; property: string }[] {
  if (!stack.inputPath) return [];
  const password = { name: ADMIN_PASSWORD_SECRET, key: 'password', property: 'admin-password' };
  const masterkey = { name: stack.masterkeySecret, key: 'masterkey', property: 'masterkey' };
  return stack.spec.firstInstance?.masterkey.secretRef?.name ? [password, masterkey] : [password];
}

/** Whether the Secret is there, and no ExternalSecret of its name has to do with it. */
function isSupplied(seen: Observation, name: string): boolean {
  const secret = secretNamed(seen, name);
  return !!secret && !isFetched(secret) && !fetcherOf(seen, name);
}

/** A copy of the entry to compare with, since the masterkey's own Secret does not follow it. */
function storedInputs(seen: Observation): Child {
  const { stack, object } = seen;
  const data = Object.fromEntries(
    fetchedInputsOf(stack).map(({ property }) => [property, inputRef(seen, property)]),
  );
  const store = clusterStore(stack.store);
  const copy = externalSecret(inputSecretNames(stack).stored, onTarget(stack), { store, data });
  const refresh = object.metadata.annotations?.[RECONCILE_AT];
  return { ...copy, annotations: refresh ? { [RECONCILE_AT]: refresh } : undefined };
}

export function inputsOf(seen: Observation): Child[] {
  const { stack } = seen;
  checkMasterkeySource(seen);
  const unsupplied = fetchedInputsOf(stack).filter(({ name }) => !isSupplied(seen, name));
  const children = unsupplied.map(({ name, key, property }) =>
    externalSecret(name, onTarget(stack), {
      store: clusterStore(stack.store),
      data: { [key]: inputRef(seen, property) },
      immutable: property === 'masterkey' || undefined,
    }),
  );
  const masterkey = inlineMasterkeyOf(stack);
  // In an adopted release, the chart has made this one.
  if (masterkey)
    children.push({ ...secretChild(stack.masterkeySecret, onTarget(stack), { masterkey }), shared: true });
  if (!allows(stack.spec.managementPolicies, 'Create')) return children;
  if (stack.inputPath) return [...children, storedInputs(seen)];
  return needsGeneratedPassword(seen) ? [...children, passwordSecret(stack, seen.newPassword)] : children;
}

/** The store is where these are restored from, so other values there must not go unnoticed. */
function checkStoreAgrees(seen: Observation): void {
  const { stack } = seen;
  for (const { name, key, property } of fetchedInputsOf(stack)) {
    const stored = installedValue(seen, inputSecretNames(stack).stored, property);
    const value = installedValue(seen, name, key);
    const isKey = property === 'masterkey';
    if (!stored || !value || stored === value || !(isKey || isSupplied(seen, name))) continue;
    throw stall(
      isKey ? 'MasterkeyChanged' : 'Conflict',
      `The ${property} at ${stack.inputPath} in ${stack.store} is not the one in ${describe(SECRET, { name, namespace: stack.namespace })}, which is left as it is. Put the Secret's into the store and run "authloom reconcile"; or, only if no database uses it, delete the Secret.`,
    );
  }
}

/** Waits for the Secrets that the chart's pods need. */
export const checkInputSecrets = (seen: Observation): Plan =>
  together(
    () => checkMasterkey(seen),
    () => checkStoreAgrees(seen),
    () =>
      together(
        ...inputSecretsOf(seen)
          .filter(({ key }) => key !== 'masterkey')
          .map((input) => (): void => void neededSecret(seen, input)),
      ),
  );
