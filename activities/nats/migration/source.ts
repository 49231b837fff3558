import type { Account } from '../../../src/api/nats/account-schema.ts';
import { ACCOUNT, FORMER_SYSTEMS } from '../../../src/api/nats/kinds.ts';
import type { Move } from '../../../src/api/nats/migration-schema.ts';
import { wait } from '../../../src/api/problem.ts';
import { formerSystemsOf } from '../../../src/plan/nats/marks.ts';
import { someOf } from '../../../src/plan/nats/present.ts';
import { bindingOf } from '../../../src/plan/nats/selection.ts';
import { findKeys } from '../account-keys.ts';
import { allStreams, removeStreams, rootOf } from '../account-removal.ts';
import { servedId } from '../account-id.ts';
import { activeHold, areSameServers } from '../home.ts';
import { orProblem } from '../services.ts';
import type { Journey, MoveStep } from './journey.ts';

const everyAccount = new WeakMap<Journey, Promise<Account[]>>();

/** The Account may have been renamed since. */
async function accountNow(journey: Journey, move: Move): Promise<Account | undefined> {
  const named = await journey.account(move);
  if (named) return named;
  const all = everyAccount.get(journey) ?? journey.services.kube.list<Account>(ACCOUNT);
  everyAccount.set(journey, all);
  return (await all).find((account) => servedId(account) === move.id);
}

/** The removal may be asked for long after the switch, and another migration may have taken the account back. */
async function livesOnSource(journey: Journey, move: Move, account: Account | undefined): Promise<boolean> {
  if (!account) return false;
  const rival = await activeHold(journey.services, account);
  if (rival)
    throw wait('AccountHeld', `SystemMigration ${rival.migration} holds ${move.name}. Let it finish first.`);
  const home = bindingOf(account);
  return (
    home === move.from || areSameServers(await journey.provider(move.from), await journey.provider(home))
  );
}

export async function clientsAtSource(journey: Journey, move: Move): Promise<number> {
  const clients = await (await journey.provider(move.from)).countClients(move.id);
  return clients > 0 && (await livesOnSource(journey, move, await accountNow(journey, move))) ? 0 : clients;
}

export const removeSource: MoveStep = {
  async act(journey, move) {
    const account = await accountNow(journey, move);
    if (await livesOnSource(journey, move, account)) return { action: 'None', clients: undefined };

    const source = await journey.provider(move.from);
    if (await source.getAccount(move.id)) {
      await source.checkRemoval();
      const root = account && rootOf(await orProblem(() => findKeys(journey.services.kube, account)));
      const streams = await allStreams(source, move.id, root);
      const uncopied = streams.filter(
        ({ name, lastSequence }) =>
          !move.streams?.some((copy) => copy.name === name && copy.lastSequence === lastSequence),
      );
      if (uncopied.length > 0) {
        const names = someOf(uncopied.map(({ name }) => name));
        throw wait(
          'StreamsExist',
          `At the source, ${move.name} has messages that were not copied, in ${names}. Save them and delete those streams.`,
        );
      }
      const names = streams.map(({ name }) => name);
      await removeStreams(source, { id: move.id, root }, names);
      await source.removeAccount(move.id);
    }
    await journey.edit(move, async (current) => ({
      annotations: {
        [FORMER_SYSTEMS]:
          formerSystemsOf(current)
            .filter((uid) => uid !== move.from)
            .join() || null,
      },
    }));
    return { state: 'SourceRemoved', clients: undefined };
  },
};
