// The ExternalSecrets that read the pushed PAT: those that can be made to fetch it again, and those that cannot.
import { CLUSTER_EXTERNAL_SECRET, EXTERNAL_SECRET, PUSH_SECRET } from '../../api/authstack/kinds.ts';
import { SECRET, type Secret } from '../../api/builtin.ts';
import { digest } from '../../api/fingerprint.ts';
import type { Plan } from '../../api/plan.ts';
import { describe, pathOf, type KubeObject } from '../../api/resource.ts';
import { condition } from '../conditions.ts';
import { someOf } from '../plan.ts';
import { FORCE_SYNC } from './external-secrets.ts';
import { onTarget, type Located, type Observation } from './observation.ts';
import { step, together } from './parts.ts';
import { patEntryIn } from './pat-entry.ts';
import { patOf } from './pat.ts';
import type { ChildObject } from './readiness.ts';
import { PAT_PUSH, type Stack } from './stack.ts';
import { readerRef, storeOf, type RemoteRef } from './stores.ts';

/** It is there only while it is True. */
const READERS_STALE = 'PatReadersStale';
/** Anyone may write an ExternalSecret, and each of these costs a read at every pass. */
const MOST_EXAMINED = 50;
const NEWEST_VERSIONS = ['', 'AWSCURRENT', 'latest'];

type Ref = Partial<RemoteRef> & { version?: string; metadataPolicy?: string };
type Item = { remoteRef?: Ref; extract?: Ref; sourceRef?: { storeRef?: { name?: string } } };
type ExternalSecret = KubeObject<{
  refreshPolicy?: string;
  refreshInterval?: string;
  secretStoreRef?: { name?: string };
  target?: { name?: string; immutable?: boolean };
  data?: Item[];
  dataFrom?: Item[];
}>;

interface Reader {
  where: Located;
  object: ExternalSecret;
  /** Its references to the PAT. */
  refs: Ref[];
}

function readersIn(seen: Observation): Reader[] {
  const { stack } = seen;
  const store = storeOf(seen);
  const entry = patEntryIn(store, stack);
  const isPat = ({ key, property, metadataPolicy }: Ref): boolean =>
    (key === entry.key || key === readerRef(store, entry).key) &&
    (!property || property === entry.property) &&
    metadataPolicy !== 'Fetch';
  const refsOf = ({ spec: { secretStoreRef, data = [], dataFrom = [] } }: ExternalSecret): Ref[] =>
    [...data, ...dataFrom]
      .filter(({ sourceRef }) => (sourceRef?.storeRef ?? secretStoreRef)?.name === stack.store)
      .flatMap(({ remoteRef, extract }) => remoteRef ?? extract ?? [])
      .filter(isPat);
  return (seen.remote ? [false, true] : [false]).flatMap((onTarget) => {
    const source = { type: EXTERNAL_SECRET, onTarget, quiet: true };
    return seen.list<ExternalSecret>(source).flatMap((object) => {
      const [{ name, namespace }, refs] = [object.metadata, refsOf(object)];
      return refs.length > 0 ? { where: { ...source, name, namespace }, object, refs } : [];
    });
  });
}

const secretOf = ({ where, object }: Reader): Located => ({
  ...where,
  type: SECRET,
  name: object.spec.target?.name || where.name,
});

export const readerSecretsIn = (seen: Observation): { who: string; secret: Located }[] =>
  readersIn(seen).map((one) => ({ who: describe(EXTERNAL_SECRET, one.where), secret: secretOf(one) }));

/** A Secret's values, and what they hold in base64, as for a Basic header. */
export function textsIn(secret: Secret | undefined): string[] {
  const decoded = (text: string): string => Buffer.from(text, 'base64').toString('latin1');
  return Object.values(secret?.data ?? {})
    .map(decoded)
    .flatMap((text) => [text, ...(text.match(/[A-Za-z0-9+/]+/g) ?? []).map(decoded)]);
}

/** Whether it has a Secret without today's PAT. */
function holdsOldPat(seen: Observation, reader: Reader): boolean {
  const texts = textsIn(seen.get<Secret>({ ...secretOf(reader), quiet: false }));
  const pat = patOf(seen).trim();
  return texts.length > 0 && !texts.some((text) => text.includes(pat));
}

