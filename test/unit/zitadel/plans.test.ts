import { describe, expect, test } from '@jest/globals';
import { lifetimeDays, planCredential } from '../../../src/plan/zitadel/credential.ts';
import { planLoginPolicy, planProviderLogin } from '../../../src/plan/zitadel/login.ts';
import { appSettings, planApp } from '../../../src/plan/zitadel/oidc-app.ts';
import { planOrganization } from '../../../src/plan/zitadel/organization.ts';
import { requireSettled, rivalFor } from '../../../src/plan/zitadel/ownership.ts';
import { complexitySettings, lockoutSettings } from '../../../src/plan/zitadel/password-policy.ts';
import { planProject } from '../../../src/plan/zitadel/project.ts';
import { layoutOf } from '../../../src/plan/zitadel/secret.ts';
import { summaryOf, type Step } from '../../../src/plan/zitadel/step.ts';

const object = (spec: object, status?: object, name = 'x', day = 1): any => ({
  metadata: { name, creationTimestamp: `2026-01-0${day}T00:00:00Z` },
  spec,
  status,
});
const told = ({ steps }: { steps: Step[] }) => steps.map(summaryOf);

describe('a credential', () => {
  const type = { name: 'Key', noun: 'key', idField: 'keyId' } as const;
  const [a, b, c] = ['a', 'b', 'c'].map((id) => ({
    id,
    expiresAt: '2026-06-01T00:00:00.000Z',
    holder: { userId: 'u' },
  }));
  const plan = (seen: object, status: object, now = '2026-01-01') =>
    planCredential(type, seen, { days: 10, secretName: 's', status, now: Date.parse(now) });
  const ISSUE = 'Issue a new key into Secret s';

  test.each([
    ['is issued when there is none', {}, {}, [ISSUE]],
    ['is kept when it is in the Secret', { stored: a, recorded: a }, { expirationDays: 10 }, []],
    ['is kept when it was put there by hand', { stored: a }, {}, []],
    ['is replaced, then revoked, when its Secret is lost', { recorded: a }, {}, [ISSUE, 'Revoke key a']],
    [
      'is replaced when another lifetime is asked for',
      { stored: a, recorded: a },
      { expirationDays: 9 },
      [ISSUE, 'Revoke key a'],
    ],
    [
      'that never reached the Secret is revoked before the next try',
      { recorded: a, attempted: b },
      {},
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
    expect(planned).toMatchObject({
      again: true,
      afterwards: { keyId: 'b', expirationDays: 9, issuing: null },
    });
    expect(told(planned)).toEqual(['Revoke key a']);
  });

  test.each([
    ['2026-01-01', undefined],
    ['2026-05-15', 'ExpiresSoon'],
    ['2026-06-02', 'Expired'],
  ])('on %s warns %s, and is not rotated', (now, reason) => {
    const { conditions, steps } = plan({ stored: a, recorded: a }, {}, now);
    expect([conditions!.CredentialExpiring?.reason, steps]).toEqual([reason, []]);
  });

  test('has the default lifetime unless one above 0 is given', () => {
    expect([undefined, -1, 0, 1].map((days) => lifetimeDays(days, 365))).toEqual([365, 365, 365, 1]);
  });
});

describe('the rival for an object', () => {
  const [owner, creator] = [{ appId: '1', origin: 'Adopted' }, { pending: { appId: '1' } }];
  test.each([
    ['is its owner, however young', {}, owner, 3, true],
    ['is one that is creating it', {}, creator, 3, true],
    ['is the older of two that are creating it', creator, creator, 1, true],
    ['is not the younger of the two', creator, creator, 3, false],
    ['is not the owner of another', {}, { ...owner, appId: '2' }, 1, false],
    ['is not one that only inherited the ID', {}, { appId: '1' }, 1, false],
  ])('%s', (_, own, theirs, day, isRival) => {
    const [self, other] = [object({}, own, 'self', 2), object({}, theirs, 'other', day)];
    expect(rivalFor(self, [self, other], { appId: '1' })).toBe(isRival ? other : undefined);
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
    ['are exact', ['a', 'c'], undefined, ['Remove role b', 'Add role c']],
    ['are cleared by an empty list', [], undefined, ['Remove role a', 'Remove role b']],
    ['stay if the spec has no list', undefined, undefined, []],
    ['go with the list that held them', undefined, ['a'], ['Remove role a']],
  ])('%s', (_, roles, earlier, steps) =>
    expect(told(planProject(object({ roles }, { roles: earlier }), seen))).toEqual(steps),
  );
});

describe("an organization's domain", () => {
  test.each([
    [
      'is replaced',
      'new.example',
      'old.example',
      false,
      ['Remove domain old.example', 'Add domain new.example'],
    ],
    ['stays if someone else added it', undefined, undefined, false, []],
    ['stays once it is the primary one', undefined, 'old.example', true, []],
    ['is compared whatever its case', 'OLD.example', undefined, false, []],
  ])('%s', (_, domain, added, primary, steps) => {
    const seen = { name: 'X', domains: [{ name: 'old.example', primary }] };
    expect(told(planOrganization(object({ displayName: 'X', domain }, { domain: added }), seen))).toEqual(
      steps,
    );
  });
});

test('an app is compared as Zitadel stores it', () => {
  const app = object({ type: 'confidential', authMethod: 'basic', redirectUris: [' https://a.example '] });
  const config = { ...appSettings(app), redirectUris: ['https://a.example'], postLogoutRedirectUris: [''] };
  expect(told(planApp(app, { name: 'x', config }))).toEqual([]);
  expect(told(planApp(app, { name: 'X', config: { ...config, accessTokenType: 1 } }))).toEqual([
    'Rename app X: name',
    'Update app x: accessTokenType',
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
        'Link identity provider github',
        'Add second factor otp_sms',
        'Update the login policy: allowUsernamePassword',
        'Remove second factor otp',
        'Unlink identity provider old',
      ],
    );
  });

  test("takes Zitadel's own spellings", () => {
    expect(
      plan({ mfaType: 'SECOND_FACTOR_TYPE_U2F,TOTP', passwordlessType: 'PASSWORDLESS_TYPE_ALLOWED' }),
    ).toEqual([]);
    expect(plan({ passwordlessType: 'notAllowed' })).toEqual(['Update the login policy: passwordlessType']);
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
      'Offer identity provider younger at login',
      'Update the login policy: defaultRedirectUri',
    ]);
    expect(planned.refused).toEqual([expect.stringMatching(/allowRegister.*IdentityProvider older/)]);
  });
});

