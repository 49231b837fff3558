import type { Account } from '../../../src/api/nats/account-schema.ts';
import {
  ACCOUNT_SIGNER,
  BINDING,
  FORMER_SYSTEMS,
  HOLD,
  MIGRATION,
  MIGRATIONS_DONE,
} from '../../../src/api/nats/kinds.ts';
import type { Move } from '../../../src/api/nats/migration-schema.ts';
import { Problem, retry, stall, wait } from '../../../src/api/problem.ts';
import { proofOf } from '../../../src/clients/nats/jwt.ts';
import type { Stream, Streams } from '../../../src/clients/nats/provider.ts';
import { fenced, unfenced, withRevocations } from '../../../src/plan/nats/account.ts';
import { differences, isSame } from '../../../src/plan/nats/compare.ts';
import { formerSystemsOf, migrationsDoneOf, revocationsOf } from '../../../src/plan/nats/marks.ts';
import { identityOf } from '../../../src/plan/nats/migration.ts';
import { someOf } from '../../../src/plan/nats/present.ts';
import { bindingOf } from '../../../src/plan/nats/selection.ts';
import { stamped } from '../../../src/plan/nats/stamp.ts';
import { requireKeys } from '../account-keys.ts';
import { activeHold } from '../home.ts';
import { importCheckFor, withoutRefusedImports } from '../import-consent.ts';
import { orProblem } from '../services.ts';
import { accountChanged, marking, type Journey, type MoveStep } from './journey.ts';

const settle: MoveStep['settle'] = (journey, move) => journey.acknowledged(move);
const positionsOf = (streams: Stream[]): NonNullable<Move['streams']> =>
  streams.map(({ name, lastSequence }) => ({ name, lastSequence }));

/** Makes the target's JWT say what the source's does, with every revocation up to now. */
async function mirror(
  journey: Journey,
  move: Move,
  account: Account,
  { fence }: { fence?: boolean },
): Promise<void> {
  const [source, target] = await Promise.all([journey.provider(move.from), journey.allowedTarget()]);
  const [live, there] = await Promise.all([source.getAccount(move.id), target.getAccount(move.id)]);
  if (!live)
    throw retry('AccountNotReady', `Account ${move.name} is no longer on its source. See its conditions.`);
  // The source may be the team's own server, whose JWT says whatever the team likes.
  const check = importCheckFor(journey.services, account, { id: move.id, live: there });
  const { claims } = await withoutRefusedImports(unfenced(live, account.status?.claims), check);
  const open = withRevocations(claims, revocationsOf(account, live));
  const stamp = { namespace: account.metadata.namespace, system: journey.targetUid };
  const wanted = { ...stamped(fence ? fenced(open) : open, stamp), iss: target.issuer };
  if (!there || differences(there, wanted).length > 0) await target.putAccount(wanted);
}

export const hold: MoveStep = {
  async act(journey, move) {
    const { name, uid } = journey.migration.metadata;
    const before = move.action === 'Move' ? await (await journey.target()).getAccount(move.id) : undefined;
    // The write fails if the Account has changed since it was read, so only one migration can win it.
    await journey.edit(move, async (account) => {
      const own = journey.ownHold(account);
      if (own && proofOf(own.before) === proofOf(before)) return undefined;
      if (own) await journey.requireDue(move, 'hold');
      const rival = own ? undefined : await activeHold(journey.services, account);
      if (rival)
        throw stall(
          'AccountHeld',
          `${MIGRATION.kind} ${rival.migration} holds ${move.name}. Let it finish first.`,
        );
      if (!journey.isInPlace(account, move)) throw accountChanged(move);
      return marking({ migration: name, uid, from: move.from, stage: 'held', before });
    });
    return { state: 'Held', beforeDigest: before && proofOf(before) };
  },
  async settle(journey, move) {
    await journey.acknowledged(move);
    await journey.held(move);
  },
};

export const push: MoveStep = {
  async act(journey, move) {
    await mirror(journey, move, (await journey.held(move)).account, { fence: false });
    return { state: 'Pushed' };
  },
};

export const prove: MoveStep = {
  async act(journey, move) {
    const { account } = await journey.held(move);
    const target = await journey.target();
    await target.proveAccount(await requireKeys(journey.services.kube, account));
    // Deleting an account leaves its streams' files, which come back with it.
    const found = (await target.listStreams(move.id)).map(({ name }) => name);
    if (found.length > 0)
      throw stall(
        'StreamsOnTarget',
        `The target has streams of ${move.name} already: ${someOf(found)}. Delete them there.`,
      );
    return { state: 'Proved' };
  },
};

