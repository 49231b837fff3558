import { z } from 'zod';
import type { KubeObject } from '../resource.ts';
import { flag, optional, rules, section, stringMap, text, type Rule } from '../schema.ts';

type ObjectOf<Spec, Status> = KubeObject<z.infer<Spec>, z.infer<Status>>;

const policy = z.enum(['Observe', 'Create', 'Update', 'Delete', 'LateInitialize', '*']);
export type Policy = z.infer<typeof policy>;
const policies = z.array(policy).max(6);

export const configKind = z.enum(['ProviderConfig', 'ClusterProviderConfig']);
export const configRef = z.object({
  name: text.describe('Its name.'),
  kind: configKind.describe('A ProviderConfig is looked for in the namespace of this object.'),
});
export type ConfigRef = z.infer<typeof configRef>;

export const managedSpec = {
  providerConfigRef: configRef
    .default({ name: 'default', kind: 'ClusterProviderConfig' })
    .describe('Which Zitadel to call, and as whom.'),
  managementPolicies: policies
    .default(['*'])
    .describe('What may be done in Zitadel. An empty list pauses the object.'),
  writeConnectionSecretToRef: section('Accepted, but this kind has no connection details to write.', {
    name: z.string().describe('Unused.'),
  }),
};
export type Managed = KubeObject<{ providerConfigRef?: ConfigRef; managementPolicies?: Policy[] }>;

/** Any one of the fields will do. */
export function requiredToCreate(...fields: string[]): Rule {
  const anyIn = (part: string): string => fields.map((field) => `has(self.${part}.${field})`).join(' || ');
  return {
    rule: `!self.managementPolicies.exists(p, p in ['*', 'Create', 'Update']) || ${anyIn('forProvider')} || (has(self.initProvider) && (${anyIn('initProvider')}))`,
    message: `forProvider.${fields.join(' or ')} is required`,
  };
}
const withParameters = <Parameters extends z.ZodObject>(
  parameters: Parameters,
): { forProvider: Parameters; initProvider: z.ZodOptional<Parameters> } => ({
  forProvider: parameters.describe('What Zitadel should hold.'),
  initProvider: parameters.optional().describe('Values for the fields that forProvider leaves out.'),
});

export const providerConfigSpec = z.object({
  credentials: z
    .object({
      source: z
        .enum(['None', 'Secret', 'InjectedIdentity', 'Environment', 'Filesystem'])
        .describe('Secret; or, on a ClusterProviderConfig only, Environment or Filesystem.'),
      secretRef: section('For source Secret.', {
        name: text.describe('Name of the Secret.'),
        namespace: z.string().describe('Its namespace. A namespaced ProviderConfig always reads its own.'),
        key: text.describe('The key that holds the JSON.'),
      }),
      env: section('For source Environment.', { name: text.describe("One of the worker's variables.") }),
      fs: section('For source Filesystem.', { path: text.describe("One of the worker's files.") }),
    })
    .describe('Where the JSON with the address and the credentials is kept.'),
});
export const providerConfigStatus = z.object({
  users: z.int().optional().describe('How many objects referred to it at its last pass or sweep.'),
  credentialsExpireAt: optional('When its key file or JWT expires. A PAT does not tell.'),
});
const mailUser = z.object({
  namespace: z.string().describe("The Config's namespace."),
  name: z.string().describe('Its name.'),
  consent: z
    .enum(['Allowed', 'Inherited', 'Refused'])
    .describe('Refused only until its provider is removed.'),
  displaced: optional('The SMTP provider that was active before its own.'),
});
export type MailUser = z.infer<typeof mailUser>;
export const clusterProviderConfigStatus = providerConfigStatus.extend({
  mailUsers: z
    .array(mailUser)
    .optional()
    .describe("Other namespaces' SMTP Configs, present or deleted, whose providers go when consent ends."),
});
export type ProviderConfig = ObjectOf<typeof providerConfigSpec, typeof clusterProviderConfigStatus>;

