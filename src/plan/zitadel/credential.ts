import { adopts } from '../../api/kind.ts';
import { stall } from '../../api/problem.ts';
import type { Ids, Managed, Status } from '../../api/zitadel/schema.ts';
import { expiryWarning } from '../conditions.ts';
import { isInherited } from './binding.ts';
import { step, type Facts, type Plan, type Step } from './step.ts';
import { foundStays } from './takeover.ts';

/** A key or token that Zitadel has. */
export interface Issued {
  id: string;
  expiresAt: string;
  /** Its user or app. */
  holder: Ids;
}

export interface CredentialType {
  /** As it appears in step names, such as MachineKey. */
  name: string;
  /** As it appears in a sentence. */
  noun: string;
  idField: 'keyId' | 'tokenId';
}

export interface SeenCredentials {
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
  throw stall('InvalidSpec', `A lifetime of ${given} days is too long. Ask for at most ${MOST_DAYS}.`);
}

export function revocations({ name, noun }: CredentialType, credentials: (Issued | undefined)[]): Step[] {
  const byId = new Map(
    credentials.flatMap((issued) => (issued ? [[issued.id, issued.holder] as const] : [])),
  );
  return [...byId].map(([id, ids]) => step(`revoke${name}`, `${noun} ${id}`, { ids, item: id }));
}

/** Whether the credential in the Secret is one that neither Authloom nor the replaced operator issued. */
export function isFound(
  { idField }: CredentialType,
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

/** The plan without the revocation of a credential that the resource only found. */
export function sparingFound<P extends Plan>({ name, noun }: CredentialType, object: Managed, plan: P): P {
  const { foundId } = object.status ?? {};
  const steps = plan.steps.filter((planned) => planned.name !== `revoke${name}` || planned.item !== foundId);
  if (adopts(object) || steps.length === plan.steps.length) return plan;
  return { ...plan, steps, leftBehind: foundStays(`the ${noun} ${foundId}`) };
}

/** What the resource says once this is its one credential. */
export function holding(
  { noun, idField }: CredentialType,
  { id, expiresAt, holder }: Issued,
  { days, secretName, now }: { days: number; secretName: string; now: number },
): Facts {
  const remedy = `Delete Secret ${secretName} to have it replaced.`;
  return {
    afterwards: { ...holder, [idField]: id, expiresAt, expirationDays: days, issuing: null },
    conditions: { CredentialExpiring: expiryWarning({ what: `The ${noun}`, expiresAt, remedy }, now) },
  };
}

/** Ends with exactly one credential, which is in the Secret. A new one is stored before the old one is revoked. */
export function planCredential(
  type: CredentialType,
  { stored, recorded, attempted }: SeenCredentials,
  wanted: { days: number; secretName: string; status?: Status; now: number },
): Plan & { keeps: boolean } {
  const { issuing, expirationDays } = wanted.status ?? {};
  const days =
    (stored && stored.id === attempted?.id ? issuing?.expirationDays : expirationDays) ?? wanted.days;
  // One that the status does not name yet is recorded before it is replaced, or a crash could orphan it.
  if (stored && (days === wanted.days || stored.id !== recorded?.id)) {
    const others = [attempted, recorded].filter((issued) => issued?.id !== stored.id);
    const facts = holding(type, stored, { ...wanted, days });
    return { ...facts, steps: revocations(type, others), keeps: true, again: days !== wanted.days };
  }
  const issue = step(`issue${type.name}`, `a new ${type.noun} into Secret ${wanted.secretName}`, {
    item: issuing?.expiresAt,
  });
  const lost = attempted?.id === recorded?.id ? undefined : attempted;
  return { steps: [...revocations(type, [lost]), issue, ...revocations(type, [recorded])], keeps: false };
}
