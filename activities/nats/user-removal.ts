import { SECRET } from '../../src/api/builtin.ts';
import type { Ref } from '../../src/api/kind.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import type { Revocations } from '../../src/api/nats/claims.ts';
import { ACCOUNT, USER } from '../../src/api/nats/kinds.ts';
import type { User } from '../../src/api/nats/user-schema.ts';
import { Problem } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { log } from '../../src/clients/log.ts';
import { nowInSeconds } from '../../src/clients/nats/jwt.ts';
import { load } from '../core/module.ts';
import { recordRevocations } from './account-revocations.ts';
import { revokeEarlierCreds } from './earlier-creds.ts';
import { disown, ownSecret } from './owned-secret.ts';
import { orProblem, type Services } from './services.ts';
import { accountsWithId, revocationStateOf, wellAfter, type RevocationState } from './user-revocation.ts';
import { credsIn, credsSecretOf, currentCreds, issuedKeysOf } from './user-survey.ts';

export interface Revocation {
  account: string;
  /** `unreachable`: no Account has the ID, which `account` then holds. */
  state: RevocationState | 'unreachable';
}

/** A User's keys in one account, each with the time from which a revocation covers all its JWTs. */
interface Admission {
  id: string;
  accounts: Account[];
  needed: Revocations;
}

export type UserRemovalReads = { observeNatsUserRevocation(ref: Ref): Promise<Revocation[]> };
export type UserRemovalEffects = Record<
  'revokeNatsUser' | 'revokeEarlierNatsCreds' | 'removeNatsCreds' | 'releaseNatsCreds',
  (ref: Ref) => Promise<void>
>;

export function userRemovalActivities(services: Services): {
  reads: UserRemovalReads;
  effects: UserRemovalEffects;
} {
  const { kube } = services;
  const read = (ref: Ref): Promise<User> => load(kube, USER, ref);

  async function admissionsOf(user: User): Promise<Admission[]> {
    const { deletionTimestamp } = user.metadata;
    const creds = credsIn(await ownSecret(kube, user, credsSecretOf));
    const issued = issuedKeysOf(user, creds);
    const deletedAt = deletionTimestamp ? Math.floor(Date.parse(deletionTimestamp) / 1000) : nowInSeconds();
    const since = Math.max(deletedAt, creds?.claims.iat ?? 0);
    const found = [...new Set(issued.map(({ accountId }) => accountId))].map(async (id) => ({
      id,
      accounts: await accountsWithId(kube, user, id),
      needed: Object.fromEntries(
        issued.filter(({ accountId }) => accountId === id).map(({ key }) => [key, since]),
      ),
    }));
    return Promise.all(found);
  }

  async function revocationsIn(admission: Admission): Promise<Revocation[]> {
    if (admission.accounts.length === 0) return [{ account: admission.id, state: 'unreachable' }];
    const states = admission.accounts.map(async (account) => ({
      account: describe(ACCOUNT, account.metadata),
      state: await revocationStateOf(services, account, admission),
    }));
    return Promise.all(states);
  }

  async function revoke(user: User): Promise<void> {
    for (const { accounts, needed } of await admissionsOf(user)) {
      const added = Object.fromEntries(Object.entries(needed).map(([key, since]) => [key, wellAfter(since)]));
      for (const account of accounts) await recordRevocations(services, account, added);
    }
  }

  const revokeEarlier = async (user: User, endingBy: number): Promise<void> =>
    revokeEarlierCreds(services, user, { current: await currentCreds(kube, user), endingBy });

  const revoking = new Map<string, Promise<unknown>>();

  // Users of one account are often deleted together, and all write one annotation, so they take turns.
  async function inTurn(ref: Ref, work: (user: User) => Promise<void>): Promise<void> {
    const queue = `${ref.namespace}/${(await read(ref)).spec.accountName}`;
    const turn = (revoking.get(queue) ?? Promise.resolve())
      .catch(() => undefined)
      .then(() => retryOnConflict(async () => work(await read(ref))));
    revoking.set(queue, turn);
    await turn.finally(() => revoking.get(queue) === turn && revoking.delete(queue));
  }

  return {
    reads: {
      async observeNatsUserRevocation(ref) {
        return (await Promise.all((await admissionsOf(await read(ref))).map(revocationsIn))).flat();
      },
    },

    effects: {
      revokeNatsUser: (ref) => inTurn(ref, revoke),
      revokeEarlierNatsCreds: (ref) => inTurn(ref, (user) => revokeEarlier(user, nowInSeconds())),

      async removeNatsCreds(ref) {
        const secret = await ownSecret(kube, await read(ref), credsSecretOf);
        if (secret) await kube.delete(SECRET, secret.metadata);
      },

      async releaseNatsCreds(ref) {
        // Nothing would be left to end an overlap. But orphaning is the way out, so this cannot hold it up.
        const failed = await orProblem(() => inTurn(ref, (user) => revokeEarlier(user, Infinity)));
        if (failed instanceof Problem)
          log.warn({ object: describe(USER, ref) }, `Its earlier creds may go on working: ${failed.message}`);
        const user = await read(ref);
        const secret = await ownSecret(kube, user, credsSecretOf);
        if (secret) await disown(kube, user, secret);
      },
    },
  };
}
