import { expect, test } from '@jest/globals';
import { copy, hold, mirror, switchOver } from '../../../activities/nats/migration/forward.ts';
import { migrationActivities } from '../../../activities/nats/migration/index.ts';
import { removeAgain, removeAtSource } from '../../../activities/nats/migration/source.ts';
import { unusedTargetsOf } from '../../../activities/nats/migration/target.ts';
import { cleanTarget } from '../../../activities/nats/migration/undo.ts';
import { acknowledged, retryFor } from '../../../activities/nats/migration/waiting.ts';
import { SECRET } from '../../../src/api/builtin.ts';
import { fingerprintOf } from '../../../src/api/fingerprint.ts';
import { refOf } from '../../../src/api/kind.ts';
import {
  ACCOUNT,
  BINDING,
  CREATED_FOR,
  EARLIER_KEYS,
  FORMER_SYSTEMS,
  HOLD,
  NATS_CLUSTER,
  REVOKED_USERS,
  USER,
} from '../../../src/api/nats/kinds.ts';
import { wait } from '../../../src/api/problem.ts';
import { RECORD, SUPERSEDED, superseded } from '../../../src/api/run.ts';
import { kubeError } from '../../../src/clients/kube/errors.ts';
import { fenced, lockedOut } from '../../../src/plan/nats/account.ts';
import { stampOf, stamped } from '../../../src/plan/nats/stamp.ts';
import { id, leaver, victim, world } from './world.ts';

test.each([
  ['another account', { sub: victim, nats: {} }],
  ['other claims', { sub: id, name: 'edited', nats: {} }],
])('a rollback does not sign a JWT for %s from an edited mark', async (_, before) => {
  const { beta, account, migration } = world();
  const original = { sub: id, name: 'there before', nats: {} };
  beta.jwts.set(id, original);
  const { move, context } = migration();
  Object.assign(move, await hold(context, move));
  beta.jwts.set(id, { sub: id, name: 'pushed', nats: {} });
  const { annotations } = account.metadata;
  const mark = annotations[HOLD];

  annotations[HOLD] = JSON.stringify({ ...JSON.parse(mark), before });
  await expect(cleanTarget(context, move)).rejects.toMatchObject({ reason: 'InvalidAnnotation' });
  expect([...beta.jwts.values()]).toMatchObject([{ name: 'pushed' }]);

  annotations[HOLD] = mark;
  await cleanTarget(context, move);
  expect([...beta.jwts.values()]).toEqual([original]);
});

test('a mark that was written in advance is not taken for what the target had', async () => {
  const { beta, account, migration } = world();
  const before = { sub: id, name: 'edited', nats: {} };
  account.metadata.annotations[HOLD] = JSON.stringify({ uid: 'move', from: 'alpha', stage: 'held', before });
  const { move, context } = migration();
  Object.assign(move, await hold(context, move));
  beta.jwts.set(id, { sub: id, nats: {} });
  await cleanTarget(context, move);
  expect(beta.jwts.size).toBe(0);
});

test('a revocation that another replica passes on during removeSource does not put the account back', async () => {
  const { alpha, account, migration, kube } = world();
  Object.assign(account.metadata.annotations, { [FORMER_SYSTEMS]: 'alpha' });
  account.metadata.labels[BINDING] = 'beta';
  const { move, context } = migration({ state: 'Served' });
  const read = alpha.jwts.get(id);
  await removeAtSource(context, move);

  // Its pass had read the JWT before the removal. It pushes, and ends, while the migration waits for it.
  const { get } = kube;
  let looks = 0;
  kube.get = (type: any, name: any) => {
    if (type === ACCOUNT && ++looks === 3) {
      alpha.jwts.set(id, read);
      const record = {
        format: 2,
        state: 'Ready',
        reason: '',
        self: fingerprintOf(ACCOUNT, account),
        inputs: {},
      };
      account.metadata.annotations[RECORD] = JSON.stringify(record);
    }
    return get(type, name);
  };
  await removeAgain(context, move);
  expect([looks > 3, alpha.jwts.size]).toEqual([true, 0]);
});

test('a revocation and a removal at the source take turns', async () => {
  const { alpha, account, migration, modules } = world();
  Object.assign(account.metadata.annotations, {
    [FORMER_SYSTEMS]: 'alpha',
    [REVOKED_USERS]: JSON.stringify({ [leaver]: 1000 }),
  });
  account.metadata.labels[BINDING] = 'beta';
  const { move, context } = migration({ state: 'Served' });
  const { putAccount } = alpha;
  let removal;
  alpha.putAccount = async (claims: any) => {
    removal = removeAtSource(context, move);
    await new Promise(setImmediate);
    await putAccount(claims);
  };
  await modules.Account.effects.revokeOnFormerNatsSystems(refOf(account), { id });
  expect([await removal, alpha.jwts.size]).toEqual([{ state: 'SourceRemoved' }, 0]);
});

const fromKubernetes = (code: number, message = '') =>
  kubeError(code, JSON.stringify({ message }), { verb: 'patch', type: ACCOUNT, target: 'Account n/shop' });

test("a step's failure that passes within the migration's patience is none", async () => {
  const answers = [() => Promise.reject(wait('NatsUnavailable', '')), async () => 'done'];
  expect(await retryFor(60, () => answers.shift()!())).toBe('done');
});

// Only a stall rolls a migration back.
test.concurrent.each([
  ['NatsUnavailable', 'stall', wait('NatsUnavailable', '')],
  ['Forbidden', 'stall', fromKubernetes(403, 'it cannot patch')],
  ['Refused', 'stall', fromKubernetes(403, 'a webhook denied it')],
  ['KubernetesUnavailable', 'retry', fromKubernetes(503)],
  [SUPERSEDED, 'retry', superseded()],
])('a step that keeps failing with %s ends as a %s', async (reason, handling, problem) => {
  await expect(retryFor(0.001, () => Promise.reject(problem))).rejects.toMatchObject({ reason, handling });
});

