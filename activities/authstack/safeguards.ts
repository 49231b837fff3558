// Sees to it that a new database gets a private password, and that its first credentials can be stored.
import { randomBytes } from 'node:crypto';
import semver from 'semver';
import { NAMESPACE, SECRET } from '../../src/api/builtin.ts';
import { stall } from '../../src/api/problem.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import { PASSWORD_SETTING, PUBLISHED_PASSWORD, isPrivate } from '../../src/plan/authstack/password.ts';
import { withAdminPassword, withImageCheck } from '../../src/plan/authstack/safeguards.ts';
import { ADMIN_PASSWORD_SECRET } from '../../src/plan/authstack/stack.ts';
import { inputSecretsOf, variableIn } from '../../src/plan/authstack/value-facts.ts';
import {
  ADMIN_PASSWORD_VARIABLE,
  helmValues,
  valueAt,
  type Values,
} from '../../src/plan/authstack/values.ts';
import { moveOf } from './backup.ts';
import { ledgerOf } from './ledger.ts';
import { settingOf } from './settings.ts';
import type { Installation } from './sites.ts';

/** Its ending has each class of character that a complexity policy can ask for. */
export const newPassword = (): string => `${randomBytes(27).toString('base64url')}-aZ7`;

const makesInstance = async (at: Installation, values: Values): Promise<boolean> =>
  (await settingOf(at, values, 'FirstInstance.Skip'))?.toLowerCase() !== 'true';

const lacksPassword = async (at: Installation, values: Values): Promise<boolean> =>
  !variableIn(values, ADMIN_PASSWORD_VARIABLE) && !isPrivate(await settingOf(at, values, PASSWORD_SETTING));

/** Whether the next run of Helm may make an instance. */
const meetsNewDatabase = async (at: Installation, values: Values): Promise<boolean> =>
  (await makesInstance(at, values)) && (!(await ledgerOf(at)) || (await moveOf(at)) !== undefined);

/** Not while a Secret is missing that may hold the user's own. */
export async function needsGeneratedPassword(at: Installation): Promise<boolean> {
  const values = helmValues(at.stack);
  for (const { name } of inputSecretsOf(values).filter(({ key }) => !key))
    if (!(await at.target.kube.get(SECRET, { name, namespace: at.stack.namespace }))) return false;
  return (await lacksPassword(at, values)) && meetsNewDatabase(at, values);
}

export async function checkAdminPassword(at: Installation): Promise<void> {
  const values = helmValues(at.stack);
  if (!(await meetsNewDatabase(at, values))) return;
  const ours = { name: ADMIN_PASSWORD_SECRET, namespace: at.stack.namespace, key: 'password' };
  const password = (await lacksPassword(at, values))
    ? await requireSecret(at.target.kube, ours, "the admin's first password")
    : await settingOf(at, values, PASSWORD_SETTING);
  // A Secret that the chart itself makes cannot be read yet.
  const unknown = !password && valueAt(variableIn(values, ADMIN_PASSWORD_VARIABLE), 'valueFrom');
  if (isPrivate(password) || unknown) return;
  throw stall(
    'InvalidSpec',
    `The admin would get Zitadel's published password, since the variable ${ADMIN_PASSWORD_VARIABLE} or the Secret ${ours.namespace}/${ours.name} ${password === PUBLISHED_PASSWORD ? 'holds it' : 'is empty'}. Choose another, or remove it.`,
  );
}

async function clusterVersionOf({ target }: Installation): Promise<string> {
  const { gitVersion } = await target.kube.send<{ gitVersion: string }>(
    { verb: 'get', type: NAMESPACE, target: "the cluster's version" },
    { method: 'GET', path: '/version' },
  );
  return semver.coerce(gitVersion)?.version ?? gitVersion;
}

/** The values that Helm gets. */
export async function safeguardedValues(at: Installation): Promise<Values> {
  const values = helmValues(at.stack);
  if (!(await makesInstance(at, values))) return values;
  const withPassword = (await lacksPassword(at, values)) ? withAdminPassword(values) : values;
  return withImageCheck(withPassword, await clusterVersionOf(at));
}
