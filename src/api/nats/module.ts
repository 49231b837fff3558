import { z } from 'zod';
import { CONFIG_MAP, NAMESPACE, SECRET } from '../builtin.ts';
import type { Module } from '../module.ts';
import { switchSetting } from '../schema.ts';
import { accountDefinitions } from './account-schema.ts';
import { NATS_CLUSTER } from './kinds.ts';
import { migrationDefinition } from './migration-schema.ts';
import { ruleDefinitions } from './rule-schema.ts';
import { systemDefinitions } from './system-schema.ts';
import { userDefinition } from './user-schema.ts';

export const natsSettings = z.object({
  natsClusterRef: z
    .string()
    .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?\/[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/, 'expected NAMESPACE/NAME')
    .optional()
    .meta({ env: 'NATS_CLUSTER_REF', description: 'the NatsCluster of Accounts that name none' }),
  natsClusterRefOptional: switchSetting.optional().meta({
    env: 'NATS_CLUSTER_REF_OPTIONAL',
    switch: true,
    description: 'let Accounts name another cluster than the default one',
  }),
  natsUrl: z
    .string()
    .optional()
    .meta({ env: 'NATS_URL', description: 'the server of every System, and of Accounts with no cluster' }),
  natsOperatorNamespace: z
    .string()
    .optional()
    .describe("where the labelled Secrets for --nats-url are (default: --namespace, or the pod's)"),
  natsOperatorVersion: z
    .string()
    .optional()
    .meta({ env: 'OPERATOR_VERSION', description: 'copied to status.operatorVersion' }),
});

export const natsModule: Module = {
  name: 'nats',
  definitions: [
    ...systemDefinitions,
    ...accountDefinitions,
    userDefinition,
    ...ruleDefinitions,
    migrationDefinition,
  ],
  watches: [SECRET, CONFIG_MAP],
  access: [
    { to: [SECRET], verbs: ['create', 'patch', 'delete'] },
    // A Namespace is a Secret's second owner, and its deletion must not take seeds that streams need.
    { to: [NAMESPACE], verbs: ['get'] },
    // For a migration's spec.createTarget, and its undo.
    { to: [NATS_CLUSTER], verbs: ['create', 'delete'] },
  ],
  settings: natsSettings,
};
