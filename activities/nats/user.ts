import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { objectKey, versionOf } from '../../src/api/fingerprint.ts';
import { deletionPolicyOf, isPaused, type Ref } from '../../src/api/kind.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import {
  ACCOUNT,
  CREDS_KEY,
  EARLIER_KEYS,
  SECRET_TYPE,
  SIGNING_KEY,
  USER,
  USER_ID,
  beside,
} from '../../src/api/nats/kinds.ts';
import { USER_SHOWS, type Revocation, type UserSteps } from '../../src/api/nats/steps.ts';
import type { User } from '../../src/api/nats/user-schema.ts';
import type { Plan, StepResult } from '../../src/api/plan.ts';
import { Problem, waitFor } from '../../src/api/problem.ts';
import { describe, pathOf } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { patchMetadata } from '../../src/clients/kube/update.ts';
import { formatCreds, nowInSeconds, parseCreds, type Creds } from '../../src/clients/nats/jwt.ts';
import { createKey, type Key } from '../../src/clients/nats/keys.ts';
import { consentTo, refusalOf } from '../../src/plan/consent.ts';
import { servedId } from '../../src/plan/nats/account-id.ts';
import { NOT_READY, presentNauth } from '../../src/plan/nats/present.ts';
import { credsSecretOf, isOwnedBy, seedSecretOf } from '../../src/plan/nats/secrets.ts';
import { inKubernetes, required, tried, unlessProblem } from '../../src/plan/nats/steps.ts';
import { planUser, recordBeforeIssue, surveyUser, type SeenUser } from '../../src/plan/nats/user-plan.ts';
import {
  allEndings,
  earlierEndings,
  planEarlierCreds,
  planUserRemoval,
  revocationSteps,
  unrecorded,
} from '../../src/plan/nats/user-revocation.ts';
import { leftBehind } from '../../src/plan/ownership.ts';
import { load, planner, type Effects, type ModuleActivities } from '../core/module.ts';
import { goesWithItsCrd } from '../core/subject.ts';
import { signingKeyUseOf } from './account-inputs.ts';
import { keyIn, requireKeys } from './account-keys.ts';
import { homeOf } from './home.ts';
import { disown, ownSecret, writeOwned } from './owned-secret.ts';
import { mapAll, orProblem, type Services } from './services.ts';
import { observeRecords, recordRevocation } from './user-revocation.ts';

const credsIn = (secret?: Secret): Creds | undefined => parseCreds(secretValue(secret, CREDS_KEY) ?? '');

async function signerOf(services: Services, user: User, account: Account): Promise<Key> {
  const { kube } = services;
  const ref = user.spec.signingKeyRef;
  if (!ref) return (await requireKeys(services, account)).sign;
  // The key may be another account's, and anyone can write that account's ID into the label.
  if (!servedId(account)) await requireKeys(services, account);

  const name = beside(user, ref);
  const named = describe(SIGNING_KEY, name);
  if (!account.spec.signingKeyRefs?.some((listed) => pathOf(beside(account, listed)) === pathOf(name))) {
    const message = `${named} is not in spec.signingKeyRefs of ${describe(ACCOUNT, account.metadata)}. Add it.`;
    throw waitFor(objectKey(ACCOUNT, account.metadata), NOT_READY, message);
  }
  const { use, ready } = await signingKeyUseOf(kube, account, ref);
  // The use is the Account's, which records the answer.
  if (ready && consentTo(use) === 'Refused') throw refusalOf(use);
  const secret = ready && (await kube.get<Secret>(SECRET, seedSecretOf(ready)));
  if (secret) return keyIn(secret);
  const message = `${named} is missing or not Ready. See its conditions.`;
  throw waitFor(objectKey(SIGNING_KEY, name), NOT_READY, message);
}

async function observeUser(
  services: Services,
  user: User,
): Promise<Omit<SeenUser, 'signer'> & { signer?: Key | Problem; creds?: Creds }> {
  const [account, secret] = await Promise.all([
    services.kube.get<Account>(ACCOUNT, beside(user, { name: user.spec.accountName })),
    services.kube.get<Secret>(SECRET, credsSecretOf(user)),
  ]);
  const signer = account && (await orProblem(() => signerOf(services, user, account)));
  const creds = credsIn(secret);
  return { account, signer, secret, creds, current: creds?.claims, now: nowInSeconds() };
}

