import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:net';

// Below the range that kernels hand to outgoing connections, so a port stays free while its server restarts.
const FIRST_PORT = 20_000;
const BLOCKS = 60;
const BLOCK_SIZE = 200;
// Some servers also take the port after their own.
const STEP = 2;

async function listen(server: Server, port: number): Promise<boolean> {
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
    return true;
  } catch {
    return false;
  }
}

async function isFree(port: number): Promise<boolean> {
  const probe = createServer();
  if (!(await listen(probe, port))) return false;
  await once(probe.close(), 'close');
  return true;
}

/** A sandbox's own range of ports. Its supervisor listens on the first, which keeps other sandboxes out. */
export class PortBlock {
  private readonly named = new Map<string, Promise<number>>();
  private last: number;

  private constructor(readonly first: number) {
    this.last = first;
  }

  static async claim(server: Server): Promise<PortBlock> {
    const offset = randomInt(BLOCKS);
    for (let index = 0; index < BLOCKS; index++) {
      const first = FIRST_PORT + ((offset + index) % BLOCKS) * BLOCK_SIZE;
      if (await listen(server, first)) return new PortBlock(first);
    }
    throw new Error('No range of loopback ports is free. Stop another sandbox.');
  }

  async port(name: string): Promise<number> {
    const port = this.named.get(name) ?? this.nextFree();
    this.named.set(name, port);
    return port;
  }

  private async nextFree(): Promise<number> {
    while (this.last + STEP < this.first + BLOCK_SIZE) {
      const port = (this.last += STEP);
      if (await isFree(port)) return port;
    }
    throw new Error('The sandbox has used up its ports. Start a new one.');
  }
}
