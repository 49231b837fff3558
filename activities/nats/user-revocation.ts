import type { Account } from '../../src/api/nats/account-schema.ts';
import type { Revocations } from '../../src/api/nats/claims.ts';
import { ACCOUNT, ACCOUNT_ID, isObserved } from '../../src/api/nats/kinds.ts';
import type { User } from '../../src/api/nats/user-schema.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { nowInSeconds } from '../../src/clients/nats/jwt.ts';
import { covers, revocationsOf } from '../../src/plan/nats/marks.ts';
import { homeOf } from './home.ts';
import type { Services } from './services.ts';

// The key is never used again, and the worker that issued it may have had a faster clock.
const CLOCK_SLACK_SECONDS = 300;

/** The time for the revocation of a key with all of its JWTs. */
export const wellAfter = (time: number): number => Math.max(time, nowInSeconds()) + CLOCK_SLACK_SECONDS;

/** `observed`: recorded on an Account whose JWT someone else pushes. */
export type RevocationState = 'unrecorded' | 'recorded' | 'observed' | 'enforced';

/** Each Account that may push this account's JWT, the User's own first. */
export async function accountsWithId(kube: Kube, user: User, id: string): Promise<Account[]> {
  // The User's labels are anyone's to write, so they reach no further than its own namespace.
  const query = { namespace: user.metadata.namespace, labels: { [ACCOUNT_ID]: id } };
  const accounts = (await unlessUnserved(kube.list<Account>(ACCOUNT, query))) ?? [];
  const isNamed = ({ metadata }: Account): boolean => metadata.name === user.spec.accountName;
  return accounts.sort((a, b) => Number(isNamed(b)) - Number(isNamed(a)));
}

export async function revocationStateOf(
  services: Services,
  account: Account,
  { id, needed }: { id: string; needed: Revocations },
): Promise<RevocationState> {
  if (!covers(revocationsOf(account), needed)) return 'unrecorded';
  if (isObserved(account)) return 'observed';
  const live = await (await homeOf(services, account)).provider.getAccount(id);
  return !live || covers(live.nats.revocations, needed) ? 'enforced' : 'recorded';
}
