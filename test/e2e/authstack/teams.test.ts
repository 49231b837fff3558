import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { AUTH_STACK } from '../../../src/api/authstack/kinds.ts';
import { CONFIG_MAP, NAMESPACE, SECRET } from '../../../src/api/builtin.ts';
import { CLUSTER_PROVIDER_CONFIG, TRUSTED_DOMAIN } from '../../../src/api/provider/kinds.ts';
import { authloom } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { PUBLISHED_PASSWORD, TestStack, cluster, newSecret } from '../../support/stacks.ts';
import { Team } from '../../support/teams.ts';
import { TestWorker, leaked } from '../../support/worker.ts';
import { zitadelClient } from '../../support/zitadel.ts';

const ALLOWED = 'authloom.io/allowed-namespaces';
const worker = new TestWorker(sandbox, ['authstack', 'provider']);
let platform: TestStack;
let team: Team;
let id: string;

const configRef = () => ({ name: platform.home, kind: 'ClusterProviderConfig' });
const secretsOfTeam = async () =>
  (await team.kube.list(SECRET, { namespace: team.home })).map(({ metadata }) => metadata.name);

beforeAll(async () => {
  [platform, team] = await Promise.all([TestStack.prepare(), Team.create('team'), worker.start()]);
  await cluster.putSecret(platform.named('conf'), { 'config-yaml': 'Log: { Level: info }' });
  const dsn = {
    name: 'ZITADEL_DATABASE_POSTGRES_DSN',
    valueFrom: { secretKeyRef: { name: 'database', key: 'dsn' } },
  };
  await platform.apply(platform.discovery, {
    instanceDiscovery: { providerConfigRef: configRef() },
    chartValues: { zitadel: { configSecretName: 'conf' }, env: [dsn] },
  });
  id = (await platform.ready()).status.instanceId;
});
afterAll(async () => {
  await cluster.kube.delete(NAMESPACE, { name: team.home });
  await TestStack.removeAll();
  await cluster.gone(NAMESPACE, { name: team.home }).finally(() => worker.close());
});

test("the admin has a generated password, also beside an env of the user's own", async () => {
  const password = await platform.adminPassword();
  expect([await platform.signsIn(password), await platform.signsIn(PUBLISHED_PASSWORD)]).toEqual([
    true,
    false,
  ]);
  expect(await worker.effects(worker.idOf(AUTH_STACK, platform.ref))).not.toContain(
    'replacePublishedPassword',
  );
  expect(leaked(await worker.everythingVisible([AUTH_STACK]), [password!])).toEqual([]);
});

test("a team's stack gets no PAT and writes nothing, and the label does not give it the platform's", async () => {
  const [ref, planted] = [team.named('mine'), platform.named('planted')];
  const spec = {
    ...platform.spec,
    firstInstance: { ...platform.spec.firstInstance, enabled: false },
    instanceDiscovery: { enabled: true, providerConfigRef: { name: 'admin', kind: 'ProviderConfig' } },
    chartValues: { extraManifests: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: planted }] },
    deleteData: true,
  };
  const stalls = async (reason: string) => {
    await team.reaches(AUTH_STACK, ref, 'Stalled', reason);
    return (await team.condition(AUTH_STACK, ref, 'Ready', { reason })).message!;
  };
  const credentials = await platform.credentials();

  await team.apply(AUTH_STACK, ref, { spec });
  const [, command] = (await stalls('NamespaceNotAllowed')).split('run: kubectl ');
  const plan = await authloom(['plan', '-n', team.home, '--modules', 'authstack'], sandbox.env);
  expect([plan.code, plan.stdout]).toEqual([1, expect.stringContaining('authloom.io/stacks=true')]);
  await worker.sweep();
  await team.remove(AUTH_STACK, ref);
  expect(await worker.effects(worker.idOf(AUTH_STACK, ref))).toEqual([]);

  await team.apply(AUTH_STACK, ref, { spec });
  await stalls('NamespaceNotAllowed');
  await sandbox.kubectl(command!.split(' '));
  expect(await stalls('Conflict')).toContain(`already uses the Secret ${platform.namespace}/iam-admin-pat`);
  await team.apply(AUTH_STACK, ref, { spec: { ...spec, providerConfig: { url: platform.url } } });
  expect(await stalls('Conflict')).toContain(`already uses the namespace ${platform.namespace}`);
  await team.remove(AUTH_STACK, ref);

  expect([await secretsOfTeam(), await cluster.get(CONFIG_MAP, planted)]).toEqual([[], undefined]);
  expect([await platform.instanceId(), await platform.credentials()]).toEqual([id, credentials]);
});

