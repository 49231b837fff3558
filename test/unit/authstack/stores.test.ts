import { describe, expect, test } from '@jest/globals';
import type { Stage } from '../../../src/api/authstack/steps.ts';
import { wait } from '../../../src/api/problem.ts';
import { patEntryStatus } from '../../../src/plan/authstack/pat-entry.ts';
import { planPatReaders, refreshesFor } from '../../../src/plan/authstack/pat-readers.ts';
import { childrenOf } from '../../../src/plan/authstack/stages.ts';
import { merge } from '../../../src/plan/authstack/values.ts';
import { observed, problemOf, secret, stackWith, type World } from './support.ts';

const STORE = 'ClusterSecretStore store';
const PATH = 'push/prod/zitadel-credentials';
const FLAT = 'push-prod-zitadel-credentials';
const SPEC = {
  externalSecrets: { enabled: true, secretStoreName: 'store', secretPath: 'inputs', generate: true },
  providerConfig: { create: true },
  instanceDiscovery: { providerConfigRef: { name: 'admin', kind: 'ProviderConfig' } },
};
const [aws, parameters] = [{ aws: { service: 'SecretsManager' } }, { aws: { service: 'ParameterStore' } }];

const over = (provider: object, spec: any = {}, world: World = {}) =>
  observed({ spec: merge(SPEC, spec) }, { [STORE]: { spec: { provider } }, ...world });

/** The `data` of the stage's first child of this kind, as it is sent. */
function dataOf(seen: ReturnType<typeof over>, stage: Stage, kind = 'PushSecret'): any[] {
  const { fields } = childrenOf(seen, stage).find(({ type }) => type.kind === kind)!;
  return JSON.parse(JSON.stringify(fields)).spec.data;
}

