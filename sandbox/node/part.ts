import { copyFileSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CRD } from '../../src/api/builtin.ts';
import { manifest, resource, type Manifest, type Resource } from '../../src/api/resource.ts';
import { CNPG_CLUSTER, PSQL_CLUSTER } from '../database/operators.ts';
import { serverSettings } from '../database/part.ts';
import type { Context, Part } from '../part.ts';
import { projectFile } from '../project.ts';
import { zitadelCommand } from '../zitadel/program.ts';
import type { NodeSettings } from './types.ts';

const ROUTES = ['HTTPRoute', 'GRPCRoute'].map((kind) => resource('gateway.networking.k8s.io/v1', kind));

/** A CRD that accepts any fields. */
export function openCrd({ group, version, kind, plural }: Resource): Manifest {
  // The API server wants this annotation on every group under k8s.io.
  const annotations = group.endsWith('.k8s.io')
    ? { 'api-approved.kubernetes.io': 'unapproved, a stand-in' }
    : undefined;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: version, served: true, storage: true, subresources: { status: {} }, schema }];
  const spec = { group, scope: 'Namespaced', names: { kind, plural }, versions };
  return manifest(CRD, { name: `${plural}.${group}`, annotations }, { spec });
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
  after: ['kubernetes', 'controlplane', 'database'],
  async start(context) {
    const crds = [...ROUTES, PSQL_CLUSTER, CNPG_CLUSTER].map(openCrd);
    await Promise.all([context.apply(crds), context.apply(crds, 'controlplane')]);

    const file = context.path('node', 'settings.json');
    const settings: NodeSettings = {
      dir: dirname(file),
      logDir: context.path('logs', 'pods'),
      clusters: {
        main: context.env.KUBECONFIG ?? '',
        controlplane: context.env.CONTROLPLANE_KUBECONFIG ?? '',
      },
      zitadel: zitadelCommand(),
      database: await serverSettings(context),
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
