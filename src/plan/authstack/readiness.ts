import { objectKey } from '../../api/fingerprint.ts';
import { waitFor, type Problem } from '../../api/problem.ts';
import { doubtAbout } from '../../api/provider/kinds.ts';
import { conditionOf, describe, type KubeObject } from '../../api/resource.ts';
import type { Child } from './children.ts';

/** On a PushSecret or ExternalSecret: the sync before our last write, which therefore does not count. */
export const SYNCED_BEFORE = 'authloom.io/synced-before';

export type ChildObject = KubeObject<
  { refreshPolicy?: string } | undefined,
  { ready?: boolean; readyInstances?: number; syncedResourceVersion?: string }
>;

export function awaitsSync({ metadata, spec, status }: ChildObject): boolean {
  const before = metadata.annotations?.[SYNCED_BEFORE];
  return (
    before !== undefined && spec?.refreshPolicy !== 'CreatedOnce' && status?.syncedResourceVersion === before
  );
}

function syncDoubt(found: ChildObject): string | undefined {
  const ready = conditionOf(found, 'Ready');
  if (ready?.status === 'False')
    return `External Secrets says "${ready.message || ready.reason}". Check its store and its Events.`;
  return ready?.status === 'True' && !awaitsSync(found)
    ? undefined
    : 'External Secrets has not synced it yet.';
}

/** CloudNativePG calls a Cluster ready only with all its instances, but it serves with one. */
export const hasReadyInstance = (cluster?: ChildObject): boolean =>
  (cluster?.status?.readyInstances ?? 0) > 0;

function databaseDoubt(found: ChildObject): string | undefined {
  const ready = conditionOf(found, 'Ready');
  if (hasReadyInstance(found) || (found.status?.ready ?? ready?.status === 'True')) return undefined;
  return ready?.message || 'Its operator has not reported it ready yet.';
}

const CHECKS: Record<string, [reason: string, doubt: (found: ChildObject) => string | undefined]> = {
  ExternalSecret: ['ExternalSecretNotReady', syncDoubt],
  PushSecret: ['PushSecretNotReady', syncDoubt],
  PSQLCluster: ['DatabaseNotReady', databaseDoubt],
  Cluster: ['DatabaseNotReady', databaseDoubt],
  Instance: ['InstanceNotObserved', doubtAbout],
  Config: ['SmtpNotReady', doubtAbout],
};

/** What a child is still waited for. */
export function unreadiness(child: Child, found: ChildObject | undefined): Problem | undefined {
  const [reason = 'ChildNotReady', check] = CHECKS[child.type.kind] ?? [];
  const waiting = (doubt: string): Problem =>
    waitFor(objectKey(child.type, child), reason, `Waiting for ${describe(child.type, child)}. ${doubt}`);
  if (!found) return waiting('It does not exist. Create it, or add Create to spec.managementPolicies.');
  const doubt = found.metadata.deletionTimestamp
    ? 'It is being deleted, and will be made again.'
    : check?.(found);
  return doubt ? waiting(doubt) : undefined;
}