test('a stack stops when the label goes, and goes on when it is back', async () => {
  const label = (change: string) => sandbox.kubectl(['label', 'namespace', platform.home, change]);
  await label('authloom.io/stacks-');
  await platform.says('Stalled', 'NamespaceNotAllowed');
  await platform.apply({ labels: { edited: 'yes' } });
  await platform.says('Stalled', 'NamespaceNotAllowed');
  const labelsOfConfig = async () =>
    (await cluster.get(CLUSTER_PROVIDER_CONFIG, configRef())).metadata.labels;
  expect(await labelsOfConfig()).not.toHaveProperty('edited');
  await label('authloom.io/stacks=true');
  await platform.ready();
  expect(await labelsOfConfig()).toHaveProperty('edited');
});

test('its list of namespaces reaches its ClusterProviderConfig, and leaves it, even while it is stalled', async () => {
  const passedOn = (list?: string) =>
    eventually(async () =>
      expect((await cluster.get(CLUSTER_PROVIDER_CONFIG, configRef())).metadata.annotations[ALLOWED]).toBe(
        list,
      ),
    );
  await sandbox.kubectl([
    'annotate',
    'clusterproviderconfig.zitadel.m.crossplane.io',
    platform.home,
    `${ALLOWED}=${team.home}`,
  ]);
  await cluster.annotate(AUTH_STACK, platform.ref, { [ALLOWED]: `${team.home},other` });
  await passedOn(`${team.home},other`);
  await platform.apply({ version: 'no version' });
  await platform.says('Stalled', 'InvalidSpec');
  await cluster.annotate(AUTH_STACK, platform.ref, { [ALLOWED]: null });
  await passedOn(undefined);
  await platform.apply({ version: undefined });
  await platform.ready();
});

test("a team's TrustedDomain does not keep a ProviderConfig working that the stack has given up", async () => {
  const trust = (name: string) =>
    team.apply(TRUSTED_DOMAIN, team.named(name), {
      spec: {
        providerConfigRef: configRef(),
        forProvider: { domain: `${name}.example.com`, instanceId: id },
      },
    });
  const trusted = async () => {
    const instances = zitadelClient(InstanceServiceDefinition, await platform.zitadel());
    return (await instances.listTrustedDomains({})).trustedDomain.map(({ domain }) => domain);
  };
  await trust('early');
  await team.ready(TRUSTED_DOMAIN, team.named('early'));

  await platform.apply({ providerConfig: { create: false }, instanceDiscovery: { enabled: false } });
  await platform.ready();
  await trust('late');
  await team.reaches(TRUSTED_DOMAIN, team.named('late'), 'Waiting');
  expect(await trusted()).not.toContain('late.example.com');

  await platform.apply({ providerConfig: { create: true }, instanceDiscovery: { enabled: true } });
  expect((await platform.ready()).status.instanceId).toBe(id);
  await eventually(async () => expect(await trusted()).toContain('late.example.com'));
});

test('a namesake of an orphaned stack takes nothing away until it adopts', async () => {
  const sound = platform.spec;
  const credentials = await platform.credentials();
  const untouched = async () => {
    expect([await platform.instanceId(), await platform.credentials()]).toEqual([id, credentials]);
    expect(await platform.revisions()).toEqual(['1:deployed']);
    expect(
      (await cluster.get(CLUSTER_PROVIDER_CONFIG, configRef())).metadata.deletionTimestamp,
    ).toBeUndefined();
    expect(await platform.signsIn(await platform.adminPassword())).toBe(true);
  };
  await cluster.annotate(AUTH_STACK, platform.ref, { 'authloom.io/deletion-policy': 'orphan' });
  await platform.remove();

  const other = team.named('identity');
  await team.apply(AUTH_STACK, other, { spec: { ...sound, ...platform.discovery, deleteData: true } });
  await team.reaches(AUTH_STACK, other, 'Stalled', 'AdoptionRequired');
  await team.remove(AUTH_STACK, other);
  expect(await secretsOfTeam()).toEqual([]);

  await cluster.putSecret(platform.named('wrong'), { masterkey: newSecret() });
  await platform.apply({ deleteData: true, firstInstance: { masterkey: { secretRef: { name: 'wrong' } } } });
  await platform.says('Stalled', 'MasterkeyChanged');
  await platform.remove();
  await untouched();
  await eventually(async () =>
    expect((await cluster.events(platform.ref)).find(({ reason }) => reason === 'LeftBehind')).toMatchObject({
      type: 'Warning',
      message: expect.stringContaining(`${platform.namespace}/identity-zitadel`),
    }),
  );

  await platform.apply(sound, { domain: 'other.example.com' });
  expect(await platform.says('Stalled', 'AdoptionRequired')).toContain(
    'zitadel.configmapConfig.ExternalDomain',
  );
  await platform.apply(sound);
  expect((await platform.ready()).status.instanceId).toBe(id);
  await untouched();

  await cluster.annotate(AUTH_STACK, platform.ref, { 'authloom.io/adopt': 'true' });
  await platform.remove();
  expect([await platform.revisions(), await platform.credentials()]).toEqual([
    [],
    [undefined, undefined, undefined],
  ]);
});
