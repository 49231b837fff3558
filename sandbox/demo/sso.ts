import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { SecondFactorType } from '@zitadel/node/dist/api/generated/zitadel/policy.js';
import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import { DEPLOYMENT, SECRET, type Secret } from '../../src/api/builtin.ts';
import type { ManagedObject } from '../../src/api/provider/managed-kind.ts';
import { kindsWith } from '../../src/api/provider/objects/index.ts';
import { USER_GRANT } from '../../src/api/provider/objects/projects.ts';
import { conditionOf, type KubeObject, type Name } from '../../src/api/resource.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { INSTANCE_HOST, request, type Endpoint } from '../../src/clients/zitadel/endpoint.ts';
import { Zitadel } from '../../src/clients/zitadel/zitadel.ts';
import { projectFile } from '../project.ts';
import type { Sandbox } from '../sandbox.ts';
import { until } from '../wait.ts';
import { Login, type App } from './login.ts';
import type { Scene, Stage } from './scene.ts';

const STACK = { namespace: 'platform', name: 'company' };
const INSTALLED = 'sso-zitadel';
const PERSON = 'ada@example.com';

/** Those whose steps are shown. Between them they wait for all that is proved. */
const SHOWN: [key: string, name: Name][] = [
  ['Oidc.application', { namespace: 'sso', name: 'wiki' }],
  ['Grant.user', { namespace: 'sso', name: 'ada-intranet' }],
  ['Actions.trigger', { namespace: 'sso', name: 'groups' }],
  ['Policy.login', { namespace: 'sso', name: 'acme' }],
  ['Policy.label', { namespace: 'sso', name: 'acme' }],
  ['Oidc.application', { namespace: 'payments', name: 'checkout' }],
];

const isReady = (object?: KubeObject): boolean => conditionOf(object, 'Ready')?.status === 'True';

function check(holds: unknown, otherwise: string): void {
  if (!holds) throw new Error(otherwise);
}

const valueIn = async ({ kube }: Sandbox, namespace: string, name: string, key: string): Promise<string> =>
  secretValue(await kube.get<Secret>(SECRET, { name, namespace }), key)?.trim() ?? '';

/** What the example has made, and the way to its Zitadel. */
interface Company {
  endpoint: Endpoint;
  wiki: App;
  /** What status says of each of `SHOWN`. */
  made: Record<string, string | undefined>[];
}

async function applyCompany({ sandbox, applyExample, follow }: Stage): Promise<Company> {
  await applyExample('sso');
  await follow(AUTH_STACK, STACK, async () => isReady(await sandbox.kube.get(AUTH_STACK, STACK)));
  const made: Company['made'] = [];
  for (const [key, name] of SHOWN)
    for (const kind of kindsWith([key])) {
      const { status } = await follow(kind, name, async () => {
        const object = await sandbox.kube.get<ManagedObject>(kind, name);
        return isReady(object) && object;
      });
      made.push(status?.atProvider as Company['made'][number]);
    }

  const deployment = await sandbox.kube.get(DEPLOYMENT, { namespace: INSTALLED, name: 'company-zitadel' });
  const url = deployment?.metadata.annotations?.['sandbox.authloom.io/url'] ?? '';
  const ofWiki = (key: string): Promise<string> => valueIn(sandbox, 'sso', 'wiki-oidc', `attribute.${key}`);
  const wiki = {
    issuer: await ofWiki('issuer'),
    clientId: await ofWiki('client_id'),
    clientSecret: await ofWiki('client_secret'),
    redirectUri: 'https://wiki.example.com/callback',
  };
  return { endpoint: { url, headers: { [INSTANCE_HOST]: new URL(wiki.issuer).host } }, wiki, made };
}

