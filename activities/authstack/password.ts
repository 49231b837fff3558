// Replaces Zitadel's published password on an instance that may have been made with it.
import { activityInfo } from '@temporalio/activity';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { TextQueryMethod } from '@zitadel/node/dist/api/generated/zitadel/object.js';
import { SessionServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/session/v2/session_service.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { Status } from 'nice-grpc';
import { SECRET } from '../../src/api/builtin.ts';
import type { StepResult } from '../../src/api/plan.ts';
import { Problem, messageOf, stall } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { INTERRUPTED } from '../../src/api/run.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import { conceal } from '../../src/clients/secrecy.ts';
import { hasCode, unlessCode } from '../../src/clients/zitadel/errors.ts';
import { Zitadel } from '../../src/clients/zitadel/zitadel.ts';
import { duePasswordCheck } from '../../src/plan/authstack/admin-password.ts';
import { manifestOf } from '../../src/plan/authstack/children.ts';
import { recordSecret } from '../../src/plan/authstack/database-record.ts';
import { PUBLISHED_PASSWORD, isPrivate, passwordSecret } from '../../src/plan/authstack/password.ts';
import { reachableStack } from '../../src/plan/authstack/serving.ts';
import { PASSWORD_SETTING, settingOf } from '../../src/plan/authstack/settings.ts';
import { event } from '../../src/plan/plan.ts';
import { connectionTo } from '../core/stack-connection.ts';
import type { Installation } from './installation.ts';

const DEFAULT_ADMIN = 'zitadel-admin';
const [WRONG_PASSWORD, NO_PASSWORD] = ['COMMAND-3M0fs', 'COMMAND-3nJ4t'];

/** Zitadel adds the organization's domain to the name. Of several, the oldest is the one that the setup made. */
async function findAdmin(zitadel: Zitadel, names: string[]): Promise<string | undefined> {
  const found = [];
  for (const userName of new Set(names)) {
    const query = { userNameQuery: { userName, method: TextQueryMethod.TEXT_QUERY_METHOD_STARTS_WITH } };
    const { result } = await zitadel.service(ManagementServiceDefinition).listUsers({ queries: [query] });
    found.push(...result.filter((user) => !user.machine && `${user.userName}@`.startsWith(`${userName}@`)));
  }
  return found.sort((a, b) => a.id.localeCompare(b.id, 'en', { numeric: true }))[0]?.id;
}

async function signsIn(zitadel: Zitadel, userId: string, password: string): Promise<boolean> {
  try {
    await zitadel.service(SessionServiceDefinition).createSession({
      checks: { user: { userId }, password: { password } },
      lifetime: { seconds: 1 },
    });
    return true;
  } catch (error) {
    if (hasCode(error, Status.FAILED_PRECONDITION, NO_PASSWORD)) return false;
    if (!hasCode(error, Status.INVALID_ARGUMENT, WRONG_PASSWORD)) throw error;
    // A user who was locked already gets another error, so this undoes only a lock that this try caused.
    const unlock = zitadel.service(UserServiceDefinition).unlockUser({ userId });
    await unlessCode(Status.FAILED_PRECONDITION, unlock);
    return false;
  }
}

/** The user's own, or else the Secret's, which is stored before Zitadel hears of it. */
async function replacementOf(at: Installation): Promise<{ password: string; origin: string }> {
  const { target, stack } = at;
  const given = await at.ask((seen) => settingOf(seen, PASSWORD_SETTING));
  if (isPrivate(given))
    return { password: conceal(given), origin: 'the Helm values or a Secret that they name' };
  const child = await at.ask((seen) => passwordSecret(stack, seen.newPassword));
  const origin = describe(SECRET, child);
  if (!stack.inputPath && !(await target.get(SECRET, child)))
    await target.create(SECRET, manifestOf(stack, 'inputs', child));
  const password = await requireSecret(target, { ...child, key: 'password' }, "the admin's password");
  if (isPrivate(password)) return { password, origin };
  throw stall('InvalidSpec', `${origin} holds Zitadel's published password. Choose another.`);
}

async function replaceIn(at: Installation, zitadel: Zitadel): Promise<StepResult> {
  const named = await at.ask((seen) => settingOf(seen, 'FirstInstance.Org.Human.UserName'));
  const userId = await findAdmin(zitadel, [named ?? DEFAULT_ADMIN, DEFAULT_ADMIN]);
  if (!userId || !(await signsIn(zitadel, userId, PUBLISHED_PASSWORD))) return {};
  const { password, origin } = await replacementOf(at);
  // With the current one, so that a password that someone has just chosen is not overwritten.
  await zitadel
    .service(UserServiceDefinition)
    .setPassword({ userId, currentPassword: PUBLISHED_PASSWORD, newPassword: { password } });
  const message = `Zitadel's published password signed in as the first admin. It was replaced with the one in ${origin}. Check that nobody else has used it.`;
  return { now: event('Warning', 'AdminPasswordReplaced', message) };
}

async function check(at: Installation): Promise<StepResult> {
  const { kube, target, stack } = at;
  const due = await at.ask(duePasswordCheck);
  if (!due) return {};
  // Temporal repeats an attempt that timed out or lost its worker, perhaps after the try.
  if (activityInfo().attempt > 1) throw stall(INTERRUPTED, 'The check was cut short.');
  // Fails before the try if the outcome could not be written down after it.
  await target.apply(SECRET, recordSecret(stack, due.record));
  const reachable = await at.ask(reachableStack);
  const { endpoint, credential, origin } = await connectionTo(kube, { target, stack: reachable });
  const zitadel = new Zitadel(endpoint, credential, origin);
  const result = await replaceIn(at, zitadel).finally(() => zitadel.close());
  await target.apply(SECRET, recordSecret(stack, { ...due.record, passwordChecked: due.instance }));
  return result;
}

/** A stall is not attempted again, and each try of a wrong password counts towards a lockout. */
export const replacePublishedPassword = (at: Installation): Promise<StepResult> =>
  check(at).catch((error: unknown) => {
    throw stall(
      error instanceof Problem ? error.reason : 'InternalError',
      `Zitadel's published password may still sign in as its admin. ${messageOf(error)} If the worker cannot reach that address, set spec.providerConfig.url.`,
    );
  });
