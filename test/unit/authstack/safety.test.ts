import { describe, expect, test } from '@jest/globals';
import { canonical } from '../../../src/api/fingerprint.ts';
import { CLUSTER_PROVIDER_CONFIG } from '../../../src/api/provider/kinds.ts';
import { consentAnnotations } from '../../../src/plan/authstack/credentials.ts';
import { addressIn, keepsAddress } from '../../../src/plan/authstack/dsn.ts';
import { holdsDatabase } from '../../../src/plan/authstack/keep-database.ts';
import { checkUpgradeOnlyAdds, ownershipOf, ownsChild } from '../../../src/plan/authstack/ownership.ts';
import { permissionOf, reachOf } from '../../../src/plan/authstack/permission.ts';
import {
  withAdminPassword,
  withImageCheck,
  withoutSafeguards,
} from '../../../src/plan/authstack/safeguards.ts';
import { claimsOf, newClaimsOf } from '../../../src/plan/authstack/claims.ts';
import { helmValues, merge, valueAt } from '../../../src/plan/authstack/values.ts';
import { refusalOf } from '../../../src/plan/consent.ts';
import { problemOf, stackWith } from './support.ts';

const [EARLIER, CREATED, LATER] = ['2030-01-01T00:00:00Z', '2030-01-02T00:00:00Z', '2030-01-03T00:00:00Z'];
const RELEASE = 'zitadel/identity-zitadel';
const objectWith = (changes: object): any =>
  merge(
    {
      metadata: { name: 'identity', namespace: 'platform', generation: 3, creationTimestamp: CREATED },
      spec: stackWith({ database: { external: undefined, embedded: { storage: {} } } }).spec,
    },
    changes as any,
  );
const served = { site: {}, observedGeneration: 3 };
const synced = { conditions: [{ type: 'Synced', status: 'True', observedGeneration: 3 }] };
const adopting = { metadata: { annotations: { 'authloom.io/adopt': 'true' } } };

test.each<[string, object, object, string]>([
  ['a new stack', {}, {}, 'Refused'],
  ['the label', {}, { label: 'true' }, 'Allowed'],
  ['the list', {}, { listed: ['platform'] }, 'Allowed'],
  ['the label beside another list', {}, { listed: ['other'], label: 'true' }, 'Allowed'],
  ['a stack that was served', { status: served }, {}, 'Inherited'],
  ["Crossplane's status", { status: synced }, {}, 'Inherited'],
  [
    'one deleted since',
    { status: served, metadata: { generation: 4, deletionTimestamp: LATER } },
    {},
    'Inherited',
  ],
  ['one edited since', { status: served, metadata: { generation: 4 } }, {}, 'Refused'],
  ['one that the list leaves out', { status: served }, { listed: ['other'] }, 'Refused'],
  ['one whose label says no', { status: served }, { label: 'false' }, 'Refused'],
  ['one that has lost the label', { status: { ...served, ...synced, permission: 'Allowed' } }, {}, 'Refused'],
  ['one that was only ever refused', { status: { observedGeneration: 3 } }, {}, 'Refused'],
])('permission for %s', (_what, changes, grants, permission) => {
  expect(permissionOf(objectWith(changes), grants)).toBe(permission);
});

test.each<[object, boolean]>([
  [{ version: '9.35.0', deleteData: true, labels: { team: 'a' }, chartValues: { replicaCount: 2 } }, true],
  [{ namespace: 'other' }, false],
  [{ domain: 'other.example.com' }, false],
  [{ labels: { 'authloom.io/stacks': 'true' } }, false],
  [{ chartValues: { replicaCount: 'two' } }, false],
  [{ overrideAllValues: { replicaCount: 2 } }, false],
  [{ externalSecrets: { enabled: true, secretPath: 'other' } }, false],
])('an inherited stack may take the edit %j: %s', (spec, harmless) => {
  expect(canonical(reachOf(objectWith({ spec }))) === canonical(reachOf(objectWith({})))).toBe(harmless);
});

