// Tells what a stack made from what it only found, such as the things that an earlier stack of its name left.
import { STACK_LABEL } from '../../api/authstack/kinds.ts';
import type { AuthStack } from '../../api/authstack/schema.ts';
import { canonical } from '../../api/fingerprint.ts';
import { ADOPT, adopts } from '../../api/kind.ts';
import { stall, type Problem } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import { describe, type KubeObject } from '../../api/resource.ts';
import { isMap } from '../status.ts';
import { MADE, type Child } from './children.ts';
import { servedByCrossplane } from './permission.ts';
import { lastGood, sameVersion, type ReleaseWish, type Revision } from './release.ts';
import { withoutSafeguards } from './safeguards.ts';
import { DATA_STAGES, type Stage } from './stages.ts';
import { FIRST_INSTANCE } from './values.ts';

export const ADOPT_HINT = `annotate this stack with ${ADOPT}=true`;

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

function ownsRelease(object: AuthStack, release: string, [first]: Revision[]): boolean {
  const { ownedRelease, installed } = object.status ?? {};
  if (adopts(object)) return true;
  if (ownedRelease !== undefined) return ownedRelease === release;
  const begun = first?.labels[STACK_LABEL] !== undefined && isSince(object, first.startedAt);
  return installed === true || servedByCrossplane(object) || (begun && object.status?.site !== undefined);
}

/** `release` is NAMESPACE/NAME. */
export function ownershipOf(object: AuthStack, release: string, revisions: Revision[]): Ownership {
  const { deleteData, managementPolicies } = object.spec;
  const owns = ownsRelease(object, release, revisions);
  return {
    object,
    release: owns,
    inherits: adopts(object) || (owns && object.status?.installed === true),
    dropsData: !!deleteData && allows(managementPolicies, 'Delete') && (owns || revisions.length === 0),
  };
}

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
  return adopts(object) || (inherits && isMade(child));
}

/** An edit may also take away a child that was handed over by its labels, as Crossplane's are. */
export const mayGiveUp = (ownership: Ownership, stage: Stage, child: KubeObject): boolean =>
  !isMade(child) || ownsChild(ownership, stage, child);

/** The paths at which `after` has lost or changed something of `before`. With `merged`, what it leaves out stays. */
export function takenAway(before: unknown, after: unknown, merged = false, path: string[] = []): string[] {
  if (before === undefined || before === null || before === '' || (merged && after === undefined)) return [];
  if (isMap(before))
    return Object.entries(before).flatMap(([key, value]) =>
      takenAway(value, isMap(after) ? after[key] : undefined, merged, [...path, key]),
    );
  const items = (value: unknown): string[] => [value].flat().map(canonical);
  return items(before).every((item) => items(after).includes(item)) ? [] : [path.join('.')];
}

const PATHS_SHOWN = 10;

export function takeoverRefusal(what: string, lost: string[]): Problem {
  const more = lost.length > PATHS_SHOWN ? ` and ${lost.length - PATHS_SHOWN} more` : '';
  return stall(
    'AdoptionRequired',
    `${what} was there before this stack, which would change or take away ${lost.slice(0, PATHS_SHOWN).join(', ')}${more}. Make the spec match, or ${ADOPT_HINT}.`,
  );
}

/** A release that was found may be added to. Zitadel has long read the first instance, and the key is checked by itself. */
export function checkUpgradeOnlyAdds(ownership: Ownership, wish: ReleaseWish, revisions: Revision[]): void {
  const good = lastGood(revisions);
  if (ownership.release || !good) return;
  const lost = takenAway(withoutSafeguards(good.values), wish.values).filter(
    (path) => !path.startsWith(`${FIRST_INSTANCE}.`) && path !== 'zitadel.masterkey',
  );
  if (!sameVersion(good.chart.version, wish.chartVersion)) lost.unshift("the chart's version");
  if (lost.length > 0) throw takeoverRefusal(`The Helm release ${wish.release}`, lost);
}

export function checkDatabaseChange(ownership: Ownership, child: Child, found: KubeObject): void {
  if (ownership.inherits || !predates(ownership, found)) return;
  const lost = takenAway({ spec: found.spec }, child.fields, true).filter(
    (path) => !path.startsWith('spec.labels.'),
  );
  if (lost.length > 0) throw takeoverRefusal(describe(child.type, child), lost);
}