test.each<[string, () => unknown]>([
  ['spec.minLength', () => complexitySettings(object({ minLength: 73 }))],
  ['spec.maxOtpAttempts', () => lockoutSettings(object({ maxPasswordAttempts: 1, maxOtpAttempts: -1 }))],
  [
    'spec.mfaType',
    () =>
      planLoginPolicy(object({ mfaType: 'required' }), new Map(), { idpIds: [], secondFactors: [] } as any),
  ],
  ['spec.type', () => appSettings(object({ type: 'public', authMethod: 'private_key_jwt' }))],
  ['two spellings', () => planProject(object({ roles: ['a', 'A'] }))],
  ['too long', () => lifetimeDays(9_999_999, 1)],
  ['"Not_A_Name"', () => layoutOf({ name: 'Not_A_Name' }, {}, {})],
  ['"a b"', () => layoutOf({ name: 's' }, { id: 'id' }, { id: 'a b' })],
  ['two values', () => layoutOf({ name: 's', extraData: { id: 'x' } }, { id: 'id' }, {})],
])('a spec that cannot work is refused with %s in the message', (words, plan) => {
  expect(plan).toThrow(
    expect.objectContaining({
      handling: 'stall',
      reason: 'InvalidSpec',
      message: expect.stringContaining(words),
    }),
  );
});
