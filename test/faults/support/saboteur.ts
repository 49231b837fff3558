import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { ApplicationFailure } from '@temporalio/common';
import type { Sandbox } from '../../../sandbox/index.ts';
import { TestWorker } from '../../support/worker.ts';
import type { Run, Step } from './run.ts';

const PRELOAD = pathToFileURL('test/faults/support/preload.js').href;
// A restart is the costly part, so a kill waits for other steps to reach their own.
const LULL_MS = 500;
const LONGEST_HOLD_MS = 4000;
// Helm takes longer than that, so one scenario's kills would never let another's finish.
const HELM_STEP = /^(install|upgrade|rollBack|uninstall)Release$/;
const LONGEST_HELM_HOLD_MS = 30_000;
const never = new Promise<never>(() => undefined);

/** A real worker whose every step is reported to the run that it belongs to, which may break it. */
export class Saboteur {
  readonly worker: TestWorker;
  readonly runs = new Set<Run>();
  kills = 0;
  /** Resolves once the worker is back from every kill that is planned so far. */
  restarted: Promise<unknown> = Promise.resolve();
  /** Awaited before each step. */
  onStep?: (step: Step) => Promise<void>;
  private readonly inFlight = new Map<string, Step>();
  /** The tokens of those that wait for the kill. */
  private readonly doomed = new Set<string>();
  private lastHeard = 0;
  private killPlanned = false;
  private readonly server = createServer((request, response) => {
    json(request)
      .then((step) => this.answer(request.url!, step as Step))
      .then(
        (fault) => response.end(fault),
        () => response.destroy(),
      );
  });

  constructor(
    readonly site: Sandbox,
    modules: string[],
    env: Record<string, string> = {},
  ) {
    this.worker = new TestWorker(site, modules, { AUTHLOOM_LOG_LEVEL: 'info', ...env });
    // A connection that the worker is about to use again must not be closed under it.
    this.server.keepAliveTimeout = 600_000;
  }

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.worker.env.SABOTEUR_URL = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    this.worker.env.NODE_OPTIONS = `${this.site.env.NODE_OPTIONS ?? ''} --import=${PRELOAD}`;
    await this.worker.start();
    return this;
  }

  async close() {
    await this.restarted.finally(() => this.worker.close());
    this.server.close();
    this.server.closeAllConnections();
  }

  private async answer(moment: string, step: Step) {
    const run = [...this.runs].find((candidate) => candidate.owns(step.workflowId));
    this.lastHeard = Date.now();
    let fault;
    if (moment === '/before') {
      if (!step.local) this.inFlight.set(step.token, step);
      await this.onStep?.(step);
      fault = await run?.before(step);
    } else {
      fault = run?.after(step, { succeeded: moment === '/done' });
    }
    if (fault === 'killBefore' || fault === 'killAfter') {
      this.doomed.add(step.token);
      this.killSoon();
      return never;
    }
    if (moment !== '/before' || fault === 'fail') this.inFlight.delete(step.token);
    return fault;
  }

  private async lull() {
    const since = Date.now();
    const helmRuns = () =>
      [...this.inFlight.values()].some(
        ({ token, activity }) => HELM_STEP.test(activity) && !this.doomed.has(token),
      );
    // Helm's reply must get through too, or the kill would be one after Helm.
    let helmSeenAt = since;
    const endsAt = () => {
      if (!helmRuns()) return Math.min(this.lastHeard + LULL_MS, helmSeenAt + LONGEST_HOLD_MS);
      helmSeenAt = Date.now();
      return since + LONGEST_HELM_HOLD_MS;
    };
    while (Date.now() < endsAt()) await delay(50);
  }

  private killSoon() {
    if (this.killPlanned) return;
    this.killPlanned = true;
    this.restarted = this.restarted.then(async () => {
      await this.lull();
      await this.worker.kill();
      this.kills++;
      this.killPlanned = false;
      const steps = [...this.inFlight.values()];
      this.inFlight.clear();
      this.doomed.clear();
      await Promise.all([this.worker.start(), ...steps.map((step) => this.interrupt(step))]);
    });
  }

  /** Gives the workflow now the problem that the missing heartbeats would give it in ten seconds. */
  private async interrupt({ token }: Step) {
    const failure = ApplicationFailure.retryable('Its worker stopped.', 'StepInterrupted');
    await this.worker.temporal.activity.fail(Buffer.from(token, 'base64'), failure).catch(() => undefined);
  }
}
