import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import type { Readiness } from './part.ts';

const PROBE_TIMEOUT_MS = 5_000;

export function isReady(readiness: Readiness): Promise<boolean> {
  return new Promise((resolve) => {
    if ('port' in readiness) {
      const socket = connect(readiness.port, '127.0.0.1', () => {
        socket.destroy();
        resolve(true);
      });
      socket.on('error', () => resolve(false));
      return;
    }
    const { url, headers, caFile } = readiness;
    const ca = caFile && readFileSync(caFile);
    const options = { headers, ca, agent: false, signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) };
    (url.startsWith('https:') ? https : http)
      .get(url, options, (response) => resolve(response.resume().statusCode === 200))
      .on('error', () => resolve(false));
  });
}
