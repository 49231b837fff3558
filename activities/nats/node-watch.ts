import type { Cause } from '../../src/api/cause.ts';
import { ACCOUNT, LEGACY } from '../../src/api/nats/kinds.ts';
import type { Roster } from '../../src/api/nats/nodes.ts';
import { messageOf } from '../../src/api/problem.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { log } from '../../src/clients/log.ts';
import { outsideStep } from '../../src/clients/step.ts';
import type { Runs } from '../../src/clients/temporal/runs.ts';
import { bindingOf } from '../../src/plan/nats/marks.ts';
import type { Resolver, System } from './resolver.ts';

const NODES_CHANGED: Cause = { type: 'Dependency', detail: 'a NATS node came or went' };

/** Does for the nodes of a system what the watch adapter does for objects. */
export class NodeWatcher {
  /** A command only reads. */
  private isServing = false;

  constructor(
    private readonly services: { kube: Kube; runs: Runs; resolver: Resolver; namespace?: string },
  ) {}

  /** Nodes may have come and gone while no worker was there. */
  start(): void {
    this.isServing = true;
    this.quietly(async () => {
      const { resolver } = this.services;
      for (const system of [...(await resolver.all()), resolver.legacy])
        this.quietly(async () => (await this.follow(system)) && this.wake(system));
    });
  }

  stop(): void {
    this.isServing = false;
  }

  /** Gives the nodes, and watches them for as long as the connection lasts. Undefined for a single server. */
  async follow(system: System): Promise<Roster | undefined> {
    const listener = (change: 'changed' | 'lost'): void =>
      this.quietly(() =>
        change === 'lost' && system.uid === LEGACY ? this.follow(system) : this.wake(system),
      );
    return (await system.open()).roster(this.isServing ? { key: system.uid, listener } : undefined);
  }

  /** The legacy system has no object whose passes would keep its watch up. */
  renewLegacy(): void {
    this.quietly(() => this.follow(this.services.resolver.legacy));
  }

  /** An object's pass writes its nodes to status, which wakes its Accounts. */
  private async wake({ sharing }: System): Promise<void> {
    const { kube, runs, namespace } = this.services;
    if (sharing) return runs.wake(sharing.type, sharing.shared, NODES_CHANGED);
    const accounts = (await kube.list(ACCOUNT, { namespace })).filter((one) => bindingOf(one) === LEGACY);
    for (const { metadata } of accounts) await runs.wake(ACCOUNT, metadata, NODES_CHANGED);
  }

  /** The sweep makes up for whatever fails here. */
  private quietly(work: () => Promise<unknown>): void {
    if (!this.isServing) return;
    outsideStep(() => untracked(work)).catch((error: unknown) => {
      if (!hasReason(error, 'NoSystem')) log.debug({}, `Cannot follow NATS nodes: ${messageOf(error)}`);
    });
  }
}
