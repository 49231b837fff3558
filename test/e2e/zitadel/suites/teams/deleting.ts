import { describe, expect, test } from '@jest/globals';
import { SECRET } from '../../../../../src/api/builtin.ts';
import * as kinds from '../../../../../src/api/zitadel/kinds.ts';
import { unique } from '../../../../support/cluster.ts';
import * as api from '../../api.ts';
import { Tenant, cluster, thing } from '../../harness.ts';
import { POLICY, red, blue, open, declared, grant, applyAll, secretWorks } from './setup.ts';

export function deleting() {
  describe('deleting', () => {
    async function tenantOf(team: Tenant) {
      const org = thing(kinds.ORGANIZATION, { displayName: unique('Tenant') });
      await org.apply();
      const project = await declared({ organizationId: undefined, organizationRef: org.name.name });
      const app = team.app(project.name);
      await app.sync();
      return { org, project, app };
    }

    test.concurrent(
      'an organization or a project waits for what it holds and names it, unless told to go ahead',
      async () => {
        const { org, project, app } = await tenantOf(blue);
        const username = unique('person');
        const userId = await api.handMadePerson(project.orgId, 'p@example.com', { username });
        const byHand = await api.handMadeApp(project, 'by-hand');
        await api
          .management(project.orgId)
          .addGoogleProvider({ name: 'their-login', clientId: 'x', clientSecret: 'x' });
        await api.soon(
          async () =>
            (await api.management(project.orgId).listProviders({})).result.some(
              ({ name }) => name === 'their-login',
            ),
          true,
        );
        await Promise.all([org.startDeleting(), project.resource.startDeleting()]);
        const holds = await project.resource.is('Waiting', 'InUse');
        for (const name of [`OIDCApp ${blue.namespace}/${app.name.name}`, 'app by-hand'])
          expect(holds).toContain(name);
        const has = await org.is('Waiting', 'InUse');
        for (const name of [`Project ${project.name}`, `user ${userId}`, 'their-login'])
          expect(has).toContain(name);
        expect(has).not.toContain(username);

        // Meanwhile its apps are still served.
        await cluster.kube.delete(SECRET, app.secretName());
        await api.soon(() => secretWorks(app), true);
        await Promise.all([
          app.remove(),
          api.apps.deleteApplication({ ...byHand, applicationId: byHand.appId }),
        ]);
        await cluster.gone(kinds.PROJECT, project.resource.name);
        await api.users.getUserByID({ userId });
        await cluster.annotate(org.kind, org.name, { [POLICY]: 'delete' });
        await cluster.gone(org.kind, org.name);
        expect(await api.orgExists(project.orgId)).toBe(false);
      },
    );

    test.concurrent.each(['before', 'after'])(
      'an Organization whose new name is applied %s loses nothing',
      async (when) => {
        const { org, project, app } = await tenantOf(red);
        const renamed = thing(kinds.ORGANIZATION, org.spec);
        if (when === 'before') await (await renamed.apply()).is('Waiting', 'Conflict');
        await org.startDeleting();
        if (when === 'after') await org.is('Waiting', 'InUse').then(() => renamed.apply());
        await cluster.gone(org.kind, org.name);
        expect((await renamed.ready()).orgId).toBe(project.orgId);
        expect((await project.resource.sync({ organizationRef: renamed.name.name })).projectId).toBe(
          project.projectId,
        );
        expect(await secretWorks(app)).toBe(true);

        await Promise.all([renamed, project.resource, app].map((each) => each.remove()));
        expect(await api.orgExists(project.orgId)).toBe(false);
      },
    );

    test.concurrent('a MachineUser or a grant under a new name keeps its ID', async () => {
      const user = red.machine();
      const { userId } = await user.sync();
      const role = grant(red, open.name, userId);
      const { grantId } = await role.sync();
      const renamed = await applyAll([user, role].map(({ kind, spec }) => red.thing(kind, spec)));
      await Promise.all([user.remove(), role.remove()]);
      expect(await Promise.all(renamed.map((each) => each.ready()))).toMatchObject([{ userId }, { grantId }]);
      await api.soon(async () => api.machineKeyWorks((await user.secret())['key.json']), true);
      await renamed[0]!.remove();
      await expect(api.users.getUserByID({ userId })).rejects.toMatchObject(api.NOT_FOUND);
    });
  });
}
