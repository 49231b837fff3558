import { describe, expect, test } from '@jest/globals';
import { layoutOf } from '../../../src/plan/zitadel/layout.ts';
import { appSettings, planApp, planUnserved, secretToTry } from '../../../src/plan/zitadel/oidc-app.ts';
import { planState, vouchesFor } from '../../../src/plan/zitadel/working.ts';

const [WEB, BROWSER, NATIVE] = [0, 1, 2];
const [HTTPS, HTTP, LOOPBACK, CUSTOM] = [
  'https://a.example/',
  'http://a.example/',
  'http://localhost:1/',
  'app:/cb',
];

const appWith = (spec: object = {}): any => ({
  kind: 'OIDCApp',
  metadata: { name: 'x' },
  spec: {
    type: 'confidential',
    authMethod: 'basic',
    redirectUris: [HTTPS],
    secretRef: { name: 's' },
    ...spec,
  },
});
const holding = (app: any, more: object = {}): any => ({
  parent: {},
  origin: 'Created',
  found: { ids: {}, name: 'x', clientId: 'c', values: appSettings(app, more), ...more },
});

test.each<[string, string[], boolean, number, string?]>([
  ['public', [LOOPBACK, 'http://127.0.0.1/', 'http://[::1]:2', CUSTOM], false, NATIVE, undefined],
  ['public', [HTTPS], false, BROWSER, undefined],
  ['public', [], false, BROWSER, undefined],
  ['public', [HTTPS, LOOPBACK], false, BROWSER, 'Set spec.type to native'],
  ['public', [HTTPS, LOOPBACK], true, BROWSER, undefined],
  ['public', [LOOPBACK], true, BROWSER, undefined],
  ['public', [CUSTOM], true, NATIVE, undefined],
  ['public', ['http://localhost.example/'], false, BROWSER, 'Use https'],
  ['public', ['http://localhost:1@a.example/'], false, BROWSER, 'Use https'],
  ['native', [HTTPS, LOOPBACK], false, NATIVE, undefined],
  ['native', [HTTP], false, NATIVE, 'Use https'],
  ['confidential', [HTTP, LOOPBACK], false, WEB, undefined],
  ['confidential', [CUSTOM], true, WEB, 'Set spec.type to native'],
  ['confidential', ['a.example/cb'], false, WEB, 'Use https'],
])(
  'a %s app for %j, with development mode %s, has the type %i and the remedy %s',
  (type, redirectUris, devMode, appType, remedy) => {
    const app = appWith({ type, redirectUris });
    expect(appSettings(app, { devMode }).appType).toBe(appType);
    expect(planApp(app, holding(app, { devMode })).problems).toMatchObject(
      remedy ? [{ reason: 'RedirectUriRefused', message: expect.stringContaining(remedy) }] : [],
    );
  },
);

test("Zitadel's marks leave Ready alone, and are read again after a change", () => {
  const marked = holding(appWith({ redirectUris: [] }), { complianceProblems: ['No redirect URI.'] });
  expect(planApp(appWith({ redirectUris: [] }), marked)).toMatchObject({
    problems: [],
    now: {
      conditions: { NotCompliant: { status: 'True', message: expect.stringContaining('No redirect URI.') } },
    },
  });
  expect([planApp(appWith(), marked).again, planApp(appWith(), { parent: {} }).again]).toEqual([true, false]);
});

describe('a stored client secret', () => {
  const app = appWith();
  const keys = { id: 'client_id', secret: 'client_secret' };
  const current = {
    metadata: { name: 's' },
    values: { client_id: 'c', client_secret: 'secret\n' },
    entries: { 'OIDCApp/x': { keys, extraKeys: [], id: 'c' } },
  };
  const secrets: any = { object: app, layout: layoutOf(app), current, reserved: [], writers: [] };

  test('is tried only while Zitadel checks it', () => {
    expect(secretToTry(secrets, holding(app))).toBe('secret');
    expect(secretToTry(secrets, holding(appWith({ authMethod: 'none' })))).toBeUndefined();
  });

  test('is replaced only once it is refused, and not in an app that was found', () => {
    const refused = { ...holding(app), isRefused: true };
    expect(planApp(app, holding(app), secrets).steps).toEqual([]);
    expect(planApp(app, refused, secrets).steps).toMatchObject([
      { activity: 'issueClientSecret', drift: true },
    ]);
    expect(() => planApp(app, { ...refused, keepsFound: true }, secrets)).toThrow(
      expect.objectContaining({ reason: 'AdoptionRequired' }),
    );
  });

  test('of an app that Zitadel does not serve is a problem of its own only if nothing explains it', () => {
    const [active, inactive] = [1, 2].map((state) => holding(app, { state }).found);
    expect(planUnserved(app, active, {}).problems).toMatchObject([{ reason: 'AppNotServed' }]);
    expect([planUnserved(app, inactive, {}), planUnserved(app, active, planState('project', 2))]).toEqual([
      {},
      {},
    ]);
  });
});

test.each([
  [undefined, undefined],
  [1, undefined],
  [2, 'The user u is deactivated in Zitadel. Reactivate it there, or delete this resource.'],
  [4, 'The user u is locked in Zitadel. Unlock it there, or delete this resource.'],
])('the state %s gives %s', (state, message) =>
  expect(planState('user u', state).problems?.[0]?.message).toBe(message),
);

test.each([
  ['p', 'True', true],
  ['p', 'False', false],
  ['other', 'True', false],
])('a Project of project %s whose Ready is %s vouches for p: %s', (projectId, status, vouches) => {
  expect(vouchesFor({ status: { projectId, conditions: [{ type: 'Ready', status }] } } as any, 'p')).toBe(
    vouches,
  );
});
