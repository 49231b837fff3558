import { z } from 'zod';
import type { KubeObject } from '../resource.ts';
import { flag, freeObject, objectName, optional, rules, section, type Definition } from '../schema.ts';
import { ACCOUNT, SIGNING_KEY } from './kinds.ts';
import { permissions, scope } from './rights-schema.ts';
import { accountRef, exportRule, importRule, importers } from './rule-schema.ts';
import {
  int64,
  limit,
  natsLimits,
  operatorStatus,
  serverView,
  signingKeyRef,
  systemRef,
} from './shared-schema.ts';

const inlineExport = exportRule.partial({ subject: true, type: true });
export type ExportRule = z.infer<typeof inlineExport>;

const inlineImport = importRule.partial({ subject: true, type: true }).extend({
  accountRef: accountRef.describe('The Account that exports.'),
  account: optional("In status, the exporter's ID. Ignored in the spec."),
});
export type ImportRule = Omit<z.infer<typeof inlineImport>, 'accountRef'>;

// The CRD fills nothing in here, since a limit that is left out is not one of -1: it turns no JetStream on.
const quota = (what: string): z.ZodOptional<z.ZodInt> =>
  int64.optional().describe(`${what} -1, the default, is no limit.`);

const jetStreamLimits = z.object({
  memStorage: quota('Bytes in memory.'),
  diskStorage: quota('Bytes on disk.'),
  streams: quota('Streams.'),
  consumer: quota('Consumers.'),
  maxAckPending: quota("A consumer's unacknowledged messages."),
  memMaxStreamBytes: quota('Bytes of one stream in memory.'),
  diskMaxStreamBytes: quota('Bytes of one stream on disk.'),
  maxBytesRequired: flag('Every stream must set its size.'),
});
export type JetStreamLimits = z.infer<typeof jetStreamLimits>;

const destination = z.object({
  subject: z.string().describe('Where it goes. {{wildcard(1)}} stands for the first * of the source.'),
  weight: z.int().optional().describe('Percent of the messages, from 1 to 100. All by default.'),
  cluster: optional('Only for messages that are published in this NATS cluster.'),
});

const authorization = z.object({
  authUsers: z
    .array(z.string())
    .optional()
    .describe("Public keys of the auth service's own users, who log in without a callout."),
  allowedAccounts: z
    .array(z.string())
    .optional()
    .describe('IDs of the other accounts in which the service may place a client, or * alone for all.'),
  xkey: optional("The service's public curve key (X...), for which requests are encrypted."),
});

const neighbours = (kind: string): z.ZodArray<z.ZodObject<{ name: typeof objectName }>> =>
  z.array(z.object({ name: objectName.describe(`Name of the ${kind}, in this namespace.`) })).max(64);

const claims = z.object({
  displayName: optional('The name in the JWT. NAMESPACE/NAME by default.'),
  jetStreamEnabled: flag(
    'By default a new account has JetStream, unless both storage limits are 0. One that is taken over keeps what it has.',
  ),
  accountLimits: z
    .object({
      imports: limit('Imports.'),
      exports: limit('Exports.'),
      wildcards: z.boolean().default(true).describe('Whether exports may have wildcards.'),
      conn: limit('Client connections.'),
      leaf: limit('Leaf node connections.'),
      disallowBearer: flag('Refuse users whose JWT is a bearer token.'),
    })
    .optional()
    .describe('Limits on the account.'),
  natsLimits: natsLimits.optional().describe('Limits on each connection.'),
  jetStreamLimits: jetStreamLimits.optional().describe('Limits on JetStream.'),
  tieredLimits: z
    .record(z.string(), jetStreamLimits)
    .optional()
    .describe("In place of jetStreamLimits: limits by a stream's replicas, under R1, R3 or R5."),
  defaultPermissions: permissions.optional().describe('For the users that have no permissions of their own.'),
  mappings: z
    .record(z.string(), z.array(destination))
    .optional()
    .describe('By subject, where the messages that are published to it go.'),
  authorization: authorization.optional().describe('Auth callout.'),
  exports: z.array(inlineExport).optional().describe('What other accounts may import.'),
  imports: z.array(inlineImport).optional().describe('What this account takes from others.'),
});

const accountSpec = claims.extend({
  authorization: section('Auth callout: a service decides on each login. It needs nats-server 2.10.', {
    ...authorization.shape,
    authUserRefs: neighbours('User').optional().describe('Users of this Account that join authUsers.'),
    allowedAccountRefs: neighbours('Account').optional().describe('Accounts that join allowedAccounts.'),
  }),
  natsClusterRef: systemRef
    .optional()
    .describe('The NatsCluster of a new account. Without a reference: the default cluster, else NATS_URL.'),
  systemRef: systemRef.optional().describe('The same as natsClusterRef, with System as the default kind.'),
  signingKeyRefs: z
    .array(signingKeyRef)
    .max(64)
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['kind', 'namespace', 'name'] })
    .optional()
    .describe('Further keys that may sign its users. One that is not Ready is left out.'),
});

