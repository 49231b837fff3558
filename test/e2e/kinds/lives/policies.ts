import { expect, test } from '@jest/globals';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { CONFIG_MAP } from '../../../../src/api/builtin.ts';
import { kindsWith } from '../../../../src/api/provider/objects/index.ts';
import { OIDC_SETTINGS, POLICIES } from '../../../../src/api/provider/objects/policies.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { zitadelClient } from '../../../support/zitadel.ts';
import { life, type Life } from '../life.ts';
import { Team, asAdmin, cluster, credentialsOf, writesDuring, type Resource } from '../world.ts';

const kindOf = (key: string) => kindsWith([key])[0]!;
const [LOGIN, LABEL, COMPLEXITY] = ['Policy.login', 'Policy.label', 'ComplexityPolicy.password'].map(kindOf);
const admin = (): any => zitadelClient(AdminServiceDefinition, asAdmin());
const management = (orgId: string): any => zitadelClient(ManagementServiceDefinition, asAdmin({ orgId }));

/** The policy in force, as Zitadel's JSON. */
async function inForce(name: string, orgId?: string) {
  const { methods }: any = orgId ? ManagementServiceDefinition : AdminServiceDefinition;
  const reply = await (orgId ? management(orgId) : admin())[`get${name}`]({});
  return methods[`get${name}`].responseType.toJSON(reply).policy;
}

/** The lives write every duration in hours. */
function asInZitadel([name, value]: [string, any], policy: any): [unknown, unknown] {
  const there = policy[name === 'userLogin' ? 'allowUsernamePassword' : name];
  if (name.endsWith('Lifetime') || name.endsWith('Expiration'))
    return [there.seconds / 3600, parseInt(value)];
  if (Array.isArray(value))
    return [(there ?? []).map((item: any) => item.idpId ?? item).sort(), value.toSorted()];
  return [String(there || ''), String(value === 'PASSWORDLESS_TYPE_NOT_ALLOWED' ? '' : value || '')];
}

const expectHeld = (read: (orgId?: string) => Promise<any>) => (resource: Resource) =>
  eventually(async () => {
    const { orgId, setActive: _setActive, ...spec } = (await resource.object()).spec.forProvider;
    const policy = await read(orgId);
    for (const entry of Object.entries(spec).filter(([name]) => !/(From|Path|Hash)$/.test(name))) {
      const [there, wanted] = asInZitadel(entry, policy);
      expect({ [entry[0]]: there }).toEqual({ [entry[0]]: wanted });
    }
  });

const image = (name: string) =>
  Buffer.from(`<svg xmlns="http://www.w3.org/2000/svg"><title>${name}</title></svg>`);
const FONT = Buffer.concat([
  Buffer.from('wOF2'),
  Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)),
]);
const served = async (url: string) => Buffer.from(await (await fetch(url)).arrayBuffer());

async function fileFrom({ namespace }: Team, content: Buffer, name = unique('file')) {
  await cluster.apply(CONFIG_MAP, { name, namespace }, { binaryData: { file: content.toString('base64') } });
  return { configMapKeyRef: { name, key: 'file' } };
}

const google = async (team: Team, orgId?: string) =>
  team.make(kindOf(orgId ? 'IdpGoogle.org' : 'Google.idp'), {
    orgId,
    name: unique('Google'),
    clientId: 'client',
    clientSecretSecretRef: await team.secretRef('secret'),
  });

