import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { sandbox } from './sandbox.ts';

const OCI_MANIFEST = 'application/vnd.oci.image.manifest.v1+json';

const digestOf = (body: Buffer) => `sha256:${createHash('sha256').update(body).digest('hex')}`;

/** What a registry serves of one version, by path. */
function ociFilesOf(version: string, archive: Buffer): [string, Buffer][] {
  const about = (type: string, body: Buffer) => ({
    mediaType: `application/vnd.cncf.helm.${type}`,
    digest: digestOf(body),
    size: body.length,
  });
  const config = Buffer.from(JSON.stringify({ apiVersion: 'v2', name: 'zitadel', version }));
  const parts = {
    config: about('config.v1+json', config),
    layers: [about('chart.content.v1.tar+gzip', archive)],
  };
  const manifest = Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType: OCI_MANIFEST, ...parts }));
  return [
    ...[version, digestOf(manifest)].map((name): [string, Buffer] => [`manifests/${name}`, manifest]),
    ...[config, archive].map((blob): [string, Buffer] => [`blobs/${digestOf(blob)}`, blob]),
  ];
}

/**
 * Serves the sandbox's chart on loopback without TLS, once for each pair of chart and Zitadel version: as a repository
 * at `url`, and as a registry at `oci`.
 */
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
  const read = (name: string) => readFileSync(join(folder, name));
  const inRegistry = Object.keys(versions).flatMap((one) => ociFilesOf(one, read(`zitadel-${one}.tgz`)));
  const files = new Map<string, Buffer>([
    ...readdirSync(folder).map((name): [string, Buffer] => [`/${name}`, read(name)]),
    ...inRegistry.map(([path, body]): [string, Buffer] => [`/v2/charts/zitadel/${path}`, body]),
    ['/v2/charts/zitadel/tags/list', Buffer.from(JSON.stringify({ tags: Object.keys(versions) }))],
  ]);
  const server = createServer(({ url = '' }, response) => {
    const body = files.get(url.split('?')[0]!);
    if (!body) return response.writeHead(404).end();
    const type = url.includes('/manifests/') ? OCI_MANIFEST : 'application/octet-stream';
    const headers = {
      'content-type': type,
      'content-length': body.length,
      'docker-content-digest': digestOf(body),
    };
    return response.writeHead(200, headers).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url: `http://${address}`, oci: `oci://${address}/charts/zitadel`, close: () => server.close() };
}
