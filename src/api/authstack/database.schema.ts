import { z } from 'zod';
import { freeObject, optional, requiredSection, rules, section, stringMap, text } from '../schema.ts';

const storeKind = z.enum(['ClusterSecretStore', 'SecretStore']);
const sslMode = z.enum(['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full']);

const embedded = section('A database of its own: a PSQLCluster, or else a CloudNativePG Cluster.', {
  instances: z.int().default(1).describe('How many PostgreSQL servers.'),
  storage: requiredSection("The servers' volumes.", {
    size: z.string().default('2Gi').describe('Size of each volume.'),
    class: z.string().default('psql').describe('Its StorageClass.'),
  }),
  postgresql: section("PostgreSQL's own settings.", {
    version: z.string().default('17').describe('Major version.'),
    parameters: stringMap.optional().describe('Server parameters.'),
  }),
  app: section('What Zitadel logs in as.', {
    role: z.string().default('zitadel').describe('The role.'),
    database: z.string().default('zitadel').describe('The database.'),
    externalSecret: section("Takes the role's `username` and `password` from a store.", {
      secretStore: requiredSection('The store.', {
        name: text.describe('Its name.'),
        kind: storeKind.default('ClusterSecretStore').describe('Its kind.'),
        namespace: optional('Passed on to the PSQLCluster.'),
      }),
      secretRef: requiredSection('The entry.', { path: text.describe('Its path.') }),
    }),
  }),
  ha: section('High availability.', {
    enabled: z.boolean().default(false).describe('Run `replicas` servers in place of `instances`.'),
    replicas: z.int().default(3).describe('How many.'),
    topologySpreadByZone: z.boolean().default(true).describe('Keep them in different zones.'),
  }),
  monitoring: section('Metrics.', { enabled: z.boolean().default(true).describe('Create a PodMonitor.') }),
  sslMode: sslMode.default('disable').describe('How Zitadel connects.'),
  cnpg: section("Changes to the CloudNativePG Cluster's spec.", {
    values: freeObject.optional().describe('Merged over it.'),
    overrideAllValues: freeObject.optional().describe('Replaces it.'),
  }),
});

export const database = requiredSection('Exactly one of the three modes.', {
  external: section('A database that you run.', {
    dsnSecretRef: requiredSection('The Secret with its DSN, in the install namespace.', {
      name: text.describe('Its name.'),
      key: optional('The key. Default: `dsn`.'),
      namespace: optional('Ignored.'),
    }),
  }),
  psqlClusterRef: section(
    'An existing PSQLCluster. Its Secret `NAME-app` must be in the install namespace.',
    {
      name: text.describe('Its name.'),
      namespace: optional("Where its Service is. Default: the stack's namespace."),
      sslMode: sslMode.optional().describe('How Zitadel connects. Default: `disable`.'),
    },
  ),
  embedded,
}).meta(
  rules({
    rule: '[has(self.external), has(self.psqlClusterRef), has(self.embedded)].exists_one(set, set)',
    message: 'set exactly one of external, psqlClusterRef and embedded',
  }),
);

export type EmbeddedDatabase = NonNullable<z.infer<typeof embedded>>;
