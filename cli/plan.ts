import PQueue from 'p-queue';
import type { Change, ModuleActivities } from '../activities/core/module.ts';
import { UsageError } from '../worker/settings.ts';
import { SECRET } from '../src/api/builtin.ts';
import { objectKey } from '../src/api/fingerprint.ts';
import { isPaused, needsUs } from '../src/api/kind.ts';
import { kindsOf, type Module } from '../src/api/module.ts';
import { Problem } from '../src/api/problem.ts';
import { apiVersionOf, describe, type KubeObject, type Name } from '../src/api/resource.ts';
import { recordOf, type Inputs } from '../src/api/run.ts';
import { hasReason } from '../src/clients/kube/errors.ts';
import { unlessUnserved } from '../src/clients/kube/kube.ts';
import { withInputs } from '../src/clients/kube/tracking.ts';
import { scrub, withSecrecy } from '../src/clients/secrecy.ts';
import { isMap, mergePatch } from '../src/plan/status.ts';
import { AsIfApplied, applied } from './cluster/as-if-applied.ts';
import { listObjects, type Found } from './cluster/objects.ts';
import { Session, explain, type Flags } from './cluster/session.ts';
import { admit } from './input/admission.ts';
import { formatComplaint, readManifests, type Complaint, type Entry } from './input/read.ts';
import { chosenModules } from './options.ts';
import { counted, oneLine, paint, print, type Colour } from './output.ts';

const CONCURRENCY = 8;
// Below this, the names in a spec are the user's own, as in Helm values.
const FIELD_DEPTH = 3;

interface Subject extends Found {
  /** What applying the manifest does to the object itself. */
  own?: Change;
}

interface Planned extends Name {
  kind: string;
  changes: Change[];
  /** Why the changes are not known yet, or will not be made. */
  note?: string;
  error?: string;
}

function changedFields(patch: unknown, path: string[]): string[] {
  if (patch === undefined) return [];
  if (!isMap(patch) || path.length === FIELD_DEPTH) return [path.join('.')];
  return Object.entries(patch).flatMap(([name, inner]) => changedFields(inner, [...path, name]));
}

function ownChange({ kind, object }: Found, live: KubeObject | undefined): Change | undefined {
  const target = describe(kind, object.metadata);
  if (kind.foreign) return undefined;
  if (!live) return { action: 'create', system: 'Kubernetes', target };
  const fields = changedFields(mergePatch(live.spec, object.spec), ['spec']);
  return fields.length > 0 ? { action: 'update', system: 'Kubernetes', target, fields } : undefined;
}

async function fromFiles(
  { kube }: Session,
  view: AsIfApplied,
  { entries, modules }: { entries: Entry[]; modules: Module[] },
  complaints: Complaint[],
): Promise<Subject[]> {
  const kinds = modules.flatMap(kindsOf);
  const tasks = entries.map(({ manifest, definition, locate }) => async (): Promise<Subject[]> => {
    const kind = kinds.find(
      (known) => known.kind === manifest.kind && apiVersionOf(known) === manifest.apiVersion,
    );
    if (!kind) return [];
    const name = view.nameOf(kind, manifest);
    const live = await unlessUnserved(kube.get(kind, name));
    const object = applied(manifest, name, live);
    if (definition && live) complaints.push(...admit(definition, { ...object }, live).map(locate));
    return needsUs(kind, object) ? [{ kind, object, own: ownChange({ kind, object }, live) }] : [];
  });
  return (await new PQueue({ concurrency: CONCURRENCY }).addAll(tasks)).flat();
}

/** The objects in the cluster that read a Secret of the files, and are not in the files themselves. */
async function readersOfSecrets(
  { kube, flags }: Session,
  view: AsIfApplied,
  { entries, modules }: { entries: Entry[]; modules: Module[] },
  given: Subject[],
): Promise<Subject[]> {
  const secrets = entries
    .filter(({ manifest }) => manifest.kind === SECRET.kind)
    .map(({ manifest }) => objectKey(SECRET, view.nameOf(SECRET, manifest)));
  if (secrets.length === 0) return [];
  const keyOf = ({ kind, object }: Found): string => objectKey(kind, object.metadata);
  const planned = new Set(given.map(keyOf));
  const { found } = await listObjects(kube, modules.flatMap(kindsOf), flags.namespace);
  return found.filter(
    (one) => !planned.has(keyOf(one)) && secrets.some((key) => recordOf(one.object)?.inputs[key]),
  );
}

async function fromCluster({ kube, flags }: Session, modules: Module[]): Promise<Subject[]> {
  const { found, forbidden } = await listObjects(kube, modules.flatMap(kindsOf), flags.namespace);
  const hidden = forbidden.filter(({ namespaced }) => namespaced || !flags.namespace).map(({ kind }) => kind);
  if (hidden.length > 0)
    throw new UsageError(`You may not list ${hidden.join(', ')}. Narrow the plan with -n or --modules.`);
  return found.filter(({ kind }) => kind.namespaced || !flags.namespace);
}

