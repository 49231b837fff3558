import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { UsageError } from '../worker/settings.ts';
import { needsUs } from '../src/api/kind.ts';
import { typeOf } from '../src/api/resource.ts';
import { unless } from '../src/clients/kube/errors.ts';
import { unlessUnserved } from '../src/clients/kube/kube.ts';
import { shortened } from '../src/clients/temporal/ids.ts';
import { someOf } from '../src/plan/plan.ts';
import { keyOf, listObjects, type Found } from './cluster/objects.ts';
import { Session, explain, type Flags } from './cluster/session.ts';
import { KINDS, kindsNamed, labelOf } from './cluster/targets.ts';
import { branchesOf, inputsOf, itemsOf, type Item } from './cluster/tree.ts';
import { oneLine, paint, paintState, print, table } from './output.ts';

const WATCH_MS = 1000;
const MOST_STEPS_ASKED = 50;
const MOST_KINDS_NAMED = 10;

interface View {
  items: Item[];
  warnings: string[];
}

const chosenNamespace = ({ flags, namespace }: Session): string | undefined =>
  flags.allNamespaces ? undefined : namespace;

async function select(session: Session, words: string[], warnings: string[]): Promise<Found[]> {
  if (words.length > 1 || words[0]?.includes('/')) {
    if (session.flags.allNamespaces)
      throw new UsageError('An object is found in one namespace. Use -n, not -A.');
    return session.find(words);
  }
  const named = words[0]?.split(',').map(kindsNamed) ?? [KINDS];
  const kinds = [...new Set(named.flat())];
  const { found, forbidden } = await listObjects(session.kube, kinds, chosenNamespace(session));
  const refusal = `You may not list ${someOf(forbidden.map(labelOf), MOST_KINDS_NAMED)}.`;
  if (forbidden.length === kinds.length) throw new UsageError(refusal);
  if (forbidden.length > 0) warnings.push(refusal);
  return found;
}

/** Adds what the objects depend on, wherever that lives, as far as the user may read it. */
async function withDependencies({ kube }: Session, chosen: Found[]): Promise<Found[]> {
  const all = [...chosen];
  const asked = new Set(all.map(keyOf));
  for (const found of all) {
    for (const input of inputsOf(found)) {
      const kind = KINDS.find((known) => typeOf(known) === input.type);
      if (!kind || asked.has(input.key)) continue;
      asked.add(input.key);
      const object = await unless('Forbidden', unlessUnserved(kube.get(kind, input)));
      if (object && needsUs(kind, object)) all.push({ kind, object });
    }
  }
  return all;
}

async function addSteps(session: Session, { items, warnings }: View): Promise<void> {
  const busy = items.filter(({ state }) => ['Pending', 'Reconciling', 'Retrying'].includes(state));
  if (busy.length === 0) return;
  const { currentStep } = await import('../src/clients/temporal/timeline.ts');
  await session
    .askTemporal(({ client, cluster }) =>
      new PQueue({ concurrency: 8 }).addAll(
        busy.slice(0, MOST_STEPS_ASKED).map((item) => async () => {
          item.step = await currentStep(client, shortened(`${cluster}/${item.id}`));
        }),
      ),
    )
    .catch((error: unknown) => warnings.push(`Current steps are not shown. ${explain(error)}`));
}

async function look(session: Session, words: string[]): Promise<View> {
  const warnings: string[] = [];
  const objects = await withDependencies(session, await select(session, words, warnings));
  const view = { items: itemsOf(objects), warnings };
  await addSteps(session, view);
  return view;
}

function cellsOf({ state, deleting, reason, step, message }: Item): string[] {
  const detail = step ? `Now: ${step}` : message;
  return [paintState(oneLine(state)) + (deleting ? ' (deleting)' : ''), oneLine(reason), oneLine(detail)];
}

function treeOf(session: Session, items: Item[]): string[] {
  const namespace = chosenNamespace(session);
  if (items.length === 0)
    return [namespace ? `Nothing found in namespace ${namespace}. Try -n or -A.` : 'Nothing found.'];
  const rows = branchesOf(items, namespace).map(({ item, label, repeated }) => {
    const [state = '', reason = '', detail = ''] = cellsOf(item);
    return [label, state, reason, repeated ? paint('dim', '(see above)') : detail];
  });
  return table([['NAME', 'STATE', 'REASON', 'DETAIL'], ...rows]);
}

/** One line for each item that is new, changed or gone. */
function changesOf(before: Item[], now: Item[]): string[] {
  const linesOf = (items: Item[]): Map<string, string[]> =>
    new Map(items.map((item) => [item.id, [branchesOf([item])[0]?.label ?? '', ...cellsOf(item)]]));
  const [old, fresh] = [linesOf(before), linesOf(now)];
  const changed = [...fresh].filter(([id, cells]) => old.get(id)?.join() !== cells.join());
  const gone = before.filter(({ id, state }) => !fresh.has(id) && state !== 'Missing');
  return table([
    ...changed.map(([, cells]) => cells),
    ...gone.map(({ id }) => [old.get(id)?.[0] ?? id, 'Gone']),
  ]);
}

function show(session: Session, view: View, before?: View): void {
  const { output, watch } = session.flags;
  const redrawn = watch && !output && process.stdout.isTTY;
  if (redrawn) console.clear();
  if (watch && output === 'yaml') console.log('---');
  print(output, { items: view.items }, () =>
    before && !redrawn ? changesOf(before.items, view.items) : treeOf(session, view.items),
  );
  for (const warning of view.warnings)
    if (redrawn || !before?.warnings.includes(warning)) console.error(`Warning: ${oneLine(warning)}`);
}

export async function status(words: string[], flags: Flags): Promise<number> {
  const session = new Session(flags);
  let shown = await look(session, words);
  show(session, shown);

  // A step changes nothing in the cluster that could be watched, so this polls, and less often where that is slow.
  for (let tookMs = 0; flags.watch;) {
    await sleep(Math.max(WATCH_MS, 2 * tookMs));
    const began = Date.now();
    const view = await look(session, words).catch((error: unknown): View => {
      // A usage error now means that an object which was there has gone.
      return { items: error instanceof UsageError ? [] : shown.items, warnings: [explain(error)] };
    });
    tookMs = Date.now() - began;
    if (JSON.stringify(view) !== JSON.stringify(shown)) show(session, view, shown);
    shown = view;
  }
  return 0;
}
