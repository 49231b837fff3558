import { describe, expect, test } from '@jest/globals';
import { onlyCertificates } from '../../../src/api/pem.ts';
import { accessOf, throughService } from '../../../src/plan/authstack/access.ts';
import { checkStack } from '../../../src/plan/authstack/checks.ts';
import { declaredStatus } from '../../../src/plan/authstack/stack.ts';
import { changedPaths, sensitiveValuesOf } from '../../../src/plan/authstack/value-facts.ts';
import { helmValues, valueAt } from '../../../src/plan/authstack/values.ts';
import { problemOf, stackWith } from './support.ts';

const C = 'zitadel.configmapConfig';
const noDsn = { external: undefined };

describe('Helm values', () => {
  test.each<[string, object, string, unknown]>([
    [
      'the admin where the chart reads it',
      { firstInstance: { iamAdmin: { username: 'root' } } },
      `${C}.FirstInstance.Org.Machine.Machine.Username`,
      'root',
    ],
    [
      "the login's expiry",
      { firstInstance: { loginClient: { patExpiration: '2031-01-01T00:00:00Z' } } },
      `${C}.FirstInstance.Org.LoginClient.Pat.ExpirationDate`,
      '2031-01-01T00:00:00Z',
    ],
    ['no bootstrap', { firstInstance: { enabled: false } }, `${C}.FirstInstance.Skip`, true],
    ['plain HTTP', { externalSecure: false }, `${C}.ExternalSecure`, false],
    ['no port', {}, `${C}.ExternalPort`, undefined],
    [
      'an inline masterkey through a Secret',
      { firstInstance: { masterkey: { secretRef: undefined, inline: 'k' } } },
      'zitadel.masterkeySecretName',
      'identity-zitadel-masterkey',
    ],
    [
      'a human admin even without External Secrets',
      { externalSecrets: { secretPath: 'p' } },
      `${C}.FirstInstance.Org.Human.UserName`,
      'zitadel-admin',
    ],
    [
      'an embedded host',
      { database: { ...noDsn, embedded: { storage: {} } } },
      `${C}.Database.Postgres.Host`,
      'identity-pg-rw.zitadel.svc.cluster.local',
    ],
    [
      'a shared host',
      { database: { ...noDsn, psqlClusterRef: { name: 'pg' } } },
      `${C}.Database.Postgres.Host`,
      'pg-rw.platform.svc.cluster.local',
    ],
    [
      'a shared database',
      { database: { ...noDsn, psqlClusterRef: { name: 'pg', sslMode: 'require' } } },
      `${C}.Database.Postgres.Admin`,
      { ExistingDatabase: 'app', SSL: { Mode: 'require' } },
    ],
    [
      'a gRPC route',
      { gateway: { enabled: true, parentRef: { name: 'g', sectionName: '' } } },
      'gateway.grpcRoute',
      { enabled: true, parentRefs: [{ name: 'g' }], hostnames: ['auth.example.com'] },
    ],
    [
      'memberships',
      {
        systemAPIUsers: [
          {
            id: 'ops',
            publicKeySecretRef: { name: 's', key: 'k' },
            memberships: [{ memberType: 'IAM', roles: ['IAM_OWNER'], aggregateId: '1' }],
          },
        ],
      },
      `${C}.SystemAPIUsers.ops.Memberships`,
      [{ MemberType: 'IAM', Roles: ['IAM_OWNER'], AggregateID: '1' }],
    ],
    [
      'chartValues merged into maps',
      { chartValues: { zitadel: { configmapConfig: { ExternalPort: 443 } } } },
      `${C}.ExternalDomain`,
      'auth.example.com',
    ],
    ['an empty override ignored', { overrideAllValues: {} }, 'zitadel.masterkeySecretName', 'key'],
  ])('have %s', (_what, changes, path, value) => {
    expect(valueAt(helmValues(stackWith(changes)), path)).toEqual(value);
  });

  test('are replaced whole by overrideAllValues', () => {
    expect(helmValues(stackWith({ chartValues: { a: 1 }, overrideAllValues: { b: 2 } }))).toEqual({ b: 2 });
  });

  const own = {
    name: 'ZITADEL_DATABASE_POSTGRES_DSN',
    valueFrom: { secretKeyRef: { name: 'db', key: 'dsn' } },
  };
  test.each<[string, unknown, unknown[]]>([
    ['adds to ours', [{ name: 'A' }], [own, { name: 'A' }]],
    ['replaces a namesake', [{ name: own.name, value: '' }], [{ name: own.name, value: '' }]],
    ['stays as it is if it repeats ours', [{ name: 'A' }, own], [{ name: 'A' }, own]],
    ['takes nothing away if it is empty', [], [own]],
    ['takes nothing away if it is null', null, [own]],
  ])("have a user's env that %s", (_what, env, wanted) => {
    expect(helmValues(stackWith({ chartValues: { env } })).env).toEqual(wanted);
  });

  test("keep a system API user's key mounted beside the user's volumes", () => {
    const systemAPIUsers = [{ id: 'ops', publicKeySecretRef: { name: 's', key: 'k' } }];
    const chartValues = {
      extraVolumes: [{ name: 'a' }],
      extraVolumeMounts: [{ name: 'a', mountPath: '/a' }],
    };
    const both = [{ name: 'system-api-user-0' }, { name: 'a' }];
    expect(helmValues(stackWith({ systemAPIUsers, chartValues }))).toMatchObject({
      extraVolumes: both,
      extraVolumeMounts: both,
    });
  });

  test('ask chart 10 for no PAT of the login', () => {
    const asks = (version: string) =>
      !!valueAt(helmValues(stackWith(), version), `${C}.FirstInstance.Org.LoginClient`);
    expect([asks('9.34.1'), asks('10.0.0')]).toEqual([true, false]);
  });

  test("count as secret where they are the user's own, apart from images and names", () => {
    const chartValues = {
      image: { tag: 'v4.1.0' },
      env: [{ name: 'PASSWORD', value: 'hunter2' }],
      pin: 12345678,
      port: 8443,
      host: 'auth.example.com',
    };
    expect(sensitiveValuesOf(stackWith({ chartValues }))).toEqual(['hunter2', '12345678']);
  });

  test('differ by path', () => {
    expect(changedPaths({ a: { b: 1, c: 2 }, d: [1] }, { a: { b: 1 }, d: [2] })).toEqual(['a.c', 'd']);
  });
});

