import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { objectKey, versionOf } from '../../src/api/fingerprint.ts';
import type { Ref } from '../../src/api/kind.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import {
  ACCOUNT,
  ACCOUNT_ID,
  CREDS_KEY,
  EARLIER_KEYS,
  MANAGED,
  SECRET_TYPE,
  SIGNING_KEY,
  USER,
  USER_ACCOUNT_ID,
  USER_ID,
  USER_SIGNER,
  labelOf,
} from '../../src/api/nats/kinds.ts';
import type { User } from '../../src/api/nats/user-schema.ts';
import { wait } from '../../src/api/problem.ts';
import { describe, pathOf, type Name } from '../../src/api/resource.ts';
import type { Draft, Inputs } from '../../src/api/run.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { formatCreds, nowInSeconds, parseCreds, type Creds } from '../../src/clients/nats/jwt.ts';
import { createKey, type Key } from '../../src/clients/nats/keys.ts';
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
import { load, type Preview } from '../core/module.ts';
import { beside, readySigningKey } from './account-inputs.ts';
import { keyIn, requireKeys, secretNameOf } from './account-keys.ts';
import { servedId } from './account-survey.ts';
import { homeOf } from './home.ts';
import { isOwnedBy, writeOwned } from './owned-secret.ts';
import type { Services } from './services.ts';
import { seedSecretOf } from './signing-key.ts';

export type UserStep = Exclude<CredsPlan, { action: 'keep' }> | { action: 'adopt' };

export interface UserView {
  secret: string;
  steps: UserStep[];
  draft?: Partial<Draft>;
  expiredAt?: string;
  lockout?: Lockout;
}

export type UserReads = { observeNatsUser(ref: Ref): Promise<UserView> };
export type UserEffects = {
  /** Gives what another look would see, unless it found nothing to issue. */
  issueNatsCreds(ref: Ref): Promise<{ seen: UserView; written: Inputs } | undefined>;
  adoptNatsCreds(ref: Ref): Promise<undefined>;
};

interface UserSurvey {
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
  const key = await readySigningKey(kube, user, ref);
  const secret = key && (await kube.get<Secret>(SECRET, seedSecretOf(key)));
  if (!secret) throw wait(NOT_READY, `${named} is missing or not Ready. See its conditions.`);
  return keyIn(secret);
}

function planFor(
  account: Account,
  wanted: UserTemplate,
  creds?: Creds,
): Pick<UserSurvey, 'plan' | 'lockout'> {
  const moment = { revocations: revocationsOf(account), now: nowInSeconds() };
  return { plan: planCreds(creds?.claims, wanted, moment), lockout: lockoutOf(moment) };
}

async function surveyUser(kube: Kube, user: User): Promise<UserSurvey> {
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
  return { account, signer, wanted, secret, creds, ...planFor(account, wanted, creds) };
}

function stepsOf(user: User, { plan, secret }: UserSurvey): UserStep[] {
  if (plan.action === 'issue') return [plan];
  return secret && isOwnedBy(user, secret) ? [] : [{ action: 'adopt' }];
}

function draftOf(
  { operatorVersion }: Services,
  user: User,
  { account, signer, creds }: UserSurvey,
): Partial<Draft> {
  const { expiresAt, signingKeyRef, ...claims } = user.spec;
  // A revoked key stays too: its revocation may be older than its last JWT.
  const earlier = issuedKeysOf(user).filter(({ key }) => key !== creds?.claims.sub);
  return {
    labels: {
      [USER_ID]: creds?.claims.sub ?? null,
      [USER_ACCOUNT_ID]: labelOf(account, ACCOUNT_ID) ?? null,
      [USER_SIGNER]: signer.publicKey,
    },
    annotations: { [EARLIER_KEYS]: earlier.length > 0 ? JSON.stringify(earlier) : null },
    status: { operatorVersion, claims },
  };
}

function viewOf(services: Services, user: User, survey: UserSurvey): UserView {
  const steps = stepsOf(user, survey);
  return {
    secret: describe(SECRET, credsSecretOf(user)),
    steps,
    draft: steps.length === 0 ? draftOf(services, user, survey) : undefined,
    expiredAt: (survey.wanted.exp ?? Infinity) <= nowInSeconds() ? user.spec.expiresAt : undefined,
    lockout: survey.lockout,
  };
}

export function userActivities(services: Services): {
  reads: UserReads;
  effects: UserEffects;
  preview: Preview;
} {
  const { kube } = services;
  const store = (user: User, found: Secret | undefined, values: Record<string, string>): Promise<Secret> =>
    writeOwned(kube, user, {
      name: credsSecretOf(user),
      found,
      labels: { [SECRET_TYPE]: 'user-creds' },
      values,
    });

  return {
    reads: {
      async observeNatsUser(ref) {
        const user = await load<User>(kube, USER, ref);
        return viewOf(services, user, await surveyUser(kube, user));
      },
    },

    effects: {
      async issueNatsCreds(ref) {
        const user = await load<User>(kube, USER, ref);
        const survey = await surveyUser(kube, user);
        const { account, signer, wanted, secret, creds, plan } = survey;
        if (plan.action === 'keep') return undefined;
        const { provider } = await homeOf(services, account);
        const issued = await provider.issueUser(
          wanted,
          plan.keepKey && creds ? creds.key : createKey('user'),
          signer,
        );
        const saved = await store(user, secret, { [CREDS_KEY]: formatCreds(issued) });
        // Judged by what the API server has stored, as the next pass would judge it.
        const stored = credsIn(saved);
        const after = { ...survey, secret: saved, creds: stored, ...planFor(account, wanted, stored) };
        const seen = viewOf(services, user, after);
        const written = { [objectKey(SECRET, saved.metadata)]: versionOf(saved) };
        return seen.steps.length === 0 ? { seen, written } : undefined;
      },

      async adoptNatsCreds(ref) {
        const user = await load<User>(kube, USER, ref);
        const { secret } = await surveyUser(kube, user);
        if (secret) await store(user, secret, {});
      },
    },

    preview: {
      kind: USER,
      async changes(object) {
        const { plan, secret } = await surveyUser(kube, object as User);
        if (plan.action === 'keep') return [];
        const target = describe(SECRET, credsSecretOf(object as User));
        return [{ action: secret ? 'update' : 'create', system: 'Kubernetes', target, fields: plan.fields }];
      },
    },
  };
}
