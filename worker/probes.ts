import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { messageOf } from '../src/api/problem.ts';
import { UsageError } from './settings.ts';

export type Route = () => Promise<{ status: number; body: string }>;

/** 200 with no complaint, else 503 listing them. */
export function probe(complaints: () => string[]): Route {
  return async () => {
    const found = complaints();
    return found.length === 0
      ? { status: 200, body: 'ok\n' }
      : { status: 503, body: `${found.join('\n')}\n` };
  };
}

export async function serve(
  flag: string,
  address: string,
  routes: Record<string, Route>,
): Promise<Server | undefined> {
  if (address === '0') return undefined;
  const server = createServer((request, response) => {
    const path = request.url?.split('?')[0] ?? '';
    const answer = routes[path]?.() ?? Promise.resolve({ status: 404, body: 'not found\n' });
    void answer
      .catch((error: unknown) => ({ status: 500, body: messageOf(error) }))
      .then(({ status, body }) =>
        response.writeHead(status, { 'content-type': 'text/plain; version=0.0.4' }).end(body),
      );
  });
  const colon = address.lastIndexOf(':');
  server.listen({
    host: address.slice(0, colon).replace(/^\[|]$/g, '') || undefined,
    port: Number(address.slice(colon + 1)),
  });
  await once(server, 'listening').catch((error: unknown) => {
    throw new UsageError(
      `${flag}: cannot listen on ${address} (${messageOf(error)}). Choose another address, or 0 for none.`,
    );
  });
  return server;
}
