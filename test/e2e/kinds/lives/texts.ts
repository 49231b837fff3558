import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, test } from '@jest/globals';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { kindsWith } from '../../../../src/api/provider/objects/index.ts';
import { TEXTS } from '../../../../src/api/provider/objects/texts.ts';
import { CALLS } from '../../../../src/clients/zitadel/objects/index.ts';
import { Zitadel } from '../../../../src/clients/zitadel/zitadel.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { listening } from '../../../support/mail-server.ts';
import { zitadelClient, zitadelFetch } from '../../../support/zitadel.ts';
import { life } from '../life.ts';
import { Team, asAdmin, isReal, writesDuring } from '../world.ts';

const kindOf = (key: string) => kindsWith([key])[0]!;
const onReal = isReal ? test : test.skip;

/** Which of Zitadel's texts each kind must write, without the product's table. */
const NAMES: [RegExp, string][] = [
  [/^Init|\.init$/, 'Init'],
  [/^Invite/, 'InviteUser'],
  [/Claimed/, 'DomainClaimed'],
  [/Change/, 'PasswordChange'],
  [/Reset/, 'PasswordReset'],
  [/Registration/, 'PasswordlessRegistration'],
  [/EmailOtp/, 'VerifyEmailOTP'],
  [/Email/, 'VerifyEmail'],
  [/Phone/, 'VerifyPhone'],
  [/SMS/, 'VerifySMSOTP'],
];

const clientFor = (orgId?: string): any =>
  zitadelClient<any>(orgId ? ManagementServiceDefinition : AdminServiceDefinition, asAdmin({ orgId }));

async function stored(key: string, language: string, orgId?: string) {
  const [, name] = NAMES.find(([pattern]) => pattern.test(key)) ?? [];
  const { customText } = await clientFor(orgId)[name ? `getCustom${name}MessageText` : 'getCustomLoginTexts'](
    { language },
  );
  return {
    ...customText,
    initMfaU2FText: customText.initMfaU2fText,
    verifyMfaU2FText: customText.verifyMfaU2fText,
  };
}

/** A text of its own in every field that Zitadel shows. */
const everyText = (fields: any, path = ''): any =>
  Object.fromEntries(
    Object.entries<any>(fields)
      .filter(([, { fixed, ignored, unread }]) => !fixed && !ignored && !unread)
      .map(([name, field]) => [name, field.fields ? everyText(field.fields, name) : `New ${path} ${name}`]),
  );

for (const { kind, message } of TEXTS) {
  life(
    kind,
    async (team) => {
      const orgId = kind.fields.orgId && (await team.org());
      return {
        spec: {
          orgId,
          language: 'fr',
          ...(message ? { text: 'Bonjour' } : { loginText: { title: 'Bonjour' } }),
        },
        changes: [everyText(kind.fields)],
        fixed: { language: 'it' },
        async works(resource) {
          const { orgId: _orgId, language, ...texts } = (await resource.object()).spec.forProvider;
          expect(await stored(kind.key, language, orgId)).toMatchObject({ ...texts, isDefault: false });
        },
        gone: async () => expect(await stored(kind.key, 'fr', orgId)).toMatchObject({ isDefault: true }),
      };
    },
    { recorded: !message || message === 'Init' },
  );
}

test('texts: an unset one stays, an empty one is reset, and those that Zitadel lacks cause no write', async () => {
  const team = await Team.with();
  const orgId = await team.org();
  await clientFor(orgId).setCustomLoginText({
    language: 'de',
    loginText: { title: 'By hand', description: 'By hand' },
    footerText: { help: 'By hand' },
  });
  const read = () => stored('Texts.login', 'de', orgId);
  await eventually(async () => expect(await read()).toMatchObject({ isDefault: false }));

  const texts = await team.make(kindOf('Texts.login'), {
    orgId,
    language: 'DE',
    loginText: { title: 'From Git' },
    footerText: { help: '' },
    linkingUserPromptText: { title: 'Gone from Zitadel' },
    registrationOrgText: { tos_confirm_and: 'Gone from Zitadel' },
    registrationOptionText: { loginButtonText: 'Never shown' },
  });
  expect(await read()).toMatchObject({
    loginText: { title: 'From Git', description: 'By hand' },
    footerText: { help: '' },
  });
  expect(await writesDuring(() => texts.ready())).toEqual([]);
  await texts.edit({ registrationOptionText: { loginButtonText: 'Sent all the same' } });
  expect(await writesDuring(() => texts.ready())).toEqual(['SetCustomLoginText']);

  await texts.remove();
  expect(await read()).toMatchObject({ loginText: { title: 'By hand' }, footerText: { help: 'By hand' } });
});

test('texts: a spec with none, or in a language that Zitadel lacks, says so', async () => {
  const team = await Team.with();
  const [kind, orgId] = [kindOf('SMSOtpMessageText.verify'), await team.org()];
  await (
    await team.put(kind, { orgId, language: 'en', title: 'Ignored', text: '' })
  ).until({ reason: 'InvalidSpec' });
  await (
    await team.put(kind, { orgId, language: 'tlh', text: 'nuqneH' })
  ).until({ reason: 'ZitadelRefused' });
});

test('texts: those that a new instance has are listed for an export only once they are edited', async () => {
  const { url, token } = asAdmin();
  const zitadel = new Zitadel({ url }, { type: 'token', token: token! }, 'the test');
  const kind = kindOf('PasswordResetMessageText.default');
  const listed = () => CALLS.get(kind.key)!.list!.all(zitadel, {});
  try {
    const before = await stored(kind.key, 'en');
    expect([before.isDefault, await listed()]).toEqual([false, []]);
    const texts = await (await Team.with()).make(kind, { language: 'en', subject: 'Forgotten?' });
    expect(await listed()).toEqual([{ language: 'en' }]);
    await texts.remove();
    expect(await stored(kind.key, 'en')).toEqual({ ...before, details: expect.anything() });
  } finally {
    zitadel.close();
  }
});

onReal('texts: people see them on the login page', async () => {
  const page = async () =>
    (
      await zitadelFetch(asAdmin({ token: undefined }), '/ui/login/register/org', {
        headers: { 'accept-language': 'fr' },
      })
    ).text();
  const team = await Team.with();
  const texts = await team.make(kindOf('LoginTexts.default'), {
    language: 'fr',
    registrationOrgText: { title: 'Votre maison' },
  });
  expect(await page()).toContain('Votre maison');
  await texts.remove();
  expect(await page()).not.toContain('Votre maison');
});

onReal('texts: people get them by mail', async () => {
  const mails: any[] = [];
  const relay = createServer(async (request, response) => {
    mails.push(await json(request));
    response.end();
  });
  const team = await Team.with();
  const orgId = await team.org();
  const sender = await team.make(kindOf('ProviderHTTP.email'), {
    endpoint: `http://${await listening(relay)}`,
    setActive: true,
  });
  await team.make(kindOf('ResetMessageText.password'), {
    orgId,
    language: 'en',
    subject: 'Forgotten, {{.FirstName}}?',
  });
  const person = {
    orgId,
    userName: unique('ada'),
    firstName: 'Ada',
    lastName: 'King',
    email: 'ada@example.com',
  };
  const userId = await (await team.make(kindOf('HumanUser.user'), { ...person, isEmailVerified: true })).id();
  await zitadelClient(UserServiceDefinition, asAdmin()).passwordReset({
    userId,
    sendLink: { notificationType: 1 },
  });
  await eventually(async () =>
    expect(mails.map((mail) => mail.templateData.subject)).toContain('Forgotten, Ada?'),
  );
  await sender.remove();
  relay.close();
});
