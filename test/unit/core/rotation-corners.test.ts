import { describe, expect, test } from '@jest/globals';
import { observeReads } from '../../../activities/core/observe.ts';
import { rotationEffects } from '../../../activities/core/rotation/effects.ts';
import { putSpare } from '../../../activities/core/rotation/spare-secret.ts';
import { SECRET } from '../../../src/api/builtin.ts';
import { refOf } from '../../../src/api/kind.ts';
import { retry, stall } from '../../../src/api/problem.ts';
import { resource, typeOf } from '../../../src/api/resource.ts';
import { ROTATE_AT as AT, ROTATE_EVERY as EVERY, rotationsOf } from '../../../src/api/rotation.ts';
import { NEXT_CHECK_AT, SUPERSEDED } from '../../../src/api/run.ts';
import { requestKeyOf, withEndOfOverlaps, withRotations } from '../../../src/plan/rotation.ts';
import { MemoryKube } from '../../support/memory-kube.ts';

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const NOW = Date.parse('2020-01-01T00:00:00Z');
const at = (ms: number) => new Date(NOW + ms).toISOString();

const kind = { ...resource('test.authloom.io/v1', 'Widget'), module: 'test' };
const TOKEN: any = { name: 'token', noun: 'token', system: 'Zitadel' };

const widget = (annotations = {}, credentials = {}, conditions: object[] = []): any => ({
  apiVersion: 'test.authloom.io/v1',
  kind: 'Widget',
  metadata: { name: 'one', namespace: 'shop', uid: 'uid', creationTimestamp: at(-99 * DAY), annotations },
  spec: {},
  status: { credentials, conditions },
});
const retiring = (untilMs: number) => ({
  retiring: [{ id: 'old', holder: {}, since: at(-HOUR), until: at(untilMs) }],
});
const next = { since: at(-MINUTE), replaces: 'present', holder: {}, overlapMs: HOUR };

