import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { parseDocument, visit } from 'yaml';
import { databaseOf, dsnOf } from '../database/address.ts';
import { Config } from '../zitadel/config.ts';
import { SANDBOX_SETTINGS } from '../zitadel/program.ts';
import { localPath } from './inputs.ts';
import { logFileOf } from './logs.ts';
import type { Pod } from './pod.ts';

// The pipe on descriptor 3 ends without a line only if the node has died, however it died.
const DIE_WITH_PARENT = '(read -r _ <&3 || kill -9 $$) & exec "$@" 3<&-';

export interface Launch {
  args: string[];
  env: Record<string, string>;
  /** The port that the values ask for. */
  port: number;
}

/** Moves the container's paths into the pod's folder, and its database onto this machine. */
async function localise(pod: Pod, variables: Record<string, string>): Promise<Launch> {
  const { args: words = [], volumeMounts = [] } = pod.zitadel ?? {};
  const mounted = (text: string): boolean =>
    volumeMounts.some(({ mountPath }) => `${text}/`.startsWith(join(mountPath, '/')));
  const moved = (text: string): string => (mounted(text) ? localPath(pod.root, text) : text);
  const args = words.map(moved);
  const env = Object.fromEntries(
    Object.entries(variables)
      .filter(([name]) => name.startsWith('ZITADEL_'))
      .map(([name, value]) => [name, name.endsWith('PATH') && value ? localPath(pod.root, value) : value]),
  );

  const files = args.filter((_, index) => args[index - 1] === '--config');
  for (const file of files) {
    const document = parseDocument(readFileSync(file, 'utf8'));
    visit(document, {
      Scalar(_, node) {
        if (typeof node.value === 'string') node.value = moved(node.value);
      },
    });
    writeFileSync(file, document.toString());
  }

  const config = new Config(files, env);
  const wanted = databaseOf(config);
  // A host that the sandbox does not serve becomes a socket folder that does not exist, so nothing is dialled.
  const database = (await pod.host.databases.resolve(wanted)) ?? {
    ...wanted,
    host: '/dev/null/unknown-host',
  };
  return {
    args,
    env: { ...env, ...SANDBOX_SETTINGS, ZITADEL_DATABASE_POSTGRES_DSN: dsnOf(database) },
    port: Number(config.text('Port', '8080')),
  };
}

/** Runs the pod's Zitadel container to its end, and gives the exit code. `adjust` may change how it starts. */
export async function runZitadel(
  pod: Pod,
  variables: Record<string, string>,
  adjust?: (launch: Launch) => Promise<void>,
): Promise<number> {
  const { zitadel } = pod.host.settings;
  const log = openSync(logFileOf(pod.host, pod.namespace, pod.name), 'a');
  try {
    const launch = await localise(pod, variables);
    await adjust?.(launch);
    pod.signal.throwIfAborted();
    const child = spawn('/bin/sh', ['-c', DIE_WITH_PARENT, 'sh', ...zitadel, ...launch.args], {
      cwd: pod.root,
      env: launch.env,
      stdio: ['ignore', log, log, 'pipe'],
      signal: pod.signal,
      killSignal: 'SIGKILL',
    });
    const lifeline = (child.stdio[3] as Writable).on('error', () => undefined);
    return await new Promise((resolve, reject) => {
      child.on('error', (error) => pod.signal.aborted || reject(error));
      child.on('exit', (code) => {
        lifeline.end('\n');
        resolve(code ?? 137);
      });
    });
  } catch (error) {
    pod.signal.throwIfAborted();
    writeSync(log, `${String(error)}\n`);
    return 1;
  } finally {
    closeSync(log);
  }
}
