// Rotating the key that signs an account's users: the Account's own, or an AccountSigningKey.
import { isPaused } from '../../api/kind.ts';
import type { Account, SigningKey } from '../../api/nats/account-schema.ts';
import { HOLD, USER_SIGNER, annotationOf, isObserved, labelOf } from '../../api/nats/kinds.ts';
import type { User } from '../../api/nats/user-schema.ts';
import { stall, wait, type Problem } from '../../api/problem.ts';
import { conditionOf, describe, type KubeObject } from '../../api/resource.ts';
import { overlapOf, parseRequest } from '../../api/rotation.ts';
import { someOf } from '../plan.ts';
import { formerSystemsOf } from './marks.ts';

export const BLOCKED = 'RotationBlocked';

const named = (object: KubeObject): string => describe(object, object.metadata);
export const namesOf = (objects: KubeObject[]): string => someOf(objects.map(named).sort());

/** A leak is worth an outage. */
export const isAfterLeak = (owner: KubeObject): boolean =>
  (parseRequest(owner).overlapMs ?? overlapOf(owner).overlapMs) === 0;

/** Why an Account cannot take the successor of the key that `owner` holds. */
function accountObstacle(owner: Account | SigningKey, account: Account, key: string): Problem | undefined {
  const until = (what: string): Problem =>
    wait(BLOCKED, `${named(account)} cannot list a new signing key while ${what}.`);
  if (isObserved(account)) return until('it is only observed. Take it over');
  if (annotationOf(account, HOLD)) return until('a SystemMigration holds it. Let that finish');
  if (isPaused(account)) return until('it is paused. Unpause it');
  if (account !== owner && conditionOf(account, 'Ready')?.status !== 'True')
    return until('it is not Ready. See its conditions');
  const isScoped = account.status?.claims?.signingKeys?.some((entry) => entry.key === key && entry.scope);
  if (isScoped && !(owner as SigningKey).status?.scope)
    return stall(
      BLOCKED,
      `The JWT of ${named(account)} gives ${key} a scope, which a new key would lack. Declare that scope on an AccountSigningKey, and have the Users name it.`,
    );
  if (formerSystemsOf(account).length === 0 || isAfterLeak(owner)) return undefined;
  return wait(
    BLOCKED,
    `The system that ${named(account)} was migrated from would refuse the new creds. Set removeSource on its SystemMigration, or rotate with an overlap of 0 to cut the clients that are still there.`,
  );
}

/** `twins` are the other Accounts that are served under its ID. */
export function ownKeyObstacle(
  account: Account,
  { id, key, twins }: { id: string; key: string; twins: Account[] },
): Problem | undefined {
  if (key === id)
    return stall(
      BLOCKED,
      "Its signing Secret holds the account's own key, which cannot be withdrawn. Put another seed there first.",
    );
  if (twins.length === 0) return accountObstacle(account, account, key);
  return wait(BLOCKED, `${namesOf(twins)} has the same ID, and may sign with the old key. Delete it.`);
}

/** `accounts` are those that list it. */
export function listedKeyObstacle(owner: SigningKey, key: string, accounts: Account[]): Problem | undefined {
  if (isObserved(owner))
    return stall(BLOCKED, 'An observed AccountSigningKey only reads its Secret. Replace the seed there.');
  return accounts.map((account) => accountObstacle(owner, account, key)).find(Boolean);
}

export const usersSignedBy = (users: User[], keys: (string | undefined)[]): User[] =>
  users.filter((user) => !user.metadata.deletionTimestamp && keys.includes(labelOf(user, USER_SIGNER) ?? ''));

/** When the last of these got its creds from a rotated key's successor. */
export const lastSignerChange = (users: User[]): string | undefined =>
  users
    .flatMap(({ status }) => status?.signerChangedAt ?? [])
    .sort()
    .at(-1);
