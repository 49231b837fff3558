import { z } from 'zod';
import type { KubeObject } from '../resource.ts';
import { flag, objectName, optional, rules, type Definition } from '../schema.ts';
import { ACCOUNT, SIGNING_KEY } from './kinds.ts';
import { accountRef, exportRule, importRule } from './rule-schema.ts';
import { int64, limit, natsLimits, operatorStatus, signingKeyRef, systemRef } from './shared-schema.ts';

const inlineExport = exportRule.partial({ subject: true, type: true }).extend({
  tokenReq: flag('Importers need an activation token.'),
  revocations: z
    .record(z.string(), int64)
    .optional()
    .describe('Importers whose tokens are revoked, each with a time in Unix seconds.'),
});
export type ExportRule = z.infer<typeof inlineExport>;

const inlineImport = importRule.partial({ subject: true, type: true }).extend({
  accountRef: accountRef.describe('The Account that exports.'),
  account: optional("In status, the exporter's ID. Ignored in the spec."),
});
export type ImportRule = Omit<z.infer<typeof inlineImport>, 'accountRef'>;

const claims = z.object({
  displayName: optional('The name in the JWT. NAMESPACE/NAME by default.'),
  jetStreamEnabled: flag('By default JetStream is on, unless both storage limits are 0.'),
  accountLimits: z
    .object({
      imports: limit('Imports.'),
      exports: limit('Exports.'),
      wildcards: z.boolean().default(true).describe('Whether exports may have wildcards.'),
      conn: limit('Client connections.'),
      leaf: limit('Leaf node connections.'),
    })
    .optional()
    .describe('Limits on the account.'),
  natsLimits: natsLimits.optional().describe('Limits on each connection.'),
  jetStreamLimits: z
    .object({
      memStorage: limit('Bytes in memory.'),
      diskStorage: limit('Bytes on disk.'),
      streams: limit('Streams.'),
      consumer: limit('Consumers.'),
      maxAckPending: limit("A consumer's unacknowledged messages."),
      memMaxStreamBytes: limit('Bytes of one stream in memory.'),
      diskMaxStreamBytes: limit('Bytes of one stream on disk.'),
      maxBytesRequired: z.boolean().default(false).describe('Every stream must set its size.'),
    })
    .optional()
    .describe('Limits on JetStream.'),
  exports: z.array(inlineExport).optional().describe('What other accounts may import.'),
  imports: z.array(inlineImport).optional().describe('What this account takes from others.'),
});

const accountSpec = claims.extend({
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
  observedGeneration: int64.describe('Its generation.'),
  status: z
    .object({
      status: z.enum(['True', 'False', 'Unknown']).describe('Whether its rules are in the JWT.'),
      reason: z
        .string()
        .describe('OK, Conflict, NamespaceNotAllowed, ExporterMissing, or NOK while it has no valid rules.'),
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
    .array(z.object({ key: optional('A public key.') }))
    .optional()
    .describe('The keys that may sign users.'),
});
export type ShownClaims = z.infer<typeof shownClaims>;

const accountStatus = z.object({
  ...operatorStatus,
  claims: shownClaims.optional().describe('What the JWT on the server says.'),
  claimsHash: optional('Changes whenever the JWT does. Opaque.'),
  managedID: optional('The account ID, once Authloom manages its JWT.'),
  found: z
    .enum(['Account', 'Keys'])
    .optional()
    .describe('What was there before this object, and stays when it is deleted unless it is adopted.'),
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
});
const signingKeyStatus = z.object({
  ...operatorStatus,
  publicKey: optional('The public key.'),
  secretName: optional('The Secret that holds the seed.'),
  managementPolicy: optional('"observe" if the Secret is only read.'),
});
export type SigningKey = KubeObject<z.infer<typeof signingKeySpec>, z.infer<typeof signingKeyStatus>>;

export const accountDefinitions: Definition[] = [
  {
    kind: ACCOUNT,
    description: 'A NATS account: its keys in Secrets, and its JWT on the server.',
    spec: accountSpec,
    status: accountStatus,
    columns: [
      { name: 'ID', type: 'string', jsonPath: '.metadata.labels.account\\.nauth\\.io/id', priority: 1 },
    ],
  },
  {
    kind: SIGNING_KEY,
    description: 'A key with which an Account lets users be signed, and which can be withdrawn by itself.',
    spec: signingKeySpec,
    status: signingKeyStatus,
    columns: [{ name: 'Public Key', type: 'string', jsonPath: '.status.publicKey' }],
  },
];