test.each<[string, object]>([
  ['spec.domain', { domain: 'https://auth.example.com' }],
  ['spec.domain', { domain: 'auth.example.com\n' }],
  ['spec.namespace', { namespace: 'Zitadel' }],
  ['spec.version', { version: '--post-renderer=sh' }],
  ['spec.firstInstance.masterkey', { firstInstance: undefined }],
  ['spec.firstInstance.iamAdmin.username', { firstInstance: { iamAdmin: { username: 'a; b' } } }],
  [
    'spec.firstInstance.iamAdmin.patExpiration',
    { firstInstance: { iamAdmin: { patExpiration: '2029-01-01' } } },
  ],
  ['spec.chartValues', { chartValues: { login: { loginClientSecretPrefix: 'Blue_' } } }],
  ['spec.labels["team"]', { labels: { team: 'two words' } }],
  ['spec.managementPolicies', { managementPolicies: ['Remove'] }],
  ['spec.smtp.smtpSecretName', { smtp: { enabled: true, smtpSecretName: 'key' } }],
  ['spec.gateway.parentRef.name', { gateway: { enabled: true } }],
  ['spec.providerConfig.create', { providerConfig: { create: true } }],
  ['spec.providerConfig.url', { providerConfig: { url: 'http://{{ .access_token }}' } }],
  [
    'spec.externalSecrets.pushCredentials.path',
    { externalSecrets: { enabled: true, secretPath: 'p', pushCredentials: { path: 'p' } } },
  ],
])('a bad %s is refused by name', (field, changes) => {
  expect(problemOf(() => checkStack(stackWith(changes)))).toContain(`stall InvalidSpec: ${field} `);
});

