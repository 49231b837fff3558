// What the other tests take for granted. It must pass on the stand-ins, and with ZITADEL_BIN and ZITADEL_CHART.
import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { AuthServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/auth.js';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import getPort from 'get-port';
import { Status } from 'nice-grpc';
import { CNPG_CLUSTER, PSQL_CLUSTER } from '../../sandbox/database/operators.ts';
import { minimalCrd } from '../../sandbox/kubernetes/crd.ts';
import { projectFile } from '../../sandbox/project.ts';
import { CONFIG_MAP, CRD, DEPLOYMENT, JOB, NAMESPACE, POD, SECRET } from '../../src/api/builtin.ts';
import { conditionOf, manifest } from '../../src/api/resource.ts';
import { Cluster, unique } from '../support/cluster.ts';
import { cluster, sandbox, SENDER, until } from '../support/sandbox.ts';
import {
  freshDsn,
  installedZitadel,
  signAssertion,
  sandboxZitadel,
  tokenFromKey,
  whoIs,
  zitadelClient,
  zitadelFetch,
  type ZitadelAccess,
} from '../support/zitadel.ts';

const { kube } = sandbox;
const admin = (access: ZitadelAccess) => zitadelClient(AdminServiceDefinition, access);
const instances = (access: ZitadelAccess) => zitadelClient(InstanceServiceDefinition, access);
const users = (access: ZitadelAccess) => zitadelClient(UserServiceDefinition, access);
const instanceId = async (access: ZitadelAccess) => (await instances(access).getInstance({})).instance!.id;

const refused = (call: Promise<unknown>, code: Status, text = '') =>
  expect(call).rejects.toMatchObject({ code, details: expect.stringContaining(text) });

const waitingReason = (namespace: string, reason: string) =>
  until(`a pod in ${reason}`, async () =>
    (await kube.list<any>(POD, { namespace })).find((pod) =>
      pod.status.containerStatuses?.some((status: any) => status.state.waiting?.reason === reason),
    ),
  );

describe("the sandbox's instance", () => {
  const access = sandboxZitadel();

  test('takes the key in its Secret, for the API only with the audience scope', async () => {
    const keyFile = (await cluster.secret({ namespace: 'zitadel', name: 'zitadel-admin-sa' }))![
      'zitadel-admin-sa.json'
    ]!;
    const token = await tokenFromKey(access, keyFile);
    const { user } = await zitadelClient(AuthServiceDefinition, { ...access, token }).getMyUser({});
    expect(user).toMatchObject({ id: await whoIs(access), userName: 'zitadel-admin-sa' });

    const narrow = await tokenFromKey(access, keyFile, { scope: 'openid' });
    await refused(admin({ ...access, token: narrow }).getMyInstance({}), Status.UNAUTHENTICATED);
    await expect(tokenFromKey(access, keyFile, { audience: 'https://other.test' })).rejects.toThrow(
      'invalid_grant',
    );
    await refused(
      admin({ ...access, token: 'wrong' }).getMyInstance({}),
      Status.UNAUTHENTICATED,
      'AUTH-7fs1e',
    );
    await refused(admin({ url: access.url }).getMyInstance({}), Status.UNAUTHENTICATED);
  });

  test('tells a system API user its ID through GetInstance, but not GetMyInstance', async () => {
    const key = readFileSync(sandbox.env.ZITADEL_SYSTEM_KEY_FILE!, 'utf8');
    const token = await signAssertion({ user: sandbox.env.ZITADEL_SYSTEM_USER!, key, audience: access.url });
    const system = { ...access, token };
    expect(await instanceId(system)).toBe((await admin(access).getMyInstance({})).instance!.id);
    await refused(admin(system).getMyInstance({}), Status.PERMISSION_DENIED);

    const trustedDomain = `${unique('system')}.test`;
    await instances(system).addTrustedDomain({ trustedDomain });
    await instances(system).removeTrustedDomain({ trustedDomain, instanceId: await instanceId(access) });

    // An unknown ID fails a read, while a write succeeds and goes nowhere.
    await refused(instances(system).getInstance({ instanceId: '1' }), Status.NOT_FOUND);
    await instances(system).addTrustedDomain({ trustedDomain, instanceId: '1' });
    await refused(instances(system).removeTrustedDomain({ trustedDomain }), Status.NOT_FOUND);
    await instances(system).removeTrustedDomain({ trustedDomain, instanceId: '1' });
  });

  test('accepts a trusted domain as the public host, and never as the instance host', async () => {
    const trustedDomain = `${unique('Preview')}.test`;
    const api = instances(access);
    const viaPublicHost = { ...access, headers: { 'x-zitadel-public-host': trustedDomain } };
    await refused(instanceId(viaPublicHost), Status.NOT_FOUND, 'unable to set instance');

    await api.addTrustedDomain({ trustedDomain });
    await until('the domain in the list', async () =>
      (await api.listTrustedDomains({})).trustedDomain.some(({ domain }) => domain === trustedDomain),
    );
    expect(await instanceId(viaPublicHost)).toBe(await instanceId(access));
    const viaInstanceHost = { ...access, instanceHost: trustedDomain };
    await refused(instanceId(viaInstanceHost), Status.NOT_FOUND, 'unable to set instance');
    expect((await zitadelFetch(viaInstanceHost, '/.well-known/openid-configuration')).status).toBe(404);

    const lowerCase = { trustedDomain: trustedDomain.toLowerCase() };
    await refused(api.addTrustedDomain({ trustedDomain }), Status.FAILED_PRECONDITION, 'COMMA-hg42a');
    await refused(api.addTrustedDomain(lowerCase), Status.ALREADY_EXISTS);
    await refused(api.addTrustedDomain({ trustedDomain: 'a_b.test' }), Status.INVALID_ARGUMENT);
    await refused(api.addTrustedDomain({ trustedDomain, instanceId: '1' }), Status.UNAUTHENTICATED);
    await refused(api.removeTrustedDomain(lowerCase), Status.NOT_FOUND, 'COMMA-de3z9');
    await api.removeTrustedDomain({ trustedDomain });
  });

  test('adds and removes a PAT over REST, and lists its expiry', async () => {
    const userId = (await whoIs(access))!;
    const expirationDate = new Date('2099-01-01T00:00:00Z');
    const body = JSON.stringify({ expirationDate });
    const headers = { 'content-type': 'application/json' };
    const added = await zitadelFetch(access, `/v2/users/${userId}/pats`, { method: 'POST', headers, body });
    const { token, tokenId } = (await added.json()) as any;
    await until('the new PAT to work', () => whoIs({ ...access, token }));
    const filters = [{ tokenIdFilter: { id: tokenId } }];
    const listed = await until('the PAT in the list', async () => {
      return (await users(access).listPersonalAccessTokens({ filters })).result[0];
    });
    expect(listed).toMatchObject({ userId, expirationDate });

    const removed = await zitadelFetch(access, `/v2/users/${userId}/pats/${tokenId}`, { method: 'DELETE' });
    expect(removed.status).toBe(200);
    await until('the PAT to be refused', async () => !(await whoIs({ ...access, token })));
    await refused(users(access).removePersonalAccessToken({ userId, tokenId }), Status.NOT_FOUND);
    const past = { userId, expirationDate: new Date(1000) };
    await refused(users(access).addPersonalAccessToken(past), Status.INVALID_ARGUMENT);
  });
});

describe('a release', () => {
  const release = 'identity-zitadel';
  const domain = 'auth.example.test';
  const masterkey = 'k'.repeat(32);
  const systemKeys = generateKeyPairSync('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  let namespace: string;
  let access: ZitadelAccess;
  let firstId: string;

  const secret = (name: string, stringData: object) =>
    kube.apply(SECRET, manifest(SECRET, { name, namespace }, { stringData }));
  const job = (step: string) => kube.get<any>(JOB, { name: `${release}-${step}`, namespace });

  function install(extra: object = {}, config: object = {}, flags = ['--wait']) {
    const route = { enabled: true, parentRefs: [{ name: 'public' }], hostnames: [domain] };
    const Machine = { Machine: { Username: 'root-admin' }, Pat: { ExpirationDate: '2098-01-01T00:00:00Z' } };
    const values = {
      env: [
        { name: 'ZITADEL_DATABASE_POSTGRES_DSN', valueFrom: { secretKeyRef: { name: 'db', key: 'dsn' } } },
      ],
      extraVolumes: [{ name: 'system', secret: { secretName: 'system' } }],
      extraVolumeMounts: [{ name: 'system', mountPath: '/system' }],
      gateway: { httpRoute: route, grpcRoute: route },
      login: { gateway: { httpRoute: route } },
      zitadel: {
        masterkeySecretName: 'masterkey',
        configmapConfig: {
          ExternalDomain: domain,
          FirstInstance: { Org: { Machine } },
          SystemAPIUsers: { operator: { Path: '/system/public.pem' } },
          ...config,
        },
      },
      ...extra,
    };
    const chart = [sandbox.env.AUTHLOOM_CHART!, '--skip-schema-validation', '--values=-'];
    return sandbox.helm(['upgrade', '--install', release, ...chart, '-n', namespace, ...flags], {
      input: JSON.stringify(values),
    });
  }

  beforeAll(async () => {
    namespace = await cluster.namespace('stand-ins');
    await secret('masterkey', { masterkey });
    await secret('system', { 'public.pem': systemKeys.publicKey });
  });

  afterAll(() => kube.delete(NAMESPACE, { name: namespace }));

  test('waits for a missing Secret and for a hold, then bootstraps its credentials', async () => {
    const hold = { name: 'hold', namespace };
    await kube.apply(CONFIG_MAP, manifest(CONFIG_MAP, hold));
    const installing = install({ setupJob: { podAnnotations: { 'sandbox.authloom.io/hold': 'hold' } } });
    const pod = await Promise.race([installing, waitingReason(namespace, 'CreateContainerConfigError')]);
    expect(pod.metadata).toMatchObject({
      labels: { 'job-name': `${release}-init` },
      ownerReferences: [{ kind: 'Job', name: `${release}-init` }],
    });
    await secret('db', { dsn: freshDsn("any p@ss'word") });
    await until('the setup Job', async () => (await job('setup'))?.status.active);
    expect(await cluster.secret({ name: 'root-admin-pat', namespace })).toBeUndefined();
    await kube.delete(CONFIG_MAP, hold);
    await installing;

    const labels = { 'app.kubernetes.io/managed-by': 'Zitadel', 'app.kubernetes.io/instance': release };
    const made = await kube.list<any>(SECRET, { namespace, labels });
    expect(made.map(({ metadata, data }) => `${metadata.name}/${Object.keys(data)}`)).toEqual([
      'login-client/pat',
      'root-admin/root-admin.json',
      'root-admin-pat/pat',
    ]);
    for (const { data } of made) expect(atob(Object.values<string>(data)[0]!)).toMatch(/\S\n$/);

    access = await installedZitadel({ release, namespace, domain, admin: 'root-admin' });
    firstId = await instanceId(access);
    expect((await admin(access).getMyInstance({})).instance).toMatchObject({ id: firstId, state: 2 });
    expect((await instances(access).getInstance({})).instance!.state).toBe(0);
    const filters = [{ userIdFilter: { id: await whoIs(access) } }];
    const { result } = await users(access).listPersonalAccessTokens({ filters });
    expect(result.map(({ expirationDate }) => expirationDate)).toEqual([new Date('2098-01-01T00:00:00Z')]);
  });

  test("has the chart's objects", async () => {
    const kinds = 'deploy,svc,job,role,rolebinding,cm,sa,httproute,grpcroute';
    const selector = `app.kubernetes.io/instance=${release}`;
    const names = await sandbox.kubectl(['get', kinds, '-n', namespace, '-l', selector, '-o', 'name']);
    expect(
      names
        .replace(/\..*\//g, '/')
        .replaceAll(release, 'R')
        .split('\n'),
    ).toEqual(
      `deployment/R deployment/R-login service/R service/R-login job/R-init job/R-setup role/R rolebinding/R
       configmap/R-config-yaml configmap/R-login-config-dotenv serviceaccount/R serviceaccount/R-login
       httproute/R httproute/R-login grpcroute/R-grpc`.split(/\s+/),
    );
  });

  test('takes its issuer from the host header, and the system audience from ExternalPort', async () => {
    const discovery = await zitadelFetch(access, '/.well-known/openid-configuration');
    expect(await discovery.json()).toMatchObject({ issuer: `https://${domain}` });
    await refused(
      instanceId({ ...access, instanceHost: undefined }),
      Status.NOT_FOUND,
      'unable to set instance',
    );

    const as = async (audience: string) => ({
      ...access,
      token: await signAssertion({ user: 'operator', key: systemKeys.privateKey, audience }),
    });
    expect(await instanceId(await as(`https://${domain}:8080`))).toBe(firstId);
    await refused(instanceId(await as(`https://${domain}`)), Status.UNAUTHENTICATED);
  });

  test('is reached by its Service name, over HTTP and gRPC', async () => {
    const script = `
      import { createChannel, waitForChannelReady } from 'nice-grpc';
      const [url, unknown] = process.argv.slice(1);
      const channel = createChannel(url.replace('.svc', '.svc.cluster.local'));
      await waitForChannelReady(channel, new Date(Date.now() + 60_000));
      channel.close();
      console.log((await fetch(url + '/debug/ready')).status, await fetch(unknown).catch((e) => e.cause.code));`;
    const urls = [release, 'unknown'].map((service) => `http://${service}.${namespace}.svc:8080`);
    const options = { cwd: projectFile('.') };
    expect(await sandbox.run(process.execPath, ['--input-type=module', '-e', script, ...urls], options)).toBe(
      '200 ENOTFOUND',
    );
  });

  test('sends mail through its active provider, which no update of the password reaches', async () => {
    const api = admin(access);
    const settings = {
      host: sandbox.env.MAILPIT_SMTP!,
      user: SENDER.username,
      password: sandbox.mail.logins()[SENDER.username]!,
      senderAddress: 'first@ops.example.com',
      senderName: 'First',
    };
    const arrived = (to: string) =>
      until(`mail to ${to}`, async () => (await sandbox.mail.messages({ to }))[0]);
    const address = () => `${unique('reader')}@example.test`;
    const stateOf = async (id: string) =>
      (await api.listSMTPConfigs({})).result.find((row) => row.id === id)?.state;

    const wrong = { ...settings, password: 'wrong', receiverAddress: address() };
    await refused(api.testSMTPConfig(wrong), Status.INTERNAL, 'EMAIL-s9kfs');
    await refused(api.testSMTPConfig({ ...wrong, tls: true }), Status.INTERNAL, 'EMAIL-guvsQ');
    await refused(api.addSMTPConfig({ ...settings, host: 'no-port' }), Status.INVALID_ARGUMENT);
    const { id } = await api.addSMTPConfig(settings);
    const { id: other } = await api.addSMTPConfig(settings);
    await until('an inactive provider', async () => (await stateOf(other)) === 2);
    expect((await api.getSMTPConfigById({ id })).smtpConfig).toMatchObject({ state: 3, user: settings.user });
    await refused(api.updateSMTPConfigPassword({ id, password: 'new' }), Status.NOT_FOUND);
    await api.activateSMTPConfig({ id: other });
    await api.activateSMTPConfig({ id });
    await refused(api.activateSMTPConfig({ id }), Status.FAILED_PRECONDITION);
    await api.updateSMTPConfigPassword({ id, password: 'wrong' });
    await api.updateSMTPConfig({ ...settings, id, password: '', senderName: 'Renamed' });
    await until(
      'the new name',
      async () => (await api.getSMTPConfigById({ id })).smtpConfig!.senderName === 'Renamed',
    );
    expect([await stateOf(id), await stateOf(other)]).toEqual([1, 2]);
    await api.removeSMTPConfig({ id: other });
    await refused(api.removeSMTPConfig({ id: other }), Status.NOT_FOUND);

    await api.updateSMTPConfig({ ...settings, id, senderAddress: 'second@ops.example.com' });
    const [receiverAddress, email] = [address(), address()];
    await api.testSMTPConfigById({ id, receiverAddress });
    expect((await arrived(receiverAddress)).From.Address).toBe('second@ops.example.com');
    await users(access).addHumanUser({ profile: { givenName: 'A', familyName: 'Reader' }, email: { email } });
    expect((await arrived(email)).From).toEqual({ Name: 'Renamed', Address: 'first@ops.example.com' });
    expect((await api.getSMTPConfigById({ id })).smtpConfig!.senderAddress).toBe('first@ops.example.com');
  });

  test('goes on serving when an upgrade has a short masterkey or a missing image', async () => {
    await secret('masterkey', { masterkey: 'short' });
    await expect(install({ initJob: { enabled: false }, setupJob: { backoffLimit: 1 } })).rejects.toThrow();
    expect(conditionOf(await job('setup'), 'Failed')?.reason).toBe('BackoffLimitExceeded');
    await secret('masterkey', { masterkey });

    const image = { tag: 'v0-missing' };
    await expect(install({ image, initJob: { activeDeadlineSeconds: 1 } })).rejects.toThrow();
    expect(conditionOf(await job('init'), 'Failed')?.reason).toBe('DeadlineExceeded');
    await install({ image }, {}, ['--no-hooks']);
    await waitingReason(namespace, 'ImagePullBackOff');
    expect(await instanceId(access)).toBe(firstId);
  });

  test('starts with a changed masterkey, and then refuses its tokens', async () => {
    await secret('masterkey', { masterkey: 'x'.repeat(32) });
    await install({ initJob: { enabled: false }, podAnnotations: { rolled: 'once' } });
    await refused(instanceId(access), Status.UNAUTHENTICATED);
    await secret('masterkey', { masterkey });
  });

  test('keeps its address and credentials through an upgrade', async () => {
    await install({ podAnnotations: { rolled: 'twice' } });
    const labels = { 'app.kubernetes.io/component': 'start' };
    await until('only the new pod', async () => {
      const pods = await kube.list(POD, { namespace, labels });
      return pods.length === 1 && pods[0]!.metadata.annotations?.rolled;
    });
    expect(await installedZitadel({ release, namespace, domain, admin: 'root-admin' })).toEqual(access);
    expect(await instanceId(access)).toBe(firstId);
  });

  test('loses its Secrets on uninstall, and mints none for the same database', async () => {
    await sandbox.helm(['uninstall', release, '-n', namespace]);
    expect(await cluster.secret({ name: 'root-admin-pat', namespace })).toBeUndefined();
    await refused(instanceId(access), Status.UNAVAILABLE);

    const Port = await getPort();
    await install({}, { Port }, []);
    const url = `http://127.0.0.1:${Port}`;
    await until('the chosen port', async () => {
      const deployment = await kube.get(DEPLOYMENT, { name: release, namespace });
      return deployment?.metadata.annotations?.['sandbox.authloom.io/url'] === url;
    });
    expect(await instanceId({ ...access, url })).toBe(firstId);
    expect(await cluster.secret({ name: 'root-admin-pat', namespace })).toBeUndefined();
    const login = await waitingReason(namespace, 'CreateContainerConfigError');
    expect(login.metadata.ownerReferences[0].name).toBe(`${release}-login`);
  });
});

describe('a database operator, in the second cluster', () => {
  const remote = sandbox.controlPlane;

  /** Runs `zitadel init` against the host, and gives the Job's outcome. */
  async function initAgainst(host: string, namespace: string) {
    const name = { name: unique('init'), namespace };
    const env = [{ name: 'ZITADEL_DATABASE_POSTGRES_HOST', value: host }];
    const containers = [{ name: 'zitadel', image: 'zitadel:v4', args: ['init'], env }];
    const spec = { backoffLimit: 0, template: { spec: { restartPolicy: 'Never', containers } } };
    await remote.create(JOB, manifest(JOB, name, { spec }));
    return until(
      'the Job to end',
      async () => (await remote.get(JOB, name))?.status?.conditions?.at(-1)?.type,
    );
  }

  test.each([PSQL_CLUSTER, CNPG_CLUSTER])(
    'backs a $kind while it exists, also after a new CRD',
    async (type) => {
      const crd = minimalCrd(type);
      await remote.delete(CRD, crd.metadata);
      await until('the CRD to go', async () => !(await remote.get(CRD, crd.metadata)));
      await sandbox.apply([crd], 'controlplane');

      const namespace = await new Cluster(remote).namespace('database');
      const name = { name: 'pg', namespace: type === PSQL_CLUSTER ? 'default' : namespace };
      const spec = type === PSQL_CLUSTER ? { targetNamespace: namespace } : {};
      const host = `pg-rw.${namespace}.svc.cluster.local`;
      const credentials = () => new Cluster(remote).secret({ name: 'pg-app', namespace });
      await remote.create(type, manifest(type, name, { spec }));
      await until('a ready database', async () => conditionOf(await remote.get(type, name), 'Ready'));
      expect(Object.keys((await credentials())!)).toEqual(['password', 'username']);
      expect(await initAgainst(host, namespace)).toBe('Complete');

      await remote.delete(type, name);
      await until('the Secret to go', async () => !(await credentials()));
      expect(await initAgainst(host, namespace)).toBe('Failed');
      await remote.delete(NAMESPACE, { name: namespace });
    },
  );
});
