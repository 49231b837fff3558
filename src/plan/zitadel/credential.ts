// Keeps one key or token of a resource alive, in its Secret. One that a rotation has replaced is the core's to end.
import { adopts } from '../../api/kind.ts';
import type { Findings, Plan, Step } from '../../api/plan.ts';
import { stall } from '../../api/problem.ts';
import type { Ids, Managed } from '../../api/zitadel/schema.ts';
import { expiryWarning } from '../conditions.ts';
import { blockedBy, combine } from '../plan.ts';
import { isInherited } from './binding.ts';
import type { Parts } from './layout.ts';
import { rotateCommand } from './rotation.ts';
import { isLost, planWrite, requireWritable } from './secret-writes.ts';
import { isContested, storedIn, type Secrets } from './secret.ts';
import { invalidSpec, revoking, step } from './steps.ts';
import { foundStays } from './takeover.ts';

/** A key or token that Zitadel has. */
export interface Issued {
  id: string;
  expiresAt: string;
  /** Its user or app. */
  holder: Ids;
}

export interface CredentialType<O extends Managed = Managed> {
  /** As it appears in step names, such as MachineKey. */
  name: string;
  /** As it appears in a sentence. */
  noun: string;
  idField: 'keyId' | 'tokenId';
  days(object: O): number;
  parts(secret: string): Parts;
}

export interface SeenCredentials {
  secrets: Secrets;
  /** The one in the Secret, if Zitadel has it for the wanted user or app. */
  stored?: Issued;
  /** The one that the status names. */
  recorded?: Issued;
  /** The one that `status.issuing` led to. */
  attempted?: Issued;
}

// Keeps the expiry before the year 10000, where timestamps end.
const MOST_DAYS = 2_500_000;

export function lifetimeDays(given: number | undefined, fallback: number): number {
  if (given === undefined || given <= 0) return fallback;
  if (given <= MOST_DAYS) return given;
  throw invalidSpec(`A lifetime of ${given} days is too long. Ask for at most ${MOST_DAYS}.`);
}

/** Revokes these, but not one that the resource only found. */
export function planRevocations(
  { name, noun }: CredentialType,
  object: Managed,
  credentials: (Issued | undefined)[],
): Plan & { steps: Step[] } {
  const holders = new Map(credentials.flatMap((one) => (one ? [[one.id, one.holder] as const] : [])));
  const { foundId = '' } = object.status ?? {};
  const spared = !adopts(object) && holders.delete(foundId);
  const steps = [...holders].map(([item, ids]) => ({
    ...step('delete', `revoke${name}`, `${noun} ${item}`, { ids, item }),
    summary: `Revoke ${noun} ${item}`,
  }));
  return { steps, afterwards: spared ? foundStays(`the ${noun} ${foundId}`) : {} };
}

/** Whatever becomes of a new one, ends all but `kept`: the one in the Secret, while the spec names its holder. */
export function planEndOfAccess(type: CredentialType, seen: SeenCredentials, kept?: string): Plan {
  const { secrets, recorded, attempted } = seen;
  const { object, reserved } = secrets;
  const { secret } = object.status ?? {};
  if ((secret && reserved.includes(secret.name)) || isContested(secrets)) return {};
  const ends = (one?: Issued): boolean => !!one && one.id !== kept;
  // Where the status does not say which Secret had it, it cannot be known to have left.
  const ended = [attempted, secret && recorded].filter(ends);
  const steps = planRevocations(type, object, ended).steps.map(revoking);
  const isOver = steps.length > 0 && recorded && ended.includes(recorded);
  return { steps, afterwards: isOver ? { status: { expiresAt: null } } : {} };
}

/** Whether the credential in the Secret is one that neither Authloom nor the replaced operator issued. */
export function isFound(
  { idField }: Pick<CredentialType, 'idField'>,
  object: Managed,
  { id, noted, attempted }: { id: string; noted?: string; attempted?: string },
): boolean {
  const { status = {} } = object;
  if (adopts(object)) return false;
  if (id === status.foundId) return true;
  if (id === noted || id === attempted) return false;
  const inherited = status.origin === 'Inherited' || isInherited(object);
  // A resource that is not bound to an instance yet has never told the two apart.
  return id === status[idField] ? !status.instanceId && !inherited : !inherited || !!status[idField];
}

/** What the resource says once this is its one credential. */
export function holding(
  { noun, idField }: CredentialType,
  object: Managed,
  { id, expiresAt, holder }: Issued,
  { days, now }: { days: number; now: number },
): Findings {
  const remedy = `Replace it with "${rotateCommand(object)}".`;
  return {
    status: { ...holder, [idField]: id, expiresAt, expirationDays: days, issuing: null },
    conditions: { CredentialExpiring: expiryWarning({ what: `The ${noun}`, expiresAt, remedy }, now) },
  };
}

/** It is not replaced unasked, since its expiry may be how someone meant the access to end. */
function planExpired(
  { noun }: CredentialType,
  { object, layout }: Secrets,
  { expiresAt }: Issued,
  now: number,
): Plan {
  if (!(Date.parse(expiresAt) <= now)) return {};
  const message = `The ${noun} in Secret ${layout.name} expired at ${expiresAt}. Replace it with "${rotateCommand(object)}".`;
  return blockedBy(stall('CredentialExpired', message));
}

/** One that is in the Secret is revoked only once its replacement is stored. */
export function planCredential(type: CredentialType, seen: SeenCredentials, now: number): Plan {
  const { secrets, stored, recorded, attempted } = seen;
  const { object, layout } = secrets;
  const [{ issuing, expirationDays } = {}, wanted] = [object.status, type.days(object)];
  const days = (stored && stored.id === attempted?.id ? issuing?.expirationDays : expirationDays) ?? wanted;
  const replaced = stored ?? recorded;
  const strays = [attempted, recorded].filter((one) => one?.id !== replaced?.id);
  const others = planRevocations(type, object, strays);
  const held = stored && holding(type, object, stored, { days, now });
  const { secret = '', noted } = storedIn(secrets) ?? {};
  const foundId =
    stored && isFound(type, object, { id: stored.id, noted, attempted: attempted?.id }) ? stored.id : null;
  const write = stored && planWrite(secrets, `write${type.name}Secret`, type.parts(secret), stored.id);
  if (write && (days === wanted || write.problems))
    return combine(
      others,
      write,
      planExpired(type, secrets, stored, now),
      { afterwards: held },
      { afterwards: { status: { foundId } } },
    );

  requireWritable(
    foundId ? { ...secrets, object: { ...object, status: { ...object.status, foundId } } } : secrets,
  );
  // One that the status does not name yet is recorded before it is replaced, or a crash could orphan it.
  const args = { item: issuing?.expiresAt, status: stored?.id === recorded?.id ? undefined : held?.status };
  const target = `the ${type.noun} in Secret ${layout.name}`;
  const issue: Step = {
    ...step(replaced ? 'rotate' : 'create', `issue${type.name}`, target, args),
    summary: `Issue a new ${type.noun} into Secret ${layout.name}`,
    changes:
      expirationDays === wanted ? undefined : [{ field: 'expirationDays', from: expirationDays, to: wanted }],
    drift: isLost(secrets),
  };
  const afterwards = { status: { foundId: null } };
  return combine(others, { steps: [issue], afterwards }, planRevocations(type, object, [replaced]));
}
