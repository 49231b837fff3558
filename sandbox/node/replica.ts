import { randomBytes } from 'node:crypto';
import getPort from 'get-port';
import { DEPLOYMENT } from '../../src/api/builtin.ts';
import { Pod } from './pod.ts';
import { inBackground, sleep } from './tasks.ts';
import type { Host } from './host.ts';
import type { Deployment } from './types.ts';
import { runZitadel } from './zitadel-process.ts';

const PROBE_MS = 50;
const MAX_RESTART_MS = 5000;

async function answers(port: number, signal: AbortSignal): Promise<void> {
  for (;;) {
    const response = await fetch(`http://127.0.0.1:${port}/debug/ready`, { signal }).catch(() => undefined);
    await response?.body?.cancel();
    if (response?.ok) return;
    await sleep(PROBE_MS, signal);
  }
}

/** One version of a Deployment's template, kept running. A pod that holds no Zitadel only needs its inputs. */
export class Replica {
  readonly pod: Pod;
  ready = false;
  /** Where the process listens, and the port that its values ask for. */
  ports?: { own: number; wanted: number };
  private readonly stopped = new AbortController();

  constructor(
    host: Host,
    deployment: Deployment,
    readonly version: string,
    private readonly changed: () => void,
  ) {
    const name = `${deployment.metadata.name}-${randomBytes(4).toString('hex')}`;
    this.pod = new Pod(host, DEPLOYMENT, deployment, name, this.stopped.signal);
    inBackground(this.run());
  }

  stop(): void {
    this.stopped.abort();
    inBackground(this.pod.delete());
  }

  private async run(): Promise<void> {
    const { pod } = this;
    await pod.create();
    for (;;) {
      const variables = await pod.prepare();
      if (!pod.zitadel) return this.becomeReady();
      await pod.running(false);
      const exitCode = await this.serve(variables);
      this.ready = false;
      this.changed();
      pod.restarts += 1;
      await pod.crashing(exitCode);
      await sleep(Math.min(250 * 2 ** pod.restarts, MAX_RESTART_MS), pod.signal);
    }
  }

  private async serve(variables: Record<string, string>): Promise<number> {
    const exited = new AbortController();
    try {
      return await runZitadel(this.pod, variables, async (launch) => {
        const own = await getPort({ host: '127.0.0.1' });
        this.ports = { own, wanted: launch.port };
        launch.env.ZITADEL_PORT = String(own);
        inBackground(answers(own, exited.signal).then(() => this.becomeReady()));
      });
    } finally {
      exited.abort();
    }
  }

  private async becomeReady(): Promise<void> {
    this.ready = true;
    await this.pod.running();
    this.changed();
  }
}
