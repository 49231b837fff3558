import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { digest, objectKey, versionOf } from '../../src/api/fingerprint.ts';
import { deletionPolicyOf, isPaused } from '../../src/api/kind.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, CREDS_KEY, EARLIER_KEYS, URL_KEY, USER, USER_ID } from '../../src/api/nats/kinds.ts';
import { USER_SHOWS, type Revocation, type UserSteps } from '../../src/api/nats/steps.ts';
import type { User } from '../../src/api/nats/user-schema.ts';
import type { Plan, StepResult } from '../../src/api/plan.ts';
import { Problem, required, tried, unlessProblem, wait } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import { patchMetadata } from '../../src/clients/kube/update.ts';
import { formatCreds, nowInSeconds } from '../../src/clients/nats/jwt.ts';
import { createKey } from '../../src/clients/nats/keys.ts';
import { LOGIN_TOO_LONG } from '../../src/plan/nats/login-size.ts';
import { NOT_READY, presentNauth } from '../../src/plan/nats/present.ts';
import { isOwnedBy } from '../../src/plan/nats/secrets.ts';
import { inKubernetes } from '../../src/plan/nats/steps.ts';
import { planUser, recordBeforeIssue, surveyUser } from '../../src/plan/nats/user-plan.ts';
import {
  allEndings,
  earlierEndings,
  planEarlierCreds,
  planUserRemoval,
  revocationSteps,
  unrecorded,
} from '../../src/plan/nats/user-revocation.ts';
import { leftBehind } from '../../src/plan/ownership.ts';
import { planner, type Activities, type ModuleActivities } from '../core/module.ts';
import { recordStatus } from '../core/ownership.ts';
import { goesWithItsCrd } from '../core/subject.ts';
import { homeOf, type Home } from './home.ts';
import { disown, ownSecret, removeOwned, writeOwned } from './owned-secret.ts';
import { effectsOn, mapAll, type Services } from './services.ts';
import { credsIn, observeUser } from './user-observation.ts';
import { observeRecords, recordRevocation } from './user-revocation.ts';
import { userCredential } from './user-rotation.ts';

/**
 * The Secret's key for the URL at which the Account has been served. Empty while the system has another: a mistyped
 * address must not restart every client, and anyone can point the Account's label at a system.
 */
async function urlEntryOf(account: Account, { system }: Home): Promise<Record<string, string | null>> {
  const { server } = account.status ?? {};
  if (!server?.urlDigest) return server ? { [URL_KEY]: null } : {};
  const url = unlessProblem(await system.clientUrl?.(account));
  return url && digest(url) === server.urlDigest ? { [URL_KEY]: url } : {};
}

function userEffects(services: Services): Activities {
  const { kube } = services;
  const told = (saved: Secret): StepResult => ({
    afterwards: { labels: { [USER_ID]: credsIn(saved)?.claims.sub ?? null } },
    written: { [objectKey(SECRET, saved.metadata)]: versionOf(saved) },
  });
  const revoke = (user: User, args: Revocation): Promise<void> => recordRevocation(services, user, args);

  return effectsOn<User, UserSteps>(kube, USER, {
    async issueNatsCreds(user, { first }) {
      const seen = await observeUser(services, user);
      const survey = surveyUser(user, seen);
      const [{ account, secret, creds: old, now }, { wanted, creds, refusal }] = [seen, survey];
      const signer = required(seen.signer);
      // The plan rested on there being nothing to replace.
      if (!account || !signer || refusal || (first && secret)) throw superseded();
      if (creds.action === 'keep') return undefined;
      const home = await homeOf(services, account);
      // The overlap of the old signing key counts from this.
      if (creds.keepKey && creds.fields.includes('iss'))
        await recordStatus(kube, USER, user, { signerChangedAt: new Date().toISOString() });
      const record = recordBeforeIssue(user, seen, survey);
      if (record) await patchMetadata(kube, USER, user, { annotations: { [EARLIER_KEYS]: record } });
      // A revocation tells two JWTs of one key apart by their times alone.
      const iat = Math.max(now, creds.keepKey ? (old?.claims.iat ?? 0) + 1 : 0);
      const key = creds.keepKey && old ? old.key : createKey('user');
      const issued = await home.provider.issueUser({ ...wanted, iat }, key, signer);
      const values = { [CREDS_KEY]: formatCreds(issued), ...(await urlEntryOf(account, home)) };
      const saved = await writeOwned(kube, user, secret, values);
      // Until the next plan has recorded a replaced key, only the label knows of it.
      return first ? told(saved) : undefined;
    },

    async adoptNatsCreds(user) {
      const seen = await observeUser(services, user);
      if (!seen.secret || surveyUser(user, seen).creds.action !== 'keep') throw superseded();
      return told(await writeOwned(kube, user, seen.secret));
    },

    async storeNatsUrl(user, { url }) {
      const { account, secret } = await observeUser(services, user);
      if (!account || !secret || !isOwnedBy(user, secret) || account.status?.server?.urlDigest !== url)
        throw superseded();
      const entry = await urlEntryOf(account, await homeOf(services, account));
      if (URL_KEY in entry) return { written: told(await writeOwned(kube, user, secret, entry)).written };
      throw wait(
        NOT_READY,
        `${describe(ACCOUNT, account.metadata)} has not reached its server at the present URL. See its conditions.`,
      );
    },

    revokeNatsUser: revoke,
    revokeEarlierNatsCreds: revoke,

    removeNatsCreds: (user) => removeOwned(kube, user),

    async releaseNatsCreds(user, revocations) {
      // Nothing would be left to end an overlap. But orphaning is the way out, so this cannot hold it up.
      const failed = await tried(() => mapAll(revocations, (revocation) => revoke(user, revocation)));
      await disown(kube, user);
      return failed instanceof Problem
        ? { now: leftBehind(`Its earlier creds may go on working: ${failed.message}`) }
        : undefined;
    },
  });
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
    const plan = planUser(user, seen, earlier, operatorVersion);
    const { account } = seen;
    if (!account || !plan.problems?.some(({ reason }) => reason === LOGIN_TOO_LONG)) return plan;
    // The Account would learn of a raised limit only at the next sweep.
    const limit = await tried(async () =>
      (await homeOf(services, account)).provider.view.maxControlLine({ fresh: true }),
    );
    return planUser(user, { ...seen, maxControlLine: unlessProblem(limit) }, earlier, operatorVersion);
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
    const secret = await ownSecret(kube, user);
    const endings = allEndings(user, credsIn(secret)?.claims);
    const records = await observeRecords(services, user, endings);
    return planUserRemoval(endings, records, secret && describe(SECRET, secret.metadata));
  }

  async function orphan(user: User): Promise<Plan> {
    const current = credsIn(await ownSecret(kube, user))?.claims;
    const due = await tried(async () => {
      const endings = earlierEndings(user, current, nowInSeconds());
      return unrecorded(endings, await observeRecords(services, user, endings));
    });
    const details = { args: unlessProblem(due) ?? [], summary: 'Let the creds outlive the User' };
    const target = 'the owners of its creds, which stay';
    return { steps: [inKubernetes('releaseNatsCreds', 'update', target, details)] };
  }

  const plans = { apply, revoke, remove, orphan, credentials: [userCredential(services)] };
  const users = planner({ kind: USER, ...plans, present: presentNauth, shows: USER_SHOWS, watched: true });
  return { planners: [users], effects: userEffects(services) };
}
