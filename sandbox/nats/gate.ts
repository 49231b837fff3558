import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** A loopback proxy in front of a NATS server, which lets a fault strike at an exact point. */
export class Gate {
  url = '';
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer((client) => this.admit(client));
  private trap?: { pattern: RegExp; hold(send: () => void): void };

  constructor(private readonly serverUrl: string) {}

  async open(): Promise<this> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `nats://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  /** Holds back every request that matches. Resolves at the first, with the function that lets them all through. */
  holdAt(pattern: RegExp): Promise<() => void> {
    const held: (() => void)[] = [];
    const release = (): void => {
      this.trap = undefined;
      for (const send of held.splice(0)) send();
    };
    return new Promise((sprung) => {
      const hold = (send: () => void): void => {
        held.push(send);
        sprung(release);
      };
      this.trap = { pattern, hold };
    });
  }

  close(): void {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  private admit(client: Socket): void {
    const upstream = connect(Number(new URL(this.serverUrl).port), '127.0.0.1');
    for (const socket of [client, upstream]) {
      this.sockets.add(socket.setNoDelay());
      socket.on('error', () => undefined);
      socket.on('close', () => {
        this.sockets.delete(socket);
        client.destroy();
        upstream.destroy();
      });
    }
    upstream.pipe(client);
    client.on('data', (chunk: Buffer) => {
      const { trap } = this;
      if (!trap?.pattern.test(chunk.toString('latin1'))) return void upstream.write(chunk);
      client.pause();
      trap.hold(() => {
        upstream.write(chunk);
        client.resume();
      });
    });
  }
}
