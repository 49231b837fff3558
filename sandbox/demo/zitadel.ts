import { SECRET, type Secret } from '../../src/api/builtin.ts';
import type { Kind } from '../../src/api/kind.ts';
import { conditionOf, manifest } from '../../src/api/resource.ts';
import * as kinds from '../../src/api/zitadel/kinds.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { request } from '../../src/clients/zitadel/endpoint.ts';
import { TokenSource } from '../../src/clients/zitadel/tokens.ts';
import { until } from '../wait.ts';
import type { Scene } from './scene.ts';

const namespace = 'acme';

const TENANT: [Kind, string][] = [
  [kinds.ORGANIZATION, 'acme'],
  [kinds.PROJECT, 'storefront'],
  [kinds.OIDC_APP, 'web'],
  [kinds.MACHINE_USER, 'deployer'],
  [kinds.PERSONAL_ACCESS_TOKEN, 'deployer'],
  [kinds.APPLICATION_KEY, 'orders'],
  [kinds.USER_GRANT, 'deployer-orders'],
  [kinds.PROJECT_MEMBER, 'deployer-views'],
  [kinds.PROJECT_GRANT, 'courier-reads-orders'],
  [kinds.PASSWORD_COMPLEXITY_POLICY, 'acme'],
  [kinds.LOCKOUT_POLICY, 'acme'],
  [kinds.IDENTITY_PROVIDER, 'github'],
  [kinds.LOGIN_POLICY, 'default'],
];

export const zitadelScene: Scene = {
  title: 'A whole tenant from one folder, in any order and with no ID copied by hand',
  async play({ sandbox, say, proved, applyExample, follow, showHistory }) {
    const endpoint = { url: sandbox.env.ZITADEL_URL ?? '' };
    const valueIn = async (name: string, key: string): Promise<string> =>
      secretValue(await sandbox.kube.get<Secret>(SECRET, { name, namespace }), key) ?? '';
    const accepts = async (token: string): Promise<boolean> =>
      (await request(endpoint, '/oidc/v1/userinfo', { headers: { authorization: `Bearer ${token}` } }))
        .status === 200;

    await applyExample('zitadel');
    for (const [kind, name] of TENANT) {
      const object = { name, namespace: kind.namespaced ? namespace : undefined };
      await follow(
        kind,
        object,
        async () => conditionOf(await sandbox.kube.get(kind, object), 'Ready')?.status === 'True',
      );
    }

    const basic = btoa(
      `${await valueIn('web-oidc', 'client_id')}:${await valueIn('web-oidc', 'client_secret')}`,
    );
    const introspection = { form: { token: 'any' }, headers: { authorization: `Basic ${basic}` } };
    await until(
      'Zitadel to accept the client secret',
      async () => (await request(endpoint, '/oauth/v2/introspect', introspection)).status === 200,
    );
    proved(`The client secret in Secret ${namespace}/web-oidc authenticates the app.`);

    const keyFile = await valueIn('deployer-key', 'key.json');
    const tokens = new TokenSource(endpoint, { type: 'jwtProfile', keyFile }, 'deployer-key');
    await until('Zitadel to accept the machine key', () => tokens.token().then(accepts, () => false));
    proved(`The key in Secret ${namespace}/deployer-key gets an access token.`);

    say('Another namespace asks for a machine user that owns the project.');
    const stranger = { name: 'stranger', namespace: 'default' };
    const spec = {
      username: 'stranger',
      name: 'Stranger',
      projectRef: 'storefront',
      keySecretRef: { name: 'stranger' },
    };
    await sandbox.kube.create(kinds.MACHINE_USER, manifest(kinds.MACHINE_USER, stranger, { spec }));
    await follow(
      kinds.MACHINE_USER,
      stranger,
      async () =>
        conditionOf(await sandbox.kube.get(kinds.MACHINE_USER, stranger), 'Ready')?.reason ===
        'NamespaceNotAllowed',
    );
    if (await sandbox.kube.get(SECRET, stranger)) throw new Error('Another namespace got a key.');
    await sandbox.kube.delete(kinds.MACHINE_USER, stranger);
    proved(`It gets no key: the project is for ${namespace}, until an annotation lets others in.`);

    const first = await valueIn('deployer-token', 'token');
    await until('Zitadel to accept the token', () => accepts(first));
    say(
      `The personal access token works. Deleting its Secret, ${namespace}/deployer-token, as after a leak.`,
    );
    await sandbox.kube.delete(SECRET, { name: 'deployer-token', namespace });
    const token = { name: 'deployer', namespace };
    await follow(kinds.PERSONAL_ACCESS_TOKEN, token, async () => {
      const second = await valueIn('deployer-token', 'token');
      return second !== '' && (await accepts(second)) && !(await accepts(first));
    });
    proved('The Secret is back with a token that works, and Zitadel refuses the old one.');
    showHistory(kinds.PERSONAL_ACCESS_TOKEN, token);
  },
};
