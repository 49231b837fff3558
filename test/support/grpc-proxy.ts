import { once } from 'node:events';
import http2 from 'node:http2';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

/** `refuse` never reaches the server. `lose` does, and the caller hears only that the connection failed. */
export type Fate = 'pass' | 'refuse' | 'lose';

const UNAVAILABLE = '14';

/** Stands on loopback before a plaintext gRPC server, records the calls and makes some of them fail. */
export class GrpcProxy {
  /** Method names, in order of arrival. */
  readonly calls: string[] = [];
  fate: (method: string) => Fate | Promise<Fate> = () => 'pass';
  private readonly sessions = new Set<http2.Http2Session>();
  private readonly server = http2.createServer();

  private constructor(private readonly target: string) {
    this.server.on('session', (session) => this.sessions.add(session));
    this.server.on('stream', (stream, headers) => {
      stream.on('error', () => undefined);
      this.relay(stream, headers).catch(() => stream.destroy());
    });
  }

  static async start(target: string) {
    const proxy = new GrpcProxy(target);
    await once(proxy.server.listen(0, '127.0.0.1'), 'listening');
    return proxy;
  }

  get url() {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  close() {
    this.server.close();
    for (const session of this.sessions) session.destroy();
  }

  private async relay(stream: http2.ServerHttp2Stream, headers: http2.IncomingHttpHeaders) {
    const method = headers[':path']!.replace(/.*\//, '');
    const body = await buffer(stream);
    this.calls.push(method);
    const fate = await this.fate(method);
    const reply = fate === 'refuse' ? undefined : await this.forward(headers, body);
    if (!reply || fate === 'lose') {
      const failure = { 'grpc-status': UNAVAILABLE, 'grpc-message': 'connection reset' };
      return stream.respond({ 'content-type': 'application/grpc', ...failure }, { endStream: true });
    }
    if (!reply.trailers) return stream.respond(reply.headers, { endStream: true });
    stream.respond(reply.headers, { waitForTrailers: true });
    stream.once('wantTrailers', () => stream.sendTrailers(reply.trailers!));
    stream.end(reply.body);
  }

  private async forward(headers: http2.IncomingHttpHeaders, body: Buffer) {
    const session = http2.connect(this.target).on('error', () => undefined);
    try {
      const reply: Record<string, http2.IncomingHttpHeaders | undefined> = {};
      const request = session.request(headers).end(body);
      request.on('response', (found) => (reply.headers = found));
      request.on('trailers', (found) => (reply.trailers = found));
      return { body: await buffer(request), headers: reply.headers, trailers: reply.trailers };
    } finally {
      session.close();
    }
  }
}
