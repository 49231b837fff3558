// How a resource comes by its one object in Zitadel.
import { objectKey } from '../../api/fingerprint.ts';
import { ADOPT } from '../../api/kind.ts';
import type { Plan } from '../../api/plan.ts';
import { waitFor, type Problem } from '../../api/problem.ts';
import { describe } from '../../api/resource.ts';
import { SECRET_WRITERS, type ZitadelKind } from '../../api/zitadel/kinds.ts';
import type { Ids, Managed, Origin } from '../../api/zitadel/schema.ts';
import { waitInZitadel } from '../../api/zitadel/waits.ts';
import { combine } from '../plan.ts';
import { servedAsItIs } from './binding.ts';
import { notTrusted } from './consent.ts';
import { idsIn, within } from './ids.ts';
import { differences, step, synced } from './steps.ts';
import { compare, ownsIt, requireNothingLost, stillAdded, type Values } from './takeover.ts';
import { planState } from './working.ts';

export type NameField = 'displayName' | 'username';

export interface Found<V extends Values = Values> {
  ids: Ids;
  /** What a takeover compares. */
  values: V;
  /** Zitadel's number, for a kind that can be deactivated. */
  state?: number;
}

export interface Held<F = Found> {
  found: F;
  origin: Origin;
  /** The status says so already. */
  settled?: boolean;
}

export interface OwnedKind<O extends Managed = Managed, F extends Found = Found> {
  kind: ZitadelKind;
  /** What tells it from all others, if not its own ID. */
  identity?: (keyof Ids)[];
  /** A name that Zitadel keeps unique, whatever its case. The spec and `Found.values` have it under this key. */
  nameField?: NameField;
  /** `app web`, or by its IDs where the spec may name another. It enters history, so it names no person. */
  title(object: O, ids?: Ids): string;
  /** The values that the spec asks for. */
  wanted(object: O, found?: F): Values;
  /** False if it must be replaced. By default, when it has another parent. */
  fits?(found: F, object: O): boolean;
}

/** What the rest of a kind's plan is made from. Without `found`, it is what must follow the creation. */
export interface Seen<F = Found> {
  parent: Ids;
  found?: F;
  origin?: Origin;
  /** The resource had it before this pass. */
  isHeld?: boolean;
  /** The object is someone else's, so nothing of theirs may be lost. */
  keepsFound?: boolean;
}

export interface SeenOwnership {
  parent: Ids;
  /** The object that the status points to, wherever it is. */
  held?: Held;
  /** That one if it fits, else the one that the spec describes. */
  wanted?: Held;
  /** The other resource that has, or is making, the wanted one. */
  owner?: Managed;
  trusted: boolean;
}

export const identityOf = ({ identity, kind: { idField } }: OwnedKind, ids: Ids): Ids =>
  idsIn(ids, identity ?? (idField ? [idField] : []));

/** Whether the replaced operator has served this resource. For a member it left nothing but `ready`. */
export const isLeftOver = ({ kind: { idField } }: OwnedKind, object: Managed): boolean =>
  Boolean(idField ? object.status?.[idField] || object.status?.clientId : servedAsItIs(object));

export const fits = (rules: OwnedKind, object: Managed, found: Found, parent: Ids): boolean =>
  rules.fits?.(found, object) ?? within(found.ids, parent);

/** Undefined where the spec alone says what the object holds: it is the resource's own, or was overwritten when it was adopted. */
export function addedTo(object: Managed, { origin, settled }: Held): string[] | undefined {
  if (ownsIt(object, origin)) return undefined;
  return settled ? object.status?.added : [];
}

export const ownedBy = (kind: ZitadelKind, { metadata }: Managed, title: string): Problem =>
  waitFor(
    objectKey(kind, metadata),
    'Conflict',
    `${describe(kind, metadata)} owns the ${title}. Change or delete one of the two.`,
  );

/** Records the object, and what is about to be added to one that was found. Throws if that would lose anything. */
function planClaim(rules: OwnedKind, object: Managed, held: Held): Plan {
  const { found, origin, settled } = held;
  const [title, wanted, earlier] = [rules.title(object), rules.wanted(object, found), addedTo(object, held)];
  const { losses, added, changes } = compare(wanted, found.values, { added: earlier });
  if (earlier) requireNothingLost(object, `the ${title}`, { losses, changes });
  const status = { origin, added: earlier ? added : null };
  const adopt = { ...step('adopt', `adopt${rules.kind.kind}`, title, { status }), changes };
  return {
    steps: !settled || (earlier && added.length > earlier.length) ? [adopt] : [],
    now: { status: settled ? { ...found.ids, pending: null } : {} },
    afterwards: { status: { added: earlier ? stillAdded(wanted, added) : null } },
  };
}

function planCreation(rules: OwnedKind, object: Managed): Plan {
  const set = differences(rules.wanted(object), {}).filter(({ to }) => to && String(to));
  return { steps: [{ ...step('create', `create${rules.kind.kind}`, rules.title(object)), changes: set }] };
}

export function planOwnership(rules: OwnedKind, object: Managed, seen: SeenOwnership): Plan {
  const { parent, held, wanted, owner, trusted } = seen;
  const title = rules.title(object);
  if (owner) throw ownedBy(rules.kind, owner, title);
  // Its credentials come with it, so a namespace may adopt only what it made.
  if (SECRET_WRITERS.includes(rules.kind) && wanted?.origin === 'Adopted' && !trusted)
    throw notTrusted(object, `the ${title} that Zitadel has`);
  // A grant or a membership is known by whom it is for, and so has no namesake.
  if (!held && object.status?.origin && !rules.identity && !ownsIt(object, wanted?.origin)) {
    const message = `What this resource had in Zitadel is gone, and the ${title} is now another. To take that one over, annotate this resource with ${ADOPT}=true.`;
    throw waitInZitadel('Conflict', message);
  }
  const claim = wanted ? planClaim(rules, object, wanted) : planCreation(rules, object);
  return combine(claim, planState(title, wanted?.found.state), {
    ids: wanted?.found.ids ?? parent,
    ready: synced(`Zitadel has the ${title}.`),
  });
}
