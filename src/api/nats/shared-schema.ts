import { z } from 'zod';
import { optional, section, text } from '../schema.ts';

export const int64 = z.int().meta({ format: 'int64' });
export const dateTime = z.string().meta({ format: 'date-time' });
export const limit = (what: string): z.ZodDefault<z.ZodInt> =>
  int64.default(-1).describe(`${what} -1 is no limit.`);

export const operatorStatus = {
  operatorVersion: optional('The value of --nats-operator-version.'),
  reconcileTimestamp: dateTime.optional().describe('When status last changed.'),
};

export const serverView = section('What its Users and AccountImports need to know of the server.', {
  urlDigest: optional(
    "A digest of the URL for its Users' Secrets. Absent if this namespace may not read it.",
  ),
  maxControlLine: int64.optional().describe("The server's max_control_line, in which a login has to fit."),
  droppedImports: z
    .array(z.string())
    .optional()
    .describe('A digest of each import that the server has left out although it is exported.'),
});
export type ServerStatus = NonNullable<z.infer<typeof serverView>>;

export const natsLimits = z.object({
  subs: limit('Subscriptions.'),
  data: limit('Bytes.'),
  payload: limit('Bytes in one message.'),
});

export const systemRef = z.object({
  apiGroup: optional('The group of the back end. nauth.io by default.'),
  kind: optional('NatsCluster or System.'),
  name: text.describe('Its name.'),
  namespace: optional('Its namespace. By default, that of this object.'),
});
export type SystemRef = z.infer<typeof systemRef>;

export const signingKeyRef = z.object({
  kind: z.enum(['AccountSigningKey']).default('AccountSigningKey').describe('Always AccountSigningKey.'),
  name: text.max(253).describe('Its name.'),
  namespace: z.string().max(253).default('').describe('Its namespace. By default, that of this object.'),
});
