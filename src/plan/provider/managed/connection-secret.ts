// The Secret that `writeConnectionSecretToRef` names.
import { SECRET } from '../../../api/builtin.ts';
import { ADOPT, adopts } from '../../../api/kind.ts';
import type { Plan, Step } from '../../../api/plan.ts';
import { stall, wait } from '../../../api/problem.ts';
import { allows } from '../../../api/provider/kinds.ts';
import type { ManagedKind, ManagedObject } from '../../../api/provider/managed-kind.ts';
import { CONNECTION_SECRET_TYPE, ISSUED_FOR, type Place } from '../../../api/provider/managed-steps.ts';
import { describe, type Metadata } from '../../../api/resource.ts';
import { controllerOf } from '../references.ts';
import { readyWith } from '../present.ts';
import { titleOf } from './address.ts';
import { ownsHeld, step, type Thing } from './record.ts';

type Details = Record<string, string>;

/** A Secret with its values as text, under their keys without `attribute.`. */
export interface Stored {
  metadata: Metadata;
  type?: string;
  details: Details;
}

export const secretNameOf = ({ spec }: ManagedObject): string | undefined =>
  spec.writeConnectionSecretToRef?.name || undefined;

const named = (object: ManagedObject): string =>
  describe(SECRET, { name: secretNameOf(object) ?? '', namespace: object.metadata.namespace });

export const isControlledBy = (secret: { metadata: Metadata }, { metadata }: ManagedObject): boolean =>
  controllerOf(secret)?.uid === metadata.uid;

/** Before anything is issued, since Zitadel shows it once. `id` is absent for a thing that is yet to be made. */
export function requireWritable(object: ManagedObject, secret: Stored | undefined, id?: string): void {
  if (!secret) return;
  const [controller, remedy] = [controllerOf(secret), 'Name another Secret, or delete that one.'];
  if (secret.metadata.deletionTimestamp)
    throw wait('SecretDeleting', `${named(object)} is being deleted, and will be written anew.`);
  if (isControlledBy(secret, object)) return;
  if (controller)
    throw stall(
      'Conflict',
      `${named(object)} belongs to the ${controller.kind} ${controller.name}. ${remedy}`,
    );
  if (secret.type !== CONNECTION_SECRET_TYPE)
    throw stall('Conflict', `${named(object)} is no connection Secret. ${remedy}`);
  const isForIt = id !== undefined && (secret.metadata.annotations?.[ISSUED_FOR] ?? id) === id;
  if (isForIt || adopts(object) || Object.keys(secret.details).length === 0) return;
  throw stall(
    'AdoptionRequired',
    `${named(object)} has credentials that would be overwritten. ${remedy} Or set ${ADOPT}=true.`,
  );
}

/** What a Secret has for this thing. Crossplane's provider did not say which thing that is. */
export const keptFor = (id: string, secret?: Stored): Details =>
  (secret?.metadata.annotations?.[ISSUED_FOR] ?? id) === id ? (secret?.details ?? {}) : {};

const isFromCrossplane = (object: ManagedObject, secret?: Stored): boolean =>
  !!secret && !secret.metadata.annotations?.[ISSUED_FOR] && isControlledBy(secret, object);

const mayIssue = ({ spec: { managementPolicies: policies } }: ManagedObject, canReissue: boolean): boolean =>
  canReissue ? allows(policies, 'Update') : allows(policies, 'Create') && allows(policies, 'Delete');

/** Whether a credential that its Secret lacks is issued anew, unasked. */
export const isReissued = (
  object: ManagedObject,
  secret: Stored | undefined,
  { canReissue }: { canReissue: boolean },
): boolean =>
  !!secretNameOf(object) &&
  ownsHeld(object) &&
  mayIssue(object, canReissue) &&
  !isFromCrossplane(object, secret);

export interface SecretFacts {
  secret?: Stored;
  /** What it should have, as far as that can be known without issuing anything. */
  wanted: Details;
  /** The keys that Zitadel shows once: for the thing as it is, and once it has been updated. */
  issues: { now: string[]; afterwards: string[] };
  /** Zitadel has turned the stored credential down. */
  refused: boolean;
  canReissue: boolean;
}

/** `before` precedes an update of the thing, and `after` follows it. `replace`: only a new thing has a new credential. */
export interface SecretPlan {
  before?: Plan;
  after?: Plan;
  replace?: boolean;
}

export function planSecret(
  kind: ManagedKind,
  object: ManagedObject,
  { thing, owned, place }: { thing: Thing; owned: boolean; place: Place },
  { secret, wanted, issues, refused, canReissue }: SecretFacts,
): SecretPlan {
  const [args, title] = [{ ...place, at: thing.at }, titleOf(kind, { ...thing.values, ...thing.at })];
  const isInherited = !!secret && isFromCrossplane(object, secret);
  const write: Step = step(kind, 'writeSecretOf', args, {
    verb: secret ? 'update' : 'create',
    system: 'Kubernetes',
    target: named(object),
  });
  const reissue = step(kind, 'reissue', args, { verb: 'rotate', target: `the secret of ${title}` });
  // The Secret is marked as ours first, so that a secret that is lost on the way is issued again.
  if (issues.afterwards.some((key) => !issues.now.includes(key)))
    return { before: { steps: isInherited ? [write] : [] }, after: { steps: [reissue] } };

  const missing = issues.afterwards.filter((key) => !wanted[key]);
  if (missing.length > 0 || (refused && issues.afterwards.length > 0)) {
    const lack = `${named(object)} ${refused ? 'has a credential that Zitadel refuses' : `lacks attribute.${missing.join()}`}.`;
    const anew = 'Delete it to have a new one issued, which ends the present one.';
    if (isInherited)
      return {
        after: refused
          ? { problems: [stall('CredentialRefused', `${lack} ${anew}`).facts] }
          : readyWith(`${lack} ${anew}`),
      };
    const policies = object.spec.managementPolicies;
    if (owned && mayIssue(object, canReissue))
      return canReissue ? { after: { steps: [reissue] } } : { replace: true };
    const remedy = owned ? 'widen managementPolicies' : `set ${ADOPT}=true`;
    const message = `${lack} A new one would end the one that the clients of ${title} use. Put that one there, remove writeConnectionSecretToRef, or ${remedy}.`;
    // What only observes gets what can be read.
    if (allows(policies, 'Update') || refused)
      return {
        after: { problems: [stall(owned ? 'CredentialMissing' : 'AdoptionRequired', message).facts] },
      };
  }

  const keys = isInherited
    ? Object.keys(secret.details).filter((key) => key in wanted)
    : Object.keys({ ...secret?.details, ...wanted });
  const isCurrent =
    !!secret && isControlledBy(secret, object) && keys.every((key) => secret.details[key] === wanted[key]);
  return {
    after: {
      steps: isCurrent ? [] : [write],
      afterwards: { status: { connectionSecret: secretNameOf(object) } },
    },
  };
}

/** The Secret of a thing that stays is the only copy of a credential that lives on, so it must not be collected with its resource. */
export function planRelease(kind: ManagedKind, object: ManagedObject, secret?: Stored): Plan {
  if (!secret || !isControlledBy(secret, object)) return {};
  const target = describe(SECRET, secret.metadata);
  const rest = { verb: 'update', system: 'Kubernetes', target, summary: `Let ${target} stay` } as const;
  return { steps: [step(kind, 'releaseSecretOf', { name: secret.metadata.name }, rest)] };
}
