// Auth callout: who runs the service, and where it may place clients.
import { objectKey } from '../../api/fingerprint.ts';
import type { Account } from '../../api/nats/account-schema.ts';
import type { AccountBody } from '../../api/nats/claims.ts';
import { ACCOUNT, USER, USER_ID, beside, labelOf, labelledId } from '../../api/nats/kinds.ts';
import type { User } from '../../api/nats/user-schema.ts';
import { waitFor, type Problem } from '../../api/problem.ts';
import { describe, type Name, type Resource } from '../../api/resource.ts';
import { invalid } from './limits.ts';
import { credsRotationOf, workingKeys } from './rotating-keys.ts';
import { unlessEmpty } from './spelling.ts';

type Authorization = Account['spec']['authorization'];

/** No one has its seed. With no auth user at all, the server would admit every user without a callout. */
const NOBODY = 'UB6CUZ73CU2J6FPSOH7HE7H37TWJ2JRJFH74OWQG2MYJJ64G5KK377H6';

const isKey = (prefix: string, key = ''): boolean => key.startsWith(prefix) && /^[A-Z2-7]{56}$/.test(key);

export const hasCallout = ({ authUsers = [], authUserRefs = [] }: Authorization = {}): boolean =>
  authUsers.length + authUserRefs.length > 0;

export function checkCallout(given: Authorization = {}): void {
  const { authUsers = [], allowedAccounts = [], allowedAccountRefs = [], xkey } = given;
  const others = allowedAccounts.length + allowedAccountRefs.length;
  if (!hasCallout(given) && (others > 0 || xkey))
    throw invalid('authorization', 'it needs authUserRefs or authUsers');
  // The text is not repeated, since it may be a seed.
  if (!authUsers.every((key) => isKey('U', key)))
    throw invalid('authorization.authUsers', "each must be a user's public key (U...)");
  if (!allowedAccounts.every((id) => isKey('A', id) || (id === '*' && others === 1)))
    throw invalid('authorization.allowedAccounts', "each must be an account's ID (A...), or * stands alone");
  if (xkey && !isKey('X', xkey)) throw invalid('authorization.xkey', 'it must be a public curve key (X...)');
}

/** What spec.authorization refers to, by name. */
export interface SeenCallout {
  users: Map<string, User | undefined>;
  accounts: Map<string, Account | undefined>;
}

const keysOf = (user: User, key: string): string[] => [
  ...workingKeys(credsRotationOf(user), key),
  ...(user.status?.earlierCreds ?? []).map((earlier) => earlier.key),
];

/** What is missing is left out and named, since a User gets its key only once its account has been pushed. */
export function planCallout(
  account: Account,
  { users, accounts }: SeenCallout,
): { authorization?: AccountBody['authorization']; problem?: Problem } {
  const given = account.spec.authorization;
  if (!hasCallout(given)) return {};
  const [keys, ids] = [new Set(given?.authUsers), new Set(given?.allowedAccounts)];
  const problems: Problem[] = [];
  const lacks = (kind: Resource, name: Name, why: string): unknown => {
    const message = `${describe(kind, name)}, which spec.authorization names, ${why}.`;
    return problems.push(waitFor(objectKey(kind, name), 'CalloutIncomplete', message));
  };
  const missing = 'does not exist. Create it, or remove the reference';

  for (const [name, user] of users) {
    const [key = '', at] = [labelOf(user, USER_ID), beside(account, { name })];
    if (!user || user.metadata.deletionTimestamp) lacks(USER, at, missing);
    else if (user.spec.accountName !== account.metadata.name)
      lacks(USER, at, 'belongs to another Account. Name one of this Account');
    else if (!isKey('U', key)) lacks(USER, at, 'has no creds yet. See its conditions');
    // The service runs on its earlier creds until it has read the new ones.
    else for (const one of keysOf(user, key)) keys.add(one);
  }
  for (const [name, other] of accounts) {
    const id = labelledId(other) ?? '';
    if (isKey('A', id)) ids.add(id);
    else lacks(ACCOUNT, beside(account, { name }), other ? 'has no ID yet. See its conditions' : missing);
  }
  const authorization = {
    auth_users: unlessEmpty([...keys].sort()) ?? [NOBODY],
    allowed_accounts: unlessEmpty([...ids].sort()),
    xkey: given?.xkey || undefined,
  };
  return { authorization, problem: problems[0] };
}
