import type { Kube } from '../../src/clients/kube/kube.ts';
import type { DatabaseOperators } from '../database/operators.ts';
import type { ServerSettings } from '../database/server.ts';
import type { Addresses } from './addresses.ts';

export interface NodeSettings {
  /** For pods' files, and the addresses that outlast a restart. */
  dir: string;
  logDir: string;
  /** Kubeconfig files by cluster name. */
  clusters: Record<string, string>;
  zitadel: [string, ...string[]];
  database: ServerSettings;
  certificate: { certFile: string; keyFile: string };
}

/** The node, as one API server's workloads see it. */
export interface Host {
  cluster: string;
  kube: Kube;
  settings: NodeSettings;
  databases: DatabaseOperators;
  addresses: Addresses;
  /** Calls `look` again whenever a Secret or ConfigMap in the namespace changes, until it gives something. */
  until<T>(namespace: string, look: () => Promise<T | undefined>, signal: AbortSignal): Promise<T>;
}
