import { describe, expect, test } from '@jest/globals';
import { lifetimeDays, planCredential } from '../../../src/plan/zitadel/credential.ts';
import { planLoginPolicy, planProviderLogin } from '../../../src/plan/zitadel/login.ts';
import { appSettings, planApp } from '../../../src/plan/zitadel/oidc-app.ts';
import { planDomain } from '../../../src/plan/zitadel/organization.ts';
import { otherOwnerOf, requireSettled } from '../../../src/plan/zitadel/ids.ts';
import { COMPLEXITY, LOCKOUT } from '../../../src/plan/zitadel/policy.ts';
import { planProject } from '../../../src/plan/zitadel/project.ts';
import { layoutOf, requireValid } from '../../../src/plan/zitadel/layout.ts';
import { summaryOf } from '../../../src/plan/plan.ts';
import type { Plan } from '../../../src/api/plan.ts';

const object = (spec: object, status?: object, name = 'x', day = 1): any => ({
  metadata: { name, creationTimestamp: `2026-01-0${day}T00:00:00Z` },
  spec,
  status,
});
const told = ({ steps = [] }: Plan) => steps.map(summaryOf);
const holding = (values: any, more = {}): any => ({ parent: {}, found: { ids: {}, values, ...more } });
const secretFor = (secretRef: object) => requireValid(layoutOf(object({ secretRef })));

describe('a credential', () => {
  const type = {
    name: 'Key',
    noun: 'key',
    idField: 'keyId',
    days: () => 10,
    parts: (secret: string) => ({ secret }),
  } as const;
  const [a, b, c] = ['a', 'b', 'c'].map((id) => ({
    id,
    expiresAt: '2026-06-01T00:00:00.000Z',
    holder: { userId: 'u' },
  }));
  const plan = (seen: object, status: object, now = '2026-01-01') => {
    const key = { ...object({ keySecretRef: { name: 's' } }, status), kind: 'ApplicationKey' };
    const current: any = {
      metadata: { name: 's' },
      values: { 'key.json': 'k' },
      entries: { 'ApplicationKey/x': { keys: { secret: 'key.json' }, extraKeys: [], id: 'a' } },
    };
    const secrets = { object: key, layout: layoutOf(key), current, reserved: [], writers: [] };
    return planCredential(type, { ...seen, secrets }, Date.parse(now));
  };
  const ISSUE = 'Issue a new key into Secret s';

  test.each([
    ['is issued when there is none', {}, {}, [`${ISSUE}: expirationDays unset → 10`]],
    ['is kept when it is in the Secret', { stored: a, recorded: a }, { expirationDays: 10 }, []],
    ['is kept when it was put there by hand', { stored: a }, {}, []],
    [
      'is replaced, then revoked, when its Secret is lost',
      { recorded: a },
      { expirationDays: 10 },
      [ISSUE, 'Revoke key a'],
    ],
    [
      'is replaced when another lifetime is asked for',
      { stored: a, recorded: a },
      { expirationDays: 9 },
      [`${ISSUE}: expirationDays 9 → 10`, 'Revoke key a'],
    ],
    [
      'that never reached the Secret is revoked before the next try',
      { recorded: a, attempted: b },
      { expirationDays: 10 },
      ['Revoke key b', ISSUE, 'Revoke key a'],
    ],
    [
      'that reached the Secret before a crash is kept',
      { stored: b, recorded: a, attempted: b },
      { expirationDays: 9, issuing: { expirationDays: 10 } },
      ['Revoke key a'],
    ],
    [
      'pasted into the Secret ends all others',
      { stored: c, recorded: a, attempted: b },
      {},
      ['Revoke key b', 'Revoke key a'],
    ],
  ])('%s', (_, seen, status, steps) => expect(told(plan(seen, status))).toEqual(steps));

  test('that the status does not name yet is recorded before it is replaced', () => {
    const planned = plan({ stored: b, recorded: a, attempted: b }, { issuing: { expirationDays: 9 } });
    expect(told(planned)).toEqual(['Revoke key a', `${ISSUE}: expirationDays unset → 10`, 'Revoke key b']);
    expect(planned.steps![1]!.args).toMatchObject({ status: { keyId: 'b', expirationDays: 9 } });
  });

  test.each([
    ['2026-01-01', undefined],
    ['2026-05-15', 'ExpiresSoon'],
    ['2026-06-02', 'Expired'],
  ])('on %s warns %s, and is not rotated', (now, reason) => {
    const { afterwards, steps, problems } = plan({ stored: a, recorded: a }, {}, now);
    expect(problems).toMatchObject(reason === 'Expired' ? [{ reason: 'CredentialExpired' }] : []);
    expect([afterwards!.conditions!.CredentialExpiring?.reason, steps]).toEqual([reason, []]);
  });

  test('has the default lifetime unless one above 0 is given', () => {
    expect([undefined, -1, 0, 1].map((days) => lifetimeDays(days, 365))).toEqual([365, 365, 365, 1]);
  });
});

