import { SECRET, type Secret } from '../../src/api/builtin.ts';
import type { Ref } from '../../src/api/kind.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, ACCOUNT_ID, USER, isObserved, labelOf } from '../../src/api/nats/kinds.ts';
import type { User } from '../../src/api/nats/user-schema.ts';
import { describe } from '../../src/api/resource.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { nowInSeconds } from '../../src/clients/nats/jwt.ts';
import { revocationsOf } from '../../src/plan/nats/marks.ts';
import { load } from '../core/module.ts';
import { recordRevocations } from './account.ts';
import { beside } from './account-inputs.ts';
import { homeOf } from './home.ts';
import { disown, isOwnedBy } from './owned-secret.ts';
import { orProblem, type Services } from './services.ts';
import { credsIn, credsSecretOf, issuedKeysOf } from './user.ts';

// The key is never used again, and the worker that issued it may have had a faster clock.
const CLOCK_SLACK_SECONDS = 300;

export interface Revocation {
  account: string;
  /** `observed`: recorded on an Account whose JWT someone else pushes. */
  state: 'unrecorded' | 'recorded' | 'observed' | 'enforced';
}

export type UserRemovalReads = { observeNatsUserRevocation(ref: Ref): Promise<Revocation[]> };
export type UserRemovalEffects = Record<
  'revokeNatsUser' | 'removeNatsCreds' | 'releaseNatsCreds',
  (ref: Ref) => Promise<void>
>;

export function userRemovalActivities(services: Services): {
  reads: UserRemovalReads;
  effects: UserRemovalEffects;
} {
  const { kube } = services;
  const read = (ref: Ref): Promise<User> => load(kube, USER, ref);

  async function ownSecret(user: User): Promise<Secret | undefined> {
    // A name too long for a Secret has never had one.
    const name = await orProblem(async () => credsSecretOf(user));
    const secret = name instanceof Error ? undefined : await kube.get<Secret>(SECRET, name);
    return secret && isOwnedBy(user, secret) ? secret : undefined;
  }

  /** The User's keys, by the Account that admits them. One that is gone admits nobody. */
  async function keysByAccount(user: User): Promise<{ account: Account; id: string; keys: string[] }[]> {
    const issued = issuedKeysOf(user, credsIn(await ownSecret(user)));
    const found = [...new Set(issued.map(({ accountId }) => accountId))].map(async (id) => {
      const named = await kube.get<Account>(ACCOUNT, beside(user, { name: user.spec.accountName }));
      const accounts =
        named && labelOf(named, ACCOUNT_ID) === id
          ? [named]
          : await kube.list<Account>(ACCOUNT, {
              namespace: user.metadata.namespace,
              labels: { [ACCOUNT_ID]: id },
            });
      const keys = issued.filter(({ accountId }) => accountId === id).map(({ key }) => key);
      return accounts.map((account) => ({ account, id, keys }));
    });
    return (await Promise.all(found)).flat();
  }

  async function stateOf(account: Account, id: string, keys: string[]): Promise<Revocation['state']> {
    const recorded = revocationsOf(account);
    if (!keys.every((key) => key in recorded)) return 'unrecorded';
    if (isObserved(account)) return 'observed';
    const live = await (await homeOf(services, account)).provider.getAccount(id);
    return !live || keys.every((key) => live.nats.revocations?.[key]) ? 'enforced' : 'recorded';
  }

  async function revoke(ref: Ref): Promise<void> {
    const until = nowInSeconds() + CLOCK_SLACK_SECONDS;
    for (const { account, keys } of await keysByAccount(await read(ref)))
      await recordRevocations(services, account, Object.fromEntries(keys.map((key) => [key, until])));
  }

  const revoking = new Map<string, Promise<unknown>>();

  return {
    reads: {
      async observeNatsUserRevocation(ref) {
        const states = (await keysByAccount(await read(ref))).map(async ({ account, id, keys }) => ({
          account: describe(ACCOUNT, account.metadata),
          state: await stateOf(account, id, keys),
        }));
        return Promise.all(states);
      },
    },

    effects: {
      // Users of one account are often deleted together, and all write one annotation, so they take turns.
      async revokeNatsUser(ref) {
        const queue = `${ref.namespace}/${(await read(ref)).spec.accountName}`;
        const turn = (revoking.get(queue) ?? Promise.resolve())
          .catch(() => undefined)
          .then(() => retryOnConflict(() => revoke(ref)));
        revoking.set(queue, turn);
        await turn.finally(() => revoking.get(queue) === turn && revoking.delete(queue));
      },

      async removeNatsCreds(ref) {
        const secret = await ownSecret(await read(ref));
        if (secret) await kube.delete(SECRET, secret.metadata);
      },

      async releaseNatsCreds(ref) {
        const user = await read(ref);
        const secret = await ownSecret(user);
        if (secret) await disown(kube, user, secret);
      },
    },
  };
}
