import { z } from 'zod';
import type { KubeObject } from '../resource.ts';
import { optional, stringMap } from '../schema.ts';

const ids = z.object({
  orgId: optional('ID of the organization.'),
  projectId: optional('ID of the project.'),
  appId: optional('ID of the app.'),
  userId: optional('ID of the user.'),
  grantedOrgId: optional('ID of the organization that the project is granted to.'),
  grantId: optional('ID of the grant.'),
  idpId: optional('ID of the identity provider.'),
});
/** Where something is in Zitadel: its own ID, and those of what it belongs to. */
export type Ids = z.infer<typeof ids>;

const attempt = ids.extend({
  since: z.string().describe('When the call was about to be made.'),
  failedAt: optional('When it failed without telling whether it had written.'),
});
export type Attempt = z.infer<typeof attempt>;

const reference = z.object({
  name: z.string().describe('As the spec has it.'),
  id: z.string().describe('Its ID in Zitadel.'),
  uid: optional('UID of the resource that gave the ID.'),
});
export type Reference = z.infer<typeof reference>;

const fields = ids.extend({
  instanceId: optional('ID of the Zitadel instance that this resource is bound to.'),
  servedGeneration: z.int().optional().describe('The generation that an earlier controller left ready.'),
  references: z
    .object({
      project: reference.optional().describe('The project.'),
      organization: reference.optional().describe('The organization.'),
      user: reference.optional().describe('The machine user.'),
      app: reference.optional().describe('The app.'),
    })
    .optional()
    .describe('What the names in the spec are bound to.'),
  ready: z.boolean().optional().describe('Whether Zitadel is as the spec asks.'),
  lastSyncTime: optional('When the status last changed.').meta({ format: 'date-time' }),
  origin: z
    .enum(['Created', 'Adopted', 'Inherited'])
    .optional()
    .describe(
      'How this resource came by its object. Adopted: it was found. Inherited: an earlier controller left it.',
    ),
  added: z.array(z.string()).optional().describe('What this resource added to an object that it found.'),
  pending: attempt.optional().describe('A creation whose outcome is not known yet.'),

  clientId: optional("The app's client ID."),
  domain: optional('The domain that was added for spec.domain.'),
  roles: z.array(z.string()).optional().describe('The roles that spec.roles last held.'),
  firstNamespace: optional(
    'The first namespace served in the project. It may give access there, unless an annotation says who may.',
  ),
  idpIds: z.array(z.string()).optional().describe('The providers that spec.idpProviders last held.'),
  ownedProjectId: optional('The project that the user was made an owner of.'),
  sequence: optional(
    "Zitadel's number of the last change by Authloom. A later one may have replaced the client secret.",
  ),
  sourceFingerprint: optional('Tells when the client secret or metadata URL changes. It is a salted hash.'),

  keyId: optional('ID of the key in the Secret.'),
  tokenId: optional('ID of the token in the Secret.'),
  foundId: optional('ID of a key or token that was found in the Secret, and so is not revoked.'),
  expiresAt: optional('When the credential in the Secret expires.'),
  expirationDays: z.int().optional().describe('The lifetime that the spec asked for at the time.'),
  issuing: attempt
    .extend({
      expiresAt: z.string().describe('Its expiry, by which it is recognised if the reply is lost.'),
      expirationDays: z.int().describe('Its lifetime.'),
    })
    .optional()
    .describe('A credential whose issue is not known to be complete.'),
  secret: z
    .object({
      name: z.string().describe('Name of the Secret.'),
      keys: stringMap.describe('The key of each part of the credential.'),
      extraKeys: z.array(z.string()).describe('The keys from extraData.'),
    })
    .optional()
    .describe('Where the credential was last written.'),
});

/** Every kind's status is a part of this one. */
export type Status = z.infer<typeof fields>;
export type Origin = NonNullable<Status['origin']>;
export type StatusPatch = { [Field in keyof Status]?: Status[Field] | null };
export type Managed<Spec = unknown> = KubeObject<Spec, Status>;

export function statusWith(...names: (keyof Status)[]): z.ZodObject {
  const all: (keyof Status)[] = ['ready', 'lastSyncTime', 'instanceId', 'servedGeneration', ...names];
  return z.object(Object.fromEntries(all.map((name) => [name, fields.shape[name]])));
}
