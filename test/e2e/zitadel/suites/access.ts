import { beforeAll, describe, expect, test } from '@jest/globals';
import { SECRET } from '../../../../src/api/builtin.ts';
import * as kinds from '../../../../src/api/zitadel/kinds.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import { textsIn } from '../../../support/worker.ts';
import * as api from '../api.ts';
import { cluster, openProject, thing, type Thing } from '../harness.ts';
import { proxy, suite, tenant, worker } from './shared.ts';

suite('access', () => {
  let orgId: string;
  let project: any;

  beforeAll(async () => {
    orgId = await api.handMadeOrg();
    project = await openProject(orgId, ['admin', 'reader']);
  });

  const newUser = async () => (await api.handMadeMachine()).userId;
  const newAddress = () => `${unique('person')}@example.com`;
  const syncAll = (things: Thing[]) => Promise.all(things.map((each) => each.sync()));
  const grantedTo = async (id: string) =>
    (await api.management(orgId).listProjectGrants(project)).result.find((one) => one.grantedOrgId === id)
      ?.grantedRoleKeys;

  const FOR_USERS = [
    {
      kind: kinds.USER_GRANT,
      field: 'roleKeys',
      admin: 'admin',
      rolesOf: (id: string) => api.grantedRoles(project, id),
    },
    {
      kind: kinds.PROJECT_MEMBER,
      field: 'roles',
      admin: 'PROJECT_OWNER',
      rolesOf: (id: string) => api.memberRoles(project, id),
    },
  ].map((one) => ({ ...one, idField: 'userId', refField: 'userRef', newHolder: newUser }));
  const ALL = [
    ...FOR_USERS,
    {
      ...{ kind: kinds.PROJECT_GRANT, field: 'roleKeys', admin: 'admin', rolesOf: grantedTo },
      ...{ idField: 'grantedOrgId', refField: 'grantedOrgRef', newHolder: () => api.handMadeOrg() },
    },
  ];

  /** A resource that has made its holder an admin. */
  async function given(
    { kind, field, admin, rolesOf, idField, newHolder }: (typeof ALL)[number],
    spec?: object,
    id?: string,
  ) {
    const holder = id ?? (await newHolder());
    const subject = tenant.thing(kind, {
      projectRef: project.name,
      [field]: [admin],
      ...(spec ?? { [idField]: holder }),
    });
    await subject.sync();
    await api.soon(() => rolesOf(holder), [admin]);
    return { subject, holder, hasLostIt: () => api.soon(async () => (await rolesOf(holder)) ?? [], []) };
  }

  describe('a former holder loses access', () => {
    test.concurrent.each(FOR_USERS)(
      'when a $kind.kind is handed to someone who has yet to sign up, and when that address changes',
      async (row) => {
        const { subject, hasLostIt } = await given(row);
        const userEmail = newAddress();
        await (await subject.apply({ userId: undefined, userEmail })).is('Waiting', 'UserPending');
        await hasLostIt();

        const userId = await api.handMadePerson(orgId, userEmail);
        await subject.reconcile();
        await api.soon(() => row.rolesOf(userId), [row.admin]);
        await api.users.setEmail({ userId, email: newAddress(), isVerified: true });
        await eventually(async () => {
          await cluster.reconcile(subject.kind, subject.name, 'Waiting');
          expect(await row.rolesOf(userId)).toBeUndefined();
        });
        const told = [
          await worker.histories(worker.idOf(subject.kind, subject.name)),
          await cluster.events(subject.name),
          await subject.status(),
        ];
        expect(textsIn(told).join()).not.toContain(userEmail);
      },
    );

    test.concurrent.each(ALL)('when two of the kind $kind.kind swap holders', async (row) => {
      const [one, other] = await Promise.all([given(row), given(row)]);
      const lesser = row.kind === kinds.PROJECT_MEMBER ? 'PROJECT_OWNER_VIEWER' : 'reader';
      await other.subject.sync({ [row.field]: [lesser] });
      await Promise.all([
        one.subject.sync({ [row.idField]: other.holder }),
        other.subject.sync({ [row.idField]: one.holder }),
      ]);
      await api.soon(() => Promise.all([one.holder, other.holder].map(row.rolesOf)), [[lesser], [row.admin]]);
    });

    test.concurrent.each(ALL)(
      'when the new role of a $kind.kind is missing, and when its new holder or project is, or cannot be',
      async (row) => {
        const { subject, holder, hasLostIt } = await given(row);
        const spec = subject.spec;
        const edits = [
          { [row.field]: ['NO_SUCH_ROLE'] },
          { [row.idField]: undefined, [row.refField]: 'nobody' },
          { projectRef: 'nowhere' },
          { [row.idField]: undefined, [row.refField]: 'x/'.repeat(50_000) },
        ];
        for (const edit of edits) {
          subject.spec = spec;
          await subject.sync();
          await api.soon(() => row.rolesOf(holder), [row.admin]);
          await subject.apply(edit);
          await hasLostIt();
        }
      },
    );

    test.concurrent('while edits keep overtaking every pass', async () => {
      const home = await openProject(orgId, ['admin']);
      const [userId, next] = await Promise.all([newUser(), newUser()]);
      const grant = tenant.thing(kinds.USER_GRANT, { projectRef: home.name, userId, roleKeys: ['admin'] });
      await grant.sync();
      await api.soon(() => api.grantedRoles(home, userId), ['admin']);
      const stop = proxy.inject(/GetUserGrantByID/, userId, async (pass) => {
        await cluster.kube.patch(grant.kind, grant.name, { spec: { roleKeys: [unique('role')] } });
        return pass();
      });
      await grant.apply({ userId: next });
      await api.soon(() => api.grantedRoles(home, userId), undefined).finally(stop);
    });

    test.concurrent(
      'when a MachineUser with an invalid field leaves its project and loses its Secret',
      async () => {
        const user = tenant.machine({ projectRef: project.name });
        const { userId } = await user.sync();
        const [name, keyFile] = [user.secretName(), (await user.secret())['key.json']];
        const access = async () => [
          await api.memberRoles(project, userId),
          await api.machineKeyWorks(keyFile),
        ];
        await api.soon(access, [['PROJECT_OWNER'], true]);
        await user.apply({ projectRef: undefined, keySecretRef: { name: 'Not_A_Name' } });
        await user.is('Stalled', 'InvalidSpec');
        await api.soon(access, [undefined, true]);
        await cluster.kube.delete(SECRET, name);
        await api.soon(access, [undefined, false]);
      },
    );

    test.concurrent("when its key's Secret is deleted after its Project", async () => {
      const declared = thing(kinds.PROJECT, { organizationId: orgId }).with({
        'authloom.io/deletion-policy': 'delete',
      });
      const user = tenant.machine({ projectRef: declared.name.name });
      await syncAll([declared, user]);
      const keyFile = (await user.secret())['key.json'];
      await api.soon(() => api.machineKeyWorks(keyFile), true);
      await declared.remove();
      await user.is('Waiting', 'ProjectMissing');
      await cluster.kube.delete(SECRET, user.secretName());
      await api.soon(() => api.machineKeyWorks(keyFile), false);
      await api.soon(async () => api.machineKeyWorks((await user.secret())['key.json']), true);
    });

    test.concurrent(
      'when a token or an app key is handed to nobody, or leaves a Secret that cannot be made again',
      async () => {
        const [user, app] = [tenant.machine(), tenant.app(project.name, { authMethod: 'private_key_jwt' })];
        await syncAll([user, app]);
        const tokens = [0, 1].map(() => tenant.token({ userRef: user.name.name }));
        const keys = [0, 1].map(() => tenant.appKey({ projectRef: project.name, appRef: app.name.name }));
        await syncAll([...tokens, ...keys]);
        const secrets = await Promise.all([...tokens, ...keys].map((each) => each.secret()));
        const work = () =>
          Promise.all(
            secrets.map((one) => (one.token ? api.tokenWorks(one.token) : api.appKeyWorks(one['key.json']))),
          );
        await api.soon(work, [true, true, true, true]);

        await Promise.all([tokens[0]!.apply({ userRef: 'nobody' }), keys[0]!.apply({ appRef: 'nothing' })]);
        for (const each of [tokens[1]!, keys[1]!])
          await (await each.apply({ expirationDays: 9_999_999 })).is('Stalled', 'InvalidSpec');
        await api.soon(work, [false, true, false, true]);
        for (const each of [tokens[1]!, keys[1]!]) await cluster.kube.delete(SECRET, each.secretName());
        await api.soon(work, [false, false, false, false]);
      },
    );

    test.concurrent('but not while the MachineUser that it names is away', async () => {
      const user = tenant.machine().with({ 'authloom.io/deletion-policy': 'orphan' });
      const { userId } = await user.sync();
      const grant = tenant.thing(kinds.USER_GRANT, {
        projectRef: project.name,
        userRef: user.name.name,
        roleKeys: ['admin'],
      });
      const users = [grant, tenant.token({ userRef: user.name.name })];
      const before = await syncAll(users);
      await user.remove();
      await Promise.all(users.map((each) => each.is('Waiting', 'MachineUserMissing')));
      await user.sync();
      const after = await Promise.all(users.map((each) => each.ready()));
      expect([after[0].grantId, after[1].tokenId]).toEqual([before[0].grantId, before[1].tokenId]);
      expect(proxy.writes(userId).filter((call) => call.startsWith('Remove'))).toEqual([]);
    });
  });

  describe('two resources swap', () => {
    async function swap(pair: Thing[], field: string) {
      const [one, other] = pair.map(({ spec }) => spec[field]);
      return Promise.all([pair[0]!.sync({ [field]: other }), pair[1]!.sync({ [field]: one })]);
    }

    test.concurrent('usernames and Secret names, and keep their users and keys', async () => {
      const pair = [tenant.machine(), tenant.machine()];
      const before = await syncAll(pair);
      const secrets = await Promise.all(pair.map((each) => each.secret()));
      await swap(pair, 'username');
      await swap(pair, 'keySecretRef');
      for (const [at, each] of pair.entries()) {
        expect((await api.users.getUserByID(before[at])).user!.username).toBe(each.spec.username);
        await api.soon(() => each.secret(), secrets[at]);
        expect(await api.machineKeyWorks(secrets[at]['key.json'])).toBe(true);
      }
    });

    test.concurrent("apps' Secret names, and keep their client secrets", async () => {
      const pair = [tenant.app(project.name), tenant.app(project.name)];
      await syncAll(pair);
      const secrets = await Promise.all(pair.map((each) => each.secret()));
      await swap(pair, 'secretRef');
      await api.soon(() => Promise.all(pair.map((each) => each.secret())), secrets);
    });

    test.concurrent('display names, while a name that is in use is refused', async () => {
      const pair = [0, 1].map(() => thing(kinds.ORGANIZATION, { displayName: unique('Name') }));
      const before = await syncAll(pair);
      const names = () =>
        Promise.all(before.map(async ({ orgId: id }) => (await api.admin.getOrgByID({ id })).org!.name));
      const [one, other] = await names();
      await (await pair[0]!.apply({ displayName: other })).is('Waiting', 'Conflict');
      expect(await names()).toEqual([one, other]);
      await Promise.all([pair[1]!.sync({ displayName: one }), pair[0]!.ready()]);
      expect(await names()).toEqual([other, one]);
    });
  });
});
