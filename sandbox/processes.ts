import { readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { messageOf } from '../src/api/problem.ts';
import { readEnv } from './env.ts';
import { logFile, readJson, statePath, writeJson } from './folder.ts';
import type { Extension, ProcessSpec } from './part.ts';
import { isReady } from './readiness.ts';
import { ask } from './supervisor/client.ts';
import { until } from './wait.ts';

const LOG_TAIL_LINES = 12;

const flagOf = (arg: string): string | undefined => /^--[^=]+=/.exec(arg)?.[0];

export function extended(spec: ProcessSpec, { args = [], env }: Extension): ProcessSpec {
  const replaced = new Set(args.map(flagOf).filter(Boolean));
  const kept = (spec.args ?? []).filter((arg) => !replaced.has(flagOf(arg)));
  return { ...spec, args: [...kept, ...args], env: { ...spec.env, ...env } };
}

/** Controls a running sandbox's processes by name, from any process. */
export class Processes {
  constructor(private readonly dir: string) {}

  /** Says what `start` is to run under this name. */
  define(spec: ProcessSpec): void {
    writeJson(this.file(spec.name), spec);
  }

  /** Records what a part adds to a process. True if that is news. */
  extend(name: string, partName: string, extension: Extension): boolean {
    const before = this.extensions(name);
    writeJson(this.file(`${name}.extensions`), { ...before, [partName]: extension });
    return JSON.stringify(before[partName]) !== JSON.stringify(extension);
  }

  /** Undefined unless it is running. */
  pid(name: string): Promise<number | undefined> {
    return ask(this.dir, { verb: 'pid', name });
  }

  log(name: string): string {
    return readFileSync(logFile(this.dir, name), 'utf8');
  }

  /** Starts it unless it is running, and waits until it is ready. */
  async start(name: string): Promise<void> {
    if (await this.pid(name)) await this.awaitReady(this.spec(name));
    else await this.restart(name);
  }

  /** Resolves once it has exited. Its data and ports stay. */
  async stop(name: string, signal?: NodeJS.Signals): Promise<void> {
    await ask(this.dir, { verb: 'stop', name: this.spec(name).name, signal });
  }

  /** `once` applies to this run of the process only. */
  async restart(name: string, once: Extension = {}): Promise<void> {
    const spec = [...Object.values(this.extensions(name)), once].reduce<ProcessSpec>(
      extended,
      this.spec(name),
    );
    const { PATH = '' } = readEnv(this.dir);
    const env = { PATH, HOME: statePath(this.dir, 'home'), TMPDIR: tmpdir(), LANG: 'C', ...spec.env };
    await ask(this.dir, { verb: 'start', spec: { ...spec, env } });
    await this.awaitReady(spec);
  }

  private async awaitReady({ name, ready }: ProcessSpec): Promise<void> {
    try {
      await until('it to be ready', async () => {
        if (!(await this.pid(name))) throw new Error('It exited.');
        return !ready || isReady(ready);
      });
    } catch (error) {
      const tail = this.log(name).trimEnd().split('\n').slice(-LOG_TAIL_LINES).join('\n');
      const message = `${name} did not start. ${messageOf(error)} ${logFile(this.dir, name)} ends:\n${tail}`;
      throw new Error(message, { cause: error });
    }
  }

  private spec(name: string): ProcessSpec {
    const spec = readJson<ProcessSpec>(this.file(name));
    if (!spec) throw new Error(`The sandbox in ${this.dir} has no process named ${name}.`);
    return spec;
  }

  private extensions(name: string): Record<string, Extension> {
    return readJson(this.file(`${name}.extensions`)) ?? {};
  }

  private file(name: string): string {
    return statePath(this.dir, 'processes', `${name}.json`);
  }
}