describe('the other owner of an object', () => {
  const [owner, creator] = [{ appId: '1', origin: 'Adopted' }, { pending: { appId: '1' } }];
  test.each([
    ['is its owner, however young', {}, owner, 3, true],
    ['is one that is creating it', {}, creator, 3, true],
    ['is the older of two that are creating it', creator, creator, 1, true],
    ['is not the younger of the two', creator, creator, 3, false],
    ['is not the owner of another', {}, { ...owner, appId: '2' }, 1, false],
    ['is not one that only inherited the ID', {}, { appId: '1' }, 1, false],
  ])('%s', (_, own, theirs, day, isOwner) => {
    const [self, other] = [object({}, own, 'self', 2), object({}, theirs, 'other', day)];
    expect(otherOwnerOf(self, [self, other], { appId: '1' })).toBe(isOwner ? other : undefined);
  });

  test.each([
    ['failed at once', '2026-01-01T00:00:00Z', 5],
    ['timed out', '2026-01-01T00:00:15Z', 20],
    ['was never seen to end', undefined, 20],
  ])('a write that %s is taken not to have happened only after a while', (_how, failedAt, seconds) => {
    const since = '2026-01-01T00:00:00Z';
    const after = (passed: number) => () =>
      requireSettled({ since, failedAt }, 'it', {
        now: Date.parse(since) + passed * 1000,
        timeoutMs: 15_000,
      });
    expect(after(seconds - 1)).toThrow(expect.objectContaining({ reason: 'OutcomeUnknown' }));
    expect(after(seconds)).not.toThrow();
  });
});

describe("a project's roles", () => {
  const seen = {
    name: 'x',
    projectRoleAssertion: false,
    authorizationRequired: false,
    projectAccessRequired: false,
    roles: ['a', 'b'],
  };
  test.each([
    ['are a set', ['b', 'a', 'a'], undefined, []],
    ['are exact', ['a', 'c'], undefined, ['Delete role b', 'Create role c']],
    ['are cleared by an empty list', [], undefined, ['Delete role a', 'Delete role b']],
    ['stay if the spec has no list', undefined, undefined, []],
    ['go with the list that held them', undefined, ['a'], ['Delete role a']],
  ])('%s', (_, roles, earlier, steps) =>
    expect(told(planProject(object({ roles }, { roles: earlier }), holding(seen)))).toEqual(steps),
  );
});

describe("an organization's domain", () => {
  test.each([
    [
      'is replaced',
      'new.example',
      'old.example',
      false,
      ['Delete domain old.example', 'Create domain new.example'],
    ],
    ['stays if someone else added it', undefined, undefined, false, []],
    ['stays once it is the primary one', undefined, 'old.example', true, []],
    ['is compared whatever its case', 'OLD.example', undefined, false, []],
  ])('%s', (_, domain, added, primary, steps) => {
    const domains = [{ name: 'old.example', primary }];
    expect(told(planDomain(object({ domain }, { domain: added }), domains))).toEqual(steps);
  });
});

