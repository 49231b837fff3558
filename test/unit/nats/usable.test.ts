import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { subjectActivities } from '../../../activities/core/subject.ts';
import { observeShortfall } from '../../../activities/nats/applied.ts';
import { CONFIG_MAP, SECRET } from '../../../src/api/builtin.ts';
import { digest } from '../../../src/api/fingerprint.ts';
import { ALLOWED_NAMESPACES, PAUSED } from '../../../src/api/kind.ts';
import { NO_NATS_LIMITS } from '../../../src/api/nats/claims.ts';
import { ACCOUNT, ACCOUNT_ID, USER } from '../../../src/api/nats/kinds.ts';
import { conditionOf, typeOf } from '../../../src/api/resource.ts';
import { secretValue } from '../../../src/clients/kube/secrets.ts';
import { formatCreds, issueCreds } from '../../../src/clients/nats/jwt.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { retryOf } from '../../../src/plan/nats/applied.ts';
import { limitsOf } from '../../../src/plan/nats/limits.ts';
import { jwtLengthOf, loginTooLong } from '../../../src/plan/nats/login-size.ts';
import { awaitingExports, pendingExport } from '../../../src/plan/nats/pending-exports.ts';
import { secretsToHold, urlWithheldFrom } from '../../../src/plan/nats/system.ts';
import { mergeFindings } from '../../../src/plan/plan.ts';
import { eventually } from '../../support/eventually.ts';
import { Server, stopServers } from '../../support/nats-servers.ts';
import { world } from './world.ts';

const object = (namespace: string, spec: object = {}, more: object = {}, status?: object): any => ({
  metadata: { name: 'it', namespace, generation: 1, ...more },
  spec,
  status,
});

describe('what a real server makes of a JWT', () => {
  const server = new Server(undefined, {
    jetstream: { max_file_store: 1e6 },
    config: 'max_control_line: 2048\n',
  });
  const provider = () => server.provider();
  const newId = () => createKey('account').publicKey;
  beforeAll(() => server.start());
  afterAll(stopServers);

  async function pushed(sub: string, nats: object = {}, quota = 0) {
    const claims = {
      sub,
      nats: { limits: { ...limitsOf({ jetStreamEnabled: false }), disk_storage: quota }, ...nats },
    };
    await server.push(claims);
    return claims;
  }

  test.each([[false], [true]])(
    'a quota is refused, new or raised (beside an import with no export: %s)',
    async (lacks) => {
      const [id, exporter] = [newId(), await pushed(newId())];
      const imports = lacks ? [{ account: exporter.sub, type: 'stream', subject: 'none' }] : [];
      const verdicts = [];
      for (const quota of [9e14, 1000, 9e14]) {
        const { quotaRefused, unserved, dropped } = await observeShortfall(
          provider(),
          await pushed(id, { imports }, quota),
        );
        expect([unserved, dropped]).toEqual([imports, []]);
        verdicts.push(quotaRefused);
      }
      expect(verdicts).toEqual([true, false, true]);
    },
  );

  test('only the import that closes a cycle is dropped', async () => {
    const [north, south] = [newId(), newId()];
    const jobs = { type: 'stream', subject: 'job.*' };
    const exports = [jobs, { type: 'stream', subject: 'news.*' }, { type: 'service', subject: 'ask.*.*' }];
    await pushed(south, { exports });
    const first = await pushed(north, { exports, imports: [{ ...jobs, account: south }] });
    expect((await observeShortfall(provider(), first)).unserved).toEqual([]);
    const imports = [
      { ...jobs, account: north },
      { type: 'stream', subject: 'news.*', account: north, local_subject: 'north.$1' },
      { type: 'service', subject: 'ask.*.*', account: north, local_subject: 'there.$2.$1' },
    ];
    const { dropped } = await observeShortfall(provider(), await pushed(south, { exports, imports }));
    expect(dropped).toEqual([imports[0]]);
  });

  test('the longest JWT that is issued gets in, and one a little longer does not', async () => {
    const root = createKey('account');
    await pushed(root.publicKey);
    const limit = await provider().view.maxControlLine();
    const template = (length: number) => ({
      name: 'ö'.repeat(length),
      iss: root.publicKey,
      nats: NO_NATS_LIMITS,
    });
    let length = 0;
    while (length < 2048 && !loginTooLong(jwtLengthOf(template(length + 1)), limit)) length++;
    const creds = issueCreds(template(length), createKey('user'), root);
    expect(creds.jwt).toHaveLength(jwtLengthOf(template(length)));
    expect(await server.admits(formatCreds(creds))).toBe(true);
    await expect(
      server.connect(formatCreds(issueCreds(template(length + 50), creds.key, root))),
    ).rejects.toThrow();
    await eventually(async () => expect(server.log).toMatch(/maximum control line/i));
  });
});

test.each([
  ['just pushed', undefined, 1000, { isDue: false, pollMs: 15_000 }],
  ['refused for 15 s', 985, 985, { isDue: true }],
  ['pushed again after 60 s', 930, 990, { isDue: false, pollMs: 50_000 }],
  ['refused for long', -9000, 700, { isDue: true }],
])('a JWT that runs in part, %s', (_, since, iat, expected) => {
  const conditions = since
    ? [{ type: 'Ready', status: 'False', lastTransitionTime: new Date(since * 1000).toISOString() }]
    : [];
  expect(retryOf(object('n', {}, {}, { conditions }), { sub: 'A', iat, nats: {} }, 1000)).toMatchObject(
    expected,
  );
});

