import PQueue from 'p-queue';
import type { ModuleActivities, Planner } from '../activities/core/module.ts';
import { plannerOf } from '../activities/core/observe.ts';
import type { Module } from '../src/api/module.ts';
import { pathOf, typeOf } from '../src/api/resource.ts';
import { parseDuration } from '../src/api/rotation.ts';
import { WORKER, issuedEntryOf, loginEntryOf, mayExpireBy, type Entry } from '../src/plan/credential-list.ts';
import { someOf } from '../src/plan/plan.ts';
import { UsageError } from '../worker/settings.ts';
import { READS_AT_ONCE, reading, withCredentials } from './cluster/credentials.ts';
import { listObjects, type Found } from './cluster/objects.ts';
import { Session, type Flags } from './cluster/session.ts';
import { labelOf } from './cluster/targets.ts';
import { chosenModules } from './options.ts';
import { duration, oneLine, paint, print, table } from './output.ts';

const MOST_KINDS_NAMED = 10;
const NONE = '-';

interface Owner {
  kind: string;
  namespace?: string;
  name: string;
}
type Item = { owner: Owner } & Entry;

const ownedBy = (owner: Owner, entries: (Entry | undefined)[]): Item[] =>
  entries.flatMap((entry) => (entry ? { owner, ...entry } : []));

async function itemsOf(found: Found, planner: Planner): Promise<Item[]> {
  const { kind, object } = found;
  const entries: (Entry | undefined)[] = [];
  for (const credential of planner.credentials ?? []) {
    const read = await reading(() => credential.inUse(object));
    entries.push(issuedEntryOf(found, credential, read, credential.earlier?.(object)));
  }
  entries.push(loginEntryOf(await reading(async () => planner.login?.(object)), kind.expiresAt?.(object)));
  const { name, namespace } = object.metadata;
  return ownedBy({ kind: labelOf(kind), namespace, name }, entries);
}

async function listOf(session: Session, modules: Module[], opened: ModuleActivities[]): Promise<Item[]> {
  const namespace = session.flags.allNamespaces ? undefined : session.namespace;
  const planners = opened.flatMap(({ planners }) => planners);
  const kinds = planners
    .filter((one) => (one.credentials?.length || one.login) && (one.kind.namespaced || !namespace))
    .map(({ kind }) => kind);
  const { found, forbidden } = await listObjects(session.kube, kinds, namespace);
  if (forbidden.length > 0) {
    const refusal = `You may not list ${someOf(forbidden.map(labelOf), MOST_KINDS_NAMED)}.`;
    if (forbidden.length === kinds.length) throw new UsageError(refusal);
    console.error(`Warning: ${refusal}`);
  }
  const ofWorker = modules.map(({ name }, at) => async () => {
    const read = namespace ? undefined : await reading(async () => opened[at]?.login?.());
    return ownedBy({ kind: WORKER, name }, [loginEntryOf(read)]);
  });
  const ofObjects = found.map((one) => () => itemsOf(one, plannerOf(planners, typeOf(one.kind))));
  const queue = new PQueue({ concurrency: READS_AT_ONCE });
  return (await queue.addAll([...ofWorker, ...ofObjects], { throwOnTimeout: true })).flat();
}

function linesOf(items: Item[], namespace: string | undefined, now: number): string[] {
  const until = (time: string, past: string): string =>
    Date.parse(time) > now ? `in ${duration(Date.parse(time) - now)}` : past;
  const expiryOf = ({ expiresAt, expiryUnknown, problem }: Item): string =>
    expiresAt ? until(expiresAt, paint('red', 'expired')) : (problem ?? expiryUnknown) ? 'unknown' : NONE;
  const secretOf = ({ secret = NONE }: Item): string =>
    namespace && secret.startsWith(`${namespace}/`) ? secret.slice(namespace.length + 1) : secret;
  const detailOf = ({ retiring = [], problem }: Item): string[] => [
    ...retiring.map((old) => `Old ${old.id} ends ${until(old.until, 'as soon as it can be revoked')}.`),
    ...(problem ? [`Cannot be read: ${problem}`] : []),
  ];
  const rows = items.map((item) => [
    `${item.owner.kind} ${namespace ? item.owner.name : pathOf(item.owner)}`,
    item.credential,
    oneLine(secretOf(item)),
    item.issuedAt ? duration(Math.max(now - Date.parse(item.issuedAt), 0)) : NONE,
    expiryOf(item),
    item.nextRotationAt ? until(item.nextRotationAt, 'due') : NONE,
    oneLine(detailOf(item).join(' ')),
  ]);
  return table([['OWNER', 'CREDENTIAL', 'SECRET', 'AGE', 'EXPIRES', 'ROTATES', 'DETAIL'], ...rows]);
}

export async function credentials(flags: Flags & { expiring?: string }): Promise<number> {
  const { expiring, allNamespaces, output } = flags;
  const withinMs = expiring === undefined ? undefined : parseDuration(expiring);
  if (expiring !== undefined && withinMs === undefined)
    throw new UsageError('--expiring must be 0 or a duration such as 12h or 30d.');
  const [session, modules] = [new Session(flags), chosenModules(flags, 'all')];
  const all = await withCredentials(flags, modules, (opened) => listOf(session, modules, opened));

  const [now, namespace] = [Date.now(), allNamespaces ? undefined : session.namespace];
  const endOf = ({ expiresAt }: Item): number =>
    expiresAt ? Date.parse(expiresAt) : Number.MAX_SAFE_INTEGER;
  const items = all
    .filter((item) => withinMs === undefined || mayExpireBy(item, now + withinMs))
    .sort((a, b) => endOf(a) - endOf(b));
  const which = expiring === undefined ? '' : ` that expires within ${expiring}`;
  const nothing = `Found no credential${which}${namespace ? ` in namespace ${namespace}` : ''}.`;
  print(output, { items }, () => (items.length > 0 ? linesOf(items, namespace, now) : [nothing]));
  return 0;
}
