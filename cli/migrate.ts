import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { UsageError, parseSettings } from '../worker/settings.ts';
import { fingerprintOf } from '../src/api/fingerprint.ts';
import { RECONCILE_AT } from '../src/api/kind.ts';
import type { Account } from '../src/api/nats/account-schema.ts';
import { ACCOUNT, MIGRATION } from '../src/api/nats/kinds.ts';
import type { Migration, Move, Selector } from '../src/api/nats/migration-schema.ts';
import { conditionOf, describe, manifest, type Manifest, type Name } from '../src/api/resource.ts';
import { recordOf } from '../src/api/record.ts';
import { durationSetting } from '../src/api/schema.ts';
import type { Kube } from '../src/clients/kube/kube.ts';
import { finishedMove } from '../src/plan/nats/migration-source.ts';
import { sizeOf } from '../src/plan/nats/migration-streams.ts';
import type { Flags } from './cluster/session.ts';
import { systemRefOf } from './cluster/targets.ts';
import type { Command } from './command.ts';
import { duration, finish, oneLine, print, table } from './output.ts';

const followSettings = z.object({
  timeout: durationSetting.prefault('30m').describe('how long to follow it; the migration itself goes on'),
});

export interface MigrateFlags extends Flags {
  to: string;
  toKind?: string;
  selector?: string;
  name?: string;
  dryRun?: boolean;
  copyStreams?: boolean;
  removeSource?: boolean;
  allowSplitImports?: boolean;
  createTarget?: boolean;
  wait?: boolean;
}

/** kubectl's syntax: `a=b`, `a!=b`, `a in (b,c)`, `a notin (b)`, `a` and `!a`. */
export function parseSelector(text: string): Selector {
  const terms = text.split(/,(?![^(]*\))/).map((term) => term.trim());
  const matchExpressions = terms.map((term): NonNullable<Selector['matchExpressions']>[number] => {
    const [, not, bare] = /^(!?)([\w./-]+)$/.exec(term) ?? [];
    if (bare) return { key: bare, operator: not ? 'DoesNotExist' : 'Exists' };
    const [, key, test = '', values = ''] =
      /^([\w./-]+) *(!=|==?) *([\w.-]*)$/.exec(term) ??
      /^([\w./-]+) +(in|notin) *\(([\w., -]+)\)$/.exec(term) ??
      [];
    if (!key)
      throw new UsageError(`--selector: "${term}" is not like tier=gold, tier!=gold or "tier in (a,b)".`);
    const operator = test === '!=' || test === 'notin' ? 'NotIn' : 'In';
    return { key, operator, values: values.split(',').map((value) => value.trim()) };
  });
  return { matchExpressions };
}

export function migrationOf(accounts: string[], flags: MigrateFlags, namespace: string): Manifest {
  if (accounts.length > 0 === (flags.selector !== undefined))
    throw new UsageError('Name the Accounts, or give --selector, but not both.');
  const to = systemRefOf('--to', flags.to, flags.toKind);

  const spec = {
    ...(flags.selector === undefined ? { accounts } : { selector: parseSelector(flags.selector) }),
    to,
    dryRun: flags.dryRun,
    streams: flags.copyStreams ? 'Copy' : undefined,
    removeSource: flags.removeSource,
    allowSplitImports: flags.allowSplitImports,
    createTarget: flags.createTarget,
  };
  const name = flags.name ?? `to-${to.name.slice(0, 200)}-${randomBytes(3).toString('hex')}`;
  // Someone is asking now, which tells it from an old migration that a restore has brought back.
  const annotations = { [RECONCILE_AT]: new Date().toISOString() };
  return manifest(MIGRATION, { name, namespace, annotations }, { spec });
}

function tablesOf(moves: Move[] = []): string[] {
  const rows = moves.map(({ name, action, state, streams = [], fence, clients }) => [
    name,
    action,
    state,
    streams.map((stream) => oneLine(stream.name)).join() || '-',
    streams.length > 0 ? sizeOf(streams.reduce((sum, { bytes = 0 }) => sum + bytes, 0)) : '-',
    fence ? 'yes' : 'no',
    String(clients ?? '-'),
  ]);
  const clients = moves.flatMap(({ name: account, connections = [] }) =>
    connections.map(({ name, address, user }) =>
      [account, name, address, user].map((cell) => oneLine(cell ?? '') || '-'),
    ),
  );
  const titles = ['ACCOUNT', 'ACTION', 'STATE', 'STREAMS', 'SIZE', 'FENCE', 'CLIENTS'];
  return [
    ...(rows.length > 0 ? table([titles, ...rows]) : []),
    ...(clients.length > 0 ? ['', ...table([['ACCOUNT', 'CLIENT', 'ADDRESS', 'USER'], ...clients])] : []),
  ];
}

