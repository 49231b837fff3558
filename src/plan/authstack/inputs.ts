// The masterkey and the admin's password: where they come from, without ever replacing one that is there.
import { EXTERNAL_SECRET } from '../../api/authstack/kinds.ts';
import { SECRET } from '../../api/builtin.ts';
import { RECONCILE_AT } from '../../api/kind.ts';
import type { Plan } from '../../api/plan.ts';
import { stall } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import { describe } from '../../api/resource.ts';
import { needsGeneratedPassword } from './admin-password.ts';
import { isFetched, type Child } from './children.ts';
import {
  fetchedInputsOf,
  generatorChildren,
  inUseChildren,
  inputChildren,
  inputSecretNames,
  storedInputs,
} from './data.ts';
import { databaseRecordOf } from './database-record.ts';
import { checkMasterkey, checkMasterkeySource, requireSameMasterkey } from './masterkey.ts';
import {
  ifServed,
  installedValue,
  neededSecret,
  onTarget,
  secretNamed,
  type Observation,
} from './observation.ts';
import { together } from './parts.ts';
import { passwordSecret } from './password.ts';
import { ADMIN_PASSWORD_SECRET } from './stack.ts';
import { inputSecretsOf } from './value-facts.ts';
import { helmValues } from './values.ts';

/** The push is repeated whenever the store's entry is gone, so it must hold the key in use, if there is one. */
export function generatorOf(seen: Observation): Child[] {
  const { stack } = seen;
  if (!stack.spec.externalSecrets?.generate) return [];
  checkMasterkeySource(seen);
  const masterkey = installedValue(seen, stack.masterkeySecret, 'masterkey');
  if (!masterkey) return databaseRecordOf(seen)?.masterkey ? [] : generatorChildren(stack);
  requireSameMasterkey(seen, masterkey, `Secret ${stack.namespace}/${stack.masterkeySecret}`);

  const { generated, inUse } = inputSecretNames(stack);
  if (masterkey === installedValue(seen, generated, 'masterkey')) return generatorChildren(stack);
  const password =
    installedValue(seen, ADMIN_PASSWORD_SECRET, 'password') ?? installedValue(seen, inUse, 'admin-password');
  return inUseChildren(stack, { masterkey, 'admin-password': password ?? seen.newPassword });
}

/** Whether the Secret is there, and no ExternalSecret of its name has to do with it. */
function isSupplied(seen: Observation, name: string): boolean {
  const secret = secretNamed(seen, name);
  const fetcher = { type: EXTERNAL_SECRET, name, ...onTarget(seen.stack) };
  return !!secret && !isFetched(secret) && !ifServed(() => seen.get(fetcher));
}

export function inputsOf(seen: Observation): Child[] {
  const { stack, object } = seen;
  checkMasterkeySource(seen);
  const children = inputChildren(stack).filter(
    ({ type, name }) => type !== EXTERNAL_SECRET || !isSupplied(seen, name),
  );
  if (!allows(stack.spec.managementPolicies, 'Create')) return children;
  if (stack.inputPath) return [...children, storedInputs(stack, object.metadata.annotations?.[RECONCILE_AT])];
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
    ...inputSecretsOf(helmValues(seen.stack)).map((input) => (): void => void neededSecret(seen, input)),
  );
