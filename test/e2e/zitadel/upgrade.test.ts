import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { database } from '../../../sandbox/database/part.ts';
import { zitadel } from '../../../sandbox/zitadel/part.ts';
import { NAMESPACE, SECRET } from '../../../src/api/builtin.ts';
import { conditionOf } from '../../../src/api/resource.ts';
import * as kinds from '../../../src/api/zitadel/kinds.ts';
import { authloom } from '../../support/cli.ts';
import { unique } from '../../support/cluster.ts';
import { OwnServers } from '../../support/own-servers.ts';
import { describeUpgrade } from '../../support/released.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { whoIs } from '../../support/zitadel.ts';
import * as api from './api.ts';
import { Tenant, cluster, thing, useWorker, type Thing } from './harness.ts';
import { Proxy } from './proxy.ts';

describeSlow('an upgrade', () => describeUpgrade('what the released worker serves', servedByRelease));

function servedByRelease() {
  const { worker, proxy, keySecret } = useWorker({ start: false });
  const servers = new OwnServers();
  /** Before another Zitadel. */
  let other: Proxy;
  let red: Tenant;
  let blue: Tenant;
  let things: Record<string, Thing>;
  let before: unknown;
  let found: any;
  let person: string;
  let claimant: string;
  let late: Thing;
  let paused: Thing;

  const elsewhere = () => ['--zitadel-port', String(other.port), '--jwt-secret-name', 'other'];
  const all = () => Object.values(things);
  const plan = (...args: string[]) =>
    authloom(['plan', '--modules', 'zitadel', '--cluster-name', worker.cluster, ...args], {
      ...sandbox.env,
      ...worker.env,
    });

  async function idsAndSecrets() {
    const ids = (status: object) =>
      Object.entries(status).filter(([field]) => /Id$/.test(field) && field !== 'instanceId');
    const secrets = await Promise.all(
      [red, blue].map(({ namespace }) => cluster.kube.list(SECRET, { namespace })),
    );
    return [
      (await Promise.all(all().map((each) => each.status()))).map(ids),
      secrets.flat().map(({ metadata }) => [metadata.name, metadata.resourceVersion]),
    ];
  }

  beforeAll(async () => {
    [red, blue] = await Promise.all([Tenant.team('red'), Tenant.team('blue')]);
    await Promise.all([servers.start(database, zitadel), worker.startReleased()]);
    other = await new Proxy(servers.env.ZITADEL_URL!).start();
    await cluster.putSecret(
      { ...keySecret, name: 'other' },
      { 'other.json': readFileSync(servers.env.ZITADEL_KEY_FILE!, 'utf8') },
    );

    const [name, orgId, userEmail] = [
      unique('shop'),
      await api.handMadeOrg(),
      `${unique('claimed')}@example.com`,
    ];
    const undeclared = await api.handMadeProject(orgId, ['a']);
    found = await api.handMadeProject(orgId);
    person = await api.handMadePerson(orgId, `${unique('person')}@example.com`);
    claimant = await api.handMadePerson(orgId, userEmail, { isVerified: false });
    const user = red.machine({ projectRef: name });
    const first = {
      org: thing(kinds.ORGANIZATION, { displayName: name }, name),
      project: thing(kinds.PROJECT, { organizationRef: name, roles: ['a', 'b'] }, name),
      adopted: thing(kinds.PROJECT, { organizationId: orgId }, found.name),
      provider: await red.provider(),
      lockout: thing(kinds.LOCKOUT_POLICY, { maxPasswordAttempts: 6 }),
      app: red.app(name),
      user,
      token: red.token({ userRef: user.name.name }),
      claimed: red.thing(kinds.USER_GRANT, { projectRef: name, userEmail, roleKeys: ['a'] }),
    };
    const second = {
      grant: blue.thing(kinds.USER_GRANT, { projectRef: name, userId: person, roleKeys: ['a'] }),
      undeclared: blue.thing(kinds.USER_GRANT, {
        projectRef: undeclared.name,
        userId: person,
        roleKeys: ['a'],
      }),
    };
    for (const group of [first, second])
      await Promise.all(
        Object.values(group).map(async (each) =>
          cluster.reachesReleased((await each.apply()).kind, each.name),
        ),
      );
    things = { ...first, ...second };
    paused = await blue
      .thing(kinds.PROJECT_MEMBER, { projectRef: name, userId: person, roles: ['PROJECT_OWNER'] })
      .apply();
    await cluster.reachesReleased(paused.kind, paused.name);
    await paused.with({ 'authloom.io/paused': 'true' }).apply();
    await cluster.reachesReleased(paused.kind, paused.name, 'Paused');
    late = await red.app(`${name}-late`).apply();
    await cluster.reachesReleased(late.kind, late.name, 'Waiting');
    before = await idsAndSecrets();
  });

  afterAll(async () => {
    other?.stop();
    await servers.close();
    for (const { namespace: name } of [red, blue]) await cluster.kube.delete(NAMESPACE, { name });
  });

  test('is not made anew when the first start after the upgrade points at another Zitadel', async () => {
    await worker.upgrade(elsewhere());
    await Promise.all(all().map((each) => each.is('Waiting', 'OtherInstance')));
    await cluster.reconcile(things.lockout!.kind, things.lockout!.name, 'Waiting');
    expect([other.writes(), await idsAndSecrets()]).toEqual([[], before]);
  });

  test('goes on in its own Zitadel, with the same IDs and Secrets and nothing written', async () => {
    proxy.calls = [];
    await worker.restart();
    const instanceId = (await api.admin.getMyInstance({})).instance!.id;
    expect(await Promise.all(all().map((each) => each.ready()))).toMatchObject(
      all().map(() => ({ instanceId })),
    );
    expect([proxy.writes(), await idsAndSecrets()]).toEqual([[], before]);
    expect(await api.tokenWorks((await things.token!.secret()).token)).toBe(true);
    expect(Object.values(await worker.sweep()).filter(({ drifted }: any) => drifted > 0)).toEqual([]);

    await thing(kinds.PROJECT, {}, late.spec.project).apply();
    await late.ready();
    await late.remove();
    await cluster.kube.delete(SECRET, late.secretName());
  });

  test("includes a second namespace's grant, until the project's owner says who may", async () => {
    const project = await things.project!.status();
    expect(project.firstNamespace).toBe(red.namespace);
    await things.grant!.sync({ roleKeys: ['a', 'b'] });
    await api.soon(() => api.grantedRoles(project, person), ['a', 'b']);
    const another = blue.machine({ projectRef: things.project!.name.name });
    await (await another.apply()).is('Stalled', 'NamespaceNotAllowed');
    await another.remove();

    const renamed = await blue.thing(kinds.USER_GRANT, things.grant!.spec).apply();
    await renamed.is('Stalled', 'NamespaceNotAllowed');
    const { grantId } = await things.grant!.status();
    await things.grant!.remove();
    expect((await renamed.ready()).grantId).toBe(grantId);

    const access = async () => [
      await api.grantedRoles(project, person),
      await api.memberRoles(project, person),
    ];
    await cluster.reaches(paused.kind, paused.name, 'Paused');
    expect(await access()).toEqual([['a', 'b'], ['PROJECT_OWNER']]);
    await things.project!.with({ 'authloom.io/allowed-namespaces': red.namespace }).sync();
    await api.soon(access, [undefined, undefined]);
  });

  test('a role on an address that is not verified stays, is pointed out, and passes to whoever verifies it', async () => {
    const [{ claimed }, project] = [things, await things.project!.status()];
    expect(conditionOf({ status: await claimed!.status() }, 'EmailUnverified')!.message).toContain(claimant);
    const holder = await api.handMadePerson(found.orgId, claimed!.spec.userEmail);
    await claimed!.reconcile();
    await api.soon(
      () => Promise.all([claimant, holder].map((id) => api.grantedRoles(project, id))),
      [undefined, ['a']],
    );
  });

  test('a project that it had adopted outlives its resource', async () => {
    await things.adopted!.remove();
    expect(await things.adopted!.leftBehind()).toContain(found.name);
    await api.projects.getProject(found);
  });

  test('stays bound to its instance, and moves only when told to', async () => {
    const { org, project, app, user, token } = things;
    const { instanceId } = await app!.status();
    const secret = await token!.secret();
    await worker.restart(elsewhere());
    await cluster.kube.delete(SECRET, app!.secretName());
    const [, there] = /authloom.io\/bind-to=(\d+)/.exec(await app!.is('Waiting', 'OtherInstance'))!;
    expect(await plan(...elsewhere())).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`instance ${instanceId}`),
    });
    await things.provider!.startDeleting();
    await things.provider!.is('Waiting', 'OtherInstance');
    expect([other.writes(), await token!.secret()]).toEqual([[], secret]);

    await Promise.all(
      [org, project, app, user, token].map((each) => each!.with({ 'authloom.io/bind-to': there }).sync()),
    );
    const { userId } = await user!.status();
    await api.soon(
      async () => whoIs({ url: servers.env.ZITADEL_URL!, token: (await token!.secret()).token }),
      userId,
    );
    expect(await api.tokenWorks(secret.token)).toBe(true);
  });
}
