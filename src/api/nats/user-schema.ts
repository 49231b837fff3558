import { z } from 'zod';
import type { KubeObject } from '../resource.ts';
import { optional, text, type Definition } from '../schema.ts';
import { USER } from './kinds.ts';
import { dateTime, int64, natsLimits, operatorStatus, signingKeyRef } from './shared-schema.ts';

const permission = z.object({
  allow: z.array(z.string()).optional().describe('Subjects that are allowed. If none is given, all are.'),
  deny: z.array(z.string()).optional().describe('Subjects that are refused.'),
});

const claims = z.object({
  accountName: text.describe('An Account in this namespace.'),
  displayName: optional('The name in the JWT. NAMESPACE/NAME by default.'),
  expiresAt: dateTime.optional().describe('When the creds stop working.'),
  permissions: z
    .object({
      pub: permission.optional().describe('Publishing.'),
      sub: permission.optional().describe('Subscribing. A subject may be followed by a space and a queue.'),
      resp: z
        .object({
          max: z.int().optional().describe('Replies to one request.'),
          ttl: int64.optional().describe('For how long, in nanoseconds.'),
        })
        .optional()
        .describe('Lets it reply to requests, and publish nowhere else unless pub.allow says so.'),
    })
    .optional()
    .describe('What the user may do. By default, everything in its account.'),
  userLimits: z
    .object({
      src: z.array(z.string()).optional().describe('The networks that it may connect from, as CIDR.'),
      times: z
        .array(z.object({ start: optional('HH:MM:SS.'), end: optional('HH:MM:SS.') }))
        .optional()
        .describe('The times of day at which it may be connected.'),
      timesLocation: optional('The time zone of those times, such as Europe/Stockholm.'),
    })
    .optional()
    .describe('From where and when it may connect.'),
  natsLimits: natsLimits.optional().describe('Limits on each connection.'),
});

const userSpec = claims.extend({
  signingKeyRef: signingKeyRef
    .optional()
    .describe("One of the Account's signingKeyRefs. By default, the Account's own signing key."),
});
const userStatus = z.object({
  ...operatorStatus,
  claims: claims.partial().optional().describe('What the creds were issued with.'),
  earlierCreds: z
    .array(
      z.object({
        key: z.string().describe("The user's public key in them."),
        validUntil: dateTime.describe('When they are revoked.'),
      }),
    )
    .optional()
    .describe('Creds that have been replaced and are not revoked yet.'),
});
export type UserStatus = z.infer<typeof userStatus>;
export type User = KubeObject<z.infer<typeof userSpec>, UserStatus>;

export const userDefinition: Definition = {
  kind: USER,
  description: 'A NATS user, whose creds file is kept in the Secret NAME-nats-user-creds.',
  spec: userSpec,
  status: userStatus,
  columns: [{ name: 'Account', type: 'string', jsonPath: '.spec.accountName' }],
};
