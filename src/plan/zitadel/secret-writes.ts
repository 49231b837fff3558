// Whether, and by which step, a resource may write its Secret.
import { SECRET } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import { ADOPT, adopts, type Kind } from '../../api/kind.ts';
import type { Plan, Step } from '../../api/plan.ts';
import { stall, wait, waitFor, type Problem } from '../../api/problem.ts';
import { describe } from '../../api/resource.ts';
import { OIDC_APP, SECRET_WRITERS } from '../../api/zitadel/kinds.ts';
import type { Managed } from '../../api/zitadel/schema.ts';
import type { StepName } from '../../api/zitadel/steps.ts';
import { adoption } from '../ownership.ts';
import { someOf } from '../plan.ts';
import { requireNoOtherModule } from '../secret-owners.ts';
import { isInherited } from './binding.ts';
import { keysOf, layoutOf, placeOf, requireValid, type Parts } from './layout.ts';
import { changesFor, controllerOf, removableFrom, theirsIn, writerOf, type Secrets } from './secret.ts';
import { clusterStep } from './steps.ts';
import { TakeoverRefused } from './takeover.ts';

export const titleOfSecret = ({ object, layout }: Secrets, name = layout.name): string =>
  describe(SECRET, { name, namespace: object.metadata.namespace });

/** For `Step.drift`: the Secret was written, and someone has deleted it. */
export const isLost = ({ object, layout, current }: Secrets): true | undefined =>
  (!current && object.status?.secret?.name === layout.name) || undefined;

const refusal = (seen: Secrets, cause: string): Problem =>
  wait('SecretConflict', `${titleOfSecret(seen)} ${cause}, so it is not written. Name another Secret.`);

/** Holds for adopting a Secret too: what a resource has adopted, it may later revoke. */
function requireUsable(seen: Secrets): void {
  const { object, layout, current, reserved } = seen;
  requireValid(layout);
  if (reserved.includes(layout.name)) throw refusal(seen, 'belongs to the worker or to its AuthStack');
  if (object.status?.secret?.name !== layout.name) requireNoOtherModule(OIDC_APP, current);
}

export interface Blocker {
  kind: Kind;
  writer: Managed;
  key: string;
}

/** The other resource that has one of these keys. One that is gone has none. */
export function blockerOf(seen: Secrets, keys: string[]): Blocker | undefined {
  const theirs = theirsIn(seen, seen.current);
  const writers = new Map(seen.writers.map((writer) => [writerOf(writer), writer]));
  for (const key of keys) {
    const writer = writers.get(theirs.get(key) ?? '');
    const kind = SECRET_WRITERS.find((candidate) => candidate.kind === writer?.kind);
    if (writer && kind) return { kind, writer, key };
  }
  return undefined;
}

/** Whether a resource's spec asks for this key of this Secret. */
function wants(writer: Managed, name: string, key: string): boolean {
  const layout = layoutOf(writer);
  return layout.name === name && keysOf(placeOf(layout)).includes(key);
}

/** The keys that Authloom wrote for this instance, or the replaced operator for this resource, and may overwrite. */
function overwritable({ object, layout, current, instanceId }: Secrets): (key: string) => boolean {
  const { secret, origin, foundId } = object.status ?? {};
  const here = Object.values(current?.entries ?? {}).filter(
    (entry) => (entry.instanceId ?? instanceId) === instanceId,
  );
  const written = new Set([...here, ...(secret?.name === layout.name ? [secret] : [])].flatMap(keysOf));
  const inherited = !secret && (origin === 'Inherited' || isInherited(object));
  return (key) =>
    adopts(object) || (!(foundId && key === layout.keys.secret) && (inherited || written.has(key)));
}

/** Before a credential is issued, since it is shown only once. */
export function requireWritable(seen: Secrets, keys = Object.keys(changesFor(seen, {}))): void {
  const [{ current }, title] = [seen, titleOfSecret(seen)];
  requireUsable(seen);
  if (!current) return;
  const [controller, blocker] = [controllerOf(current), blockerOf(seen, keys)];
  if (controller) throw refusal(seen, `is controlled by ${controller.kind} ${controller.name}`);
  if ((current.type ?? 'Opaque') !== 'Opaque') throw refusal(seen, `has the type ${current.type}`);
  if (current.immutable) throw refusal(seen, 'is immutable');
  if (blocker) {
    const { key, kind, writer } = blocker;
    throw refusal(seen, `has its key "${key}" from ${kind.kind} ${writer.metadata.name}`);
  }
  const mayOverwrite = overwritable(seen);
  const lost = keys.filter((key) => current.values[key] && !mayOverwrite(key)).sort();
  if (lost.length === 0) return;
  const remedy = `Remove those keys, name another Secret, or annotate this resource with ${ADOPT}=true.`;
  const message = `${title} has values that this resource did not write and would overwrite: ${someOf(lost)}. ${remedy}`;
  const changes = lost.map((field) => ({ field }));
  throw new TakeoverRefused(stall('AdoptionRequired', message), adoption('Kubernetes', title, changes));
}

/** Of two that swap places neither can go first, so one whose own keys are awaited puts its credential under others. */
function planSteppingAside(seen: Secrets, write: Step, { kind, writer, key }: Blocker): Plan {
  const { metadata, status: { secret: place } = {} } = seen.object;
  const message = `${describe(kind, writer.metadata)} has yet to give up the key "${key}" of ${titleOfSecret(seen)}.`;
  const problems = [waitFor(objectKey(kind, writer.metadata), 'SecretConflict', message).facts];
  const others = seen.writers.filter((other) => writerOf(other) !== writerOf(seen.object));
  if (!place || !others.some((other) => keysOf(place).some((ours) => wants(other, place.name, ours))))
    return { problems };
  const keys = Object.fromEntries(Object.keys(place.keys).map((part) => [part, `${metadata.uid}.${part}`]));
  const args = { ...(write.args as object), status: { secret: { name: place.name, keys, extraKeys: [] } } };
  const target = titleOfSecret(seen, place.name);
  return { steps: [{ ...write, args, target, summary: `Make room in ${target}` }], problems };
}

/** Brings the Secret to hold these parts of the credential `item`, if it does not. */
export function planWrite(seen: Secrets, activity: StepName, parts: Parts, item: string): Plan {
  requireUsable(seen);
  const changed = Object.keys(changesFor(seen, parts));
  if (changed.length === 0 && removableFrom(seen, seen.former).length === 0)
    return { afterwards: { status: { secret: placeOf(seen.layout) } } };
  const write = clusterStep(seen.current ? 'update' : 'create', activity, titleOfSecret(seen), { item });
  const blocker = blockerOf(seen, changed);
  if (blocker && !wants(blocker.writer, seen.layout.name, blocker.key))
    return planSteppingAside(seen, write, blocker);
  requireWritable(seen, changed);
  return { steps: [{ ...write, changes: changed.map((field) => ({ field })), drift: isLost(seen) }] };
}
