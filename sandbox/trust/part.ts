import { existsSync } from 'node:fs';
import { execa } from 'execa';
import { NAMESPACE, ROLE, ROLE_BINDING, SECRET, SERVICE_ACCOUNT } from '../../src/api/builtin.ts';
import { manifest, pathOf } from '../../src/api/resource.ts';
import { CONTROL_PLANE, CONTROL_PLANE_CRD, PROBE_ACCOUNT } from '../../src/api/trust/kinds.ts';
import { trustModule } from '../../src/api/trust/module.ts';
import { secretData } from '../../src/clients/kube/secrets.ts';
import { writePrivate } from '../folder.ts';
import { renderKubeconfig } from '../kubernetes/kubeconfig.ts';
import type { Context, Part } from '../part.ts';
import { projectFile } from '../project.ts';
import {
  ACCESS_SECRET,
  CLUSTER_ROLE_BINDING,
  MY_CONTROL_PLANE,
  MY_OPERATOR,
  authenticationFile,
  controlPlaneCrd,
  mintToken,
} from './control-plane.ts';

const NO_ISSUERS = 'apiVersion: apiserver.config.k8s.io/v1\nkind: AuthenticationConfiguration\njwt: []\n';
const DISCOVERY_ROLE = 'system:service-account-issuer-discovery';
const ACCESS_ACCOUNT = { namespace: PROBE_ACCOUNT.namespace, name: 'token-minter' };
const TOKEN_SECONDS = 365 * 24 * 3600;

/** Makes the second cluster's issuer public, and gives a kubeconfig that may mint tokens there. */
async function prepareSecondCluster(context: Context): Promise<string> {
  const apiGroup = ROLE.group;
  await context.apply(
    [
      manifest(NAMESPACE, { name: MY_OPERATOR.namespace }),
      manifest(NAMESPACE, { name: PROBE_ACCOUNT.namespace }),
      ...[MY_OPERATOR, ACCESS_ACCOUNT, PROBE_ACCOUNT].map((account) => manifest(SERVICE_ACCOUNT, account)),
      manifest(
        CLUSTER_ROLE_BINDING,
        { name: 'public-issuer' },
        {
          roleRef: { apiGroup, kind: 'ClusterRole', name: DISCOVERY_ROLE },
          subjects: [{ apiGroup, kind: 'Group', name: 'system:unauthenticated' }],
        },
      ),
      manifest(ROLE, ACCESS_ACCOUNT, {
        rules: [{ apiGroups: [''], resources: ['serviceaccounts/token'], verbs: ['create'] }],
      }),
      manifest(ROLE_BINDING, ACCESS_ACCOUNT, {
        roleRef: { apiGroup, kind: ROLE.kind, name: ACCESS_ACCOUNT.name },
        subjects: [{ kind: SERVICE_ACCOUNT.kind, ...ACCESS_ACCOUNT }],
      }),
    ],
    'controlplane',
  );
  const token = await mintToken(context.controlPlane, ACCESS_ACCOUNT, { expirationSeconds: TOKEN_SECONDS });
  return renderKubeconfig(context.dir, context.controlPlane.transport.server, token);
}

/** Plays the platform: a ControlPlane in the main cluster that stands for the second one. */
export const trust: Part = {
  name: 'trust',
  after: ['kubernetes', 'controlplane'],
  installsCrds: true,
  async prepare(context) {
    const file = authenticationFile(context.dir);
    if (!existsSync(file)) writePrivate(file, NO_ISSUERS);
    context.extend('apiserver', { args: [`--authentication-config=${file}`] });
  },
  async start(context) {
    await context.apply([controlPlaneCrd()]);
    const patch = ['--type=json', `--patch-file=${projectFile('deploy/trust/controlplane-crd-patch.json')}`];
    await execa(await context.program('kubectl'), ['patch', 'crd', CONTROL_PLANE_CRD.name, ...patch], {
      env: context.env,
    });

    await context.apply([
      manifest(NAMESPACE, { name: MY_CONTROL_PLANE.namespace }),
      manifest(SECRET, ACCESS_SECRET, {
        data: secretData({ kubeconfig: await prepareSecondCluster(context) }),
      }),
      manifest(CONTROL_PLANE, MY_CONTROL_PLANE, { spec: { iam: {} } }),
    ]);
    const status = {
      phase: 'Ready',
      observedGeneration: 1,
      endpoints: [{ name: 'apiserver-external', url: context.controlPlane.transport.server }],
      access: { token_automation: { name: ACCESS_SECRET.name } },
    };
    await context.kube.patch(CONTROL_PLANE, MY_CONTROL_PLANE, { status }, 'status');

    await context.apply(trustModule.grants ?? []);
    context.setEnv({
      AUTHLOOM_TRUST_REGISTRAR: `file:${authenticationFile(context.dir)}`,
      AUTHLOOM_TRUST_ALLOWED_NETWORKS: '127.0.0.1/32',
      AUTHLOOM_TRUST_CA_FILE: (await context.certificate()).caFile,
    });
    context.report(`ControlPlane ${pathOf(MY_CONTROL_PLANE)}, backed by the second cluster`);
  },
};
