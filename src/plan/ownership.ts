// What is an object's own in another system, for every module. Each reads its own stored marks into these terms.
import { ADOPT, adopts } from '../api/kind.ts';
import type { Action, Change, Findings } from '../api/plan.ts';
import { stall, type Problem } from '../api/problem.ts';
import { pathOf, type KubeObject } from '../api/resource.ts';
import { event, someOf } from './plan.ts';

/** Whether the object may change and delete a thing at will: its record says that it made it, or it adopts. */
export const owns = (object: KubeObject, { made }: { made: boolean }): boolean => made || adopts(object);

/** An object that the cluster does not have yet is the youngest. */
export function isOlder({ metadata: one }: KubeObject, { metadata: other }: KubeObject): boolean {
  const [first, second] = [one.creationTimestamp || '~', other.creationTimestamp || '~'];
  return first === second ? pathOf(one) < pathOf(other) : first < second;
}

/** The other object that a thing belongs to: one that holds it, else one that claims it. Of two claims the older counts. */
export function otherOwner<T extends KubeObject>(
  self: T,
  all: T[],
  { holds, claims = () => false }: { holds(object: T): boolean; claims?(object: T): boolean },
): T | undefined {
  const others = all.filter(
    ({ kind, metadata }) => kind !== self.kind || pathOf(metadata) !== pathOf(self.metadata),
  );
  return (
    others.find(holds) ?? others.find((other) => claims(other) && (!claims(self) || isOlder(other, self)))
  );
}

/** A takeover may add to what it found, and take nothing away. `losses` are in words, with no secret. */
export function takeoverRefusal(
  { kind }: { kind: string },
  what: string,
  losses: string[],
  pollMs?: number,
): Problem {
  const remedy = `Change the spec to keep that, or annotate this ${kind} with ${ADOPT}=true to make it its own.`;
  const message = `This ${kind} did not make ${what}, and would change or take away: ${someOf(losses)}. ${remedy}`;
  return stall('AdoptionRequired', message, pollMs);
}

/** For `heldBack` beside that refusal, so that `authloom plan` shows what adopting would change. */
export const adoption = (system: Action['system'], target: string, changes: Change[]): Action => ({
  verb: 'adopt',
  system,
  target,
  changes,
});

export const leftBehind = (message: string): Findings => event('Warning', 'LeftBehind', message);

/** For how long a call whose reply was lost may yet show: its 15 seconds, and the time that a list may trail it. */
export const PENDING_MS = 20_000;
