import { chownSync, existsSync, mkdirSync } from 'node:fs';
import { execa } from 'execa';
import type { Context, Part } from '../part.ts';
import { realZitadel } from '../zitadel/program.ts';
import type { ServerSettings } from './server.ts';

export async function serverSettings(context: Context): Promise<ServerSettings> {
  if (!realZitadel()) return { host: context.path('database', 'files'), port: '5432' };
  return {
    host: '127.0.0.1',
    port: String(await context.port('postgresql')),
    psql: await context.program('psql'),
  };
}

// PostgreSQL refuses to run as root.
const OWNER = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;

async function startPostgres(context: Context, { host, port }: ServerSettings): Promise<void> {
  const data = context.path('database', 'postgresql');
  if (!existsSync(`${data}/PG_VERSION`)) {
    const options = ['--username=zitadel', '--auth=trust', '--encoding=UTF8', '--locale=C', '--no-sync'];
    mkdirSync(data, { recursive: true });
    if (OWNER) chownSync(data, OWNER.uid, OWNER.gid);
    await execa(await context.program('initdb'), ['--pgdata', data, ...options], { ...OWNER, cwd: data });
  }
  const settings = {
    listen_addresses: host,
    port,
    unix_socket_directories: '',
    max_connections: 300,
    fsync: 'off',
    synchronous_commit: 'off',
    full_page_writes: 'off',
    jit: 'off',
  };
  const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  await context.run({
    name: 'postgresql',
    label: `PostgreSQL at ${host}:${port}`,
    command: await context.program('postgres'),
    args: ['-D', data, ...flags],
    ...OWNER,
    stopSignal: 'SIGINT',
    ready: { port: Number(port) },
  });
}

export const database: Part = {
  name: 'database',
  programs: realZitadel() ? ['postgres', 'initdb', 'psql'] : [],
  async start(context) {
    const settings = await serverSettings(context);
    if (settings.psql) await startPostgres(context, settings);
    else mkdirSync(settings.host, { recursive: true });
  },
};
