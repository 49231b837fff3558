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

/** Keyed by `R1`, `R3` and so on: the number of a stream's replicas. */
export type Tiers = Record<string, Record<string, number | boolean>>;
export type Limits = Record<string, number | boolean | Tiers | undefined>;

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
  token?: string;
  /** What `local_subject` has replaced. */
  to?: string;
  local_subject?: string;
  share?: boolean;
  allow_trace?: boolean;
}

export interface PermissionsClaim {
  pub?: { allow?: string[]; deny?: string[] };
  sub?: { allow?: string[]; deny?: string[] };
  resp?: { max: number; ttl: number };
}

/** What a user may do, by its own JWT or by the scope of the key that signed it. */
export interface RightsClaim extends PermissionsClaim {
  src?: string[];
  times?: { start?: string; end?: string }[];
  times_location?: string;
  subs?: number;
  data?: number;
  payload?: number;
  bearer_token?: boolean;
  allowed_connection_types?: string[];
}

export interface ScopedKey {
  kind?: 'user_scope';
  key: string;
  role?: string;
  description?: string;
  template?: RightsClaim;
}

export type SigningKeyClaim = string | ScopedKey;
export const publicKeyOf = (entry: SigningKeyClaim): string =>
  typeof entry === 'string' ? entry : entry.key;

export interface AccountBody {
  limits?: Limits;
  signing_keys?: SigningKeyClaim[];
  exports?: ExportClaim[];
  imports?: ImportClaim[];
  revocations?: Revocations;
  default_permissions?: PermissionsClaim;
  mappings?: Record<string, { subject: string; weight?: number; cluster?: string }[]>;
  authorization?: { auth_users?: string[]; allowed_accounts?: string[]; xkey?: string };
  tags?: string[];
  /** What a fence or a lockout has taken out, and is to come back. The server ignores this field. */
  authloom_set_aside?: Pick<AccountBody, 'authorization' | 'exports' | 'imports'>;
}
export type AccountClaims = Claims<AccountBody>;

export type UserClaims = Claims<RightsClaim & { issuer_account?: string; tags?: string[] }>;

/** An exporter's leave for the account in `sub` to import a private subject. */
export type ActivationClaims = Claims<{
  subject?: string;
  kind?: 'stream' | 'service';
  issuer_account?: string;
}>;
