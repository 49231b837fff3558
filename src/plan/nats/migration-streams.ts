// Whether streams and consumers can be copied as they are, and whether they have been.
import type { Consumer, Stream, StreamNode } from '../../api/nats/traffic.ts';

const UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];
/** A node with this tag takes no new stream. */
const CLOSED = '!jetstream';

export function sizeOf(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), UNITS.length - 1);
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${UNITS[power]}`;
}

export const consumersOf = ({ name }: Stream, all: Consumer[]): Consumer[] =>
  all.filter(({ stream }) => stream === name);

/** A snapshot has only the consumers that the stream's leader keeps on disk. */
export const isInSnapshot = ({ leader }: Stream, { inMemory, nodes }: Consumer): boolean =>
  !inMemory && (!leader || nodes.length === 0 || nodes.includes(leader));

/** Whichever node leads the stream when its turn comes. */
const mayBeLeftOut = (stream: Stream, { inMemory, replicas }: Consumer): boolean =>
  inMemory || (replicas > 0 && replicas < stream.replicas);

/** Where acknowledged messages are dropped, a new consumer is in its place already. */
export const needsAdvance = ({ retention }: Stream, { start, position }: Consumer): boolean =>
  retention === 'limits' && start !== 'new' && position > 0;

/** The same messages are left to read. While old ones expire, only the positions can agree. */
export const isAtSamePlace = (stream: Stream, original: Consumer, copy?: Consumer): boolean =>
  copy?.unread === original.unread || (stream.retention === 'limits' && copy?.position === original.position);

/** The names of the consumers that the copy of their stream lacks, or has at another place. */
export const consumersAstray = (stream: Stream, originals: Consumer[], copies: Consumer[]): string[] =>
  originals
    .filter(
      (one) =>
        !isAtSamePlace(
          stream,
          one,
          copies.find(({ name }) => name === one.name),
        ),
    )
    .map(({ name }) => name);

type ConsumerFault = 'ConsumersBusy' | 'ConsumersNotPortable';

/** Why a consumer could not be made again at its place, with the settings that it has. */
function consumerFault(
  stream: Stream,
  one: Consumer,
  all: Consumer[],
  seeks: boolean,
): ConsumerFault | false {
  if (!mayBeLeftOut(stream, one)) return false;
  // Until it is there, the other consumers' acknowledgements would drop its messages.
  if (stream.retention === 'interest' && all.length > 1) return 'ConsumersNotPortable';
  if (needsAdvance(stream, one) && !one.isReadable && !(seeks && one.start === 'fixed'))
    return 'ConsumersNotPortable';
  const isBusy = (one.start !== 'fixed' && one.unread > 0) || (one.hasGaps && stream.retention === 'limits');
  return isBusy && 'ConsumersBusy';
}

/** A restored stream takes from each source whatever follows the last message that it still has of it. */
function wouldRefill(stream: Stream, consumers: Consumer[]): boolean {
  const { sources, retention, messages, firstSequence, lastSequence } = stream;
  const mayLackOne = firstSequence > 1 && (messages === 0 || sources.length > 1);
  if (mayLackOne && sources.some(({ hasStartSequence }) => hasStartSequence)) return true;
  if (sources.length === 0 || retention === 'limits' || messages === 0) return false;
  return lastSequence - firstSequence + 1 > messages || consumers.some(({ inProgress }) => inProgress > 0);
}

export interface StreamFault {
  reason: ConsumerFault | 'StreamsInMemory' | 'WorkQueueBusy' | 'TargetTooSmall';
  /** The stream or consumer, as a message names it. */
  path: string;
}

/** What a copy of one account's streams would lose or repeat. */
export function streamFaults(
  account: string,
  streams: Stream[],
  consumers: Consumer[],
  target: StreamNode[],
): StreamFault[] {
  const seeks = target.every((node) => node.seeks);
  return streams.flatMap((stream): StreamFault[] => {
    const [path, own] = [`${account}/${stream.name}`, consumersOf(stream, consumers)];
    if (stream.inMemory) return [{ reason: 'StreamsInMemory', path }];
    if (wouldRefill(stream, own)) return [{ reason: 'WorkQueueBusy', path }];
    return own.flatMap((one) => {
      const reason = consumerFault(stream, one, own, seeks);
      return reason ? { reason, path: `${path}/${one.name}` } : [];
    });
  });
}

function isPlacedOn({ placement = {} }: Stream, node: StreamNode): boolean {
  const has = (tag: string): boolean => node.tags.some((own) => own.toLowerCase() === tag.toLowerCase());
  const fits = (tag: string): boolean => (tag.startsWith('!') ? !has(tag.slice(1)) : has(tag));
  const { cluster, tags = [] } = placement;
  return !has(CLOSED) && (!cluster || cluster === node.cluster) && tags.every(fits);
}

/** The nodes for a stream's replicas, which are all in one cluster, or none. The emptiest come first. */
function nodesFor(stream: Stream, nodes: StreamNode[]): StreamNode[] | undefined {
  const zoneOf = (node: StreamNode): unknown => {
    const { uniqueTag: prefix, tags } = node;
    const applies = prefix && !stream.placement?.tags?.some((tag) => tag.startsWith(prefix));
    return applies ? tags.find((tag) => tag.startsWith(prefix)) : node;
  };
  const emptiest = nodes.filter(zoneOf).sort((a, b) => b.freeBytes - a.freeBytes);
  const groups = [...new Set(emptiest.map(({ cluster }) => cluster))].map((cluster) =>
    emptiest
      .filter((node) => node.cluster === cluster)
      .filter((node, at, all) => all.findIndex((other) => zoneOf(other) === zoneOf(node)) === at),
  );
  return groups.find((group) => group.length >= stream.replicas)?.slice(0, stream.replicas);
}

function needsOf({ replicas, placement: { cluster, tags = [] } = {} }: Stream): string {
  const where = [cluster && `in cluster ${cluster}`, tags.length > 0 && `tagged ${tags.join(' and ')}`];
  return [`${replicas} server${replicas === 1 ? '' : 's'}`, ...where].filter(Boolean).join(' ');
}

/** The streams for which the target has no servers, or no room once the larger ones are there. */
export function placementFaults(
  streams: { path: string; stream: Stream }[],
  target: StreamNode[],
): StreamFault[] {
  const nodes = target.map((node) => ({ ...node }));
  const roomFor = ({ bytes, reservedBytes }: Stream): number => Math.max(bytes, reservedBytes);
  const largestFirst = streams.toSorted((a, b) => roomFor(b.stream) - roomFor(a.stream));
  return largestFirst.flatMap(({ path, stream }) => {
    const placed = nodes.filter((node) => isPlacedOn(stream, node));
    const roomy = placed.filter(({ freeBytes }) => freeBytes >= roomFor(stream));
    const chosen = nodesFor(stream, roomy);
    for (const node of chosen ?? []) node.freeBytes -= roomFor(stream);
    const room = nodesFor(stream, placed) ? ` with ${sizeOf(roomFor(stream))} free` : '';
    return chosen ? [] : { reason: 'TargetTooSmall', path: `${path} needs ${needsOf(stream)}${room}` };
  });
}
