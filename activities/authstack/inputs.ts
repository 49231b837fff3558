// The masterkey and the admin's password: where they come from, without ever replacing one that is there.
import { EXTERNAL_SECRET } from '../../src/api/authstack/kinds.ts';
import { SECRET } from '../../src/api/builtin.ts';
import { RECONCILE_AT } from '../../src/api/kind.ts';
import { stall } from '../../src/api/problem.ts';
import { allows } from '../../src/api/provider/kinds.ts';
import { describe } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { isFetched, type Child } from '../../src/plan/authstack/children.ts';
import {
  fetchedInputsOf,
  generatorChildren,
  inUseChildren,
  inputChildren,
  inputSecretNames,
  storedInputs,
} from '../../src/plan/authstack/data.ts';
import { passwordSecret } from '../../src/plan/authstack/password.ts';
import { ADMIN_PASSWORD_SECRET } from '../../src/plan/authstack/stack.ts';
import { ledgerOf } from './ledger.ts';
import { checkMasterkeySource, requireSameMasterkey } from './masterkey.ts';
import { needsGeneratedPassword, newPassword } from './safeguards.ts';
import { installedValue } from './settings.ts';
import type { Installation } from './sites.ts';

/** The push is repeated whenever the store's entry is gone, so it must hold the key in use, if there is one. */
export async function generatorOf(at: Installation): Promise<Child[]> {
  const { stack } = at;
  if (!stack.spec.externalSecrets?.generate) return [];
  await checkMasterkeySource(at);
  const masterkey = await installedValue(at, stack.masterkeySecret, 'masterkey');
  if (!masterkey) return (await ledgerOf(at))?.masterkey ? [] : generatorChildren(stack);
  await requireSameMasterkey(at, masterkey, `Secret ${stack.namespace}/${stack.masterkeySecret}`);

  const { generated, inUse } = inputSecretNames(stack);
  if (masterkey === (await installedValue(at, generated, 'masterkey'))) return generatorChildren(stack);
  const password =
    (await installedValue(at, ADMIN_PASSWORD_SECRET, 'password')) ??
    (await installedValue(at, inUse, 'admin-password'));
  return inUseChildren(stack, { masterkey, 'admin-password': password ?? newPassword() });
}

/** Whether the Secret is there, and no ExternalSecret of its name has to do with it. */
async function isSupplied({ target, stack }: Installation, name: string): Promise<boolean> {
  const where = { name, namespace: stack.namespace };
  const secret = await target.kube.get(SECRET, where);
  return !!secret && !isFetched(secret) && !(await unlessUnserved(target.kube.get(EXTERNAL_SECRET, where)));
}

export async function inputsOf(at: Installation): Promise<Child[]> {
  const { stack, object } = at;
  const children = [];
  for (const child of inputChildren(stack))
    if (child.type !== EXTERNAL_SECRET || !(await isSupplied(at, child.name))) children.push(child);
  if (!allows(stack.spec.managementPolicies, 'Create')) return children;
  if (stack.inputPath) return [...children, storedInputs(stack, object.metadata.annotations?.[RECONCILE_AT])];
  return (await needsGeneratedPassword(at)) ? [...children, passwordSecret(stack, newPassword())] : children;
}

/** The store is where these are restored from, so other values there must not go unnoticed. */
export async function checkStoreAgrees(at: Installation): Promise<void> {
  const { stack } = at;
  for (const { name, key, property } of fetchedInputsOf(stack)) {
    const stored = await installedValue(at, inputSecretNames(stack).stored, property);
    const value = await installedValue(at, name, key);
    const isKey = property === 'masterkey';
    if (!stored || !value || stored === value || !(isKey || (await isSupplied(at, name)))) continue;
    throw stall(
      isKey ? 'MasterkeyChanged' : 'Conflict',
      `The ${property} at ${stack.inputPath} in ${stack.store} is not the one in ${describe(SECRET, { name, namespace: stack.namespace })}, which is left as it is. Put the Secret's into the store and run "authloom reconcile"; or, only if no database uses it, delete the Secret.`,
    );
  }
}
