import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Kube } from '../src/clients/kube/kube.ts';
import { certificateFiles } from './certificates.ts';
import { addToEnv, readEnv } from './env.ts';
import { statePath } from './folder.ts';
import { applyManifests } from './kubernetes/apply.ts';
import { adminKube } from './kubernetes/kubeconfig.ts';
import type { Cluster, Context, Extension } from './part.ts';
import { Processes } from './processes.ts';
import type { Program } from './programs/catalog.ts';
import { findProgram, type InstallOptions } from './programs/find.ts';
import { ask } from './supervisor/client.ts';

/** Finds the program and puts it on the sandbox's PATH. */
async function linkProgram(dir: string, name: Program, options: InstallOptions): Promise<string> {
  const found = await findProgram(name, options);
  const link = join(dir, 'bin', name);
  if (found !== link) {
    rmSync(link, { force: true });
    symlinkSync(found, link);
  }
  return found;
}

export interface PartContext extends Context {
  /** The processes to which this part has added something new. */
  readonly extended: Set<string>;
}

export function createContext(dir: string, partName: string, options: InstallOptions): PartContext {
  const processes = new Processes(dir);
  const clients: Partial<Record<Cluster, Kube>> = {};
  const client = (cluster: Cluster): Kube => (clients[cluster] ??= adminKube(dir, cluster));
  const report = options.report ?? ((): void => undefined);
  const extensions = new Map<string, Extension>();
  const extended = new Set<string>();

  return {
    dir,
    extended,
    report,
    get env() {
      return readEnv(dir);
    },
    get kube() {
      return client('main');
    },
    get controlPlane() {
      return client('controlplane');
    },
    path: (...segments) => statePath(dir, ...segments),
    program: (name) => linkProgram(dir, name, options),
    port: (name) => ask(dir, { verb: 'port', name }),
    certificate: () => Promise.resolve(certificateFiles(dir)),
    setEnv: (variables) => addToEnv(dir, variables),
    apply: (manifests, cluster = 'main') => applyManifests(client(cluster), manifests),
    extend(name, { args = [], env }) {
      const earlier = extensions.get(name);
      const extension = { args: [...(earlier?.args ?? []), ...args], env: { ...earlier?.env, ...env } };
      extensions.set(name, extension);
      if (processes.extend(name, partName, extension)) extended.add(name);
    },
    async run(spec) {
      processes.define(spec);
      await processes.restart(spec.name);
      report(spec.label);
    },
  };
}
