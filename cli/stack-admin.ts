// The commands that call a stack's Zitadel as its admin.
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { AuthServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/auth.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { Status } from 'nice-grpc';
import { connectionTo, installedStack, type InstalledStack } from '../activities/core/stack-connection.ts';
import { UsageError } from '../worker/settings.ts';
import { EXPIRES_AT } from '../src/api/authstack/kinds.ts';
import { SECRET } from '../src/api/builtin.ts';
import { describe, manifest } from '../src/api/resource.ts';
import { hasReason } from '../src/clients/kube/errors.ts';
import { secretData } from '../src/clients/kube/secrets.ts';
import { scrub, withSecrecy } from '../src/clients/secrecy.ts';
import { hasCode } from '../src/clients/zitadel/errors.ts';
import { ACTIVE } from '../src/clients/zitadel/smtp.ts';
import { Zitadel } from '../src/clients/zitadel/zitadel.ts';
import { ORIGIN } from '../src/plan/authstack/checks.ts';
import { ADDRESS } from '../src/plan/provider/smtp.ts';
import { Session, explain, type Flags } from './cluster/session.ts';

const DAY_MS = 24 * 3_600_000;

type Connect = (using: 'pat' | 'key') => Promise<Zitadel>;

async function withStack(
  word: string,
  flags: Flags,
  work: (at: InstalledStack, connect: Connect) => Promise<string>,
): Promise<void> {
  const { url } = flags;
  if (typeof url === 'string' && !ORIGIN.test(url))
    throw new UsageError('--url: expected http://HOST[:PORT] or https://HOST[:PORT].');
  const session = new Session(flags);
  const [name = '', prefix] = word.split('/').reverse();
  const namespace = prefix && !/^authstacks?$/i.test(prefix) ? prefix : session.namespace;
  const opened: Zitadel[] = [];

  await withSecrecy(async () => {
    try {
      const at = await installedStack(session.kube, { name, namespace });
      if (typeof url === 'string') at.stack.spec.providerConfig = { ...at.stack.spec.providerConfig, url };
      console.log(
        await work(at, async (using) => {
          const { endpoint, credential, origin } = await connectionTo(session.kube, at, using);
          const zitadel = new Zitadel(endpoint, credential, origin);
          opened.push(zitadel);
          return zitadel;
        }),
      );
    } catch (error) {
      const unreachable = hasCode(error, Status.UNAVAILABLE);
      throw new UsageError(
        scrub(explain(error)) +
          (unreachable ? ' If that address is out of reach from here, give --url.' : ''),
      );
    } finally {
      for (const zitadel of opened) zitadel.close();
    }
  });
}

export async function testSmtp(word: string, flags: Flags & { to: string }): Promise<void> {
  if (!ADDRESS.test(flags.to))
    throw new UsageError('--to: expected one plain address, such as me@example.com.');
  await withStack(word, flags, async (_at, connect) => {
    const admin = (await connect('pat')).service(AdminServiceDefinition);
    const active = (await admin.listSMTPConfigs({})).result.find(({ state }) => state === ACTIVE);
    if (!active)
      throw new UsageError(
        `The Zitadel of ${word} has no active SMTP provider. Set spec.smtp, and see the stack's conditions.`,
      );
    await admin.testSMTPConfigById({ id: active.id, receiverAddress: flags.to });
    return `${active.host} has accepted a mail from ${active.senderAddress} to ${flags.to}.`;
  });
}

/** With the PAT or, where that has expired or is lost, with the machine key. */
async function logIn(connect: Connect): Promise<{ zitadel: Zitadel; userId?: string }> {
  const as = async (using: 'pat' | 'key'): ReturnType<typeof logIn> => {
    const zitadel = await connect(using);
    return { zitadel, userId: (await zitadel.service(AuthServiceDefinition).getMyUser({})).user?.id };
  };
  return as('pat').catch((error: unknown) => {
    if (hasReason(error, 'SecretMissing', 'ZitadelUnauthenticated')) return as('key');
    throw error;
  });
}

export async function renewPat(word: string, flags: Flags & { days: string }): Promise<void> {
  if (!/^[1-9]\d{0,4}$/.test(flags.days)) throw new UsageError('--days: expected a whole number above 0.');
  const expiresAt = new Date(Date.now() + Number(flags.days) * DAY_MS).toISOString().replace(/\.\d+Z$/, 'Z');

  await withStack(word, flags, async ({ stack, target }, connect) => {
    const { zitadel, userId } = await logIn(connect);
    const users = zitadel.service(UserServiceDefinition);
    const { token, tokenId } = await users.addPersonalAccessToken({
      userId,
      expirationDate: new Date(expiresAt),
    });
    const name = { name: stack.patSecret, namespace: stack.namespace };
    // kubectl left a copy of the old PAT in the second annotation.
    const annotations = { [EXPIRES_AT]: expiresAt, 'kubectl.kubernetes.io/last-applied-configuration': '' };
    try {
      await target.apply(
        SECRET,
        manifest(SECRET, { ...name, annotations }, { data: secretData({ pat: token }) }),
        'authloom-cli',
      );
    } catch (error) {
      // Only a refusal shows that the new PAT is stored nowhere.
      if (hasReason(error, 'Forbidden', 'Rejected'))
        await users.removePersonalAccessToken({ userId, tokenId });
      throw error;
    }
    return `${describe(SECRET, name)} has a new PAT, which expires at ${expiresAt}. The old one works until it expires or you remove it in Zitadel.`;
  });
}
