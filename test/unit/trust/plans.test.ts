import { describe, expect, test } from '@jest/globals';
import { retry, stall, wait } from '../../../src/api/problem.ts';
import { needsUs } from '../../../src/api/kind.ts';
import { CONTROL_PLANE, RETRY_AT, TRUSTED } from '../../../src/api/trust/kinds.ts';
import { planTrust, waitForRetry } from '../../../src/plan/trust/control-plane.ts';
import { planIsolation } from '../../../src/plan/trust/failed-reload.ts';
import { followReload, planPublication, planWrite } from '../../../src/plan/trust/publication.ts';
import { requireListed, requireOwnership } from '../../../src/plan/trust/routes.ts';
import { planFailure, renewalCause } from '../../../src/plan/trust/registration.ts';
import { judgeUnloading, planRevocation } from '../../../src/plan/trust/revocation.ts';

const now = Date.parse('2030-01-01T12:00:00Z');
const ago = (seconds: number) => new Date(now - seconds * 1000).toISOString();
const [ID, URL, HOUR_MS] = ['controlplane-1', 'https://a.example', 3_600_000];
const owner = { source: 'controlplane', uid: '1', namespace: 'ws', name: 'plane' };

const recordWith = (check: object | null = {}, { state = 'Loaded', withdrawn = false } = {}): any => ({
  metadata: { name: ID, generation: 1 },
  spec: { owner, issuerURL: URL, keys: 'k', withdrawn },
  status: {
    state,
    observedGeneration: 1,
    check: check && { confirmedBy: 'Token', basis: 'b', verifiedAt: ago(60), ...check },
  },
});
const held = { ours: new Map([[ID, URL]]), foreign: [], holds: () => true };
const empty = { ours: new Map(), foreign: [], holds: () => false };
const planeWith = (type?: string, status = {}, annotations = {}): any => ({
  metadata: { ...owner, annotations },
  status: { conditions: type ? [{ type }] : [], ...status },
});
const [down, busy] = [wait('IssuerNotReachable', 'Down.', 300_000), wait('WorkerBusy', 'Busy.', 5000)];

