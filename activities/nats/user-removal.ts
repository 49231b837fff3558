import { SECRET, type Secret } from '../../src/api/builtin.ts';
import type { Ref } from '../../src/api/kind.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import type { Revocations } from '../../src/api/nats/claims.ts';
import { ACCOUNT, ACCOUNT_ID, USER, isObserved } from '../../src/api/nats/kinds.ts';
import type { User } from '../../src/api/nats/user-schema.ts';
import { describe } from '../../src/api/resource.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { nowInSeconds } from '../../src/clients/nats/jwt.ts';
import { revocationsOf } from '../../src/plan/nats/marks.ts';
import { load } from '../core/module.ts';
import { recordRevocations } from './account.ts';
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

/** A User's keys in one Account. Only a revocation from `since` on covers every JWT of theirs. */
interface Admission {
  account: Account;
  id: string;
  keys: string[];
  since: number;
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

  /** The User's keys, by each Account that may push their account's JWT. One that is gone admits nobody. */
  async function keysByAccount(user: User): Promise<Admission[]> {
    const { namespace, deletionTimestamp } = user.metadata;
    const creds = credsIn(await ownSecret(user));
    const issued = issuedKeysOf(user, creds);
    const deletedAt = deletionTimestamp ? Math.floor(Date.parse(deletionTimestamp) / 1000) : nowInSeconds();
    const since = Math.max(deletedAt, creds?.claims.iat ?? 0);
    const isNamed = ({ metadata }: Account): boolean => metadata.name === user.spec.accountName;
    const found = [...new Set(issued.map(({ accountId }) => accountId))].map(async (id) => {
      // The User's labels are anyone's to write, so they reach no further than its own namespace.
      const accounts = await kube.list<Account>(ACCOUNT, { namespace, labels: { [ACCOUNT_ID]: id } });
      accounts.sort((a, b) => Number(isNamed(b)) - Number(isNamed(a)));
      const keys = issued.filter(({ accountId }) => accountId === id).map(({ key }) => key);
      return accounts.map((account) => ({ account, id, keys, since }));
    });
    return (await Promise.all(found)).flat();
  }

  async function stateOf({ account, id, keys, since }: Admission): Promise<Revocation['state']> {
    const covers = (revocations: Revocations = {}): boolean =>
      keys.every((key) => (revocations[key] ?? 0) >= since);
    if (!covers(revocationsOf(account))) return 'unrecorded';
    if (isObserved(account)) return 'observed';
    const live = await (await homeOf(services, account)).provider.getAccount(id);
    return !live || covers(live.nats.revocations) ? 'enforced' : 'recorded';
  }

  async function revoke(ref: Ref): Promise<void> {
    for (const { account, keys, since } of await keysByAccount(await read(ref))) {
      const until = Math.max(since, nowInSeconds()) + CLOCK_SLACK_SECONDS;
      await recordRevocations(services, account, Object.fromEntries(keys.map((key) => [key, until])));
    }
  }

  const revoking = new Map<string, Promise<unknown>>();

  return {
    reads: {
      async observeNatsUserRevocation(ref) {
        const states = (await keysByAccount(await read(ref))).map(async (admission) => ({
          account: describe(ACCOUNT, admission.account.metadata),
          state: await stateOf(admission),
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