/** What keeps it from following the store, whatever it is annotated with. */
function hindranceOf({ object: { spec }, refs }: Reader): string | undefined {
  if (refs.some(({ version = '' }) => !NEWEST_VERSIONS.includes(version))) return 'a fixed version';
  if (spec.target?.immutable) return 'an immutable target';
  if (spec.refreshPolicy === 'CreatedOnce') return 'refreshPolicy CreatedOnce';
  const isNever = spec.refreshPolicy !== 'OnChange' && !/[1-9]/.test(spec.refreshInterval ?? '1h');
  return isNever ? 'refreshInterval 0' : undefined;
}

function planStaleReaders(seen: Observation): Plan {
  const stale = readersIn(seen)
    .filter(hindranceOf)
    .slice(0, MOST_EXAMINED)
    .filter((reader) => holdsOldPat(seen, reader));
  // Reading them is what wakes the stack when one is mended.
  for (const { where } of stale) seen.get({ ...where, quiet: false });
  const names = someOf(stale.map((reader) => `${pathOf(reader.where)} (${hindranceOf(reader)})`));
  const message = `ExternalSecret ${names} keeps an old PAT, and will not fetch the new one. Remove that setting, or delete the ExternalSecret and its Secret and apply it again.`;
  return {
    now: { conditions: { [READERS_STALE]: stale[0] ? condition(true, 'NeverRefreshed', message) : null } },
  };
}

/** Holds the push that a reader was last told of. One for each stack, since a reader may read several PATs. */
const toldOf = ({ home, name }: Stack): string => `authloom.io/pat-push-${digest([home, name])}`;

export interface Refresh {
  where: Located;
  /** Any new annotation makes an ExternalSecret fetch again. */
  annotations: Record<string, string>;
}

function refreshOf(seen: Observation, reader: Reader, push: string): Refresh | undefined {
  const { where, object } = reader;
  const told = toldOf(seen.stack);
  const owner = object.metadata.ownerReferences?.find(({ controller }) => controller);
  if (owner?.kind === CLUSTER_EXTERNAL_SECRET.kind) {
    // It resets its children's annotations, and passes on only this one of its own.
    const above = { ...where, type: CLUSTER_EXTERNAL_SECRET, name: owner.name, namespace: undefined };
    const parent = seen.get(above)?.metadata;
    const annotations = { [told]: push, [FORCE_SYNC]: digest([told, push]) };
    if (parent?.uid === owner.uid)
      return parent.annotations?.[told] === push ? undefined : { where: above, annotations };
  }
  if (object.metadata.annotations?.[told] === push) return undefined;
  // Another controller may take the annotation off too, so there it is the outcome that counts.
  if (owner && (hindranceOf(reader) || !holdsOldPat(seen, reader))) return undefined;
  return { where, annotations: { [told]: push } };
}

/** For the readers that have not been told of this push. */
export function refreshesFor(seen: Observation, push: string): Refresh[] {
  const refreshes = seen.stack.push ? readersIn(seen).flatMap((one) => refreshOf(seen, one, push) ?? []) : [];
  return [...new Map(refreshes.map((one) => [JSON.stringify(one.where), one])).values()];
}

const lastPushIn = (seen: Observation): string | undefined =>
  seen.get<ChildObject>({ type: PUSH_SECRET, name: PAT_PUSH, ...onTarget(seen.stack) })?.status
    ?.syncedResourceVersion;

export const untoldReadersIn = (seen: Observation): string[] =>
  refreshesFor(seen, lastPushIn(seen) ?? '').map(({ where }) => describe(where.type, where));

/** They would otherwise keep the old PAT, or their first failure, until their next refresh. */
function planRefresh(seen: Observation, push: string): Plan {
  const names = untoldReadersIn(seen);
  if (names.length === 0) return {};
  const summary = `Have ${someOf(names)} fetch the PAT now`;
  return step('refreshPatReaders', 'update', someOf(names), { args: { push }, summary });
}

export function planPatReaders(seen: Observation): Plan {
  const { stack } = seen;
  if (!stack.push) return { now: { conditions: { [READERS_STALE]: null } } };
  const push = lastPushIn(seen);
  if (!push) return {};
  return together(
    () => planRefresh(seen, push),
    () => planStaleReaders(seen),
  );
}
