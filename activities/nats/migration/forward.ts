import { proofOf } from '../../../src/api/nats/claims.ts';
import type { Move } from '../../../src/api/nats/migration-schema.ts';
import { required, retry, stall, tried, unlessProblem } from '../../../src/api/problem.ts';
import {
  admitsVisitor,
  fenced,
  unfenced,
  withBody,
  withRevocations,
  withRulesBeforeLockout,
} from '../../../src/plan/nats/account.ts';
import { NO_SHORTFALL, faultsOf, mayFallShort } from '../../../src/plan/nats/applied.ts';
import { differences } from '../../../src/plan/nats/compare.ts';
import { importCheck } from '../../../src/plan/nats/imports.ts';
import { holdOf, revocationsOf } from '../../../src/plan/nats/marks.ts';
import {
  accountChanged,
  doneMark,
  isInPlace,
  marking,
  ownHold,
  switchMarks,
  targetUidOf,
} from '../../../src/plan/nats/migration-moves.ts';
import { progressOf } from '../../../src/plan/nats/migration.ts';
import { stamped } from '../../../src/plan/nats/stamp.ts';
import { someOf } from '../../../src/plan/plan.ts';
import { pushJwt } from '../access.ts';
import { importUsesOf } from '../account-inputs.ts';
import { requireKeys } from '../account-keys.ts';
import { observeShortfall } from '../applied.ts';
import { allStreams, keysIfAny } from '../streams.ts';
import type { MigrationContext } from './context.ts';
import { copyStreams, isAsCopied, streamsChanged } from './copy.ts';
import { acknowledged } from './waiting.ts';

export async function hold(context: MigrationContext, move: Move): Promise<Partial<Move>> {
  const { migration } = context;
  const { name, uid } = migration.metadata;
  const before = move.action === 'Move' ? await (await context.provider()).getAccount(move.id) : undefined;
  // The write fails if the Account has changed since it was read, so only one migration can win it.
  await context.edit(move, async (account) => {
    const own = ownHold(migration, account);
    if (own && proofOf(own.before) === proofOf(before)) return undefined;
    if (own) await context.requireDue(move, 'holdNatsAccounts');
    else await context.requireNoOtherHold(move, account, stall);
    if (!isInPlace(migration, move, account)) throw accountChanged(move);
    return marking({ migration: name, uid, from: move.from, stage: 'held', before });
  });
  return { beforeDigest: before && proofOf(before) };
}

export async function awaitHold(context: MigrationContext, move: Move): Promise<void> {
  await acknowledged(context, move);
  await context.held(move);
}

/** Makes the target's JWT say what the source's does, with every revocation up to now. */
export async function mirror(context: MigrationContext, move: Move, { fence = false } = {}): Promise<void> {
  const account = await context.held(move);
  const [source, target] = await Promise.all([context.provider(move.from), context.allowedTarget()]);
  const [live, there] = await Promise.all([source.getAccount(move.id), target.getAccount(move.id)]);
  if (!live)
    throw retry('AccountNotReady', `Account ${move.name} is no longer on its source. See its conditions.`);
  // The source may be the team's own server, whose JWT says whatever the team likes.
  const whole = withRulesBeforeLockout(live);
  const { imports = [] } = whole.nats;
  const exporterIds = imports.map((rule) => rule.account);
  const uses = await importUsesOf(context.services, account, move.id, exporterIds);
  const refusalFor = importCheck(account, uses, there?.nats.imports);
  const claims = withBody(unfenced(whole, account.status?.claims), {
    imports: imports.filter((rule) => !refusalFor(rule)),
    authloom_set_aside: undefined,
  });
  const open = withRevocations(claims, revocationsOf(account, live));
  const stamp = { namespace: account.metadata.namespace, system: targetUidOf(context.migration) };
  const wanted = { ...stamped(fence ? fenced(open) : open, stamp), iss: target.issuer };
  if (!there || differences(there, wanted).length > 0)
    await pushJwt(context.services, target, wanted, account);
}

export async function prove(context: MigrationContext, move: Move): Promise<void> {
  const keys = await requireKeys(context.services, await context.held(move));
  const target = await context.provider();
  const pushed = await target.getAccount(move.id);
  // Where the worker cannot log in, the push's own read-back is the proof.
  if (!pushed || admitsVisitor(pushed, keys.sign.publicKey)) await target.traffic.proveAccount(keys);
  // The copy would find it out too, but with the clients cut off.
  if (pushed && move.streams && mayFallShort(pushed)) {
    const { quotaRefused } = await observeShortfall(target, pushed);
    required(faultsOf({ ...NO_SHORTFALL, quotaRefused }, progressOf(context.migration).target)[0]);
  }
  // Deleting an account leaves its streams' files, which come back with it.
  const found = someOf((await target.traffic.listStreams(move.id)).map(({ name }) => name));
  const message = `The target has streams of ${move.name} already: ${found}. Delete them there.`;
  if (found) throw stall('StreamsOnTarget', message);
}

/** The target first: a client that is cut off at the source must not write to a copy that may be undone. */
export async function fence(context: MigrationContext, move: Move): Promise<void> {
  await mirror(context, move, { fence: true });
  await context.edit(move, async () => {
    const hold = holdOf(await context.held(move));
    return hold && marking({ ...hold, stage: 'fenced', copying: true });
  });
}

export async function copy(context: MigrationContext, move: Move): Promise<Partial<Move>> {
  const streams = await copyStreams(context, move, 'copyNatsStreams');
  const copied = streams.map(({ name, lastSequence, bytes }) => ({ name, lastSequence, bytes }));
  return { streams: copied.length > 0 ? copied : undefined };
}

/** The last look before the point of no return. What the target has lost since the copy is copied again. */
export async function verify(context: MigrationContext, move: Move): Promise<void> {
  await mirror(context, move, { fence: move.fence });
  const keys = await keysIfAny(context.services, await context.held(move));
  const streams = move.fence
    ? await copyStreams(context, move, 'verifyNatsAccounts')
    : await allStreams(await context.provider(move.from), move.id, keys);
  if (!isAsCopied(streams, move.streams)) throw stall('StreamsChanged', streamsChanged(move));
}

export async function switchOver(context: MigrationContext, move: Move): Promise<void> {
  // The switch must finish even if the target's object has gone. The Account's own pass writes this label too.
  const target = move.action === 'Move' ? unlessProblem(await tried(() => context.provider())) : undefined;
  await context.edit(move, async (account) => {
    const marks = switchMarks(context.migration, move, account, target?.issuer);
    if (!marks || ownHold(context.migration, account)) return marks;
    await context.requireNoOtherHold(move, account);
    await context.requireDue(move, 'switchNatsAccounts');
    return marks;
  });
}

/** For the Accounts that the switch had no need to write to. */
export const recordDone = (context: MigrationContext, move: Move): Promise<void> =>
  context.edit(move, async (account) => {
    const annotations = doneMark(context.migration, account);
    return annotations && { annotations };
  });