describe('the plan', () => {
  const planned = (object: any, seen: object[] = [{}], own: any = {}): any =>
    withRotations(
      { kind, object, now: NOW },
      seen.map((more) => ({ ...TOKEN, inUse: { id: 'present', holder: {} }, ...more })),
      own,
    );
  const failingForLong = [{ type: 'Rotated', status: 'False', lastTransitionTime: at(-DAY) }];
  const retryOf = (plan: any) => plan.steps[0].onFailure.annotations[NEXT_CHECK_AT];
  const unreadable = [{ inUse: retry('Unavailable', 'It is down.').facts }];

  test.each([
    ['a request', widget({ [AT]: 'now' }), at(3 * SECOND), 'Unavailable'],
    [
      'a schedule that is due',
      widget({ [EVERY]: '1d' }, { token: { nextRotationAt: at(0) } }),
      at(3 * SECOND),
      'Unavailable',
    ],
    ['a later one', widget({ [EVERY]: '1d' }, { token: { nextRotationAt: at(HOUR) } }), at(HOUR), undefined],
    [
      'an answered request that was removed',
      widget({}, { token: { request: 'earlier' } }),
      undefined,
      undefined,
    ],
  ])('where the credential cannot be read, keeps the time of %s', (_, object, ...expected) => {
    const { nextCheckAt, now } = planned(object, unreadable);
    expect([nextCheckAt, now.conditions.Rotated?.reason]).toEqual(expected);
  });

  test("writes the end of an overlap although the kind's own step fails", () => {
    const { now } = planned(widget({}, { token: retiring(HOUR) }), [{}], { steps: [{ activity: 'update' }] });
    expect(now.annotations).toEqual({ [NEXT_CHECK_AT]: at(HOUR) });
  });

  test("does not let one credential's failing rotation put off the end of another's overlap", () => {
    const object = widget({ [AT]: 'now;only=token' }, { key: retiring(MINUTE) }, failingForLong);
    expect(retryOf(planned(object, [{}, { name: 'key' }]))).toBe(at(MINUTE));
  });

  test("nor hold up another's rotation", () => {
    const { steps } = planned(widget({ [AT]: 'now' }), [{}, { name: 'key' }]);
    expect(new Set(steps.map(({ part }: any) => part)).size).toBe(2);
  });

  test("tries a revocation again within a minute, and writes the kind's findings meanwhile", () => {
    const object = widget({}, { token: retiring(0) }, failingForLong);
    const plan = planned(object, [{}], { afterwards: { status: { colour: 'red' } } });
    expect([retryOf(plan), plan.now.status]).toEqual([at(MINUTE), { colour: 'red' }]);
  });

  test('after a leak waits for no reader, although the rotation itself is held up', () => {
    const object = widget({ [AT]: 'now;overlap=0' }, { token: retiring(HOUR) });
    const { steps } = planned(object, [{ awaited: 'a pod' }], { problems: [stall('InvalidSpec', '').facts] });
    expect(steps).toMatchObject([{ activity: 'revokeCredential' }]);
  });

  test('keeps the lifetime that was asked for when a rotation starts over', () => {
    const annotations = { [AT]: 'now;days=30' };
    const object = widget(annotations, {
      token: { next: { ...next, request: requestKeyOf(widget(annotations)) } },
    });
    expect(planned(object).steps[0].args.days).toBe(30);
  });

  test.each([
    [undefined, 'is refused'],
    [true, 'may still work'],
  ])('with a predecessor that is unaccounted for (%s), says that it %s', (unaccounted, words) => {
    const { now } = planned(widget({}, { token: { id: 'present', unaccounted } }));
    expect(now.conditions.Rotated.message).toContain(words);
  });

  test('names an old credential that an orphan could not revoke', () => {
    const object = widget({}, { token: retiring(HOUR) });
    const { steps } = withEndOfOverlaps({ kind, object, now: NOW }, [TOKEN], 'orphan', {});
    expect(steps![0]!.onFailure!.events).toMatchObject([
      { reason: 'LeftBehind', message: expect.stringContaining('token old') },
    ]);
  });

  test('says so when a request names no credential', () => {
    expect(planned(widget({ [AT]: 'now;only=tokn' })).now.conditions.Rotated).toMatchObject({
      reason: 'InvalidAnnotation',
      message: expect.stringContaining('one of: token.'),
    });
  });

  test('does not put a schedule off because the same credential was issued anew', () => {
    const object = widget({ [EVERY]: '30d' }, { token: { scheduledAt: at(-31 * DAY) } });
    const { steps } = planned(object, [{ inUse: { id: 'present', holder: {}, issuedAt: at(-HOUR) } }]);
    expect(steps).toMatchObject([{ activity: 'rotateCredential' }]);
  });

  test('rotates once in a period, also if something puts another credential in place', () => {
    const token = { id: 'replaced', issuedAt: at(-MINUTE), scheduledAt: at(-31 * DAY) };
    expect(planned(widget({ [EVERY]: '30d' }, { token })).steps).toEqual([]);
  });

  test.each([
    [false, ['withdrawCredential']],
    [true, ['withdrawCredential', 'uninstall']],
  ])('of a deletion half way through a store, where the credential outlives it: %s', (outlives, expected) => {
    const object = widget({}, { token: { next: { ...next, id: 'new', storing: true } } });
    const own: any = { steps: [{ activity: 'uninstall' }] };
    const { steps = [] } = withEndOfOverlaps(
      { kind, object, now: NOW },
      [{ ...TOKEN, outlives }],
      'remove',
      own,
    );
    expect(steps.map(({ activity }) => activity)).toEqual(expected);
  });
});

