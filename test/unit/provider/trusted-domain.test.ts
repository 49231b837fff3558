import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { verdictsOn } from '../../../cli/plan/verdict.ts';
import { fingerprintOf, objectKey } from '../../../src/api/fingerprint.ts';
import { ADOPT, DELETION_POLICY } from '../../../src/api/kind.ts';
import { INSTANCE, PROVIDER_CONFIG, TRUSTED_DOMAIN, observedId } from '../../../src/api/provider/kinds.ts';
import { RECORD_FORMAT } from '../../../src/api/record.ts';
import { RECORD } from '../../../src/api/run.ts';
import { blockedBy, mergeFindings, orBlocked } from '../../../src/plan/plan.ts';
import { claimantsOf, domainOf, givenUpBy, nextOwnerOf } from '../../../src/plan/provider/domain-owners.ts';
import { configMissing } from '../../../src/plan/provider/config-use.ts';
import { madeDomains } from '../../../src/plan/provider/ownership.ts';
import { lookupOf, resolveInstance } from '../../../src/plan/provider/references.ts';
import { planTrustedDomain } from '../../../src/plan/provider/trusted-domain.ts';
import { SEED } from '../../faults/support/seed.ts';

const domainWith = (forProvider: object, metadata = {}): any => ({
  metadata: { name: 'login', namespace: 'home', ...metadata },
  spec: { forProvider, managementPolicies: ['*'] },
});
const always = { resolve: 'Always', resolution: 'Required' };
const optional = { resolution: 'Optional' };

function instance(
  name: string,
  { ready = 'True', synced = 'True', seen = 1, id = `id-${name}`, ...metadata }: any = {},
): any {
  const conditions = [
    { type: 'Ready', status: ready },
    { type: 'Synced', status: synced, observedGeneration: seen },
  ];
  return { metadata: { name, generation: 1, ...metadata }, status: { conditions, atProvider: { id } } };
}

describe('an observation', () => {
  test('counts when it is ready, synced and current', () => expect(observedId(instance('a'))).toBe('id-a'));

  test.each([
    ['is missing', undefined],
    ['has no status', { metadata: { generation: 1 } }],
    ['is not ready', instance('a', { ready: 'False' })],
    ['keeps an old Ready but is not synced', instance('a', { synced: 'False' })],
    ['is of an older generation', instance('a', { generation: 2 })],
    ['is being deleted', instance('a', { deletionTimestamp: '2026-01-01T00:00:00Z' })],
    ['has no ID', instance('a', { id: '' })],
  ])('does not count when it %s', (_, object) => expect(observedId(object)).toBeUndefined());
});

describe('which Instance is looked for', () => {
  test.each<[string, any, any]>([
    ['none without a reference', {}, undefined],
    [
      'none when an ID is there',
      { instanceId: '1', instanceIdRef: { name: 'a' }, instanceIdSelector: {} },
      undefined,
    ],
    ['by name, at home', { instanceIdRef: { name: 'a' } }, { name: 'a', namespace: 'home' }],
    ['by name, elsewhere', { instanceIdRef: { name: 'a', namespace: 'far' } }, { namespace: 'far' }],
    [
      'by name over an ID, if Always',
      { instanceId: '1', instanceIdRef: { name: 'a', policy: always } },
      { name: 'a' },
    ],
    ['by name before a selector', { instanceIdRef: { name: 'a' }, instanceIdSelector: {} }, { name: 'a' }],
    [
      'by labels, at home',
      { instanceIdSelector: { matchLabels: { a: 'b' } } },
      { matchLabels: { a: 'b' }, namespace: 'home' },
    ],
    [
      'by labels, optionally',
      { instanceIdSelector: { namespace: 'far', policy: optional } },
      { namespace: 'far', policy: optional },
    ],
    [
      'by labels over all else, if Always',
      { instanceId: '1', instanceIdRef: { name: 'a' }, instanceIdSelector: { policy: always } },
      { policy: always },
    ],
  ])('%s', (_, parameters, lookup) =>
    expect({ lookup: lookupOf(domainWith(parameters)) }).toMatchObject({ lookup }),
  );
});

