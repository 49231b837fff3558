// What becomes of an object that its resource is done with.
import { isPaused, type Kind } from '../../api/kind.ts';
import type { Plan } from '../../api/plan.ts';
import { describe, pathOf } from '../../api/resource.ts';
import { ACCESS_KINDS } from '../../api/zitadel/kinds.ts';
import type { Ids, Managed, Origin } from '../../api/zitadel/schema.ts';
import { leftBehind } from '../ownership.ts';
import { combine } from '../plan.ts';
import { idsIn, oldestFirst, otherOwnerOf, within } from './ids.ts';
import { identityOf, type Found, type OwnedKind } from './owned.ts';
import { clusterStep, revoking, step, update, without } from './steps.ts';
import { foundStays, ownsIt, reverted } from './takeover.ts';

export interface SeenRelease {
  ids: Ids;
  origin?: Origin;
  /** The kind's resources. Empty where the object is known to be this one's alone. */
  peers: Managed[];
  /** Needed only of one that was found. */
  found?: Found;
  /** Why it must outlive its resource, if it must. */
  indispensable?: string;
  /** Takes away what else the resource has added to one that was found. */
  additions?: Plan;
}

/** The replaced operator let several resources share an object. It goes with the last of them. */
function isShared(rules: OwnedKind, object: Managed, { ids, peers }: SeenRelease): boolean {
  const own = rules.kind.idField ? idsIn(ids, [rules.kind.idField]) : identityOf(rules, ids);
  const shares = ({ metadata, status = {} }: Managed): boolean =>
    !metadata.deletionTimestamp &&
    pathOf(metadata) !== pathOf(object.metadata) &&
    (status.clientId ? status.clientId === object.status?.clientId : within(status, own));
  return !!otherOwnerOf(object, peers, identityOf(rules, ids)) || peers.some(shares);
}

const LONGEST_TITLE = 600;

/** A removal needs no valid spec, so a name in it may be too long for history. */
export function titleOfReleased(rules: OwnedKind, object: Managed, ids?: Ids): string {
  const title = object.metadata.deletionTimestamp
    ? rules.title(object)
    : `earlier ${rules.title(object, ids)}`;
  return `the ${title.slice(0, LONGEST_TITLE)}`;
}

/** Deletes it, unless it was only found, or another resource or the worker still needs it. */
export function planRelease(rules: OwnedKind, object: Managed, seen: SeenRelease): Plan {
  const [{ kind }, { ids, origin, found, indispensable, additions }] = [rules, seen];
  const title = titleOfReleased(rules, object, ids);
  if (isShared(rules, object, seen)) return {};
  if (!ownsIt(object, origin)) {
    if (!found) return {};
    const args = { ids, entries: object.status?.added };
    const kept = reverted(found.values, args.entries);
    const steps = update(`revert${kind.kind}`, title, kept, found.values, args);
    return combine({ steps, afterwards: foundStays(title) }, additions);
  }
  if (indispensable) return { afterwards: leftBehind(`Zitadel keeps ${title}: ${indispensable}.`) };
  const deletion = step('delete', `delete${kind.kind}`, title, { ids });
  return { steps: [ACCESS_KINDS.includes(kind) ? revoking(deletion) : deletion] };
}

const RECORD = ['origin', 'added', 'pending', 'clientId', 'servedGeneration'];

/** For a resource that stays. Its record goes only once the access has, and then frees the place for another. */
export function planGivingUp({ kind }: Kind, { status }: Managed, { steps = [], afterwards }: Plan): Plan {
  // With no record beside it, `ready` would pass for the replaced operator's.
  const args = { status: { ...without([...Object.keys(idsIn(status)), ...RECORD]), ready: false } };
  const forget = clusterStep('update', `forget${kind}`, 'the status of this resource', args);
  const summary = 'Forget what this resource had in Zitadel';
  return { steps: [...steps.map(revoking), { ...forget, summary, afterwards }] };
}

/** Its resource's name is not its own, so a resource of another name can take it over. */
export const isRenamable = ({ nameField, identity }: OwnedKind): boolean => !!(nameField ?? identity);

/** The resources that could take over from one that is being deleted, oldest first. Undefined if one has already. */
export function successorsOf<O extends Managed>(rules: OwnedKind, object: O, peers: O[]): O[] | undefined {
  const others = peers.filter(
    ({ metadata }) => metadata.name !== object.metadata.name && !metadata.deletionTimestamp,
  );
  if (others.some(({ status }) => status?.origin && within(status, idsIn(object.status)))) return undefined;
  // A paused resource would keep roles that the deletion is meant to take away.
  return oldestFirst(others).filter((other) => !other.status?.origin && !(rules.identity && isPaused(other)));
}

export function planHandOver(kind: Kind, title: string, { metadata }: Managed): Plan {
  const target = `${title}, which passes to ${describe(kind, metadata)}`;
  const pass = clusterStep('update', `pass${kind.kind}`, `the owner of ${target}`, { item: metadata.name });
  return { steps: [{ ...pass, summary: `Pass ${title} to ${describe(kind, metadata)}` }] };
}
