import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import getPort from 'get-port';
import { log } from '../src/clients/log.ts';
import { SERVER_TUNING } from '../src/clients/temporal/tuning.ts';
import { UsageError } from './settings.ts';

export interface EmbeddedTemporal {
  address: string;
  /** Rejects if the server ends by itself. */
  ended: Promise<void>;
  stop(): Promise<void>;
}

/** Temporal's development server on loopback, with a database that outlives the process. */
export async function startEmbeddedTemporal(namespace: string, dataDir?: string): Promise<EmbeddedTemporal> {
  if (process.env.KUBERNETES_SERVICE_HOST) {
    throw new UsageError(
      'TEMPORAL_ADDRESS is not set. In a pod there is no embedded server: set it to your Temporal.',
    );
  }
  await execa('temporal', ['--version']).catch(() => {
    throw new UsageError(
      'TEMPORAL_ADDRESS is not set and `temporal` is not on PATH. Set it, or install the Temporal CLI.',
    );
  });

  const dir = dataDir ?? join(process.env.XDG_DATA_HOME ?? join(homedir(), '.local', 'share'), 'authloom');
  await mkdir(dir, { recursive: true, mode: 0o700 });
  const port = await getPort({ host: '127.0.0.1', port: 7233 });
  const uiPort = await getPort({ host: '127.0.0.1', port: 8233 });
  const server = execa(
    'temporal',
    [
      ...['server', 'start-dev', '--ip', '127.0.0.1', '--port', `${port}`, '--ui-port', `${uiPort}`],
      ...['--namespace', namespace, '--db-filename', join(dir, 'temporal.db'), '--log-level', 'error'],
      ...SERVER_TUNING.args,
    ],
    {
      env: SERVER_TUNING.env,
      reject: false,
      stdin: 'ignore',
      stdout: 'ignore',
      maxBuffer: Infinity,
      buffer: false,
      stderr: 'inherit',
    },
  );
  log.info({ ui: `http://127.0.0.1:${uiPort}`, dir }, 'Started an embedded Temporal server');

  let stopping = false;
  return {
    address: `127.0.0.1:${port}`,
    ended: server.then(({ exitCode }) => {
      if (!stopping && exitCode !== 0) throw new Error('The embedded Temporal server ended.');
    }),
    async stop() {
      stopping = true;
      server.kill();
      await server;
    },
  };
}