describe('resolving', () => {
  const ownedBy = (uid: string) => ({ ownerReferences: [{ uid, controller: true }] });
  const resolve = (parameters: any, found: any[], metadata = {}) =>
    resolveInstance(domainWith(parameters, metadata), lookupOf(domainWith(parameters))!, found);
  const chosen = (name: string) => ({ instanceId: `id-${name}`, instanceIdRef: { name, namespace: 'home' } });
  const sameController = { instanceIdSelector: { matchControllerRef: true } };

  test.each<[string, any, any[], object]>([
    ['a name gives the ID', { instanceIdRef: { name: 'a' } }, [instance('a')], { instanceId: 'id-a' }],
    [
      'a selector takes the first that counts',
      { instanceIdSelector: {} },
      [instance('a', { ready: 'False' }), instance('b'), instance('c')],
      chosen('b'),
    ],
    [
      'a selector keeps its earlier choice',
      { instanceIdRef: { name: 'b' }, instanceIdSelector: { policy: always } },
      [instance('a'), instance('b')],
      chosen('b'),
    ],
    [
      'matchControllerRef takes a sibling',
      sameController,
      [instance('a', ownedBy('other')), instance('b', ownedBy('ours'))],
      chosen('b'),
    ],
    ['an optional miss fills nothing', { instanceIdRef: { name: 'a', policy: optional } }, [], {}],
  ])('%s', (_, parameters, found, fill) => expect(resolve(parameters, found, ownedBy('ours'))).toEqual(fill));

  test.each<[string, any, any[]]>([
    ['a missing Instance', { instanceIdRef: { name: 'a' } }, []],
    ['one that does not count', { instanceIdRef: { name: 'a' } }, [instance('a', { seen: 0 })]],
    ['a sibling, when neither has a controller', sameController, [instance('a')]],
  ])('waits for %s', (_, parameters, found) => {
    expect(() => resolve(parameters, found)).toThrow(
      expect.objectContaining({ handling: 'wait', reason: 'InstanceNotObserved' }),
    );
  });
});

describe('what a stack in the same files makes', () => {
  const name = { name: 'main', namespace: 'home' };
  const lookUp = (parameters: object) => () => {
    resolveInstance(domainWith(parameters), lookupOf(domainWith(parameters))!, []);
    return {};
  };
  test.each<[string, () => object, any]>([
    ['a ProviderConfig', () => blockedBy(configMissing({ kind: PROVIDER_CONFIG, name })), PROVIDER_CONFIG],
    ['an Instance by name', lookUp({ instanceIdRef: { name: 'main' } }), INSTANCE],
    ['an Instance by selector', lookUp({ instanceIdSelector: {} }), INSTANCE],
  ])('satisfies the reference to %s, and nothing else does', async (_, planner, kind) => {
    const asked = { kind: TRUSTED_DOMAIN, object: domainWith({}), purpose: 'apply', inputs: {} } as const;
    const plan = await orBlocked(planner);
    const errorIf = (made: typeof name) =>
      verdictsOn([
        { ...asked, plan },
        { ...asked, plan: { makes: [objectKey(kind, made)] } },
      ])[0]!.error;
    expect(errorIf(name)).toBeUndefined();
    expect(errorIf({ ...name, namespace: 'far' })).toBe(plan.problems![0]!.message);
  });
});

