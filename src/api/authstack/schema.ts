import { z } from 'zod';
import { configKind, configRef } from '../provider/schema.ts';
import type { KubeObject } from '../resource.ts';
import {
  flag,
  freeObject,
  optional,
  requiredSection,
  rules,
  section,
  stringMap,
  text,
  type Definition,
} from '../schema.ts';
import { database } from './database.schema.ts';
import { AUTH_STACK } from './kinds.ts';
import { status, type AuthStackStatus } from './status.schema.ts';

const targetRef = {
  name: optional('Default: `clusterName`.'),
  kind: configKind.optional().describe('Default: `ProviderConfig`.'),
};
const patExpiration = optional('When its PAT expires, in RFC 3339. Default: `2029-01-01T00:00:00Z`.');

const firstInstance = section('What the first start creates. Zitadel ignores later changes.', {
  enabled: z.boolean().default(true).describe('Turn it off to join a database that has an instance.'),
  org: optional("The first organization's name. Default: `ZITADEL`."),
  masterkey: requiredSection("The 32 bytes that encrypt Zitadel's data. They must never change.", {
    secretRef: section('A Secret in the install namespace, with the key `masterkey`.', {
      name: z.string().describe('Its name.'),
    }),
    inline: optional('The key itself, for trials only.'),
  }).meta(
    rules(
      {
        rule: "(has(self.secretRef) && self.secretRef.name != '') != (has(self.inline) && self.inline != '')",
        message: 'set exactly one of secretRef.name and inline',
      },
      {
        rule: "!has(self.inline) || self.inline == '' || size(bytes(self.inline)) == 32",
        message: 'inline must be exactly 32 bytes',
      },
    ),
  ),
  iamAdmin: section('The admin machine user.', {
    username: optional('Default: `iam-admin`.'),
    patExpiration,
  }),
  loginClient: section("The login's machine user.", {
    username: optional('Default: `login-client`.'),
    patExpiration,
  }),
});

const externalSecrets = section('External Secrets: inputs from a store, and the PAT to it.', {
  enabled: flag('Fetch `secretPath`, and push the PAT.'),
  secretStoreName: optional('The ClusterSecretStore. Default: `hops-aws-secrets-manager`.'),
  secretPath: optional('The entry with the properties `masterkey` and `admin-password`.'),
  generate: flag('Generate that entry if it does not exist.'),
  pushCredentials: z
    .object({
      enabled: flag('Default: `externalSecrets.enabled`. SMTP turns it on.'),
      path: optional(
        'Default: `push/CLUSTERNAME/zitadel-credentials`, or the nearest name that the store takes.',
      ),
      accessTokenProperty: optional('Default: `access_token`.'),
    })
    .default({})
    .describe('Where the admin PAT is pushed.'),
}).meta(
  rules({
    rule: "!self.?generate.orValue(false) || (self.?enabled.orValue(false) && self.?secretPath.orValue('') != '')",
    message: 'generate needs enabled: true and a secretPath',
  }),
);

const replaced = optional('No longer used: `providerConfigRef` replaces it.');
const instanceDiscovery = section('Keeps observing the instance, and publishes its ID.', {
  enabled: z.boolean().default(false).describe('Turn it on.'),
  providerConfigRef: configRef.optional().describe('The Zitadel ProviderConfig that reaches this install.'),
  internalURL: replaced,
  allowInsecureHTTP: flag('No longer used: `providerConfigRef` replaces it.'),
  caCertSecretRef: freeObject.optional().describe('No longer used: `providerConfigRef` replaces it.'),
  image: replaced,
}).meta(
  rules({
    rule: '!self.enabled || has(self.providerConfigRef)',
    message:
      'providerConfigRef is required when enabled. It replaces internalURL, allowInsecureHTTP, caCertSecretRef and image: name a Zitadel ProviderConfig, or let spec.providerConfig (create, url, caSecretRef) build it',
  }),
);

const providerConfig = section('How Authloom reaches this Zitadel, for discovery and for SMTP.', {
  create: flag(
    'Build the ProviderConfig that `instanceDiscovery.providerConfigRef` names, from the admin PAT.',
  ),
  url: optional('The address to dial in place of `domain`, such as that of the Service.'),
  caSecretRef: section("A Secret in the stack's namespace with the CA to trust.", {
    name: text.describe('Its name.'),
    key: optional('Default: `ca.crt`.'),
  }),
});

