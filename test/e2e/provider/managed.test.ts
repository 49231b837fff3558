// Managed kinds with a worker and an API server. Each kind's own life is in test/e2e/kinds.
import { expect, test } from '@jest/globals';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { ProjectServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/project/v2/project_service.js';
import { NAMESPACE } from '../../../src/api/builtin.ts';
import { PROVIDER_CONFIG } from '../../../src/api/provider/kinds.ts';
import { kindsWith } from '../../../src/api/provider/objects/index.ts';
import { typeOf } from '../../../src/api/resource.ts';
import { ROTATED, ROTATE_AT } from '../../../src/api/rotation.ts';
import { eventually } from '../../support/eventually.ts';
import { Plans } from '../../support/plans.ts';
import { sandbox } from '../../support/sandbox.ts';
import { leaked } from '../../support/worker.ts';
import { organizationIds, whoIs, zitadelClient } from '../../support/zitadel.ts';
import {
  cluster,
  credentialsFor,
  emptyNamespace,
  fromSecret,
  ownZitadel,
  providerConfigRef,
  put,
  useProviderWorker,
  worker,
} from './support.ts';

const KINDS = kindsWith([
  ...[
    'Organization.org',
    'Project.project',
    'Role.project',
    'Oidc.application',
    'HumanUser.user',
    'MachineUser.user',
  ],
  ...['AccessToken.user', 'Grant.user', 'Member.org', 'IdpGitlab.org', 'Policy.login', 'MessageText.init'],
]) as any[];
const [ORG, PROJECT, ROLE, APP, HUMAN, MACHINE, TOKEN, GRANT, MEMBER, IDP, LOGIN, TEXT] = KINDS;
const [PASSWORD, IDP_SECRET, EMAIL] = ['Canary-password-1!', 'canary-idp-secret', 'canary@example.com'];

useProviderWorker();

test('one of each shape comes up from one apply, children first, is repaired, and goes with its namespace', async () => {
  const namespace = await emptyNamespace();
  const at = (name: string) => ({ name, namespace });
  const [orgIdRef, projectIdRef] = [{ name: 'acme' }, { name: 'shop' }];
  const flows = {
    grantTypes: ['OIDC_GRANT_TYPE_AUTHORIZATION_CODE'],
    responseTypes: ['OIDC_RESPONSE_TYPE_CODE'],
  };
  const person = {
    userName: `kim-${namespace}`,
    firstName: 'Kim',
    lastName: 'Lee',
    email: EMAIL,
    isEmailVerified: true,
  };
  const objects: [any, string, object][] = [
    [GRANT, 'grant', { projectIdRef, userIdRef: { name: 'kim' }, roleKeys: ['admin'] }],
    [
      LOGIN,
      'login',
      { orgIdRef, allowExternalIdp: true, idpsRefs: [{ name: 'gitlab' }], passwordCheckLifetime: '1.5h' },
    ],
    [TOKEN, 'token', { userIdRef: { name: 'robot' } }],
    [MEMBER, 'member', { orgIdRef, userIdRef: { name: 'robot' }, roles: ['ORG_OWNER'] }],
    [APP, 'web', { projectIdRef, name: 'web', redirectUris: ['https://shop.example/cb'], ...flows }],
    [ROLE, 'admin', { projectIdRef, roleKey: 'admin', displayName: 'Admin' }],
    [TEXT, 'welcome', { orgIdRef, language: 'en', title: 'Welcome' }],
    [
      IDP,
      'gitlab',
      { orgIdRef, name: 'GitLab', clientId: 'id', clientSecretSecretRef: { name: 'inputs', key: 'idp' } },
    ],
    [HUMAN, 'kim', { orgIdRef, ...person, initialPasswordSecretRef: { name: 'inputs', key: 'password' } }],
    [MACHINE, 'robot', { orgIdRef, name: 'Robot', userName: `robot-${namespace}` }],
    [PROJECT, 'shop', { orgIdRef, name: 'Shop' }],
    [ORG, 'acme', { name: namespace }],
  ];
  for (const [kind, name, forProvider] of objects)
    await put(kind, at(name), {
      providerConfigRef,
      forProvider,
      ...(kind.details && { writeConnectionSecretToRef: { name } }),
    });
  await put(PROVIDER_CONFIG, at('zitadel'), fromSecret(at('zitadel')));
  await cluster.putSecret(at('zitadel'), { credentials: credentialsFor(ownZitadel()) });
  await cluster.putSecret(at('inputs'), { password: PASSWORD, idp: IDP_SECRET });
  const ids: Record<string, string> = {};
  for (const [kind, name] of objects) ids[name] = (await cluster.ready(kind, at(name))).status.atProvider.id;
  const token = (await cluster.secret(at('token')))!['attribute.token']!;
  expect(await whoIs({ ...ownZitadel(), token })).toBe(ids.robot);
  expect(await worker.effects(worker.idOf(APP, at('web')))).toEqual(['createOidc.application']);

  const plans = new Plans(sandbox, worker);
  const edited = { providerConfigRef, forProvider: { orgIdRef, name: 'Store' } };
  const printed = await plans
    .expectRunAsPrinted(PROJECT, at('shop'), { spec: edited })
    .finally(() => plans.close());
  expect(printed.flatMap(({ step }) => step ?? [])).toEqual(['updateProject.project']);

  const zitadel = zitadelClient(ManagementServiceDefinition, { ...ownZitadel(), orgId: ids.acme });
  await zitadelClient(ProjectServiceDefinition, ownZitadel()).updateProject({
    projectId: ids.shop,
    name: 'By hand',
  });
  await eventually(async () =>
    expect((await zitadel.getProjectByID({ id: ids.shop })).project!.name).toBe('By hand'),
  );
  const swept = await worker.sweep();
  expect(KINDS.filter((kind) => swept[typeOf(kind)].drifted > 0)).toEqual([PROJECT]);
  expect(swept).not.toHaveProperty(['SAML.application.zitadel.m.crossplane.io']);
  await eventually(async () =>
    expect((await zitadel.getProjectByID({ id: ids.shop })).project!.name).toBe('Store'),
  );

  await cluster.annotate(TOKEN, at('token'), { [ROTATE_AT]: 'now;overlap=0' });
  await cluster.condition(TOKEN, at('token'), ROTATED, { reason: 'Rotated' });
  const rotated = (await cluster.secret(at('token')))!['attribute.token']!;
  expect(await whoIs({ ...ownZitadel(), token })).toBeUndefined();
  expect(await whoIs({ ...ownZitadel(), token: rotated })).toBe(ids.robot);

  const clientSecret = (await cluster.secret(at('web')))!['attribute.client_secret']!;
  expect(
    leaked(await worker.everythingVisible(KINDS), [
      PASSWORD,
      IDP_SECRET,
      EMAIL,
      token,
      rotated,
      clientSecret,
    ]),
  ).toEqual([]);

  await cluster.remove(NAMESPACE, { name: namespace });
  expect(await whoIs({ ...ownZitadel(), token: rotated })).toBeUndefined();
  await eventually(async () => expect(await organizationIds(ownZitadel())).not.toContain(ids.acme));
});