test('an instance trusts the last TrustedDomain, in lower case', () => {
  const edits = fc.array(fc.constantFrom('a.example', 'A.example', 'b.example'), { minLength: 1 });
  const property = fc.property(edits, (domains) => {
    const object = domainWith({});
    let trusted = ['foreign.example'];
    for (const domain of domains) {
      const wanted = { instanceId: '1', domain: domainOf(domainWith({ domain })) };
      const plan = () =>
        planTrustedDomain(object, { wanted, trusted, givenUp: givenUpBy(object, undefined, wanted) });
      const { steps, afterwards } = plan();
      for (const { verb, args } of steps as any[]) {
        trusted =
          verb === 'create' ? [...trusted, args.domain] : trusted.filter((one) => one !== args.domain);
        expect(new Set(trusted.map((one) => one.toLowerCase())).size).toBe(trusted.length);
      }
      object.status = mergeFindings(afterwards).status;
      expect(plan().steps).toEqual([]);
    }
    expect(trusted).toEqual(['foreign.example', domains.at(-1)!.toLowerCase()]);
  });
  fc.assert(property, { seed: SEED, numRuns: 100 });
});

describe('the plan for 1/new.com', () => {
  function planned({ owned = [], trusted = [], policies = ['*'] }: any) {
    const object = { ...domainWith({}), status: { owned: { domains: owned } } };
    object.spec.managementPolicies = policies;
    const wanted = { instanceId: '1', domain: 'new.com' };
    return orBlocked(() =>
      planTrustedDomain(object, { wanted, trusted, givenUp: givenUpBy(object, undefined, wanted) }),
    );
  }
  const told = (steps: any[] = []) =>
    steps.map(
      ({ verb, args }) => `${verb === 'create' ? 'add' : 'remove'} ${args.instanceId}/${args.domain}`,
    );

  test.each<[string, object, string[]]>([
    ['adds a missing domain', {}, ['add 1/new.com']],
    ['leaves one that is there', { trusted: ['new.com'] }, []],
    ['restores its own', { owned: ['1/new.com'] }, ['add 1/new.com']],
    ['adds before it removes', { owned: ['1/old.com'] }, ['add 1/new.com', 'remove 1/old.com']],
    ['replaces on a change of instance', { owned: ['2/new.com'] }, ['add 1/new.com', 'remove 2/new.com']],
    [
      'finishes an interrupted replacement',
      { owned: ['1/old.com'], trusted: ['new.com'] },
      ['remove 1/old.com'],
    ],
    [
      'removes first when only the case differs',
      { owned: ['1/NEW.com'], trusted: ['NEW.com'] },
      ['remove 1/NEW.com', 'add 1/new.com'],
    ],
    [
      'removes nothing without Delete',
      { owned: ['1/old.com'], policies: ['Observe', 'Create'] },
      ['add 1/new.com'],
    ],
  ])('%s', async (_, seen, steps) => expect(told((await planned(seen)).steps)).toEqual(steps));

  test.each([
    [['Observe', 'Create'], 'remove 1/old.com'],
    [['Observe', 'Delete'], 'add 1/new.com'],
  ])('with %j holds back %s', async (policies, held) => {
    expect(told((await planned({ owned: ['1/old.com'], policies })).heldBack)).toEqual([held]);
  });

  test.each([
    ['NotInZitadel', { policies: ['Observe', 'Delete'], owned: ['1/old.com'] }],
    ['DomainConflict', { trusted: ['NEW.com'] }],
  ])('waits with %s', async (reason, seen) => {
    const { steps, problems } = await planned(seen);
    expect({ steps, problems }).toMatchObject({ steps: undefined, problems: [{ handling: 'wait', reason }] });
  });
});

