// The one thing that the API server asks of a kubelet here: a pod's log.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { manifest, resource } from '../../src/api/resource.ts';
import type { Host } from './host.ts';
import { persistently } from './tasks.ts';

export const NODE_NAME = 'sandbox';
const NODE = resource('v1', 'Node', { namespaced: false });

export const logFileOf = ({ settings, cluster }: Host, namespace: string, pod: string): string =>
  join(settings.logDir, `pod_${cluster}_${namespace}_${pod}.log`);

async function logAt(host: Host, { pathname, searchParams }: URL): Promise<string> {
  const [, namespace, pod] = /^\/containerLogs\/([\w.-]+)\/([\w.-]+)\//.exec(pathname) ?? [];
  const text = namespace && pod && (await readFile(logFileOf(host, namespace, pod), 'utf8').catch(() => ''));
  const lines = (text ?? '').split(/(?<=\n)/);
  return lines.slice(-Number(searchParams.get('tailLines') ?? lines.length)).join('');
}

export async function serveLogs(host: Host): Promise<void> {
  const { certFile, keyFile } = host.settings.certificate;
  const tls = { cert: readFileSync(certFile), key: readFileSync(keyFile) };
  const server = https.createServer(tls, ({ url = '' }, response) => {
    void logAt(host, new URL(url, 'https://node')).then((log) => response.end(log));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const status = {
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    daemonEndpoints: { kubeletEndpoint: { Port: (server.address() as AddressInfo).port } },
  };
  await persistently(async () => {
    await host.kube.apply(NODE, manifest(NODE, { name: NODE_NAME }), 'node');
    await host.kube.patch(NODE, { name: NODE_NAME }, { status }, 'status');
  });
}
