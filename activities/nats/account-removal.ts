import { SECRET } from '../../src/api/builtin.ts';
import { ADOPT, DELETION_POLICY, adopts, deletionPolicyOf, type Ref } from '../../src/api/kind.ts';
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
import { Problem, wait, type ProblemFacts } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import type { Key } from '../../src/clients/nats/keys.ts';
import type { Provider, Stream } from '../../src/clients/nats/provider.ts';
import { isLockedOut } from '../../src/plan/nats/account.ts';
import { formerSystemsOf } from '../../src/plan/nats/marks.ts';
import { foundOf } from '../../src/plan/nats/ownership.ts';
import { someOf } from '../../src/plan/nats/present.ts';
import { load } from '../core/module.ts';
import { provenId, servedId, withRecordOf } from './account-id.ts';
import { findKeys, type StoredKeys } from './account-keys.ts';
import { formerSystemsMark } from './account-revocations.ts';
import { isNamespaceGoing } from './account-seeds.ts';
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
  /** Its Secrets were there before it. */
  keepsKeys?: boolean;
  /** Why nothing may go yet. */
  blocked?: ProblemFacts;
}

export type AccountRemovalReads = {
  /** What must go first, as a phrase. */
  findNatsAccountDependants(ref: Ref): Promise<string | null>;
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

/** A lockout admits no login, and must not hold up a clean-up. The streams' files then stay on the server. */
export async function removeStreams(
  provider: Provider,
  { id, root }: { id: string; root?: Key },
  names: string[],
): Promise<void> {
  if (!root || names.length === 0 || isLockedOut(await provider.getAccount(id))) return;
  await provider.withStreams(root, async (admin) => {
    for (const name of names) await admin.remove(name);
  });
}

const isForced = (account: Account): boolean => deletionPolicyOf(account) === 'delete';

async function streamsInTheWay(
  provider: Provider,
  id: string,
  root?: Key,
): Promise<ProblemFacts | undefined> {
  const streams = (await allStreams(provider, id, root)).map(({ name }) => name).sort();
  if (streams.length === 0) return undefined;
  const message = `${streams.length} JetStream Stream(s) still exist for account ${id}: ${streams.join(', ')}. Delete them first, or annotate this Account with ${DELETION_POLICY}=delete to lose them.`;
  return wait('StreamsExist', message, STREAMS_POLL_MS).facts;
}

const found = (what: string): string =>
  `${what} there before this Account, which was not annotated with ${ADOPT}=true.`;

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

  async function planRemoval(account: Account, id: string, keys?: StoredKeys): Promise<AccountRemoval> {
    const home = await orProblem(() => homeOf(services, account));
    if (home instanceof Problem && (labelOf(account, ACCOUNT_SIGNER) || home.handling === 'retry'))
      throw home;
    const live = home instanceof Problem ? undefined : await home.provider.getAccount(id);
    const origin = { madeHere: keys?.madeHere ?? false, live, twins: [] };
    const wasFound = adopts(account) ? undefined : foundOf(account, origin);
    const removal: AccountRemoval = {
      id,
      formerSystemsMark: home instanceof Problem ? undefined : formerSystemsMark(account, live),
      ...(wasFound && { keepsKeys: true, leftBehind: found('The Secrets with its keys stay: they were') }),
    };
    if (home instanceof Problem || !live) return removal;
    if (id === (await home.provider.systemAccount()))
      return { leftBehind: 'The system account is never removed.' };

    // An account that stays loses its seeds all the same if the namespace goes.
    const losesSeeds = wasFound !== 'Account' || (await isNamespaceGoing(kube, account));
    const blocked =
      losesSeeds && !isForced(account) && (await streamsInTheWay(home.provider, id, keys?.root));
    if (blocked) return { blocked };
    if (wasFound === 'Account')
      return { ...removal, leftBehind: found(`The account ${id} and its keys stay: they were`) };
    const former =
      formerSystemsOf(account).length > 0 && 'Its JWT stays on the system that it was migrated from.';
    const leftBehind = [removal.leftBehind, former].filter(Boolean).join(' ') || undefined;
    return { ...removal, system: home.system.name, leftBehind };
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
          // A User that is being deleted needs the Account for its revocation.
          return ((await unlessUnserved(kube.list(kind, query))) ?? [])
            .filter(({ metadata }) => !isForced(account) || metadata.deletionTimestamp)
            .map(({ metadata }) => describe(kind, metadata));
        });
        const names = (await Promise.all(lists)).flat();
        return names.length > 0
          ? `it is still used by ${someOf(names)}. Delete those first, or annotate it with ${DELETION_POLICY}=delete`
          : null;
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
        return planRemoval(withRecordOf(account, id), id, keys instanceof Problem ? undefined : keys);
      },
    },

    effects: {
      async removeNatsAccount(ref, id) {
        const account = await read(ref);
        const { provider } = await homeOf(services, account);
        // Deleting an account leaves its streams' files.
        if (isForced(account)) {
          await provider.checkRemoval();
          const root = rootOf(await orProblem(() => findKeys(kube, account)));
          const names = (await provider.listStreams(id)).map(({ name }) => name);
          await removeStreams(provider, { id, root }, names);
        }
        await provider.removeAccount(id);
      },

      async removeNatsAccountKeys(ref, id) {
        const { namespace } = (await read(ref)).metadata;
        for (const type of ['account-sign', 'account-root']) {
          const labels = { [ACCOUNT_ID]: id, [SECRET_TYPE]: type };
          for (const { metadata } of await kube.list(SECRET, { namespace, labels }))
            await kube.delete(SECRET, metadata);
        }
      },
    },
  };
}
