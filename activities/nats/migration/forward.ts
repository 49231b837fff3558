import type { Account } from '../../../src/api/nats/account-schema.ts';
import {
  ACCOUNT_SIGNER,
  BINDING,
  FORMER_SYSTEMS,
  HOLD,
  MIGRATIONS_DONE,
} from '../../../src/api/nats/kinds.ts';
import type { Move } from '../../../src/api/nats/migration-schema.ts';
import { retry, stall } from '../../../src/api/problem.ts';
import { proofOf } from '../../../src/api/nats/claims.ts';
import type { Stream, Streams } from '../../../src/clients/nats/provider.ts';
import { fenced, unfenced, withBody, withRevocations } from '../../../src/plan/nats/account.ts';
import { differences, isSame } from '../../../src/plan/nats/compare.ts';
import { importCheck } from '../../../src/plan/nats/imports.ts';
import { formerSystemsOf, migrationsDoneOf, revocationsOf } from '../../../src/plan/nats/marks.ts';
import { identityOf } from '../../../src/plan/nats/migration.ts';
import { someOf } from '../../../src/plan/plan.ts';
import { bindingOf } from '../../../src/plan/nats/selection.ts';
import { stamped } from '../../../src/plan/nats/stamp.ts';
import { unlessProblem } from '../../../src/plan/nats/steps.ts';
import { importUsesOf } from '../account-inputs.ts';
import { requireKeys } from '../account-keys.ts';
import { orProblem } from '../services.ts';
import { accountChanged, marking, type MigrationContext, type MoveAction } from './context.ts';

const settle: MoveAction['settle'] = (context, move) => context.acknowledged(move);
const positionsOf = (streams: Stream[]): NonNullable<Move['streams']> =>
  streams.map(({ name, lastSequence }) => ({ name, lastSequence }));

/** Makes the target's JWT say what the source's does, with every revocation up to now. */
async function mirror(
  context: MigrationContext,
  move: Move,
  account: Account,
  { fence }: { fence?: boolean },
): Promise<void> {
  const [source, target] = await Promise.all([context.provider(move.from), context.allowedTarget()]);
  const [live, there] = await Promise.all([source.getAccount(move.id), target.getAccount(move.id)]);
  if (!live)
    throw retry('AccountNotReady', `Account ${move.name} is no longer on its source. See its conditions.`);
  // The source may be the team's own server, whose JWT says whatever the team likes.
  const { imports = [] } = live.nats;
  const uses = await importUsesOf(
    context.services,
    account,
    move.id,
    imports.map((rule) => rule.account),
  );
  const refusalFor = importCheck(account, uses, there?.nats.imports);
  const claims = withBody(unfenced(live, account.status?.claims), {
    imports: imports.filter((rule) => !refusalFor(rule)),
  });
  const open = withRevocations(claims, revocationsOf(account, live));
  const stamp = { namespace: account.metadata.namespace, system: context.targetUid };
  const wanted = { ...stamped(fence ? fenced(open) : open, stamp), iss: target.issuer };
  if (!there || differences(there, wanted).length > 0) await target.putAccount(wanted);
}

export const hold: MoveAction = {
  async act(context, move) {
    const { name, uid } = context.migration.metadata;
    const before = move.action === 'Move' ? await (await context.target()).getAccount(move.id) : undefined;
    // The write fails if the Account has changed since it was read, so only one migration can win it.
    await context.edit(move, async (account) => {
      const own = context.ownHold(account);
      if (own && proofOf(own.before) === proofOf(before)) return undefined;
      if (own) await context.requireDue(move, 'holdNatsAccounts');
      else await context.requireNoOtherHold(move, account, stall);
      if (!context.isInPlace(account, move)) throw accountChanged(move);
      return marking({ migration: name, uid, from: move.from, stage: 'held', before });
    });
    return { state: 'Held', beforeDigest: before && proofOf(before) };
  },
  async settle(context, move) {
    await context.acknowledged(move);
    await context.held(move);
  },
};

export const push: MoveAction = {
  async act(context, move) {
    await mirror(context, move, (await context.held(move)).account, { fence: false });
    return { state: 'Pushed' };
  },
};