test('an app is compared as Zitadel stores it', () => {
  const app = object({ type: 'confidential', authMethod: 'basic', redirectUris: [' https://a.example '] });
  const config = { ...appSettings(app), redirectUris: ['https://a.example'] };
  expect(told(planApp(app, holding(config, { name: 'x' })))).toEqual([]);
  expect(told(planApp(app, holding({ ...config, accessTokenType: 1 }, { name: 'X' })))).toEqual([
    'Update app X: name "X" → "x"',
    'Update app x: accessTokenType "jwt" → "bearer"',
  ]);
});

describe('the login policy', () => {
  const off = {
    allowRegister: false,
    allowExternalIdp: false,
    hidePasswordReset: false,
    disableLoginWithEmail: false,
    disableLoginWithPhone: false,
  };
  const seen = {
    ...off,
    allowUsernamePassword: true,
    passwordlessType: 1,
    defaultRedirectUri: '',
    secondFactors: [1, 2],
    idpIds: ['old'],
  };
  const plan = (spec: object) => told(planLoginPolicy(object(spec), new Map([['1', 'github']]), seen));

  test('leaves what the spec does not hold', () => expect(plan({})).toEqual([]));

  test('opens ways in before it closes others', () => {
    expect(plan({ idpProviders: ['github'], allowUsernamePassword: false, mfaType: 'u2f, otp-sms' })).toEqual(
      [
        'Create the login link of provider github',
        'Create second factor otp_sms',
        'Update the login policy: allowUsernamePassword true → false',
        'Delete second factor otp',
        'Delete the login link of provider old',
      ],
    );
  });

  test("takes Zitadel's own spellings", () => {
    expect(
      plan({ mfaType: 'SECOND_FACTOR_TYPE_U2F,TOTP', passwordlessType: 'PASSWORDLESS_TYPE_ALLOWED' }),
    ).toEqual([]);
    expect(plan({ passwordlessType: 'notAllowed' })).toEqual([
      'Update the login policy: passwordlessType "allowed" → "not_allowed"',
    ]);
  });

  test('takes from a provider only what no older one holds', () => {
    const older = object({ loginPolicy: {} }, {}, 'older', 1);
    const provider = object(
      { loginPolicy: { allowRegister: true, defaultRedirectUri: 'https://a.example' } },
      {},
      'younger',
      2,
    );
    const planned = planProviderLogin(provider, { providers: [older, provider] }, { ...seen, linked: false });
    expect(told(planned)).toEqual([
      'Create the login link of provider younger',
      'Update the login policy: defaultRedirectUri "" → "https://a.example"',
    ]);
    expect(planned.refused).toEqual([expect.stringMatching(/allowRegister.*IdentityProvider older/)]);
  });
});

test.each<[string, () => unknown]>([
  ['spec.minLength', () => COMPLEXITY.wanted(object({ minLength: 73 }))],
  ['spec.maxOtpAttempts', () => LOCKOUT.wanted(object({ maxPasswordAttempts: 1, maxOtpAttempts: -1 }))],
  [
    'spec.mfaType',
    () =>
      planLoginPolicy(object({ mfaType: 'required' }), new Map(), { idpIds: [], secondFactors: [] } as any),
  ],
  ['spec.type', () => appSettings(object({ type: 'public', authMethod: 'private_key_jwt' }))],
  ['two spellings', () => planProject(object({ roles: ['a', 'A'] }), { parent: {} })],
  ['too long', () => lifetimeDays(9_999_999, 1)],
  ['"Not_A_Name"', () => secretFor({ name: 'Not_A_Name' })],
  ['"a b"', () => secretFor({ name: 's', keys: { clientId: 'a b' } })],
  ['two values', () => secretFor({ name: 's', extraData: { client_id: 'x' } })],
])('a spec that cannot work is refused with %s in the message', (words, plan) => {
  expect(plan).toThrow(
    expect.objectContaining({
      handling: 'stall',
      reason: 'InvalidSpec',
      message: expect.stringContaining(words),
    }),
  );
});
