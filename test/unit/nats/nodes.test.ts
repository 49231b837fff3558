import { describe, expect, test } from '@jest/globals';
import { SECRET } from '../../../src/api/builtin.ts';
import { FENCED_UNTIL } from '../../../src/api/nats/claims.ts';
import { FORMER_SYSTEMS, FORMER_SYSTEMS_SYNCED, REVOKED_USERS } from '../../../src/api/nats/kinds.ts';
import { conditionOf } from '../../../src/api/resource.ts';
import { copiesIn } from '../../../src/clients/nats/account-store.ts';
import { signJwt } from '../../../src/clients/nats/jwt.ts';
import { rosterOf } from '../../../src/clients/nats/roster.ts';
import { banned, id, leaver, operator, world } from './world.ts';

const node = (name: string, more: object = {}) => ({
  name,
  id: `id-${name}`,
  cluster: 'main',
  version: '2.14.0',
  routes: [],
  gateways: [],
  ...more,
});
const unnamed = (name: string) => node(name, { id: name });
const seen = (...nodes: ReturnType<typeof node>[]) => ({ known: rosterOf(nodes, []).nodes });
const [n1, n2, n3] = [node('n1'), node('n2'), node('n3')];
const inGroup = (...peers: string[]) => [n1, n2].map((one) => ({ ...one, meta: { size: 3, peers } }));
const threeRoutes = [{ cluster: 'main', routeUrls: ['a', 'b', 'c'], gateways: [] }];
const west = [{ cluster: 'main', routeUrls: [], gateways: ['main', 'west'] }];

test.each<[string, Parameters<typeof rosterOf>, string[]]>([
  ['a peer that the leader names', [inGroup('n2', 'n3'), []], ['n3']],
  ['a peer that only the size tells of', [inGroup(), []], ['main#3']],
  ['a node on record', [[n1, n2], threeRoutes, seen(n1, n2, n3)], ['n3']],
  ['a configured route', [[n1, n2], threeRoutes], ['main#3']],
  ['a node that is connected and says nothing', [[node('n1', { routes: ['n2'] })], []], ['n2']],
  ['a configured gateway', [[n1], west], ['west#1']],
  ['the nodes on record behind it', [[n1], west, seen(n1, node('w1', { cluster: 'west' }))], ['w1']],
  ['not a pod with a new server ID', [[n1, node('n2', { id: 'new' })], [], seen(n1, n2)], []],
  ['a node beside which another has joined', [[n1, n3], [], seen(n1, n2)], ['n2']],
  [
    'one of two nameless ones, with one newcomer',
    [[unnamed('C')], [], seen(unnamed('A'), unnamed('B'))],
    ['B'],
  ],
  ['not one that is given up', [inGroup('n3'), [], { ...seen(n3), gone: ['n3'] }], []],
  ['nor its place, once it is off the record', [[n1, n2], threeRoutes, { gone: ['n3'] }], []],
  ['nor a place that is given up', [[n1], threeRoutes, { gone: ['main#2'] }], ['main#3']],
  ['nor those of a pattern', [[n1], [], { ...seen(n2, node('pod-1')), gone: ['pod-*'] }], ['n2']],
])('misses %s', (_, given, silent) => {
  expect(rosterOf(...given).silent).toEqual(silent);
});

test('a node that a prefix has given up is not missed under its place later', () => {
  const known = rosterOf([n1, n2], threeRoutes, { ...seen(node('old-1')), gone: ['old-*'] }).nodes;
  expect(rosterOf([n1, n2], threeRoutes, { known, gone: ['old-*'] }).silent).toEqual([]);
});

test('the newest copy counts, with the revocations of the others but not their fence', () => {
  const jwt = (iat: number, revocations: object) =>
    signJwt('account', { sub: id, name: `${iat}`, nats: { revocations } }, operator, iat);
  const jwts = ['', jwt(1, { [leaver]: 7, '*': FENCED_UNTIL }), jwt(2, { [banned]: 8 })];
  const { merged, differ } = copiesIn({ jwts, silent: [], room: 0 }, id, 'main');
  expect([merged?.name, merged?.nats.revocations, differ]).toEqual(['2', { [leaver]: 7, [banned]: 8 }, true]);
});

describe('while a node is down', () => {
  test.each(['full', 'cache'])(
    'a deleted User waits for it, and its %s resolver is then sent the JWT',
    async (type) => {
      const { alpha, account, plan, serve, pass, deletedUser } = world();
      await serve();
      const [before, user] = [alpha.jwts.get(id), deletedUser()];
      alpha.silent.push('n3');
      await serve();
      expect(conditionOf(account, 'Replicated')).toBeUndefined();
      await pass(user, 'remove');
      await serve();
      expect((await plan(user, 'remove')).problems?.[0]?.message).toContain('Node n3');
      expect(conditionOf(account, 'Replicated')?.message).toContain('Node n3');

      alpha.silent.pop();
      if (type === 'full') alpha.stale.set(id, before);
      expect(await pass(user, 'remove')).toEqual({ ran: [], reason: 'NotReady' });
      expect((await serve()).ran[0]).toBe('revokeNatsAccess');
      expect(await pass(user, 'remove')).toEqual({ ran: [] });
      expect(conditionOf(account, 'Replicated')).toBeUndefined();
    },
  );

  test('a deleted Account leaves the other nodes, and keeps its seeds', async () => {
    const { alpha, account, kube, serve, pass } = world();
    await serve();
    const before = alpha.jwts.get(id);
    alpha.silent.push('n3');
    account.metadata.deletionTimestamp = new Date().toISOString();
    await expect(pass(account, 'remove')).rejects.toMatchObject({ reason: 'NodeUnavailable' });
    expect(await pass(account, 'remove')).toEqual({ ran: [], reason: 'NodeUnavailable' });
    expect([alpha.jwts.size, (await kube.list(SECRET)).length]).toEqual([0, 2]);

    alpha.silent.pop();
    alpha.stale.set(id, before);
    await pass(account, 'remove');
    expect([alpha.stale.size, await kube.list(SECRET)]).toEqual([0, []]);
  });

  test('no account is taken over', async () => {
    const { alpha, account, serve } = world();
    account.status = {};
    alpha.silent.push('n3');
    expect(await serve()).toEqual({ ran: [], reason: 'NodeUnavailable' });
  });

  test('a former system does not count as told', async () => {
    const { beta, account, serve } = world();
    beta.jwts.set(id, { sub: id, nats: {} });
    beta.silent.push('n3');
    const { annotations } = account.metadata;
    Object.assign(annotations, {
      [FORMER_SYSTEMS]: 'beta',
      [REVOKED_USERS]: JSON.stringify({ [leaver]: 9 }),
    });
    await expect(serve()).rejects.toMatchObject({ reason: 'NodeUnavailable' });
    expect([beta.jwts.get(id).nats.revocations, annotations[FORMER_SYSTEMS_SYNCED]]).toEqual([
      { [leaver]: 9 },
      undefined,
    ]);
  });
});
