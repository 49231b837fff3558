// The command itself, with kubectl and a worker. What it exports of each kind is tested with the kinds' lives.
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { OrganizationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/org/v2/org_service.js';
import { ProjectServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/project/v2/project_service.js';
import { parseManifests } from '../../../sandbox/kubernetes/apply.ts';
import { PAUSED } from '../../../src/api/kind.ts';
import { ACCOUNT_ID } from '../../../src/api/nats/kinds.ts';
import { ORG_METADATA } from '../../../src/api/provider/objects/organizations.ts';
import { PROJECT } from '../../../src/api/provider/objects/projects.ts';
import * as older from '../../../src/api/zitadel/kinds.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { limitsOf } from '../../../src/plan/nats/limits.ts';
import { authloom } from '../../support/cli.ts';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { Server, stopServers } from '../../support/nats-servers.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { UPSTREAM, describeWithUpstream } from '../../support/upstream.ts';
import { zitadelClient } from '../../support/zitadel.ts';
import {
  cluster,
  emptyNamespace,
  ownZitadel,
  tenant,
  useProviderWorker,
  worker,
} from '../provider/support.ts';

const cli = (line: string, input = '') =>
  authloom(
    line.split(' '),
    { ...sandbox.env, AUTHLOOM_CLUSTER_NAME: worker.cluster, AUTHLOOM_MODULES: 'provider' },
    { input },
  );

describeSlow('export', () => {
  useProviderWorker();
  afterAll(stopServers);

  test('kubectl applies and deletes its text with no write, and commands find the kind that has a name', async () => {
    const { namespace, proxy } = await tenant();
    const { organizationId: orgId } = await zitadelClient(
      OrganizationServiceDefinition,
      ownZitadel(),
    ).addOrganization({ name: unique('Acme') });
    const api = zitadelClient(ManagementServiceDefinition, { ...ownZitadel(), orgId });
    const name = { name: unique('shop'), namespace };
    await zitadelClient(ProjectServiceDefinition, ownZitadel()).createProject({
      organizationId: orgId,
      name: name.name,
    });
    const texts = [
      'no',
      '0o17',
      '1_0e3',
      '2030-01-31',
      '1:30',
      '~',
      '<<',
      ' a\n\tb \n\n',
      'a\n  b\n',
      'a\u0085\u2028\x7f\r\n😀',
      '# a: b',
    ];
    for (const [at, text] of texts.entries())
      await api.setOrgMetadata({ key: `k${at}`, value: Buffer.from(text) });

    const { stdout: input, stderr } = await eventually(async () => {
      const result = await cli(`export -n ${namespace} --provider-config zitadel --org ${orgId}`);
      expect([result.code, result.stderr, result.stdout]).toEqual([
        0,
        expect.any(String),
        expect.stringContaining(`k${texts.length - 1}`),
      ]);
      return result;
    });
    expect(stderr).toMatch(/^Not exported:\n[^]*\nExported \d+ objects\./);
    expect(await cli('plan -f -', input)).toMatchObject({
      code: 2,
      stdout: expect.stringContaining(`Project.project ${namespace}/${name.name}`),
    });
    await sandbox.kubectl(['apply', '-f', '-'], { input });
    await sandbox.kubectl(['wait', '--for=condition=Ready', '--timeout=3m', '-f', '-'], { input });
    for (const [at, text] of texts.entries())
      expect((await cluster.ready(ORG_METADATA, { namespace, name: `k${at}` })).spec.forProvider.value).toBe(
        text,
      );

    const target = `project/${name.name} -n ${namespace}`;
    expect((await cli(`status ${target}`)).stdout).toMatch(/^Project\.project \S+ +Ready/m);
    await cluster.apply(older.PROJECT, { name: name.name, annotations: { [PAUSED]: 'true' } }, { spec: {} });
    const ambiguous = await cli(`history ${target}`).finally(() =>
      cluster.remove(older.PROJECT, { name: name.name }),
    );
    expect(ambiguous.stderr).toContain(
      `Write project.project/${name.name} or project.zitadel.truvity.io/${name.name}.`,
    );

    await sandbox.kubectl(['delete', '-f', '-'], { input });
    await cluster.gone(PROJECT, name);
    expect(proxy.calls.filter((method: string) => !/^(Get|List)/.test(method))).toEqual([]);
    expect((await cli(`history ${target}`)).stdout).toMatch(/^Project\.project /);
  });

  test('nats finds its server as the worker would', async () => {
    const [namespace, server, { publicKey: id }] = [
      await emptyNamespace(),
      await new Server().start(),
      createKey('account'),
    ];
    await server.push({ sub: id, name: 'Orders', nats: { limits: limitsOf({}) } });
    await cluster.putSecret(
      { name: 'keys', namespace },
      { seed: server.operator.signingSeeds[0], creds: server.operator.systemCreds },
    );
    const [operatorSigningKeySecretRef, systemAccountUserCredsSecretRef] = ['seed', 'creds'].map((key) => ({
      name: 'keys',
      key,
    }));
    const spec = { url: server.url, operatorSigningKeySecretRef, systemAccountUserCredsSecretRef };
    await sandbox.apply([
      { apiVersion: 'nauth.io/v1alpha1', kind: 'NatsCluster', metadata: { name: 'main', namespace }, spec },
    ]);

    const { stdout, stderr } = await cli(`export nats -n ${namespace} --from main`);
    expect(stderr).toContain(`create secret generic orders-ac-root --from-file=default=${id}.nk`);
    expect(parseManifests(stdout)).toMatchObject([
      {
        metadata: { name: 'orders', labels: { [ACCOUNT_ID]: id } },
        spec: { natsClusterRef: { name: 'main' } },
      },
    ]);
    expect(await cli(`export nats -n default --from ${namespace}/main`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('authloom.io/allowed-namespaces=default'),
    });
    await sandbox.kubectl(['delete', 'natscluster', 'main', '-n', namespace]);
  });

  test.each([
    ['export', 'Name the Zitadel with --provider-config'],
    [
      'export --provider-config none',
      'There is no ProviderConfig default/none and no ClusterProviderConfig none.',
    ],
    ['export --provider-config project/a', 'is not NAME, providerconfig/NAME'],
    ['export nats --org 1', '--org is for `authloom export zitadel`.'],
  ])('%s fails with one line', async (line, message) => {
    expect(await cli(line)).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(message) });
  });
});

describeSlow('an API server', () => {
  describeWithUpstream("admits upstream's", () => {
    test('examples of every managed kind', async () => {
      await sandbox.apply([{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'crossplane-system' } }]);
      const created = await sandbox.kubectl([
        'create',
        '--dry-run=server',
        '--validate=strict',
        '-o',
        'name',
        '-f',
        join(UPSTREAM, 'provider/examples'),
      ]);
      expect(new Set(created.split('\n').map((line) => line.split('/')[0])).size).toBe(106);
    });
  });
});
