// Which nodes a system has. No server knows that: each forgets a peer that is down.
import type { KnownNode, NodeRecord, Roster } from '../../api/nats/nodes.ts';

// Whoever writes a NatsCluster chooses the server, and with it the answers.
export const MOST_NODES = 500;

/** What a node that answers says of itself. */
export interface Node {
  name: string;
  id: string;
  cluster?: string;
  version: string;
  /** The nodes and the other clusters to which it is connected now. */
  routes: string[];
  gateways: string[];
  /** Its JetStream group. Only the leader names the peers. */
  meta?: { domain?: string; size: number; peers: string[] };
}

/** Where a node is configured to connect to. */
export interface Configured {
  cluster?: string;
  routeUrls: string[];
  gateways: string[];
}

type Missing = Omit<KnownNode, 'answers'>;

const isListed = (gone: string[], name: string): boolean =>
  gone.some((entry) => (entry.endsWith('*') ? name.startsWith(entry.slice(0, -1)) : entry === name));

/** A server without a `server_name` goes by its ID, so it comes back as a newcomer. */
function withoutReplaced(known: KnownNode[], answering: Node[]): KnownNode[] {
  const newcomers = answering.filter(({ name, id }) => name === id && !known.some((one) => one.id === id));
  return known.filter(({ name, id, cluster }) => {
    if (answering.some((node) => node.name === name)) return false;
    const successor = name === id ? newcomers.findIndex((node) => node.cluster === cluster) : -1;
    return successor < 0 || newcomers.splice(successor, 1).length === 0;
  });
}

function namedMissing(answering: Node[], known: KnownNode[]): Missing[] {
  const mentioned = answering.flatMap(({ cluster, routes, meta }) => [
    ...(meta?.peers ?? []).map((name) => ({ name })),
    ...routes.map((name) => ({ name, cluster })),
  ]);
  const all = [...mentioned, ...withoutReplaced(known, answering)];
  const byName = new Map<string, Missing>(all.map((one) => [one.name, one]));
  for (const { name } of answering) byName.delete(name);
  return [...byName.values()];
}

/** JetStream's group has a size. Without one, the configured routes tell how large a cluster is meant to be. */
function unnamedMissing(answering: Node[], configured: Configured[], named: Missing[]): string[] {
  const beyond = (label: string, present: number, size: number): string[] =>
    Array.from({ length: Math.min(size - present, MOST_NODES) }, (_, at) => `${label}#${present + at + 1}`);
  const inGroups = answering.filter(({ meta }) => meta);
  const peers = [...new Set(inGroups.map(({ meta }) => meta?.domain))].flatMap((domain) => {
    const group = inGroups.filter(({ meta }) => meta?.domain === domain);
    const [label = ''] = group.map(({ cluster }) => cluster).sort();
    return beyond(label, group.length + named.length, Math.max(...group.map(({ meta }) => meta?.size ?? 0)));
  });
  const routed = [...new Set(answering.map(({ cluster }) => cluster))].flatMap((cluster) => {
    if (inGroups.some((node) => node.cluster === cluster)) return [];
    const urls = new Set(configured.filter((one) => one.cluster === cluster).flatMap((one) => one.routeUrls));
    const present = [...answering, ...named].filter((node) => (node.cluster ?? cluster) === cluster);
    return beyond(cluster ?? '', present.length, urls.size);
  });
  const clusters = [...answering, ...configured]
    .flatMap(({ gateways }) => gateways)
    .filter((name) => ![...answering, ...named].some(({ cluster }) => cluster === name));
  return [...peers, ...routed, ...clusters.map((name) => `${name}#1`)];
}

export function rosterOf(
  answering: Node[],
  configured: Configured[],
  { known = [], gone = [] }: NodeRecord = {},
): Roster {
  const missing = namedMissing(answering, known);
  // One that has been given up on still fills its place in a size.
  const givenUp = gone.filter(
    (name) => !/[#*]/.test(name) && ![...answering, ...missing].some((node) => node.name === name),
  );
  const unnamed = unnamedMissing(answering, configured, [...missing, ...givenUp.map((name) => ({ name }))]);
  const awaited = missing.filter(({ name }) => !isListed(gone, name));
  const nodes = [
    ...answering.map(({ name, cluster, id }) => ({ name, cluster, id, answers: true })),
    // One that a prefix has given up stays on record, since nothing else would account for its place.
    ...missing.filter(({ name }) => !gone.includes(name)).map((node) => ({ ...node, answers: false })),
  ];
  const silent = [...awaited.map(({ name }) => name), ...unnamed.filter((name) => !isListed(gone, name))];
  return {
    nodes: nodes.slice(0, MOST_NODES).sort((a, b) => (a.name < b.name ? -1 : 1)),
    silent: [...new Set(silent)].sort(),
  };
}