const smtp = section("Sends Zitadel's mail through a platform SMTPSender.", {
  enabled: flag('Turn it on.'),
  smtpSenderRef: section('The SMTPSender.', {
    name: optional('Its name. Required.'),
    namespace: optional("Default: the stack's namespace."),
  }),
  fromAddress: optional("On the sender's domain or under it. Required."),
  fromName: optional('Default: `domain`.'),
  replyToAddress: optional('The Reply-To address.'),
  tls: z.boolean().default(true).describe('Connect with TLS or STARTTLS.'),
  setActive: z.boolean().default(true).describe('Make it the provider that Zitadel sends through.'),
  secretStoreName: optional('The ClusterSecretStore with the password. Default: `hops-aws-secrets-manager`.'),
  smtpSecretName: optional("The password Secret's name. Default: `zitadel-smtp`."),
});

const membership = z.object({
  memberType: z.enum(['System', 'IAM', 'Organization']).describe('The level.'),
  roles: z.array(z.string()).min(1).describe('The roles.'),
  aggregateId: optional('The ID of the instance or organization.'),
});

const systemApiUser = z.object({
  id: z
    .string()
    .max(63)
    .regex(/^[a-z0-9][a-z0-9-]*$/)
    .describe("The user's name."),
  publicKeySecretRef: requiredSection('The Secret with its public key, in the install namespace.', {
    name: text.describe('Its name.'),
    key: text.describe('The key.'),
  }),
  memberships: z.array(membership).optional().describe('Without any, the user is SYSTEM_OWNER.'),
});

const spec = z
  .object({
    clusterName: text.describe(
      "The target cluster's name: the default for its ProviderConfigs and the push path.",
    ),
    domain: text.describe("Zitadel's public host name."),
    externalSecure: z.boolean().default(true).describe('Whether that host serves TLS.'),
    namespace: optional('The install namespace. Default: `zitadel`.'),
    version: optional("The chart's version. Default: the installed one, and 9.34.1 for a new install."),
    managementPolicies: z
      .array(z.string())
      .default(['*'])
      .describe('Of Create, Update and Delete, what may be done to the release and other children.'),
    labels: stringMap.optional().describe('Labels for the children.'),
    helmProviderConfigRef: section("Crossplane's Helm ProviderConfig for the target cluster.", targetRef),
    kubernetesProviderConfigRef: section("Crossplane's Kubernetes ProviderConfig for it.", targetRef),
    firstInstance,
    database,
    externalSecrets,
    gateway: section('Gateway API routes.', {
      enabled: flag('Create them.'),
      parentRef: section('The Gateway.', {
        name: optional('Its name.'),
        namespace: optional('Its namespace.'),
        sectionName: optional('Its listener.'),
      }),
    }),
    instanceDiscovery,
    providerConfig,
    smtp,
    systemAPIUsers: z
      .array(systemApiUser)
      .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['id'] })
      .optional()
      .describe("Users of Zitadel's system API."),
    chartValues: freeObject.optional().describe('Merged over the Helm values. A list replaces a list.'),
    overrideAllValues: freeObject.optional().describe('Replaces all Helm values, unless it is empty.'),
    deleteData: flag(
      'On deletion, also remove the database, masterkey, credentials and namespace that Authloom made.',
    ),
  })
  .meta(
    rules({
      rule: "!self.?externalSecrets.?generate.orValue(false) || self.?firstInstance.?masterkey.?secretRef.?name.orValue('') != ''",
      message:
        'externalSecrets.generate needs firstInstance.masterkey.secretRef.name, and no inline masterkey',
    }),
  );

export type AuthStackSpec = z.infer<typeof spec>;
export type AuthStack = KubeObject<AuthStackSpec, AuthStackStatus>;

export const definition: Definition = {
  kind: AUTH_STACK,
  description: 'One Zitadel, installed with Helm, with its credentials, observation and mail.',
  spec,
  status,
  rotates: true,
  columns: [
    { name: 'Domain', type: 'string', jsonPath: '.spec.domain' },
    { name: 'Instance', type: 'string', jsonPath: '.status.instanceId' },
  ],
  rules: [
    {
      rule: 'size(self.metadata.name) <= 45',
      message: "metadata.name may have at most 45 characters, since Helm's release is named NAME-zitadel",
    },
    {
      rule: "self.metadata.name.matches('^[a-z][-a-z0-9]*$')",
      message: 'metadata.name must start with a letter and have no dot, since it names a Service',
    },
  ],
};
