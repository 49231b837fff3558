import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import net from 'node:net';
import { buffer } from 'node:stream/consumers';
import tls from 'node:tls';

export interface Call {
  /** `CreateApplication`, or the path of a plain HTTP request. */
  method: string;
  headers: http.IncomingHttpHeaders;
  body: Buffer;
}

/** `pass` sends the call on to Zitadel. What this returns is the answer: a gRPC status, or Zitadel's reply. */
type Fault = (pass: () => Promise<Reply>) => Promise<Reply> | Reply;

interface Reply {
  status?: number;
  headers?: http.OutgoingHttpHeaders;
  body?: Buffer;
  trailers?: http.OutgoingHttpHeaders;
}

const GRPC = { 'content-type': 'application/grpc' };

export const refusal = (code: number, message: string): Reply => ({
  headers: GRPC,
  trailers: { 'grpc-status': String(code), 'grpc-message': encodeURI(message) },
});
export const emptyReply = (): Reply => ({ ...refusal(0, ''), body: Buffer.alloc(5) });
export const lostReply: Fault = async (pass) => pass().then(() => refusal(14, 'The reply was lost'));

/** Stands between a worker and Zitadel on loopback, notes every call, and makes faults. */
export class Proxy {
  calls: Call[] = [];
  port = 0;
  private faults: { method: RegExp; mentions: string; times: number; fault: Fault }[] = [];
  private upstream?: http2.ClientHttp2Session;
  private listener?: net.Server;
  private readonly sockets = new Set<net.Socket>();

  constructor(
    private readonly target: string,
    private readonly certificate?: { cert: string; key: string },
  ) {}

  async start() {
    const handle = (request: any, response: any) =>
      this.serve(request, response).catch(() => request.destroy());
    const [http1, h2] = [http.createServer(handle), http2.createServer(handle)];
    const accept = (socket: net.Socket) => {
      this.sockets.add(
        socket.on('close', () => this.sockets.delete(socket)).on('error', () => socket.destroy()),
      );
      if (socket instanceof tls.TLSSocket)
        return (socket.alpnProtocol === 'h2' ? h2 : http1).emit('connection', socket);
      socket.once('readable', () => {
        const first = socket.read();
        if (!first) return socket.destroy();
        socket.unshift(first);
        (first.toString('latin1', 0, 3) === 'PRI' ? h2 : http1).emit('connection', socket);
      });
    };
    this.listener = this.certificate
      ? tls.createServer({ ...this.certificate, ALPNProtocols: ['h2', 'http/1.1'], noDelay: true }, accept)
      : net.createServer({ noDelay: true }, accept);
    await once(this.listener.listen(this.port, '127.0.0.1'), 'listening');
    this.port = (this.listener.address() as net.AddressInfo).port;
    return this;
  }

  stop() {
    this.listener?.close();
    for (const socket of this.sockets) socket.destroy();
    this.upstream?.destroy();
  }

  /** Applies to the calls of these methods whose request has this text in it. Returns what ends it. */
  inject(method: RegExp, mentions: string, fault: Fault, times = Infinity) {
    const entry = { method, mentions, times, fault };
    this.faults.push(entry);
    return () => void (entry.times = 0);
  }

  /** Lets one call reach Zitadel and never answers it. Resolves when Zitadel has done it. */
  swallow(method: RegExp, mentions: string) {
    return new Promise<void>((done) => {
      this.inject(method, mentions, (pass) => pass().then(() => new Promise(() => done())), 1);
    });
  }

  /** The names of the calls that change something. */
  writes(mentions = '') {
    const writing = this.calls.filter(
      ({ method, body }) => !/^(Get|List|\/)/.test(method) && body.includes(mentions),
    );
    return writing.map(({ method }) => method);
  }

  private async serve(request: http.IncomingMessage, response: http.ServerResponse) {
    const grpc = request.httpVersionMajor === 2;
    const method = grpc ? request.url!.replace(/.*\//, '') : request.url!;
    const call = { method, headers: request.headers, body: await buffer(request) };
    this.calls.push(call);
    const pass = () => (grpc ? this.passGrpc(call) : this.passHttp(request.method!, call));
    const entry = this.faults.find(
      (each) => each.times > 0 && each.method.test(method) && call.body.includes(each.mentions),
    );
    if (entry) entry.times--;
    const { status = 200, headers, body = '', trailers = {} } = await (entry ? entry.fault(pass) : pass());
    response.writeHead(status, headers).addTrailers(trailers);
    response.end(body);
  }

  private async passGrpc({ headers, body }: Call): Promise<Reply> {
    if (!this.upstream || this.upstream.closed || this.upstream.destroyed)
      this.upstream = http2.connect(this.target).on('error', () => undefined);
    const stream = this.upstream.request({ ...headers, ':scheme': 'http' }).end(body);
    let ending: http.IncomingHttpHeaders = {};
    for (const event of ['response', 'trailers'])
      stream.on(event, (more) => (ending = { ...ending, ...more }));
    const reply = await buffer(stream);
    const trailers = { 'grpc-status': ending['grpc-status'], 'grpc-message': ending['grpc-message'] ?? '' };
    return {
      headers: { ...GRPC, 'grpc-encoding': ending['grpc-encoding'] ?? 'identity' },
      body: reply,
      trailers,
    };
  }

  private async passHttp(verb: string, { method: path, headers, body }: Call): Promise<Reply> {
    const [reply] = await once(
      http.request(this.target + path, { method: verb, headers, agent: false }).end(body),
      'response',
    );
    return { status: reply.statusCode, body: await buffer(reply) };
  }
}