describe("the store's kind", () => {
  const tags = expect.any(Object);
  const secure = { secretType: 'SecureString', encodeAsDecoded: true, tags };

  test.each<[object, string, string | undefined, object | undefined]>([
    [aws, PATH, 'access_token', { secretPushFormat: 'string', tags }],
    [parameters, `/${PATH}`, undefined, secure],
    [{ aws: { ...parameters.aws, prefix: '/team/' } }, PATH, undefined, secure],
    [{ kubernetes: {} }, FLAT, 'access_token', { sourceMergePolicy: 'Replace' }],
    [{ gcpsm: {} }, FLAT, 'access_token', undefined],
    [{ azurekv: {} }, FLAT, undefined, undefined],
    [{ onepassword: {} }, PATH, 'access_token', undefined],
    [{ oracle: {} }, PATH, undefined, undefined],
    [{ vault: {} }, PATH, 'access_token', undefined],
    [{ unheardOf: {} }, PATH, 'access_token', undefined],
  ])(
    '%j gets the PAT at %s, %s, where the reader and status look too',
    (provider, key, property, metadata) => {
      const seen = over(provider);
      const [push] = dataOf(seen, 'push');
      expect(push.match).toEqual({ secretKey: 'pat', remoteRef: { remoteKey: key, property } });
      expect([push, ...dataOf(seen, 'generator')].map((one) => one.metadata?.spec).slice(0, 2)).toEqual([
        metadata,
        metadata,
      ]);
      expect(dataOf(seen, 'provider', 'ExternalSecret')[0].remoteRef).toEqual({ key, property });
      expect(patEntryStatus(seen).now?.status).toEqual({
        providerConfig: { awsSecretsManagerPath: key, accessTokenProperty: property ?? '' },
      });
    },
  );

  test('1Password Connect gets the generated Secret field by field, and AWS gets it whole', () => {
    const keys = (provider: object) =>
      dataOf(over(provider), 'generator').map(({ match }) => match.remoteRef.property);
    expect([keys({ onepassword: {} }), keys(aws)]).toEqual([['masterkey', 'admin-password'], [undefined]]);
  });

  test("1Password's SDK is read by item and field", () => {
    const seen = over({ onepasswordSDK: {} });
    const refs = (['provider', 'inputs'] as const).map(
      (stage) => dataOf(seen, stage, 'ExternalSecret')[0].remoteRef,
    );
    expect(refs).toEqual([{ key: `${FLAT}/access_token` }, { key: 'inputs/admin-password' }]);
  });

  test('AWS gets the tags of the contract, and no label that it would refuse', () => {
    const many = Object.fromEntries(Array.from({ length: 60 }, (_, at) => [`more-${at}`, 'a']));
    const long = `${'a.'.repeat(70)}com/a`;
    const labels = { team: 'a', 'managed-by': 'flux', 'hops.ops.com.ai/cluster': 'no', [long]: 'a', ...many };
    const sent = dataOf(over(aws, { labels }), 'push')[0].metadata.spec.tags;
    expect(sent).toMatchObject({
      team: 'a',
      'hops.ops.com.ai/cluster': 'prod',
      'hops.ops.com.ai/namespace': 'platform',
    });
    expect([sent['managed-by'], sent[long], Object.keys(sent).length]).toEqual([undefined, undefined, 49]);
  });

  test.each<[object, object, Stage, RegExp]>([
    [
      { kubernetes: {} },
      { pushCredentials: { path: 'Team/pat' } },
      'push',
      /pushCredentials.path .* Set it to team-pat\./,
    ],
    [{ kubernetes: {} }, { secretPath: FLAT }, 'push', /would get the masterkey/],
    [{ gcpsm: {} }, { secretPath: 'a/b' }, 'generator', /secretPath .* Set it to a-b\./],
    [{ gcpsm: {} }, { secretPath: '/' }, 'generator', /Choose another\./],
    [parameters, { secretPath: 'a/b' }, 'generator', /Set it to \/a\/b\./],
  ])('%j cannot have %j', (provider, externalSecrets, stage, message) => {
    const problem = problemOf(() => childrenOf(over(provider, { externalSecrets }), stage));
    expect([problem, problem]).toEqual([
      expect.stringMatching(/^stall InvalidSpec/),
      expect.stringMatching(message),
    ]);
  });

  test.each<[object, string, boolean]>([
    [{ azurekv: {} }, '2029-01-01T00:00:00Z', true],
    [{ azurekv: {} }, '2031-01-01T00:00:00Z', false],
    [{ kubernetes: {} }, '2029-01-01T00:00:00Z', false],
  ])(
    'in %j, a stack of %s with another property of the entry is in the way: %s',
    (provider, creationTimestamp, stalls) => {
      const stackPushing = (accessTokenProperty: string) => ({
        spec: stackWith(merge(SPEC, { externalSecrets: { pushCredentials: { accessTokenProperty } } })).spec,
        status: { site: {} },
      });
      const world = {
        'AuthStack other/identity': { ...stackPushing('other'), metadata: { creationTimestamp } },
      };
      const seen = over(provider, {}, world);
      seen.object.status = { site: {} as any };
      expect(problemOf(() => childrenOf(seen, 'push'))).toEqual(
        stalls ? expect.stringMatching('stall Conflict: AuthStack other/identity') : undefined,
      );
    },
  );

  test('is waited for, and never guessed', () => {
    const [missing, unread] = [undefined, wait('Forbidden', 'No.')].map((store) =>
      over({}, {}, { [STORE]: store }),
    );
    expect(problemOf(() => childrenOf(missing!, 'push'))).toMatch(
      /^wait SecretStoreMissing: .*secretStoreName/,
    );
    expect(problemOf(() => childrenOf(unread!, 'push'))).toBe('wait Forbidden: No.');
    expect(patEntryStatus(unread!)).toEqual({});
  });
});

