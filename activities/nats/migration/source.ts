import type { Account } from '../../../src/api/nats/account-schema.ts';
import { FORMER_SYSTEMS, MIGRATION } from '../../../src/api/nats/kinds.ts';
import type { Migration, Move } from '../../../src/api/nats/migration-schema.ts';
import { required } from '../../../src/api/problem.ts';
import { bindingOf, formerSystemsOf } from '../../../src/plan/nats/marks.ts';
import { copiedMark, sourceRefusal } from '../../../src/plan/nats/migration-source.ts';
import { withJwtLock } from '../access.ts';
import { areSameServers } from '../home.ts';
import { allStreams, keysIfAny, removeStreams } from '../streams.ts';
import type { MigrationContext } from './context.ts';
import { awaitAccount, lastPassOf } from './waiting.ts';

/** The removal may be asked for long after the switch, and another migration may have taken the account back. */
async function livesOnSource(context: MigrationContext, move: Move, account?: Account): Promise<boolean> {
  if (!account) return false;
  await context.requireNoOtherHold(move, account);
  const home = bindingOf(account);
  return (
    home === move.from || areSameServers(await context.provider(move.from), await context.provider(home))
  );
}

export async function clientsAtSource(context: MigrationContext, move: Move): Promise<number> {
  const clients = (await (await context.provider(move.from)).traffic.clients(move.id)).count;
  return clients > 0 && (await livesOnSource(context, move, await context.accountUnderAnyName(move)))
    ? 0
    : clients;
}

export async function removeAtSource(context: MigrationContext, move: Move): Promise<Partial<Move>> {
  const { services, migration } = context;
  const account = await context.accountUnderAnyName(move);
  if (await livesOnSource(context, move, account)) return { action: 'None', clients: undefined };

  const source = await context.provider(move.from);
  if (await source.getAccount(move.id)) {
    await source.checkRemoval();
    const keys = account && (await keysIfAny(services, account));
    const streams = await allStreams(source, move.id, keys);
    const query = { namespace: migration.metadata.namespace };
    const migrations = streams.length > 0 ? await services.kube.list<Migration>(MIGRATION, query) : [];
    required(sourceRefusal(migration, move, { account, streams, migrations }));
    await removeStreams(source, move.id, keys, streams);
    await withJwtLock(move.from, move.id, () => source.removeAccount(move.id));
  }
  // A node that has missed the removal would spread the JWT again, and by then nobody would pass revocations on to it.
  await context.requireOnEveryNode(move.from, move, 'the removal', (claims) => !claims);
  await context.edit(move, async (current) => {
    const former = formerSystemsOf(current).filter((uid) => uid !== move.from);
    return { annotations: { [FORMER_SYSTEMS]: former.join() || null, ...copiedMark(current, move.from) } };
  });
  return { state: 'SourceRemoved', clients: undefined };
}

/** On another replica, a revocation that had read the JWT may put it back. No later pass of the Account can. */
export async function removeAgain(context: MigrationContext, move: Move): Promise<void> {
  await awaitAccount(context, move, lastPassOf);
  await removeAtSource(context, move);
}