async function preview(subject: Subject, hooks: ModuleActivities[], changing: Set<string>): Promise<Planned> {
  const { kind, object, own } = subject;
  const { name, namespace } = object.metadata;
  const planned = { kind: kind.kind, namespace, name, changes: own ? [own] : [] };
  if (isPaused(object, kind)) return { ...planned, note: 'It is paused, so nothing would be done for it.' };
  if (object.metadata.deletionTimestamp) return { ...planned, note: 'It is being deleted.' };

  const hook = hooks.flatMap(({ previews = [] }) => previews).find((known) => known.kind === kind);
  const inputs: Inputs = {};
  try {
    const changes = (await withInputs(inputs, async () => hook?.changes(object))) ?? [];
    return { ...planned, changes: [...planned.changes, ...changes] };
  } catch (error) {
    const message = scrub(explain(error));
    const waits = error instanceof Problem && error.handling === 'wait' && !hasReason(error, 'Forbidden');
    const expected = own?.action === 'create' || Object.keys(inputs).some((key) => changing.has(key));
    return waits && expected
      ? { ...planned, note: `The rest is known later: ${message}` }
      : { ...planned, error: message };
  }
}

async function previewAll(
  session: Session,
  view: AsIfApplied,
  subjects: Subject[],
  modules: Module[],
): Promise<Planned[]> {
  const needed = modules.filter((module) => subjects.some(({ kind }) => kindsOf(module).includes(kind)));
  const hooks = await Promise.all(needed.map((module) => session.open(module, view)));
  const changing = new Set(
    subjects.flatMap(({ kind, object, own }) => (own ? objectKey(kind, object.metadata) : [])),
  );
  try {
    const tasks = subjects.map((subject) => () => withSecrecy(() => preview(subject, hooks, changing)));
    return await new PQueue({ concurrency: CONCURRENCY }).addAll(tasks);
  } finally {
    await Promise.allSettled(hooks.map(async (hook) => hook.close?.()));
  }
}

const MARKS: Record<Change['action'], [string, Colour]> = {
  create: ['+', 'green'],
  update: ['~', 'yellow'],
  delete: ['-', 'red'],
};

function linesOf({ changes, note, error, ...object }: Planned): string[] {
  const lines = [
    ...changes.map(({ action, system, target, fields }) => {
      const [mark, colour] = MARKS[action];
      const which = fields?.length ? ` (${fields.join(', ')})` : '';
      return `${paint(colour, `${mark} ${action}`)} in ${system}: ${oneLine(target + which)}`;
    }),
    ...(note ? [oneLine(note)] : []),
    ...(error ? [`${paint('red', '! error')}: ${oneLine(error)}`] : []),
  ];
  return lines.length > 0
    ? [paint('bold', describe(object, object)), ...lines.map((line) => `  ${line}`), '']
    : [];
}

function report({ output }: Flags, objects: Planned[], errors: Complaint[]): number {
  const changes = objects.flatMap((object) => object.changes);
  const count = (action: string): number => changes.filter((change) => change.action === action).length;
  const failed = errors.length + objects.filter(({ error }) => error).length;
  const summary = {
    create: count('create'),
    update: count('update'),
    delete: count('delete'),
    errors: failed,
  };

  const totals = `${summary.create} to create, ${summary.update} to update, ${summary.delete} to delete`;
  const verdict = [changes.length > 0 && totals, failed > 0 && counted(failed, 'error')]
    .filter(Boolean)
    .join(', ');
  print(output, { summary, objects, errors }, () => [
    ...errors.map((error) => oneLine(formatComplaint(error))),
    ...objects.flatMap(linesOf),
    `Planned ${counted(objects.length, 'object')}: ${verdict || 'no changes'}.`,
  ]);
  return failed > 0 ? 1 : changes.length > 0 ? 2 : 0;
}

export async function plan(flags: Flags & { filename?: string[] }): Promise<number> {
  const modules = chosenModules(flags, 'all');
  const { entries, complaints } = await readManifests(flags.filename ?? []);
  for (const { manifest, locate } of entries) {
    const namespace = isMap(manifest.metadata) && manifest.metadata.namespace;
    if (flags.namespace && namespace && namespace !== flags.namespace)
      complaints.push(locate({ path: ['metadata', 'namespace'], message: 'differs from -n. Leave -n out.' }));
  }
  if (complaints.length > 0) return report(flags, [], complaints);

  const session = new Session(flags);
  const named = entries.filter(({ manifest }) => isMap(manifest.metadata) && manifest.metadata.name);
  const view = new AsIfApplied(
    session.kube,
    named.map(({ manifest }) => manifest),
    session.namespace,
  );
  const files = { entries: named, modules };
  const subjects = flags.filename
    ? await fromFiles(session, view, files, complaints)
    : await fromCluster(session, modules);
  if (complaints.length > 0) return report(flags, [], complaints);
  subjects.push(...(await readersOfSecrets(session, view, files, subjects)));
  return report(flags, await previewAll(session, view, subjects, modules), []);
}