const LIVES: Record<string, (team: Team, orgId?: string) => Promise<Life>> = {
  async LoginPolicy(team, orgId) {
    const [shared, own] = [await (await google(team)).id(), await (await google(team, orgId)).id()];
    return {
      spec: { allowRegister: false, idps: [shared], secondFactors: ['SECOND_FACTOR_TYPE_OTP'] },
      changes: [
        {
          ...{ userLogin: false, allowRegister: true, allowExternalIdp: false, allowDomainDiscovery: false },
          ...{
            forceMfa: true,
            forceMfaLocalOnly: true,
            hidePasswordReset: true,
            ignoreUnknownUsernames: true,
          },
          ...{ disableLoginWithEmail: true, disableLoginWithPhone: true, idps: [own], multiFactors: [] },
          ...{ passwordCheckLifetime: '1h', externalLoginCheckLifetime: '2h', mfaInitSkipLifetime: '3h' },
          ...{ secondFactorCheckLifetime: '4h', multiFactorCheckLifetime: '5h' },
          secondFactors: ['SECOND_FACTOR_TYPE_U2F', 'SECOND_FACTOR_TYPE_OTP_EMAIL'],
          passwordlessType: 'PASSWORDLESS_TYPE_NOT_ALLOWED',
          defaultRedirectUri: 'https://shop.example.com',
        },
        { userLogin: true, forceMfa: false, forceMfaLocalOnly: false, idps: [], defaultRedirectUri: '' },
      ],
    };
  },
  async LabelPolicy(team) {
    const files = {
      logo: image('logo'),
      logoDark: image('night'),
      icon: image('icon'),
      iconDark: image('moon'),
      font: FONT,
    };
    const uploads: Record<string, unknown> = {};
    const unchanged: Record<string, string> = { setActive: 'It has a test of its own.' };
    for (const [name, content] of Object.entries(files)) {
      uploads[`${name}From`] = await fileFrom(team, content);
      unchanged[`${name}Path`] = unchanged[`${name}Hash`] = 'It is never sent, and has a test of its own.';
    }
    const colours = ['primary', 'background', 'warn', 'font'].flatMap((name, at) => [
      [`${name}Color`, `#A0000${at}`],
      [`${name}ColorDark`, `#b0${at}`],
    ]);
    return {
      spec: { setActive: true, primaryColor: '#123456' },
      changes: [
        {
          ...Object.fromEntries(colours),
          themeMode: 'THEME_MODE_DARK',
          hideLoginNameSuffix: true,
          disableWatermark: true,
        },
        uploads,
      ],
      unchanged,
      async works(resource) {
        const { orgId, logoFrom } = (await resource.object()).spec.forProvider;
        if (!logoFrom) return;
        const { logoUrl, logoUrlDark, iconUrl, iconUrlDark, fontUrl } = await inForce('LabelPolicy', orgId);
        const urls = [logoUrl, logoUrlDark, iconUrl, iconUrlDark, fontUrl];
        expect(await Promise.all(urls.map(served))).toEqual(Object.values(files));
      },
    };
  },
  DomainPolicy: async () => ({
    spec: {
      userLoginMustBeDomain: true,
      validateOrgDomains: true,
      smtpSenderAddressMatchesInstanceDomain: true,
    },
    changes: [
      {
        userLoginMustBeDomain: false,
        validateOrgDomains: false,
        smtpSenderAddressMatchesInstanceDomain: false,
      },
    ],
  }),
  LockoutPolicy: async () => ({
    spec: { maxPasswordAttempts: '5' },
    changes: [{ maxPasswordAttempts: 0, maxOtpAttempts: 3 }],
  }),
  NotificationPolicy: async () => ({ spec: { passwordChange: false }, changes: [{ passwordChange: true }] }),
  PasswordAgePolicy: async () => ({
    spec: { maxAgeDays: 30 },
    changes: [{ maxAgeDays: 90, expireWarnDays: 7 }],
  }),
  PasswordComplexityPolicy: async () => ({
    spec: { minLength: '12', hasLowercase: false, hasUppercase: false, hasNumber: false, hasSymbol: false },
    changes: [{ minLength: 8, hasLowercase: true, hasUppercase: true, hasNumber: true, hasSymbol: true }],
  }),
  PrivacyPolicy: async () => ({
    spec: { helpLink: 'https://example.com/help' },
    changes: [
      {
        ...{ tosLink: 'https://example.com/tos', privacyLink: 'https://example.com/privacy', helpLink: '' },
        ...{ docsLink: 'https://example.com/docs', customLink: 'https://example.com/more' },
        ...{ customLinkText: 'More', supportEmail: 'Help@example.com' },
      },
    ],
  }),
};

const RECORDED = /^(LoginPolicy|LabelPolicy|DomainPolicy|PrivacyPolicy)$/;

