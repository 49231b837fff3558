// Gives each outside server a bounded share of the worker, so that its trouble stays its own.
import { AsyncResource } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { bulkhead } from 'cockatiel';
import { LRUCache } from 'lru-cache';
import { Problem } from '../api/problem.ts';
import { outsideStep, poll, runningStep, throwIfAborted, type RunningStep } from './step.ts';

export interface OutsideServer {
  /** Its address, and whatever else decides whether it can be reached. */
  key: string;
  /** Any cheap call, with a deadline of its own. A refusal is an answer too. */
  probe(): Promise<unknown>;
  isUnanswered(error: unknown): boolean;
  /** Words an error for which `isUnanswered` holds, or a plain Error. */
  problemOf(error: unknown): Problem;
}

/** A wait for a server that is full or down. */
export class TurnedAway extends Problem {}

/** Calls to one server at a time. */
export const SHARE = 12;
/** Calls to all the servers that have not answered lately. Beyond it, a probe has to answer first. */
const UNPROVEN_SHARE = 16;
const PROVEN_MS = 30_000;
/** A server is down once it has answered nothing for this long. */
const SILENCE_MS = 2000;
/** A call may queue while its share keeps turning, but not for long: it holds a slot. */
const TURN_MS = 1000;
const QUEUE_MS = 5000;
/** Where the last call took longer than this, nothing queues. All such servers together get two shares. */
const SLOW_MS = 700;
const PROBE_EVERY_MS = 2000;
const PROBE_PATIENCE_MS = { down: 1000, unproven: 250 };
const WOKEN_BY_AN_ANSWER = 4;
const LONGEST_WAIT_MS = 300_000;
const FULL = 'too many calls wait for it';

let unprovenCalls = 0;
let slowCalls = 0;
/** The runs that any server has turned away lately. Together they must not keep the worker busy. */
const turnedAway = new LRUCache<string, RunningStep>({ ttl: LONGEST_WAIT_MS, ttlAutopurge: true });

/** A breaker of its own, since cockatiel's makes callers queue behind its probe. */
class Share {
  private readonly slots = bulkhead(SHARE, Infinity);
  private startedAt = 0;
  private slowUntil = 0;
  /** The runs whose calls are under way or queued. */
  private readonly callers: string[] = [];
  private answeredAt = 0;
  /** When the first call began that has had no answer since. */
  private askedAt?: number;
  /** Of a call that has failed since the last answer. */
  private lastError?: unknown;
  private probing?: { done: Promise<void>; since: number };
  private probeHung = false;
  private timer?: NodeJS.Timeout;
  /** The runs that were turned away, by workflow ID. */
  private readonly waiting = new LRUCache<string, RunningStep>({ ttl: LONGEST_WAIT_MS, ttlAutopurge: true });

  async call<T>(server: OutsideServer, step: RunningStep, work: () => Promise<T>): Promise<T> {
    const isDown = Date.now() - (this.askedAt ?? Infinity) > SILENCE_MS;
    if (isDown || (!this.isProven && unprovenCalls >= UNPROVEN_SHARE)) {
      const { done, since } = this.probe(server);
      const patienceMs = this.probeHung ? 0 : PROBE_PATIENCE_MS[isDown ? 'down' : 'unproven'];
      await Promise.race([done, sleep(Math.max(0, since + patienceMs - Date.now()))]);
      if (this.answeredAt < since)
        throw this.turnAway(server, step, this.lastError ?? new Error('no answer in time'));
    }

    if (this.isFullFor(step)) throw this.turnAway(server, step, new Error(FULL));
    this.callers.push(step.workflowId);
    try {
      return await this.inTurn(server, step, work);
    } finally {
      this.callers.splice(this.callers.indexOf(step.workflowId), 1);
    }
  }

  /** A run that has a place keeps it for its further calls. */
  private isFullFor({ workflowId }: RunningStep): boolean {
    if (Date.now() > this.slowUntil || this.callers.includes(workflowId)) return false;
    return (
      new Set(this.callers).size >= SHARE ||
      slowCalls >= (this.callers.length > 0 ? UNPROVEN_SHARE : 2 * SHARE)
    );
  }

