import { join } from 'node:path';
import { matchesLabels } from '../../src/api/resource.ts';
import { readJson, writeJson } from '../folder.ts';
import type { Deployment, Service } from './types.ts';

/** Remembers each Deployment's port, and writes the file from which cluster-dns answers. */
export class Addresses {
  private readonly ports: Record<string, number>;
  private readonly services = new Map<string, { cluster: string; service: Service }>();
  private readonly endpoints = new Map<string, { cluster: string; deployment: Deployment; port: number }>();

  constructor(private readonly dir: string) {
    this.ports = readJson(join(dir, 'ports.json')) ?? {};
    this.publish();
  }

  lastPort(cluster: string, { metadata }: Deployment): number | undefined {
    return this.ports[`${cluster}/${metadata.namespace}/${metadata.name}`];
  }

  addEndpoint(cluster: string, deployment: Deployment, port: number): void {
    const { namespace, name, uid } = deployment.metadata;
    this.ports[`${cluster}/${namespace}/${name}`] = port;
    writeJson(join(this.dir, 'ports.json'), this.ports);
    this.endpoints.set(uid, { cluster, deployment, port });
    this.publish();
  }

  addService(cluster: string, service: Service): void {
    this.services.set(service.metadata.uid, { cluster, service });
    this.publish();
  }

  /** Takes a Service's or a Deployment's UID. */
  remove(uid: string): void {
    if (this.services.delete(uid) || this.endpoints.delete(uid)) this.publish();
  }

  private publish(): void {
    const records = [...this.services.values()].flatMap(({ cluster, service: { metadata, spec } }) => {
      const endpoint = [...this.endpoints.values()].find(
        ({ cluster: where, deployment }) =>
          where === cluster &&
          deployment.metadata.namespace === metadata.namespace &&
          spec.selector &&
          matchesLabels(deployment.spec.template.metadata?.labels, spec.selector),
      );
      if (!endpoint) return [];
      return (spec.ports ?? []).map(({ port }) => [
        `${metadata.name}.${metadata.namespace}:${port}`,
        endpoint.port,
      ]);
    });
    writeJson(join(this.dir, 'services.json'), Object.fromEntries(records));
  }
}
