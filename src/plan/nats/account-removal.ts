import { ADOPT, DELETION_POLICY, deletionPolicyOf } from '../../api/kind.ts';
import type { Account } from '../../api/nats/account-schema.ts';
import type { AccountClaims } from '../../api/nats/claims.ts';
import { ACCOUNT } from '../../api/nats/kinds.ts';
import type { Plan } from '../../api/plan.ts';
import { wait, type Problem } from '../../api/problem.ts';
import { describe, type KubeObject } from '../../api/resource.ts';
import { leftBehind, otherOwner, owns } from '../ownership.ts';
import { blockedBy, combine, someOf } from '../plan.ts';
import { servedId, withRecordOf } from './account-id.ts';
import { KEY_SECRETS } from './account-plan.ts';
import { formerSystemsOf, type Hold } from './marks.ts';
import { foundOf } from './ownership.ts';
import { inKubernetes, inNats } from './steps.ts';

const STREAMS_POLL_MS = 5000;

export const isForced = (account: Account): boolean => deletionPolicyOf(account) === 'delete';

/** What must go before the Account can. */
export function inUse(
  account: Account,
  hold: Hold | undefined,
  dependants: KubeObject[],
): Problem | undefined {
  // A User that is being deleted needs the Account for its revocation.
  const users = dependants.filter(({ metadata }) => !isForced(account) || metadata.deletionTimestamp);
  const names = someOf(users.map((one) => describe(one, one.metadata)));
  const why = hold
    ? `SystemMigration ${hold.migration} holds it`
    : names &&
      `it is still used by ${names}. Delete those first, or annotate it with ${DELETION_POLICY}=delete`;
  return why ? wait('InUse', `The account cannot be deleted yet: ${why}.`) : undefined;
}

export const leaving = (message: string): Plan => ({ afterwards: leftBehind(message) });

/** Another Account of its ID takes everything over. */
export function planHandOver(account: Account, id: string, namesakes: Account[]): Plan | undefined {
  const holds = (other: Account): boolean =>
    !other.metadata.deletionTimestamp &&
    (other.metadata.namespace === account.metadata.namespace || servedId(other) === id);
  const next = otherOwner(account, namesakes, { holds });
  return next && leaving(`Nothing was removed: ${describe(ACCOUNT, next.metadata)} has the same ID.`);
}

export interface SeenRemoval {
  id: string;
  madeHere: boolean;
  namespaceGoing: boolean;
  /** Absent if no server has the account. */
  served?: {
    system: string;
    live: AccountClaims;
    isSystemAccount: boolean;
    streams: string[] | Problem;
    refusal?: Problem;
  };
}

export function planAccountRemoval(
  object: Account,
  { id, madeHere, namespaceGoing, served }: SeenRemoval,
): Plan {
  if (served?.isSystemAccount) return leaving('The system account is never removed.');
  const account = withRecordOf(object, id);
  const found = foundOf(account, { madeHere, live: served?.live, twins: [] });
  const isOurs = owns(account, { made: !found });
  const before = `they were there before this Account, which was not annotated with ${ADOPT}=true.`;
  const keys: Plan = isOurs
    ? { steps: [inKubernetes('removeNatsAccountKeys', 'delete', KEY_SECRETS, { args: { id } })] }
    : leaving(`The Secrets with its keys stay: ${before}`);
  if (!served) return keys;

  const stays = !isOurs && found === 'Account';
  // An account that stays loses its seeds all the same if the namespace goes.
  const streams = (stays && !namespaceGoing) || isForced(account) ? [] : served.streams;
  if (!Array.isArray(streams)) return blockedBy(streams);
  if (streams.length > 0) {
    const message = `${streams.length} JetStream Stream(s) still exist for account ${id}: ${someOf(streams.toSorted())}. Delete them first, or annotate this Account with ${DELETION_POLICY}=delete to lose them.`;
    return blockedBy(wait('StreamsExist', message, STREAMS_POLL_MS));
  }
  if (stays) return leaving(`The account ${id} and its keys stay: ${before}`);
  if (served.refusal) return blockedBy(served.refusal);
  const steps = [
    inNats('removeNatsAccount', 'delete', `the account from ${served.system}`, { args: { id } }),
  ];
  const former =
    formerSystemsOf(account).length > 0 && leaving('Its JWT stays on the system that it was migrated from.');
  return combine({ steps }, keys, former);
}
