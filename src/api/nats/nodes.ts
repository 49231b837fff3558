import { z } from 'zod';
import { wait, type Problem } from '../problem.ts';
import { optional } from '../schema.ts';
import type { AccountClaims } from './claims.ts';
import { GONE_NODES } from './kinds.ts';

export const NODE_UNAVAILABLE = 'NodeUnavailable';
// A node's return wakes those who wait for it. This covers a worker that did not hear of it.
const NODE_POLL_MS = 10_000;
const NAMES_SHOWN = 10;

const knownNode = z.object({
  name: z.string().describe('Its server_name.'),
  cluster: optional('The name of its cluster.'),
  id: optional('The server ID that it last had, which changes at each start.'),
  answers: z.boolean().describe('Whether it answers.'),
});
export type KnownNode = z.infer<typeof knownNode>;

export const nodesStatus = {
  nodes: z
    .array(knownNode)
    .optional()
    .describe('The servers that a revocation must reach. Absent for a single server.'),
};

/** What a system's object remembers of its nodes, and the names that its owner has given up on. */
export interface NodeRecord {
  known?: KnownNode[];
  gone?: string[];
}

export interface Roster {
  nodes: KnownNode[];
  /** Those that do not answer. One whose name nobody knows is written like `main#3`. */
  silent: string[];
}

/** An account's JWT on each node of a system. */
export interface Copies {
  /** How messages name the system. */
  system: string;
  /** The different ones, newest first. */
  all: AccountClaims[];
  /** The newest, with the revocations of all. */
  merged?: AccountClaims;
  /** A node that answers has an older one, or none. */
  differ: boolean;
  silent: string[];
  /** The bytes of the largest JWT that the system takes. */
  room: number;
}

/** `consequence` goes on from "does not answer, so". */
export function nodeUnavailable(system: string, silent: string[], consequence: string): Problem {
  const names = silent.slice(0, NAMES_SHOWN).join(', ');
  const [who, it] =
    silent.length === 1
      ? [`Node ${names} of ${system} does`, 'it']
      : [`Nodes ${names} of ${system} do`, 'them'];
  const message = `${who} not answer, so ${consequence}. Start ${it}, or list ${it} in the cluster's annotation ${GONE_NODES} if gone for good.`;
  return wait(NODE_UNAVAILABLE, message, NODE_POLL_MS);
}

/** An account is absent only if every node says so. */
export function requireKnown({ system, merged, silent }: Copies, id: string): AccountClaims | undefined {
  if (merged || silent.length === 0) return merged;
  throw nodeUnavailable(system, silent, `the account ${id} may be there, although no other node has it`);
}
