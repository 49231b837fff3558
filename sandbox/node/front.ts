import { once } from 'node:events';
import net from 'node:net';

/** A Deployment's one address. It passes connections on to whichever process is serving, as a Service does. */
export class Front {
  port?: number;
  private server?: net.Server;

  constructor(private readonly backend: () => number | undefined) {}

  /** Port 0 is any free one. */
  async listen(port: number): Promise<number> {
    if (this.port === port) return port;
    const server = net.createServer({ noDelay: true }, (client) => this.forward(client));
    await once(server.listen(port, '127.0.0.1'), 'listening');
    this.close();
    this.server = server;
    this.port = (server.address() as net.AddressInfo).port;
    return this.port;
  }

  close(): void {
    this.server?.close();
    this.port = undefined;
  }

  private forward(client: net.Socket): void {
    const port = this.backend();
    if (!port) return void client.destroy();
    const upstream = net.connect({ port, host: '127.0.0.1', noDelay: true });
    client.on('error', () => upstream.destroy());
    upstream.on('error', () => client.destroy());
    client.pipe(upstream).pipe(client);
  }
}