/** A widget whose token is 1. `faults` run once each, when the adapter's method of that name has done its work. */
async function setUp(credentials = {}) {
  const kube: any = new MemoryKube();
  const object = await kube.create(kind, widget({}, credentials));
  const world = { inUse: '1', stores: 0, issued: 1, live: new Set(['1']) };
  const faults: Record<string, (() => unknown) | undefined> = {};
  async function fault(name: string) {
    const run = faults[name];
    faults[name] = undefined;
    await run?.();
  }
  const credential = {
    ...TOKEN,
    inUse: async () => (
      await fault('inUse'),
      { id: world.inUse, holder: {}, material: { value: world.inUse } }
    ),
    async issue() {
      const id = String(++world.issued);
      world.live.add(id);
      return { id, material: { value: id } };
    },
    works: async (_: unknown, { material }: any) => world.live.has(material.value),
    async store(_: unknown, { material }: any) {
      await fault('beforeStore');
      world.inUse = material.value;
      await fault('store');
      world.stores++;
    },
    revoke: async (_: unknown, { id }: any) => (world.live.delete(id), fault('revoke')),
  };
  const planners = [{ kind, apply: async () => ({}), credentials: [credential] }];
  const [effects, ref] = [rotationEffects(kube, planners), refOf(object)];
  const args = {
    type: typeOf(kind),
    module: 'test',
    credential: 'token',
    noun: 'token',
    replaces: '1',
    overlapMs: HOUR,
  };
  return {
    ...{ kube, object, world, faults },
    step: (name: string, more = {}) => (effects as any)[`${name}Credential`](ref, { ...args, ...more }),
    async rotate() {
      await effects.issueCredential(ref, args);
      await effects.proveCredential(ref, args);
      await effects.storeCredential(ref, args);
    },
    observe: () => observeReads(kube, planners).observe(typeOf(kind), ref, 'apply'),
    record: async () => rotationsOf(await kube.get(kind, ref)).token,
    loseSpare: () => kube.delete(SECRET, { namespace: 'shop', name: `authloom-rotation-${ref.uid}` }),
  };
}

const lost = () => Promise.reject(new Error('lost'));

describe('the steps', () => {
  test('never store one whose withdrawal has begun', async () => {
    const { world, faults, step, rotate, record } = await setUp();
    Object.assign(faults, { beforeStore: lost, revoke: lost });
    await expect(rotate()).rejects.toThrow('lost');
    await expect(step('withdraw')).rejects.toThrow('lost');

    await rotate();
    await step('revoke', { id: '1' });
    expect([world.inUse, [...world.live], (await record())?.id]).toEqual(['3', ['3'], '3']);
  });

  test.each([
    ['a later run', 'store', {}, ['1', '2']],
    ['a deletion', 'withdraw', { forGood: true }, ['2']],
  ])('let %s finish a store whose spare Secret has gone', async (_, name, more, live) => {
    const { world, faults, step, rotate, record, loseSpare } = await setUp();
    faults.store = lost;
    await expect(rotate()).rejects.toThrow('lost');
    await loseSpare();

    await step(name, more);
    expect([world.stores, [...world.live], (await record())?.next]).toEqual([1, live, undefined]);
  });

  test("of a terminated run do not write over the next run's record", async () => {
    const { world, faults, step, rotate, record } = await setUp();
    await step('issue');
    faults.beforeStore = async () => {
      await rotate();
      await step('revoke', { id: '1' });
    };
    await expect(step('store')).rejects.toMatchObject({ reason: SUPERSEDED });
    expect([world.inUse, (await record())?.retiring]).toEqual(['2', undefined]);
  });

  test('do not store what someone has put into the spare Secret', async () => {
    const { kube, object, world, step, rotate } = await setUp();
    world.live.add('theirs');
    await step('issue');
    await putSpare(
      kube,
      object,
      { credential: 'token', id: '2' },
      { id: '2', holder: {}, material: { value: 'theirs' } },
    );

    await rotate();
    expect([world.inUse, [...world.live]]).toEqual(['3', ['1', 'theirs', '3']]);
  });

  test('revoke what is due during a stream of edits', async () => {
    const { kube, observe } = await setUp({ token: retiring(0) });
    await kube.patch(kind, widget().metadata, { spec: { colour: 'red' } });
    expect((await observe()).steps).toMatchObject([{ activity: 'revokeCredential' }]);
  });

  test('and if the adapter breaks on reading the one in use', async () => {
    const { faults, observe } = await setUp({ token: retiring(0) });
    faults.inUse = lost;
    expect((await observe()).steps).toMatchObject([{ activity: 'revokeCredential' }]);
  });
});
