import type { Move } from '../../../src/api/nats/migration-schema.ts';
import type { MoveStep } from '../../../src/api/nats/steps.ts';
import type { Consumer, Stream } from '../../../src/api/nats/traffic.ts';
import { retry, type Problem } from '../../../src/api/problem.ts';
import type { Provider } from '../../../src/clients/nats/provider.ts';
import type { Consumers, Streams } from '../../../src/clients/nats/traffic-types.ts';
import { poll } from '../../../src/clients/step.ts';
import { isFenced } from '../../../src/plan/nats/account.ts';
import { isSame } from '../../../src/plan/nats/compare.ts';
import { refuseFaults } from '../../../src/plan/nats/migration-checks.ts';
import { targetUidOf } from '../../../src/plan/nats/migration-moves.ts';
import {
  consumersAstray,
  isAtSamePlace,
  isInSnapshot,
  needsAdvance,
  streamFaults,
} from '../../../src/plan/nats/migration-streams.ts';
import { someOf } from '../../../src/plan/plan.ts';
import { requireKeys } from '../account-keys.ts';
import type { MigrationContext } from './context.ts';

// A cluster fills a restored stream's replicas, and takes its consumers in, after it has answered.
const SETTLING = { timeoutMs: 30_000, everyMs: 250 };

const LEAVING = { timeoutMs: 10_000, everyMs: 250 };

const positionsOf = (streams: Move['streams'] = []): Move['streams'] =>
  streams.map(({ name, lastSequence }) => ({ name, lastSequence }));

export const isAsCopied = (streams: Move['streams'], copied: Move['streams']): boolean =>
  isSame(positionsOf(streams), positionsOf(copied));

export const streamsChanged = ({ name }: Move): string =>
  `The streams of ${name} changed at the source during the migration. Stop whatever writes to them, and run it again.`;

/** Undefined while the target has not elected a leader for each. */
const tryList = (consumers: Consumers, { name }: Stream): Promise<Consumer[] | undefined> =>
  consumers.list(name).catch((error: Problem) => {
    if (error.reason === 'StreamsUnavailable') return undefined;
    throw error;
  });

/** A consumer on a replica that is still filling would seem to have nothing left to read. Waits while they grow. */
async function awaitReplicas({ traffic }: Provider, move: Move, stream: Stream): Promise<void> {
  const isFull = (replicas: number[]): boolean =>
    replicas.filter((last) => last >= stream.lastSequence).length >= stream.replicas;
  let replicas: number[] = [];
  async function haveGrown(): Promise<boolean> {
    const before = replicas;
    replicas = await traffic.replicasOf(move.id, stream.name);
    return isFull(replicas) || !isSame(before, replicas);
  }
  while (stream.replicas > 1 && !isFull(replicas)) {
    if (await poll(haveGrown, SETTLING)) continue;
    const message = `The target does not fill the replicas of ${move.name}/${stream.name}. See its servers' logs.`;
    throw retry('StreamsUnavailable', message);
  }
}

/** Makes the consumers that the snapshot lacked, and gives the names of those that are not as at the source. */
async function carryConsumers(stream: Stream, from: Consumers, to: Consumers): Promise<string[]> {
  let [originals, copies]: [Consumer[], Consumer[]] = [[], []];
  const copyOf = ({ name }: Consumer): Consumer | undefined => copies.find((copy) => copy.name === name);
  // Both sides at once, since messages may be expiring on both.
  const until = (test: () => boolean): Promise<boolean> =>
    poll(async () => {
      const [there, here] = await Promise.all([from.list(stream.name), tryList(to, stream)]);
      [originals, copies] = [there, here ?? []];
      return here !== undefined && test();
    }, SETTLING);

  await until(() => originals.every((one) => !isInSnapshot(stream, one) || copyOf(one)));
  for (const one of originals.filter((one) => !isAtSamePlace(stream, one, copyOf(one)))) {
    if (!copyOf(one)) await to.create(one);
    if (needsAdvance(stream, one) && !one.hasGaps) await to.advance(one);
  }
  await until(() => consumersAstray(stream, originals, copies).length === 0);
  return consumersAstray(stream, originals, copies);
}

/** Copies each stream that the target lacks, or has with other messages or consumers. Both sides are fenced. */
export async function copyStreams(context: MigrationContext, move: Move, step: MoveStep): Promise<Stream[]> {
  const keys = await requireKeys(context.services, await context.held(move));
  const [source, target] = await Promise.all([context.provider(move.from), context.provider()]);
  // A node without the fence would admit clients when it returns, and take their writes into a stream that nobody reads.
  for (const uid of [move.from, targetUidOf(context.migration)])
    await context.requireOnEveryNode(uid, move, 'the fence', (claims) => !!claims && isFenced(claims));

  // An auth callout admits clients whatever the fence says.
  if (!(await poll(async () => (await source.traffic.clients(move.id)).count === 0, LEAVING))) {
    const message = `${move.name} still has clients at the source behind its fence. Move the account whose auth callout admits them too, or stop them.`;
    throw retry('ClientsAtSource', message);
  }

  async function complete(stream: Stream, from: Streams, to: Streams): Promise<string[]> {
    await awaitReplicas(target, move, stream);
    return carryConsumers(stream, from.consumers, to.consumers);
  }

  async function copyOne(stream: Stream, from: Streams, to: Streams): Promise<void> {
    // Between streams is where a deletion of the migration is noticed, or that the copies have gone live.
    await context.requireDue(move, step);
    await context.held(move);
    await to.remove(stream.name);
    await to.restore(stream.name, await from.snapshot(stream.name));
    const astray = await complete(stream, from, to);
    if (astray.length === 0) return;
    throw retry(
      'ConsumersDiffer',
      `The target does not have these consumers of ${move.name}/${stream.name} as the source does: ${someOf(astray)}. Look at them in both servers' logs.`,
    );
  }

  async function copyAll(from: Streams, to: Streams): Promise<Stream[]> {
    const [originals, copies] = await Promise.all([from.list(), to.list()]);
    const consumers: Consumer[] = [];
    for (const { name } of originals) consumers.push(...(await from.consumers.list(name)));
    // The clients have gone on since the checks.
    refuseFaults(streamFaults(move.name, originals, consumers, (await target.traffic.capacity()).nodes));
    for (const stream of originals) {
      const isThere = copies.some((copy) => isAsCopied([copy], [stream]));
      if (!isThere || (await complete(stream, from, to)).length > 0) await copyOne(stream, from, to);
    }
    const [now, copied] = await Promise.all([from.list(), to.list()]);
    if (!isAsCopied(now, copied)) throw retry('StreamsChanged', streamsChanged(move));
    return now;
  }
  return source.traffic.withStreams(keys, (from) =>
    target.traffic.withStreams(keys, (to) => copyAll(from, to)),
  );
}
