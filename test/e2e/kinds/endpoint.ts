import { createHmac } from 'node:crypto';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import { text } from 'node:stream/consumers';
import { listening } from '../../support/mail-server.ts';

/** For an address that Zitadel stores and never dials. */
export const unused = (path: string) => `http://127.0.0.1:9/${path}`;

export interface Heard {
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** A server on loopback for Zitadel to call. */
export async function endpoint(reply: unknown = {}) {
  const heard: Heard[] = [];
  const server = createServer(async (request, response) => {
    heard.push({ path: request.url!, headers: request.headers, body: await text(request) });
    response.setHeader('connection', 'close');
    response.setHeader('content-type', 'application/json');
    response.end(typeof reply === 'string' ? reply : JSON.stringify(reply));
  });
  return { url: `http://${await listening(server)}`, heard };
}

/** As a receiver checks it. */
export function isSignedWith(key: string | undefined, { headers, body }: Heard) {
  const [, time, signature] = /t=(\d+),v1=(\w+)/.exec(String(headers['zitadel-signature'])) ?? [];
  return createHmac('sha256', key!).update(`${time}.${body}`).digest('hex') === signature;
}