export const instanceSpec = z.object({
  ...managedSpec,
  managementPolicies: policies
    .default(['Observe'])
    .describe('[Observe], or an empty list to pause.')
    .meta(
      rules({
        rule: "self.all(p, p == 'Observe')",
        message: 'an Instance is only observed: use [Observe], or [] to pause',
      }),
    ),
});
export const instanceStatus = z.object({
  atProvider: section('The last successful observation. Rely on it only while Ready and Synced are True.', {
    id: optional('The instance ID.'),
    name: optional("The instance's name."),
    version: optional("Zitadel's version."),
    state: optional('For example STATE_RUNNING. Zitadel does not tell a system API user.'),
  }),
});
export type Instance = ObjectOf<typeof instanceSpec, typeof instanceStatus>;

const resolve = z.enum(['Always', 'IfNotPresent']).optional();
const resolution = z.enum(['Required', 'Optional']).default('Required');
export const referencePolicy = z.object({ resolve, resolution }).optional();
const instancePolicy = section('When to look the Instance up, and whether to wait for it.', {
  resolve: resolve.describe('By default, a value that is already there wins.'),
  resolution: resolution.describe('Optional goes on without the Instance.'),
});
const instanceNamespace = optional("The Instance's namespace, if not that of this object.");

const domainParameters = z.object({
  domain: z
    .string()
    .max(253)
    .regex(/^[A-Za-z0-9.-]+$/)
    .optional()
    .describe('The host name to trust. Zitadel gets it in lower case, as browsers send it.'),
  instanceId: optional(
    'The instance. Filled in from a reference; with neither, it is the one that the credentials reach.',
  ),
  instanceIdRef: section('Takes the ID from an Instance.', {
    name: text.describe("The Instance's name."),
    namespace: instanceNamespace,
    policy: instancePolicy,
  }),
  instanceIdSelector: section('Chooses an Instance, and fills in instanceIdRef.', {
    matchLabels: stringMap.optional().describe('Labels that the Instance must have.'),
    matchControllerRef: flag('Only an Instance with the same controlling owner.'),
    namespace: instanceNamespace,
    policy: instancePolicy,
  }),
});
export type DomainParameters = z.infer<typeof domainParameters>;
export const trustedDomainSpec = z
  .object({ ...withParameters(domainParameters), ...managedSpec })
  .meta(rules(requiredToCreate('domain')));
export const trustedDomainStatus = z.object({
  atProvider: section('What Zitadel trusts.', {
    id: optional('INSTANCE/DOMAIN.'),
    instanceId: optional('The instance.'),
    domain: optional('The domain.'),
  }),
  owned: section(
    'What this object added or adopted, and will remove. It is written before the domain is added.',
    {
      domains: z.array(z.string()).optional().describe('Each as INSTANCE/DOMAIN.'),
      providerConfig: optional('The ProviderConfig that they were added through.'),
    },
  ),
  handedOver: z
    .array(
      z.object({
        id: z.string().describe('INSTANCE/DOMAIN.'),
        providerConfig: z.string().describe('The ProviderConfig that this object named at the time.'),
      }),
    )
    .optional()
    .describe('Domains that another TrustedDomain has left to this one.'),
});
export type TrustedDomain = ObjectOf<typeof trustedDomainSpec, typeof trustedDomainStatus>;

const smtpSettings = z.object({
  host: optional('The mail server, as HOST:PORT.'),
  user: optional('The user name at the mail server.'),
  senderAddress: optional('The From address.'),
  senderName: optional('The From name. Zitadel gets it in quotes where a mail header needs them.'),
  replyToAddress: optional('The Reply-To address.'),
  tls: flag('Connect with TLS or STARTTLS. If left out: wherever the server offers it.'),
  setActive: flag('Make it the provider that Zitadel sends through.'),
  description: optional("Shown in Zitadel's console."),
});
const smtpParameters = smtpSettings.extend({
  passwordSecretRef: section('The password, in the namespace of this object.', {
    name: text.describe('Name of the Secret.'),
    key: text.describe('The key that holds the password.'),
  }),
});
export type SmtpParameters = z.infer<typeof smtpParameters>;
export const smtpConfigSpec = z
  .object({ ...withParameters(smtpParameters), ...managedSpec })
  .meta(rules(...['host', 'senderAddress', 'senderName'].map((field) => requiredToCreate(field))));
export const smtpConfigStatus = z.object({
  atProvider: smtpSettings
    .extend({ id: optional("Zitadel's ID for the provider. Every change gives a new one.") })
    .optional()
    .describe('What Zitadel holds.'),
});
export type SmtpConfig = ObjectOf<typeof smtpConfigSpec, typeof smtpConfigStatus>;
