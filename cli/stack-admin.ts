// The commands for a stack's mail and admin PAT.
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { AuthServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/auth.js';
import { Status } from 'nice-grpc';
import { connectionTo, installedStack, type InstalledStack } from '../activities/core/stack-connection.ts';
import { UsageError, parseSettings } from '../worker/settings.ts';
import { AUTH_STACK } from '../src/api/authstack/kinds.ts';
import type { AuthStack } from '../src/api/authstack/schema.ts';
import { SECRET } from '../src/api/builtin.ts';
import { isPaused } from '../src/api/kind.ts';
import { conditionOf, describe } from '../src/api/resource.ts';
import { ROTATED, rotationsOf } from '../src/api/rotation.ts';
import type { Kube } from '../src/clients/kube/kube.ts';
import { scrub, withSecrecy } from '../src/clients/secrecy.ts';
import { hasCode } from '../src/clients/zitadel/errors.ts';
import { ACTIVE } from '../src/clients/zitadel/smtp.ts';
import { Zitadel } from '../src/clients/zitadel/zitadel.ts';
import { ORIGIN } from '../src/plan/authstack/checks.ts';
import { reasonToSpare } from '../src/plan/authstack/renewal.ts';
import { ADDRESS } from '../src/plan/provider/smtp.ts';
import { awaitRotation, requestRotation } from './cluster/rotation.ts';
import { Session, explain, type Flags } from './cluster/session.ts';
import { waitSettings } from './options.ts';

const ADMIN_PAT = 'adminPat';

async function withStack(
  word: string,
  flags: Flags,
  work: (at: InstalledStack, connect: () => Promise<Zitadel>, kube: Kube) => Promise<string>,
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
      const connect = async (): Promise<Zitadel> => {
        const { endpoint, credential, origin } = await connectionTo(session.kube, at);
        const zitadel = new Zitadel(endpoint, credential, origin);
        opened.push(zitadel);
        return zitadel;
      };
      console.log(await work(at, connect, session.kube));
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
    const admin = (await connect()).service(AdminServiceDefinition);
    const active = (await admin.listSMTPConfigs({})).result.find(({ state }) => state === ACTIVE);
    if (!active)
      throw new UsageError(
        `The Zitadel of ${word} has no active SMTP provider. Set spec.smtp, and see the stack's conditions.`,
      );
    await admin.testSMTPConfigById({ id: active.id, receiverAddress: flags.to });
    return `${active.host} has accepted a mail from ${active.senderAddress} to ${flags.to}.`;
  });
}

/** The worker does the renewing. With `--url`, the new PAT is then tried there. */
export async function renewPat(word: string, flags: Flags & { days: string }): Promise<void> {
  if (!/^[1-9]\d{0,4}$/.test(flags.days)) throw new UsageError('--days: expected a whole number above 0.');
  const { timeout: timeoutMs } = parseSettings(waitSettings, flags);

  await withStack(word, flags, async ({ stack }, connect, kube) => {
    const target = { kind: AUTH_STACK, name: { name: stack.name, namespace: stack.home } };
    const object = await kube.get(AUTH_STACK, target.name);
    if (object && isPaused(object, AUTH_STACK))
      throw new UsageError(`${describe(AUTH_STACK, target.name)} is paused. Resume it first.`);
    const asked = await requestRotation(kube, target, { only: ADMIN_PAT, days: flags.days });
    const awaited = await awaitRotation(kube, target, { asked, credentials: [ADMIN_PAT] }, { timeoutMs });
    if (awaited.failure) throw new UsageError(awaited.failure);
    const done = awaited.object as AuthStack;

    const secret = describe(SECRET, { name: stack.patSecret, namespace: stack.namespace });
    console.log(`${secret} has a new PAT, which expires at ${done.status?.adminPatExpiresAt}.`);
    if (flags.url) await (await connect()).service(AuthServiceDefinition).getMyUser({});
    const [old] = rotationsOf(done)[ADMIN_PAT]?.retiring ?? [];
    const spared = old && reasonToSpare(stack, ADMIN_PAT, old);
    return spared?.message ?? conditionOf(done, ROTATED)?.message ?? '';
  });
}