function userEffects(services: Services): Effects<UserSteps> {
  const { kube } = services;
  const read = (ref: Ref): Promise<User> => load(kube, USER, ref);
  const store = (user: User, found: Secret | undefined, values: Record<string, string>): Promise<Secret> =>
    writeOwned(kube, user, {
      name: credsSecretOf(user),
      found,
      labels: { [SECRET_TYPE]: 'user-creds' },
      values,
    });
  const told = (saved: Secret): StepResult => ({
    afterwards: { labels: { [USER_ID]: credsIn(saved)?.claims.sub ?? null } },
    written: { [objectKey(SECRET, saved.metadata)]: versionOf(saved) },
  });
  const revoke = async (ref: Ref, revocation: Revocation): Promise<void> =>
    recordRevocation(services, (await read(ref)).metadata.namespace, revocation);

  return {
    async issueNatsCreds(ref, { first }) {
      const user = await read(ref);
      const seen = await observeUser(services, user);
      const survey = surveyUser(user, seen);
      const [{ account, secret, creds: old, now }, { wanted, creds, refusal }] = [seen, survey];
      const signer = required(seen.signer);
      // The plan rested on there being nothing to replace.
      if (!account || !signer || refusal || (first && secret)) throw superseded();
      if (creds.action === 'keep') return undefined;
      const { provider } = await homeOf(services, account);
      const record = recordBeforeIssue(user, seen, survey);
      if (record) await patchMetadata(kube, USER, user, { annotations: { [EARLIER_KEYS]: record } });
      // A revocation tells two JWTs of one key apart by their times alone.
      const iat = Math.max(now, creds.keepKey ? (old?.claims.iat ?? 0) + 1 : 0);
      const issued = await provider.issueUser(
        { ...wanted, iat },
        creds.keepKey && old ? old.key : createKey('user'),
        signer,
      );
      const saved = await store(user, secret, { [CREDS_KEY]: formatCreds(issued) });
      // Until the next plan has recorded a replaced key, only the label knows of it.
      return first ? told(saved) : undefined;
    },

    async adoptNatsCreds(ref) {
      const user = await read(ref);
      const seen = await observeUser(services, user);
      if (!seen.secret || surveyUser(user, seen).creds.action !== 'keep') throw superseded();
      return told(await store(user, seen.secret, {}));
    },

    revokeNatsUser: revoke,
    revokeEarlierNatsCreds: revoke,

    async removeNatsCreds(ref) {
      const secret = await ownSecret(kube, await read(ref), credsSecretOf);
      if (secret) await kube.delete(SECRET, secret.metadata);
    },

    async releaseNatsCreds(ref, revocations) {
      // Nothing would be left to end an overlap. But orphaning is the way out, so this cannot hold it up.
      const failed = await orProblem(() => mapAll(revocations, (revocation) => revoke(ref, revocation)));
      const user = await read(ref);
      const secret = await ownSecret(kube, user, credsSecretOf);
      if (secret) await disown(kube, user, secret);
      return failed instanceof Problem
        ? { now: leftBehind(`Its earlier creds may go on working: ${failed.message}`) }
        : undefined;
    },
  };
}

export function userActivities(services: Services): ModuleActivities {
  const { kube, operatorVersion } = services;

  async function apply(user: User): Promise<Plan> {
    const seen = await observeUser(services, user);
    const { secret, current, now } = seen;
    // Creds that it has found are its own once it is served with them.
    const isOwn = secret && (isOwnedBy(user, secret) || unlessProblem(tried(() => surveyUser(user, seen))));
    const endings = earlierEndings(user, isOwn ? current : undefined, now);
    const earlier = planEarlierCreds(user, endings, await observeRecords(services, user, endings), now);
    return planUser(user, seen, earlier, operatorVersion);
  }

  async function revoke(user: User): Promise<Plan> {
    const now = nowInSeconds();
    // An edit may have overtaken the plan of its deletion.
    const isDeleted = user.metadata.deletionTimestamp && deletionPolicyOf(user) !== 'orphan';
    if (isDeleted && !(await goesWithItsCrd(kube, USER, user)))
      return { steps: (await remove(user)).steps?.filter(({ revokes }) => revokes) };
    const due = isPaused(user) ? [] : earlierEndings(user, undefined, now).filter(({ end }) => end <= now);
    return { steps: revocationSteps(due, await observeRecords(services, user, due)) };
  }

  async function remove(user: User): Promise<Plan> {
    const secret = await ownSecret(kube, user, credsSecretOf);
    const endings = allEndings(user, credsIn(secret)?.claims);
    const records = await observeRecords(services, user, endings);
    return planUserRemoval(endings, records, secret && describe(SECRET, secret.metadata));
  }

  async function orphan(user: User): Promise<Plan> {
    const current = credsIn(await ownSecret(kube, user, credsSecretOf))?.claims;
    const due = await orProblem(async () => {
      const endings = earlierEndings(user, current, nowInSeconds());
      return unrecorded(endings, await observeRecords(services, user, endings));
    });
    const details = { args: unlessProblem(due) ?? [], summary: 'Let the creds outlive the User' };
    return {
      steps: [inKubernetes('releaseNatsCreds', 'update', 'the owners of its creds, which stay', details)],
    };
  }

  const plans = { apply, revoke, remove, orphan };
  const users = planner({ kind: USER, ...plans, present: presentNauth, shows: USER_SHOWS, watched: true });
  return { planners: [users], effects: userEffects(services) };
}
