import { UsageError, parseSettings } from '../worker/settings.ts';
import { DELETION_POLICY, PAUSED, RECONCILE_AT, isPaused, needsUs } from '../src/api/kind.ts';
import { describe, manifest, type KubeObject } from '../src/api/resource.ts';
import { followObject, reportedBy, type Found, type Reported } from './cluster/objects.ts';
import { Session, type Flags } from './cluster/session.ts';
import type { Target } from './cluster/targets.ts';
import { waitSettings } from './options.ts';
import { duration, oneLine, paintState } from './output.ts';

function annotate({ kube }: Session, { kind, name }: Target, annotations: object): Promise<KubeObject> {
  return kube.patch(kind, name, { metadata: { annotations } });
}

/** Flux takes back what only kubectl has set. An apply makes us an owner even of a value that is there already. */
async function pin(
  { kube }: Session,
  { kind, name, object }: Found & Target,
  annotations: Record<string, string>,
  verb: string,
): Promise<void> {
  await kube.apply(
    kind,
    manifest(kind, { ...name, uid: object.metadata.uid, annotations }),
    `authloom-${verb}`,
  );
}

export async function orphan(words: string[], flags: Flags): Promise<number> {
  const session = new Session(flags);
  for (const target of await session.find(words)) {
    await pin(session, target, { [DELETION_POLICY]: 'orphan' }, 'orphan');
    console.log(`Deleting ${describe(target.kind, target.name)} will leave in place what it made.`);
  }
  return 0;
}

export async function pause(words: string[], flags: Flags): Promise<number> {
  const session = new Session(flags);
  for (const target of await session.find(words)) {
    await pin(session, target, { [PAUSED]: 'true' }, 'pause');
    console.log(`${describe(target.kind, target.name)} is paused. A step that has begun will finish.`);
  }
  return 0;
}

export async function resume(words: string[], flags: Flags): Promise<number> {
  const session = new Session(flags);
  let code = 0;
  for (const target of await session.find(words)) {
    const named = describe(target.kind, target.name);
    if (isPaused(await annotate(session, target, { [PAUSED]: null }), target.kind)) {
      console.error(`${named} stays paused by crossplane.io/paused or by its spec. Change its manifest.`);
      code = 1;
    } else console.log(`${named} is resumed.`);
  }
  return code;
}

/** Follows an object until a pass over it has ended for good. True if it ended well. */
async function follow({ kube }: Session, { kind, name }: Target, timeoutMs: number): Promise<boolean> {
  const named = describe(kind, name);
  let last: Reported | undefined;
  const end = await followObject(kube, { kind, name }, timeoutMs, (object) => {
    const now: Reported =
      object && needsUs(kind, object)
        ? reportedBy({ kind, object })
        : { state: 'Removed', reason: '', message: '' };
    if (now.state !== 'Pending' && (now.state !== last?.state || now.message !== last.message))
      console.log(`${named}: ${paintState(oneLine(now.state))}. ${oneLine(now.message)}`.trimEnd());
    last = now;
    return ['Ready', 'Removed', 'Stalled', 'Paused'].find((state) => state === now.state);
  });
  if (end) return end === 'Ready' || end === 'Removed';
  const advice =
    last?.state === 'Pending' ? 'No worker has reported. Run: authloom doctor' : 'The work goes on.';
  console.error(`${named} is not Ready after ${duration(timeoutMs)}. ${advice}`);
  return false;
}

export async function reconcile(words: string[], flags: Flags): Promise<number> {
  const session = new Session(flags);
  const { timeout } = parseSettings(waitSettings, flags);
  const targets = await session.find(words);
  for (const { kind, name, object } of targets) {
    if (isPaused(object, kind)) throw new UsageError(`${describe(kind, name)} is paused. Resume it first.`);
    if (!needsUs(kind, object)) throw new UsageError(`${describe(kind, name)} asks nothing of Authloom.`);
  }
  for (const target of targets) {
    await annotate(session, target, { [RECONCILE_AT]: new Date().toISOString() });
    console.log(`Asked for a pass over ${describe(target.kind, target.name)}.`);
  }
  if (!flags.wait) return 0;
  const ends = await Promise.all(targets.map((target) => follow(session, target, timeout)));
  return ends.every(Boolean) ? 0 : 1;
}
