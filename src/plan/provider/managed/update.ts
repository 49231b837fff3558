// Bringing a thing that exists to its spec.
import { digest } from '../../../api/fingerprint.ts';
import type { Change, Findings, Plan } from '../../../api/plan.ts';
import { stall, wait, type Problem } from '../../../api/problem.ts';
import { valuesIn, type Values } from '../../../api/provider/fields.ts';
import { allows } from '../../../api/provider/kinds.ts';
import type { ManagedKind, ManagedObject } from '../../../api/provider/managed-kind.ts';
import { SENT, type Place, type Resolved } from '../../../api/provider/managed-steps.ts';
import { adoption, takeoverRefusal } from '../../ownership.ts';
import { someOf } from '../../plan.ts';
import { OUTSIDE_POLL_MS } from '../config-use.ts';
import { readyWith } from '../present.ts';
import { titleOf } from './address.ts';
import { differences, lossesOf, narrowed } from './compare.ts';
import { step, type Thing } from './record.ts';
import { lastingFields } from './wanted.ts';

/** By field, for those that Zitadel never shows. */
export type Fingerprints = Record<string, string>;

const entriesOf = (sent: Fingerprints): string[] => Object.entries(sent).map((entry) => entry.join('='));

/** `none` tells a resource that has sent nothing from one that has kept no record. */
export function sentAs({ fields }: ManagedKind, sent: Fingerprints): Findings {
  const none = Object.values(fields).some(({ unread }) => unread) ? 'none' : null;
  return { annotations: { [SENT]: entriesOf(sent).join(' ') || none } };
}

export interface Held {
  thing: Thing;
  owned: boolean;
  wanted: Values;
  fingerprints: Fingerprints;
  /** It is being taken over as it is, so what Zitadel never shows is taken to be as the spec has it. */
  trusted: boolean;
}

export function changesFor(
  kind: ManagedKind,
  object: ManagedObject,
  { thing, wanted, fingerprints, trusted }: Held,
): Change[] {
  const fields = lastingFields(kind, object);
  const sent = object.metadata.annotations?.[SENT]?.split(' ');
  // Sending a fixed one again would be refused, so only a known difference counts there.
  const isUnsent = ([field, fingerprint]: [string, string]): boolean =>
    (thing.values[field] === '' && !trusted) ||
    (sent ? !sent.includes(`${field}=${fingerprint}`) : !trusted && !fields[field]?.fixed);
  return [
    ...differences(fields, valuesIn(wanted, fields), { ...thing.at, ...thing.values }),
    ...Object.entries(fingerprints)
      .filter(isUnsent)
      .map(([field]) => ({ field })),
  ];
}

export function fixedFieldChanged(title: string, fields: string[]): Problem {
  const remedy = 'Zitadel is untouched. Put the old value back, or delete this resource and create it anew.';
  return stall('FixedFieldChanged', `${fields.join(', ')} of ${title} cannot be changed. ${remedy}`);
}

/** The plan that keeps these changes from being made, if any does. */
export function refusalOfChanges(
  kind: ManagedKind,
  object: ManagedObject,
  { thing, owned }: Held,
  changes: Change[],
): Plan | undefined {
  if (!allows(object.spec.managementPolicies, 'Update')) return undefined;
  const title = titleOf(kind, { ...thing.values, ...thing.at });
  const fixed = changes.map(({ field }) => field).filter((field) => kind.fields[field]?.fixed);
  if (fixed.length > 0) return { problems: [fixedFieldChanged(title, fixed).facts] };
  const losses = owned ? [] : lossesOf(kind, changes, object.status?.changed);
  if (losses.length === 0) return undefined;
  return {
    problems: [takeoverRefusal(kind, title, losses, OUTSIDE_POLL_MS).facts],
    heldBack: [adoption('Zitadel', title, changes)],
  };
}

export function planUpdate(
  kind: ManagedKind,
  object: ManagedObject,
  { thing, fingerprints }: Held,
  { changes, ...args }: Place & { resolved: Resolved; changes: Change[] },
  { replacedFor = [] }: { replacedFor?: string[] },
): Plan {
  const target = titleOf(kind, { ...thing.values, ...thing.at });
  const problems = thing.trouble
    ? [wait('Unusable', `Nobody can use ${target}. ${thing.trouble}`, OUTSIDE_POLL_MS).facts]
    : [];
  if (changes.length === 0) return { problems, afterwards: sentAs(kind, fingerprints) };
  if (!allows(object.spec.managementPolicies, 'Update'))
    return {
      ...readyWith(
        `Zitadel has ${target}, which differs from the spec in ${someOf(changes.map(({ field }) => field))}. managementPolicies allow no Update.`,
      ),
      problems,
      heldBack: [{ verb: 'update', system: 'Zitadel', target, changes }],
    };
  if (changes.some(({ field }) => replacedFor.includes(field))) {
    const rest = { verb: 'update', target, changes, summary: `Replace ${target}` } as const;
    return { steps: [step(kind, 'create', { ...args, replaces: thing.at }, rest)], again: true };
  }
  // The digest tells two updates of a secret from one that does not stay.
  const request = {
    ...args,
    at: thing.at,
    fields: changes.map(({ field }) => field),
    sent: digest(fingerprints),
  };
  const update = step(kind, 'update', request, {
    verb: 'update',
    target,
    changes,
    afterwards: sentAs(kind, fingerprints),
  });
  // The update may be what mends it.
  return { steps: [update], again: !!thing.trouble };
}

/** Takes access away although the rest of the spec cannot be served. A thing that would give none is removed. */
export function planNarrowing(
  kind: ManagedKind,
  object: ManagedObject,
  { at, values }: Thing,
  place: Place,
  { owned }: { owned: boolean },
): Plan {
  const { forProvider, managementPolicies } = object.spec;
  const left = narrowed(kind.fields, forProvider, values, owned ? undefined : (object.status?.changed ?? {}));
  const changes = differences(kind.fields, left, values);
  if (changes.length === 0 || !allows(managementPolicies, 'Update')) return {};
  const target = titleOf(kind, { ...values, ...at });
  const isEmpty = changes.some(
    ({ field, to }) => kind.fields[field]?.required && Array.isArray(to) && to.length === 0,
  );
  return isEmpty && owned && allows(managementPolicies, 'Delete')
    ? { steps: [step(kind, 'delete', { ...place, at }, { verb: 'delete', target, revokes: true })] }
    : { steps: [step(kind, 'narrow', { ...place, at }, { verb: 'update', target, changes, revokes: true })] };
}