describe('a domain that others ask for too', () => {
  const failed = { status: 'rejected', reason: new Error('no answer') };
  const answer = (value: boolean) => ({ status: 'fulfilled', value });
  const others = [
    { ...domainWith({}, { name: 'holder' }), status: { atProvider: { id: '1/a.com' } } },
    domainWith({}, { name: 'newcomer' }),
  ];
  const nextOf = (checks: any[], annotations = {}) =>
    nextOwnerOf(domainWith({}, { annotations }), { instanceId: '1', domain: 'a.com' }, { others, checks })
      ?.name;

  test.each<[string, object[], object, string | undefined]>([
    ['passes to one that reaches it', [failed, answer(true)], {}, 'newcomer'],
    ['goes if none does', [answer(false), answer(false)], {}, undefined],
    ['does not wait for one that never had it', [answer(false), failed], {}, undefined],
    ['goes unchecked if its owner says so', [failed, failed], { [DELETION_POLICY]: 'delete' }, undefined],
  ])('%s', (_, checks, annotations, next) => expect(nextOf(checks, annotations)).toBe(next));

  test('is asked for in any case, and never with capitals', () => {
    const neighbour = domainWith({ domain: 'A.com' }, { uid: 'other' });
    const claimed = (domain: string) => claimantsOf(domainWith({}), { instanceId: '1', domain }, [neighbour]);
    expect([claimed('a.com').neighbour, claimed('A.com').neighbour]).toEqual([neighbour, undefined]);
  });

  test('stays while one that has it cannot be checked', () =>
    expect(() => nextOf([failed, answer(false)])).toThrow(
      expect.objectContaining({ reason: 'DomainShared' }),
    ));
});

describe('status.owned, where it is missing,', () => {
  const found = [{ type: 'Owned', status: 'False' }];

  test.each<[string, any, string[] | undefined]>([
    ['is not asked for again once the CRD has dropped it', {}, undefined],
    ['nor for a domain that was found', { conditions: found }, undefined],
    ['is written by the first pass that succeeds', { state: 'Waiting' }, ['1/a.com']],
    ['is written after an edit', { self: 'earlier' }, ['1/a.com']],
    ['is written on adoption', { conditions: found, annotations: { [ADOPT]: 'true' } }, ['1/a.com']],
  ])('%s', (_, { conditions, annotations = {}, ...last }, domains) => {
    const status = { atProvider: { id: '1/a.com' }, conditions };
    const object = { ...domainWith({}, { annotations }), status };
    const self = fingerprintOf(TRUSTED_DOMAIN, object);
    const record = { format: RECORD_FORMAT, state: 'Ready', reason: '', inputs: {}, self, ...last };
    annotations[RECORD] = JSON.stringify(record);
    const wanted = { instanceId: '1', domain: 'a.com' };
    const { afterwards }: any = planTrustedDomain(object, { wanted, trusted: ['a.com'], givenUp: [] });
    expect(afterwards.status.owned?.domains).toEqual(domains);
  });
});

describe('what an object made', () => {
  const spec = { providerConfigRef: { kind: 'ClusterProviderConfig', name: 'admin' } };
  const atProvider = { id: '1/a.com' };
  const elsewhere = { owned: { domains: ['1/a.com'], providerConfig: 'red/own' }, atProvider };

  test.each<[string, object, boolean, string[]]>([
    ["is what Crossplane's provider left in status", { atProvider }, false, ['1/a.com']],
    ['is not what it found', { atProvider, conditions: [{ type: 'Owned', status: 'False' }] }, true, []],
    [
      'includes what it was handed',
      { owned: { domains: [] }, atProvider, handedOver: [{ id: '1/b.com', providerConfig: 'admin' }] },
      false,
      ['1/b.com'],
    ],
    [
      "but not what it was handed on a tenant's own ProviderConfig",
      { owned: { domains: [] }, handedOver: [{ id: '1/b.com', providerConfig: 'red/own' }] },
      false,
      [],
    ],
    [
      'carries over from another ClusterProviderConfig',
      { owned: { domains: ['1/a.com'], providerConfig: 'old' } },
      false,
      ['1/a.com'],
    ],
    ["does not carry over from a tenant's own ProviderConfig", elsewhere, false, []],
    ['unless the namespace is allowed', elsewhere, true, ['1/a.com']],
  ])('%s', (_, status, allowed, made) => {
    const metadata = { namespace: 'red', annotations: { 'crossplane.io/external-name': '1/claimed.com' } };
    expect(madeDomains({ metadata, spec, status } as any, { allowed })).toEqual(made);
  });
});
