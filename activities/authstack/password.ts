// Replaces Zitadel's published password on an instance that may have been made with it.
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { TextQueryMethod } from '@zitadel/node/dist/api/generated/zitadel/object.js';
import { SessionServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/session/v2/session_service.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { Status } from 'nice-grpc';
import { SECRET } from '../../src/api/builtin.ts';
import { stall } from '../../src/api/problem.ts';
import { allows } from '../../src/api/provider/kinds.ts';
import { describe } from '../../src/api/resource.ts';
import { revisionsOf } from '../../src/clients/helm/records.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import { conceal } from '../../src/clients/secrecy.ts';
import { hasCode, unlessCode } from '../../src/clients/zitadel/errors.ts';
import { Zitadel } from '../../src/clients/zitadel/zitadel.ts';
import { throughService } from '../../src/plan/authstack/access.ts';
import { manifestOf } from '../../src/plan/authstack/children.ts';
import {
  PASSWORD_SETTING,
  PUBLISHED_PASSWORD,
  isPrivate,
  passwordSecret,
} from '../../src/plan/authstack/password.ts';
import { lastGood } from '../../src/plan/authstack/release.ts';
import type { Stack } from '../../src/plan/authstack/stack.ts';
import { helmValues } from '../../src/plan/authstack/values.ts';
import { connectionTo } from '../core/stack-connection.ts';
import { credentialsDigest, ledgerOf, writeLedger } from './ledger.ts';
import { newPassword } from './safeguards.ts';
import { settingOf } from './settings.ts';
import type { Installation } from './sites.ts';
import { objectsIn } from './workloads.ts';

const DEFAULT_ADMIN = 'zitadel-admin';
const [WRONG_PASSWORD, NO_PASSWORD] = ['COMMAND-3M0fs', 'COMMAND-3nJ4t'];

/** Once for each instance, since a wrong password counts towards a lockout. */
export async function passwordCheckIsDue(at: Installation): Promise<boolean> {
  if (!allows(at.stack.spec.managementPolicies, 'Update')) return false;
  const instance = await credentialsDigest(at);
  const ledger = instance && (await ledgerOf(at));
  return !!ledger && ledger.passwordChecked !== instance;
}

async function reachable({ stack, target, release }: Installation): Promise<Stack> {
  if (target.kubeconfig) return stack;
  return throughService(stack, objectsIn(lastGood(await revisionsOf(release))?.manifest ?? ''));
}

/** Zitadel adds the organization's domain to the name. Of several, the oldest is the one that the setup made. */
async function findAdmin(
  zitadel: Zitadel,
  names: string[],
): Promise<{ id: string; userName: string } | undefined> {
  const found = [];
  for (const userName of new Set(names)) {
    const query = { userNameQuery: { userName, method: TextQueryMethod.TEXT_QUERY_METHOD_STARTS_WITH } };
    const { result } = await zitadel.service(ManagementServiceDefinition).listUsers({ queries: [query] });
    found.push(...result.filter((user) => !user.machine && `${user.userName}@`.startsWith(`${userName}@`)));
  }
  return found.sort((a, b) => a.id.localeCompare(b.id, 'en', { numeric: true }))[0];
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
    await unlessCode(
      Status.FAILED_PRECONDITION,
      zitadel.service(UserServiceDefinition).unlockUser({ userId }),
    );
    return false;
  }
}

/** The user's own, or else the Secret's, which is stored before Zitadel hears of it. */
async function replacementOf(at: Installation): Promise<{ password: string; origin: string }> {
  const given = await settingOf(at, helmValues(at.stack), PASSWORD_SETTING);
  if (isPrivate(given))
    return { password: conceal(given), origin: 'the Helm values or a Secret that they name' };
  const { kube } = at.target;
  const child = passwordSecret(at.stack, newPassword());
  const origin = describe(SECRET, child);
  if (!at.stack.inputPath && !(await kube.get(SECRET, child)))
    await kube.create(SECRET, manifestOf(at.stack, 'inputs', child));
  const password = await requireSecret(kube, { ...child, key: 'password' }, "the admin's password");
  if (isPrivate(password)) return { password, origin };
  throw stall('InvalidSpec', `${origin} holds Zitadel's published password. Choose another.`);
}

async function replaceIn(at: Installation, zitadel: Zitadel): Promise<string | null> {
  const named = await settingOf(at, helmValues(at.stack), 'FirstInstance.Org.Human.UserName');
  const admin = await findAdmin(zitadel, [named ?? DEFAULT_ADMIN, DEFAULT_ADMIN]);
  if (!admin || !(await signsIn(zitadel, admin.id, PUBLISHED_PASSWORD))) return null;
  const { password, origin } = await replacementOf(at);
  // With the current one, so that a password that someone has just chosen is not overwritten.
  await zitadel
    .service(UserServiceDefinition)
    .setPassword({ userId: admin.id, currentPassword: PUBLISHED_PASSWORD, newPassword: { password } });
  return `Zitadel's published password signed in as the first admin. It was replaced with the one in ${origin}. Check that nobody else has used it.`;
}

/** Says what it replaced, if anything. */
export async function replacePublishedPassword(at: Installation): Promise<string | null> {
  const [instance, ledger] = [await credentialsDigest(at), await ledgerOf(at)];
  if (!instance || !ledger || ledger.passwordChecked === instance) return null;
  // Fails before the try if the outcome could not be written down after it.
  await writeLedger(at, ledger);
  const { endpoint, credential, origin } = await connectionTo(at.kube, {
    target: at.target.kube,
    stack: await reachable(at),
  });
  const zitadel = new Zitadel(endpoint, credential, origin);
  const replaced = await replaceIn(at, zitadel).finally(() => zitadel.close());
  await writeLedger(at, { ...ledger, passwordChecked: instance });
  return replaced;
}