describe('an import waits, with no Warning, only for an export that is on its way', () => {
  const rule: any = { type: 'stream', subject: 'news' };
  const says = (type: string, reason: string, observedGeneration = 1) => ({
    conditions: [{ type, reason, observedGeneration }],
  });
  const declaring = (more = {}, status?: object) => object('n', { exports: [rule] }, more, status);
  const child = (status?: object) => object('n', { accountName: 'it', rules: [rule] }, {}, status);
  test.each([
    ['declared', declaring(), [], true],
    ['declared after an error', declaring({}, says('Ready', 'Errored', 0)), [], true],
    ['offered by an AccountExport', object('n'), [child()], true],
    ['not declared', object('n'), [], false],
    ['pushed', declaring({}, { claims: { exports: [rule] } }), [], false],
    ['of an Account that fails', declaring({}, says('Ready', 'Errored')), [], false],
    ['of a paused Account', declaring({ annotations: { [PAUSED]: 'true' } }), [], false],
    ['refused by its Account', object('n'), [child(says('AdoptedByAccount', 'Failed'))], false],
  ])('%s', (_, exporter, children, waits) => {
    const importer = object('n');
    expect(!!pendingExport(importer, awaitingExports(importer, [{ rule, exporter }]), children)).toBe(waits);
  });
});

test.each([
  [CONFIG_MAP.kind, 'nats', undefined, true],
  [CONFIG_MAP.kind, 'third', 'nats', false],
  [CONFIG_MAP.kind, 'third', 'nats,team', true],
  [SECRET.kind, 'nats', undefined, false],
  [SECRET.kind, 'nats', 'team', true],
  [SECRET.kind, 'team', 'nats', true],
])('a team learns the URL in a %s of %s that allows %s: %s', (kind, namespace, allowed, learns) => {
  const shared = {
    name: 'where',
    namespace,
    annotations: allowed ? { [ALLOWED_NAMESPACES]: allowed } : undefined,
  };
  const cluster = object('nats', { urlFrom: { kind, ...shared, key: 'url' } });
  const type = kind === SECRET.kind ? SECRET : CONFIG_MAP;
  expect(!urlWithheldFrom(object('team'), cluster, { type, shared })).toBe(learns);
});

test("a User's Secret gets only the URL at which its Account is served, and keeps its creds", async () => {
  const { account, add, kube, pass, services } = world();
  let url = 'nats://a';
  const { systemOf } = services.resolver;
  services.resolver.systemOf = (...args: unknown[]) => ({
    ...systemOf.apply(services.resolver, args),
    clientUrl: async () => url,
  });
  const user = add(USER, 'app', {}, { spec: { accountName: 'shop' } });
  const stored = async (key: string) =>
    secretValue(await kube.get(SECRET, { name: 'app-nats-user-creds', namespace: 'n' }), key);
  account.status.server = { urlDigest: digest(url) };
  expect((await pass(user)).ran).toEqual(['issueNatsCreds']);
  const creds = await stored('user.creds');

  url = 'nats://b';
  expect([(await pass(user)).ran, await stored('url')]).toEqual([[], 'nats://a']);
  account.status.server = { urlDigest: digest('nats://c') };
  await expect(pass(user)).rejects.toMatchObject({ reason: 'NotReady' });

  account.status.server = { urlDigest: digest(url) };
  user.spec.expiresAt = 'never';
  expect(await pass(user)).toEqual({ ran: ['storeNatsUrl'], reason: 'InvalidSpec' });
  expect([await stored('url'), await stored('user.creds')]).toEqual(['nats://b', creds]);
  account.status.server = {};
  await pass(user);
  expect(await stored('url')).toBeUndefined();
});

test('a JWT that is too long replaces no working creds, unless their Secret has been deleted', async () => {
  const { account, add, kube, pass } = world();
  account.status.server = { maxControlLine: 4096 };
  const user = add(USER, 'app', {}, { spec: { accountName: 'shop' } });
  expect(await pass(user)).toEqual({ ran: ['issueNatsCreds'] });
  user.spec.permissions = { pub: { deny: ['a', 'b', 'c'].map((letter) => letter.repeat(1000)) } };
  expect(await pass(user)).toEqual({ ran: [], reason: 'LoginTooLong' });
  await kube.delete(SECRET, { name: 'app-nats-user-creds', namespace: 'n' });
  expect(await pass(user)).toEqual({ ran: ['issueNatsCreds'], reason: 'LoginTooLong' });
  expect(user.status.earlierCreds).toHaveLength(1);
});

test('a cluster holds the Secrets of its certificates', () => {
  const ref = { name: 'access' };
  const tls = { caRef: { kind: 'Secret', name: 'authority' }, clientCertSecretRef: { name: 'client' } };
  const cluster = object('n', {
    operatorSigningKeySecretRef: ref,
    systemAccountUserCredsSecretRef: ref,
    tls,
  });
  expect(secretsToHold(cluster).map(({ name }) => name)).toEqual(['access', 'authority', 'client']);
});

test('an object has its ID label by the time that it is Ready', async () => {
  const { add, kube, modules } = world();
  const account = add(ACCOUNT, 'new', {}, { spec: {} });
  const labelsWhileReady: unknown[] = [];
  const { patch } = kube;
  kube.patch = async (...args: unknown[]) => {
    const written = await patch(...args);
    if (conditionOf(account, 'Ready')?.status === 'True')
      labelsWhileReady.push(account.metadata.labels[ACCOUNT_ID]);
    return written;
  };
  const { beginPass, writeStatus } = subjectActivities(kube, modules.Account.planners);
  await writeStatus(typeOf(ACCOUNT), {
    subject: (await beginPass(typeOf(ACCOUNT), account.metadata))!,
    outcome: { state: 'Ready', reason: 'Reconciled', message: 'Served.' },
    draft: mergeFindings({ labels: { [ACCOUNT_ID]: 'A' } }),
    inputs: {},
  });
  expect(new Set(labelsWhileReady)).toEqual(new Set(['A']));
});