const adoption = z.object({
  name: z.string().describe('Name of the object.'),
  uid: z.string().describe('Its UID.'),
  observedGeneration: int64.describe('Its generation when its rules were last valid.'),
  status: z
    .object({
      status: z.enum(['True', 'False', 'Unknown']).describe('Whether its rules are in the JWT.'),
      reason: z
        .string()
        .describe(
          'OK, Conflict, NamespaceNotAllowed, ImportNotAllowed, ExporterMissing, or NOK while it has no valid rules.',
        ),
      message: optional('Why not.'),
      desiredClaimObservedGeneration: int64
        .optional()
        .describe('The generation of the rules that were tried.'),
    })
    .describe('The outcome.'),
});
export type Adoption = z.infer<typeof adoption>;

const shownClaims = claims.extend({
  signingKeys: z
    .array(z.object({ key: optional('A public key.'), scope: scope.optional().describe('Its scope.') }))
    .optional()
    .describe('The keys that may sign users.'),
});
export type ShownClaims = z.infer<typeof shownClaims>;

const ruleName = exportRule.pick({ type: true, subject: true }).partial();

const activation = ruleName.extend({
  account: z.string().describe("The importer's ID."),
  accountRef: accountRef.describe('The Account that asked.'),
});
export type Activation = z.infer<typeof activation>;

const accountStatus = z.object({
  ...operatorStatus,
  server: serverView,
  claims: shownClaims.optional().describe('What the JWT on the server says.'),
  claimsHash: optional('Changes whenever the JWT does. Opaque.'),
  managedID: optional('The account ID, once Authloom manages its JWT.'),
  revocations: optional('The revocations for which the annotation has no room. Opaque.'),
  retiringKeys: z.array(z.string()).optional().describe('The signing keys that a rotation has replaced.'),
  unansweredPushAt: optional('When a push last got no answer, for as long as it may still arrive.'),
  found: z
    .enum(['Account', 'Keys'])
    .optional()
    .describe('What was there before this object, and stays when it is deleted unless it is adopted.'),
  kept: freeObject
    .optional()
    .describe("What the JWT has beyond the spec, and keeps. It is in the JWT's own spelling."),
  privateExports: z
    .array(ruleName.extend({ importers }))
    .optional()
    .describe('The exports that name their importers.'),
  activations: z
    .array(activation)
    .optional()
    .describe('The activation tokens that importers have been given.'),
  adoptions: z
    .object({
      exports: z.array(adoption).optional().describe('Each AccountExport.'),
      imports: z.array(adoption).optional().describe('Each AccountImport.'),
    })
    .optional()
    .describe('What became of the objects that add rules to this account.'),
});
export type AccountStatus = z.infer<typeof accountStatus>;
export type Account = KubeObject<z.infer<typeof accountSpec>, AccountStatus>;

const signingKeySpec = z.object({
  secretName: objectName
    .meta(rules({ rule: 'self == oldSelf', message: 'secretName is immutable' }))
    .optional()
    .describe('The Secret that holds the seed. NAME-ac-sign by default.'),
  scope: scope
    .optional()
    .describe('Gives the users that it signs their rights, so that they have none of their own.'),
});
const signingKeyStatus = z.object({
  ...operatorStatus,
  publicKey: optional('The public key.'),
  secretName: optional('The Secret that holds the seed.'),
  managementPolicy: optional('"observe" if the Secret is only read.'),
  scope: scope.optional().describe('The last valid scope, which Accounts take into their JWTs.'),
});
export type SigningKey = KubeObject<z.infer<typeof signingKeySpec>, z.infer<typeof signingKeyStatus>>;

export const accountDefinitions: Definition[] = [
  {
    kind: ACCOUNT,
    description: 'A NATS account: its keys in Secrets, and its JWT on the server.',
    spec: accountSpec,
    status: accountStatus,
    rotates: true,
    columns: [
      { name: 'ID', type: 'string', jsonPath: '.metadata.labels.account\\.nauth\\.io/id', priority: 1 },
    ],
  },
  {
    kind: SIGNING_KEY,
    description: 'A key with which an Account lets users be signed, and which can be withdrawn by itself.',
    spec: signingKeySpec,
    status: signingKeyStatus,
    rotates: true,
    columns: [{ name: 'Public Key', type: 'string', jsonPath: '.status.publicKey' }],
  },
];
