import {
  chmodSync,
  lstatSync,
  mkdtempSync,
  readFileSync,
  readdirSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parse } from 'yaml';
import { controlPlaneCrd } from '../../../sandbox/trust/control-plane.ts';
import { SOURCES } from '../../../src/api/trust/kinds.ts';
import { trustSettings } from '../../../src/api/trust/settings.ts';
import { ConfigDocument } from '../../../src/clients/trust/config-document.ts';
import { fileStore } from '../../../src/clients/trust/config-store.ts';
import { parseReloads } from '../../../src/clients/trust/onboarding.ts';
import { refusalOf } from '../../../src/plan/trust/admission.ts';
import { oidcIssuerPatch } from '../../../src/plan/trust/crd-patch.ts';
import { planEntries } from '../../../src/plan/trust/entries.ts';
import { suspectGroups } from '../../../src/plan/trust/failed-reload.ts';
import { judgeReload, reloadFrom } from '../../../src/plan/trust/reload.ts';
import { parseSettings } from '../../../worker/settings.ts';
import { SEED } from '../../faults/support/seed.ts';

const uidOf = (name: string) => name.padEnd(36, '0');
const urlOf = (name: string) => `https://${name}.example`;
const registration = (name: string, changes = {}): any => ({
  owner: { source: 'controlplane', uid: uidOf(name), namespace: 'ws', name },
  issuerURL: urlOf(name),
  audiences: ['onboarding'],
  algorithms: ['RS256'],
  keys: '01',
  ...changes,
});
const LIMITS = { capacity: 3, perNamespace: 9, foreign: [] as string[], reserved: [] as string[] };

describe('admission', () => {
  test.each([
    ['room', {}, {}, undefined],
    ['a taken issuer', { issuerURL: urlOf('a') }, {}, 'IssuerConflict'],
    ["the cluster's own issuer", {}, { reserved: [urlOf('b')] }, 'IssuerConflict'],
    [
      'the default issuer of every cluster',
      { issuerURL: 'https://kubernetes.default.svc.cluster.local' },
      {},
      'IssuerConflict',
    ],
    ['a foreign issuer', {}, { foreign: [urlOf('b')] }, 'IssuerConflict'],
    ['a back end that foreign issuers fill', {}, { foreign: [urlOf('x'), urlOf('y')] }, 'LimitReached'],
    ['a full namespace', {}, { perNamespace: 1 }, 'LimitReached'],
    ["another namespace's quota", { owner: { namespace: 'other' } }, { perNamespace: 1 }, undefined],
  ])('%s', (_case, changes, limits, reason) => {
    expect(refusalOf(registration('b', changes), [registration('a')], { ...LIMITS, ...limits })?.reason).toBe(
      reason,
    );
  });

  test('no source can make a reserved name, or that of another source', () => {
    for (const source of SOURCES) expect(source).toMatch(/^(?!system$)[a-z]+$/);
  });
});

