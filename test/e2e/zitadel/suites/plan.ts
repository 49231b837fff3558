import { afterAll, beforeAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { exitCodeOf, linesOf } from '../../../../cli/plan/report.ts';
import { SECRET } from '../../../../src/api/builtin.ts';
import { ADOPT, type Kind } from '../../../../src/api/kind.ts';
import { manifest } from '../../../../src/api/resource.ts';
import * as kinds from '../../../../src/api/zitadel/kinds.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { Plans, sample } from '../../../support/plans.ts';
import { sandbox } from '../../../support/sandbox.ts';
import * as api from '../api.ts';
import { KINDS, cluster, thing, type Thing } from '../harness.ts';
import { suite, tenant, worker } from './shared.ts';

suite('authloom plan', () => {
  const plans = new Plans(sandbox, worker);
  const fileOf = ({ kind, name, spec }: Thing, annotations = {}) =>
    manifest(kind, { ...name, annotations }, { spec });
  const projectRef = unique('project');
  let orgIds: string[];
  let userIds: string[];
  let appId: string;
  let provider: Thing;

  beforeAll(async () => {
    orgIds = await Promise.all([0, 1, 2].map(() => api.handMadeOrg()));
    provider = await tenant.provider();
    await thing(kinds.PROJECT, { organizationId: orgIds[0], roles: ['a', 'b'] }, projectRef).sync();
    const made = [
      tenant.app(projectRef, { authMethod: 'private_key_jwt' }),
      tenant.machine(),
      tenant.machine(),
      provider,
    ];
    const [app, ...users] = await Promise.all(made.map((each) => each.sync()));
    [appId, userIds] = [app.appId, users.slice(0, 2).map(({ userId }) => userId)];
  });
  afterAll(() => plans.close());

  const { boolean, constant, constantFrom: oneOf, record, subarray: someOf } = fc;
  const secretOf = (name: string) =>
    record({ name: oneOf(name, `${name}-b`), extraData: oneOf({ a: 'b' }, { a: 'c' }) });
  const days = oneOf(40, 50);
  const SPECS: Record<string, (name: string) => Record<string, fc.Arbitrary<unknown>>> = {
    Organization: (name) => ({
      displayName: oneOf(name, `${name} Ltd`),
      domain: oneOf('', `a.${name}.example`, `b.${name}.example`),
    }),
    Project: () => ({ roles: someOf(['a', 'b', 'c']), assertRolesOnAuth: boolean() }),
    IdentityProvider: () => ({
      type: oneOf('google', 'github'),
      autoCreation: boolean(),
      clientIdFromSecret: constant(provider.spec.clientIdFromSecret),
      clientSecretFromSecret: constant(provider.spec.clientSecretFromSecret),
    }),
    LoginPolicy: () => ({
      allowRegister: boolean(),
      mfaType: oneOf('otp', 'u2f,otp_email'),
      idpProviders: someOf([provider.name.name]),
    }),
    PasswordComplexityPolicy: () => ({
      organizationId: oneOf(...orgIds),
      minLength: oneOf(9, 12),
      hasSymbol: boolean(),
    }),
    LockoutPolicy: () => ({ organizationId: oneOf(...orgIds), maxPasswordAttempts: oneOf(3, 5) }),
    OIDCApp: (name) => ({
      project: constant(projectRef),
      type: oneOf('confidential', 'public'),
      authMethod: oneOf('basic', 'none'),
      redirectUris: someOf(['https://a.example/', 'https://b.example/']),
      secretRef: secretOf(name),
    }),
    MachineUser: (name) => ({
      username: oneOf(name, `${name}-b`),
      name: oneOf('One', 'Two'),
      projectRef: oneOf('', projectRef),
      keyExpirationDays: days,
      keySecretRef: secretOf(name),
    }),
    ProjectGrant: () => ({
      projectRef: constant(projectRef),
      grantedOrgId: oneOf(...orgIds.slice(1)),
      roleKeys: someOf(['a', 'b']),
    }),
    UserGrant: () => ({
      projectRef: constant(projectRef),
      userId: oneOf(...userIds),
      roleKeys: someOf(['a', 'b']),
    }),
    ProjectMember: () => ({
      projectRef: constant(projectRef),
      userId: oneOf(...userIds),
      roles: someOf(['PROJECT_OWNER', 'PROJECT_OWNER_VIEWER'], { minLength: 1 }),
    }),
    ApplicationKey: (name) => ({
      projectRef: constant(projectRef),
      appId: constant(appId),
      expirationDays: days,
      keySecretRef: secretOf(name),
    }),
    PersonalAccessToken: (name) => ({
      userId: oneOf(...userIds),
      expirationDays: days,
      tokenSecretRef: secretOf(name),
    }),
  };

  test.each(KINDS)(
    'for any $kind, what it prints is what runs, and the next plan is empty',
    async (kind: Kind) => {
      const name = unique(kind.kind.toLowerCase());
      const annotations = kind === kinds.LOGIN_POLICY ? { [ADOPT]: 'true' } : {};
      const metadata = { name, namespace: kind.namespaced ? tenant.namespace : undefined, annotations };
      for (const spec of sample(record(SPECS[kind.kind]!(name)), 2))
        await plans.expectRunAsPrinted(kind, metadata, { spec });
    },
  );

  test('shows what an adoption would change, with values, whether or not it is allowed', async () => {
    const found = await api.handMadeProject(orgIds[0]!, ['by-hand']);
    await api.projects.updateProject({ projectId: found.projectId, projectRoleAssertion: true });
    const project = thing(kinds.PROJECT, { organizationId: found.orgId, roles: ['new'] }, found.name);
    const values = '(assertRolesOnAuth true → false, roles ["by-hand"] → ["new"])';
    const [refused, allowed] = [
      await plans.of(fileOf(project)),
      await plans.of(fileOf(project, { [ADOPT]: 'true' })),
    ];
    expect([refused, allowed].map(exitCodeOf)).toEqual([1, 2]);
    expect(linesOf(refused).find((line) => line.includes('held back'))).toContain(values);
    expect(linesOf(allowed).find((line) => line.includes('adopt'))).toContain(values);
  });

  test('exits 1 for a reference that nothing will satisfy, and not for one that the same files make', async () => {
    const name = unique('new');
    const secret = { name, namespace: tenant.namespace };
    const user = tenant.machine();
    const oauth = {
      type: 'github',
      clientIdFromSecret: { ...secret, key: 'id' },
      clientSecretFromSecret: { ...secret, key: 'id' },
    };
    const grant = (spec: object) =>
      tenant.thing(kinds.USER_GRANT, { projectRef: name, roleKeys: ['a'], ...spec });
    const files = [
      manifest(SECRET, secret, { stringData: { id: 'the-id' } }),
      ...[
        thing(kinds.ORGANIZATION, { displayName: name }, name),
        thing(kinds.PROJECT, { organizationRef: name, roles: ['a'] }, name),
        thing(kinds.PROJECT, { organizationId: orgIds[0], roles: ['a', 'b', 'c'] }, projectRef),
        thing(kinds.IDENTITY_PROVIDER, oauth),
        user,
        grant({ userRef: user.name.name }),
        grant({ projectRef, userId: (await api.handMadeMachine()).userId, roleKeys: ['c'] }),
      ].map((each) => fileOf(each)),
    ];
    const satisfied = await plans.of(...files);
    expect([satisfied.objects.flatMap(({ error }) => error ?? []), exitCodeOf(satisfied)]).toEqual([[], 2]);

    const dangling: [Thing, string][] = [
      [tenant.app('nowhere'), 'no Project resource nowhere'],
      [thing(kinds.PROJECT, { organizationRef: 'nowhere' }), 'Organization nowhere does not exist'],
      [grant({ userRef: 'nobody' }), 'nobody does not exist'],
      [grant({ userId: '1' }), 'no user 1'],
      [grant({ userEmail: 'nobody@example.com' }), 'No user has verified'],
      [grant({ userRef: user.name.name, roleKeys: ['z'] }), 'no role z'],
      [grant({ projectRef, userId: (await api.handMadeMachine()).userId, roleKeys: ['z'] }), 'no role z'],
      [
        thing(kinds.IDENTITY_PROVIDER, {
          ...oauth,
          clientSecretFromSecret: { ...secret, name: 'none', key: 'k' },
        }),
        'none (spec',
      ],
    ];
    const report = await plans.of(...files, ...dangling.map(([each]) => fileOf(each)));
    expect(exitCodeOf(report)).toBe(1);
    expect(report.objects.flatMap(({ error }) => error ?? [])).toEqual(
      dangling.map(([, words]) => expect.stringContaining(words)),
    );
  });

  test('a Secret that is made again is repaired drift, in an Event and a metric', async () => {
    const app = tenant.app(projectRef);
    await app.sync();
    await cluster.kube.delete(SECRET, app.secretName());
    await eventually(async () => {
      const repaired = (await cluster.events(app.name)).filter(({ reason }) => reason === 'DriftRepaired');
      expect(repaired.map(({ message }) => message)).toContainEqual(
        expect.stringContaining('Issue a new client secret'),
      );
      expect(await (await fetch(worker.metricsUrl)).text()).toMatch(
        /^authloom_drift_repairs_total\{.*kind="OIDCApp".* [1-9]/m,
      );
    });
  });
});
