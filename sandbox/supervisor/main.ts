// The parent of every process in a sandbox. Whoever launches it holds its standard input: if that closes
// before anything was written to it, the owner has died, and the sandbox goes with it.
import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import { json, text } from 'node:stream/consumers';
import { messageOf } from '../../src/api/problem.ts';
import { writeJson } from '../folder.ts';
import { Children } from './children.ts';
import type { Command } from './client.ts';
import { PortBlock } from './ports.ts';
import { identify, readRecord, recordFile } from './record.ts';

const FOLDER_CHECK_MS = 2_000;

const [dir = '.'] = process.argv.slice(2);
const token = randomUUID();
const supervisor = identify(process.pid);
const server = createServer();
const ports = await PortBlock.claim(server);
const children = new Children(dir, () => {
  if (ownsFolder()) writeRecord();
});

function ownsFolder(): boolean {
  return readRecord(dir)?.token === token;
}

function writeRecord(): void {
  writeJson(recordFile(dir), { supervisor, port: ports.first, token, processes: children.identities });
}

async function shutDown(): Promise<void> {
  await children.close();
  if (ownsFolder()) rmSync(recordFile(dir));
  process.exit();
}

async function obey(request: IncomingMessage): Promise<unknown> {
  if (request.headers.authorization !== token) throw new Error('This is another sandbox.');
  const command = (await json(request)) as Command;
  switch (command.verb) {
    case 'port':
      return ports.port(command.name);
    case 'pid':
      return children.pid(command.name);
    case 'start':
      return children.start(command.spec);
    case 'stop':
      return children.stop(command.name, command.signal);
  }
}

server.on('request', (request, response) => {
  obey(request).then(
    (result) => response.end(JSON.stringify({ result })),
    (error: unknown) => response.end(JSON.stringify({ error: messageOf(error) })),
  );
});
for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => void shutDown());
process.on('uncaughtException', (error) => {
  console.error(error);
  void shutDown();
});
writeRecord();
// With its folder deleted, `down` could never find this sandbox again.
setInterval(() => void (ownsFolder() || shutDown()), FOLDER_CHECK_MS);
if ((await text(process.stdin).catch(() => '')) === '') await shutDown();
