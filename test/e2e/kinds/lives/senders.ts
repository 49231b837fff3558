import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import {
  CUSTOM_DOMAIN,
  MAIL_RELAY,
  MAIL_SERVER,
  SMS_RELAY,
  TWILIO,
} from '../../../../src/api/provider/objects/senders.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { mailServer } from '../../../support/mail-server.ts';
import { zitadelClient, zitadelFetch } from '../../../support/zitadel.ts';
import { endpoint, isSignedWith, unused } from '../endpoint.ts';
import { life, type Life } from '../life.ts';
import { Team, asAdmin, credentialsOf, isReal, writesDuring, zitadelEnv, type Resource } from '../world.ts';

const admin = () => zitadelClient(AdminServiceDefinition, asAdmin());
const ACTIVE = 1;

function shownBy(
  read: 'getEmailProviderById' | 'getSMSProvider',
  type: string,
  field: string,
): Pick<Life, 'works' | 'gone'> {
  return {
    async works(resource: Resource) {
      const { description, setActive = false, [field]: value } = (await resource.object()).spec.forProvider;
      const { config }: any = await admin()[read]({ id: await resource.id() });
      expect([config.description, config.state === ACTIVE, config[type][field]]).toEqual([
        description,
        setActive,
        value,
      ]);
      if (type === 'http') expect((await resource.secret()).signing_key).toBe(config.http.signingKey);
    },
    gone: ({ id }) => expect(admin()[read]({ id })).rejects.toMatchObject({ code: 5 }),
  };
}

const smtp = (host: string, word = 'one') => ({
  description: unique('mail'),
  host,
  user: word,
  senderAddress: `${word}@example.com`,
  senderName: word,
  replyToAddress: `reply-${word}@example.com`,
});

life(
  MAIL_SERVER,
  async (team) => ({
    spec: { ...smtp((await mailServer()).host), passwordSecretRef: await team.secretRef('first-password') },
    changes: [
      { ...smtp((await mailServer()).host, 'two'), tls: true },
      { setActive: true },
      { passwordSecretRef: await team.secretRef('second-password') },
    ],
    ...shownBy('getEmailProviderById', 'smtp', 'host'),
  }),
  { recorded: true },
);

const relay = (url: string) => ({ description: unique('relay'), endpoint: url });

for (const [kind, read] of [
  [MAIL_RELAY, 'getEmailProviderById'],
  [SMS_RELAY, 'getSMSProvider'],
] as const) {
  life(
    kind,
    async () => ({
      spec: relay(unused('first')),
      changes: [relay((await endpoint()).url), { setActive: true, expirationSigningKey: '0s' }],
      ...shownBy(read, 'http', 'endpoint'),
    }),
    { recorded: true },
  );
}

const account = (word: string) => ({
  description: unique('twilio'),
  sid: word,
  senderNumber: `number-${word}`,
  verifyServiceSid: `verify-${word}`,
});

life(
  TWILIO,
  async (team) => ({
    spec: { ...account('one'), tokenSecretRef: await team.secretRef('first-token') },
    changes: [account('two'), { tokenSecretRef: await team.secretRef('second-token') }],
    unchanged: { setActive: 'Zitadel could then call Twilio. ProviderHTTP.sms makes the same call.' },
    ...shownBy('getSMSProvider', 'twilio', 'sid'),
  }),
  { recorded: true },
);

async function answersAt(instanceHost: string) {
  return (await zitadelFetch(asAdmin({ instanceHost }), '/.well-known/openid-configuration')).ok;
}

function asSystemUser() {
  const { ZITADEL_SYSTEM_USER: user, ZITADEL_SYSTEM_KEY_FILE: file } = zitadelEnv();
  return credentialsOf(asAdmin(), { system_api: [{ user, key: readFileSync(file!, 'utf8') }] });
}

life(
  CUSTOM_DOMAIN,
  async () => {
    const domain = `${unique('login')}.example.com`;
    return {
      spec: { domain },
      fixed: { domain: 'other.example.com' },
      works: () => eventually(async () => expect(await answersAt(domain)).toBe(true)),
      gone: () => eventually(async () => expect(await answersAt(domain)).toBe(false)),
    };
  },
  { recorded: true, as: asSystemUser },
);

/** Has Zitadel send a verification mail through its active provider. */
function causeMail() {
  const email = `${unique('person')}@example.com`;
  const profile = { givenName: 'A', familyName: 'Person' };
  return zitadelClient(UserServiceDefinition, asAdmin()).addHumanUser({
    username: email,
    profile,
    email: { email },
  });
}

test("a mail provider's new password is the one that Zitadel logs in with", async () => {
  const [team, { host, heard }] = [await Team.with(), await mailServer()];
  const passwordSecretRef = await team.secretRef('first-password');
  const provider = await team.make(MAIL_SERVER, { ...smtp(host), passwordSecretRef, setActive: true });
  async function expectLogin(password: string) {
    await causeMail();
    await eventually(async () => expect(heard).toContain(`AUTH PLAIN ${btoa(`\0one\0${password}`)}`));
  }
  await (await provider.edit({ senderName: 'Renamed' })).ready();
  await expectLogin('first-password');
  // It stays the active one without being told again.
  await (
    await provider.edit({ setActive: null, passwordSecretRef: await team.secretRef('second-password') })
  ).ready();
  await expectLogin('second-password');
  const { result } = await admin().listEmailProviders({});
  expect(result.filter((one) => one.smtp?.host === host).map(({ id }) => id)).toEqual([await provider.id()]);
  await provider.remove();
});

test('of two mail providers with setActive the later sends, and the earlier says so', async () => {
  const team = await Team.with();
  const earlier = await team.make(MAIL_SERVER, { ...smtp((await mailServer()).host), setActive: true });
  const later = await team.make(MAIL_RELAY, { ...relay((await endpoint()).url), setActive: true });
  expect(await writesDuring(() => earlier.until({ reason: 'Unusable' }))).toEqual([]);
  expect((await admin().getEmailProvider({})).config!.id).toBe(await later.id());
  await (await earlier.edit({ setActive: false })).ready();
  await (await earlier.edit({ setActive: true })).ready();
  await later.until({ reason: 'Unusable' });
  for (const one of [earlier, later]) await one.remove();
});

test("a mail provider does not displace a Config's", async () => {
  const { id } = await admin().addEmailProviderSMTP({
    ...smtp((await mailServer()).host),
    description: '[authloom owner hash]',
  });
  await admin().activateEmailProvider({ id });
  await eventually(async () => expect((await admin().getEmailProvider({})).config!.id).toBe(id));
  const provider = await (await Team.with()).put(MAIL_RELAY, { ...relay(unused('mail')), setActive: true });
  expect(await writesDuring(() => provider.until({ reason: 'Conflict' }))).toEqual([]);
  await admin().removeEmailProvider({ id });
});

(isReal ? test : test.skip)(
  "a mail provider's endpoint gets the mail, signed with the Secret's key",
  async () => {
    const server = await endpoint();
    const provider = await (await Team.with()).make(MAIL_RELAY, { ...relay(server.url), setActive: true });
    await causeMail();
    await eventually(async () => expect(server.heard).not.toEqual([]));
    expect(isSignedWith((await provider.secret()).signing_key, server.heard[0]!)).toBe(true);
    await provider.remove();
  },
);
