import { createHash } from 'node:crypto';
import { canonical } from '../fingerprint.ts';

/** The JWTs of NATS, in their own spelling. Whatever is absent counts as zero. */
export interface Claims<Body> {
  sub: string;
  iss?: string;
  iat?: number;
  jti?: string;
  exp?: number;
  name?: string;
  nats: Body & { type?: string; version?: number };
}

export type Revocations = Record<string, number>;

/** A migration's fence revokes every user up to the year 9999. Only the worker's own login is dated later. */
export const FENCED_UNTIL = 253_402_300_799;
/** A lockout revokes every user up to the largest time that a JWT can hold, so not even the root key gets in. */
export const LOCKED_UNTIL = 2 ** 63;

export type Limits = Record<string, number | boolean>;

export const NO_NATS_LIMITS = { subs: -1, data: -1, payload: -1 };

/** For a digest that stands as proof, and so must be too long to match by trial. */
export const proofOf = (value: unknown): string =>
  createHash('sha256').update(canonical(value)).digest('hex').slice(0, 32);

export interface ExportClaim {
  name?: string;
  subject?: string;
  type?: 'stream' | 'service';
  token_req?: boolean;
  revocations?: Revocations;
  response_type?: 'Singleton' | 'Stream' | 'Chunked';
  response_threshold?: number;
  service_latency?: { sampling: number | 'headers'; results: string };
  account_token_position?: number;
  advertise?: boolean;
  allow_trace?: boolean;
}

export interface ImportClaim {
  name?: string;
  subject?: string;
  type?: 'stream' | 'service';
  account?: string;
  local_subject?: string;
  share?: boolean;
  allow_trace?: boolean;
}

export type AccountClaims = Claims<{
  limits?: Limits;
  /** An object is a scoped key, which other tools may have made. */
  signing_keys?: (string | { key: string })[];
  exports?: ExportClaim[];
  imports?: ImportClaim[];
  revocations?: Revocations;
  tags?: string[];
}>;

export type UserClaims = Claims<{
  issuer_account?: string;
  pub?: { allow?: string[]; deny?: string[] };
  sub?: { allow?: string[]; deny?: string[] };
  resp?: { max: number; ttl: number };
  src?: string[];
  times?: { start?: string; end?: string }[];
  times_location?: string;
  subs?: number;
  data?: number;
  payload?: number;
}>;
