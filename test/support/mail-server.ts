import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import type { Certificate } from '../../sandbox/part.ts';

const REPLIES = { AUTH: '235 Welcome', DATA: '354 Go on', QUIT: '221 Bye', STARTTLS: '502 No TLS here' };

export const secured = (socket: Socket, { certFile, keyFile }: Certificate) =>
  new TLSSocket(socket, { isServer: true, cert: readFileSync(certFile), key: readFileSync(keyFile) }).on(
    'error',
    () => socket.destroy(),
  );

/** Listens on loopback, and gives HOST:PORT. It keeps no test file open. */
export async function listening(server: Server) {
  server.on('connection', (socket) => socket.unref().on('error', () => socket.destroy()));
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export interface Script {
  /** The reply to a command, or to the `.` that ends a mail, where it is not yes. */
  reply?: (line: string) => string | undefined;
  /** What follows its name in the reply to EHLO. */
  offers?: string;
  startTls?: Certificate;
  implicitTls?: Certificate;
}

/** A mail server for the replies that Mailpit never gives. `heard` has the commands. */
export async function mailServer({ reply, offers = 'AUTH PLAIN', startTls, implicitTls }: Script = {}) {
  const heard: string[] = [];
  function serve(socket: Socket) {
    let [rest, inMail] = ['', false];
    function answer(line: string) {
      if (inMail && line !== '.') return;
      heard.push(line);
      const [verb = ''] = line.split(' ');
      if (verb === 'STARTTLS' && startTls) {
        socket.removeAllListeners('data').write('220 Go on\r\n');
        return serve(secured(socket, startTls));
      }
      const text =
        reply?.(line) ?? (verb === 'EHLO' ? `250-test\r\n250 ${offers}` : REPLIES[verb]) ?? '250 OK';
      inMail = text.startsWith('354');
      socket.write(`${text}\r\n`);
    }
    socket.on('data', (chunk) => {
      const lines = (rest + chunk.toString()).split('\r\n');
      rest = lines.pop()!;
      for (const line of lines) answer(line);
    });
  }
  const server = createServer((plain) => {
    const socket = implicitTls ? secured(plain, implicitTls) : plain;
    socket.write('220 test\r\n');
    serve(socket);
  });
  return { host: await listening(server), heard };
}
