// Whether a server admits a user, as far as the account's JWT tells.
import { publicKeyOf, type AccountClaims, type ScopedKey, type UserClaims } from '../../api/nats/claims.ts';

export const scopeOf = ({ nats }: AccountClaims, key?: string): ScopedKey | undefined =>
  nats.signing_keys?.find((entry): entry is ScopedKey => typeof entry !== 'string' && entry.key === key);

export const listsKey = (account: AccountClaims | undefined, key?: string): boolean =>
  account?.nats.signing_keys?.some((entry) => publicKeyOf(entry) === key) ?? false;

/** For a user that the account has signed. It goes on from "the account's JWT". */
export function refusalBy(account: AccountClaims, { sub, iss, iat = 0 }: UserClaims): string | undefined {
  const { revocations = {} } = account.nats;
  if (iss !== account.sub && !listsKey(account, iss)) return `does not list the key ${iss}`;
  if ((revocations['*'] ?? -1) >= iat) return 'revokes every user';
  return (revocations[sub] ?? -1) >= iat ? `revokes ${sub}` : undefined;
}

/** Its login is for the account's auth service to judge, which asks for more than creds. */
export function isCalledOut({ nats }: AccountClaims, { sub }: UserClaims): boolean {
  const authUsers = nats.authorization?.auth_users ?? [];
  return authUsers.length > 0 && !authUsers.includes(sub);
}

/** It may connect only from some networks, at some times or in some ways, which need not be the worker's. */
export function isConfined(account: AccountClaims, user: UserClaims): boolean {
  const { src, times, allowed_connection_types: types } = scopeOf(account, user.iss)?.template ?? user.nats;
  return [src, times, types].some((limit) => limit?.length);
}
