import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import { DEPLOYMENT } from '../../src/api/builtin.ts';
import { TRUSTED_DOMAIN } from '../../src/api/provider/kinds.ts';
import { conditionOf } from '../../src/api/resource.ts';
import { INSTANCE_HOST } from '../../src/clients/zitadel/endpoint.ts';
import { Zitadel } from '../../src/clients/zitadel/zitadel.ts';
import type { Sandbox } from '../sandbox.ts';
import { until } from '../wait.ts';
import type { Scene } from './scene.ts';

const STACK = { namespace: 'platform', name: 'identity' };
const DOMAIN = { namespace: 'preview', name: 'browser' };
const RECIPIENT = 'new-user@example.com';

/** Logs in as a consumer would: with the PAT that the store holds. */
async function zitadelOf(sandbox: Sandbox, { spec, status }: AuthStack): Promise<Zitadel> {
  const { awsSecretsManagerPath: path = '', accessTokenProperty: property = '' } =
    status?.providerConfig ?? {};
  const token = (await sandbox.store.read(path))?.[property]?.trim() ?? '';
  const deployment = await sandbox.kube.get(DEPLOYMENT, { namespace: 'zitadel', name: 'identity-zitadel' });
  const url = deployment?.metadata.annotations?.['sandbox.authloom.io/url'] ?? '';
  return new Zitadel({ url, headers: { [INSTANCE_HOST]: spec.domain } }, { type: 'token', token }, path);
}

export const authstackScene: Scene = {
  title: 'An AuthStack becomes an observed Zitadel that sends mail',
  async play({ sandbox, say, proved, applyExample, follow, showHistory }) {
    await applyExample('authstack');
    const stack = await follow(AUTH_STACK, STACK, async () => {
      const found = await sandbox.kube.get<AuthStack>(AUTH_STACK, STACK);
      return conditionOf(found, 'Ready')?.status === 'True' && found;
    });

    const zitadel = await zitadelOf(sandbox, stack);
    const instances = zitadel.service(InstanceServiceDefinition);
    const id = (await instances.getInstance({})).instance?.id;
    if (!id || id !== stack.status?.instanceId)
      throw new Error(`Zitadel is instance ${id}, but status says ${stack.status?.instanceId}.`);
    proved(`The pushed PAT logs in, and Zitadel confirms the published instance ID ${id}.`);

    await follow(TRUSTED_DOMAIN, DOMAIN, async () =>
      (await instances.listTrustedDomains({ instanceId: id })).trustedDomain.some(
        ({ domain }) => domain === 'preview.example.com',
      ),
    );
    proved('Zitadel trusts preview.example.com, which another namespace asked for.');

    say(`Registering ${RECIPIENT} in Zitadel.`);
    const user = { profile: { givenName: 'New', familyName: 'User' }, email: { email: RECIPIENT } };
    await zitadel.service(UserServiceDefinition).addHumanUser(user);
    const mail = await until(
      'the verification mail',
      async () => (await sandbox.mail.messages({ to: RECIPIENT }))[0],
    );
    proved(`Its mail "${mail.Subject}" arrived from ${mail.From.Address}. Inbox: ${sandbox.env.MAILPIT_URL}`);
    zitadel.close();
    showHistory(AUTH_STACK, STACK, 'installAuthStack');
  },
};
