import type { Account } from '../../../src/api/nats/account-schema.ts';
import { FORMER_SYSTEMS } from '../../../src/api/nats/kinds.ts';
import type { Move } from '../../../src/api/nats/migration-schema.ts';
import { wait } from '../../../src/api/problem.ts';
import { bindingOf, formerSystemsOf } from '../../../src/plan/nats/marks.ts';
import { someOf } from '../../../src/plan/plan.ts';
import { withJwtLock } from '../access.ts';
import { allStreams, removeStreams, rootKeyOf } from '../account-removal.ts';
import { areSameServers } from '../home.ts';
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
  const clients = await (await context.provider(move.from)).traffic.countClients(move.id);
  return clients > 0 && (await livesOnSource(context, move, await context.accountUnderAnyName(move)))
    ? 0
    : clients;
}

export async function removeAtSource(context: MigrationContext, move: Move): Promise<Partial<Move>> {
  const account = await context.accountUnderAnyName(move);
  if (await livesOnSource(context, move, account)) return { action: 'None', clients: undefined };

  const source = await context.provider(move.from);
  if (await source.getAccount(move.id)) {
    await source.checkRemoval();
    const root = account && (await rootKeyOf(context.services, account));
    const streams = await allStreams(source, move.id, root);
    const copied = new Map(move.streams?.map(({ name, lastSequence }) => [name, lastSequence]));
    const uncopied = streams.filter(({ name, lastSequence }) => copied.get(name) !== lastSequence);
    if (uncopied.length > 0) {
      const message = `At the source, ${move.name} has messages that were not copied, in ${someOf(uncopied.map(({ name }) => name))}. Save them and delete those streams.`;
      throw wait('StreamsExist', message);
    }
    await removeStreams(source, move.id, root, streams);
    await withJwtLock(move.from, move.id, () => source.removeAccount(move.id));
  }
  await context.edit(move, async (current) => {
    const former = formerSystemsOf(current).filter((uid) => uid !== move.from);
    return { annotations: { [FORMER_SYSTEMS]: former.join() || null } };
  });
  return { state: 'SourceRemoved', clients: undefined };
}

/** On another replica, a revocation that had read the JWT may put it back. No later pass of the Account can. */
export async function removeAgain(context: MigrationContext, move: Move): Promise<void> {
  await awaitAccount(context, move, lastPassOf);
  await removeAtSource(context, move);
}
