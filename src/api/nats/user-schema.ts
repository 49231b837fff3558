import { z } from 'zod';
import type { KubeObject } from '../resource.ts';
import { optional, text, type Definition } from '../schema.ts';
import { USER } from './kinds.ts';
import { rights } from './rights-schema.ts';
import { dateTime, operatorStatus, signingKeyRef } from './shared-schema.ts';

const claims = z.object({
  accountName: text.describe('An Account in this namespace.'),
  displayName: optional('The name in the JWT. NAMESPACE/NAME by default.'),
  expiresAt: dateTime.optional().describe('When the creds stop working.'),
  ...rights.shape,
  tags: z
    .array(z.string())
    .optional()
    .describe(
      "Such as team:blue, which a signing key's scope reads as {{tag(team)}}. They are put in lower case.",
    ),
});

const userSpec = claims.extend({
  signingKeyRef: signingKeyRef
    .optional()
    .describe("One of the Account's signingKeyRefs. By default, the Account's own signing key."),
});
const userStatus = z.object({
  ...operatorStatus,
  claims: claims.partial().optional().describe('What the creds were issued with.'),
  signerChangedAt: optional('When it last got new creds because its signing key was rotated.'),
  earlierCreds: z
    .array(
      z.object({
        key: z.string().describe("The user's public key in them."),
        validUntil: dateTime.describe('When they are revoked.'),
      }),
    )
    .optional()
    .describe('Creds that have been replaced other than by a rotation, and are not revoked yet.'),
});
export type UserStatus = z.infer<typeof userStatus>;
export type User = KubeObject<z.infer<typeof userSpec>, UserStatus>;

export const userDefinition: Definition = {
  kind: USER,
  description: 'A NATS user, whose creds file is kept in the Secret NAME-nats-user-creds.',
  spec: userSpec,
  status: userStatus,
  rotates: true,
  columns: [{ name: 'Account', type: 'string', jsonPath: '.spec.accountName' }],
};
