import assert from 'node:assert/strict';
import { ROLE, ROLE_BINDING } from '../../src/api/builtin.ts';
import { manifest } from '../../src/api/resource.ts';
import { AUDIENCE, CONTROL_PLANE, TRUSTED, type ControlPlane } from '../../src/api/trust/kinds.ts';
import { callerWith, whoIs } from '../trust/caller.ts';
import { MY_CONTROL_PLANE, MY_OPERATOR, mintToken } from '../trust/control-plane.ts';
import { until } from '../wait.ts';
import type { Scene, Stage } from './scene.ts';

const { namespace } = MY_CONTROL_PLANE;
const READER = { namespace, name: 'controlplane-reader' };

function letRead({ sandbox }: Stage, user: string): Promise<void> {
  const { group, plural } = CONTROL_PLANE;
  return sandbox.apply([
    manifest(ROLE, READER, { rules: [{ apiGroups: [group], resources: [plural], verbs: ['get', 'list'] }] }),
    manifest(ROLE_BINDING, READER, {
      roleRef: { apiGroup: ROLE.group, kind: ROLE.kind, name: READER.name },
      subjects: [{ apiGroup: ROLE.group, kind: 'User', name: user }],
    }),
  ]);
}

export const trustScene: Scene = {
  title: "Trust a ControlPlane's service accounts, and revoke that",
  async play(stage) {
    const { sandbox } = stage;
    const token = (audience = AUDIENCE): Promise<string> =>
      mintToken(sandbox.controlPlane, MY_OPERATOR, { audiences: [audience] });
    const prefix = async (): Promise<string | undefined> =>
      (await sandbox.kube.get<ControlPlane>(CONTROL_PLANE, MY_CONTROL_PLANE))?.status?.oidcIssuer?.prefix;

    assert.equal(await whoIs(sandbox, await token()), undefined);
    stage.proved(`The onboarding cluster refuses a token of ${MY_OPERATOR.name}, from the second cluster.`);

    stage.say(
      'A workspace admin annotates the ControlPlane. The API server takes 10 s to load a new issuer.',
    );
    await stage.applyExample('trust');
    const published = await stage.follow(CONTROL_PLANE, MY_CONTROL_PLANE, prefix);
    const user = `${published}system:serviceaccount:${MY_OPERATOR.namespace}:${MY_OPERATOR.name}`;
    assert.equal((await whoIs(sandbox, await token()))?.username, user);
    stage.proved(`Its token authenticates as ${user}.`);
    assert.equal(await whoIs(sandbox, await token('elsewhere')), undefined);
    stage.proved('A token for another audience does not.');
    const forAYear = { audiences: [AUDIENCE], expirationSeconds: 365 * 24 * 3600 };
    assert.equal(
      await whoIs(sandbox, await mintToken(sandbox.controlPlane, MY_OPERATOR, forAYear)),
      undefined,
    );
    stage.proved('Nor does one that was issued for a year.');

    const operator = callerWith(sandbox, await token());
    const mayList = (): Promise<boolean> =>
      operator.list(CONTROL_PLANE, { namespace }).then(Boolean, () => false);
    assert.equal(await mayList(), false);
    await letRead(stage, user);
    await until('the RoleBinding to take effect', mayList);
    stage.proved("It may list the workspace's ControlPlanes once a RoleBinding names it, and not before.");
    stage.showHistory(CONTROL_PLANE, MY_CONTROL_PLANE, 'grantTrust');

    stage.say('The admin removes the annotation.');
    await sandbox.kubectl([
      'annotate',
      'controlplane',
      MY_CONTROL_PLANE.name,
      '-n',
      namespace,
      `${TRUSTED}-`,
    ]);
    await stage.follow(CONTROL_PLANE, MY_CONTROL_PLANE, async () => !(await prefix()));
    await until('the token to be refused', async () => !(await whoIs(sandbox, await token())));
    stage.proved('Its tokens are refused again.');
    stage.showHistory(CONTROL_PLANE, MY_CONTROL_PLANE, 'revokeTrust');
  },
};
