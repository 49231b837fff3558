import PQueue from 'p-queue';
import { SECRET } from '../../src/api/builtin.ts';
import { objectKey } from '../../src/api/fingerprint.ts';
import { needsUs } from '../../src/api/kind.ts';
import { kindsOf, type Module } from '../../src/api/module.ts';
import type { Action } from '../../src/api/plan.ts';
import { recordOf } from '../../src/api/record.ts';
import { apiVersionOf, describe, type KubeObject } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { someOf } from '../../src/plan/plan.ts';
import { isMap, mergePatch } from '../../src/plan/status.ts';
import { UsageError } from '../../worker/settings.ts';
import { AsIfApplied, applied } from '../cluster/as-if-applied.ts';
import { keyOf, listObjects, type Found } from '../cluster/objects.ts';
import { withPlans } from '../cluster/plans.ts';
import { Session, type Flags } from '../cluster/session.ts';
import { labelOf } from '../cluster/targets.ts';
import { admit } from '../input/admission.ts';
import { readManifests, type Complaint, type Entry } from '../input/read.ts';
import { chosenModules } from '../options.ts';
import { print } from '../output.ts';
import { exitCodeOf, linesOf, reportOf, type Report } from './report.ts';
import { verdictsOn, type Asked } from './verdict.ts';

const CONCURRENCY = 8;
// Below this, the names in a spec are the user's own, as in Helm values.
const FIELD_DEPTH = 3;

type Subject = Found & Pick<Asked, 'own'>;

function changedFields(patch: unknown, path: string[]): string[] {
  if (patch === undefined) return [];
  if (!isMap(patch) || path.length === FIELD_DEPTH) return [path.join('.')];
  return Object.entries(patch).flatMap(([name, inner]) => changedFields(inner, [...path, name]));
}

function ownChange({ kind, object }: Found, live: KubeObject | undefined): Action | undefined {
  const target = describe(kind, object.metadata);
  if (kind.foreign) return undefined;
  if (!live) return { verb: 'create', system: 'Kubernetes', target };
  const changes = changedFields(mergePatch(live.spec, object.spec), ['spec']).map((field) => ({ field }));
  return changes.length > 0 ? { verb: 'update', system: 'Kubernetes', target, changes } : undefined;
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
  const planned = new Set(given.map(keyOf));
  const { found } = await listObjects(kube, modules.flatMap(kindsOf), flags.namespace);
  return found.filter(
    (one) => !planned.has(keyOf(one)) && secrets.some((key) => recordOf(one.object)?.inputs[key]),
  );
}

async function fromCluster({ kube, flags }: Session, modules: Module[]): Promise<Subject[]> {
  const { found, forbidden } = await listObjects(kube, modules.flatMap(kindsOf), flags.namespace);
  const hidden = forbidden.filter(({ namespaced }) => namespaced || !flags.namespace).map(labelOf);
  if (hidden.length > 0)
    throw new UsageError(`You may not list ${someOf(hidden)}. Narrow the plan with -n or --modules.`);
  return found.filter(({ kind }) => kind.namespaced || !flags.namespace);
}

export async function makeReport(flags: Flags): Promise<Report> {
  const modules = chosenModules(flags, 'all');
  const { entries, complaints } = await readManifests(flags.filename ?? []);
  for (const { manifest, locate } of entries) {
    const namespace = isMap(manifest.metadata) && manifest.metadata.namespace;
    if (flags.namespace && namespace && namespace !== flags.namespace)
      complaints.push(locate({ path: ['metadata', 'namespace'], message: 'differs from -n. Leave -n out.' }));
  }
  if (complaints.length > 0) return reportOf([], complaints);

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
  if (complaints.length > 0) return reportOf([], complaints);
  subjects.push(...(await readersOfSecrets(session, view, files, subjects)));
  if (subjects.length === 0) return reportOf([], []);
  const needed = modules.filter((module) => subjects.some(({ kind }) => kindsOf(module).includes(kind)));
  const asked = await session.withModules(needed, (opened) => withPlans(opened, subjects), view);
  return reportOf(verdictsOn(asked), []);
}

export async function plan(flags: Flags): Promise<number> {
  const report = await makeReport(flags);
  print(flags.output, report, () => linesOf(report));
  return exitCodeOf(report);
}
