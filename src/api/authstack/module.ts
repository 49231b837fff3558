import { z } from 'zod';
import {
  CONFIG_MAP,
  DEPLOYMENT,
  JOB,
  POD,
  ROLE,
  ROLE_BINDING,
  SECRET,
  SERVICE,
  SERVICE_ACCOUNT,
} from '../builtin.ts';
import { WRITE, type Module } from '../module.ts';
import { TRUSTED_DOMAIN } from '../provider/kinds.ts';
import { resource } from '../resource.ts';
import { durationSetting, listSetting, switchSetting } from '../schema.ts';
import {
  CLUSTER_EXTERNAL_SECRET,
  CLUSTER_SECRET_STORE,
  LEASE,
  SMTP_SENDER,
  TARGET_CONFIGS,
  VOLUME,
  VOLUME_CLAIM,
} from './kinds.ts';
import { definition } from './schema.ts';
import { CHILD_NOUNS } from './steps.ts';

export const authstackSettings = z.object({
  chart: z
    .string()
    .default('https://charts.zitadel.com')
    .describe("where Zitadel's chart is: a repository's URL, an oci:// reference or a folder"),
  chartPlainHttp: switchSetting
    .optional()
    .describe('fetch an oci:// chart without TLS (default: only from loopback)'),
  helmTimeout: durationSetting
    .prefault('5m')
    .describe('how long Helm waits for each hook, and for a rollout'),
  helmSkipSchemaValidation: switchSetting
    .default(false)
    .describe("do not check values against the chart's schema, which needs the internet"),
  stackNamespaces: listSetting
    .optional()
    .describe('namespaces whose AuthStacks are served, beside those labelled authloom.io/stacks=true'),
});

const children = [...CHILD_NOUNS.keys()];

/** Helm runs with the worker's rights, so these are the kinds that the chart itself renders. */
const chartKinds = [
  SECRET,
  CONFIG_MAP,
  SERVICE,
  SERVICE_ACCOUNT,
  DEPLOYMENT,
  JOB,
  ROLE,
  ROLE_BINDING,
  resource('apps/v1', 'ReplicaSet'),
  resource('gateway.networking.k8s.io/v1', 'HTTPRoute'),
  resource('gateway.networking.k8s.io/v1', 'GRPCRoute'),
  resource('networking.k8s.io/v1', 'Ingress', { plural: 'ingresses' }),
  resource('autoscaling/v2', 'HorizontalPodAutoscaler'),
  resource('policy/v1', 'PodDisruptionBudget'),
  resource('monitoring.coreos.com/v1', 'ServiceMonitor'),
];

export const authstackModule: Module = {
  name: 'authstack',
  definitions: [definition],
  watches: [
    ...children,
    CONFIG_MAP,
    DEPLOYMENT,
    TRUSTED_DOMAIN,
    SMTP_SENDER,
    CLUSTER_SECRET_STORE,
    ...TARGET_CONFIGS,
  ],
  access: [
    { to: [...children, LEASE], verbs: WRITE },
    { to: chartKinds, verbs: [...WRITE, 'update', 'watch'] },
    { to: [POD], verbs: ['get', 'list', 'watch'] },
    { to: [VOLUME_CLAIM], verbs: ['list'] },
    { to: [VOLUME, CLUSTER_EXTERNAL_SECRET], verbs: ['get', 'patch'] },
  ],
  settings: authstackSettings,
};
