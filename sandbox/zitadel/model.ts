import { createHmac, generateKeyPairSync, randomBytes } from 'node:crypto';
import { table, type Store } from './store.ts';

/** Times are ISO text, since rows are JSON. */
export interface Row {
  id: string;
  createdAt: string;
  /** Unset until someone turns it off. */
  state?: number;
  /** Any change moves it in Zitadel. Here only a new state or secret does. */
  sequence?: number;
}

export const [ACTIVE, INACTIVE, LOCKED] = [1, 2, 4];

export const stateOf = ({ state = ACTIVE }: Row): number => state;
export const isActive = (row?: Row): boolean => !!row && stateOf(row) === ACTIVE;

export interface Instance extends Row {
  name: string;
  /** A generated one, then the primary one, then any added later. */
  domains: string[];
  defaultOrgId: string;
}

export interface Org extends Row {
  name: string;
  /** The row stays, since Zitadel goes on accepting the ID in its header. */
  removed?: boolean;
}

export interface Human {
  givenName: string;
  familyName: string;
  nickName?: string;
  displayName?: string;
  preferredLanguage?: string;
  gender?: number;
  email: string;
  verified: boolean;
  phone?: { phone: string; isVerified: boolean };
  passwordChangeRequired?: boolean;
}

export interface User extends Row {
  orgId: string;
  username: string;
  machine?: { name: string; description: string; accessTokenType: number };
  human?: Human;
  secretDigest?: string;
  /** The values are in base64. */
  metadata?: Record<string, string>;
}

export interface Membership {
  userId: string;
  type: 'System' | 'IAM' | 'Organization' | 'Project';
  aggregateId: string;
  /** Of a project: it counts only in requests that name this organization. */
  orgId?: string;
  roles: string[];
}

export interface Token extends Row {
  userId: string;
  digest: string;
  expiresAt: string;
  /** personal: a PAT. api: issued with Zitadel's own audience. other: issued without it. */
  kind: 'personal' | 'api' | 'other';
}

export interface MachineKey extends Row {
  userId: string;
  publicKey: string;
  expiresAt: string;
}

/** One row once `init` has run. */
export const SCHEMA = table<{ firstInstanceDone?: boolean }>('schema');
export const INSTANCES = table<Instance>('instances');
export const TRUSTED_DOMAINS = table<Row & { instanceId: string; domain: string }>('trustedDomains');
export const ORGS = table<Org>('orgs');
export const USERS = table<User>('users');
export const MEMBERSHIPS = table<Membership>('memberships');
export const TOKENS = table<Token>('tokens');
export const MACHINE_KEYS = table<MachineKey>('machineKeys');

export const NEVER = '9999-12-31T23:59:59.000Z';

let lastId = 0n;

/** Eighteen digits that grow with time, like Zitadel's. */
export function newId(): string {
  const fromClock =
    (BigInt(Date.now() - Date.UTC(2019, 3, 29)) / 10n) * 2n ** 24n + BigInt(process.pid % 65_536);
  lastId = fromClock > lastId ? fromClock : lastId + 65_536n;
  return String(lastId);
}

export const newRow = (id?: string): Row => ({ id: id || newId(), createdAt: new Date().toISOString() });

/** Under another masterkey, no stored secret matches. */
export const digestOf = ({ masterkey }: Store, secret: string): string =>
  createHmac('sha256', masterkey).update(secret).digest('hex');

export const hasPassed = (time: string): boolean => Date.parse(time) <= Date.now();

/** Zitadel's text filters: equals, starts with, contains and ends with, each followed by the same in any case. */
export function matchesText(text: string, wanted: string, method: number): boolean {
  const [whole, part] = method % 2 === 1 ? [text.toLowerCase(), wanted.toLowerCase()] : [text, wanted];
  const verdicts = [whole === part, whole.startsWith(part), whole.includes(part), whole.endsWith(part)];
  return verdicts[Math.floor(method / 2)] ?? false;
}

export const sameText = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

/** A client secret, which ends the one before. */
export function newSecret(store: Store, holder: Row & { secretDigest?: string }): string {
  const secret = randomBytes(32).toString('hex');
  holder.secretDigest = digestOf(store, secret);
  holder.sequence = (holder.sequence ?? 0) + 1;
  return secret;
}

export function issueToken(
  store: Store,
  fields: Pick<Token, 'userId' | 'expiresAt' | 'kind'>,
): Row & { token: string } {
  const row = newRow();
  const token = randomBytes(53).toString('base64url');
  store.rows(TOKENS).push({ ...row, ...fields, digest: digestOf(store, token) });
  return { ...row, token };
}

export const newKeyPair = (): { publicKey: string; privateKey: string } =>
  generateKeyPairSync('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
  });

export function issueMachineKey(store: Store, userId: string, expiresAt: string): Row & { keyFile: string } {
  const row = newRow();
  const { publicKey, privateKey } = newKeyPair();
  store.rows(MACHINE_KEYS).push({ ...row, userId, publicKey, expiresAt });
  const file = { type: 'serviceaccount', keyId: row.id, key: privateKey, expirationDate: expiresAt, userId };
  return { ...row, keyFile: JSON.stringify(file) };
}
