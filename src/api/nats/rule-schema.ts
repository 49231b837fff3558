import { z } from 'zod';
import type { KubeObject } from '../resource.ts';
import { flag, optional, text, type Column, type Definition } from '../schema.ts';
import { ACCOUNT_EXPORT, ACCOUNT_IMPORT } from './kinds.ts';
import { int64, operatorStatus } from './shared-schema.ts';

const rule = {
  name: optional('A name for people.'),
  subject: z.string().describe("The subject in the exporter's account. It may have wildcards."),
  type: z.enum(['stream', 'service']).describe('A stream of messages, or a service that answers requests.'),
};

export const accountRef = z.object({
  name: z.string().describe('Name of the Account.'),
  namespace: z.string().default('').describe('Its namespace. Empty means that of this object.'),
});

export const importers = z
  .array(accountRef)
  .describe('With tokenReq, the only Accounts that get a token. Another namespace still needs consent.');

export const exportRule = z.object({
  ...rule,
  responseType: z
    .enum(['Singleton', 'Stream', 'Chunked'])
    .optional()
    .describe('How a service answers. Singleton by default.'),
  responseThreshold: int64.optional().describe('How long a service may take to answer, in nanoseconds.'),
  serviceLatency: z
    .object({
      sampling: z.int().describe('Percent of requests, or 0 for those with tracing headers.'),
      results: z.string().describe('The subject to which measurements go.'),
    })
    .optional()
    .describe("Measures a service's latency."),
  accountTokenPosition: z
    .int()
    .optional()
    .describe("The position, from 1, of a * in the subject that must be the importer's account ID."),
  advertise: flag('List the export publicly.'),
  allowTrace: flag('Let message traces enter this account. For services only.'),
  tokenReq: flag('Makes it private. Authloom issues an activation token to each Account that may import it.'),
  importers: importers.optional(),
  revocations: z
    .record(z.string(), int64)
    .optional()
    .describe('By account ID, or * for all: the Unix time up to which its tokens are revoked.'),
});

export const importRule = z.object({
  ...rule,
  localSubject: optional('The subject in this account, if it differs.'),
  share: flag("Tell a service about the client's connection. For services only."),
  allowTrace: flag('Let message traces enter this account. For streams only.'),
});

const accountName = text.describe('An Account in this namespace.');
const observedGeneration = int64.describe('The generation that these rules come from.');
const LAST_VALID = 'The last valid rules, which the Account takes into its JWT.';

const exportSpec = z.object({ accountName, rules: z.array(exportRule).min(1).describe('What to export.') });
const exportStatus = z.object({
  ...operatorStatus,
  accountID: optional('The ID of the Account.'),
  desiredClaim: z
    .object({ observedGeneration, rules: z.array(exportRule).describe('The rules.') })
    .optional()
    .describe(LAST_VALID),
});
export type AccountExport = KubeObject<z.infer<typeof exportSpec>, z.infer<typeof exportStatus>>;

const importSpec = z.object({
  accountName,
  exportAccountRef: accountRef.describe('The Account that exports.'),
  rules: z.array(importRule).min(1).describe('What to import.'),
});
const importStatus = z.object({
  ...operatorStatus,
  accountID: optional('Unused.'),
  exportAccountID: optional('Unused.'),
  desiredClaim: z
    .object({
      observedGeneration,
      rules: z
        .array(importRule.extend({ account: z.string().describe("The exporter's ID.") }))
        .describe('The rules.'),
    })
    .optional()
    .describe(LAST_VALID),
});
export type AccountImport = KubeObject<z.infer<typeof importSpec>, z.infer<typeof importStatus>>;

const columns: Column[] = [
  { name: 'Account', type: 'string', jsonPath: '.spec.accountName' },
  { name: 'Rules', type: 'string', jsonPath: '.status.conditions[?(@.type=="ValidRules")].reason' },
  { name: 'Adopted', type: 'string', jsonPath: '.status.conditions[?(@.type=="AdoptedByAccount")].reason' },
];

export const ruleDefinitions: Definition[] = [
  {
    kind: ACCOUNT_EXPORT,
    description: 'Exports that an Account adopts, all or none.',
    spec: exportSpec,
    status: exportStatus,
    columns,
  },
  {
    kind: ACCOUNT_IMPORT,
    description: 'Imports from one exporter that an Account adopts, all or none.',
    spec: importSpec,
    status: importStatus,
    columns,
  },
];