describe('the claims to check', () => {
  const [stack, pushing] = [
    stackWith(),
    stackWith({ externalSecrets: { pushCredentials: { enabled: true } } }),
  ];
  const released = [
    'release zitadel/identity-zitadel',
    'Secret zitadel/iam-admin',
    'Secret zitadel/iam-admin-pat',
    'Secret zitadel/login-client',
  ].map((claim) => `the ${claim} in cluster c`);
  const path = expect.stringContaining('push/prod/zitadel-credentials');

  test('are none for what the released worker served', () => {
    expect(newClaimsOf(stack, 'c', released)).toEqual([]);
  });
  test('include a path that the released worker refused', () => {
    expect(newClaimsOf(pushing, 'c', released)).toContainEqual(path);
  });
  test('are all for a new stack, and what an edit adds for any other', () => {
    expect(newClaimsOf(stack, 'c')).toEqual(claimsOf(stack, 'c'));
    const providerConfigRef = { name: 'admin', kind: 'ClusterProviderConfig' };
    const building = stackWith({
      providerConfig: { create: true },
      instanceDiscovery: { providerConfigRef },
    });
    expect(newClaimsOf(building, 'c', claimsOf(stack, 'c'))).toEqual(['the ClusterProviderConfig admin']);
  });
});

test('a refusal names the stack whose list its ClusterProviderConfig carries', () => {
  const providerConfigRef = { name: 'admin', kind: 'ClusterProviderConfig' };
  const stack = stackWith({ providerConfig: { create: true }, instanceDiscovery: { providerConfigRef } });
  const shared = { name: 'admin', annotations: consentAnnotations({ ...stack, allowedNamespaces: 'mail' }) };
  const user = objectWith({ metadata: { namespace: 'team' } });
  expect(refusalOf({ user, type: CLUSTER_PROVIDER_CONFIG, shared, served: false }).message).toContain(
    'kubectl annotate --overwrite -n platform authstack identity authloom.io/allowed-namespaces=mail,team',
  );
});

describe('ownership', () => {
  const revision = (startedAt: string, values = {}): any => ({
    status: 'deployed',
    startedAt,
    labels: { 'hops.ops.com.ai/authstack': 'identity' },
    chart: { version: '9.34.1' },
    values,
  });

  test.each<[string, object, string, boolean]>([
    ['on record', { status: { ownedRelease: RELEASE } }, EARLIER, true],
    ['that was found', { status: { ownedRelease: '', installed: true } }, EARLIER, false],
    ['that is adopted', { ...adopting, status: { ownedRelease: '' } }, EARLIER, true],
    ['installed before there was a record', { status: { installed: true } }, EARLIER, true],
    ['begun before there was a record', { status: served }, LATER, true],
    ['found before there was a record', { status: served }, EARLIER, false],
  ])('of a release %s', (_what, changes, startedAt, owns) => {
    const object = merge(objectWith(changes), { spec: { deleteData: true } }) as any;
    expect(ownershipOf(object, RELEASE, [revision(startedAt)])).toMatchObject({
      release: owns,
      dropsData: owns,
    });
  });

  const installed = { status: { ownedRelease: RELEASE, installed: true } };
  test.each<[string, object, string, string, boolean]>([
    ['it made', {}, 'true', LATER, true],
    ["of a predecessor's", { status: { ownedRelease: RELEASE } }, 'true', EARLIER, false],
    ["of a predecessor's that it has served", installed, 'true', EARLIER, true],
    [
      "of a predecessor's that it has no use for",
      { ...installed, spec: { database: { embedded: undefined } } },
      'true',
      EARLIER,
      false,
    ],
    ["of Crossplane's", installed, 'false', EARLIER, false],
    ["of Crossplane's that it adopts", adopting, 'false', EARLIER, true],
  ])('of a database %s', (_what, changes, made, creationTimestamp, owns) => {
    const child: any = { metadata: { creationTimestamp, annotations: { 'authloom.io/made': made } } };
    expect(ownsChild(ownershipOf(objectWith(changes), RELEASE, []), 'database', child)).toBe(owns);
  });

  test.each<[string, object, string | undefined]>([
    ['nothing', {}, undefined],
    [
      "Crossplane's place for the admin",
      { zitadel: { configmapConfig: { FirstInstance: { Machine: { a: 1 } } } } },
      undefined,
    ],
    ['fewer variables', { env: [] }, undefined],
    ['another variable', { env: [{ name: 'A', value: 'secret' }] }, 'take away: env.'],
    ['a value of its own', { ingress: { enabled: true } }, 'take away: ingress.enabled.'],
  ])('an upgrade of a found release that differs in %s', (_what, before, refusal) => {
    const wish = {
      release: RELEASE,
      chartVersion: '9.34.1',
      values: helmValues(stackWith()),
    };
    const revisions = [revision(EARLIER, withImageCheck(merge(wish.values, before as any), '1.34.0'))];
    const problem = problemOf(() =>
      checkUpgradeOnlyAdds(ownershipOf(objectWith({}), RELEASE, revisions), wish, revisions),
    );
    expect(problem).toEqual(refusal && expect.stringContaining(refusal));
  });

  const going = { metadata: { deletionTimestamp: LATER } };
  test.each<[string, object, object, boolean, boolean]>([
    ['in use', {}, {}, false, true],
    ['deleted by itself', {}, going, false, false],
    ['whose stack is deleted', going, {}, false, false],
    ['whose namespace is deleted', going, going, true, true],
    ['with deleteData', { ...going, spec: { deleteData: true } }, going, true, false],
    [
      'with the policy delete',
      { metadata: { annotations: { 'authloom.io/deletion-policy': 'delete' } } },
      going,
      true,
      false,
    ],
  ])('the hold on a database %s', (_what, stack, changes, homeIsGoing, held) => {
    const made = { metadata: { creationTimestamp: LATER, annotations: { 'authloom.io/made': 'true' } } };
    const databases: any[] = [merge(made, changes as any)];
    expect(holdsDatabase(ownershipOf(objectWith(stack), RELEASE, []), databases, homeIsGoing)).toBe(held);
  });
});

