import { objectKey } from '../../api/fingerprint.ts';
import type { Plan, Step } from '../../api/plan.ts';
import { describe } from '../../api/resource.ts';
import type { Managed } from '../../api/zitadel/schema.ts';
import { waitInZitadel } from '../../api/zitadel/waits.ts';
import type { Found, NameField, OwnedKind } from './owned.ts';
import { update } from './steps.ts';

export const nameIn = ({ spec }: Managed, field: NameField): string =>
  (spec as Record<NameField, string>)[field].trim();

export const isSameName = (one: unknown, other: unknown): boolean =>
  !!one && !!other && String(one).toLowerCase() === String(other).trim().toLowerCase();

/** For a takeover, to which another case is no loss. */
export function wantedName(object: Managed, field: NameField, found?: Found): Found['values'] {
  const [name, current] = [nameIn(object, field), found?.values[field]];
  return { [field]: found && isSameName(name, current) ? current : name };
}

export interface SeenRename {
  field: NameField;
  found: Found;
  /** The object that has the wanted name, and its resource. */
  namesake?: Found;
  owner?: Managed;
  peers: Managed[];
}

/** Of two that swap names neither can go first, so one whose own name is awaited steps aside to a temporary one. */
export function planRename(rules: OwnedKind, object: Managed, seen: SeenRename): Plan {
  const [{ kind }, { field, found, namesake, owner, peers }] = [rules, seen];
  const { idField = 'orgId' } = kind;
  const [id, from, to] = [found.ids[idField], found.values[field], nameIn(object, field)];
  const rename = (item: string): Step[] =>
    update(`rename${kind.kind}`, rules.title(object), { [field]: item }, found.values, { item });
  if (!namesake || namesake.ids[idField] === id || !isSameName(namesake.values[field], to))
    return { steps: rename(to) };

  const isLeaving = owner && !isSameName(nameIn(owner, field), to);
  const isAwaited = peers.some((peer) => isSameName(nameIn(peer, field), from));
  const message = isLeaving
    ? `${describe(kind, owner.metadata)} has yet to give up the name ${to}.`
    : `The name ${to} is taken in Zitadel. Change spec.${field}.`;
  const awaits = isLeaving ? objectKey(kind, owner.metadata) : undefined;
  const { facts } = waitInZitadel('Conflict', message, awaits);
  return { steps: isLeaving && isAwaited ? rename(`renaming-${id}`) : [], problems: [facts] };
}