  private async inTurn<T>(server: OutsideServer, step: RunningStep, work: () => Promise<T>): Promise<T> {
    let state: 'queued' | 'started' | 'left' = 'queued';
    const result = this.slots.execute(
      AsyncResource.bind(async () => {
        if (state === 'left') return undefined as T;
        state = 'started';
        turnedAway.delete(step.workflowId);
        return this.send(server, work);
      }),
    );
    // Its failure is reported below.
    result.catch(() => undefined);
    const hasStarted = (): boolean => state === 'started';
    await poll(() => hasStarted() || Date.now() - this.startedAt > TURN_MS, {
      timeoutMs: QUEUE_MS,
      everyMs: 25,
    });
    if (hasStarted()) return result;
    state = 'left';
    throw this.turnAway(server, step, new Error(FULL));
  }

  private get isProven(): boolean {
    return Date.now() - this.answeredAt < PROVEN_MS;
  }

  private async send<T>(server: OutsideServer, work: () => Promise<T>): Promise<T> {
    throwIfAborted();
    const began = (this.startedAt = Date.now());
    const [unproven, slow] = [Number(!this.isProven), Number(began < this.slowUntil)];
    unprovenCalls += unproven;
    slowCalls += slow;
    try {
      return await this.hear(server, work);
    } finally {
      unprovenCalls -= unproven;
      slowCalls -= slow;
      this.slowUntil = Date.now() - began > SLOW_MS ? Date.now() + PROVEN_MS : 0;
    }
  }

  private async hear<T>(server: OutsideServer, work: () => Promise<T>): Promise<T> {
    this.askedAt ??= Date.now();
    try {
      const result = await work();
      this.answered();
      return result;
    } catch (error) {
      throwIfAborted();
      if (server.isUnanswered(error)) this.lastError = error;
      else this.answered();
      throw error;
    }
  }

  private answered(): void {
    [this.answeredAt, this.askedAt, this.probeHung] = [Date.now(), undefined, false];
    this.lastError = undefined;
    // Their answers wake the next ones.
    for (let left = WOKEN_BY_AN_ANSWER; left > 0 && this.waiting.size > 0; left--)
      this.waiting
        .pop()
        ?.wake()
        .catch(() => undefined);
  }

  private probe(server: OutsideServer): { done: Promise<void>; since: number } {
    const since = Date.now();
    const ask = async (): Promise<void> => {
      await this.hear(server, () => server.probe()).catch(() => undefined);
      this.probeHung = this.answeredAt < since && Date.now() - since > SILENCE_MS;
      this.probing = undefined;
    };
    return (this.probing ??= { done: outsideStep(ask), since });
  }

  /** The run is woken when the server is back. Its own timer covers a restart, and is longer the more there are. */
  private turnAway(server: OutsideServer, step: RunningStep, cause: unknown): Problem {
    const pollMs = Math.min(5000 + 1000 * turnedAway.size, LONGEST_WAIT_MS);
    for (const runs of [this.waiting, turnedAway]) runs.set(step.workflowId, step, { ttl: 2 * pollMs });
    this.timer ??= setInterval(() => {
      if (this.waiting.size > 0) return void this.probe(server);
      clearInterval(this.timer);
      this.timer = undefined;
    }, PROBE_EVERY_MS).unref();
    const { reason, message } = server.problemOf(cause);
    return new TurnedAway({ handling: 'wait', reason, message, pollMs });
  }
}

const shares = new LRUCache<string, Share>({ max: 10_000 });

/** Makes one call. In a step, a server that is full or down gives a `wait` in its place. */
export function callServer<T>(server: OutsideServer, work: () => Promise<T>): Promise<T> {
  const step = runningStep();
  if (!step) return work();
  const share = shares.get(server.key) ?? new Share();
  shares.set(server.key, share);
  return share.call(server, step, work);
}
