import type { KubeObject } from '../../src/api/resource.ts';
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

export interface Source {
  name?: string;
  secretName?: string;
  key?: string;
  items?: { key: string; path: string }[];
  optional?: boolean;
}

export interface Sources {
  secret?: Source;
  configMap?: Source;
}

export interface Container {
  name: string;
  image: string;
  command?: string[];
  args?: string[];
  env?: { name: string; value?: string; valueFrom?: { secretKeyRef?: Source; configMapKeyRef?: Source } }[];
  envFrom?: { prefix?: string; secretRef?: Source; configMapRef?: Source }[];
  volumeMounts?: { name: string; mountPath: string; subPath?: string }[];
}

export interface PodTemplate {
  metadata?: { labels?: Record<string, string>; annotations?: Record<string, string> };
  spec: {
    containers: Container[];
    initContainers?: Container[];
    volumes?: (Sources & { name: string; projected?: { sources?: Sources[] } })[];
  };
}

export type Job = KubeObject<
  { template: PodTemplate; backoffLimit?: number; activeDeadlineSeconds?: number },
  { startTime?: string; failed?: number }
>;

export type Deployment = KubeObject<{ template: PodTemplate; replicas?: number }>;

export type Service = KubeObject<{ selector?: Record<string, string>; ports?: { port: number }[] }>;
