import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { logFile } from '../folder.ts';
import type { ProcessSpec } from '../part.ts';
import { identify, signalGroup, type Identity } from './record.ts';

const GRACE_MS = 8_000;

interface Child {
  pid: number;
  identity?: Identity;
  stopSignal: NodeJS.Signals;
  exited: Promise<void>;
}

/** The running processes. Each leads a process group that, like a container, ends when it does. */
export class Children {
  private readonly running = new Map<string, Child>();
  private closing = false;

  constructor(
    private readonly dir: string,
    private readonly onChange: () => void,
  ) {}

  get identities(): Identity[] {
    return [...this.running.values()].flatMap(({ identity }) => identity ?? []);
  }

  pid(name: string): number | undefined {
    return this.running.get(name)?.pid;
  }

  async start(spec: ProcessSpec): Promise<void> {
    const { name, command, args = [], env, cwd = this.dir, uid, gid, stopSignal = 'SIGTERM' } = spec;
    while (this.running.has(name)) await this.stop(name);
    if (this.closing) throw new Error('The sandbox is stopping.');

    const log = openSync(logFile(this.dir, name), 'a', 0o600);
    const child = spawn(command, args, { env, cwd, uid, gid, detached: true, stdio: ['ignore', log, log] });
    closeSync(log);
    const { pid } = child;
    if (pid === undefined) {
      const [error] = (await once(child, 'error')) as [Error];
      throw new Error(`Cannot start ${name}: ${error.message}`);
    }
    const exited = once(child, 'exit').then(() => {
      signalGroup(pid, 'SIGKILL');
      this.running.delete(name);
      this.onChange();
    });
    this.running.set(name, { pid, identity: identify(pid), stopSignal, exited });
    this.onChange();
  }

  async stop(name: string, signal?: NodeJS.Signals): Promise<void> {
    const child = this.running.get(name);
    if (!child) return;
    signalGroup(child.pid, signal ?? child.stopSignal);
    const deadline = setTimeout(() => signalGroup(child.pid, 'SIGKILL'), GRACE_MS);
    await child.exited;
    clearTimeout(deadline);
  }

  async close(): Promise<void> {
    this.closing = true;
    await Promise.all([...this.running.keys()].map((name) => this.stop(name)));
  }
}
