import { expect, test } from '@jest/globals';
import { SessionServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/session/v2/session_service.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { SECRET } from '../../../../src/api/builtin.ts';
import { EXTERNAL_NAME } from '../../../../src/api/provider/kinds.ts';
import { kindsWith } from '../../../../src/api/provider/objects/index.ts';
import { HUMAN_USER, MACHINE_USER, USER_METADATA } from '../../../../src/api/provider/objects/users.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { whoIs, zitadelClient } from '../../../support/zitadel.ts';
import { consoleOf, machineWith, organizationOwner } from '../as-client.ts';
import { life } from '../life.ts';
import { Team, asAdmin, isReal, kube, writesDuring, type Resource } from '../world.ts';

const asTeam = { as: organizationOwner, recorded: true };
const PASSWORD = 'Correct-horse-1';

const users = () => zitadelClient(UserServiceDefinition, asAdmin());
const humanOf = async (user: Resource) =>
  (await users().getUserByID({ userId: await user.id() })).user!.human!;

const logIn = (loginName: string, password = PASSWORD) =>
  zitadelClient(SessionServiceDefinition, asAdmin()).createSession({
    checks: { user: { loginName }, password: { password } },
  });

const person = () => ({
  userName: unique('ada'),
  firstName: 'Ada',
  lastName: 'Lovelace',
  email: 'ada@shop.test',
});
const machine = () => ({ userName: unique('ci'), name: 'CI' });

life(
  HUMAN_USER,
  async (team) => {
    const userName = unique('grace');
    return {
      spec: { ...person(), initialPasswordSecretRef: await team.secretRef(PASSWORD) },
      changes: [
        {
          userName,
          firstName: 'Grace',
          lastName: 'Hopper',
          displayName: 'Grace H.',
          gender: 'GENDER_FEMALE',
        },
        {
          nickName: 'Amazing',
          preferredLanguage: 'de-ch',
          phone: '0041 79 123 45 67',
          isEmailVerified: true,
        },
        { email: 'grace@shop.test', isPhoneVerified: true },
        {
          nickName: '',
          preferredLanguage: '',
          phone: '',
          isPhoneVerified: false,
          gender: 'GENDER_UNSPECIFIED',
        },
      ],
      fixed: { userId: '4711' },
      async works(user) {
        const { spec, status } = await user.object();
        await eventually(() => logIn(spec.forProvider.userName));
        expect(JSON.stringify(status)).not.toMatch(/ada[-@]|grace|lovelace|hopper|\+41/i);
      },
      gone: () => expect(logIn(userName)).rejects.toThrow('NOT_FOUND'),
    };
  },
  asTeam,
);

life(
  MACHINE_USER,
  async () => ({
    spec: { ...machine(), withSecret: true },
    changes: [
      {
        userName: unique('cd'),
        name: 'CD',
        description: 'Deploys',
        accessTokenType: 'ACCESS_TOKEN_TYPE_JWT',
      },
      { withSecret: false, description: '', accessTokenType: 'ACCESS_TOKEN_TYPE_BEARER' },
      { withSecret: true },
    ],
    async works(user) {
      const [secret, { id, withSecret }] = [await user.secret(), await user.held()];
      if (withSecret) await eventually(async () => expect(await machineWith(secret)).toBe(id));
      else expect(secret).toEqual({});
    },
    gone: async (_, secret) => expect(await machineWith(secret)).toBeUndefined(),
  }),
  asTeam,
);

life(
  USER_METADATA,
  async (team) => ({
    spec: {
      userId: await (await team.make(MACHINE_USER, machine())).id(),
      key: 'cost_center',
      value: '1200',
    },
    changes: [{ value: 'Zürich' }],
    fixed: { key: 'office' },
    async works(entry) {
      const [held, { spec }] = [await entry.held(), await entry.object()];
      const { metadata } = await consoleOf(held).getUserMetadata({ id: held.userId, key: 'cost_center' });
      expect(String(metadata!.value)).toBe(spec.forProvider.value);
    },
  }),
  asTeam,
);

test('HumanUser.user leaves verification to the person, unless the spec vouches for the address', async () => {
  const team = await Team.with(await organizationOwner());
  const user = await team.make(HUMAN_USER, { ...person(), isEmailVerified: false });
  await users().updateUser({
    userId: await user.id(),
    human: { email: { email: 'ada@shop.test', isVerified: true } },
  });
  expect(await writesDuring(() => user.ready())).toEqual([]);

  await (await user.edit({ email: 'other@shop.test' })).ready();
  expect((await humanOf(user)).email).toEqual({ email: 'other@shop.test', isVerified: false });

  await (await user.edit({ isEmailVerified: true })).ready();
  expect(await writesDuring(async () => (await user.edit({ email: 'third@shop.test' })).ready())).toEqual([
    'UpdateUser',
  ]);
  expect((await humanOf(user)).email).toEqual({ email: 'third@shop.test', isVerified: true });
});

test('HumanUser.user is not made without its password, which the person may then change', async () => {
  const team = await Team.with(await organizationOwner());
  const [spec, userId] = [person(), unique('chosen')];
  const user = await team.put(HUMAN_USER, {
    ...spec,
    userId,
    initialPasswordSecretRef: { name: 'later', key: 'value' },
  });
  expect(await writesDuring(() => user.until({ state: 'Waiting' }))).toEqual([]);
  await (await user.edit({ initialPasswordSecretRef: await team.secretRef(PASSWORD) })).ready();
  expect(await user.id()).toBe(userId);
  expect((await humanOf(user)).passwordChangeRequired).toBe(true);
  await expect(logIn(spec.userName, 'Wrong-horse-1')).rejects.toThrow('INVALID_ARGUMENT');

  await users().setPassword({ userId, newPassword: { password: 'Her-own-2' } });
  expect(await writesDuring(() => user.ready())).toEqual([]);
  await logIn(spec.userName, 'Her-own-2');

  await consoleOf(await user.held()).lockUser({ id: userId });
  expect((await user.until({ reason: 'Unusable' })).message).toContain('is locked');
});

// The stand-in verifies no hashes and has no second factors.
(isReal ? test : test.skip)(
  'HumanUser.user brings its hash, authenticator, links and metadata from another system',
  async () => {
    const team = await Team.with(await organizationOwner());
    const google = await team.make(kindsWith(['IdpGoogle.org'])[0], {
      name: 'Google',
      clientId: 'id',
      clientSecretSecretRef: await team.secretRef('secret'),
    });
    const spec = person();
    const user = await team.make(HUMAN_USER, {
      ...spec,
      // PASSWORD, by bcrypt.
      initialHashedPasswordSecretRef: await team.secretRef(
        '$2b$10$.7bMKxl54EvKRsz60DfXw.vDQYiWPapReKQD//hUBMIAxmd40pM16',
      ),
      initialSkipPasswordChange: true,
      totpSecretSecretRef: await team.secretRef('JBSWY3DPEHPK3PXP'),
      idpLinks: [{ idpIdRef: { name: google.name.name }, userId: '42', userName: 'ada' }],
      metadata: [{ key: 'team', value: 'engines' }],
    });
    const held = await user.held();
    await logIn(spec.userName);
    expect((await humanOf(user)).passwordChangeRequired).toBe(false);
    expect(
      String((await consoleOf(held).getUserMetadata({ id: held.id, key: 'team' })).metadata!.value),
    ).toBe('engines');
    await eventually(async () => {
      expect((await users().listIDPLinks({ userId: held.id })).result).toMatchObject([
        { idpId: await google.id(), userId: '42' },
      ]);
      expect((await users().listAuthenticationFactors({ userId: held.id })).result).toMatchObject([
        { otp: {} },
      ]);
    });
  },
);

test('MachineUser.user ends its old secret when it gets a new one, or none', async () => {
  const team = await Team.with(await organizationOwner());
  const user = await team.make(MACHINE_USER, { ...machine(), withSecret: true });
  const first = await user.secret();
  await kube.delete(SECRET, user.name);
  await user.ready();
  expect(await machineWith(first)).toBeUndefined();

  const held = await user.held();
  await consoleOf(held).generateMachineSecret({ userId: held.id });
  expect(await user.ready()).toEqual(['reissue']);
  const last = await user.secret();
  expect(await machineWith(last)).toBe(held.id);

  await (await user.edit({ withSecret: false })).ready();
  expect(await machineWith(last)).toBeUndefined();
});

test("MachineUser.user neither takes another organization's ID nor deletes the account that it is served with", async () => {
  const credentials = await organizationOwner();
  const team = await Team.with(credentials);
  const intruder = await team.put(MACHINE_USER, { ...machine(), userId: await whoIs(asAdmin()) });
  expect(await writesDuring(() => intruder.until({ state: 'Stalled' }))).toEqual([]);

  const owner = asAdmin({ token: JSON.parse(credentials).access_token });
  const id = (await whoIs(owner))!;
  const annotations = { [EXTERNAL_NAME]: id, 'authloom.io/adopt': 'true' };
  await (await team.make(MACHINE_USER, {}, { metadata: { annotations } })).remove();
  expect(await whoIs(owner)).toBe(id);
});
