import type { AccountClaims, UserClaims } from '../../api/nats/claims.ts';
import type { Creds } from './jwt.ts';
import type { Key } from './keys.ts';
import type { Traffic } from './traffic-types.ts';

export interface AccountKeys {
  root: Key;
  sign: Key;
}

/** All that Authloom asks of a NATS system. A back end implements this; every error is a classified Problem. */
export interface Provider {
  /** The public key with which it signs accounts. */
  readonly issuer: string;
  readonly traffic: Traffic;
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
}
