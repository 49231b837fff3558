import { describe, expect, test } from '@jest/globals';
import { observedId } from '../../../src/api/provider/kinds.ts';
import { madeDomains } from '../../../src/plan/provider/ownership.ts';
import { lookupOf, planTrustedDomain, resolveInstance } from '../../../src/plan/provider/trusted-domain.ts';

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
  test.each<[string, any, object]>([
    ['none without a reference', {}, { by: 'none' }],
    [
      'none when an ID is there',
      { instanceId: '1', instanceIdRef: { name: 'a' }, instanceIdSelector: {} },
      { by: 'none' },
    ],
    [
      'by name, at home',
      { instanceIdRef: { name: 'a' } },
      { by: 'name', name: 'a', namespace: 'home', optional: false },
    ],
    ['by name, elsewhere', { instanceIdRef: { name: 'a', namespace: 'far' } }, { namespace: 'far' }],
    [
      'by name over an ID, if Always',
      { instanceId: '1', instanceIdRef: { name: 'a', policy: always } },
      { by: 'name' },
    ],
    ['by name before a selector', { instanceIdRef: { name: 'a' }, instanceIdSelector: {} }, { by: 'name' }],
    [
      'by labels, at home',
      { instanceIdSelector: { matchLabels: { a: 'b' } } },
      { by: 'labels', labels: { a: 'b' }, namespace: 'home' },
    ],
    [
      'by labels, optionally',
      { instanceIdSelector: { namespace: 'far', policy: optional } },
      { namespace: 'far', optional: true },
    ],
    [
      'by labels over all else, if Always',
      { instanceId: '1', instanceIdRef: { name: 'a' }, instanceIdSelector: { policy: always } },
      { by: 'labels' },
    ],
  ])('%s', (_, parameters, lookup) => expect(lookupOf(parameters, 'home')).toMatchObject(lookup as any));
});

describe('resolving', () => {
  const ownedBy = (uid: string) => ({ ownerReferences: [{ uid, controller: true }] });
  const resolve = (parameters: any, found: any[], metadata = {}) =>
    resolveInstance({ metadata } as any, parameters, lookupOf(parameters, 'home') as any, found);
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

describe('the plan for 1/new.com', () => {
  const domainOf = (name: string) => ({ instanceId: name.split('/')[0], domain: name.split('/')[1] });
  const plan = ({ owned = [], trusted = [], policies = ['*'] }: any) =>
    planTrustedDomain({ wanted: domainOf('1/new.com'), owned: owned.map(domainOf), trusted, policies }).map(
      ({ action, instanceId, domain }) => `${action} ${instanceId}/${domain}`,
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
  ])('%s', (_, seen, steps) => expect(plan(seen)).toEqual(steps));

  test.each([
    ['NotInZitadel', { policies: ['Observe', 'Delete'], owned: ['1/old.com'] }],
    ['DomainConflict', { trusted: ['NEW.com'] }],
  ])('waits with %s', (reason, seen) => {
    expect(() => plan(seen)).toThrow(expect.objectContaining({ handling: 'wait', reason }));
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