describe('publication', () => {
  /** Records are older the earlier their name is in the alphabet. */
  const record = (
    name: string,
    state?: string,
    { spec = {}, generation = 1, trial = '', blocksReload = false } = {},
  ): any => ({
    metadata: { name, generation, creationTimestamp: name },
    spec: registration(name, spec),
    status: { state, trial, blocksReload, observedGeneration: state ? 1 : -1 },
  });
  const holding = (names: string) => ({
    ours: new Map([...names].map((name) => [name, urlOf(name)])),
    holds: ({ owner, keys, issuerURL }: any) =>
      names.includes(owner.name) && keys === '01' && issuerURL === urlOf(owner.name),
  });
  const namesOf = (records: any[]) =>
    records
      .map(({ metadata }) => metadata.name)
      .sort()
      .join('');
  const claiming = (name: string) => ({ spec: { issuerURL: urlOf(name) } });
  const [withdrawn, rotated] = [{ spec: { withdrawn: true } }, { spec: { keys: '02' }, generation: 2 }];

  test.each<[string, any[], string, object, object]>([
    ['converged, nothing is written', [record('a', 'Loaded')], 'a', {}, {}],
    ['a newcomer is added', [record('a', 'Loaded'), record('b')], 'a', {}, { put: 'b' }],
    ['a lost entry returns', [record('a', 'Loaded')], '', {}, { put: 'a' }],
    ['new keys are written', [record('a', 'Loaded', rotated)], 'a', {}, { put: 'a' }],
    ['an entry without a record goes', [], 'a', {}, { remove: 'a' }],
    [
      'changes wait for a reload',
      [record('a', 'Loaded', rotated), record('b')],
      'a',
      { additions: false },
      {},
    ],
    [
      'a revocation does not',
      [record('a', 'Loaded', withdrawn), record('b')],
      'a',
      { additions: false },
      { remove: 'a' },
    ],
    [
      'the incumbent stays, though it is younger',
      [record('a', undefined, claiming('b')), record('b')],
      'b',
      {},
      { refused: 'a' },
    ],
    [
      'so does one that is left out',
      [record('a', undefined, claiming('b')), record('b', 'LeftOut')],
      '',
      {},
      { refused: 'a' },
    ],
    [
      'of two newcomers the older wins',
      [record('b', undefined, claiming('a')), record('a')],
      '',
      {},
      { put: 'a', refused: 'b' },
    ],
    [
      'a withdrawn issuer is free',
      [record('a', 'Loaded', withdrawn), record('b', undefined, claiming('a'))],
      'a',
      {},
      { put: 'b', remove: 'a' },
    ],
    [
      'only as many as fit are added',
      [...'abcd'].map((name) => record(name)),
      'd',
      {},
      { put: 'ab', refused: 'c' },
    ],
    [
      'a lower quota evicts nobody',
      [record('a', 'Loaded'), record('b', 'Loaded')],
      'ab',
      { limits: { ...LIMITS, perNamespace: 1 } },
      {},
    ],
    [
      'ours yields to a foreign duplicate',
      [record('a', 'Loaded')],
      'a',
      { limits: { ...LIMITS, foreign: [urlOf('a')] } },
      { remove: 'a', refused: 'a' },
    ],
    ['one that is left out goes', [record('a', 'LeftOut')], 'a', {}, { remove: 'a' }],
    [
      'and returns when its owner asks again',
      [record('a', 'LeftOut', { generation: 2 })],
      '',
      {},
      { put: 'a' },
    ],
    [
      'the cause of a failed reload goes although its owner has asked again',
      [record('a', 'LeftOut', { generation: 2, blocksReload: true })],
      'a',
      { additions: false },
      { remove: 'a' },
    ],
    [
      'and may return once it is out',
      [record('a', 'LeftOut', { generation: 2, blocksReload: true })],
      '',
      {},
      { put: 'a' },
    ],
    ['suspects leave before anyone joins', [record('a', 'OnTrial'), record('b')], 'a', {}, { remove: 'a' }],
    [
      'and return a group at a time',
      [record('a', 'OnTrial', { trial: '1', generation: 2 }), record('b', 'OnTrial', { trial: '0' })],
      '',
      {},
      { put: 'b' },
    ],
  ])('%s', (_case, records, held, options, expected) => {
    const { put, remove, refused } = planEntries(records, holding(held), {
      limits: LIMITS,
      additions: true,
      ...options,
    });
    expect({
      put: namesOf(put),
      remove: remove.join(''),
      refused: namesOf(refused.map((entry) => entry.record)),
    }).toEqual({
      put: '',
      remove: '',
      refused: '',
      ...expected,
    });
  });

  test('a failed reload is blamed on the latest entries, or else on all', () => {
    const groups = (...records: any[]) => suspectGroups(records, holding('abc')).map(namesOf);
    expect(groups(record('a', 'Loaded'), record('b', 'Written'), record('d'))).toEqual(['b']);
    expect(groups(...[...'abc'].map((name) => record(name, 'Loaded')))).toEqual(['ab', 'c']);
    expect(groups(record('d'))).toEqual([]);
  });
});

