// What a deleted resource takes out of Zitadel, and when.
import { DELETION_POLICY, isPaused, refOf } from '../../../api/kind.ts';
import type { Plan } from '../../../api/plan.ts';
import { wait } from '../../../api/problem.ts';
import { allows, configPathOf } from '../../../api/provider/kinds.ts';
import type { ManagedKind, ManagedObject } from '../../../api/provider/managed-kind.ts';
import type { Place } from '../../../api/provider/managed-steps.ts';
import type { ProviderConfig } from '../../../api/provider/schema.ts';
import { conditionOf, describe } from '../../../api/resource.ts';
import { DELETION_SPREAD_MS } from '../../held-secrets.ts';
import { isOlder, leftBehind } from '../../ownership.ts';
import { someOf } from '../../plan.ts';
import { OUTSIDE_POLL_MS } from '../config-use.ts';
import { identityOf, titleOf } from './address.ts';
import { differences, restored } from './compare.ts';
import { step, type Thing } from './record.ts';
import { restorableFields } from './wanted.ts';

const MOST_NAMED = 20;
/** For how long a ProviderConfig's clean-up can keep its own account from being taken away. */
const LONGEST_CLEANUP_MS = 120_000;

/** Whether deleting the resource may need Zitadel. */
export const hasToCleanUp = ({ spec, status }: ManagedObject): boolean =>
  allows(spec.managementPolicies, 'Delete') && !!(status?.atProvider?.id ?? status?.pending);

const ageOf = ({ metadata }: ManagedObject, now: number): number =>
  now - Date.parse(metadata.deletionTimestamp ?? '');

export const stays = (what: string, why: string): Plan => ({
  afterwards: leftBehind(`Zitadel keeps ${what}: ${why}.`),
});

export function planDeletion(kind: ManagedKind, { at, values }: Thing, place: Place): Plan {
  const target = titleOf(kind, { ...values, ...at });
  return {
    steps: [step(kind, 'delete', { ...place, at }, { verb: 'delete', target, revokes: kind.access })],
  };
}

/** For a thing that was only found. */
export function planRestoring(
  kind: ManagedKind,
  object: ManagedObject,
  { at, values }: Thing,
  place: Place,
): Plan {
  const target = titleOf(kind, { ...values, ...at });
  const changes = differences(
    kind.fields,
    restored(kind, restorableFields(kind, object), values, object.status?.changed),
    values,
  );
  const restore = step(
    kind,
    'restore',
    { ...place, at },
    { verb: 'update', target, changes, revokes: kind.access },
  );
  return {
    steps: changes.length > 0 ? [restore] : [],
    ...stays(target, 'this resource found it and did not make it'),
  };
}

/** Once the access has ended, a membership at the same address is someone else's, and so is a role that comes back. */
export function planForgetting(
  kind: ManagedKind,
  { status }: ManagedObject,
  { owned }: { owned: boolean },
): Plan {
  if (!owned) return status?.changed ? { afterwards: { status: { changed: null } } } : {};
  return kind.externalName ? { afterwards: { status: { atProvider: null, pending: null } } } : {};
}

/** To the oldest resource that waits for the thing through the same ProviderConfig. */
export function planHandOver(
  kind: ManagedKind,
  object: ManagedObject,
  { at, values }: Thing,
  waiting: ManagedObject[],
): Plan | undefined {
  const isNext = (other: ManagedObject): boolean => {
    const { reason, observedGeneration } = conditionOf(other, 'Stalled') ?? {};
    const { generation, deletionTimestamp } = other.metadata;
    const stillWaits =
      reason === 'AlreadyExists' &&
      observedGeneration === generation &&
      !deletionTimestamp &&
      !isPaused(other, kind);
    return (
      stillWaits &&
      other.status?.waitsFor === identityOf(kind, at) &&
      configPathOf(other) === configPathOf(object)
    );
  };
  const [next] = waiting.filter(isNext).toSorted((one, other) => (isOlder(one, other) ? -1 : 1));
  if (!next || !object.status?.atProvider) return undefined;
  const target = titleOf(kind, { ...values, ...at });
  const summary = `Leave ${target} to ${describe(next, next.metadata)}`;
  return {
    steps: [
      step(
        kind,
        'handOver',
        { next: refOf(next) },
        { verb: 'update', system: 'Kubernetes', target, summary },
      ),
    ],
  };
}

/** What is being deleted with it cleans up after itself, so the parent waits until it is empty. */
export function requireEmpty(
  title: string,
  object: ManagedObject,
  {
    contents,
    declared,
    now,
  }: { contents: { id: string; title: string }[]; declared: ManagedObject[]; now: number },
): void {
  const known = new Set(declared.map(({ status }) => status?.atProvider?.id));
  const names = [
    ...declared.map((one) => describe(one, one.metadata)),
    ...contents.filter(({ id }) => !known.has(id)).map((one) => one.title),
  ];
  if (names.length === 0) return;
  const remedy = `Delete that first or, to go ahead all the same, annotate this resource with ${DELETION_POLICY}=delete.`;
  // Zitadel's lists trail the deletion of what was in it.
  const pollMs = Math.min(Math.max(ageOf(object, now) / 4 || 0, 1000), OUTSIDE_POLL_MS);
  throw wait(
    'InUse',
    `Zitadel keeps ${title} while it holds ${someOf([...new Set(names)].sort(), MOST_NAMED)}. ${remedy}`,
    pollMs,
  );
}

/** A ProviderConfig that is deleted with its own account gets the time to clean up with it. */
export function requireCleanedUp(object: ManagedObject, configs: ProviderConfig[], now: number): void {
  const [config] = configs.filter(
    ({ metadata }) =>
      ageOf(object, now) < (metadata.deletionTimestamp ? LONGEST_CLEANUP_MS : DELETION_SPREAD_MS),
  );
  if (!config) return;
  const message = `${describe(config, config.metadata)} acts as this user. Waiting briefly, in case its resources are deleted too.`;
  throw wait('InUse', message, 1000);
}
