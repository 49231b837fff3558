// The rotation of each type of credential and, on a token, the corners of the core that all modules share.
import { generateKeyPairSync } from 'node:crypto';
import { afterEach, describe, expect, jest, test } from '@jest/globals';
import { State } from '@zitadel/node/dist/api/generated/zitadel/webkey/v2/key.js';
import { WebKeyServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/webkey/v2/webkey_service.js';
import { createRemoteJWKSet, jwtVerify } from 'jose';
import { SECRET } from '../../../../src/api/builtin.ts';
import { ADOPT, ALLOWED_NAMESPACES, DELETION_POLICY } from '../../../../src/api/kind.ts';
import { retry } from '../../../../src/api/problem.ts';
import {
  CLUSTER_PROVIDER_CONFIG,
  EXTERNAL_NAME,
  PROVIDER_CONFIG,
} from '../../../../src/api/provider/kinds.ts';
import { ACTIVE_WEB_KEY, TARGET, WEB_KEY } from '../../../../src/api/provider/objects/actions.ts';
import { API_APP, OIDC_APP } from '../../../../src/api/provider/objects/apps.ts';
import { ACCESS_TOKEN, APP_KEY, USER_KEY } from '../../../../src/api/provider/objects/keys.ts';
import { PROJECT } from '../../../../src/api/provider/objects/projects.ts';
import { MACHINE_USER } from '../../../../src/api/provider/objects/users.ts';
import { conditionOf } from '../../../../src/api/resource.ts';
import { ROTATED, ROTATE_AT, ROTATE_EVERY, ROTATE_OVERLAP } from '../../../../src/api/rotation.ts';
import { unanswered } from '../../../../src/clients/zitadel/errors.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { tokenFromKey, whoIs, zitadelClient, zitadelFetch } from '../../../support/zitadel.ts';
import {
  anonymous,
  consoleOf,
  machineWith,
  mayIntrospect,
  organizationOwner,
  tokenFor,
} from '../as-client.ts';
import { unused } from '../endpoint.ts';
import { Team, asAdmin, cluster, isReal, job, kube, wire, writesDuring, type Resource } from '../world.ts';

type Stored = Record<string, string>;

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const STEPS = ['issueCredential', 'proveCredential', 'storeCredential'];

let owner: Promise<string> | undefined;
const newTeam = async () => Team.with(await (owner ??= organizationOwner()));
const newMachine = (team: Team, more = {}) =>
  team.make(MACHINE_USER, { userName: unique('ci'), name: 'CI', ...more });
const newProject = async (team: Team) => (await team.make(PROJECT, { name: unique('Shop') })).id();

async function newToken(forProvider = {}, more = {}) {
  const team = await newTeam();
  const userId = await (await newMachine(team)).id();
  const token = await team.make(ACCESS_TOKEN, { userId, ...forProvider }, more);
  return { team, userId, token, first: await token.secret(), held: await token.held() };
}

async function logsIn({ token, key_details }: Stored) {
  const bearer = token ?? (await tokenFromKey(anonymous(), key_details!).catch(() => undefined));
  return !!bearer && (await whoIs(asAdmin({ token: bearer }))) !== undefined;
}

const expectTokens = (held: any, ids: string[]) =>
  eventually(async () => {
    const { result } = await consoleOf(held).listPersonalAccessTokens({ userId: held.userId });
    expect(result.map(({ id }) => id).sort()).toEqual(ids.toSorted());
  });

const recordOf = async (resource: Resource): Promise<any> =>
  Object.values((await resource.object()).status.credentials ?? {})[0];
const ask = (resource: Resource, options = '') => resource.annotate({ [ROTATE_AT]: unique('now') + options });
const spareOf = async (resource: Resource) => ({
  ...resource.name,
  name: `authloom-rotation-${(await resource.object()).metadata.uid}`,
});

/** Makes passes until the condition Rotated has this reason, and gives its message. The resource is Ready then. */
const comesTo = (resource: Resource, reason: string) =>
  eventually(async () => {
    const { state } = await resource.pass();
    const told = conditionOf(await resource.object(), ROTATED);
    expect({ state, ...told, message: told?.message }).toMatchObject({
      state: 'Ready',
      reason,
      message: told?.message,
    });
    return told!.message;
  });

const rotate = async (resource: Resource) => comesTo(await ask(resource), 'Overlapping');
const endOverlap = async (resource: Resource) =>
  comesTo(await resource.annotate({ [ROTATE_OVERLAP]: '0' }), 'Rotated');

/** Zitadel's clock stays behind, so no key can log in meanwhile. */
function skip(ms: number) {
  const offset = Date.now() + ms - new Date().getTime();
  jest.spyOn(Date, 'now').mockImplementation(() => new Date().getTime() + offset);
}

function loseOnce(method: RegExp) {
  wire.fate = (called) => {
    if (!method.test(called)) return undefined;
    wire.fate = () => undefined;
    return unanswered('http://127.0.0.1', 'the reply was lost');
  };
}

async function killAfter(step: string, resource: Resource) {
  job.after = (done) => (done === step ? Promise.reject(new Error('killed')) : undefined);
  await expect(resource.pass()).rejects.toThrow('killed');
  job.after = () => undefined;
}

/** The API server answers the patches that `isMeant` picks with this. */
function failPatches(isMeant: (type: any, name: any, patch: any) => unknown, error: Error) {
  const patch = kube.patch.bind(kube);
  return jest
    .spyOn(kube, 'patch')
    .mockImplementation((...args: any[]) =>
      isMeant(args[0], args[1], args[2]) ? Promise.reject(error) : patch(...args),
    );
}

/** Between the Secret and status. */
async function killInStore(token: Resource) {
  const id = await token.id();
  const isMove = (_type: any, _name: any, { status }: any) => (status?.atProvider?.id ?? id) !== id;
  const failing = failPatches(isMove, new Error('killed'));
  await expect(token.pass()).rejects.toThrow('killed');
  failing.mockRestore();
}

const KILLS: [string, (token: Resource) => Promise<void>][] = [
  ...STEPS.map((step): any => [`after ${step}`, (token: Resource) => killAfter(step, token)]),
  ['half way through its store', killInStore],
];

describe('rotation', () => {
  afterEach(() => {
    [wire.fate, job.after] = [() => undefined, () => undefined];
    jest.restoreAllMocks();
  });

  const ofMachine = async (team: Team) => ({ userId: await (await newMachine(team)).id() });
  async function ofApi(team: Team) {
    const projectId = await newProject(team);
    const authMethodType = 'API_AUTH_METHOD_TYPE_PRIVATE_KEY_JWT';
    return {
      projectId,
      appId: await (await team.make(API_APP, { projectId, name: 'API', authMethodType })).id(),
    };
  }

  test.each([
    [ACCESS_TOKEN.key, ACCESS_TOKEN, ofMachine, logsIn],
    [USER_KEY.key, USER_KEY, ofMachine, logsIn],
    [APP_KEY.key, APP_KEY, ofApi, mayIntrospect],
  ] as any[])(
    '%s: both work during the overlap, and then only the new one',
    async (_, kind, holder, works) => {
      const [team, expirationDate] = [await newTeam(), '2519-04-01T08:45:00Z'];
      const resource = await team.make(kind, { ...(await holder(team)), expirationDate });
      const [old, oldId] = [await resource.secret(), await resource.id()];
      await rotate(resource);
      const [next, object] = [await resource.secret(), await resource.object()];
      expect([await works(old), await works(next)]).toEqual([true, true]);
      expect(object.status.atProvider.id).not.toBe(oldId);
      expect(object.metadata.annotations[EXTERNAL_NAME]).toBe(object.status.atProvider.id);
      expect(Date.parse(kind.expiresAt(object))).toBe(Date.parse(expirationDate));
      expect(Object.keys(next).sort()).toEqual(Object.keys(old).sort());
      for (const key of Object.keys(old)) expect(next[key]).not.toBe(old[key]);

      // As a tool that applies an exported manifest does.
      await resource.annotate({ [EXTERNAL_NAME]: oldId });
      expect(await resource.pass()).toMatchObject({ state: 'Ready', steps: [] });

      await endOverlap(resource);
      expect([await works(old), await works(next), await resource.secret()]).toEqual([false, true, next]);
      expect(await kube.get(SECRET, await spareOf(resource))).toBeUndefined();
      expect(await resource.pass()).toMatchObject({ state: 'Ready', steps: [] });
    },
  );

  const web = {
    redirectUris: ['https://shop.example/callback'],
    grantTypes: ['OIDC_GRANT_TYPE_AUTHORIZATION_CODE'],
    responseTypes: ['OIDC_RESPONSE_TYPE_CODE'],
  };
  const app = (kind: any, more: object) => async (team: Team) =>
    team.make(kind, { projectId: await newProject(team), name: 'App', ...more });

  test.each([
    [OIDC_APP.key, app(OIDC_APP, web), mayIntrospect],
    [API_APP.key, app(API_APP, {}), mayIntrospect],
    [MACHINE_USER.key, (team: Team) => newMachine(team, { withSecret: true }), machineWith],
  ] as any[])('%s keeps its client ID, and needs an overlap of 0', async (_, make, works) => {
    const resource: Resource = await make(await newTeam());
    const old = await resource.secret();
    await ask(resource);
    expect(await writesDuring(() => comesTo(resource, 'OverlapImpossible'))).toEqual([]);

    await comesTo(await ask(resource, ';overlap=0'), 'Rotated');
    const next = await resource.secret();
    expect(next).toEqual({ ...old, client_secret: expect.any(String) });
    expect([!!(await works(old)), !!(await works(next))]).toEqual([false, true]);
    expect(await resource.pass()).toMatchObject({ state: 'Ready', steps: [] });
  });

  test('a client secret is not lost with a reply, or with a run that is killed', async () => {
    const resource = await app(API_APP, {})(await newTeam());
    loseOnce(/ClientSecret/);
    await comesTo(await ask(resource, ';overlap=0'), 'Rotated');
    expect(await mayIntrospect(await resource.secret())).toBe(true);

    await killAfter('issueCredential', await ask(resource, ';overlap=0'));
    expect(await writesDuring(() => comesTo(resource, 'Rotated'))).toEqual([]);
    expect(await mayIntrospect(await resource.secret())).toBe(true);
  });

  test("a target's signing key needs an overlap of 0", async () => {
    const spec = { name: unique('hook'), endpoint: unused('hook'), targetType: 'REST_CALL', timeout: '5s' };
    const target = await (await Team.with()).make(TARGET, { ...spec, interruptOnError: true });
    const old = await target.secret();
    await comesTo(await ask(target), 'OverlapImpossible');
    await endOverlap(target);
    const { signing_key: signingKey } = await target.secret();
    expect(signingKey).not.toBe(old.signing_key);
    const shown = await (await zitadelFetch(asAdmin(), `/v2/actions/targets/${await target.id()}`)).json();
    expect(shown).toMatchObject({ target: { signingKey, restCall: { interruptOnError: true } } });
    await target.remove();
  });

  test('a key of your own is neither replaced nor rotated, also if only initProvider has it', async () => {
    const team = await newTeam();
    const publicKey = generateKeyPairSync('rsa', { modulusLength: 2048 }).publicKey.export({
      type: 'spki',
      format: 'pem',
    });
    const key = await team.make(USER_KEY, await ofMachine(team), { spec: { initProvider: { publicKey } } });
    const writes = await writesDuring(async () => {
      await key.ready();
      expect(await comesTo(await ask(key), 'CannotRotate')).toContain('private half');
    });
    expect(writes).toEqual([]);
  });

  test('it says what is missing: a Secret, a policy, or ownership', async () => {
    const { team, userId, token, held } = await newToken();
    const writes = await writesDuring(async () => {
      await token.edit({}, { spec: { managementPolicies: ['Observe', 'Create', 'Update'] } });
      expect(await comesTo(await ask(token), 'CannotRotate')).toContain('Create and Delete');
      await token.edit({}, { spec: { managementPolicies: ['*'], writeConnectionSecretToRef: null } });
      expect(await comesTo(token, 'CannotRotate')).toContain('writeConnectionSecretToRef');
      await token.edit({}, { spec: { writeConnectionSecretToRef: { name: token.name.name } } });
      await (await token.annotate({ [DELETION_POLICY]: 'orphan' })).remove();

      const metadata = { name: token.name.name, annotations: { [EXTERNAL_NAME]: held.id } };
      await comesTo(await ask(await team.make(ACCESS_TOKEN, { userId }, { metadata })), 'AdoptionRequired');
    });
    expect(writes).toEqual([]);
    await comesTo(await token.annotate({ [ADOPT]: 'true' }), 'Overlapping');
  });

  test('a ProviderConfig rotates the token that it logs in with', async () => {
    const { team, token, first, held } = await newToken();
    await consoleOf(held).addOrgMember({ userId: held.userId, roles: ['ORG_OWNER'] });
    const secretRef = { ...token.name, key: 'attribute.credentials' };
    const config = { name: 'zitadel', namespace: team.namespace };
    await kube.patch(PROVIDER_CONFIG, config, { spec: { credentials: { secretRef } } });
    await comesTo(await ask(token, ';overlap=0'), 'Rotated');
    expect(await logsIn(first)).toBe(false);
    await newProject(team);
  });

  test('a withdrawn consent ends both tokens, and no third is issued', async () => {
    const { team, userId, held } = await newToken();
    const [guest, config] = [await Team.with(), { name: unique('shared') }];
    const secretRef = { name: 'zitadel', namespace: team.namespace, key: 'credentials' };
    await cluster.apply(
      CLUSTER_PROVIDER_CONFIG,
      { ...config, annotations: { [ALLOWED_NAMESPACES]: guest.namespace } },
      { spec: { credentials: { source: 'Secret', secretRef } } },
    );
    const spec = { providerConfigRef: { kind: 'ClusterProviderConfig', ...config } };
    const token = await guest.make(ACCESS_TOKEN, { userId }, { spec });
    await rotate(token);
    await cluster.annotate(CLUSTER_PROVIDER_CONFIG, config, { [ALLOWED_NAMESPACES]: '' });
    await (await ask(token)).until({ reason: 'NamespaceNotAllowed' });
    await expectTokens(held, [held.id]);
  });

  test('a second rotation during an overlap leaves no third token, and a lost Secret only one', async () => {
    const { token, first, held } = await newToken();
    await rotate(token);
    const second = await token.id();
    await rotate(token);
    expect(await logsIn(first)).toBe(false);
    await expectTokens(held, [second, await token.id()]);

    await token.edit({}, { spec: { writeConnectionSecretToRef: { name: 'elsewhere' } } });
    expect(await token.ready()).toEqual(['writeSecretOf']);
    await kube.delete(SECRET, { ...token.name, name: 'elsewhere' });
    await token.ready();
    await expectTokens(held, [await token.id()]);
    expect(await logsIn(await token.secret())).toBe(true);
  });

  test("a token whose reply was lost is revoked, and its neighbours' are not", async () => {
    const { team, userId, token, held } = await newToken();
    const neighbour = await team.make(ACCESS_TOKEN, { userId });
    const other = await neighbour.id();
    await ask(neighbour);
    // The neighbour issues one that looks the same, before this one has looked for its own.
    wire.fate = (method) => {
      if (method !== 'AddPersonalAccessToken') return undefined;
      wire.fate = () => undefined;
      return new Error('killed');
    };
    await expect((await ask(token)).pass()).rejects.toThrow('killed');
    await killAfter('issueCredential', neighbour);
    const { next } = await recordOf(neighbour);

    await comesTo(token, 'Overlapping');
    await expectTokens(held, [held.id, await token.id(), other, next.id]);

    loseOnce(/AddPersonalAccessToken/);
    await comesTo(await ask(token, ';overlap=0'), 'Rotated');
    await expectTokens(held, [await token.id(), other, next.id]);
  });

  test.each(KILLS)('a run that is killed %s goes on with the same token', async (_, kill) => {
    const { token, first, held } = await newToken();
    const writes = await writesDuring(async () => {
      await kill(await ask(token));
      expect([await logsIn(first), await logsIn(await token.secret())]).toEqual([true, true]);
      await comesTo(token, 'Overlapping');
    });
    expect(writes).toEqual(['AddPersonalAccessToken']);
    await endOverlap(token);
    await expectTokens(held, [await token.id()]);
    expect([await logsIn(first), await logsIn(await token.secret())]).toEqual([false, true]);
    expect(await kube.get(SECRET, await spareOf(token))).toBeUndefined();
  });

  test.each(KILLS)('a resource that is deleted %s leaves no token', async (_, kill) => {
    const { token, held } = await newToken();
    await kill(await ask(token));
    await token.remove();
    await expectTokens(held, []);
  });

  test('a run that outlives its terminated job does not bring the old token back', async () => {
    const { token, held } = await newToken();
    await killAfter('storeCredential', await ask(token));
    const [id, stored] = [await token.id(), await token.secret()];
    await kube.patch(ACCESS_TOKEN, token.name, { status: { atProvider: held } });
    await endOverlap(token);
    expect([await token.id(), await token.secret()]).toEqual([id, stored]);
    await expectTokens(held, [id]);
  });

  test('a new token that has lost its spare Secret is withdrawn', async () => {
    const { token, held } = await newToken();
    await killAfter('proveCredential', await ask(token));
    await kube.delete(SECRET, await spareOf(token));
    await comesTo(token, 'Overlapping');
    await expectTokens(held, [held.id, await token.id()]);
    expect(await logsIn(await token.secret())).toBe(true);
  });

  test('a refused store withdraws the new token, and leaves the resource Ready with the old', async () => {
    const { token, first, held } = await newToken();
    const isItsSecret = (type: any, { name }: any) => type === SECRET && name === token.name.name;
    const failing = failPatches(isItsSecret, retry('Forbidden', 'A webhook has refused it.'));
    await comesTo(await ask(token), 'Forbidden');
    await expectTokens(held, [held.id]);
    expect([await token.secret(), await logsIn(first)]).toEqual([first, true]);
    expect(await kube.get(SECRET, await spareOf(token))).toBeUndefined();

    failing.mockRestore();
    await comesTo(token, 'Overlapping');
  });

  test('a bad duration is refused with its cause, and stops no revocation', async () => {
    const { token, first } = await newToken();
    await rotate(token);
    await token.annotate({ [ROTATE_EVERY]: 'monthly', [ROTATE_OVERLAP]: 'long' });
    expect(await comesTo(token, 'InvalidAnnotation')).toContain(ROTATE_EVERY);
    expect(await logsIn(first)).toBe(true);
    skip(HOUR);
    expect(await token.ready()).toEqual(['revokeCredential']);
    expect(await logsIn(first)).toBe(false);
  });

  test('a schedule rotates when it has said, and the overlap ends by itself', async () => {
    const { token, first, held } = await newToken();
    expect(await (await token.annotate({ [ROTATE_EVERY]: '30d' })).ready()).toEqual([]);
    const { nextRotationAt } = await recordOf(token);
    expect((await token.plan()).nextCheckAt).toBe(nextRotationAt);
    skip(Date.parse(nextRotationAt) - Date.now() - 10 * MINUTE);
    expect(await token.ready()).toEqual([]);
    skip(10 * MINUTE);
    await comesTo(token, 'Overlapping');
    expect((await token.plan()).nextCheckAt).toBe((await recordOf(token)).retiring[0].until);
    skip(HOUR);
    await comesTo(token, 'Rotated');
    expect(await logsIn(first)).toBe(false);
    await expectTokens(held, [await token.id()]);
  });

  test('a token that was taken over with an expiry is renewed before it, for as long again', async () => {
    const team = await newTeam();
    const { orgId, id: userId } = await (await newMachine(team)).held();
    const expirationDate = new Date(Date.now() + 9 * DAY);
    const { tokenId, token: value } = await consoleOf({ orgId }).addPersonalAccessToken({
      userId,
      expirationDate,
    });
    const name = { name: 'old', namespace: team.namespace };
    const annotations = { [EXTERNAL_NAME]: tokenId, [ADOPT]: 'true', [ROTATE_EVERY]: '30d' };
    await cluster.putSecret(name, { 'attribute.token': value });
    await kube.patch(SECRET, name, { type: 'connection.crossplane.io/v1alpha1' });
    const token = await team.make(ACCESS_TOKEN, { userId }, { metadata: { ...name, annotations } });
    await token.ready();
    expect(await token.id()).toBe(tokenId);
    skip(7 * DAY);
    await comesTo(token, 'Overlapping');
    const lifetime = Date.parse((await token.held()).expirationDate) - Date.now();
    expect(Math.round(lifetime / DAY)).toBe(9);
  });

  describe('of a web key', () => {
    const published = async () =>
      ((await (await zitadelFetch(anonymous(), '/oauth/v2/keys')).json()) as any).keys.map(
        ({ kid }: any) => kid,
      );
    const expectSigning = (id: string) =>
      eventually(async () => {
        const { webKeys } = await zitadelClient(WebKeyServiceDefinition, asAdmin()).listWebKeys({});
        expect(webKeys.find(({ state }) => state === State.STATE_ACTIVE)?.id).toBe(id);
      });

    async function signingKey(naming: (key: Resource) => Promise<object>) {
      const team = await Team.with();
      const key = await team.make(WEB_KEY, { ecdsa: [{ curve: 'ECDSA_CURVE_P384' }] });
      return { key, old: await key.id(), active: await team.make(ACTIVE_WEB_KEY, await naming(key)) };
    }

    test('it is published before it signs, and the old one stays for as long as its tokens', async () => {
      const { key, old, active } = await signingKey(async ({ name }) => ({ keyIdRef: { name: name.name } }));
      await comesTo(await ask(key), 'Rotating');
      const { id } = (await recordOf(key)).next;
      await eventually(async () => expect(await published()).toContain(id));
      expect([await key.ready(), await active.ready(), await key.id()]).toEqual([[], [], old]);
      await expectSigning(old);

      skip(5 * MINUTE);
      await comesTo(key, 'Overlapping');
      expect(await key.held()).toMatchObject({ id, ecdsa: [{ curve: 'ECDSA_CURVE_P384' }] });
      await active.ready();
      await expectSigning(id);

      skip(11 * HOUR);
      expect(await comesTo(await ask(key), 'CannotRotate')).toContain(old);
      expect(await published()).toContain(old);
      skip(HOUR);
      await comesTo(key, 'Rotating');
      expect(await published()).not.toContain(old);

      const { next } = await recordOf(key);
      await key.remove();
      await active.remove();
      expect(await published()).not.toContain(next.id);
      await expectSigning(id);
    });

    (isReal ? test : test.skip)(
      'tokens from before and after it verify against the published keys',
      async () => {
        const { key, old, active } = await signingKey(async ({ name }) => ({
          keyIdRef: { name: name.name },
        }));
        const accessTokenType = 'ACCESS_TOKEN_TYPE_JWT';
        const machine = await newMachine(await newTeam(), { withSecret: true, accessTokenType });
        const newJwt = async () => tokenFor(await machine.secret());
        const signerOf = async (jwt: string) =>
          (await jwtVerify(jwt, createRemoteJWKSet(new URL('/oauth/v2/keys', anonymous().url))))
            .protectedHeader.kid;
        await comesTo(await ask(key), 'Rotating');
        const before = await eventually(async () => {
          const jwt = await newJwt();
          expect(await signerOf(jwt)).toBe(old);
          return jwt;
        });

        skip(5 * MINUTE);
        await comesTo(key, 'Overlapping');
        await active.ready();
        await eventually(async () => expect(await signerOf(await newJwt())).toBe(await key.id()));
        expect(await signerOf(before)).toBe(old);
        await endOverlap(key);
        await expect(signerOf(before)).rejects.toThrow('no applicable key');
        await active.remove();
      },
    );

    test('it does not fight a resource that names it by ID, and after a leak it is replaced at once', async () => {
      const { key, old, active } = await signingKey(async (one) => ({ keyId: await one.id() }));
      expect(await comesTo(await ask(key, ';overlap=0'), 'CannotRotate')).toContain('keyIdRef');
      await active.remove();
      await comesTo(key, 'Rotated');
      await expectSigning(await key.id());
      expect(await published()).not.toContain(old);
    });
  });
});