function policyLife(kind: any, name: string) {
  const setUp = async (team: Team): Promise<Life> => {
    const orgId = kind.fields.orgId && (await team.org());
    const { spec, works, ...rest } = await LIVES[name]!(team, orgId);
    return {
      ...rest,
      spec: { ...spec, orgId },
      fixed: orgId && { orgId: await team.org() },
      async works(resource) {
        await expectHeld((id) => inForce(name, id))(resource);
        await works?.(resource);
      },
      gone: async () => expect(await inForce(name, orgId)).toMatchObject({ isDefault: true }),
    };
  };
  life(kind, setUp, { recorded: RECORDED.test(name) });
}

for (const { name, ofOrganization } of POLICIES) policyLife(ofOrganization, name);

test("policies: an organization's starts as the default, and a password that breaks it is refused", async () => {
  const team = await Team.with();
  const orgId = await team.org();
  const person = {
    orgId,
    userName: unique('ada'),
    firstName: 'Ada',
    lastName: 'King',
    email: 'ada@example.com',
  };
  const userId = await (await team.make(kindOf('HumanUser.user'), { ...person, isEmailVerified: true })).id();
  const choose = (password: string) =>
    zitadelClient(UserServiceDefinition, asAdmin()).setPassword({ userId, newPassword: { password } });

  const policy = await team.make(COMPLEXITY, { orgId, minLength: 20 });
  await expect(choose('Short-but-ok-1')).rejects.toThrow('DOMAIN-HuJf6');
  await expect(choose('Long-enough-with-no-digit')).rejects.toThrow('DOMAIN-ZBv4H');
  await choose('Long-enough-with-1-digit');
  await policy.remove();
  await choose('Short-but-ok-1');
});

test('policies: one that was edited by hand is taken over and put back, but keeps its demand for a second factor', async () => {
  const team = await Team.with();
  const orgId = await team.org();
  await management(orgId).addCustomLoginPolicy({
    allowUsernamePassword: true,
    forceMfa: true,
    secondFactors: [1],
  });
  const before = await inForce('LoginPolicy', orgId);

  const policy = await team.put(LOGIN, { orgId, forceMfa: false });
  expect(await writesDuring(() => policy.until({ reason: 'AdoptionRequired' }))).toEqual([]);
  await policy.edit({ forceMfa: null, allowRegister: true, secondFactors: ['SECOND_FACTOR_TYPE_U2F'] });
  await policy.ready();
  expect(await inForce('LoginPolicy', orgId)).toMatchObject({
    forceMfa: true,
    allowRegister: true,
    secondFactors: ['SECOND_FACTOR_TYPE_U2F'],
  });
  await policy.remove();
  expect(await inForce('LoginPolicy', orgId)).toEqual({ ...before, details: expect.anything() });
});

test('policies: people see branding only with setActive, and a logo that is changed or removed is uploaded again', async () => {
  const team = await Team.with();
  const orgId = await team.org();
  const logoFrom = await fileFrom(team, image('first'), 'logo');
  const seen = async () => inForce('LabelPolicy', orgId);
  const policy = await team.make(LABEL, {
    orgId,
    primaryColor: '#010101',
    logoFrom,
    themeMode: 'THEME_MODE_UNSPECIFIED',
  });
  expect(await seen()).toMatchObject({ isDefault: true });

  await (await policy.edit({ setActive: true })).ready();
  expect(await seen()).toMatchObject({ primaryColor: '#010101' });
  expect(await served((await policy.held()).logoUrl)).toEqual(image('first'));

  await fileFrom(team, image('second'), 'logo');
  await policy.ready();
  expect(await served((await seen()).logoUrl)).toEqual(image('second'));

  await management(orgId).removeCustomLabelPolicyLogo({});
  await management(orgId).activateCustomLabelPolicy({});
  await eventually(async () => expect((await seen()).logoUrl).toBeUndefined());
  await policy.ready();
  expect(await served((await seen()).logoUrl)).toEqual(image('second'));

  // A draft is nobody's drift, and is not published along with the next change.
  const { policy: active } = await management(orgId).getLabelPolicy({});
  await management(orgId).updateCustomLabelPolicy({
    ...active,
    primaryColor: '#020202',
    warnColor: '#030303',
  });
  expect(await writesDuring(() => policy.ready())).toEqual([]);
  await (await policy.edit({ fontColor: '#040404' })).ready();
  expect(await seen()).toMatchObject({
    primaryColor: '#010101',
    warnColor: active.warnColor,
    fontColor: '#040404',
  });
});

