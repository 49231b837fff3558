import { createHash } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../../src/api/problem.ts';
import { conditionOf, describe, type KubeObject, type Resource } from '../../../src/api/resource.ts';
import type { Kube } from '../../../src/clients/kube/kube.ts';
import { mirror } from './mirror.ts';

const PASS_MS = 100;
// The real back-off: whoever needs a retry sooner has to ask for it, here as there.
const FIRST_RETRY_MS = 1_000;
const LAST_RETRY_MS = 7 * 60_000;
const UNIT_MS: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1_000, ms: 1 };

export type Synced<Spec = object> = KubeObject<
  Spec & { refreshInterval: string; refreshPolicy?: string },
  { refreshTime?: string; syncedResourceVersion?: string }
>;

export interface Syncer<T> {
  type: Resource;
  reasons: { synced: string; failed: string };
  /** Whether what the last sync made has been deleted or changed since. */
  isDamaged?(object: T): Promise<boolean>;
  sync(object: T): Promise<void>;
}

export const digest = (value: unknown): string =>
  createHash('sha224').update(JSON.stringify(value)).digest('hex');

const versionOf = ({ metadata }: Synced): string =>
  `${metadata.generation}-${digest([metadata.labels, metadata.annotations])}`;

function durationMs(duration: string): number {
  const terms = [...duration.matchAll(/([\d.]+)(ms|h|m|s)/g)];
  return terms.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
}

function isRefreshDue(object: Synced): boolean {
  const { refreshPolicy, refreshInterval } = object.spec;
  const { refreshTime, syncedResourceVersion } = object.status ?? {};
  if (!refreshTime) return true;
  const changed = syncedResourceVersion !== versionOf(object);
  if (refreshPolicy === 'CreatedOnce') return false;
  if (refreshPolicy === 'OnChange') return changed;
  const interval = durationMs(refreshInterval);
  if (interval === 0) return changed && object.kind === 'PushSecret';
  return changed || Date.now() > Date.parse(refreshTime) + interval;
}

async function syncAndReport<T extends Synced>(kube: Kube, syncer: Syncer<T>, object: T): Promise<void> {
  const now = new Date().toISOString().replace(/\.\d+/, '');
  const report = (status: string, reason: string, message: string, fields?: object): Promise<unknown> => {
    const before = conditionOf(object, 'Ready');
    const lastTransitionTime = before?.status === status ? before.lastTransitionTime : now;
    const conditions = [{ type: 'Ready', status, reason, message, lastTransitionTime }];
    return kube.patch(syncer.type, object.metadata, { status: { conditions, ...fields } }, 'status');
  };
  try {
    await syncer.sync(object);
  } catch (error) {
    await report('False', syncer.reasons.failed, messageOf(error));
    throw error;
  }
  await report('True', syncer.reasons.synced, 'Synced.', {
    refreshTime: now,
    syncedResourceVersion: versionOf(object),
  });
}

/** Syncs each object when it is new, changed, damaged or due, and backs off while that fails. */
export async function runController<T extends Synced>(kube: Kube, syncer: Syncer<T>): Promise<never> {
  const objects = mirror<T>(kube, syncer.type);
  const failures = new Map<string, { version: string; waitMs: number; retryAt: number }>();
  const isDue = async (object: T): Promise<boolean> =>
    !object.metadata.deletionTimestamp &&
    (isRefreshDue(object) || ((await syncer.isDamaged?.(object)) ?? false));

  async function visit(seen: T): Promise<void> {
    const { uid } = seen.metadata;
    const version = versionOf(seen);
    const failure = failures.get(uid);
    if (failure?.version === version && Date.now() < failure.retryAt) return;
    try {
      // The mirror may trail the last sync, and a second one would generate another password.
      const object = (await isDue(seen)) && (await kube.get<T>(syncer.type, seen.metadata));
      if (object && (await isDue(object))) await syncAndReport(kube, syncer, object);
      failures.delete(uid);
    } catch (error) {
      console.error(`${describe(seen, seen.metadata)}: ${messageOf(error)}`);
      const waitMs = failure ? Math.min(failure.waitMs * 2, LAST_RETRY_MS) : FIRST_RETRY_MS;
      failures.set(uid, { version, waitMs, retryAt: Date.now() + waitMs });
    }
  }

  for (;;) {
    for (const object of [...objects.values()]) await visit(object);
    await delay(PASS_MS);
  }
}
