import { z } from 'zod';
import type { KubeObject } from '../resource.ts';
import { flag, optional, objectName, rules, stringMap, text, type Definition } from '../schema.ts';
import { MIGRATION } from './kinds.ts';
import { int64, systemRef } from './shared-schema.ts';

/** Progress for each account has to fit in one Kubernetes object. */
export const MOST_ACCOUNTS = 2000;

/** On an Account: for each system that it has left, the last message of each stream that was copied from there. */
export const COPIED_STREAMS = 'authloom.io/copied-streams';

const selector = z.object({
  matchLabels: stringMap.optional().describe('Labels that an Account must have.'),
  matchExpressions: z
    .array(
      z.object({
        key: text.describe('A label.'),
        operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']).describe('How it is tested.'),
        values: z.array(z.string()).optional().describe('For In and NotIn.'),
      }),
    )
    .optional()
    .describe('Tests that an Account must pass.'),
});
export type Selector = z.infer<typeof selector>;

const offByDefault = (description: string): z.ZodDefault<z.ZodBoolean> =>
  z.boolean().default(false).describe(description);

const spec = z
  .object({
    accounts: z
      .array(objectName)
      .min(1)
      .max(MOST_ACCOUNTS)
      .optional()
      .describe('Accounts in this namespace.'),
    selector: selector.optional().describe('Chooses Accounts in this namespace, once, at the start.'),
    to: systemRef.describe('Where they move. The kind is NatsCluster by default.'),
    dryRun: offByDefault('Only run the checks and report the plan.'),
    streams: z
      .enum(['Refuse', 'Copy'])
      .default('Refuse')
      .describe('Copy moves streams with their consumers. Their clients are locked out until the switch.'),
    removeSource: offByDefault(
      'Remove the accounts at the source once their clients have left. May be set later.',
    ),
    allowSplitImports: offByDefault(
      'Move accounts although others that they import from or export to stay behind.',
    ),
    createTarget: offByDefault(
      'If the target does not exist, make it a NatsCluster over the legacy URL and Secrets.',
    ),
    retrySeconds: z
      .int()
      .min(1)
      .max(3600)
      .default(20)
      .describe('About how long a failing step is tried again before the migration gives up.'),
  })
  .meta(
    rules({
      rule: 'has(self.accounts) != has(self.selector)',
      message: 'exactly one of accounts or selector must be specified',
    }),
  );

const account = z.object({
  name: z.string().describe('Name of the Account.'),
  id: z.string().describe('Its account ID.'),
  from: z.string().describe('The UID of its source, or "legacy".'),
  action: z
    .enum(['Move', 'Relabel', 'None'])
    .describe(
      'Relabel: source and target are the same servers. None: it is on the target already, or has been through this migration.',
    ),
  state: z
    .enum([
      'Planned',
      'Held',
      'Pushed',
      'Proved',
      'Fenced',
      'Copied',
      'Verified',
      'Switched',
      'Served',
      'SourceRemoved',
      'Returned',
      'RolledBack',
    ])
    .describe('The last step that it has finished.'),
  beforeDigest: optional('Identifies the JWT that the target had for it, which a rollback puts back.'),
  fence: flag('Its clients are locked out while streams are copied.'),
  streams: z
    .array(
      z.object({
        name: z.string().describe('Name of the stream.'),
        lastSequence: int64.optional().describe('Its last message when it was copied.'),
        bytes: int64.optional().describe('The size of its messages.'),
      }),
    )
    .optional()
    .describe('The streams that move with it.'),
  clients: z
    .int()
    .optional()
    .describe('Connections at the source, in a dry run and while removal waits for them.'),
  connections: z
    .array(
      z.object({
        name: optional('The name that the client gives itself.'),
        address: z.string().describe('Its IP address.'),
        user: optional("Its user's public key."),
      }),
    )
    .optional()
    .describe('Up to 20 of those clients, in a dry run.'),
});
export type Move = z.infer<typeof account>;

const status = z.object({
  phase: z
    .enum(['Planned', 'Running', 'Succeeded', 'RolledBack', 'Failed'])
    .optional()
    .describe('Failed means that a check refused it and nothing was changed.'),
  progress: optional('How many accounts are in each state.'),
  attempt: optional('Identifies the spec and the reconcile-at annotation of this attempt.'),
  target: z
    .object({ uid: z.string().describe('Its UID.'), name: z.string().describe('Its kind and name.') })
    .optional()
    .describe('What spec.to resolved to.'),
  switchedAt: optional('The point of no return.'),
  repeated: flag('The Accounts had been through this migration before, so it moved none.'),
  recorded: flag('Each Account records that it has been through this migration.'),
  failure: z
    .object({ reason: z.string().describe('One word.'), message: z.string().describe('The cause.') })
    .optional()
    .describe('Why it was refused or rolled back.'),
  accounts: z.array(account).optional().describe('The plan, and how far each account has come.'),
});
export type MigrationStatus = z.infer<typeof status>;
export type Migration = KubeObject<z.infer<typeof spec>, MigrationStatus>;

const unchanged = (field: string): string =>
  `has(self.spec.${field}) == has(oldSelf.spec.${field}) && (!has(self.spec.${field}) || self.spec.${field} == oldSelf.spec.${field})`;
const notStarted =
  "!has(oldSelf.status) || !has(oldSelf.status.phase) || !(oldSelf.status.phase in ['Running', 'Succeeded'])";

export const migrationDefinition: Definition = {
  kind: MIGRATION,
  description: 'Moves Accounts to another NATS system, with their IDs and creds unchanged, or moves none.',
  spec,
  status,
  rules: ['accounts', 'selector', 'to', 'dryRun', 'streams'].map((field) => ({
    rule: `${notStarted} || (${unchanged(field)})`,
    message: `spec.${field} cannot change once the migration has started: delete it and create another`,
  })),
  columns: [
    { name: 'Phase', type: 'string', jsonPath: '.status.phase' },
    { name: 'To', type: 'string', jsonPath: '.spec.to.name' },
    { name: 'Progress', type: 'string', jsonPath: '.status.progress' },
  ],
};
