import { once } from 'node:events';
import { resolve } from 'node:path';
import { createCertificates } from './certificates.ts';
import { createContext, type PartContext } from './context.ts';
import { addToEnv } from './env.ts';
import { resetFolder } from './folder.ts';
import type { Part } from './part.ts';
import { Processes } from './processes.ts';
import type { InstallOptions } from './programs/find.ts';
import { isRunning, launchSupervisor, requireRunning, stopSupervisor } from './supervisor/client.ts';

export interface StartOptions extends InstallOptions {
  dir: string;
  parts: Part[];
  /** Keeps running once this process has ended. Until it is ready, a sandbox never does. */
  detach?: boolean;
}

async function prepare(dir: string, part: Part, options: InstallOptions): Promise<PartContext> {
  const context = createContext(dir, part.name, options);
  await Promise.all((part.programs ?? []).map((name) => context.program(name)));
  await part.prepare?.(context);
  return context;
}

async function startAll(dir: string, parts: Part[], options: InstallOptions): Promise<void> {
  await createCertificates(dir);
  addToEnv(dir, {});
  const prepared = await Promise.all(
    parts.map(async (part) => ({ part, context: await prepare(dir, part, options) })),
  );

  const starts = new Map<string, Promise<void>>();
  const start = (name: string, waiting: string[]): Promise<void> => {
    const chain = [...waiting, name];
    const entry = prepared.find(({ part }) => part.name === name);
    if (!entry || waiting.includes(name)) throw new Error(`Cannot order the parts ${chain.join(' after ')}.`);
    const { part, context } = entry;
    const started =
      starts.get(name) ??
      Promise.all((part.after ?? []).map((other) => start(other, chain))).then(() => {
        options.signal?.throwIfAborted();
        return part.start(context);
      });
    starts.set(name, started);
    return started;
  };
  await Promise.all(parts.map(async ({ name }) => start(name, [])));
}

/** Starts the parts, each as soon as those that it follows are ready. A failure or an abort stops them all. */
export async function startParts({
  dir: given,
  parts,
  detach,
  report,
  signal,
}: StartOptions): Promise<string> {
  const dir = resolve(given);
  if (isRunning(dir)) {
    throw new Error(
      `A sandbox is already running in ${dir}. Stop it with: authloom sandbox down --dir ${dir}`,
    );
  }
  await stopSupervisor(dir);
  resetFolder(dir);
  const supervisor = await launchSupervisor(dir);
  const failure = new AbortController();
  const stopping = AbortSignal.any([failure.signal, ...(signal ? [signal] : [])]);
  try {
    stopping.throwIfAborted();
    await Promise.race([startAll(dir, parts, { report, signal: stopping }), once(stopping, 'abort')]);
    stopping.throwIfAborted();
  } catch (error) {
    failure.abort();
    await stopSupervisor(dir);
    throw error;
  }
  if (detach) await supervisor.release();
  return dir;
}

/** Stops exactly what was started in the folder. False if nothing was running. */
export const stopSandbox = (dir: string): Promise<boolean> => stopSupervisor(resolve(dir));

/** Starts one part again, from this checkout, in a running sandbox. Processes that it extends are restarted. */
export async function startPart(given: string, part: Part, options: InstallOptions = {}): Promise<void> {
  const dir = resolve(given);
  requireRunning(dir);
  const context = await prepare(dir, part, options);
  const processes = new Processes(dir);
  for (const name of context.extended) if (await processes.pid(name)) await processes.restart(name);
  await part.start(context);
}
