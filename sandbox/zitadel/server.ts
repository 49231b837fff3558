import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import net from 'node:net';
import { buffer } from 'node:stream/consumers';
import { asRefusal, unimplemented } from './errors.ts';
import { answer } from './http/router.ts';
import type { Visit } from './origin.ts';
import { invoke } from './rpc.ts';
import { methodAt } from './services/index.ts';

type Server = Omit<Visit, 'headers'>;

const FRAME_HEADER_BYTES = 5;

async function unary(path: string, frame: Buffer, visit: Visit): Promise<Buffer> {
  const method = methodAt(path);
  if (!method) throw unimplemented('', `The Zitadel stand-in does not serve ${path}`);
  const request = method.requestType.decode(frame.subarray(FRAME_HEADER_BYTES));
  const message = method.responseType.encode(await invoke(method, request, visit)).finish();
  const head = Buffer.alloc(FRAME_HEADER_BYTES);
  head.writeUInt32BE(message.length, 1);
  return Buffer.concat([head, message]);
}

async function respond(
  server: Server,
  request: http.IncomingMessage | http2.Http2ServerRequest,
  response: Pick<http.ServerResponse, 'addTrailers'> & {
    writeHead(status: number, headers: http.OutgoingHttpHeaders): unknown;
    end(body: string | Buffer): unknown;
  },
): Promise<void> {
  const { headers, method = '', url = '' } = request;
  const visit = { ...server, headers };
  const body = await buffer(request);
  if (!headers['content-type']?.startsWith('application/grpc')) {
    const isUpload = headers['content-type']?.startsWith('multipart/');
    const {
      status,
      body: reply,
      headers: more,
    } = await answer(method, url, body.toString(isUpload ? 'latin1' : 'utf8'), visit);
    const plain = typeof reply === 'string' || Buffer.isBuffer(reply);
    response.writeHead(status, { 'content-type': plain ? 'text/plain' : 'application/json', ...more });
    response.end(plain ? reply : JSON.stringify(reply));
    return;
  }
  const outcome = await unary(url, body, visit).catch(asRefusal);
  const refused = outcome instanceof Error;
  response.writeHead(200, { 'content-type': 'application/grpc' });
  response.addTrailers({
    'grpc-status': String(refused ? outcome.code : 0),
    'grpc-message': refused ? encodeURI(outcome.message) : '',
  });
  response.end(refused ? '' : outcome);
}

/**
 * gRPC and HTTP/1.1 on one port. The gRPC framing is done here because gRPC libraries neither share a port
 * nor show a handler the host that was dialled, which is how Zitadel finds the instance.
 */
export async function serve(server: Server): Promise<void> {
  const handle = (request: Parameters<typeof respond>[1], response: Parameters<typeof respond>[2]): void => {
    respond(server, request, response).catch(() => request.destroy());
  };
  const http1 = http.createServer(handle);
  const h2c = http2.createServer(handle);
  const listener = net.createServer({ noDelay: true }, (socket) => {
    socket.on('error', () => socket.destroy());
    socket.once('readable', () => {
      const first = socket.read() as Buffer | null;
      if (!first) return void socket.destroy();
      socket.unshift(first);
      (first.toString('latin1', 0, 3) === 'PRI' ? h2c : http1).emit('connection', socket);
    });
  });
  listener.listen(Number(server.config.text('Port', '8080')), '127.0.0.1');
  await once(listener, 'listening');
}
