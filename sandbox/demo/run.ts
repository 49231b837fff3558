import { once } from 'node:events';
import { join } from 'node:path';
import { messageOf } from '../../src/api/problem.ts';
import { shellQuote } from '../env.ts';
import { Sandbox, startSandbox } from '../index.ts';
import { isRunning } from '../supervisor/client.ts';
import type { Scene } from './scene.ts';
import { paint } from './paint.ts';
import { openStage } from './stage.ts';

const LOG_TAIL_LINES = 10;

export interface DemoOptions {
  dir: string;
  scenes: Scene[];
  signal: AbortSignal;
  /** Keep a sandbox that the demo started until the signal comes. */
  stayUp: boolean;
}

const heading = (title: string): void => console.log(`\n${paint('bold', title)}`);

/** A failed scene ends the demo: later ones may build on it. */
async function playScenes(sandbox: Sandbox, scenes: Scene[]): Promise<boolean> {
  const stage = await openStage(sandbox);
  try {
    for (const [at, scene] of scenes.entries()) {
      heading(`${at + 1}/${scenes.length}  ${scene.title}`);
      await scene.play(stage);
    }
  } catch (error) {
    console.error(`  ${paint('red', '✗')} ${messageOf(error)}`);
    return false;
  }
  heading('Every result was proved.');
  return true;
}

function showWorkerLog(sandbox: Sandbox): void {
  const tail = sandbox.processes.log('worker').trimEnd().split('\n').slice(-LOG_TAIL_LINES);
  console.error(`\nThe worker's log ends:\n${tail.join('\n')}`);
}

/** True if every scene proved its results. Throws when interrupted before that is known. */
export async function runDemo({ dir, scenes, signal, stayUp }: DemoOptions): Promise<boolean> {
  const interrupted = once(signal, 'abort');
  const play = (sandbox: Sandbox): Promise<boolean> =>
    Promise.race([
      playScenes(sandbox, scenes),
      interrupted.then(() => Promise.reject(new Error('Interrupted.'))),
    ]);
  if (isRunning(dir)) return play(new Sandbox(dir));

  heading('Starting the sandbox');
  const sandbox = await startSandbox({ dir, signal, report: (line) => console.log(`  ${line}`) });
  try {
    const proved = await play(sandbox);
    if (!proved) showWorkerLog(sandbox);
    if (stayUp) {
      console.log(`  Workflow histories:  ${sandbox.env.TEMPORAL_UI_URL}`);
      console.log(`  Mail:                ${sandbox.env.MAILPIT_URL}`);
      console.log(`  In another terminal: source ${shellQuote(join(dir, 'env'))}; kubectl get authloom -A`);
      console.log('\nThe sandbox stays up until you press Ctrl-C.');
      await interrupted;
    }
    return proved;
  } finally {
    await sandbox.stop();
  }
}
