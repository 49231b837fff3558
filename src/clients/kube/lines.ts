import type { Readable } from 'node:stream';

/**
 * A watch's complete lines. Node's readline is not used: once its reader has left, an error on the
 * stream has no listener and ends the process.
 */
export async function* linesOf(stream: Readable): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of stream.setEncoding('utf8')) {
    const lines = (rest + String(chunk)).split('\n');
    rest = lines.pop() ?? '';
    yield* lines;
  }
}
