import { z } from 'zod';
import { CONFIG_MAP, SECRET } from '../builtin.ts';
import type { Module } from '../module.ts';
import type { Column, Definition } from '../schema.ts';
import { CLUSTER_PROVIDER_CONFIG, INSTANCE, PROVIDER_CONFIG, SMTP_CONFIG, TRUSTED_DOMAIN } from './kinds.ts';
import { definitionOf } from './managed-schema.ts';
import { MANAGED_KINDS } from './objects/index.ts';
import * as schemas from './schema.ts';

const CONFIG_COLUMNS: Column[] = [{ name: 'Users', type: 'integer', jsonPath: '.status.users' }];
const MANAGED_COLUMNS: Column[] = [
  { name: 'Synced', type: 'string', jsonPath: '.status.conditions[?(@.type=="Synced")].status' },
  { name: 'ID', type: 'string', jsonPath: '.status.atProvider.id' },
];

const common = { categories: ['zitadel'], columns: MANAGED_COLUMNS };

const own: Definition[] = [
  {
    kind: PROVIDER_CONFIG,
    spec: schemas.providerConfigSpec,
    status: schemas.providerConfigStatus,
    description: 'How the objects of one namespace reach a Zitadel.',
    columns: CONFIG_COLUMNS,
  },
  {
    kind: CLUSTER_PROVIDER_CONFIG,
    spec: schemas.providerConfigSpec,
    status: schemas.clusterProviderConfigStatus,
    description: 'How objects in several namespaces reach a Zitadel.',
    columns: CONFIG_COLUMNS,
  },
  {
    kind: INSTANCE,
    spec: schemas.instanceSpec,
    status: schemas.instanceStatus,
    description: 'A read-only view of the Zitadel instance that a ProviderConfig reaches.',
  },
  {
    kind: TRUSTED_DOMAIN,
    spec: schemas.trustedDomainSpec,
    status: schemas.trustedDomainStatus,
    description: 'A host name under which a Zitadel instance may also be shown.',
  },
  {
    kind: SMTP_CONFIG,
    spec: schemas.smtpConfigSpec,
    status: schemas.smtpConfigStatus,
    description: 'An SMTP provider of a Zitadel instance.',
  },
].map((definition) => ({ ...common, ...definition }));

export const definitions = [...own, ...MANAGED_KINDS.map((kind) => definitionOf(kind, common))];

export const providerModule: Module = {
  name: 'provider',
  definitions,
  watches: [SECRET, CONFIG_MAP],
  // To write connection Secrets, and to hold a credentials Secret while objects need it to clean up.
  access: [{ to: [SECRET], verbs: ['create', 'patch', 'delete'] }],
  settings: z.object({}),
};