describe('a DSN', () => {
  const A = { hosts: ['a'], ports: ['5432'], database: 'one' };
  test.each<[string, object | undefined, boolean]>([
    ['postgresql://z:secret@a/one?sslmode=disable\n', A, true],
    ['postgres://z:p@ss=w:rd@A:5432/one', A, true],
    ['postgres://z@b/two?host=a&dbname=one', A, false],
    ['postgres://z:x@a:1,b:2/one', { ...A, hosts: ['a', 'b'], ports: ['1', '2'] }, true],
    ['postgres://z:x@[::1]:6432/one', { ...A, hosts: ['[::1]'], ports: ['6432'] }, true],
    ['host=a dbname=one user=z password=secret', A, true],
    ['host=a dbname=one user=z password=p@ss', A, false],
    ["password='it\\'s @ b' host = a\ndatabase=one pool_max_conns=5", A, false],
    ['host=a user=one', A, true],
    ["host=a password=it's dbname=one", undefined, false],
    ['host=a password=a\\ b dbname=one', undefined, false],
    ['service=zitadel', undefined, false],
    ['no dsn', undefined, false],
  ])('%j names %j', (dsn, address, toldByItsText) => {
    expect([addressIn(dsn), keepsAddress(dsn)]).toEqual([address, toldByItsText]);
  });
});

describe('the safeguards', () => {
  test.each([{}, { env: null }, { env: [{ name: 'A' }], setupJob: { initContainers: [{ name: 'own' }] } }])(
    'alone make no difference to %j',
    (values) => {
      expect(withoutSafeguards(withImageCheck(withAdminPassword(values), '1.34.0'))).toEqual(
        withoutSafeguards(values),
      );
    },
  );

  test.each<[object, string]>([
    [{}, 'docker.io/alpine/k8s:1.34.2'],
    [
      { imageRegistry: 'mirror', tools: { kubectl: { image: { tag: '1.33.0' } } } },
      'mirror/alpine/k8s:1.33.0',
    ],
    [
      { imageRegistry: 'mirror', setupJob: { machinekeyWriter: { image: { repository: 'own' } } } },
      'own:1.34.2',
    ],
  ])('with %j pull %s first', (values, image) => {
    expect(valueAt(withImageCheck(values as any, '1.34.2'), 'setupJob.initContainers')).toMatchObject([
      { image },
    ]);
  });
});