/** The target first: a client that is cut off at the source must not write to a copy that may be undone. */
export const fence: MoveStep = {
  async act(journey, move) {
    await mirror(journey, move, (await journey.held(move)).account, { fence: true });
    await journey.edit(move, async () =>
      marking({ ...(await journey.held(move)).hold, stage: 'fenced', copying: true }),
    );
    return { state: 'Fenced' };
  },
  settle,
};

async function copyAll(journey: Journey, move: Move, from: Streams, to: Streams): Promise<Stream[]> {
  const [originals, copies] = await Promise.all([from.list(), to.list()]);
  for (const { name, lastSequence } of originals) {
    if (copies.some((copy) => copy.name === name && copy.lastSequence === lastSequence)) continue;
    // Between streams is where a deletion of the migration is noticed, or that the copies have gone live.
    await journey.requireDue(move, 'copy');
    await journey.held(move);
    await to.remove(name);
    await to.restore(name, await from.snapshot(name));
  }
  const [now, copied] = await Promise.all([from.list(), to.list()]);
  if (isSame(positionsOf(now), positionsOf(copied))) return now;
  throw retry('StreamsChanged', streamsChanged(move));
}

const streamsChanged = ({ name }: Move): string =>
  `The streams of ${name} changed at the source during the migration. Stop whatever writes to them, and run it again.`;

export const copy: MoveStep = {
  batch: 4,
  async act(journey, move) {
    const { root } = await requireKeys(journey.services.kube, (await journey.held(move)).account);
    const [source, target] = await Promise.all([journey.provider(move.from), journey.target()]);
    const streams = await source.withStreams(root, (from) =>
      target.withStreams(root, (to) => copyAll(journey, move, from, to)),
    );
    return { state: 'Copied', streams: streams.length > 0 ? positionsOf(streams) : undefined };
  },
};

/** The last look before the point of no return. */
export const verify: MoveStep = {
  async act(journey, move) {
    await mirror(journey, move, (await journey.held(move)).account, move);
    const [source, target] = await Promise.all([journey.provider(move.from), journey.target()]);
    if (!isSame(positionsOf(await source.listStreams(move.id)), move.streams))
      throw stall('StreamsChanged', streamsChanged(move));
    if (!isSame(positionsOf(await target.listStreams(move.id)), move.streams))
      throw retry(
        'StreamsChanged',
        `The target no longer has the streams of ${move.name} as they were copied.`,
      );
    return { state: 'Verified' };
  },
};

/** Someone may have removed the mark, by replacing the Account for one. It must be bound all the same. */
async function awaitsSwitch(journey: Journey, move: Move, account: Account): Promise<boolean> {
  if (journey.ownHold(account)) return true;
  if (bindingOf(account) === journey.targetUid) return false;
  const rival = await activeHold(journey.services, account);
  if (rival)
    throw wait(
      'AccountHeld',
      `${MIGRATION.kind} ${rival.migration} holds ${move.name}. Let it finish first.`,
    );
  await journey.requireDue(move, 'switch');
  // Another migration may have taken it further by now, and the copy on our target is then stale.
  return bindingOf(account) === move.from;
}

const doneMark = ({ migration }: Journey, account: Account): Record<string, string> => ({
  [MIGRATIONS_DONE]: [...new Set([...migrationsDoneOf(account), identityOf(migration)])].join(),
});

/** For the Accounts that the switch had no need to write to. */
export const recordDone = (journey: Journey, move: Move): Promise<void> =>
  journey.edit(move, async (account) =>
    migrationsDoneOf(account).includes(identityOf(journey.migration))
      ? undefined
      : { annotations: doneMark(journey, account) },
  );

/** One write binds the Account to the target and lets it go. */
export const switchOver: MoveStep = {
  async act(journey, move) {
    const moved = move.action === 'Move';
    // The switch must finish even if the target's object has gone. The Account's own pass writes this label too.
    const target = moved ? await orProblem(() => journey.target()) : undefined;
    const signer = target instanceof Problem ? undefined : target?.issuer;
    await journey.edit(move, async (account) => {
      if (!(await awaitsSwitch(journey, move, account))) return undefined;
      const former = new Set([...formerSystemsOf(account), ...(moved ? [move.from] : [])]);
      former.delete(journey.targetUid);
      return {
        labels: { [BINDING]: journey.targetUid, [ACCOUNT_SIGNER]: signer },
        annotations: {
          [HOLD]: null,
          [FORMER_SYSTEMS]: [...former].join() || null,
          ...doneMark(journey, account),
        },
      };
    });
    return { state: 'Switched' };
  },
};

/** The Account's own workflow takes down the fence on the target, and applies any edit that has waited. */
export const serve: MoveStep = { act: async () => ({ state: 'Served' }), settle };