test('relabels an Account that has bound itself to a created target, and keeps that target', async () => {
  const { services, kube, account, migration } = world();
  const created = await kube.get(NATS_CLUSTER, { name: 'beta', namespace: 'n' });
  created.metadata.annotations[CREATED_FOR] = 'move';
  account.metadata.labels[BINDING] = 'beta';
  const { move, context } = migration({ action: 'Relabel', from: 'legacy' });
  await hold(context, move);
  await context.held(move);
  expect(await unusedTargetsOf(services, context.migration)).toEqual([]);
  account.metadata.labels[BINDING] = 'alpha';
  expect(await unusedTargetsOf(services, context.migration)).toEqual([created]);
});

test('a rollback lifts the fences of all batches although one Account fails', async () => {
  const { services, account, addAccount, migration: begin } = world();
  const { move, migration } = begin({ state: 'Fenced', fence: true });
  const others = Array.from({ length: 60 }, (_, at) => addAccount(`shop-${at}`));
  for (const { metadata } of others) {
    metadata.annotations[HOLD] = JSON.stringify({ uid: 'move', from: 'alpha', stage: 'fenced' });
    migration.status.accounts.push({ ...move, name: metadata.name });
  }
  account.metadata.annotations[HOLD] = 'damaged';
  migration.status.failure = { reason: 'Broken', message: '' };
  await expect(
    (migrationActivities(services).effects as any).returnNatsAccounts(refOf(migration)),
  ).rejects.toThrow(HOLD);
  expect(others.filter(({ metadata }) => JSON.parse(metadata.annotations[HOLD]).stage === 'fenced')).toEqual(
    [],
  );
});

test('a copy that has been overtaken removes no stream', async () => {
  const { alpha, beta, migration } = world();
  const { move, context } = migration();
  await hold(context, move);
  const removed: string[] = [];
  for (const server of [alpha, beta]) server.jwts.set(id, fenced({ sub: id, nats: {} }));
  alpha.traffic.withStreams = (_: unknown, work: any) =>
    work({
      list: async () => [{ name: 'S', lastSequence: 1, sources: [] }],
      consumers: { list: async () => [] },
    });
  beta.traffic.withStreams = (_: unknown, work: any) =>
    work({ list: async () => [], remove: (name: string) => removed.push(name) });
  move.state = 'Verified';
  await expect(copy(context, move)).rejects.toMatchObject({ reason: SUPERSEDED });
  expect(removed).toEqual([]);
});

test('the switch binds an Account that has lost its mark', async () => {
  const { account, migration } = world();
  const { move, context } = migration({ state: 'Verified' });
  await switchOver(context, move);
  expect(account.metadata).toMatchObject({
    labels: { [BINDING]: 'beta' },
    annotations: { [FORMER_SYSTEMS]: 'alpha' },
  });
});

test('a User and a migration are orphaned although the CRD of Accounts has gone', async () => {
  const { pass, kube, add, migration } = world();
  const annotations = { [EARLIER_KEYS]: JSON.stringify([{ key: leaver, accountId: id }]) };
  const user = add(USER, 'app', { annotations }, { spec: { accountName: 'shop' } });
  await pass(user);
  const { move, context } = migration({ state: 'Verified' });
  for (const verb of ['get', 'list']) {
    const served = kube[verb];
    kube[verb] = (type: any, query: any) =>
      [ACCOUNT, NATS_CLUSTER].includes(type) ? Promise.reject(wait('CrdMissing', '')) : served(type, query);
  }

  await pass(user, 'orphan');
  const secret = await kube.get(SECRET, { name: 'app-nats-user-creds', namespace: 'n' });
  expect(secret.metadata.ownerReferences).toEqual([]);
  await expect(switchOver(context, move)).resolves.toBeUndefined();
});

test("a migration stamps the target's JWT itself, whatever the source's says", async () => {
  const { alpha, beta, migration } = world();
  alpha.jwts.set(id, stamped({ sub: id, nats: {} }, { namespace: 'other', system: 'beta' }));
  const { move, context } = migration();
  Object.assign(move, await hold(context, move));
  await mirror(context, move);
  expect(stampOf(beta.jwts.get(id))).toEqual({ namespace: 'n', system: 'beta' });
});

test.each([
  ['NatsRefused', 'AccountNotReady'],
  ['KubernetesUnavailable', undefined],
])('waiting for an Account that retries with %s ends with: %s', async (reason, failure) => {
  const { account, kube, migration } = world();
  const { move, context } = migration();
  await hold(context, move);
  const record = { format: 2, state: 'Retrying', reason, self: fingerprintOf(ACCOUNT, account), inputs: {} };
  account.metadata.annotations[RECORD] = JSON.stringify(record);
  // At the second look it has gone, which ends the wait.
  const { get } = kube;
  let looks = 0;
  kube.get = async (type, name) => (type === ACCOUNT && looks++ > 0 ? undefined : get(type, name));
  expect(await acknowledged(context, move).catch((error) => error.reason)).toBe(failure);
});

test('an account that is locked out at its source arrives with its exports', async () => {
  const { alpha, beta, migration } = world();
  const exports = [{ subject: 'news', type: 'stream' as const }];
  alpha.jwts.set(id, lockedOut({ sub: id, nats: { exports } }));
  const { move, context } = migration();
  await hold(context, move);
  await mirror(context, move);
  expect(beta.jwts.get(id).nats.exports).toEqual(exports);
});
