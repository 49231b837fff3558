import { startParts, type StartOptions } from './lifecycle.ts';
import { allParts } from './parts.ts';
import { Sandbox } from './sandbox.ts';

export { startPart, stopSandbox } from './lifecycle.ts';
export { workerKubeconfig } from './worker/kubeconfig.ts';
export { Sandbox };

export interface SandboxOptions extends Omit<StartOptions, 'parts'> {
  /** True by default. */
  worker?: boolean;
}

export async function startSandbox({ worker = true, ...options }: SandboxOptions): Promise<Sandbox> {
  return new Sandbox(await startParts({ ...options, parts: allParts({ worker }) }));
}