describe('a reload', () => {
  /** Reads the server every 5 s, and gives the verdict with its time. */
  function follow({ failsAt = [] as number[], loadsAt = Infinity, lag = 0, replicas = 1 }) {
    let reload = reloadFrom(0);
    for (let now = 0; ; now += 5) {
      const replica = (now / 5) % replicas;
      const failures = replica * 7 + failsAt.filter((at) => at <= now).length;
      const judged = judgeReload(
        reload,
        { replica: String(replica), failures, hash: '' },
        { loaded: now >= loadsAt, now: now * 1000, lagMs: lag * 1000 },
      );
      if (judged.verdict) return `${judged.verdict} at ${now}`;
      reload = judged;
    }
  }

  test.each([
    ['that succeeds', { loadsAt: 10 }, 'loaded at 10'],
    ['that fails', { failsAt: [60, 120] }, 'failed at 90'],
    ["is not blamed for an earlier file's failure", { failsAt: [58], loadsAt: 68 }, 'loaded at 70'],
    [
      'nor for one before a mount has caught up',
      { lag: 90, failsAt: [20, 80, 140], loadsAt: 150 },
      'loaded at 150',
    ],
    ["nor for another replica's count", { replicas: 2, loadsAt: 60 }, 'loaded at 60'],
    ['that never shows', {}, 'unseen at 185'],
  ])('%s', (_case, server, verdict) => expect(follow(server)).toBe(verdict));
});

