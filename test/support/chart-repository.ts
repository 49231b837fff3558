import { once } from 'node:events';
import { mkdtempSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename, join } from 'node:path';
import { sandbox } from './sandbox.ts';

/** Serves the sandbox's chart on loopback, once for each pair of chart and Zitadel version. */
export async function serveCharts(versions: Record<string, string>) {
  const folder = mkdtempSync(join(sandbox.dir, 'charts-'));
  for (const [version, app] of Object.entries(versions)) {
    await sandbox.helm([
      'package',
      sandbox.env.AUTHLOOM_CHART!,
      '-d',
      folder,
      '--version',
      version,
      '--app-version',
      app,
    ]);
  }
  await sandbox.helm(['repo', 'index', folder]);
  const server = createServer((request, response) =>
    response.end(readFileSync(join(folder, basename(request.url!)))),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => server.close() };
}
