import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { ApplicationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/application/v2/application_service.js';
import { describe, expect, test } from '@jest/globals';
import * as kinds from '../../../../../src/api/zitadel/kinds.ts';
import { sandbox } from '../../../../support/sandbox.ts';
import { zitadelClient } from '../../../../support/zitadel.ts';
import * as api from '../../api.ts';
import { cluster, thing } from '../../harness.ts';
import { refusal } from '../../proxy.ts';
import { proxy, trusted } from '../shared.ts';
import {
  ALLOWED,
  PAUSED,
  POLICY,
  red,
  blue,
  orgId,
  declared,
  grant,
  newUser,
  applyAll,
  secretWorks,
  signedInAs,
} from './setup.ts';

export function sharing() {
  describe("a project is its first namespace's", () => {
    test.concurrent(
      "another team may add an app, but gets no access and cannot regenerate the first's client secret",
      async () => {
        const project = await declared();
        const projectRef = project.name;
        const [web, intruder] = [red.app(projectRef), blue.machine()];
        const [{ appId }, { userId }] = await Promise.all([web.sync(), intruder.sync()]);
        await blue.app(projectRef).sync();
        expect((await project.resource.status()).firstNamespace).toBe(red.namespace);

        const attempts = await applyAll([
          grant(blue, projectRef, userId),
          blue.thing(kinds.PROJECT_MEMBER, {
            projectRef: project.projectId,
            userId,
            roles: ['PROJECT_OWNER'],
          }),
          blue.thing(kinds.PROJECT_GRANT, { projectRef, grantedOrgId: await api.handMadeOrg() }),
        ]);
        attempts.push(await intruder.apply({ projectRef }));
        for (const attempt of attempts)
          expect(await attempt.is('Stalled', 'NamespaceNotAllowed')).toContain(
            `${projectRef} ${ALLOWED}=${blue.namespace},${red.namespace}`,
          );

        const asIntruder = zitadelClient(ApplicationServiceDefinition, await signedInAs(intruder, orgId));
        await expect(
          asIntruder.generateClientSecret({ applicationId: appId, projectId: project.projectId }),
        ).rejects.toMatchObject({ message: expect.stringMatching(/AUTH/) });
        expect(await secretWorks(web)).toBe(true);
        expect(proxy.writes(project.projectId).filter((call) => /Grant|Member/.test(call))).toEqual([]);
      },
    );

    test.concurrent('of two that come at once, one is served', async () => {
      const project = await declared();
      const users = await Promise.all([newUser(), newUser()]);
      const grants = await applyAll([red, blue].map((team, at) => grant(team, project.name, users[at]!)));
      await api.soon(async () => Boolean((await project.resource.status()).firstNamespace), true);
      const first = Number((await project.resource.status()).firstNamespace === blue.namespace);
      await Promise.all([grants[first]!.ready(), grants[1 - first]!.is('Stalled', 'NamespaceNotAllowed')]);
      await api.soon(() => api.grantedRoles(project, users[first]!), ['a']);
      expect(proxy.writes(users[1 - first])).toEqual([]);
    });

    test.concurrent(
      "the refusal's command lets another in, and taking it off the list ends its access",
      async () => {
        const project = await declared();
        const [ours, theirs, partner] = await Promise.all([newUser(), newUser(), api.handMadeOrg()]);
        await grant(red, project.name, ours).sync();
        const projectRef = project.name;
        const [owner, role] = [blue.machine({ projectRef }), grant(blue, projectRef, theirs)];
        const others = [
          blue.thing(kinds.PROJECT_MEMBER, { projectRef, userId: theirs, roles: ['PROJECT_OWNER_VIEWER'] }),
          blue.thing(kinds.PROJECT_GRANT, { projectRef, grantedOrgId: partner }),
        ];
        const all = await applyAll([owner, role, ...others]);
        const message = await role.is('Stalled', 'NamespaceNotAllowed');
        await sandbox.kubectl(message.split('kubectl ')[1]!.split(' '));
        await Promise.all(all.map((each) => each.ready()));
        const asOwner = zitadelClient(ManagementServiceDefinition, await signedInAs(owner, orgId));
        const access = async () => [
          await asOwner.listApps(project).then(
            () => 'owner',
            () => 'refused',
          ),
          await api.grantedRoles(project, theirs),
          await api.memberRoles(project, theirs),
          (await api.management(orgId).listProjectGrants(project)).result.length,
          await api.grantedRoles(project, ours),
        ];
        await api.soon(access, ['owner', ['a'], ['PROJECT_OWNER_VIEWER'], 1, ['a']]);

        // Neither a pause nor a spec that leads nowhere keeps anything.
        await others[0]!.with({ [PAUSED]: 'true' }).apply();
        await cluster.reaches(others[0]!.kind, others[0]!.name, 'Paused');
        await (await role.apply({ projectRef: 'nowhere' })).is('Waiting', 'ProjectMissing');
        await cluster.annotate(kinds.PROJECT, { name: projectRef }, { [ALLOWED]: red.namespace });
        await api.soon(access, ['refused', undefined, undefined, 0, ['a']]);
        await owner.is('Stalled', 'NamespaceNotAllowed');
        expect(await api.machineKeyWorks((await owner.secret())['key.json'])).toBe(true);
        await others[0]!.resume();
        await Promise.all(all.map((each) => each.remove()));
      },
    );

    test.concurrent(
      "one without a resource takes apps from all and grants from trusted namespaces; Zitadel's own takes no app",
      async () => {
        const [project, userId] = [
          await api.handMadeProject((await api.admin.getDefaultOrg({})).org!.id, ['a']),
          await newUser(),
        ];
        const refused = await applyAll([
          grant(red, project.name, userId),
          red.machine({ projectRef: project.name }),
          red.app('ZITADEL'),
        ]);
        await Promise.all(refused.map((each) => each.is('Waiting', 'NotTrusted')));
        expect([
          await api.grantedRoles(project, userId),
          await refused[1]!.secret(),
          await refused[2]!.secret(),
        ]).toEqual([undefined, undefined, undefined]);
        await Promise.all([red.app(project.name).sync(), grant(trusted, project.name, userId).sync()]);
        await api.soon(() => api.grantedRoles(project, userId), ['a']);
      },
    );
  });

  describe('a namespace that is taken off the list', () => {
    async function shared() {
      const [project, userId] = await Promise.all([declared(), newUser()]);
      await project.resource.with({ [ALLOWED]: '*' }).sync();
      const exclude = () => project.resource.with({ [ALLOWED]: red.namespace }).apply();
      return { project, userId, exclude, roles: () => api.grantedRoles(project, userId) };
    }

    test.concurrent('loses a grant whose reply was lost', async () => {
      const { project, userId, exclude, roles } = await shared();
      const role = grant(blue, project.name, userId);
      const pauseFirst = async (pass: () => Promise<unknown>) => {
        await pass();
        await cluster.annotate(role.kind, role.name, { [PAUSED]: 'true' });
        await role.apply({ projectRef: 'nowhere' });
        return refusal(14, 'The reply was lost');
      };
      proxy.inject(/AddUserGrant/, userId, pauseFirst, 1);
      await role.apply();
      await cluster.reaches(role.kind, role.name, 'Paused');
      await api.soon(roles, ['a']);
      await exclude();
      await api.soon(roles, undefined);
    });

    test.concurrent('cannot keep a grant by passing it to a new name', async () => {
      const { project, userId, exclude, roles } = await shared();
      const [role, successor] = [grant(blue, project.name, userId), grant(blue, project.name, userId)];
      await role.sync();
      await api.soon(roles, ['a']);
      await (await successor.apply()).is('Waiting', 'Conflict');
      await role.with({ [PAUSED]: 'true' }).apply();
      await role.startDeleting();
      await exclude();
      await api.soon(roles, undefined);
    });

    test.concurrent('goes on to the project that its spec names by then', async () => {
      const { project, userId, exclude, roles } = await shared();
      const [role, next] = [grant(blue, project.name, userId), thing(kinds.PROJECT, { roles: ['a'] })];
      await role.sync();
      await api.soon(roles, ['a']);
      await (await role.apply({ projectRef: next.name.name })).is('Waiting', 'ProjectMissing');
      await exclude();
      await api.soon(async () => [await roles(), (await role.status()).grantId], [undefined, undefined]);
      const other = await next.sync();
      await api.soon(() => api.grantedRoles(other, userId), ['a']);
    });
  });

  test.concurrent(
    "a Project that is declared again stays its team's, although another's app is older",
    async () => {
      const [found, userId] = await Promise.all([api.handMadeProject(orgId, ['a']), newUser()]);
      const project = thing(kinds.PROJECT, { organizationId: orgId }, found.name);
      await project.sync();
      const [first, role] = [red.app(found.name), grant(red, found.name, userId)];
      await first.sync();
      await blue.app(found.name).sync();
      const [{ grantId }] = await Promise.all([role.sync(), first.remove()]);
      await project.remove();
      await role.is('Waiting', 'NotTrusted');
      await project.sync();
      expect((await role.ready()).grantId).toBe(grantId);
      await (await blue.machine({ projectRef: found.name }).apply()).is('Stalled', 'NamespaceNotAllowed');
    },
  );

  describe("another organization's project of the same name", () => {
    test.concurrent('gets nothing from children that come before their Project, or outlive it', async () => {
      const strangers = await api.handMadeOrg();
      const namesake = await api.handMadeProject(strangers);
      const { name } = namesake;
      const children = await applyAll([trusted.app(name), trusted.machine({ projectRef: name })]);
      await Promise.all(children.map((each) => each.is('Waiting', 'ProjectMissing')));

      const resource = thing(kinds.PROJECT, {}, name).with({ [POLICY]: 'delete' });
      const project = await resource.sync();
      const [app, user] = await Promise.all(children.map((each) => each.ready()));
      expect([app.projectId, user.ownedProjectId]).toEqual([project.projectId, project.projectId]);

      await resource.remove();
      await thing(kinds.PROJECT, { organizationId: strangers }, name).sync();
      for (const child of children) {
        await cluster.reconcile(child.kind, child.name, 'Waiting');
        expect(await child.is('Waiting', 'ProjectMissing')).toContain(
          `authloom.io/bind-to=${namesake.projectId}`,
        );
      }
      expect(proxy.writes(namesake.projectId)).toEqual([]);

      await children[0]!.with({ 'authloom.io/bind-to': namesake.projectId }).sync();
      await api.soon(async () => (await api.appsIn(namesake)).length, 1);
    });

    test.concurrent('is not taken over when the one that was made is deleted by hand', async () => {
      const project = await declared();
      await api.projects.deleteProject(project);
      const namesake = await api.handMadeProject(orgId, [], project.name);
      await cluster.reconcile(kinds.PROJECT, project.resource.name, 'Waiting');
      expect(await api.rolesIn(namesake)).toEqual([]);
    });
  });
}
