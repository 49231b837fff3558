import { digest, fingerprintOf } from '../../../src/api/fingerprint.ts';
import { refOf } from '../../../src/api/kind.ts';
import type { Account } from '../../../src/api/nats/account-schema.ts';
import {
  ACCOUNT,
  ACCOUNT_ID,
  HOLD,
  HOLD_ACKNOWLEDGED,
  MIGRATION,
  annotationOf,
  labelOf,
} from '../../../src/api/nats/kinds.ts';
import type { Migration, Move } from '../../../src/api/nats/migration-schema.ts';
import { isWorkerTrouble, type MoveStep } from '../../../src/api/nats/steps.ts';
import { retry, stall, wait, type Problem } from '../../../src/api/problem.ts';
import { conditionOf } from '../../../src/api/resource.ts';
import { recordOf, type RunRecord } from '../../../src/api/record.ts';
import { superseded } from '../../../src/api/run.ts';
import { unlessUnserved } from '../../../src/clients/kube/kube.ts';
import { patchMetadata, retryOnConflict } from '../../../src/clients/kube/update.ts';
import type { Provider } from '../../../src/clients/nats/provider.ts';
import { poll } from '../../../src/clients/step.ts';
import { holdOf, type Hold } from '../../../src/plan/nats/marks.ts';
import { nextStep } from '../../../src/plan/nats/migration.ts';
import { bindingOf } from '../../../src/plan/nats/selection.ts';
import { load } from '../../core/module.ts';
import { activeHold } from '../home.ts';
import { once, type Services } from '../services.ts';
import { targetRefusal } from './target.ts';

const ACKNOWLEDGEMENT_MS = 180_000;

type Changes = Partial<Record<'labels' | 'annotations', Record<string, string | null | undefined>>>;

export const marking = (hold: Hold | null): Changes => ({
  annotations: { [HOLD]: hold && JSON.stringify(hold) },
});

/** A migration's view of its systems and Accounts, for the length of one activity. */
export class MigrationContext {
  readonly provider: (uid: string) => Promise<Provider>;
  readonly targetUid: string;
  private refusal?: Promise<Problem | undefined>;

  constructor(
    readonly services: Services,
    readonly migration: Migration,
  ) {
    this.targetUid = migration.status?.target?.uid ?? '';
    this.provider = once(async (uid) => {
      const system = await services.resolver.withUid(uid);
      if (system) return system.open();
      const which = uid === this.targetUid ? migration.status?.target?.name : `The source with UID ${uid}`;
      throw wait('SystemMissing', `${which} no longer exists. Clean up its server by hand.`);
    });
  }

  target(): Promise<Provider> {
    return this.provider(this.targetUid);
  }

  /** For a step forward. An undo needs no consent. */
  async allowedTarget(): Promise<Provider> {
    this.refusal ??= this.services.resolver
      .withUid(this.targetUid)
      .then((system) => system && targetRefusal(this.migration, system));
    const refusal = await this.refusal;
    if (refusal) throw refusal;
    return this.target();
  }

  /** Undefined if it is gone, or if another account has its name by now. */
  async account({ name, id }: Move): Promise<Account | undefined> {
    const account = await unlessUnserved(
      this.services.kube.get<Account>(ACCOUNT, { name, namespace: this.migration.metadata.namespace }),
    );
    return labelOf(account, ACCOUNT_ID) === id ? account : undefined;
  }

  ownHold(account: Account | undefined): Hold | undefined {
    const hold = account && holdOf(account);
    return hold?.uid === this.migration.metadata.uid ? hold : undefined;
  }

  /** An Account that names the target of a relabelling may bind itself, and is then where it should be. */
  isInPlace(account: Account, move: Move): boolean {
    const home = bindingOf(account);
    return home === move.from || (move.action === 'Relabel' && home === this.targetUid);
  }

  /** Stops an attempt that Temporal has given up on, once another has taken the account further. */
  async requireDue(move: Move, step: MoveStep): Promise<void> {
    const { status = {} } = await load<Migration>(this.services.kube, MIGRATION, refOf(this.migration));
    const now = status.accounts?.find(({ name }) => name === move.name);
    if (!now || nextStep(now, status) !== step) throw superseded();
  }

  /** For a step forward, which must not act on an Account that has slipped away. */
  async held(move: Move): Promise<{ account: Account; hold: Hold }> {
    const account = await this.account(move);
    const hold = this.ownHold(account);
    if (account && hold && hold.stage !== 'returned' && this.isInPlace(account, move))
      return { account, hold };
    throw accountChanged(move);
  }

  /** Patches the Account as it is now. `change` gives nothing when there is nothing to do. */
  async edit(move: Move, change: (account: Account) => Promise<Changes | undefined>): Promise<void> {
    await retryOnConflict(async () => {
      const account = await this.account(move);
      const changes = account && (await change(account));
      if (changes) await patchMetadata(this.services.kube, ACCOUNT, account, changes);
    });
  }

  async requireNoOtherHold(move: Move, account: Account, problem: typeof wait = wait): Promise<void> {
    const other = await activeHold(this.services, account);
    if (other)
      throw problem(
        'AccountHeld',
        `${MIGRATION.kind} ${other.migration} holds ${move.name}. Let it finish first.`,
      );
  }

  /** Waits until the Account's own workflow has acted on this migration's mark, or on its removal. */
  acknowledged(move: Move): Promise<void> {
    return this.waitFor(move, (account) => {
      const hold = holdOf(account);
      if (hold && !this.ownHold(account)) return true;
      if (annotationOf(account, HOLD_ACKNOWLEDGED) === (hold && digest(hold))) return true;
      const last = lastPassOf(account);
      if (!last || last.state === 'Ready' || isWorkerTrouble(last)) return false;
      const why = conditionOf(account, last.state === 'Paused' ? 'Paused' : 'Ready')?.message;
      throw retry('AccountNotReady', `Account ${move.name} cannot follow the migration. ${why}`);
    });
  }

  async waitFor(move: Move, test: (account: Account) => unknown): Promise<void> {
    const isOver = async (): Promise<unknown> => {
      const account = await this.account(move);
      return !account || test(account);
    };
    if (await poll(isOver, { timeoutMs: ACKNOWLEDGEMENT_MS })) return;
    throw retry('StepInterrupted', `Account ${move.name} has not answered. Check that a worker serves it.`);
  }
}

/** The record of a pass over the Account as it is now, once one has ended. */
export function lastPassOf(account: Account): RunRecord | undefined {
  const last = recordOf(account);
  return last?.self === fingerprintOf(ACCOUNT, account) ? last : undefined;
}

export const accountChanged = ({ name }: Move): Error =>
  stall('AccountChanged', `Account ${name} was deleted or relabelled during the migration. Run it again.`);

/** One step, for one account. `settle` runs once `act` has for the whole batch, so that the waits overlap. */
export interface MoveAction {
  act(context: MigrationContext, move: Move): Promise<Partial<Move>>;
  settle?(context: MigrationContext, move: Move): Promise<void>;
  /** One account's Problem does not keep the others from being acted on. */
  forAll?: boolean;
}
