import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { ADOPT, adopts } from '../../src/api/kind.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import type { UserClaims } from '../../src/api/nats/claims.ts';
import {
  ACCOUNT,
  ACCOUNT_ID,
  CREDS_KEY,
  LOCKED_OUT,
  MANAGED,
  SIGNING_KEY,
  USER_ACCOUNT_ID,
  USER_ID,
  labelOf,
} from '../../src/api/nats/kinds.ts';
import type { User } from '../../src/api/nats/user-schema.ts';
import { stall, wait } from '../../src/api/problem.ts';
import { conditionOf, describe, pathOf, type Name } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { nowInSeconds, parseCreds, type Creds } from '../../src/clients/nats/jwt.ts';
import type { Key } from '../../src/clients/nats/keys.ts';
import { consentTo, refusalOf } from '../../src/plan/consent.ts';
import { earlierKeysOf, isUserKey, revocationsOf, type IssuedKey } from '../../src/plan/nats/marks.ts';
import { NOT_READY } from '../../src/plan/nats/present.ts';
import {
  lockoutOf,
  planCreds,
  userClaimsOf,
  type CredsPlan,
  type Lockout,
  type UserTemplate,
} from '../../src/plan/nats/user.ts';
import { servedId } from './account-id.ts';
import { beside, signingKeyUseOf } from './account-inputs.ts';
import { keyIn, requireKeys, secretNameOf } from './account-keys.ts';
import { isOwnedBy, ownSecret } from './owned-secret.ts';
import { seedSecretOf } from './signing-key.ts';

export interface UserSurvey {
  account: Account;
  signer: Key;
  wanted: UserTemplate;
  secret?: Secret;
  creds?: Creds;
  plan: CredsPlan;
  lockout?: Lockout;
}

export const credsSecretOf = ({ metadata: { name, namespace } }: User): Name => ({
  name: secretNameOf(name, '-nats-user-creds'),
  namespace,
});

export const credsIn = (secret?: Secret): Creds | undefined =>
  parseCreds(secretValue(secret, CREDS_KEY) ?? '');

export const currentCreds = async (kube: Kube, user: User): Promise<UserClaims | undefined> =>
  credsIn(await ownSecret(kube, user, credsSecretOf))?.claims;

/** Every key that the User is known to have had, the one in these creds last. */
export function issuedKeysOf(user: User, creds?: Creds): IssuedKey[] {
  const known = [
    ...earlierKeysOf(user),
    { key: labelOf(user, USER_ID), accountId: labelOf(user, USER_ACCOUNT_ID) },
    { key: creds?.claims.sub, accountId: creds?.claims.nats.issuer_account ?? creds?.claims.iss },
  ].flatMap(({ key, accountId }) => (key && accountId && isUserKey(key) ? [{ key, accountId }] : []));
  return [...new Map(known.map((issued) => [issued.key, issued])).values()];
}

async function signerOf(kube: Kube, user: User, account: Account): Promise<Key> {
  const ref = user.spec.signingKeyRef;
  if (!ref) return (await requireKeys(kube, account)).sign;

  // The key may be another account's, and anyone can write that account's ID into the label.
  if (!servedId(account)) await requireKeys(kube, account);

  const name = beside(user, ref);
  const named = describe(SIGNING_KEY, name);
  if (!account.spec.signingKeyRefs?.some((listed) => pathOf(beside(account, listed)) === pathOf(name)))
    throw wait(
      NOT_READY,
      `${named} is not in spec.signingKeyRefs of ${describe(ACCOUNT, account.metadata)}. Add it.`,
    );
  const { use, ready } = await signingKeyUseOf(kube, account, ref);
  // The use is the Account's, which records the answer.
  if (ready && consentTo(use) === 'Refused') throw refusalOf(use);
  const secret = ready && (await kube.get<Secret>(SECRET, seedSecretOf(ready)));
  if (!secret) throw wait(NOT_READY, `${named} is missing or not Ready. See its conditions.`);
  return keyIn(secret);
}

export function planFor(
  account: Account,
  wanted: UserTemplate,
  creds?: Creds,
): Pick<UserSurvey, 'plan' | 'lockout'> {
  const moment = { revocations: revocationsOf(account), now: nowInSeconds() };
  return { plan: planCreds(creds?.claims, wanted, moment), lockout: lockoutOf(moment) };
}

export async function surveyUser(kube: Kube, user: User): Promise<UserSurvey> {
  const accountName = beside(user, { name: user.spec.accountName });
  const named = describe(ACCOUNT, accountName);
  const [account, secret] = await Promise.all([
    kube.get<Account>(ACCOUNT, accountName),
    kube.get<Secret>(SECRET, credsSecretOf(user)),
  ]);
  if (!account)
    throw wait('AccountMissing', `${named} does not exist. Create it, or correct spec.accountName.`);
  const id = labelOf(account, ACCOUNT_ID);
  if (!id) throw wait(NOT_READY, `${named} has no ID yet. See its conditions.`);
  if (conditionOf(account, LOCKED_OUT)) throw wait(NOT_READY, `${named} is locked out. See its conditions.`);

  const signer = await signerOf(kube, user, account);
  if (!account.status?.claims?.signingKeys?.some(({ key }) => key === signer.publicKey))
    throw wait(
      NOT_READY,
      `The JWT of ${named} does not list the key ${signer.publicKey} yet. See its conditions.`,
    );

  const creds = credsIn(secret);
  const secretName = describe(SECRET, credsSecretOf(user));
  if (secret && labelOf(secret, MANAGED) !== 'true')
    throw wait(
      'SecretNotOurs',
      `${secretName} lacks the label ${MANAGED}=true. Delete it, or rename the User.`,
    );
  if (secret && !creds)
    throw wait(
      'InvalidCreds',
      `${secretName} has no creds file under "${CREDS_KEY}". Restore it, or delete it to get a new key.`,
    );

  const wanted = { ...userClaimsOf(user, id), iss: signer.publicKey };
  const { plan, lockout } = planFor(account, wanted, creds);
  const isFound = secret && !isOwnedBy(user, secret) && !labelOf(user, USER_ID) && !adopts(user);
  if (isFound && plan.action === 'issue' && !plan.fields.includes('revoked')) {
    throw stall(
      'AdoptionRequired',
      `${secretName} was there before this User, and its creds differ from the spec in ${plan.fields.join(', ')}. Match them, or annotate this User with ${ADOPT}=true to replace them.`,
    );
  }
  return { account, signer, wanted, secret, creds, plan, lockout };
}
