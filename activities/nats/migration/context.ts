import { refOf } from '../../../src/api/kind.ts';
import type { Account } from '../../../src/api/nats/account-schema.ts';
import type { AccountClaims } from '../../../src/api/nats/claims.ts';
import { ACCOUNT, MIGRATION, beside, labelledId } from '../../../src/api/nats/kinds.ts';
import type { Migration, MigrationStatus, Move } from '../../../src/api/nats/migration-schema.ts';
import { nodeUnavailable } from '../../../src/api/nats/nodes.ts';
import type { MigrationProgress, MoveStep } from '../../../src/api/nats/steps.ts';
import { required, retry, wait, type Problem } from '../../../src/api/problem.ts';
import { superseded } from '../../../src/api/run.ts';
import { unlessUnserved } from '../../../src/clients/kube/kube.ts';
import { patchMetadata, retryOnConflict } from '../../../src/clients/kube/update.ts';
import type { Provider } from '../../../src/clients/nats/provider.ts';
import { servedId } from '../../../src/plan/nats/account-id.ts';
import {
  accountChanged,
  isInPlace,
  ownHold,
  targetUidOf,
  type Marks,
} from '../../../src/plan/nats/migration-moves.ts';
import { countsOf, dueFor, progressOf } from '../../../src/plan/nats/migration.ts';
import { someOf } from '../../../src/plan/plan.ts';
import { mergePatch } from '../../../src/plan/status.ts';
import { load } from '../../core/module.ts';
import { activeHold } from '../home.ts';
import type { Services } from '../services.ts';
import { targetRefusal } from './target.ts';

/** A migration's view of its systems and Accounts, for the length of one activity. */
export class MigrationContext {
  private readonly providers = new Map<string, Promise<Provider>>();
  private refusal?: Promise<Problem | undefined>;
  private everyAccount?: Promise<Account[]>;

  constructor(
    readonly services: Services,
    readonly migration: Migration,
  ) {}

  /** The target, unless another system is named. */
  provider(uid = targetUidOf(this.migration)): Promise<Provider> {
    const open = async (): Promise<Provider> => {
      const system = await this.services.resolver.withUid(uid);
      if (system) return system.open();
      const { target } = this.migration.status ?? {};
      const which = uid === target?.uid ? target.name : `The source with UID ${uid}`;
      throw wait('SystemMissing', `${which} no longer exists. Clean up its server by hand.`);
    };
    const provider = this.providers.get(uid) ?? open();
    this.providers.set(uid, provider);
    return provider;
  }

  /** For a step forward. An undo needs no consent. */
  async allowedTarget(): Promise<Provider> {
    this.refusal ??= this.services.resolver
      .withUid(targetUidOf(this.migration))
      .then((system) => system && targetRefusal(this.migration, system));
    required(await this.refusal);
    return this.provider();
  }

  /** Undefined if it is gone, or if another account has its name by now. */
  async account({ name, id }: Move): Promise<Account | undefined> {
    const account = await unlessUnserved(
      this.services.kube.get<Account>(ACCOUNT, beside(this.migration, { name })),
    );
    return labelledId(account) === id ? account : undefined;
  }

  /** Long after the switch, it may have been renamed. */
  async accountUnderAnyName(move: Move): Promise<Account | undefined> {
    const all = (): Promise<Account[]> => (this.everyAccount ??= this.services.kube.list<Account>(ACCOUNT));
    return (await this.account(move)) ?? (await all()).find((account) => servedId(account) === move.id);
  }

  /** Stops an attempt that Temporal has given up on, once another has taken the account further. */
  async requireDue(move: Move, step: MoveStep): Promise<void> {
    const now = await load<Migration>(this.services.kube, MIGRATION, refOf(this.migration));
    if (!dueFor(now, step).some(({ name }) => name === move.name)) throw superseded();
  }

  /** For a step forward, which must not act on an Account that has slipped away. */
  async held(move: Move): Promise<Account> {
    const account = await this.account(move);
    const hold = ownHold(this.migration, account);
    if (account && hold && hold.stage !== 'returned' && isInPlace(this.migration, move, account))
      return account;
    throw accountChanged(move);
  }

  /** Patches the Account as it is now. `change` gives nothing when there is nothing to do. */
  async edit(move: Move, change: (account: Account) => Promise<Marks | undefined>): Promise<void> {
    await retryOnConflict(async () => {
      const account = await this.account(move);
      const marks = account && (await change(account));
      if (marks) await patchMetadata(this.services.kube, ACCOUNT, account, marks);
    });
  }

  async requireNoOtherHold({ name }: Move, account: Account, problem: typeof wait = wait): Promise<void> {
    const other = await activeHold(this.services, account);
    if (other)
      throw problem('AccountHeld', `SystemMigration ${other.migration} holds ${name}. Let it finish first.`);
  }

  /** A node that does not answer fails the test too. */
  async requireOnEveryNode(
    uid: string,
    { id, name }: Move,
    what: string,
    test: (claims?: AccountClaims) => boolean,
  ): Promise<void> {
    const provider = await this.provider(uid);
    const lacking = await provider.nodesLacking(id, test);
    if (lacking.length === 0) return;
    const { system, silent } = await provider.traffic.capacity();
    if (silent.length > 0)
      throw nodeUnavailable(system, silent, `${what} of ${name} is not known to be there`);
    const message = `Node ${someOf(lacking)} of ${system} lacks ${what} of ${name}. Look for another writer.`;
    throw retry('NotConverging', message);
  }

  /** Changes status, unless the migration has been edited or deleted since the pass began. */
  record(change: (migration: Migration) => MigrationStatus): Promise<MigrationProgress> {
    const [{ kube }, ref] = [this.services, refOf(this.migration)];
    return retryOnConflict(async () => {
      const now = await load<Migration>(kube, MIGRATION, ref);
      const after = { ...now.status, ...change(now) };
      const status = mergePatch(now.status ?? {}, {
        ...after,
        progress: after.accounts && countsOf(after.accounts),
      });
      const metadata = { resourceVersion: now.metadata.resourceVersion };
      return progressOf(status ? await kube.patch(MIGRATION, ref, { metadata, status }, 'status') : now);
    });
  }
}
