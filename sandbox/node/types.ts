import type { KubeObject } from '../../src/api/resource.ts';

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

export type Deployment = KubeObject<{ template: PodTemplate; selector: object; replicas?: number }>;

export type Service = KubeObject<{ selector?: Record<string, string>; ports?: { port: number }[] }>;