describe('a ControlPlane', () => {
  const shown = planeWith('OIDCIssuerTrusted', { oidcIssuer: {} });
  const [record, issuer] = [recordWith(), { issuerURL: URL, keys: 'k' }];

  test.each<[string, any, object, string[], string?]>([
    ['that is new is granted', planeWith(), { issuer }, ['grantTrust']],
    ['also where the plan got no turn', planeWith(), { failure: busy }, ['grantTrust']],
    ['but not where its issuer is down', planeWith(), { failure: down }, [], 'IssuerNotReachable'],
    ['whose grant was cut short is granted', planeWith(), { record: recordWith(null) }, ['grantTrust']],
    ['that is trusted needs nothing', shown, { record, issuer }, []],
    ['whose issuer is down is checked', shown, { record, failure: down }, ['grantTrust!']],
    ['that got no turn waits', shown, { record, failure: busy }, [], 'WorkerBusy'],
    [
      'with new keys follows them first',
      shown,
      { record, issuer: { ...issuer, keys: 'new' } },
      ['followIssuerKeys!', 'grantTrust!'],
    ],
    ['has its CRD patched', shown, { record, field: 'patchable' }, ['patchControlPlaneCrd']],
    ['reads a lost prefix back', planeWith('OIDCIssuerTrusted'), { record }, [], 'PrefixNotPublished'],
    ['unless the CRD drops it', planeWith('OIDCIssuerTrusted'), { record, field: 'pruned' }, []],
  ])('%s', (...[_case, object, seen, steps, problem]) => {
    const common = { held, field: 'kept', grant: { basis: 'b' }, recheckMs: HOUR_MS, now };
    const plan = planTrust(object, { ...common, ...seen } as any);
    expect(plan.steps?.map(({ activity, revokes }) => activity + (revokes ? '!' : ''))).toEqual(steps);
    expect(plan.problems?.[0]?.reason).toBe(problem);
  });

  const planWith = (object: any, seen: object) =>
    planTrust(object, { held, record, grant: { basis: 'b' }, recheckMs: HOUR_MS, now, ...seen } as any);

  test('hands the new keys to their step, which then needs no call of its own', () => {
    const rotated = { ...issuer, keys: 'new', keySet: [{ kty: 'EC' }] };
    expect(planWith(shown, { issuer: rotated }).steps?.[0].args).toMatchObject({ ...rotated, owner });
  });

  test.each([
    ['kept', true, ['retry']],
    ['unknown', true, []],
    ['pruned', false, []],
  ])(
    'that lost its prefix, where the field is %s, writes it: %s, and backs off: %j',
    (field, writes, handlings) => {
      const plan = planWith(planeWith('OIDCIssuerTrusted'), { field });
      expect(plan.now?.status?.oidcIssuer).toEqual(writes ? { prefix: 'controlplane:1:' } : undefined);
      expect(plan.problems?.map(({ handling }) => handling)).toEqual(handlings);
    },
  );

  test.each<[string, string, number, object, boolean]>([
    ['after a failure', 'OIDCIssuerNotTrusted', 20, { held: empty }, true],
    ['not for longer than any pause', 'OIDCIssuerNotTrusted', 601, { held: empty }, false],
    ['not while it is trusted', 'OIDCIssuerTrusted', 20, { held: empty }, false],
    ['nor with its entry in place', 'OIDCIssuerNotTrusted', 20, { held, record }, false],
  ])('pauses %s', (_case, type, seconds, seen, pauses) => {
    const object = planeWith(type, {}, { [RETRY_AT]: ago(-seconds) });
    expect(waitForRetry(object, { now, ...seen } as any) !== undefined).toBe(pauses);
  });

  test.each<[string, object, boolean]>([
    ['its record', { record, held: empty }, true],
    ['an entry whose record was deleted', { held }, true],
    ['nothing where the back end cannot be read', {}, false],
  ])('revokes %s', (_case, seen, revokes) => {
    const step = { activity: 'revokeTrust', revokes: true, changes: [{ field: 'issuer', from: URL }] };
    expect(planRevocation(shown, seen, { waits: true }).steps).toMatchObject(revokes ? [step] : []);
  });
});

describe('an annotation that grants nothing', () => {
  const started = { phase: 'Ready', observedGeneration: 1 };
  const withValue = (value?: string, status: object = started) =>
    planeWith(undefined, status, { [TRUSTED]: value });

  test.each(['True', 'yes', '', 'true ', 'x'.repeat(5000)])(
    'says so once, and until it goes: case %#',
    (value) => {
      expect(needsUs(CONTROL_PLANE, withValue(value))).toBe(true);
      const { steps, afterwards } = planRevocation(withValue(value), {}, { waits: true });
      const shown = { type: 'OIDCIssuerNotTrusted', ...afterwards!.conditions!.OIDCIssuerNotTrusted };
      expect([steps, shown]).toMatchObject([[], { status: 'True', reason: 'InvalidAnnotation' }]);
      const needs = (later?: string) =>
        needsUs(CONTROL_PLANE, withValue(later, { ...started, conditions: [shown] }));
      expect([value, 'TRUE', 'false', undefined].map(needs)).toEqual([false, true, true, true]);
    },
  );

  test('is passed over if it is false, or no status can be written yet', () => {
    const planes = [withValue('false'), withValue('True', {})];
    expect(planes.map((plane) => needsUs(CONTROL_PLANE, plane))).toEqual([false, false]);
  });
});