/** Asks the migration that has made this very move to remove its source, or else creates one. */
async function begin(kube: Kube, wanted: Manifest, flags: MigrateFlags): Promise<[Migration, string]> {
  const query = { namespace: wanted.metadata.namespace };
  const earlier = flags.removeSource && !flags.dryRun ? await kube.list<Migration>(MIGRATION, query) : [];
  const candidates = earlier.filter(({ metadata }) => !flags.name || metadata.name === flags.name);
  const finished =
    candidates.length > 0 &&
    finishedMove(wanted as Manifest & Migration, candidates, await kube.list<Account>(ACCOUNT, query));
  if (finished) {
    const asked = await kube.patch<Migration>(MIGRATION, finished.metadata, { spec: { removeSource: true } });
    return [asked, `${describe(MIGRATION, asked.metadata)} has moved them, and now removes the source.`];
  }
  const created = await kube.create<Migration>(MIGRATION, wanted);
  const advice = flags.dryRun ? '' : ' Deleting it before the switch rolls it back.';
  return [created, `Created ${describe(MIGRATION, created.metadata)}.${advice}`];
}

/** Prints each change until the migration has come to rest. Undefined if it has not in time. */
async function follow(
  kube: Kube,
  name: Name,
  timeoutMs: number,
  say: (line: string) => void,
): Promise<Migration | undefined> {
  const { followObject } = await import('./cluster/objects.ts');
  let said = '';
  return followObject(kube, { kind: MIGRATION, name }, timeoutMs, (object) => {
    const migration = object as Migration | undefined;
    if (!migration) throw new UsageError(`${describe(MIGRATION, name)} was deleted.`);

    const ready = conditionOf(migration, 'Ready');
    const line = oneLine(`${migration.status?.phase ?? 'Checking'}: ${ready?.message}`);
    if (ready && line !== said) say((said = line));
    const { state = '', reason, self } = recordOf(migration) ?? {};
    // Until a pass has seen the request to remove the source, the record is that of the move.
    if (self !== fingerprintOf(MIGRATION, migration)) return undefined;
    return ['Ready', 'Stalled'].includes(state) || reason === 'CleanupPending' ? migration : undefined;
  });
}

async function migrate(accounts: string[], flags: MigrateFlags): Promise<number> {
  const { Session, explain } = await import('./cluster/session.ts');
  const { timeout } = parseSettings(followSettings, flags);
  const { kube, namespace } = new Session(flags);
  const say = flags.output ? console.error : console.log;

  const wanted = migrationOf(accounts, flags, namespace);
  const [created, news] = await begin(kube, wanted, flags).catch((error: unknown) =>
    Promise.reject(new UsageError(explain(error))),
  );
  const named = describe(MIGRATION, created.metadata);
  say(news);
  if (!flags.wait) {
    print(flags.output, created, () => []);
    return 0;
  }

  const ended = await follow(kube, created.metadata, timeout, say);
  // A plan that has been printed has no further use, unless it was given a name to find it by.
  if (flags.dryRun && !flags.name) await kube.delete(MIGRATION, created.metadata);
  if (!ended) {
    console.error(
      `${named} has not ended after ${duration(timeout)}. See why with: authloom status -n ${namespace}`,
    );
    return 1;
  }
  print(flags.output, ended, () => tablesOf(ended.status?.accounts));
  return conditionOf(ended, 'Ready')?.status === 'True' ? 0 : 1;
}

export function addMigrateCommand(program: Command): void {
  program
    .command('migrate [ACCOUNT...]')
    .description('move NATS accounts to another system: create a SystemMigration and follow it')
    .requiredOption('--to <[namespace/]name>', 'the target')
    .option('--to-kind <kind[.group]>', "the target's kind (default: NatsCluster)")
    .inNamespace("the Accounts'")
    .option('-l, --selector <labels>', 'choose the Accounts by label')
    .option('--name <name>', "the SystemMigration's name (default: made up)")
    .option('--dry-run', 'only run the checks and print the plan')
    .option('--copy-streams', 'copy streams with their consumers, locking their clients out meanwhile')
    .option(
      '--remove-source',
      'remove the accounts at the source once their clients have left, also after a finished move',
    )
    .option('--allow-split-imports', 'move accounts although their import partners stay behind')
    .option('--create-target', 'make the target a NatsCluster over the legacy URL and Secrets')
    .option('--no-wait', 'return once it is created')
    .printsData()
    .settings(followSettings)
    .onCluster()
    .note('Exits 0 once it has succeeded or its plan is printed, else 1.')
    .examples(
      'authloom migrate orders billing -n shop --to nats/beta --dry-run',
      'authloom migrate -l tier=gold -n shop --to nats/beta --copy-streams',
    )
    .action((accounts: string[], flags: MigrateFlags) => finish(migrate(accounts, flags)));
}