async function proveSettings({ sandbox, proved }: Stage, { endpoint, wiki, made }: Company): Promise<void> {
  const [app, grant, , , , teamApp] = made;
  const acme = { orgId: app?.orgId };
  const as = (token: string): Zitadel => new Zitadel(endpoint, { type: 'token', token }, 'the demo');
  const admin = as(await valueIn(sandbox, INSTALLED, 'iam-admin-pat', 'pat'));
  const team = as(await valueIn(sandbox, 'sso', 'payments-admin', 'attribute.token'));
  const [asAdmin, asTeam] = [
    admin.service(ManagementServiceDefinition),
    team.service(ManagementServiceDefinition),
  ];

  const headers = { authorization: `Basic ${btoa(`${wiki.clientId}:${wiki.clientSecret}`)}` };
  const { status } = await request(endpoint, '/oauth/v2/introspect', { form: { token: 'none' }, headers });
  check(status === 200, `Zitadel answered the wiki's credentials with ${status}.`);
  proved(`${wiki.issuer} accepts the client ID and secret in the Secret sso/wiki-oidc.`);

  const { userGrant } = await asAdmin.getUserGrantByID({ userId: grant?.userId, grantId: grant?.id }, acme);
  check(userGrant?.roleKeys.toSorted().join() === 'editors,staff', `${PERSON} does not have her roles.`);
  proved(`${PERSON} has the roles editors and staff.`);

  const { policy: login } = await asAdmin.getLoginPolicy({}, acme);
  const { policy: label } = await asAdmin.getLabelPolicy({}, acme);
  const demandsApp = login?.forceMfa && login.secondFactors.includes(SecondFactorType.SECOND_FACTOR_TYPE_OTP);
  check(demandsApp && login?.idps[0]?.idpName === 'Partner', "Acme's login policy is not in effect.");
  check(label?.primaryColor === '#0b7a75', "Acme's branding is not in effect.");
  proved("Acme's login demands an authenticator app, offers the provider Partner and has Acme's colour.");

  const { project } = await asTeam.getProjectByID({ id: teamApp?.projectId });
  const isRefused = await asTeam.listProjects({}, acme).then(
    () => false,
    (error: unknown) => hasReason(error, 'ZitadelPermissionDenied') || Promise.reject(error),
  );
  check(project?.name === 'Checkout' && isRefused, "The team's account is not confined to its organization.");
  proved("The team's project is in its own organization, and its account is refused in Acme.");
  for (const zitadel of [admin, team]) zitadel.close();
}

async function proveLogin({ sandbox, say, proved }: Stage, { endpoint, wiki }: Company): Promise<void> {
  const loginToken = await valueIn(sandbox, INSTALLED, 'login-client', 'pat');
  const password = await valueIn(sandbox, 'sso', 'ada-password', 'password');
  const login = new Login({ url: endpoint.url, loginToken }, wiki);

  const { groups } = (await login.refresh(await login.logIn(PERSON, password))).claims;
  check(Array.isArray(groups) && groups.length === 2, `Her ID token has groups ${JSON.stringify(groups)}.`);
  proved(
    `${PERSON} logs in to the wiki and refreshes her token, which has "groups": ${JSON.stringify(groups)}.`,
  );

  say('Deleting her grant.');
  await sandbox.kube.delete(USER_GRANT, { namespace: 'sso', name: 'ada-intranet' });
  await until('her login to be refused', () =>
    login.logIn(PERSON, password).then(
      () => false,
      (error: Error) => error.message.includes('GrantRequired') || Promise.reject(error),
    ),
  );
  proved('Zitadel refuses her login. Her grant is applied again.');
  await until(
    'her grant to go',
    async () => !(await sandbox.kube.list(USER_GRANT, { namespace: 'sso' })).length,
  );
  await sandbox.kubectl(['apply', '-f', projectFile('examples/sso/people.yaml')]);
}

export const ssoScene: Scene = {
  title: "A company's single sign-on from one folder: Zitadel, an app, a person, her login and a team",
  async play(stage) {
    const company = await applyCompany(stage);
    await proveSettings(stage, company);
    if (process.env.ZITADEL_BIN) await proveLogin(stage, company);
    else stage.say(`The stand-in has no login. With ZITADEL_BIN set, ${PERSON} logs in here.`);
    stage.showHistory(USER_GRANT, { namespace: 'sso', name: 'ada-intranet' });
  },
};
