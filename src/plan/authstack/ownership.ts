// Tells what a stack made from what it only found, such as the things that an earlier stack of its name left.
import { AUTH_STACK, STACK_LABEL } from '../../api/authstack/kinds.ts';
import type { ReleaseWish, Revision } from '../../api/authstack/release.ts';
import type { AuthStack } from '../../api/authstack/schema.ts';
import type { Stage } from '../../api/authstack/steps.ts';
import { canonical } from '../../api/fingerprint.ts';
import { adopts } from '../../api/kind.ts';
import { allows } from '../../api/provider/kinds.ts';
import { describe, type KubeObject } from '../../api/resource.ts';
import { owns, takeoverRefusal } from '../ownership.ts';
import { isMap } from '../status.ts';
import { MADE, type Child } from './children.ts';
import type { Observation } from './observation.ts';
import { servedByCrossplane } from './permission.ts';
import { lastGood, sameVersion } from './revisions.ts';
import { withoutSafeguards } from './safeguards.ts';
import { releasePathOf } from './stack.ts';
import { FIRST_INSTANCE } from './values.ts';

/** What a reinstall needs. It outlasts a change of the spec, and by default the stack itself. */
export const DATA_STAGES: Stage[] = ['database', 'inputs', 'generator', 'namespace'];

export interface Ownership {
  object: AuthStack;
  /** The stack installed the release, or adopted it. */
  release: boolean;
  /** Its own release has served, or it adopts: what an earlier stack of its name made is then its own too. */
  inherits: boolean;
  /** Deleting it takes data away. Never from under a release that stays. */
  dropsData: boolean;
}

const isSince = ({ metadata }: AuthStack, time: string): boolean =>
  Date.parse(time) >= Date.parse(metadata.creationTimestamp);

function madeRelease(object: AuthStack, release: string, [first]: Revision[]): boolean {
  const { ownedRelease, installed } = object.status ?? {};
  if (ownedRelease !== undefined) return ownedRelease === release;
  const begun = first?.labels[STACK_LABEL] !== undefined && isSince(object, first.startedAt);
  return installed === true || servedByCrossplane(object) || (begun && object.status?.site !== undefined);
}

/** `release` is NAMESPACE/NAME. */
export function ownershipOf(object: AuthStack, release: string, revisions: Revision[]): Ownership {
  const { deleteData, managementPolicies } = object.spec;
  const isOwn = owns(object, { made: madeRelease(object, release, revisions) });
  return {
    object,
    release: isOwn,
    inherits: adopts(object) || (isOwn && object.status?.installed === true),
    dropsData: !!deleteData && allows(managementPolicies, 'Delete') && (isOwn || revisions.length === 0),
  };
}

export const ownershipIn = (seen: Observation): Ownership =>
  ownershipOf(seen.object, releasePathOf(seen.stack), seen.revisions());

/** Two stacks of one name never live at once, so whatever is older than this one is another's work. */
export const predates = ({ object }: Ownership, { metadata }: KubeObject): boolean =>
  !isSince(object, metadata.creationTimestamp);

const isMade = ({ metadata }: KubeObject): boolean => metadata.annotations?.[MADE] === 'true';

/** Whether the stack's deletion may take this child, which has its labels. */
export function ownsChild(ownership: Ownership, stage: Stage, child: KubeObject): boolean {
  const { object, inherits } = ownership;
  if (isMade(child) && !predates(ownership, child)) return true;
  if (!DATA_STAGES.includes(stage)) return inherits;
  if (stage === 'database' && !object.spec.database.embedded) return false;
  return owns(object, { made: inherits && isMade(child) });
}

/** An edit may also take away a child that was handed over by its labels, as Crossplane's are. */
export const mayGiveUp = (ownership: Ownership, stage: Stage, child: KubeObject): boolean =>
  !isMade(child) || ownsChild(ownership, stage, child);

/** The paths at which `after` has lost or changed something of `before`. With `merged`, what it leaves out stays. */
function takenAway(before: unknown, after: unknown, merged = false, path: string[] = []): string[] {
  if (before === undefined || before === null || before === '' || (merged && after === undefined)) return [];
  if (isMap(before))
    return Object.entries(before).flatMap(([key, value]) =>
      takenAway(value, isMap(after) ? after[key] : undefined, merged, [...path, key]),
    );
  const items = (value: unknown): string[] => [value].flat().map(canonical);
  return items(before).every((item) => items(after).includes(item)) ? [] : [path.join('.')];
}

/** A release that was found may be added to. Zitadel has long read the first instance, and the key is checked by itself. */
export function checkUpgradeOnlyAdds(ownership: Ownership, wish: ReleaseWish, revisions: Revision[]): void {
  const good = lastGood(revisions);
  if (ownership.release || !good) return;
  const lost = takenAway(withoutSafeguards(good.values), wish.values).filter(
    (path) => !path.startsWith(`${FIRST_INSTANCE}.`) && path !== 'zitadel.masterkey',
  );
  if (!sameVersion(good.chart.version, wish.chartVersion)) lost.unshift("the chart's version");
  if (lost.length > 0) throw takeoverRefusal(AUTH_STACK, `the Helm release ${wish.release}`, lost);
}

export function checkDatabaseChange(ownership: Ownership, child: Child, found: KubeObject): void {
  if (ownership.inherits || !predates(ownership, found)) return;
  const lost = takenAway({ spec: found.spec }, child.fields, true).filter(
    (path) => !path.startsWith('spec.labels.'),
  );
  if (lost.length > 0) throw takeoverRefusal(AUTH_STACK, describe(child.type, child), lost);
}
