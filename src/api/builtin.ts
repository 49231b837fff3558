import { resource, type KubeObject } from './resource.ts';

export const SECRET = resource('v1', 'Secret');
export const CONFIG_MAP = resource('v1', 'ConfigMap');
export const NAMESPACE = resource('v1', 'Namespace', { namespaced: false });
export const EVENT = resource('v1', 'Event');
export const POD = resource('v1', 'Pod');
export const SERVICE = resource('v1', 'Service');
export const SERVICE_ACCOUNT = resource('v1', 'ServiceAccount');
export const DEPLOYMENT = resource('apps/v1', 'Deployment');
export const JOB = resource('batch/v1', 'Job');
export const ROLE = resource('rbac.authorization.k8s.io/v1', 'Role');
export const ROLE_BINDING = resource('rbac.authorization.k8s.io/v1', 'RoleBinding');
export const CLUSTER_ROLE = resource('rbac.authorization.k8s.io/v1', 'ClusterRole', { namespaced: false });
export const CRD = resource('apiextensions.k8s.io/v1', 'CustomResourceDefinition', { namespaced: false });

/** Values in `data` are base64. */
export interface Secret extends KubeObject {
  type?: string;
  data?: Record<string, string>;
}

export interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
}
