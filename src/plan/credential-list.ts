// The entries of `authloom credentials`. They are built field by field, so that no value can come along.
import type { Kind } from '../api/kind.ts';
import type { KubeObject } from '../api/resource.ts';
import { rotationsOf } from '../api/rotation.ts';
import { endOf, type CredentialTraits, type InUse } from './rotation.ts';

/** A credential that Authloom signs in with, and does not rotate. */
export interface Login {
  id?: string;
  /** `NAMESPACE/NAME` of the Secret that has it. */
  secret?: string;
  issuedAt?: string;
  expiresAt?: string;
  /** It does not tell when it expires, as a PAT does not. */
  expiryUnknown?: boolean;
}

export interface Entry extends Login {
  credential: string;
  nextRotationAt?: string;
  /** Those that it has replaced, and that are yet to be revoked. */
  retiring?: { id: string; until: string }[];
  /** Why it cannot be read. The rest is then from status. */
  problem?: string;
}

/** What was read, or why that failed. Undefined if there is no such credential. */
export type Reading<T> = T | { problem: string } | undefined;

/** A login's name among the credentials. */
export const LOGIN = 'login';
/** Stands where a kind would, for the logins that the worker's settings name. */
export const WORKER = 'Worker';

/** Zitadel says "never" by a date in the year 9999. */
export const unlessNever = (time?: string): string | undefined =>
  time && new Date(time).getUTCFullYear() < 9999 ? time : undefined;

export function issuedEntryOf(
  { kind, object }: { kind: Kind; object: KubeObject },
  { name: credential, sole }: CredentialTraits,
  read: Reading<InUse>,
  earlier: Entry['retiring'] = [],
): Entry | undefined {
  const record = rotationsOf(object)[credential] ?? {};
  const rotated = (record.retiring ?? []).map((old) => ({
    id: old.id,
    until: new Date(endOf(object, old)).toISOString(),
  }));
  const all = [...rotated, ...earlier.filter(({ id }) => !rotated.some((old) => old.id === id))];
  const retiring = all.length > 0 ? all : undefined;
  if (!read) return retiring && { credential, retiring };
  const rotation = { nextRotationAt: record.nextRotationAt, retiring };
  if ('problem' in read) {
    const shown = kind.expiries ? kind.expiries(object)[credential] : kind.expiresAt?.(object);
    const expiresAt = sole ? undefined : unlessNever(shown);
    const { id, issuedAt } = record;
    return { credential, id, issuedAt, expiresAt, ...rotation, problem: read.problem };
  }
  const issuedAt = record.id === read.id ? record.issuedAt : read.issuedAt;
  const { id, secret } = read;
  return { credential, id, secret, issuedAt, expiresAt: unlessNever(read.expiresAt), ...rotation };
}

/** `shown` is the expiry in its object's status. */
export function loginEntryOf(read: Reading<Login>, shown?: string): Entry | undefined {
  if (!read) return undefined;
  if ('problem' in read) return { credential: LOGIN, expiresAt: shown, problem: read.problem };
  const { id, secret, issuedAt, expiresAt, expiryUnknown } = read;
  return { credential: LOGIN, id, secret, issuedAt, expiresAt, expiryUnknown };
}

/** One that cannot be read may well expire, so it is not left out. */
export const mayExpireBy = ({ expiresAt, problem }: Entry, time: number): boolean =>
  expiresAt ? Date.parse(expiresAt) <= time : problem !== undefined;