describe('an issuer', () => {
  const [key, other] = [
    { kty: 'EC', x: 'a' },
    { kty: 'EC', x: 'b' },
  ];
  const passes = (check: () => void) => {
    try {
      check();
      return true;
    } catch (error) {
      expect(error).toMatchObject({ reason: 'IssuerInvalid' });
      return false;
    }
  };

  test.each<[any, boolean]>([
    [{ signed: true }, true],
    [{ signed: false }, false],
    [{ keys: [other, { ...key, kid: 'renamed' }] }, true],
    [{ keys: [other] }, false],
    [{}, true],
  ])('with the proof %j is owned: %s', (proof, owned) =>
    expect(passes(() => requireOwnership({ issuerURL: URL, keySet: [key] } as any, proof))).toBe(owned),
  );

  test.each<[any, boolean]>([
    [{ server: `${URL}/` }, true],
    [{ server: 'https://b.example' }, false],
    [{ server: URL, tls: { servername: 'b.example' } }, false],
  ])('named by a Secret with %j counts without a token: %s', (connection, counts) =>
    expect(passes(() => requireListed(planeWith('', { endpoints: [{ url: URL }] }), URL, connection))).toBe(
      counts,
    ),
  );

  test.each<[string, string, (string | undefined)[], boolean, string]>([
    ['while the server runs the old file', 'Loaded', ['with'], false, 'no'],
    ['once it runs the new one', 'Loaded', ['with', 'without'], false, 'yes'],
    ['where it does not tell', 'Written', [undefined], false, 'yes'],
    ['while it may be loading the grant', 'Written', ['without', 'without'], false, 'seemingly'],
    ['once it is past the grant', 'Written', ['without', 'with', 'without'], false, 'yes'],
    ['where the grant has no keys left', 'Written', ['without'], true, 'yes'],
  ])('is unloaded %s', (_case, state, hashes, mirrored, verdict) => {
    const looks: any[] = hashes.map((hash) => ({ hash: 'without', mirrored, running: hash && { hash } }));
    expect(judgeUnloading(looks, recordWith({}, { state }))).toBe(verdict);
  });
});

describe('established trust', () => {
  test.each<[object, object, string | undefined]>([
    [{}, {}, undefined],
    [{ held: { ...held, holds: () => false } }, {}, 'its registration is not in effect'],
    [{ state: 'LeftOut' }, {}, 'its registration is not in effect'],
    [{ state: 'Written' }, {}, undefined],
    [{}, { failingSince: ago(1) }, 'its last check failed'],
    [{ keys: 'new' }, {}, 'its keys have changed'],
    [{ keys: 'new' }, { keysChangedAt: ago(5) }, undefined],
    [{}, { basis: 'old' }, 'its ControlPlane has changed'],
    [{}, { verifiedAt: ago(3601) }, 'its regular check is due'],
  ])('with %j %j is renewed because: %s', (seen: any, check, cause) => {
    const look = { now, basis: 'b', recheckMs: HOUR_MS, keys: seen.keys ?? 'k' };
    expect(renewalCause(recordWith(check, seen), seen.held ?? held, look)).toBe(cause);
  });

  const after = (failure: any, record: any) =>
    planFailure(failure.facts, { record, held, graceMs: HOUR_MS, now });

  test('starts its grace period with a server that is down, and looks again by its end', () => {
    expect(after(down, recordWith())).toMatchObject({ failingSince: ago(0), problem: { pollMs: 300_000 } });
    const late = after(down, recordWith({ failingSince: ago(3599) }));
    expect(late).toMatchObject({ failingSince: undefined, problem: { pollMs: 1000 } });
    expect(late.findings.conditions?.OIDCIssuerTrusted?.message).toContain(`Trust ends at ${ago(-1)}`);
    expect(after(down, recordWith({ failingSince: ago(3600) })).withdrawal).toBeDefined();
  });

  test.each([
    'WorkerBusy',
    'AccessNotGranted',
    'KubernetesUnavailable',
    'StepInterrupted',
    'RegistrarMissing',
  ])('is not ended by %s', (reason) => {
    const failure = wait(reason, 'Why.');
    expect(after(failure, recordWith()).failingSince).toBeUndefined();
    expect(after(failure, recordWith({ failingSince: ago(9999) })).withdrawal).toBeUndefined();
    expect(after(failure, undefined).findings.conditions?.OIDCIssuerNotTrusted).toEqual({
      status: 'True',
      reason: 'Pending',
      message: 'Why.',
    });
  });

  test('is checked again after any failure, and a first grant is withdrawn', () => {
    expect(after(stall('Rejected', 'Why.'), recordWith()).problem.handling).toBe('retry');
    expect(after(retry('StepInterrupted', 'Why.'), recordWith(null)).withdrawal).toBeDefined();
  });
});

