import { expect, test } from '@jest/globals';
import { pathOf } from '../../../src/api/resource.ts';
import { awaitUsers, configsToRelease } from '../../../src/plan/authstack/users.ts';
import { merge } from '../../../src/plan/authstack/values.ts';
import { installed } from './installed.ts';
import { problemOf, type World } from './support.ts';

const deleted = { metadata: { deletionTimestamp: '2030-01-02T00:00:00Z' } };
const SHARED = 'https://gateway.example.com';
const spec = {
  instanceDiscovery: { enabled: true, providerConfigRef: { kind: 'ProviderConfig', name: 'admin' } },
};

const project = (providerConfig: string, zitadel: object = {}, ...changes: object[]): any =>
  merge(
    {
      kind: 'Project',
      metadata: { name: 'p', namespace: 'team' },
      spec: { managementPolicies: ['*'] },
      status: {
        atProvider: { id: '1' },
        zitadel: { providerConfig, instanceId: '7', url: SHARED, ...zitadel },
      },
    },
    ...(changes as any[]),
  );
const own = project('platform/admin');

function afterDeletion(seconds: number, managed: any[], world: World = {}) {
  const seen = installed({ ...deleted, spec }, world);
  return {
    ...seen,
    now: Date.parse(deleted.metadata.deletionTimestamp) + seconds * 1000,
    managed: () => managed,
  };
}

test.each<[string, number, any[], boolean]>([
  ['nothing', 0, [], false],
  ['a resource that may yet be deleted', 7, [own], true],
  ['a resource that was not deleted with it', 8, [own], false],
  ['a deleted resource', 119, [project('platform/admin', {}, deleted)], true],
  ['a clean-up that has had its time', 120, [project('platform/admin', {}, deleted)], false],
  ["a team's deleted resource", 60, [own, project('team', {}, deleted)], true],
  ['one that dials its domain', 60, [project('team', { url: 'https://auth.example.com' }, deleted)], true],
  [
    'one that dials its Service',
    60,
    [project('team', { url: 'http://identity-zitadel.zitadel.svc:8080' }, deleted)],
    true,
  ],
  [
    'one of another instance behind its gateway',
    60,
    [own, project('team', { instanceId: '8' }, deleted)],
    false,
  ],
  [
    'one in a copy of its database',
    60,
    [own, project('team', { url: 'https://copy.example.com' }, deleted)],
    false,
  ],
  [
    'one that only observes',
    60,
    [project('platform/admin', {}, deleted, { spec: { managementPolicies: ['Observe'] } })],
    false,
  ],
  [
    "one that Crossplane's provider serves",
    60,
    [
      {
        ...own,
        metadata: { name: 'p', namespace: 'platform', ...deleted.metadata },
        spec: { ...own.spec, ...spec.instanceDiscovery },
        status: { atProvider: { id: '1' } },
      },
    ],
    true,
  ],
])('with %s, %i s after its deletion', (_what, seconds, managed, waits) => {
  expect(problemOf(() => awaitUsers(afterDeletion(seconds, managed)))?.split(':')[0]).toBe(
    waits ? 'wait InUse' : undefined,
  );
});

test('only deleted ProviderConfigs that lead nowhere else are told that Zitadel is gone, and its own last', () => {
  const world = {
    'ProviderConfig platform/admin': deleted,
    'ClusterProviderConfig team': deleted,
    'ProviderConfig team/own': deleted,
    'ClusterProviderConfig staying': {},
    'ClusterProviderConfig moved': deleted,
    'ClusterProviderConfig other': deleted,
  };
  const managed = [
    own,
    ...['team', 'team/own', 'staying', 'moved'].map((path) => project(path)),
    ...['moved', 'other'].map((path) => project(path, { instanceId: '8' })),
  ];
  expect(configsToRelease(afterDeletion(120, managed, world)).map(pathOf)).toEqual([
    'team',
    'team/own',
    'platform/admin',
  ]);
});
