import { z } from 'zod';
import { CONFIG_MAP, DEPLOYMENT, POD } from '../builtin.ts';
import { WRITE, type Module } from '../module.ts';
import { TRUSTED_DOMAIN } from '../provider/kinds.ts';
import { MANAGED_KINDS } from '../provider/objects/index.ts';
import { durationSetting, listSetting, switchSetting } from '../schema.ts';
import {
  CHART_KINDS,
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
    .describe(
      "how long Helm waits for each hook and for a rollout, and the least time that the chart's Jobs get",
    ),
  helmSkipSchemaValidation: switchSetting
    .default(false)
    .describe("do not check values against the chart's schema, which needs the internet"),
  stackNamespaces: listSetting
    .optional()
    .describe('namespaces whose AuthStacks are served, beside those labelled authloom.io/stacks=true'),
});

const children = [...CHILD_NOUNS.keys()];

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
    { to: CHART_KINDS, verbs: [...WRITE, 'update', 'watch'] },
    { to: [POD], verbs: ['get', 'list', 'watch'] },
    { to: [POD], verbs: ['get'], subresource: 'log' },
    { to: [VOLUME_CLAIM, ...MANAGED_KINDS], verbs: ['list'] },
    { to: [VOLUME, CLUSTER_EXTERNAL_SECRET], verbs: ['get', 'patch'] },
  ],
  settings: authstackSettings,
};
