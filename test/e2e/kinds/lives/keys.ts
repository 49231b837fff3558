import { generateKeyPairSync } from 'node:crypto';
import { expect, jest, test } from '@jest/globals';
import { SECRET } from '../../../../src/api/builtin.ts';
import { API_APP } from '../../../../src/api/provider/objects/apps.ts';
import { ACCESS_TOKEN, APP_KEY, USER_KEY } from '../../../../src/api/provider/objects/keys.ts';
import { PROJECT } from '../../../../src/api/provider/objects/projects.ts';
import { MACHINE_USER } from '../../../../src/api/provider/objects/users.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { tokenFromKey, whoIs } from '../../../support/zitadel.ts';
import { anonymous, consoleOf, mayIntrospect, organizationOwner } from '../as-client.ts';
import { life } from '../life.ts';
import { Team, asAdmin, kube, writesDuring, type Resource } from '../world.ts';

const asTeam = { as: organizationOwner, recorded: true };
const WITH_KEYS = { authMethodType: 'API_AUTH_METHOD_TYPE_PRIVATE_KEY_JWT' };
const WITH_SECRET = { authMethodType: 'API_AUTH_METHOD_TYPE_BASIC' };

const newMachine = async (team: Team) =>
  (await team.make(MACHINE_USER, { userName: unique('ci'), name: 'CI' })).id();

async function newApi(team: Team, method: object) {
  const projectId = await (await team.make(PROJECT, { name: 'Shop' })).id();
  const api = await team.make(API_APP, { projectId, name: 'Orders', ...method });
  return { api, ids: { projectId, appId: await api.id() } };
}

/** The user whom the token or the key file in a Secret logs in, if any. */
async function userWith({ token, key_details }: Record<string, string>) {
  const bearer = token ?? (await tokenFromKey(anonymous(), key_details!).catch(() => undefined));
  return bearer && whoIs(asAdmin({ token: bearer }));
}

const logsIn = (credential: Resource) =>
  eventually(async () =>
    expect(await userWith(await credential.secret())).toBe((await credential.held()).userId),
  );

const isRefused = (_: unknown, secret: Record<string, string>) =>
  eventually(async () => expect(await userWith(secret)).toBeUndefined());

life(
  APP_KEY,
  async (team) => ({
    spec: {
      ...(await newApi(team, WITH_KEYS)).ids,
      keyType: 'KEY_TYPE_JSON',
      expirationDate: '2519-04-01T10:45:00+02:00',
    },
    fixed: { expirationDate: '2520-01-01T00:00:00Z' },
    works: async (key) => expect(await mayIntrospect(await key.secret())).toBe(true),
    gone: async (_, secret) => expect(await mayIntrospect(secret)).toBe(false),
  }),
  asTeam,
);

for (const kind of [USER_KEY, ACCESS_TOKEN]) {
  life(
    kind,
    async (team) => ({
      spec: { userId: await newMachine(team) },
      fixed: { expirationDate: '2520-01-01T00:00:00Z' },
      works: logsIn,
      gone: isRefused,
    }),
    asTeam,
  );
}

test('AccessToken.user is replaced when its Secret is lost, and when a deactivation has ended it', async () => {
  const team = await Team.with(await organizationOwner());
  const token = await team.make(ACCESS_TOKEN, { userId: await newMachine(team) });
  const [first, held] = [await token.secret(), await token.held()];
  await kube.delete(SECRET, token.name);
  await token.ready();
  await isRefused(held, first);

  await consoleOf(held).deactivateUser({ id: held.userId });
  await isRefused(held, await token.secret());
  expect(await writesDuring(() => token.until({ reason: 'Unusable' }))).toEqual([]);
  await consoleOf(held).reactivateUser({ id: held.userId });
  await token.ready();
  await logsIn(token);
});

test('AccessToken.user says that it has expired, and is not renewed', async () => {
  const team = await Team.with(await organizationOwner());
  const userId = await newMachine(team);
  const late = await team.put(ACCESS_TOKEN, { userId, expirationDate: '2020-01-01T00:00:00Z' });
  await late.until({ reason: 'InvalidSpec' });

  const expirationDate = new Date(Date.now() + 3_600_000).toISOString();
  const token = await team.make(ACCESS_TOKEN, { userId, expirationDate });
  const clock = jest.spyOn(Date, 'now').mockReturnValue(Date.parse(expirationDate));
  const outcome = await token.pass().finally(() => clock.mockRestore());
  expect(outcome).toMatchObject({
    reason: 'Unusable',
    message: expect.stringContaining('expired'),
    steps: [],
  });
});

test('Key.user with a public key of your own issues nothing', async () => {
  const team = await Team.with(await organizationOwner());
  const { publicKey, privateKey } = generateKeyPairSync('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
  });
  const userId = await newMachine(team);
  const key = await team.make(USER_KEY, { userId, publicKey });
  expect(await writesDuring(() => key.ready())).toEqual([]);
  expect(await key.secret()).toEqual({});
  expect(
    await userWith({ key_details: JSON.stringify({ userId, keyId: await key.id(), key: privateKey }) }),
  ).toBe(userId);
});

test('Key.application waits for an app that takes keys, and is revoked while Zitadel hides it', async () => {
  const team = await Team.with(await organizationOwner());
  const { api, ids } = await newApi(team, WITH_SECRET);
  const key = await team.put(APP_KEY, ids);
  await key.until({ reason: 'AppNotSuitable' });
  await (await api.edit(WITH_KEYS)).ready();
  await key.ready();
  const [secret, held] = [await key.secret(), await key.held()];

  await (await api.edit(WITH_SECRET)).ready();
  await key.until({ reason: 'Unusable' });
  await key.remove();
  await (await api.edit(WITH_KEYS)).ready();
  await expect(consoleOf(held).getAppKey({ ...ids, keyId: held.id })).rejects.toThrow('NOT_FOUND');
  expect(await mayIntrospect(secret)).toBe(false);
});
