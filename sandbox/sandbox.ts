import { resolve } from 'node:path';
import { execa, type Options } from 'execa';
import type { Kube } from '../src/clients/kube/kube.ts';
import { readEnv } from './env.ts';
import { openStore, type SecretStore } from './external-secrets/store.ts';
import { applyManifests } from './kubernetes/apply.ts';
import { adminKube } from './kubernetes/kubeconfig.ts';
import { stopSandbox } from './lifecycle.ts';
import { Mailbox } from './mail/mailbox.ts';
import type { Cluster, Context } from './part.ts';
import { Processes } from './processes.ts';
import { requireRunning } from './supervisor/client.ts';
import { workerKubeconfig } from './worker/kubeconfig.ts';

export interface RunOptions extends Pick<Options, 'cwd'> {
  input?: string;
  env?: Record<string, string>;
}

/** A running sandbox, as the demo and the tests use it. */
export class Sandbox {
  readonly dir: string;
  readonly processes: Processes;
  readonly mail: Mailbox;
  private readonly clients: Partial<Record<Cluster, Kube>> = {};

  constructor(dir: string) {
    this.dir = resolve(dir);
    requireRunning(this.dir);
    this.processes = new Processes(this.dir);
    this.mail = new Mailbox(this.dir);
  }

  /** The variables of `DIR/env`. */
  get env(): Record<string, string> {
    return readEnv(this.dir);
  }

  get kube(): Kube {
    return this.client('main');
  }

  get controlPlane(): Kube {
    return this.client('controlplane');
  }

  /** What the ClusterSecretStore of both clusters reads and writes. */
  get store(): SecretStore {
    return openStore(this.dir);
  }

  apply: Context['apply'] = (manifests, cluster = 'main') => applyManifests(this.client(cluster), manifests);

  /** Runs a command as after `source DIR/env`, and gives its output. A failure throws with its error output. */
  async run(command: string, args: string[], { env, ...options }: RunOptions = {}): Promise<string> {
    return (await execa(command, args, { input: '', ...options, env: { ...this.env, ...env } })).stdout;
  }

  kubectl(args: string[], options?: RunOptions): Promise<string> {
    return this.run('kubectl', args, options);
  }

  helm(args: string[], options?: RunOptions): Promise<string> {
    return this.run('helm', args, options);
  }

  workerKubeconfig(modules: readonly string[] | 'all'): Promise<string> {
    return workerKubeconfig(this.dir, modules);
  }

  async stop(): Promise<void> {
    await stopSandbox(this.dir);
  }

  private client(cluster: Cluster): Kube {
    return (this.clients[cluster] ??= adminKube(this.dir, cluster));
  }
}
