import type { AccountClaims, UserClaims } from '../../api/nats/claims.ts';
import type { Creds } from './jwt.ts';
import type { Key } from './keys.ts';

export interface AccountKeys {
  root: Key;
  sign: Key;
}

export interface Stream {
  name: string;
  lastSequence: number;
  inMemory: boolean;
}

export interface Snapshot {
  /** What the back end needs to know of the stream to restore it. */
  header: object;
  chunks: AsyncIterable<Uint8Array>;
}

/** The streams of one account on one system. */
export interface Streams {
  list(): Promise<Stream[]>;
  /** Succeeds if there is no such stream. */
  remove(name: string): Promise<void>;
  /** The stream with its consumers. */
  snapshot(name: string): Promise<Snapshot>;
  restore(name: string, snapshot: Snapshot): Promise<void>;
}

/** All that Authloom asks of a NATS system. A back end implements this; every error is a classified Problem. */
export interface Provider {
  /** The public key with which it signs accounts. */
  readonly issuer: string;
  /** Throws unless the system answers and trusts the issuer. */
  check(): Promise<void>;
  /** Throws unless the system lets accounts be deleted. */
  checkRemoval(): Promise<void>;
  trusts(operatorKey: string): Promise<boolean>;
  systemAccount(): Promise<string>;
  /** Names one of its servers, for another provider's `reaches`. */
  serverId(): Promise<string>;
  reaches(serverId: string): Promise<boolean>;

  listAccounts(): Promise<string[]>;
  /** Undefined only when the system says that it has no such account. */
  getAccount(id: string): Promise<AccountClaims | undefined>;
  /** Signs and stores the claims, but never with a key that the system does not trust. */
  putAccount(claims: AccountClaims): Promise<void>;
  /** Succeeds if there is no such account. */
  removeAccount(id: string): Promise<void>;

  issueUser(template: Omit<UserClaims, 'sub'>, key: Key, signer: Key): Promise<Creds>;
  /** Throws unless a user signed by the account's signing key is admitted. */
  proveAccount(keys: AccountKeys): Promise<void>;
  countClients(id: string): Promise<number>;

  /** Needs no key of the account, and works when the account admits no further connection. */
  listStreams(id: string): Promise<Stream[]>;
  withStreams<T>(root: Key, work: (streams: Streams) => Promise<T>): Promise<T>;
}
