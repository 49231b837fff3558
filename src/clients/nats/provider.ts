import type { AccountClaims, UserClaims } from '../../api/nats/claims.ts';
import type { Copies, Roster } from '../../api/nats/nodes.ts';
import type { Creds } from './jwt.ts';
import type { Key } from './keys.ts';
import type { NodeListener } from './peers.ts';
import type { Traffic } from './traffic-types.ts';
import type { View } from './view.ts';

export interface AccountKeys {
  root: Key;
  sign: Key;
}

/** Hears when a node comes or goes. It replaces an earlier one with its key. */
export interface NodeWatch {
  key: string;
  listener: NodeListener;
}

/** All that Authloom asks of a NATS system. A back end implements this; every error is a classified Problem. */
export interface Provider {
  /** The public key with which it signs accounts. */
  readonly issuer: string;
  /** When the worker's own login to it expires, if it does. */
  readonly loginExpiresAt?: string;
  readonly traffic: Traffic;
  readonly view: View;
  /** Throws unless the system answers and trusts the issuer. */
  check(): Promise<void>;
  /** Throws unless the system lets accounts be deleted. */
  checkRemoval(): Promise<void>;
  trusts(operatorKey: string): Promise<boolean>;
  systemAccount(): Promise<string>;
  /** Names one of its servers, for another provider's `reaches`. */
  serverId(): Promise<string>;
  reaches(serverId: string): Promise<boolean>;
  /** Of its oldest node, such as 2.9.10. */
  version(): Promise<string>;
  /** Undefined for a single server. */
  roster(watch?: NodeWatch): Promise<Roster | undefined>;

  listAccounts(): Promise<string[]>;
  copiesOf(id: string): Promise<Copies>;
  /** Those that do not answer, or whose copy is not right. */
  nodesLacking(id: string, isRight: (claims?: AccountClaims) => boolean): Promise<string[]>;
  /** The newest copy, with the revocations of all. Undefined only when every node says that it has none. */
  getAccount(id: string): Promise<AccountClaims | undefined>;
  /** Signs the claims and stores them on the nodes that answer, but never with a key that the system does not trust. */
  putAccount(claims: AccountClaims): Promise<void>;
  /** From the nodes that answer. Succeeds if there is no such account. */
  removeAccount(id: string): Promise<void>;

  issueUser(template: Omit<UserClaims, 'sub'>, key: Key, signer: Key): Promise<Creds>;
}
