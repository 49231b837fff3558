import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crdOf } from '../../src/api/crd.ts';
import { MODULES } from '../../src/api/modules.ts';
import { clusterRoleOf } from '../../src/api/rbac.ts';
import { shellQuote } from '../env.ts';
import type { Part } from '../part.ts';
import { Processes } from '../processes.ts';
import { projectFile } from '../project.ts';
import { workerKubeconfig } from './kubeconfig.ts';

const AUTHLOOM = projectFile('bin/authloom.js');

export const crds: Part = {
  name: 'crds',
  after: ['kubernetes'],
  installsCrds: true,
  async start(context) {
    // What `authloom crds` and `authloom rbac` print. Writing and reading 2 MB of YAML would take seconds.
    await context.apply(
      MODULES.flatMap((module) => [
        ...module.definitions.map(crdOf),
        clusterRoleOf(module),
        ...(module.grants ?? []),
      ]),
    );
    context.report("Authloom's CRDs and ClusterRoles");
  },
};

/** Without `run`, the worker is only set up: `authloom run`, or starting the process `worker`, serves the sandbox. */
export const workerAfter = (parts: Part[], { run }: { run: boolean }): Part => ({
  name: 'worker',
  after: parts.map(({ name }) => name),
  async start(context) {
    const health = `127.0.0.1:${await context.port('worker-health')}`;
    context.setEnv({
      AUTHLOOM_MODULES: 'all',
      AUTHLOOM_HEALTH_PROBE_BIND_ADDRESS: health,
      AUTHLOOM_METRICS_BIND_ADDRESS: `127.0.0.1:${await context.port('worker-metrics')}`,
    });
    const launcher = `#!/bin/sh\nexec ${shellQuote(process.execPath)} ${shellQuote(AUTHLOOM)} "$@"\n`;
    writeFileSync(join(context.dir, 'bin', 'authloom'), launcher, { mode: 0o755 });

    const spec = {
      name: 'worker',
      label: 'Authloom worker, under its own RBAC',
      command: process.execPath,
      args: [AUTHLOOM, 'run'],
      env: { ...context.env, KUBECONFIG: await workerKubeconfig(context.dir, 'all') },
      ready: { url: `http://${health}/readyz` },
    };
    if (run) await context.run(spec);
    else new Processes(context.dir).define(spec);
  },
});
