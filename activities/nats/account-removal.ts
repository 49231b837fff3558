import { SECRET } from '../../src/api/builtin.ts';
import type { Ref } from '../../src/api/kind.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import {
  ACCOUNT,
  ACCOUNT_EXPORT,
  ACCOUNT_ID,
  ACCOUNT_IMPORT,
  ACCOUNT_SIGNER,
  EXPORT_ACCOUNT_ID,
  IMPORT_ACCOUNT_ID,
  SECRET_TYPE,
  USER,
  USER_ACCOUNT_ID,
  isObserved,
  labelOf,
} from '../../src/api/nats/kinds.ts';
import { Problem, wait } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import type { Key } from '../../src/clients/nats/keys.ts';
import type { Provider, Stream } from '../../src/clients/nats/provider.ts';
import { formerSystemsOf } from '../../src/plan/nats/marks.ts';
import { someOf } from '../../src/plan/nats/present.ts';
import { load } from '../core/module.ts';
import { formerSystemsMark } from './account.ts';
import { findKeys } from './account-keys.ts';
import { provenId, servedId } from './account-survey.ts';
import { activeHold, homeOf } from './home.ts';
import { orProblem, type Services } from './services.ts';

const STREAMS_POLL_MS = 5000;
const DEPENDANTS = [
  [USER, USER_ACCOUNT_ID],
  [ACCOUNT_EXPORT, EXPORT_ACCOUNT_ID],
  [ACCOUNT_IMPORT, IMPORT_ACCOUNT_ID],
] as const;

export interface AccountRemoval {
  /** The ID whose Secrets are to go, and the system that still has it. */
  id?: string;
  system?: string;
  /** What stays, and why. */
  leftBehind?: string;
  formerSystemsMark?: string;
}

export type AccountRemovalReads = {
  /** What must go first, as a phrase. */
  findNatsAccountDependants(ref: Ref): Promise<string | null>;
  /** Throws while the account has streams. */
  planNatsAccountRemoval(ref: Ref): Promise<AccountRemoval>;
};
export type AccountRemovalEffects = Record<
  'removeNatsAccount' | 'removeNatsAccountKeys',
  (ref: Ref, id: string) => Promise<void>
>;

/** JetStream's own list knows of streams whose server is down. The system's report needs no login. */
export async function allStreams(provider: Provider, id: string, root?: Key): Promise<Stream[]> {
  const listed = root && (await orProblem(() => provider.withStreams(root, (streams) => streams.list())));
  if (listed instanceof Problem && listed.reason === 'JetStreamRefused') throw listed;
  return Array.isArray(listed) ? listed : provider.listStreams(id);
}

export const rootOf = (keys: { root: Key } | Problem | undefined): Key | undefined =>
  keys instanceof Problem ? undefined : keys?.root;

export function accountRemovalActivities(services: Services): {
  reads: AccountRemovalReads;
  effects: AccountRemovalEffects;
} {
  const { kube } = services;
  const read = (ref: Ref): Promise<Account> => load(kube, ACCOUNT, ref);

  async function heirOf({ metadata }: Account, id: string): Promise<Account | undefined> {
    const namesakes = await untracked(() => kube.list<Account>(ACCOUNT, { labels: { [ACCOUNT_ID]: id } }));
    return namesakes.find(
      (other) =>
        other.metadata.uid !== metadata.uid &&
        !other.metadata.deletionTimestamp &&
        (other.metadata.namespace === metadata.namespace || servedId(other) === id),
    );
  }

  return {
    reads: {
      async findNatsAccountDependants(ref) {
        const account = await read(ref);
        const hold = await activeHold(services, account);
        if (hold) return `SystemMigration ${hold.migration} holds it`;
        const id = labelOf(account, ACCOUNT_ID);
        if (!id) return null;
        const lists = DEPENDANTS.map(async ([kind, label]) => {
          const query = { namespace: ref.namespace, labels: { [label]: id }, membersOnly: true };
          return ((await unlessUnserved(kube.list(kind, query))) ?? []).map(({ metadata }) =>
            describe(kind, metadata),
          );
        });
        const names = (await Promise.all(lists)).flat();
        return names.length > 0 ? `it is still used by ${someOf(names)}. Delete those first` : null;
      },

      async planNatsAccountRemoval(ref) {
        const account = await read(ref);
        if (isObserved(account)) return {};
        const keys = await orProblem(() => findKeys(kube, account));
        if (keys instanceof Problem && keys.handling === 'retry') throw keys;
        const id = provenId(account, keys);
        if (!id) return keys ? { leftBehind: 'Nothing was removed: the Account has no valid keys.' } : {};
        const heir = await heirOf(account, id);
        if (heir)
          return { leftBehind: `Nothing was removed: ${describe(ACCOUNT, heir.metadata)} has the same ID.` };

        const home = await orProblem(() => homeOf(services, account));
        if (home instanceof Problem && (labelOf(account, ACCOUNT_SIGNER) || home.handling === 'retry'))
          throw home;
        if (home instanceof Problem) return { id };
        const live = await home.provider.getAccount(id);
        const removal = { id, formerSystemsMark: formerSystemsMark(account, live) };
        if (!live) return removal;
        if (id === (await home.provider.systemAccount()))
          return { leftBehind: 'The system account is never removed.' };

        const streams = (await allStreams(home.provider, id, rootOf(keys))).map(({ name }) => name).sort();
        if (streams.length > 0) {
          const message = `${streams.length} JetStream Stream(s) still exist for account ${id}: ${streams.join(', ')}. Delete them first.`;
          throw wait('StreamsExist', message, STREAMS_POLL_MS);
        }
        const former = formerSystemsOf(account).length > 0;
        const leftBehind = former ? 'Its JWT stays on the system that it was migrated from.' : undefined;
        return { ...removal, system: home.system.name, leftBehind };
      },
    },

    effects: {
      async removeNatsAccount(ref, id) {
        await (await homeOf(services, await read(ref))).provider.removeAccount(id);
      },

      async removeNatsAccountKeys(ref, id) {
        const { namespace } = (await read(ref)).metadata;
        // Whatever their names: keys that outlive the revocations would readmit deleted Users.
        for (const type of ['account-sign', 'account-root']) {
          const labels = { [ACCOUNT_ID]: id, [SECRET_TYPE]: type };
          for (const { metadata } of await kube.list(SECRET, { namespace, labels }))
            await kube.delete(SECRET, metadata);
        }
      },
    },
  };
}
