// What is seen of a credential, and the steps that are planned for it.
import type { Kind } from '../api/kind.ts';
import type { Action, Findings, Step, System } from '../api/plan.ts';
import type { ProblemFacts } from '../api/problem.ts';
import { conditionOf, typeOf, type KubeObject } from '../api/resource.ts';
import * as api from '../api/rotation.ts';
import { NEXT_CHECK_AT } from '../api/run.ts';
import { condition } from './conditions.ts';

const { ROTATED } = api;

const RETRY_MS = { least: 3000, most: 600_000, mostToRevoke: 60_000 };

/** What holds for every credential of one type. */
export interface CredentialTraits {
  /** Its key in `status.credentials`, such as `adminPat`. */
  name: string;
  /** As it appears in a sentence. */
  noun: string;
  system: System;
  /** A new one ends the old, so there is neither an overlap nor an undo. */
  sole?: boolean;
  /** It stays when its object is deleted, so a server that has gone must not hold the deletion up. */
  outlives?: boolean;
  /** The reasons of the object's problems that a rotation mends. Any other problem holds it up. */
  mends?: string[];
  /** Its object's uses of other namespaces have no bearing on it, so their end cuts no overlap short. */
  needsNoConsent?: boolean;
}

/** The credential that is in use. */
export interface InUse {
  id: string;
  holder: api.Holder;
  /** `NAMESPACE/NAME` of the Secret that has it. */
  secret?: string;
  issuedAt?: string;
  expiresAt?: string;
  /** The spec sets its expiry, so a new one would expire no later. */
  expiryFixed?: boolean;
  /** The object found it and did not make it. */
  found?: boolean;
  /** Its value is lost and it cannot be revoked by its ID, so nothing will show that it has ended. */
  unaccounted?: boolean;
  /** Unless the overlap is 0, it lasts at least this long. */
  leastOverlapMs?: number;
  /** Why it cannot be rotated for now. With `pollMs`, a rotation that is due is tried again then. */
  obstacle?: ProblemFacts;
}

export interface SeenCredential extends CredentialTraits {
  /** Undefined if there is none, and a problem if it cannot be read. */
  inUse?: InUse | ProblemFacts;
  /** Who does not have the one in use yet, so that the one before cannot end. */
  awaited?: string;
  reachedAt?: string;
}

export interface Occasion {
  kind: Kind;
  object: KubeObject;
  now: number;
}

export const timeOf = (time: number): string => new Date(time).toISOString();
export const notRotated = ({ reason, message }: ProblemFacts): Findings => ({
  conditions: { [ROTATED]: condition(false, reason, message) },
});

export const whichOf = (kind: Kind, { name, noun }: CredentialTraits): api.Which => ({
  type: typeOf(kind),
  module: kind.module,
  credential: name,
  noun,
});

/** A failure is tried again later, the longer it has lasted. */
export function retryAtOf({ object, now }: Occasion, mostMs = RETRY_MS.most): string {
  const failing = conditionOf(object, ROTATED);
  const lastedMs = failing?.status === 'False' ? now - Date.parse(failing.lastTransitionTime ?? '') || 0 : 0;
  return timeOf(now + Math.min(Math.max(lastedMs / 2, RETRY_MS.least), mostMs));
}

/** One credential's failure holds up no other's steps. */
export const partOf = ({ name }: CredentialTraits): string => `${ROTATED} ${name}`;

/** The old credential still works, so a failure leaves Ready alone. */
export function besideReady(
  occasion: Occasion,
  credential: CredentialTraits,
  { revokes = false } = {},
): Partial<Step> {
  const annotations = { [NEXT_CHECK_AT]: retryAtOf(occasion, revokes ? RETRY_MS.mostToRevoke : undefined) };
  return { part: partOf(credential), failureCondition: ROTATED, onFailure: { annotations } };
}

export function revocation(
  { kind }: Occasion,
  credential: CredentialTraits,
  { id }: api.Retiring,
  rest?: Partial<Step>,
): Step {
  const [target, args] = [`${credential.noun} ${id}`, { ...whichOf(kind, credential), id }];
  const summary = `Revoke ${target}, and see that it is refused`;
  return {
    activity: 'revokeCredential',
    args,
    verb: 'delete',
    system: credential.system,
    target,
    summary,
    revokes: true,
    ...rest,
  };
}

export function job(
  occasion: Occasion,
  credential: CredentialTraits,
  args: Omit<api.Rotation, keyof api.Which>,
): Step {
  const { noun, system } = credential;
  const action = (verb: Action['verb'], target: string): Action => ({ verb, system, target });
  return {
    activity: 'rotateCredential',
    args: { ...whichOf(occasion.kind, credential), ...args },
    ...action('rotate', `${noun} ${args.replaces}`),
    job: [
      action('create', `a new ${noun}, which is then tried`),
      { ...action('update', `the Secret with the ${noun}`), system: 'Kubernetes' },
    ],
    // What the kind has found is written first: readers of the Secret may go by it.
    before: {},
    ...besideReady(occasion, credential),
  };
}
