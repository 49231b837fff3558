// Reads and writes the Secret that holds a resource's credential.
import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { objectKey, versionOf } from '../../src/api/fingerprint.ts';
import type { StepResult } from '../../src/api/plan.ts';
import { manifest } from '../../src/api/resource.ts';
import { SECRET_WRITERS, WRITTEN_BY } from '../../src/api/zitadel/kinds.ts';
import type { Managed } from '../../src/api/zitadel/schema.ts';
import { parseJson } from '../../src/clients/json.ts';
import { secretData } from '../../src/clients/kube/secrets.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { conceal } from '../../src/clients/secrecy.ts';
import { isMap } from '../../src/plan/status.ts';
import { keysOf, layoutAt, layoutOf, placeOf } from '../../src/plan/zitadel/layout.ts';
import type { Parts, Place } from '../../src/plan/zitadel/layout.ts';
import { blockerOf, requireWritable } from '../../src/plan/zitadel/secret-writes.ts';
import * as plan from '../../src/plan/zitadel/secret.ts';
import type { Entry, Secrets, SeenSecret } from '../../src/plan/zitadel/secret.ts';
import { reservedSecrets } from './connection.ts';
import type { Session } from './session.ts';

function decoded(secret: Secret): SeenSecret {
  const parsed = parseJson(secret.metadata.annotations?.[WRITTEN_BY] ?? '');
  const entries = Object.entries(isMap(parsed) ? parsed : {}).filter(
    ([, entry]) => isMap(entry) && isMap(entry.keys) && Array.isArray(entry.extraKeys),
  );
  const values = Object.entries(secret.data ?? {}).map(([key, value]) => [
    key,
    Buffer.from(value ?? '', 'base64').toString(),
  ]);
  return {
    ...secret,
    entries: Object.fromEntries(entries) as Record<string, Entry>,
    values: Object.fromEntries(values),
  };
}

/** `place` is in place of the one that the spec names. */
export async function readSecrets(session: Session, object: Managed, place?: Place | null): Promise<Secrets> {
  const [{ kube, settings, instanceId }, { namespace }] = [session, object.metadata];
  const layout = place ? layoutAt(place) : layoutOf(object);
  const get = async (name = ''): Promise<SeenSecret | undefined> => {
    const secret = await session.named<Secret>(SECRET, name, namespace);
    return secret && decoded(secret);
  };
  const before = object.status?.secret?.name;
  const [current, former, all] = await Promise.all([
    get(layout.name),
    before === layout.name ? undefined : get(before),
    reservedSecrets(kube, settings),
  ]);
  const reserved = all.filter((secret) => secret.namespace === namespace).map(({ name }) => name);
  const isShared = [current, former].some((secret) => plan.hasOtherKeys(object, secret));
  const lists = isShared ? await Promise.all(SECRET_WRITERS.map((kind) => session.all(kind, namespace))) : [];
  const seen = { object, layout, instanceId, current, former, reserved, writers: lists.flat() };

  // Read once more, so that its change or deletion wakes this one.
  const blocker = blockerOf(seen, keysOf(placeOf(layout)));
  if (blocker && !(await kube.get(blocker.kind, blocker.writer.metadata)))
    seen.writers = seen.writers.filter((writer) => writer !== blocker.writer);
  conceal(plan.storedIn(seen)?.secret ?? '');
  return seen;
}

const noteOf = (entries: [string, Entry][]): string => JSON.stringify(Object.fromEntries(entries));

const othersIn = ({ object }: Secrets, secret?: SeenSecret): [string, Entry][] =>
  Object.entries(secret?.entries ?? {}).filter(([writer]) => writer !== plan.writerOf(object));

/** Takes our keys out, and deletes a Secret that has no others. */
async function withdrawFrom({ kube }: Session, seen: Secrets, secret?: SeenSecret): Promise<void> {
  const ours = new Set(plan.removableFrom(seen, secret));
  if (!secret || ours.size === 0) return;
  const { resourceVersion } = secret.metadata;
  if (Object.keys(secret.values).every((key) => ours.has(key)))
    return kube.delete(SECRET, secret.metadata, resourceVersion);
  const others = othersIn(seen, secret);
  await kube.patch(SECRET, secret.metadata, {
    metadata: { annotations: { [WRITTEN_BY]: others.length > 0 ? noteOf(others) : null }, resourceVersion },
    data: Object.fromEntries([...ours].map((key) => [key, null])),
  });
}

export async function withdrawKeys(session: Session, object: Managed, place?: Place): Promise<void> {
  const seen = await readSecrets(session, object, place);
  for (const secret of [seen.current, seen.former]) await withdrawFrom(session, seen, secret);
}

/** Fails with a WriteConflict if a Secret has changed since it was read. */
export async function writeSecret(
  session: Session,
  seen: Secrets,
  parts: Parts,
  id?: string,
): Promise<StepResult> {
  const [{ kube, instanceId }, { object, layout, current }] = [session, seen];
  const changes = Object.entries(plan.changesFor(seen, parts));
  const data = Object.fromEntries(changes.map(([key, value]) => [key, value && secretData({ value }).value]));
  requireWritable(seen, Object.keys(data));
  const { name, ...place } = placeOf(layout);
  // Those who had a key that is written now are gone, or the check above would have thrown.
  const others = othersIn(seen, current).filter(([, theirs]) => !keysOf(theirs).some((key) => key in data));
  const ours: Entry = { ...place, id, hash: plan.hashOf(parts.secret), instanceId };
  const annotations = { [WRITTEN_BY]: noteOf([...others, [plan.writerOf(object), ours]]) };
  const metadata = { name, namespace: object.metadata.namespace };
  const saved = current
    ? await kube.patch(SECRET, metadata, {
        metadata: { annotations, resourceVersion: current.metadata.resourceVersion },
        data,
      })
    : await kube.create(SECRET, manifest(SECRET, { ...metadata, annotations }, { type: 'Opaque', data }));
  await withdrawFrom(session, seen, seen.former);
  return {
    afterwards: { status: { secret: placeOf(layout) } },
    written: { [objectKey(SECRET, metadata)]: versionOf(saved) },
  };
}

/** For a credential that must not be lost to someone else's write in between. */
export function storeIssued(
  session: Session,
  object: Managed,
  parts: Parts,
  id: string,
): Promise<StepResult> {
  return retryOnConflict(async () => writeSecret(session, await readSecrets(session, object), parts, id));
}