describe("the PAT's readers", () => {
  const PAT = 'the-current-pat';
  const reading = (remoteRef: object = {}) => ({
    secretStoreRef: { name: 'store' },
    data: [{ remoteRef: { key: PATH, property: 'access_token', ...remoteRef } }],
  });
  const among = (world: World) =>
    over(
      aws,
      {},
      {
        'Secret zitadel/iam-admin-pat': secret({ pat: `${PAT}\n` }),
        'PushSecret zitadel/zitadel-iam-admin-pat': { status: { syncedResourceVersion: '1' } },
        'Secret app/reader': secret({ token: 'an-old-pat' }),
        ...world,
      },
    );
  const told = (world: World) =>
    refreshesFor(among(world), '1').map(({ where }) => `${where.type.kind} ${where.name}`);
  const ownedBy = (kind: string) => ({
    spec: reading(),
    metadata: { ownerReferences: [{ kind, name: 'all', uid: 'u', controller: true }] },
  });

  test.each<[object, boolean]>([
    [reading(), true],
    [reading({ property: undefined }), true],
    [{ ...reading(), data: [], dataFrom: [{ extract: { key: PATH } }] }, true],
    [{ data: [{ ...reading().data[0], sourceRef: { storeRef: { name: 'store' } } }] }, true],
    [{ ...reading(), secretStoreRef: { name: 'other' } }, false],
    [reading({ property: 'other' }), false],
    [reading({ key: 'other' }), false],
  ])('%j is one: %s', (spec, isReader) => {
    expect(told({ 'ExternalSecret app/reader': { spec } })).toEqual(
      isReader ? ['ExternalSecret reader'] : [],
    );
  });

  test('one is told once by each stack whose PAT it reads', () => {
    const [refresh] = refreshesFor(among({ 'ExternalSecret app/reader': { spec: reading() } }), '1');
    const seen = among({
      'ExternalSecret app/reader': { spec: reading(), metadata: { annotations: refresh!.annotations } },
    });
    const [other] = refreshesFor({ ...seen, stack: { ...seen.stack, name: 'other' } }, '1');
    expect([refreshesFor(seen, '1').length, refreshesFor(seen, '2').length]).toEqual([0, 1]);
    expect(Object.keys({ ...refresh!.annotations, ...other!.annotations })).toHaveLength(2);
  });

  test("a ClusterExternalSecret is told once, in its children's place", () => {
    const child = ownedBy('ClusterExternalSecret');
    const world = {
      'ExternalSecret app/reader': child,
      'ExternalSecret web/reader': child,
      'ClusterExternalSecret all': {},
    };
    expect(told(world)).toEqual(['ClusterExternalSecret all']);
    const { annotations } = refreshesFor(among(world), '1')[0]!;
    expect(Object.keys(annotations)).toContain('external-secrets.io/force-sync');
    expect(told({ ...world, 'ClusterExternalSecret all': { metadata: { annotations } } })).toEqual([]);
  });

  test("another controller's is told only while it has an old PAT", () => {
    const world = { 'ExternalSecret app/reader': ownedBy('Bundle') };
    const fresh = { ...world, 'Secret app/reader': secret({ token: PAT }) };
    expect([told(world), told(fresh)]).toEqual([['ExternalSecret reader'], []]);
  });

  test.each<[object, string | undefined, string | undefined]>([
    [{ refreshPolicy: 'CreatedOnce' }, 'old', 'refreshPolicy CreatedOnce'],
    [{ refreshInterval: '0' }, 'old', 'refreshInterval 0'],
    [{ refreshInterval: '0h0m0s', refreshPolicy: 'Periodic' }, 'old', 'refreshInterval 0'],
    [{ target: { immutable: true } }, 'old', 'an immutable target'],
    [reading({ version: '3' }), 'old', 'a fixed version'],
    [reading({ version: 'AWSCURRENT' }), 'old', undefined],
    [{ refreshInterval: '0s', refreshPolicy: 'OnChange' }, 'old', undefined],
    [{ refreshInterval: '10m0s' }, 'old', undefined],
    [{ refreshPolicy: 'CreatedOnce' }, `{"access_token":"${PAT}"}`, undefined],
    [{ refreshPolicy: 'CreatedOnce' }, `Basic ${btoa(`admin:${PAT}`)}`, undefined],
    [{ refreshPolicy: 'CreatedOnce' }, undefined, undefined],
  ])('one with %j that holds %j is named for: %s', (spec, token, hindrance) => {
    const world = {
      'ExternalSecret app/reader': { spec: { ...reading(), ...spec } },
      'Secret app/reader': token === undefined ? undefined : secret({ token }),
    };
    const named = { status: 'True', message: expect.stringContaining(`app/reader (${hindrance})`) };
    expect(planPatReaders(among(world)).now?.conditions).toMatchObject({
      PatReadersStale: hindrance ? named : null,
    });
  });
});
