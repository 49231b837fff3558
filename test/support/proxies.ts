import { once } from 'node:events';
import http from 'node:http';
import net, { type AddressInfo, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { Kube } from '../../src/clients/kube/kube.ts';
import { Transport } from '../../src/clients/kube/transport.ts';

/** A server on loopback that stands before another, so that a test can break the way there. */
class Proxy {
  /** While set, every new connection is dropped. */
  down = false;
  private readonly sockets = new Set<Socket>();

  constructor(protected readonly server: net.Server) {
    server.prependListener('connection', (socket: Socket) => {
      this.sockets.add(socket);
      socket.on('error', () => undefined).on('close', () => this.sockets.delete(socket));
      if (this.down) socket.destroy();
    });
  }

  async listen() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  get address() {
    return `127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  dropConnections() {
    for (const socket of this.sockets) socket.destroy();
  }

  goDown() {
    this.down = true;
    this.dropConnections();
  }

  close() {
    this.server.close();
    this.dropConnections();
  }
}

function relay(socket: Socket, address: string) {
  if (socket.destroyed) return;
  const { hostname, port } = new URL(`tcp://${address}`);
  const upstream = net.connect(Number(port), hostname).on('error', () => socket.destroy());
  socket.on('close', () => upstream.destroy());
  socket.pipe(upstream).pipe(socket);
}

export const tcpProxy = (address: string) =>
  new Proxy(net.createServer((socket) => relay(socket, address))).listen();

/** Accepts connections and never answers, as a server that is frozen does. */
export async function silentServer() {
  const server = net.createServer((socket) => {
    accepted.count++;
    if (upstream) relay(socket, upstream);
    else socket.resume();
  });
  const accepted = { count: 0 };
  const proxy = await new Proxy(server).listen();
  let upstream: string | undefined;
  /** It is back, as the server at this address. */
  function answerAs(address: string) {
    upstream = address;
    proxy.dropConnections();
  }
  return Object.assign(proxy, { accepted, answerAs });
}

/** Passes requests on to an API server, with the credentials of `upstream`. */
export class KubeProxy extends Proxy {
  readonly requests: URL[] = [];
  /** Every byte of every reply. */
  replies = '';
  /** May change a request, or give a status code to answer with in place of the server. */
  intercept: (url: URL) => number | undefined = () => undefined;
  /** While set, a watch that the server has ended stays open. */
  lingers = false;
  private readonly silencers = new Set<() => void>();

  constructor(private readonly upstream: Kube) {
    super(http.createServer());
    this.server.on('request', (request, response) => {
      this.relay(request, response).catch(() => response.destroy());
    });
  }

  /** A client that goes through this proxy. */
  get transport() {
    const config = new KubeConfig();
    config.loadFromClusterAndUser(
      { name: 'proxy', server: `http://${this.address}`, skipTLSVerify: true },
      { name: 'none' },
    );
    return new Transport(config);
  }

  /** The replies that are open now stay open, and carry nothing more. */
  silence() {
    for (const silence of this.silencers) silence();
  }

  private async relay(request: http.IncomingMessage, response: http.ServerResponse) {
    const url = new URL(request.url!, 'http://proxy');
    const code = this.intercept(url);
    this.requests.push(url);
    if (code) return void response.writeHead(code).end('{}');

    const body = await text(request);
    const reply = await this.upstream.transport.open({
      method: request.method as 'GET',
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
      headers: { accept: request.headers.accept!, 'content-type': request.headers['content-type']! },
      body: body ? JSON.parse(body) : undefined,
    });
    const silence = () => void reply.unpipe(response);
    this.silencers.add(silence);
    response.on('close', () => {
      this.silencers.delete(silence);
      reply.destroy();
    });
    response.writeHead(reply.statusCode!).flushHeaders();
    reply.on('error', () => response.destroy()).on('data', (chunk) => (this.replies += chunk));
    reply.pipe(response, { end: !(this.lingers && url.searchParams.has('watch')) });
  }
}
