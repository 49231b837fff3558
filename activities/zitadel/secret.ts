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
import {
  keysOf,
  layoutAt,
  layoutOf,
  placeOf,
  type Parts,
  type Place,
} from '../../src/plan/zitadel/layout.ts';
import { blockerOf, requireWritable } from '../../src/plan/zitadel/secret-writes.ts';
import {
  changesFor,
  hashOf,
  hasOtherKeys,
  removableFrom,
  storedIn,
  writerOf,
  type Entry,
  type Secrets,
  type SeenSecret,
} from '../../src/plan/zitadel/secret.ts';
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
  const isShared = [current, former].some((secret) => hasOtherKeys(object, secret));
  const lists = isShared ? await Promise.all(SECRET_WRITERS.map((kind) => session.all(kind, namespace))) : [];
  const seen = { object, layout, instanceId, current, former, reserved, writers: lists.flat() };

  // Read once more, so that its change or deletion wakes this one.
  const blocker = blockerOf(seen, keysOf(placeOf(layout)));
  if (blocker && !(await kube.get(blocker.kind, blocker.writer.metadata)))
    seen.writers = seen.writers.filter((writer) => writer !== blocker.writer);
  conceal(storedIn(seen)?.secret ?? '');
  return seen;
}

const annotated = (entries: [string, Entry][]): Record<string, string | null> => ({
  [WRITTEN_BY]: entries.length > 0 ? JSON.stringify(Object.fromEntries(entries)) : null,
});

const othersIn = ({ object }: Secrets, secret?: SeenSecret): [string, Entry][] =>
  Object.entries(secret?.entries ?? {}).filter(([writer]) => writer !== writerOf(object));

/** Takes our keys out, and deletes a Secret that has no others. */
async function withdrawFrom({ kube }: Session, seen: Secrets, secret?: SeenSecret): Promise<void> {
  const ours = new Set(removableFrom(seen, secret));
  if (!secret || ours.size === 0) return;
  const { resourceVersion } = secret.metadata;
  if (Object.keys(secret.values).every((key) => ours.has(key)))
    return kube.delete(SECRET, secret.metadata, resourceVersion);
  await kube.patch(SECRET, secret.metadata, {
    metadata: { annotations: annotated(othersIn(seen, secret)), resourceVersion },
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
  const changes = Object.entries(changesFor(seen, parts));
  const data = Object.fromEntries(changes.map(([key, value]) => [key, value && secretData({ value }).value]));
  requireWritable(seen, Object.keys(data));
  const { name, ...place } = placeOf(layout);
  // Those who had a key that is written now are gone, or the check above would have thrown.
  const others = othersIn(seen, current).filter(([, theirs]) => !keysOf(theirs).some((key) => key in data));
  const annotations = annotated([
    ...others,
    [writerOf(object), { ...place, id, hash: hashOf(parts.secret), instanceId }],
  ]);
  const metadata = {
    name,
    namespace: object.metadata.namespace,
    annotations: annotations as Record<string, string>,
  };
  const saved = current
    ? await kube.patch(SECRET, metadata, {
        metadata: { annotations, resourceVersion: current.metadata.resourceVersion },
        data,
      })
    : await kube.create(SECRET, manifest(SECRET, metadata, { type: 'Opaque', data }));
  await withdrawFrom(session, seen, seen.former);
  return {
    afterwards: { status: { secret: placeOf(layout) } },
    written: { [objectKey(SECRET, metadata)]: versionOf(saved) },
  };
}

/** For a credential that must not be lost to someone else's write in between. */
export const storeIssued = (
  session: Session,
  object: Managed,
  parts: Parts,
  id: string,
): Promise<StepResult> =>
  retryOnConflict(async () => writeSecret(session, await readSecrets(session, object), parts, id));