describe('the publisher', () => {
  const mirror = { url: 'https://mirror.example' };
  const seenWith = (progress: object, records: any[] = [], contents: object = empty, fits = true): any => ({
    backend: { title: 'the file', lagMs: 0 },
    records,
    contents: { ...contents, file: { hash: 'new', progress, isInStep: () => true, fits: () => fits } },
    limits: { capacity: 64, perNamespace: 64, foreign: [], reserved: [] },
    now,
  });
  const running = (hash: string) => ({ replica: 'r', hash, failures: 1 });
  const [reload, failed] = [{ since: ago(5) }, { since: ago(90), failedAt: ago(30) }];
  const newcomer = recordWith(null, { state: '' });

  test.each<[string, any, string, string[], boolean]>([
    ['follows a recorded reload', seenWith({ reload }), 'old', [], true],
    ['until the server has the file', seenWith({ reload }), 'new', [], false],
    ['or has shown nothing for minutes', seenWith({ reload: { since: ago(200) } }), 'old', [], false],
    ['follows a write of which only the time is known', seenWith({ writtenAt: ago(0) }), 'old', [], true],
    ["but not someone else's edit", seenWith({}), 'old', [], false],
    ['looks for the cause of a failure', seenWith({ reload: failed }), 'old', ['isolateIssuers'], false],
    ['adds an issuer', seenWith({ mirror }, [newcomer]), 'new', ['writeIssuers'], false],
    [
      'after a probe, without the mirror',
      seenWith({}, [newcomer]),
      'new',
      ['probeIssuers', 'writeIssuers'],
      false,
    ],
    ['but not during a reload', seenWith({ mirror, reload }, [newcomer]), 'old', [], true],
    ['removes one even then', seenWith({ reload: failed }, [], held), 'old', ['writeIssuers'], false],
  ])('%s', (_case, seen, hash, activities, waits) => {
    const { steps, pollMs } = planPublication(seen, followReload(seen, running(hash)));
    expect([steps.map(({ activity }) => activity), pollMs !== undefined]).toEqual([activities, waits]);
  });

  test('notes the reload with the write, and gives up a trial that does not fit', () => {
    expect(planWrite(seenWith({}, [], held), false, running('new'))).toMatchObject({
      progress: { writtenAt: ago(0), reload: { since: ago(0) } },
      entries: [],
    });
    expect(planWrite(seenWith({ trial: mirror }, [], held, false), false)).toEqual({
      progress: { failure: expect.objectContaining({ ...mirror, certain: true }) },
    });
  });

  test.each<[string, object, object, object]>([
    [
      'a foreign issuer',
      {},
      { silent: { issuerURL: 'https://staff.example' } },
      { marks: [], obstacle: expect.stringContaining('staff') },
    ],
    ['the mirror', { mirror }, { wanted: mirror }, { marks: [], progress: { failure: mirror } }],
    ['the only issuer', {}, {}, { marks: [{ state: 'LeftOut', blocksReload: true }] }],
  ])('blames a failed reload on %s, once, and waits for the next', (_case, progress, facts, expected) => {
    const plan = planIsolation(seenWith({ ...progress, reload: failed }, [recordWith()], held), facts);
    expect(plan).toMatchObject(expected as any);
    expect(plan.progress.reload).toEqual({ since: ago(0) });
    const again = planIsolation(seenWith(plan.progress, [recordWith()], held), facts);
    expect(again).toEqual({ progress: plan.progress, marks: [] });
  });
});
