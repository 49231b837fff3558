import { afterAll, beforeAll } from '@jest/globals';
import { NAMESPACE } from '../../../../../src/api/builtin.ts';
import * as kinds from '../../../../../src/api/zitadel/kinds.ts';
import { tokenFromKey } from '../../../../support/zitadel.ts';
import * as api from '../../api.ts';
import { Tenant, cluster, openProject, thing, type Thing } from '../../harness.ts';

export const ALLOWED = 'authloom.io/allowed-namespaces';
export const PAUSED = 'authloom.io/paused';
export const POLICY = 'authloom.io/deletion-policy';

export let red: Tenant;
export let blue: Tenant;
export let orgId: string;
export let open: any;

export function useTeams() {
  beforeAll(async () => {
    [red, blue, orgId] = await Promise.all([Tenant.team('red'), Tenant.team('blue'), api.handMadeOrg()]);
    open = await openProject(orgId, ['a', 'b']);
  });
  afterAll(() =>
    Promise.all([red, blue].map(({ namespace: name }) => cluster.kube.delete(NAMESPACE, { name }))),
  );
}

export async function declared(spec: object = {}) {
  const resource = thing(kinds.PROJECT, { organizationId: orgId, roles: ['a', 'b'], ...spec });
  return { resource, name: resource.name.name, ...(await resource.sync()) };
}

export const grant = (team: Tenant, projectRef: string, userId: string, roleKeys = ['a']) =>
  team.thing(kinds.USER_GRANT, { projectRef, userId, roleKeys });
export const newUser = async () => (await api.handMadeMachine()).userId;
export const applyAll = (things: Thing[]) => Promise.all(things.map((each) => each.apply()));

export async function secretWorks(app: Thing) {
  const { client_id: id, client_secret: secret } = await app.secret();
  return api.clientSecretWorks(id, secret);
}

/** The Zitadel that a team reaches with its machine user's key. */
export async function signedInAs(user: Thing, inOrg: string) {
  const keyFile = (await user.secret())['key.json'];
  await api.soon(() => api.machineKeyWorks(keyFile), true);
  return { url: api.access.url, orgId: inOrg, token: await tokenFromKey({ url: api.access.url }, keyFile) };
}
