import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Sandbox } from '../../../sandbox/index.ts';
import { Server } from '../../e2e/nats/support.ts';

/** A client's view of one of the site's two NATS systems. */
export function natsAt({ dir, env }: Sandbox, name: 'alpha' | 'beta') {
  const operator = JSON.parse(readFileSync(join(dir, 'state', 'nats', name, 'operator.json'), 'utf8'));
  const url = name === 'alpha' ? env.NATS_URL : env.NATS_BETA_URL;
  const server: Server = Object.assign(Object.create(Server.prototype), { operator, url, settings: {} });
  return Object.assign(server, { ref: { namespace: 'nats', name } });
}

/** The names of the accounts that a server holds for a namespace. */
export async function accountsOn(server: Server, namespace: string) {
  const names = [];
  for (const id of await server.accounts()) names.push((await server.claims(id))?.name ?? '');
  return names.filter((name) => name.includes(namespace)).sort();
}
