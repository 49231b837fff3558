import type { Account } from '../../src/api/nats/account-schema.ts';
import {
  ACCOUNT,
  REVOKED_USERS,
  annotationOf,
  beside,
  isObserved,
  labelledId,
} from '../../src/api/nats/kinds.ts';
import type { Revocation } from '../../src/api/nats/steps.ts';
import type { User } from '../../src/api/nats/user-schema.ts';
import { retry, tried } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { FIELD_MANAGER, urlPath, type Kube } from '../../src/clients/kube/kube.ts';
import { patchMetadata, retryOnConflict } from '../../src/clients/kube/update.ts';
import { nowInSeconds } from '../../src/clients/nats/jwt.ts';
import { exclusively } from '../../src/clients/step.ts';
import { hasAllRevocations, revocationMarks, revocationsOf } from '../../src/plan/nats/marks.ts';
import {
  isCovered,
  withRevoked,
  type Ending,
  type SeenRecord,
  type SeenRecords,
} from '../../src/plan/nats/user-revocation.ts';
import { labelledWith } from './account-owners.ts';
import { homeOf } from './home.ts';
import { byKey, type Services } from './services.ts';

export function observeRecords(services: Services, user: User, endings: Ending[]): Promise<SeenRecords> {
  async function recordOn(account: Account, id: string): Promise<SeenRecord> {
    const recorded = revocationsOf(account);
    if (isObserved(account) || !endings.some((one) => isCovered(recorded, one))) return { account, recorded };
    const enforced = await tried(async () => {
      const live = await (await homeOf(services, account)).provider.getAccount(id);
      return live && { ...live.nats.revocations };
    });
    return { account, recorded, enforced };
  }
  const ids = endings.map(({ accountId }) => accountId);
  return byKey(ids, async (id) => {
    // The User's labels are anyone's to write, so they reach no further than its own namespace.
    const accounts = await labelledWith(services, id, user.metadata.namespace);
    return Promise.all(accounts.map((account) => recordOn(account, id)));
  });
}

/** Fails only if this annotation has changed, so that no stream of edits to the Account keeps it out. */
async function replaceRecord(kube: Kube, account: Account, value: unknown): Promise<void> {
  const path = `/metadata/annotations/${REVOKED_USERS.replace('/', '~1')}`;
  const before = annotationOf(account, REVOKED_USERS);
  const attempt = { verb: 'patch', type: ACCOUNT, target: describe(ACCOUNT, account.metadata) };
  const sent = kube.send(attempt, {
    method: 'PATCH',
    path: urlPath(ACCOUNT, account.metadata),
    query: { fieldManager: FIELD_MANAGER },
    headers: { 'content-type': 'application/json-patch+json' },
    body: [
      { op: 'test', path, value: before },
      { op: 'replace', path, value },
    ],
  });
  await sent.catch(async (error: unknown) => {
    const now = hasReason(error, 'Rejected') ? await kube.get(ACCOUNT, account.metadata) : account;
    if (annotationOf(now, REVOKED_USERS) === before) throw error;
    throw retry('WriteConflict', `${attempt.target} got another revocation meanwhile.`);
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
    const annotations = revocationMarks(account, withRevoked(account, creds, nowInSeconds(), live));
    if (isWhole) await replaceRecord(kube, account, annotations[REVOKED_USERS]);
    else await patchMetadata(kube, ACCOUNT, account, { annotations });
  }
  return exclusively(`nats-revocations/${user.metadata.namespace}/${name}`, () => retryOnConflict(record));
}
