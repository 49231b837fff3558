// What the rotation annotations ask for, and the record that a rotation keeps in `status.credentials`.
import ms, { type StringValue } from 'ms';
import { stall, type Problem } from './problem.ts';
import { describe, type KubeObject } from './resource.ts';

/** Any new value rotates once. After a semicolon it may have `overlap=D`, `only=CREDENTIAL` and `days=N`, for that once. */
export const ROTATE_AT = 'authloom.io/rotate-at';
export const ROTATE_EVERY = 'authloom.io/rotate-every';
/** How long a credential works after its successor is stored. */
export const ROTATE_OVERLAP = 'authloom.io/rotate-overlap';
/** The condition that tells how the last rotation went. It never takes Ready away. */
export const ROTATED = 'Rotated';

const DEFAULT_OVERLAP = '1h';
const LONGEST_OVERLAP = '365d';
const [SHORTEST_PERIOD, LONGEST_PERIOD] = ['1m', '3650d'] as const;

/** Where a credential is, such as its user. It outlasts an edit of the spec. */
export type Holder = Record<string, string>;

/** A credential that is being issued. */
export interface Next {
  since: string;
  /** By which it is found if the reply is lost. */
  note?: string;
  id?: string;
  /** Of its value, so that whoever may write the spare Secret cannot have another one stored. */
  fingerprint?: string;
  expiresAt?: string;
  /** It is not tried or stored before this time, nor before the object's other steps have run. */
  notBefore?: string;
  /** It has been shown to work, and the Secret may have it already. */
  storing?: boolean;
  /** Its revocation has begun, so it must never be stored. */
  withdrawing?: boolean;
  replaces: string;
  unaccounted?: boolean;
  holder: Holder;
  overlapMs: number;
  /** The overlap was given with the request, so the annotation does not shorten it. */
  overlapAsked?: boolean;
  /** The value of `rotate-at` that it answers, as a digest. */
  request?: string;
}

/** A credential that has been replaced, and is yet to be revoked. */
export interface Retiring {
  id: string;
  holder: Holder;
  since: string;
  until: string;
  overlapAsked?: boolean;
  /** Its revocation has begun. */
  ending?: boolean;
}

export interface RotationRecord {
  /** The one that the last rotation stored. */
  id?: string;
  /** The one that it has replaced. */
  replaced?: string;
  /** That one had been lost and could not be revoked by its ID, so it may still work. */
  unaccounted?: boolean;
  issuedAt?: string;
  request?: string;
  /** When `rotate-every` was first seen. */
  scheduledAt?: string;
  nextRotationAt?: string;
  next?: Next;
  retiring?: Retiring[];
}

/** By the credential's name. */
export const rotationsOf = ({ status }: KubeObject): Record<string, RotationRecord> =>
  (status as { credentials?: Record<string, RotationRecord> } | undefined)?.credentials ?? {};

/** Which credential a step is for. */
export interface Which {
  type: string;
  module: string;
  credential: string;
  noun: string;
}

/** The arguments of the job rotateCredential. */
export type Rotation = Which &
  Pick<Next, 'replaces' | 'overlapMs' | 'overlapAsked' | 'request'> & { days?: number };

/** `30m`, `12h` or `0`, in milliseconds. Any other bare number is refused: its unit would be a guess. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  return /^\d{1,9}(\.\d{1,9})?[smhd]$/.test(text) ? ms(text as StringValue) : undefined;
}

function invalid(object: KubeObject, annotation: string, rule: string): Problem {
  return stall(
    'InvalidAnnotation',
    `The annotation ${annotation} of ${describe(object, object.metadata)} ${rule}`,
  );
}

export function parseOverlap(text: string): number | undefined {
  const overlapMs = parseDuration(text.trim());
  return overlapMs !== undefined && overlapMs <= ms(LONGEST_OVERLAP) ? overlapMs : undefined;
}

export const OVERLAP_RULE = `must be 0 or a duration such as 90s, 30m, 12h or 7d, of at most ${LONGEST_OVERLAP}`;

/** A bad value is reported and the default applies, so that a slip never keeps an old credential alive. */
export function overlapOf(object: KubeObject): { overlapMs: number; problem?: Problem } {
  const overlapMs = parseOverlap(object.metadata.annotations?.[ROTATE_OVERLAP] ?? DEFAULT_OVERLAP);
  if (overlapMs !== undefined) return { overlapMs };
  const rule = `${OVERLAP_RULE}. Correct it. Until then ${DEFAULT_OVERLAP} applies.`;
  return { overlapMs: ms(DEFAULT_OVERLAP), problem: invalid(object, ROTATE_OVERLAP, rule) };
}

export function periodOf(object: KubeObject): { everyMs?: number; problem?: Problem } {
  const text = object.metadata.annotations?.[ROTATE_EVERY];
  if (text === undefined) return {};
  const everyMs = parseDuration(text.trim()) ?? 0;
  if (everyMs >= ms(SHORTEST_PERIOD) && everyMs <= ms(LONGEST_PERIOD)) return { everyMs };
  const rule = `must be a duration such as 12h or 30d, from ${SHORTEST_PERIOD} to ${LONGEST_PERIOD}. Correct it. Until then nothing is rotated on a schedule.`;
  return { problem: invalid(object, ROTATE_EVERY, rule) };
}

export interface RotationRequest {
  overlapMs?: number;
  only?: string;
  days?: number;
  problem?: Problem;
}

export function parseRequest(object: KubeObject): RotationRequest {
  const [, ...options] = object.metadata.annotations?.[ROTATE_AT]?.slice(0, 1000).split(';') ?? [];
  const { overlap, only, days } = Object.fromEntries(
    options.map((option) => option.trim().split('=')),
  ) as Partial<Holder>;
  const overlapMs = overlap === undefined ? undefined : parseOverlap(overlap);
  if (overlap !== undefined && overlapMs === undefined)
    return { problem: invalid(object, ROTATE_AT, `has an overlap that ${OVERLAP_RULE}. Correct it.`) };
  if (days !== undefined && !/^[1-9]\d{0,4}$/.test(days))
    return {
      problem: invalid(
        object,
        ROTATE_AT,
        'has days that must be a whole number from 1 to 99999. Correct it.',
      ),
    };
  return { overlapMs, only, days: days === undefined ? undefined : Number(days) };
}