export const prove: MoveAction = {
  async act(context, move) {
    const { account } = await context.held(move);
    const target = await context.target();
    await target.proveAccount(await requireKeys(context.services, account));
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
export const fence: MoveAction = {
  async act(context, move) {
    await mirror(context, move, (await context.held(move)).account, { fence: true });
    await context.edit(move, async () =>
      marking({ ...(await context.held(move)).hold, stage: 'fenced', copying: true }),
    );
    return { state: 'Fenced' };
  },
  settle,
};

async function copyAll(context: MigrationContext, move: Move, from: Streams, to: Streams): Promise<Stream[]> {
  const [originals, copies] = await Promise.all([from.list(), to.list()]);
  for (const { name, lastSequence } of originals) {
    if (copies.some((copy) => copy.name === name && copy.lastSequence === lastSequence)) continue;
    // Between streams is where a deletion of the migration is noticed, or that the copies have gone live.
    await context.requireDue(move, 'copyNatsStreams');
    await context.held(move);
    await to.remove(name);
    await to.restore(name, await from.snapshot(name));
  }
  const [now, copied] = await Promise.all([from.list(), to.list()]);
  if (isSame(positionsOf(now), positionsOf(copied))) return now;
  throw retry('StreamsChanged', streamsChanged(move));
}

const streamsChanged = ({ name }: Move): string =>
  `The streams of ${name} changed at the source during the migration. Stop whatever writes to them, and run it again.`;

export const copy: MoveAction = {
  async act(context, move) {
    const { root } = await requireKeys(context.services, (await context.held(move)).account);
    const [source, target] = await Promise.all([context.provider(move.from), context.target()]);
    const streams = await source.withStreams(root, (from) =>
      target.withStreams(root, (to) => copyAll(context, move, from, to)),
    );
    return { state: 'Copied', streams: streams.length > 0 ? positionsOf(streams) : undefined };
  },
};

/** The last look before the point of no return. */
export const verify: MoveAction = {
  async act(context, move) {
    await mirror(context, move, (await context.held(move)).account, move);
    const [source, target] = await Promise.all([context.provider(move.from), context.target()]);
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
async function awaitsSwitch(context: MigrationContext, move: Move, account: Account): Promise<boolean> {
  if (context.ownHold(account)) return true;
  if (bindingOf(account) === context.targetUid) return false;
  await context.requireNoOtherHold(move, account);
  await context.requireDue(move, 'switchNatsAccounts');
  // Another migration may have taken it further by now, and the copy on our target is then stale.
  return bindingOf(account) === move.from;
}

const doneMark = ({ migration }: MigrationContext, account: Account): Record<string, string> => ({
  [MIGRATIONS_DONE]: [...new Set([...migrationsDoneOf(account), identityOf(migration)])].join(),
});

/** For the Accounts that the switch had no need to write to. */
export const recordDone = (context: MigrationContext, move: Move): Promise<void> =>
  context.edit(move, async (account) =>
    migrationsDoneOf(account).includes(identityOf(context.migration))
      ? undefined
      : { annotations: doneMark(context, account) },
  );

/** One write binds the Account to the target and lets it go. */
export const switchOver: MoveAction = {
  async act(context, move) {
    const moved = move.action === 'Move';
    // The switch must finish even if the target's object has gone. The Account's own pass writes this label too.
    const signer = moved ? unlessProblem(await orProblem(() => context.target()))?.issuer : undefined;
    await context.edit(move, async (account) => {
      if (!(await awaitsSwitch(context, move, account))) return undefined;
      const former = new Set([...formerSystemsOf(account), ...(moved ? [move.from] : [])]);
      former.delete(context.targetUid);
      return {
        labels: { [BINDING]: context.targetUid, [ACCOUNT_SIGNER]: signer },
        annotations: {
          [HOLD]: null,
          [FORMER_SYSTEMS]: [...former].join() || null,
          ...doneMark(context, account),
        },
      };
    });
    return { state: 'Switched' };
  },
};

/** The Account's own workflow takes down the fence on the target, and applies any edit that has waited. */
export const serve: MoveAction = { act: async () => ({ state: 'Served' }), settle };
