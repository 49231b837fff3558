import { manifest } from '../../src/api/resource.ts';
import type { Context, Part } from '../part.ts';
import { projectFile } from '../project.ts';
import { CLUSTERS } from '../kubernetes/kubeconfig.ts';
import { CLUSTER_SECRET_STORE, STAND_IN_CRDS, STORE_NAME } from './kinds.ts';
import { startRealExternalSecrets } from './real.ts';

async function startStandIn(context: Context): Promise<void> {
  const store = manifest(CLUSTER_SECRET_STORE, { name: STORE_NAME }, { spec: { provider: { standIn: {} } } });
  await Promise.all(CLUSTERS.map((cluster) => context.apply([...STAND_IN_CRDS, store], cluster)));
  const port = await context.port('external-secrets');
  await context.run({
    name: 'external-secrets',
    label: 'External Secrets (stand-in)',
    command: process.execPath,
    args: [projectFile('dist/sandbox/external-secrets/stand-in/main.js'), context.dir, String(port)],
    ready: { port },
  });
}

export const externalSecrets: Part = {
  name: 'external-secrets',
  after: ['kubernetes', 'controlplane'],
  installsCrds: true,
  async start(context) {
    const { EXTERNAL_SECRETS_BIN: binary, EXTERNAL_SECRETS_CRDS: crds } = process.env;
    if (binary && crds) return startRealExternalSecrets(context, binary, crds);
    if (binary || crds)
      throw new Error('Set both EXTERNAL_SECRETS_BIN and EXTERNAL_SECRETS_CRDS, or neither.');
    return startStandIn(context);
  },
};