describe('the authentication configuration', () => {
  const HEAD = 'apiVersion: apiserver.config.k8s.io/v1\nkind: AuthenticationConfiguration\n';
  const STAFF = `  # Our staff.
  - issuer:
      url: https://staff.example
      audiences: &audiences [kubernetes]
    claimMappings:
      username:
        claim: email
        prefix: ''
`;
  const FILE = `${HEAD}anonymous:\n  enabled: yes\njwt:\n${STAFF}`;
  const read = (text: string, seconds = 600) => new ConfigDocument(text, 'the file', seconds);

  test('foreign text is kept, and the result depends on nothing but the registrations', () => {
    const [a, b] = [registration('a', { ca: 'PEM\nTEXT\n' }), registration('b')];
    const text = read(FILE).render([b, a]);
    expect(text.slice(0, FILE.length)).toBe(FILE);
    expect(read(read(FILE).render([b])).render([a, b])).toBe(text);
    expect(parse(text).jwt[1]).toEqual({
      issuer: { url: urlOf('a'), audiences: ['onboarding'], certificateAuthority: a.ca },
      claimMappings: { username: { claim: 'sub', prefix: `controlplane:${uidOf('a')}:` } },
      claimValidationRules: [{ expression: 'claims.exp - claims.iat <= 600', message: expect.any(String) }],
    });
    expect([a, b].map((entry) => read(text).holds(entry))).toEqual([true, true]);
    expect(read(text).render([])).toBe(FILE);
  });

  test('a foreign entry after ours keeps its comment', () => {
    const text = read(`${HEAD}jwt: []\n`).render([registration('a')]) + STAFF;
    expect(read(text).render([])).toBe(`${HEAD}jwt:\n${STAFF}`);
  });

  test('an entry that was edited, or has other keys or limits, is not as it should be', () => {
    const a = registration('a');
    const text = read(FILE).render([a]);
    expect(
      read(
        text.replace(/^ {4}claimValidationRules:/m, "      groups: { claim: groups, prefix: '' }\n$&"),
      ).holds(a),
    ).toBe(false);
    expect(read(text).holds({ ...a, keys: '02' })).toBe(false);
    expect(read(text, 7200).holds(a)).toBe(false);
  });

  test('ours are still known after a tool has rewritten the file as JSON', () => {
    const document = read(JSON.stringify(parse(read(FILE).render([registration('a')]))));
    expect([...document.ours.values()]).toEqual([urlOf('a')]);
    expect(document.render([registration('b')])).toMatch(/^"apiVersion"/);
    expect(parse(document.render([])).jwt).toEqual(parse(FILE).jwt);
  });

  test('an entry with our prefix is ours only by its mark or its registration', () => {
    const [a, id] = [registration('a'), `controlplane-${uidOf('a')}`];
    const entry = (comment = '') =>
      `${HEAD}jwt:\n  - issuer:\n      url: ${a.issuerURL}${comment}\n      audiences: [onboarding, other]\n` +
      `    claimMappings:\n      username: {claim: sub, prefix: 'controlplane:${uidOf('a')}:'}\n      uid: {claim: sub}\n`;
    expect(read(entry()).render([])).toBe(entry());
    expect(read(entry()).foreign).toMatchObject([{ handMade: { id, extras: ['uid', 'other audiences'] } }]);
    const oursWith = (url: string) => [
      ...new ConfigDocument(entry(), '', 600, new Map([[id, url]])).ours.keys(),
    ];
    expect([oursWith(a.issuerURL), oursWith(urlOf('b'))]).toEqual([[id], []]);
    expect([...read(entry(' # managed by Authloom, keys 01')).ours.keys()]).toEqual([id]);
  });

  test.each([HEAD, `${HEAD}jwt:\n`, `\uFEFF${HEAD}jwt: []\n`.replaceAll('\n', '\r\n'), `---\n${HEAD}`])(
    '%j takes an entry',
    (text) => {
      expect(read(read(text).render([registration('a')])).holds(registration('a'))).toBe(true);
    },
  );

  test.each(['', 'jwt: [', `${HEAD}jwt: 1`, `${HEAD}---\n${HEAD}`, 'kind: ConfigMap'])(
    '%j is never written over',
    (text) => {
      expect(() => read(text)).toThrow('Nothing is written until it is corrected');
    },
  );

  test.each([
    [FILE, undefined],
    [`${FILE}jwts: []\n`, 'the field jwts is unknown'],
    [FILE + STAFF, 'jwt[1] repeats an issuer'],
    [
      FILE + Array.from({ length: 64 }, (_, at) => STAFF.replace('staff.', `${at}.`)).join(''),
      'it has more than 64 issuers',
    ],
    [FILE.replace('https:', 'http:'), 'jwt[0].issuer.url is not valid'],
    [
      FILE.replace('audiences:', 'certificateAuthority: text\n      audiences:'),
      'jwt[0].issuer.certificateAuthority is not valid',
    ],
    [FILE.replace('claimMappings', 'claimMapping'), 'jwt[0].claimMappings is not valid'],
  ])('a flaw in the foreign part is found (%#)', (text, flaw) => {
    expect(read(text).flaw?.replace(/ \(.*/, '')).toBe(flaw);
  });

  const dir = mkdtempSync(join(tmpdir(), 'authloom-config-'));
  afterAll(() => rmSync(dir, { recursive: true }));

  test("a write keeps the file's mode and link, and yields to another writer", async () => {
    const [file, link] = [join(dir, 'file'), join(dir, 'link')];
    await expect(fileStore(file).read()).rejects.toMatchObject({ reason: 'AuthenticationConfigMissing' });
    writeFileSync(file, 'one');
    chmodSync(file, 0o640);
    symlinkSync(file, link);
    const [first, second] = [await fileStore(link).read(), await fileStore(link).read()];
    await first.overwrite('two');
    await expect(second.overwrite('three')).rejects.toMatchObject({ reason: 'WriteConflict' });
    expect([
      readFileSync(file, 'utf8'),
      statSync(file).mode & 0o777,
      lstatSync(link).isSymbolicLink(),
    ]).toEqual(['two', 0o640, true]);
    expect(readdirSync(dir).sort()).toEqual(['file', 'link']);
  });

  test("the server's metrics give its hash and failures", () => {
    const name = 'apiserver_authentication_config_controller';
    const page = `${name}_automatic_reloads_total{apiserver_id_hash="r",status="failure"} 2
${name}_automatic_reloads_total{apiserver_id_hash="r",status="success"} 7
${name}_last_config_info{apiserver_id_hash="r",hash="sha256:ab"} 1\n`;
    expect(parseReloads(page)).toEqual({ replica: 'r', hash: 'sha256:ab', failures: 2 });
    expect(parseReloads('up 1\n')).toBeUndefined();
  });
});

test('the shipped CRD patch is the one that the worker applies', () => {
  const shipped = JSON.parse(readFileSync('deploy/trust/controlplane-crd-patch.json', 'utf8'));
  expect(oidcIssuerPatch(controlPlaneCrd().spec as any)).toEqual(shipped);
});

describe('settings', () => {
  const settings = (flags: Record<string, string>) => parseSettings(trustSettings, flags, {});

  test('by default there is no registrar, and only public addresses are reached', () => {
    expect(settings({})).toMatchObject({
      trustRegistrar: undefined,
      trustAllowedNetworks: [],
      trustMaxTokenLifetime: 86_400_000,
    });
  });

  test.each([
    ['file:/etc/a:b.yaml', { type: 'file', path: '/etc/a:b.yaml' }],
    [
      'configmap:ns/auth/config.yaml',
      { type: 'configmap', namespace: 'ns', name: 'auth', key: 'config.yaml' },
    ],
  ])('--trust-registrar %s', (trustRegistrar, expected) =>
    expect(settings({ trustRegistrar }).trustRegistrar).toEqual(expected),
  );

  test.each([
    { trustRegistrar: 'secret:auth' },
    { trustAllowedNetworks: '10.0.0.1' },
    { trustMaxTokenLifetime: '5m' },
    { trustNamespaceQuota: '0' },
    { trustMirrorUrl: 'off' },
  ])('%j is a usage error', (flags) => expect(() => settings(flags as any)).toThrow(/^--trust-.*: expected/));
});

test('the trusted issuers are registered ones, each once, and as many as there is room for', () => {
  const edit = fc.record({
    name: fc.constantFrom('a', 'b', 'c', 'd'),
    issuerURL: fc.constantFrom('https://x.example', 'https://y.example', 'https://z.example'),
    withdrawn: fc.boolean(),
  });
  const options = { limits: { capacity: 2, perNamespace: 9, foreign: [], reserved: [] }, additions: true };
  const holdsFor = fc.property(fc.array(edit, { minLength: 1, maxLength: 6 }), (edits) => {
    const records = new Map<string, any>();
    let ours = new Map<string, string>();
    const holds = ({ owner, issuerURL }: any) => ours.get(owner.name) === issuerURL;
    const plan = () => planEntries([...records.values()], { ours, holds }, options);
    for (const { name, ...asked } of edits) {
      const spec = { ...asked, owner: { source: 'controlplane', namespace: 'team', name, uid: name } };
      records.set(name, { metadata: { name, generation: 1 }, spec });
      ours = new Map(plan().wanted.map(({ metadata, spec }) => [metadata.name, spec.issuerURL]));
      expect(plan()).toMatchObject({ put: [], remove: [] });

      const wanted = [...records.values()].map((record) => record.spec).filter((one) => !one.withdrawn);
      expect(wanted.filter(holds)).toHaveLength(ours.size);
      const issuers = new Set(wanted.map(({ issuerURL }) => issuerURL));
      expect([ours.size, new Set(ours.values()).size]).toEqual(Array(2).fill(Math.min(issuers.size, 2)));
    }
  });
  fc.assert(holdsFor, { seed: SEED, numRuns: 100 });
});
