// Sees to it that Zitadel's first human admin has a private password.
import type { Plan } from '../../api/plan.ts';
import { stall } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import { moveOf } from './backup.ts';
import { credentialsDigest, databaseRecordOf, type DatabaseRecord } from './database-record.ts';
import { neededValue, secretNamed, type Observation } from './observation.ts';
import { step } from './parts.ts';
import { PUBLISHED_PASSWORD, isPrivate } from './password.ts';
import { PASSWORD_CHECKED } from './present.ts';
import { PASSWORD_SETTING, settingOf } from './settings.ts';
import { ADMIN_PASSWORD_SECRET } from './stack.ts';
import { variableIn } from './value-facts.ts';
import { ADMIN_PASSWORD_VARIABLE, valueAt } from './values.ts';
import { inputSecretsOf } from './wish.ts';

export const makesInstance = (seen: Observation): boolean =>
  settingOf(seen, 'FirstInstance.Skip')?.toLowerCase() !== 'true';

export const lacksPassword = (seen: Observation): boolean =>
  !variableIn(seen.values, ADMIN_PASSWORD_VARIABLE) && !isPrivate(settingOf(seen, PASSWORD_SETTING));

/** Whether the next run of Helm may make an instance. */
export const meetsNewDatabase = (seen: Observation): boolean =>
  makesInstance(seen) && (!databaseRecordOf(seen) || moveOf(seen) !== undefined);

/** A Secret that is read whole may hold the user's own password. */
const awaitsSettings = (seen: Observation): boolean =>
  inputSecretsOf(seen).some(({ name, key }) => !key && !secretNamed(seen, name));

export const needsGeneratedPassword = (seen: Observation): boolean =>
  lacksPassword(seen) && meetsNewDatabase(seen) && !awaitsSettings(seen);

export function checkAdminPassword(seen: Observation): void {
  if (!meetsNewDatabase(seen) || awaitsSettings(seen)) return;
  const ours = { name: ADMIN_PASSWORD_SECRET, key: 'password', purpose: "the admin's first password" };
  const password = lacksPassword(seen) ? neededValue(seen, ours) : settingOf(seen, PASSWORD_SETTING);
  // A Secret that the chart or the store is to fill cannot be read yet.
  const unknown = !password && valueAt(variableIn(seen.values, ADMIN_PASSWORD_VARIABLE), 'valueFrom');
  if (isPrivate(password) || unknown) return;
  throw stall(
    'InvalidSpec',
    `The admin would get Zitadel's published password, since the variable ${ADMIN_PASSWORD_VARIABLE} or the Secret ${seen.stack.namespace}/${ours.name} ${password === PUBLISHED_PASSWORD ? 'holds it' : 'is empty'}. Choose another, or remove it.`,
  );
}

/** Once for each instance, since a wrong password counts towards a lockout. */
export function duePasswordCheck(
  seen: Observation,
): { instance: string; record: DatabaseRecord } | undefined {
  const instance = allows(seen.stack.spec.managementPolicies, 'Update') && credentialsDigest(seen);
  const record = instance && databaseRecordOf(seen);
  return record && record.passwordChecked !== instance ? { instance, record } : undefined;
}

/** Zitadel serves whether or not the worker can reach it, so a failure leaves Ready alone. */
export function planPasswordCheck(seen: Observation): Plan {
  if (!duePasswordCheck(seen)) return { now: { conditions: { [PASSWORD_CHECKED]: null } } };
  return step('replacePublishedPassword', 'update', "the admin's password, if it is the published one", {
    system: 'Zitadel',
    summary: "Replace Zitadel's published password, if it works",
    failureCondition: PASSWORD_CHECKED,
  });
}
