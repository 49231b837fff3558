import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, beside, isObserved, labelledId } from '../../src/api/nats/kinds.ts';
import type { Revocation } from '../../src/api/nats/steps.ts';
import type { User } from '../../src/api/nats/user-schema.ts';
import { tried } from '../../src/api/problem.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { nowInSeconds } from '../../src/clients/nats/jwt.ts';
import { exclusively } from '../../src/clients/step.ts';
import { hasAllRevocations } from '../../src/plan/nats/marks.ts';
import { revocationRecordOf } from '../../src/plan/nats/revocation-record.ts';
import {
  isRecorded,
  withRevoked,
  type Ending,
  type SeenRecord,
  type SeenRecords,
} from '../../src/plan/nats/user-revocation.ts';
import { labelledWith } from './account-owners.ts';
import { homeOf } from './home.ts';
import { saveRecord } from './revocation-record.ts';
import { byKey, type Services } from './services.ts';

export function observeRecords(services: Services, user: User, endings: Ending[]): Promise<SeenRecords> {
  async function recordOn(account: Account, id: string): Promise<SeenRecord> {
    const seen = { account, recorded: revocationRecordOf(account), now: nowInSeconds() };
    if (isObserved(account) || !endings.some((one) => isRecorded(seen.recorded, one))) return seen;
    return {
      ...seen,
      copies: await tried(async () => (await homeOf(services, account)).provider.copiesOf(id)),
    };
  }
  const ids = endings.map(({ accountId }) => accountId);
  return byKey(ids, async (id) => {
    // The User's labels are anyone's to write, so they reach no further than its own namespace.
    const accounts = await labelledWith(services, id, user.metadata.namespace);
    return Promise.all(accounts.map((account) => recordOn(account, id)));
  });
}

/** Users of one account are often deleted together, and all write one annotation, so they take turns. */
export function recordRevocation(services: Services, user: User, revocation: Revocation): Promise<void> {
  const { kube } = services;
  const { account: name, id, creds } = revocation;
  async function record(): Promise<void> {
    const account = await kube.get<Account>(ACCOUNT, beside(user, { name }));
    if (!account || labelledId(account) !== id) return;
    const isWhole = hasAllRevocations(account);
    // The record starts from what the server has.
    const home = isWhole || isObserved(account) ? undefined : await homeOf(services, account);
    const live = await home?.provider.getAccount(id);
    await saveRecord(kube, account, withRevoked(account, creds, nowInSeconds(), live), { isWhole: true });
  }
  return exclusively(`nats-revocations/${user.metadata.namespace}/${name}`, () => retryOnConflict(record));
}
