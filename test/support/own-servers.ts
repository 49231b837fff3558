import { createServer } from 'node:net';
import { dirname } from 'node:path';
import { addToEnv, readEnv } from '../../sandbox/env.ts';
import { statePath } from '../../sandbox/folder.ts';
import { startPart } from '../../sandbox/lifecycle.ts';
import type { Context, Part } from '../../sandbox/part.ts';
import { PortBlock } from '../../sandbox/supervisor/ports.ts';
import { unique } from './cluster.ts';
import { sandbox } from './sandbox.ts';

/**
 * Second copies of some of the sandbox's parts, for a test file that restarts or reconfigures them. They have
 * their own ports, files and variables, and put nothing into the cluster.
 */
export class OwnServers {
  private readonly prefix = unique('own');
  private readonly processes: string[] = [];
  // The sandbox never takes a port back, and has too few for every test file's copies.
  private readonly claim = createServer().unref();
  private ports?: Promise<PortBlock>;
  readonly dir = dirname(statePath(sandbox.dir, this.prefix, 'env'));

  get env() {
    return readEnv(this.dir);
  }

  /** In the given order. */
  async start(...parts: Part[]) {
    for (const part of parts) {
      const start = (context: Context) => part.start(this.within(context));
      await startPart(sandbox.dir, { name: this.own(part.name), programs: part.programs, start });
    }
  }

  restart(name: string) {
    return sandbox.processes.restart(this.own(name));
  }

  /** For afterAll. */
  async close() {
    for (const name of this.processes.splice(0).reverse()) await sandbox.processes.stop(name);
    this.claim.close();
  }

  private own(name: string) {
    return `${this.prefix}-${name}`;
  }

  private within(shared: Context): Context {
    return {
      ...shared,
      dir: this.dir,
      path: (...segments) => statePath(this.dir, ...segments),
      port: async (name) => (await (this.ports ??= PortBlock.claim(this.claim))).port(name),
      setEnv: (variables) => addToEnv(this.dir, variables),
      apply: async () => undefined,
      run: (spec) => {
        this.processes.push(this.own(spec.name));
        return shared.run({ ...spec, name: this.own(spec.name) });
      },
    };
  }
}