test('policies: a path, a file that is too large and one that is no image are refused', async () => {
  const team = await Team.with();
  const policy = await team.put(LABEL, { orgId: await team.org(), logoPath: '/logo.svg' });
  const refusal = async (reason: string) => (await policy.until({ state: 'Stalled', reason })).message;
  const writes = await writesDuring(async () => {
    expect(await refusal('InvalidSpec')).toContain('forProvider.logoFrom');
    await policy.edit({ logoFrom: await fileFrom(team, Buffer.alloc(512 * 1024 + 1)) });
    expect(await refusal('InvalidSpec')).toContain('512 KiB');
  });
  expect(writes).toEqual([]);
  await policy.edit({ logoFrom: await fileFrom(team, Buffer.from('Only words')) });
  expect(await refusal('ZitadelRefused')).toContain('invalid content-type');
  await (await policy.edit({ logoFrom: await fileFrom(team, image('logo')) })).ready();

  // With the logo in Zitadel, only a new upload needs the file.
  await (await policy.edit({ logoFrom: null, primaryColor: '#050505' })).ready();
  await policy.edit({ logoHash: 'new' });
  expect(await refusal('InvalidSpec')).toContain('forProvider.logoFrom');
  expect(await policy.remove()).toEqual(['delete']);
});

test('policies: none is written for an organization that Zitadel does not have', async () => {
  const policy = await (
    await Team.with()
  ).put(kindOf('Policy.domain'), { orgId: '4711', validateOrgDomains: true });
  expect(await writesDuring(() => policy.until({ reason: 'OrganizationNotFound' }))).toEqual([]);
});

test("policies: an organization's owner sets its own and its texts, all but the domain policy", async () => {
  const platform = await Team.with();
  const orgId = await platform.org();
  const owner = await platform.make(kindOf('MachineUser.user'), {
    orgId,
    userName: unique('owner'),
    name: 'Owner',
  });
  const userId = await owner.id();
  await platform.make(kindOf('Member.org'), { orgId, userId, roles: ['ORG_OWNER'] });
  const { token } = await (await platform.make(kindOf('AccessToken.user'), { orgId, userId })).secret();
  const team = await Team.with(credentialsOf(asAdmin({ token })));

  const [shared, own] = [await (await google(platform)).id(), await google(team, orgId)];
  const login = await team.make(LOGIN, { idps: [shared], idpGoogleRefs: [{ name: own.name.name }] });
  expect((await login.held()).idps).toEqual([shared, await own.id()].sort());
  const made = [
    login,
    await team.make(LABEL, { setActive: true, logoFrom: await fileFrom(team, image('team')) }),
    await team.make(COMPLEXITY, { minLength: 10 }),
    await team.make(kindOf('MessageText.init'), { language: 'fr', subject: 'Bienvenue' }),
    await team.make(kindOf('Texts.login'), { language: 'fr', loginText: { title: 'Bienvenue' } }),
  ];
  expect(await served((await inForce('LabelPolicy', orgId)).logoUrl)).toEqual(image('team'));
  for (const resource of made) expect(await resource.remove()).toEqual(['delete']);
  await (
    await team.put(kindOf('Policy.domain'), { validateOrgDomains: true })
  ).until({ reason: 'ZitadelPermissionDenied' });
});

for (const { name, ofInstance } of POLICIES) policyLife(ofInstance, name);

life(
  OIDC_SETTINGS,
  async () => ({
    spec: { accessTokenLifetime: '1h' },
    changes: [
      {
        accessTokenLifetime: '2h',
        idTokenLifetime: '3h',
        refreshTokenExpiration: '100h',
        refreshTokenIdleExpiration: '50h',
      },
    ],
    works: expectHeld(async () => (await admin().getOIDCSettings({})).settings),
  }),
  { recorded: true },
);
