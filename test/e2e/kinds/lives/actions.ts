import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { ActionServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/action/v2/action_service.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { State } from '@zitadel/node/dist/api/generated/zitadel/webkey/v2/key.js';
import { WebKeyServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/webkey/v2/webkey_service.js';
import { compactDecrypt, createRemoteJWKSet, jwtVerify } from 'jose';
import {
  ACTION,
  ACTIVE_WEB_KEY,
  EXECUTIONS,
  TARGET,
  TARGET_KEY,
  TRIGGER,
  WEB_KEY,
} from '../../../../src/api/provider/objects/actions.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { zitadelClient, zitadelFetch } from '../../../support/zitadel.ts';
import { organizationOwner } from '../as-client.ts';
import { endpoint, isSignedWith, unused } from '../endpoint.ts';
import { byHand, life } from '../life.ts';
import { Team, asAdmin, isReal, type Resource } from '../world.ts';

const management = (orgId?: string) => zitadelClient(ManagementServiceDefinition, asAdmin({ orgId }));
const webKeys = () => zitadelClient(WebKeyServiceDefinition, asAdmin());
const specOf = async (resource: Resource) => (await resource.object()).spec.forProvider;
const script = (name: string) => ({ name, script: `function ${name}(ctx, api) {}\n` });

life(
  ACTION,
  async () => ({
    spec: { ...script('first'), timeout: '0s' },
    changes: [{ ...script('second'), timeout: '1500ms', allowedToFail: true }],
    fixed: { orgId: '1' },
    async works(resource) {
      const [{ name, script }, { orgId }] = [await specOf(resource), await resource.held()];
      expect((await management(orgId).getAction({ id: await resource.id() })).action).toMatchObject({
        name,
        script,
      });
    },
    gone: ({ id, orgId }) => expect(management(orgId).getAction({ id })).rejects.toMatchObject({ code: 5 }),
  }),
  { recorded: true, as: organizationOwner },
);

const AT_USERINFO = {
  flowType: 'FLOW_TYPE_CUSTOMISE_TOKEN',
  triggerType: 'TRIGGER_TYPE_PRE_USERINFO_CREATION',
};

async function runAtUserinfo(orgId: string) {
  const { flow } = await management(orgId).getFlow({ type: '2' });
  const { actions = [] } = flow!.triggerActions.find(({ triggerType }) => triggerType!.id === '4') ?? {};
  return actions.map(({ id }) => id).sort();
}

life(
  TRIGGER,
  async (team) => {
    const action = async (name: string) => (await team.make(ACTION, script(name))).held();
    const [{ id: first, orgId }, { id: second }] = [await action('first'), await action('second')];
    return {
      spec: { orgId, ...AT_USERINFO, actionIds: [first] },
      changes: [{ actionIds: [second, first] }],
      fixed: { triggerType: 'TRIGGER_TYPE_PRE_ACCESS_TOKEN_CREATION' },
      works: async (resource) =>
        expect(await runAtUserinfo(orgId)).toEqual((await specOf(resource)).actionIds.toSorted()),
      gone: async () => expect(await runAtUserinfo(orgId)).toEqual([]),
    };
  },
  { recorded: true, as: organizationOwner },
);

test('an action that was deactivated is not Ready', async () => {
  const team = await Team.with();
  const orgId = await team.org();
  const action = await team.make(ACTION, { orgId, ...script('groups') });
  await management(orgId).deactivateAction({ id: await action.id() });
  await action.until({ reason: 'Unusable' });
});

const webhook = (url = unused('hook')) => ({
  name: unique('target'),
  endpoint: url,
  targetType: 'REST_WEBHOOK',
  timeout: '10s',
});
const readTarget = (id: string) => zitadelFetch(asAdmin(), `/v2/actions/targets/${id}`);

life(
  TARGET,
  async () => ({
    spec: webhook(),
    changes: [
      {
        ...webhook(unused('other')),
        targetType: 'REST_CALL',
        timeout: '1m0.5s',
        interruptOnError: true,
        payloadType: 'PAYLOAD_TYPE_JWT',
      },
      { targetType: 'REST_ASYNC', interruptOnError: null },
      { expirationSigningKey: '0s' },
    ],
    async works(resource) {
      const { name, endpoint } = await specOf(resource);
      const { target }: any = await (await readTarget(await resource.id())).json();
      expect(target).toMatchObject({ name, endpoint, signingKey: (await resource.secret()).signing_key });
    },
    gone: async ({ id }) => expect((await readTarget(id)).status).toBe(404),
  }),
  { recorded: true },
);

test('a target keeps its signing key when an overlap is asked for, which Zitadel cannot give', async () => {
  const target = await (await Team.with()).make(TARGET, webhook());
  const { signing_key: key } = await target.secret();
  await (await target.edit({ expirationSigningKey: '1h' })).until({ reason: 'InvalidSpec' });
  expect(await (await readTarget(await target.id())).json()).toMatchObject({ target: { signingKey: key } });
  await (await target.edit({ expirationSigningKey: '0s' })).ready();
  expect((await target.secret()).signing_key).not.toBe(key);
});

function keyPair() {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return { publicKey: publicKey.export({ type: 'spki', format: 'pem' }), privateKey };
}

async function keysOf(targetId: string) {
  const path = `/v2/actions/targets/${targetId}/publickeys/search`;
  return (
    ((await (await zitadelFetch(asAdmin(), path, { method: 'POST', body: '{}' })).json()) as any)
      .publicKeys ?? []
  );
}

life(TARGET_KEY, async (team) => {
  const targetId = await (await team.make(TARGET, webhook())).id();
  return {
    spec: { targetId, publicKey: keyPair().publicKey, expirationDate: '2099-01-01T01:00:00+01:00' },
    changes: [{ setActive: true }],
    fixed: { publicKey: keyPair().publicKey },
    async works(resource) {
      const shown = (await keysOf(targetId)).map(({ keyId, active }: any) => [keyId, !!active]);
      expect(shown).toEqual([[await resource.id(), !!(await specOf(resource)).setActive]]);
    },
    gone: async () => expect(await keysOf(targetId)).toEqual([]),
  };
});

// None of these happens in any test.
const CONDITIONS = {
  request: [
    { method: '/zitadel.session.v2.SessionService/ListSessions' },
    { method: '/zitadel.session.v2.SessionService/GetSession' },
  ],
  response: [
    { service: 'zitadel.saml.v2.SAMLService', all: false },
    { service: 'zitadel.idp.v2.IdentityProviderService' },
  ],
  event: [{ group: 'saml_session.*' }, { group: 'device' }],
  function: [{ name: 'presamlresponse' }, { name: 'preuserinfo' }],
};

async function targetsFor(type: string) {
  const { executions } = await zitadelClient(ActionServiceDefinition, asAdmin()).listExecutions({});
  return executions.filter(({ condition }) => condition![type]).flatMap(({ targets }) => targets);
}

for (const { type, kind } of EXECUTIONS) {
  life(
    kind,
    async (team) => {
      const target = async () => (await team.make(TARGET, webhook())).id();
      const [first, second] = [await target(), await target()];
      return {
        spec: { ...CONDITIONS[type][0], targetIds: [first, second] },
        changes: [{ targetIds: [second, first] }],
        fixed: CONDITIONS[type][1],
        works: async (resource) => expect(await targetsFor(type)).toEqual((await specOf(resource)).targetIds),
        gone: async () => expect(await targetsFor(type)).toEqual([]),
      };
    },
    { recorded: type === 'function' },
  );
}

const execution = (name: string) => EXECUTIONS.find(({ type }) => type === name)!.kind;

test.each([
  ['request', {}, 'Set exactly one of method, service, all.'],
  ['event', { event: 'user.human.added', all: true }, 'Set exactly one of event, group, all.'],
  ['function', { name: 'prelunch' }, 'Zitadel has no function prelunch. Correct it.'],
  [
    'function',
    { name: 'preuserinfo', targetIds: [] },
    'targetIds is empty. Name a target or, to call none, delete this resource.',
  ],
])('an execution (%s) refuses %j', async (type, condition, message) => {
  const team = await Team.with();
  const targetIds = [await (await team.make(TARGET, webhook())).id()];
  const resource = await team.put(execution(type), { targetIds, ...condition });
  expect(await resource.until({ reason: 'InvalidSpec' })).toMatchObject({ message });
  await resource.remove();
});

const keyWith = async (id: string) => (await webKeys().listWebKeys({})).webKeys.find((key) => key.id === id);

life(
  WEB_KEY,
  async () => ({
    spec: { ecdsa: [{ curve: 'ECDSA_CURVE_P384' }] },
    fixed: { ecdsa: [{ curve: 'ECDSA_CURVE_P256' }] },
    works: async (resource) =>
      expect(await keyWith(await resource.id())).toMatchObject({
        ecdsa: { curve: 2 },
        state: State.STATE_INITIAL,
      }),
    gone: async ({ id }) => expect(await keyWith(id)).toBeUndefined(),
  }),
  { recorded: true },
);

life(ACTIVE_WEB_KEY, async (team) => {
  const [first, second] = [
    await team.make(WEB_KEY, { ed25519: [{}] }),
    await team.make(WEB_KEY, { rsa: [{}] }),
  ];
  const isActive = async (id: string) => expect((await keyWith(id))!.state).toBe(State.STATE_ACTIVE);
  return {
    spec: { keyId: await first.id() },
    changes: [{ keyId: await second.id() }],
    works: async (resource) => isActive((await specOf(resource)).keyId),
    gone: ({ keyId }) => isActive(keyId),
  };
});

test('the active web key outlives its resources, and the key before it stays retired', async () => {
  const team = await Team.with();
  const [key, spare] = [await team.make(WEB_KEY, {}), await team.make(WEB_KEY, { ecdsa: [{}] })];
  const id = await key.id();
  await (await team.make(ACTIVE_WEB_KEY, { keyIdRef: { name: key.name.name } })).remove();
  await key.remove();
  expect(await keyWith(id)).toMatchObject({ state: State.STATE_ACTIVE, rsa: { bits: 1 } });
  // An export leaves out the two that the instance began with.
  const { webKeys: all } = await webKeys().listWebKeys({});
  const { calls, zitadel } = await byHand(spare);
  const listed = await calls.list!.all(zitadel, {});
  expect(listed.length).toBe(all.length - 2);
});

(isReal ? test : test.skip)(
  "a target is called with the Secret's key, signed by the active web key and encrypted to its own",
  async () => {
    const [team, server, { publicKey, privateKey }] = [await Team.with(), await endpoint(), keyPair()];
    const target = await team.make(TARGET, { ...webhook(server.url), interruptOnError: true });
    const targetId = await target.id();
    const called = await team.make(execution('request'), { ...CONDITIONS.request[0], targetIds: [targetId] });
    async function nextCall() {
      server.heard.length = 0;
      await zitadelFetch(asAdmin(), '/v2/sessions/search', { method: 'POST', body: '{}' });
      expect(server.heard).toHaveLength(1);
      return server.heard[0]!;
    }
    const expectSigned = () =>
      eventually(async () =>
        expect(isSignedWith((await target.secret()).signing_key, await nextCall())).toBe(true),
      );
    await expectSigned();
    await (await target.edit({ expirationSigningKey: '0s' })).ready();
    await expectSigned();

    const keyId = await (await team.make(WEB_KEY, { rsa: [{ hasher: 'RSA_HASHER_SHA384' }] })).id();
    const active = await team.make(ACTIVE_WEB_KEY, { keyId });
    await team.make(TARGET_KEY, { targetId, publicKey, setActive: true });
    await (await target.edit({ payloadType: 'PAYLOAD_TYPE_JWE' })).ready();
    await eventually(async () => {
      const { plaintext } = await compactDecrypt((await nextCall()).body, privateKey);
      const { protectedHeader } = await jwtVerify(
        plaintext,
        createRemoteJWKSet(new URL('/oauth/v2/keys', asAdmin().url)),
      );
      expect(protectedHeader).toMatchObject({ kid: keyId, alg: 'RS384' });
    });
    await called.remove();
    await active.remove();
  },
);