describe('status', () => {
  test("names the machine key's real key, and the login's real Secret", () => {
    const stack = stackWith({
      firstInstance: { iamAdmin: { username: 'root' }, loginClient: { username: 'login' } },
    });
    expect(declaredStatus(stack).bootstrap).toMatchObject({
      iamAdminKeySecretRef: { name: 'root', key: 'root.json' },
      loginClientPatSecretRef: { name: 'login-client' },
    });
    expect(declaredStatus(stack, { storesLoginPat: false }).bootstrap).not.toHaveProperty(
      'loginClientPatSecretRef',
    );
  });

  test('names the Secrets that the Helm values rename, and hides neither name', () => {
    const FirstInstance = { Org: { Machine: { Machine: { Username: 'infra-robot' } } } };
    const values = {
      zitadel: { configmapConfig: { FirstInstance } },
      login: { loginClientSecretPrefix: 'blue-' },
    };
    for (const stack of [stackWith({ chartValues: values }), stackWith({ overrideAllValues: values })]) {
      expect(declaredStatus(stack).bootstrap).toMatchObject({
        iamAdminPatSecretRef: { name: 'infra-robot-pat' },
        loginClientPatSecretRef: { name: 'blue-login-client' },
      });
      expect(sensitiveValuesOf(stack)).toEqual([]);
    }
  });

  test('has the push path when SMTP forces the push', () => {
    const stack = stackWith({
      smtp: { enabled: true },
      externalSecrets: { pushCredentials: { enabled: false } },
    });
    expect(stack.push?.path).toBe('push/prod/zitadel-credentials');
  });
});

test.each<[object, object]>([
  [{}, { domain: 'auth.example.com', port: '443', insecure: false }],
  [{ externalSecure: false }, { domain: 'auth.example.com', port: '80', insecure: true }],
  [
    { providerConfig: { url: 'https://z.svc:8443' } },
    {
      domain: 'z.svc',
      port: '8443',
      insecure: false,
      transport_headers: { 'x-zitadel-instance-host': 'auth.example.com' },
    },
  ],
])('with %j, Zitadel is dialled as %j', (changes, access) => {
  expect(accessOf(stackWith(changes))).toEqual(access);
});

test.each<[object, object]>([
  [{}, { domain: 'id.zitadel.svc', port: '8080', insecure: true }],
  [{ providerConfig: { create: true } }, { domain: 'auth.example.com', insecure: false }],
  [{ providerConfig: { url: 'https://z.example.com' } }, { domain: 'z.example.com', insecure: false }],
])("with %j, the admin's PAT and password are tried at %j", (changes, access) => {
  const service = (name: string, port: number, component: string, release = 'identity-zitadel'): any => ({
    kind: 'Service',
    metadata: { name },
    spec: {
      ports: [{ port }],
      selector: { 'app.kubernetes.io/instance': release, 'app.kubernetes.io/component': component },
    },
  });
  expect(
    accessOf(
      throughService(stackWith(changes), [
        service('a', 80, 'start', 'other'),
        service('b', 3000, 'login'),
        service('id', 8080, 'start'),
      ]),
    ),
  ).toMatchObject(access);
});

test('only the certificates of a CA file are passed on', () => {
  const block = (kind: string) => `-----BEGIN ${kind}-----\nAAAA\n-----END ${kind}-----`;
  expect(onlyCertificates(`{{ x }}\n${block('PRIVATE KEY')}\n${block('CERTIFICATE')}\n`)).toBe(
    block('CERTIFICATE'),
  );
});
