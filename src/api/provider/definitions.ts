import type { Definition } from '../schema.ts';
import { CLUSTER_PROVIDER_CONFIG, INSTANCE, PROVIDER_CONFIG, SMTP_CONFIG, TRUSTED_DOMAIN } from './kinds.ts';
import * as schemas from './schema.ts';

const providerConfig = {
  spec: schemas.providerConfigSpec,
  status: schemas.providerConfigStatus,
  categories: ['zitadel'],
  columns: [{ name: 'Users', type: 'integer', jsonPath: '.status.users' }],
} satisfies Partial<Definition>;
const managed = {
  categories: ['zitadel'],
  columns: [
    { name: 'Synced', type: 'string', jsonPath: '.status.conditions[?(@.type=="Synced")].status' },
    { name: 'ID', type: 'string', jsonPath: '.status.atProvider.id' },
  ],
} satisfies Partial<Definition>;

export const definitions: Definition[] = [
  {
    ...providerConfig,
    kind: PROVIDER_CONFIG,
    description: 'How the objects of one namespace reach a Zitadel.',
  },
  {
    ...providerConfig,
    kind: CLUSTER_PROVIDER_CONFIG,
    status: schemas.clusterProviderConfigStatus,
    description: 'How objects in several namespaces reach a Zitadel.',
  },
  {
    ...managed,
    kind: INSTANCE,
    spec: schemas.instanceSpec,
    status: schemas.instanceStatus,
    description: 'A read-only view of the Zitadel instance that a ProviderConfig reaches.',
  },
  {
    ...managed,
    kind: TRUSTED_DOMAIN,
    spec: schemas.trustedDomainSpec,
    status: schemas.trustedDomainStatus,
    description: 'A host name under which a Zitadel instance may also be shown.',
  },
  {
    ...managed,
    kind: SMTP_CONFIG,
    spec: schemas.smtpConfigSpec,
    status: schemas.smtpConfigStatus,
    description: 'An SMTP provider of a Zitadel instance.',
  },
];
