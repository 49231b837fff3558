import { copyFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { resource, type Manifest } from '../../src/api/resource.ts';
import { CNPG_CLUSTER, PSQL_CLUSTER } from '../database/operators.ts';
import { serverSettings } from '../database/part.ts';
import { minimalCrd } from '../kubernetes/crd.ts';
import type { Context, Part } from '../part.ts';
import { projectFile } from '../project.ts';
import { zitadelCommand } from '../zitadel/program.ts';
import type { NodeSettings } from './host.ts';

function routeCrd(kind: string): Manifest {
  const crd = minimalCrd(resource('gateway.networking.k8s.io/v1', kind));
  // The API server wants this annotation on every group under k8s.io.
  const annotations = { 'api-approved.kubernetes.io': 'unapproved, a stand-in' };
  return { ...crd, metadata: { ...crd.metadata, annotations } };
}

/** Gives the NODE_OPTIONS that load cluster DNS. They do nothing once the sandbox's folder is gone. */
function installClusterDns(context: Context): string {
  const preload = context.path('node', 'cluster-dns.mjs');
  copyFileSync(projectFile('dist/sandbox/node/cluster-dns.js'), preload);
  const script = `await import(${JSON.stringify(pathToFileURL(preload).href)}).catch(Object)`;
  return `--import=data:text/javascript,${encodeURIComponent(script)}`;
}

export const node: Part = {
  name: 'node',
  installsCrds: true,
  after: ['kubernetes', 'controlplane', 'database'],
  async start(context) {
    const crds = [
      routeCrd('HTTPRoute'),
      routeCrd('GRPCRoute'),
      minimalCrd(PSQL_CLUSTER),
      minimalCrd(CNPG_CLUSTER),
    ];
    await Promise.all([context.apply(crds), context.apply(crds, 'controlplane')]);

    const file = context.path('node', 'settings.json');
    const settings: NodeSettings = {
      dir: dirname(file),
      logDir: join(context.dir, 'logs'),
      clusters: {
        main: context.env.KUBECONFIG ?? '',
        controlplane: context.env.CONTROLPLANE_KUBECONFIG ?? '',
      },
      zitadel: zitadelCommand(),
      database: await serverSettings(context),
      certificate: await context.certificate(),
    };
    writeFileSync(file, JSON.stringify(settings));
    const port = await context.port('node');
    await context.run({
      name: 'node',
      label: 'Stand-ins for a node, cluster DNS and the database operators',
      command: process.execPath,
      args: [projectFile('dist/sandbox/node/main.js'), file, String(port)],
      ready: { port },
    });

    const realChart = process.env.ZITADEL_CHART;
    context.report(realChart ? `Zitadel's chart from ${realChart}` : "Stand-in for Zitadel's chart");
    context.setEnv({
      AUTHLOOM_CHART: realChart ? resolve(realChart) : projectFile('sandbox/chart'),
      // The real chart's schema refers to others on the web.
      AUTHLOOM_HELM_SKIP_SCHEMA_VALIDATION: 'true',
      NODE_OPTIONS: installClusterDns(context),
    });
  },
};
