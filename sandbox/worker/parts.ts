import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { shellQuote } from '../env.ts';
import type { Part } from '../part.ts';
import { Processes } from '../processes.ts';
import { projectFile } from '../project.ts';
import { workerKubeconfig } from './kubeconfig.ts';

const AUTHLOOM = projectFile('bin/authloom.js');

async function print(verb: string): Promise<string> {
  return (await execa(process.execPath, [AUTHLOOM, verb, '--modules', 'all'])).stdout;
}

export const crds: Part = {
  name: 'crds',
  after: ['kubernetes'],
  installsCrds: true,
  async start(context) {
    await Promise.all(['crds', 'rbac'].map(async (verb) => context.apply(await print(verb))));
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
