// Making a thing, finding it again after a lost reply, and meeting one that is there already.
import { canonical } from '../../../api/fingerprint.ts';
import { ADOPT } from '../../../api/kind.ts';
import type { Plan } from '../../../api/plan.ts';
import { stall, wait } from '../../../api/problem.ts';
import type { Values } from '../../../api/provider/fields.ts';
import { EXTERNAL_NAME } from '../../../api/provider/kinds.ts';
import type { ManagedKind, ManagedObject, Pending } from '../../../api/provider/managed-kind.ts';
import { WAITS_FOR, type ManagedSteps } from '../../../api/provider/managed-steps.ts';
import { describe, type KubeObject } from '../../../api/resource.ts';
import { rotationsOf, type Next } from '../../../api/rotation.ts';
import { PENDING_MS } from '../../ownership.ts';
import { someOf } from '../../plan.ts';
import { OUTSIDE_POLL_MS } from '../config-use.ts';
import { addressOf, identityOf, titleOf } from './address.ts';
import { isIn, isRetiring, recordedAddress, step, yields, type Server, type Thing } from './record.ts';

export const isOver = ({ at }: Pending, now: number): boolean => now > Date.parse(at) + PENDING_MS;

/** Throws until "not there" can be taken for "was not made". */
export function requireOver({ noun }: ManagedKind, pending: Pending, now: number): void {
  const message = `An earlier call may have made the ${noun}. Waiting a few seconds for it to show in Zitadel.`;
  if (!isOver(pending, now)) throw wait('OutcomeUnknown', message, 1000);
}

/** The creation that a rotation has noted. */
export function pendingIn({ note = '', since, id }: Pick<Next, 'note' | 'since' | 'id'>): Pending {
  const { values, known } = JSON.parse(note) as Omit<Pending, 'at'>;
  return { at: since, values: { ...values, id }, known };
}

/** Which of the similar things a creation made, where Zitadel chose the ID and the reply was lost. */
export function madeBy(
  kind: ManagedKind,
  pending: Pending,
  similar: string[],
  others: ManagedObject[],
): string | undefined {
  const place = ({ values }: Pending): string =>
    canonical([{ ...addressOf(kind, values), id: '' }, values.name]);
  // What a later creation did not find there is that one's.
  const isFrom = (id: string, theirs: Pending): boolean =>
    theirs.values.id === id ||
    (!!theirs.known &&
      !theirs.values.id &&
      theirs.at > pending.at &&
      place(theirs) === place(pending) &&
      !theirs.known.includes(id));
  const isAnothers = (id: string): boolean =>
    others.some((other) => {
      const { atProvider, pending: theirs } = other.status ?? {};
      const rotations = Object.values(rotationsOf(other)).flatMap(({ next }) =>
        next?.note ? pendingIn(next) : [],
      );
      return (
        atProvider?.id === id ||
        isRetiring(other, id) ||
        [theirs ?? [], rotations].flat().some((one) => isFrom(id, one))
      );
    });
  const [id, ...more] = similar.filter((one) => !pending.known?.includes(one) && !isAnothers(one));
  if (more.length === 0) return id;
  const message = `A call whose reply was lost made one of ${someOf([id ?? '', ...more])}, and someone else the rest. Delete the ${kind.noun} that nobody uses, and orphan and apply this resource again.`;
  throw stall('OutcomeUnknown', message, OUTSIDE_POLL_MS);
}

/** The other resource that has the thing, or is making it. */
export function holderOf(
  kind: ManagedKind,
  { at }: Pick<Thing, 'at'>,
  others: ManagedObject[],
  server: Server,
): ManagedObject | undefined {
  const identity = identityOf(kind, at);
  return others.find((other) => {
    const { atProvider, pending } = other.status ?? {};
    const held = [atProvider, pending?.values].some(
      (values) => values?.id && identityOf(kind, values) === identity,
    );
    return held && !yields(other) && isIn(other, server);
  });
}

/** The zitadel module's kinds have the same names. */
const groupOf = ({ apiVersion }: KubeObject): string =>
  apiVersion.includes('.crossplane.io/') ? '' : ` of ${apiVersion}`;

/** It gets the thing if the resource that has it is deleted. */
export function planNamesake(kind: ManagedKind, { at, values }: Thing, holder?: KubeObject): Plan {
  const [title, identity] = [titleOf(kind, { ...values, ...at }), identityOf(kind, at)];
  const problem = holder
    ? stall(
        'AlreadyExists',
        `Zitadel already has ${title}, and ${describe(holder, holder.metadata)}${groupOf(holder)} stands for it. Change or delete one of the two resources.`,
        OUTSIDE_POLL_MS,
      )
    : stall(
        'AlreadyExists',
        `Zitadel already has ${title}, which this resource did not make. To take it over, set ${EXTERNAL_NAME}=${at.id}, and to own it also ${ADOPT}=true.`,
        OUTSIDE_POLL_MS,
      );
  return {
    now: { status: { waitsFor: identity }, labels: { [WAITS_FOR]: identity } },
    problems: [problem.facts],
  };
}

export function planCreation(
  kind: ManagedKind,
  object: ManagedObject,
  wanted: Values,
  args: ManagedSteps['create'],
): Plan {
  const target = titleOf(kind, {
    ...wanted,
    id: kind.externalName
      ? addressOf(kind, { instanceId: args.instanceId }, wanted).id
      : object.metadata.name,
  });
  const drift = recordedAddress(kind, object, {}) ? true : undefined;
  const summary = args.replaces && `Replace ${target}, whose credential was lost`;
  return { steps: [step(kind, 'create', args, { verb: 'create', target, drift, summary })] };
}

export function notInZitadel(kind: ManagedKind, wanted: Values): Plan {
  const target = titleOf(kind, wanted);
  const message = `Zitadel has no such ${kind.noun}. Correct ${EXTERNAL_NAME}, or allow Create in managementPolicies.`;
  return {
    problems: [wait('NotInZitadel', message, OUTSIDE_POLL_MS).facts],
    heldBack: [{ verb: 'create', system: 'Zitadel', target }],
  };
}
