// What a person sees in a site's Zitadel, and how clients use its credentials. None of it is the product's code.
import { readFileSync } from 'node:fs';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ApplicationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/application/v2/application_service.js';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { OrganizationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/org/v2/org_service.js';
import { ProjectServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/project/v2/project_service.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import type { Sandbox } from '../../../sandbox/index.ts';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import {
  signAssertion,
  tokenFromKey,
  whoIs,
  zitadelClient,
  zitadelFetch,
  type ZitadelAccess,
} from '../../support/zitadel.ts';

const ACTIVE = 1;

export const accessTo = ({ env }: Sandbox): ZitadelAccess => ({
  url: env.ZITADEL_URL!,
  token: readFileSync(env.ZITADEL_PAT_FILE!, 'utf8').trim(),
});

export function zitadelAt(access: ZitadelAccess) {
  const anonymous = { ...access, token: undefined };
  const admin = zitadelClient(AdminServiceDefinition, access);
  const users = zitadelClient(UserServiceDefinition, access);
  const instances = zitadelClient(InstanceServiceDefinition, access);
  const instanceId = async () => (await instances.getInstance({})).instance!.id;
  const tokenWorks = async (token: string) => (await whoIs({ ...anonymous, token })) !== undefined;

  async function introspects(form: Record<string, string>, headers = {}) {
    const body = new URLSearchParams({ token: 'x', ...form });
    const response = await zitadelFetch(anonymous, '/oauth/v2/introspect', { method: 'POST', body, headers });
    await response.text();
    return response.ok;
  }

  return {
    admin,
    users,
    instances,
    instanceId,
    apps: zitadelClient(ApplicationServiceDefinition, access),
    organizations: zitadelClient(OrganizationServiceDefinition, access),
    projects: zitadelClient(ProjectServiceDefinition, access),
    management: (orgId?: string) => zitadelClient(ManagementServiceDefinition, { ...access, orgId }),

    tokenWorks,
    machineKeyWorks: (keyFile: string) => tokenFromKey(anonymous, keyFile).then(tokenWorks, () => false),
    clientSecretWorks: ({ client_id: id, client_secret: secret }: any) =>
      introspects({}, { authorization: `Basic ${btoa(`${id}:${secret}`)}` }),
    async appKeyWorks(keyFile: string) {
      const { clientId: user, key, keyId } = JSON.parse(keyFile);
      return introspects({
        client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
        client_assertion: await signAssertion({ user, key, keyId, audience: access.url }),
      });
    },

    trustedDomains: async () =>
      (await instances.listTrustedDomains({ instanceId: await instanceId() })).trustedDomain
        .map(({ domain }) => domain)
        .sort(),
    smtpProviders: async () =>
      (await admin.listSMTPConfigs({})).result.map(({ id, senderName, state }) => ({
        id,
        senderName,
        active: state === ACTIVE,
      })),
    /** Has Zitadel send a verification mail, and gives its sender once it has arrived. */
    async mailSender({ mail }: Sandbox) {
      const email = `${unique('reader')}@example.com`;
      await users.addHumanUser({ profile: { givenName: 'A', familyName: 'Reader' }, email: { email } });
      return eventually(async () => (await mail.messages({ to: email }))[0]!.From.Name, 15_000);
    },
  };
}
