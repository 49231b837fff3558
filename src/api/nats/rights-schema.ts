// What a user may do. A User, an Account's default permissions and a signing key's scope say it alike.
import { z } from 'zod';
import { flag, optional, section } from '../schema.ts';
import { int64, natsLimits } from './shared-schema.ts';

const permission = z.object({
  allow: z.array(z.string()).optional().describe('Subjects that are allowed. If none is given, all are.'),
  deny: z.array(z.string()).optional().describe('Subjects that are refused.'),
});

export const permissions = z.object({
  pub: permission.optional().describe('Publishing.'),
  sub: permission.optional().describe('Subscribing. A subject may be followed by a space and a queue.'),
  resp: section('Lets it reply to requests, and publish nowhere else unless pub.allow says so.', {
    max: z.int().optional().describe('Replies to one request.'),
    ttl: int64.optional().describe('For how long, in nanoseconds.'),
  }),
});
export type Permissions = z.infer<typeof permissions>;

export const rights = z.object({
  permissions: permissions
    .optional()
    .describe(
      "What the user may do. By default, what its account's defaultPermissions allow, or everything.",
    ),
  userLimits: section('From where and when it may connect.', {
    src: z.array(z.string()).optional().describe('The networks that it may connect from, as CIDR.'),
    times: z
      .array(z.object({ start: optional('HH:MM:SS.'), end: optional('HH:MM:SS.') }))
      .optional()
      .describe('The times of day at which it may be connected.'),
    timesLocation: optional('The time zone of those times, such as Europe/Stockholm.'),
  }),
  natsLimits: natsLimits.optional().describe('Limits on each connection.'),
  bearerToken: flag('The JWT alone lets a client in, without the seed.'),
  allowedConnectionTypes: z
    .array(z.enum(['STANDARD', 'WEBSOCKET', 'LEAFNODE', 'LEAFNODE_WS', 'MQTT', 'MQTT_WS', 'IN_PROCESS']))
    .optional()
    .describe('How it may connect. By default, in every way.'),
});
export type Rights = z.infer<typeof rights>;

export const scope = z.object({
  role: optional('A name for people and for nsc.'),
  description: optional('What the key is for.'),
  template: rights
    .optional()
    .describe(
      'The rights of every user that it signs. A subject may have {{name()}}, {{subject()}}, {{tag(NAME)}}, {{account-name()}}, {{account-subject()}} and {{account-tag(NAME)}}.',
    ),
});
export type Scope = z.infer<typeof scope>;
