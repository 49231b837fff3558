import PQueue from 'p-queue';
import { plannerOf } from '../activities/core/observe.ts';
import type { Credential } from '../activities/core/rotation/credential.ts';
import { isPaused, isRemoving, type Kind } from '../src/api/kind.ts';
import { MODULES } from '../src/api/modules.ts';
import { describe, typeOf, type KubeObject } from '../src/api/resource.ts';
import { OVERLAP_RULE, overlapOf, parseOverlap, rotationsOf } from '../src/api/rotation.ts';
import { someOf } from '../src/plan/plan.ts';
import { endOf } from '../src/plan/rotation.ts';
import { UsageError, parseSettings } from '../worker/settings.ts';
import { READS_AT_ONCE, reading, withCredentials } from './cluster/credentials.ts';
import { listObjects, type Found } from './cluster/objects.ts';
import { awaitRotation, requestRotation } from './cluster/rotation.ts';
import { Session, explain } from './cluster/session.ts';
import { kindsNamed, labelOf, targetsOf, type Target } from './cluster/targets.ts';
import type { RotateFlags } from './credential-commands.ts';
import { waitSettings } from './options.ts';
import { oneLine } from './output.ts';

const ROTATING = MODULES.flatMap(({ definitions }) => definitions).flatMap(({ kind, rotates }) =>
  rotates ? [kind] : [],
);

type Chosen = Found & Target;

interface Candidate extends Chosen {
  credentials: Credential[];
  hasOverlap: boolean;
  refusal?: string;
  /** A selector passes over such an object. */
  hasNone?: boolean;
}

const nameOf = ({ kind, name }: Target): string => describe({ kind: labelOf(kind) }, name);

/** Of kinds that share a name, those that have a credential. */
function rotatingAmong(kinds: Kind[]): Kind[] {
  const rotating = kinds.filter((kind) => ROTATING.includes(kind));
  if (rotating.length > 0) return rotating;
  const [named, others] = [kinds[0]?.kind, ROTATING.map(labelOf).join(', ')];
  throw new UsageError(`The kind ${named} has no credential that Authloom issues. These have: ${others}.`);
}

function byName(session: Session, words: string[]): Promise<Chosen[]> {
  if (words.length === 0) throw new UsageError('Name an object as KIND/NAME, or choose several with -l.');
  if (session.flags.allNamespaces)
    throw new UsageError('An object is found in one namespace. Use -n, not -A.');
  const meanings = targetsOf(words, session.namespace).map((meant) => {
    const kinds = rotatingAmong(meant.map(({ kind }) => kind));
    return meant.filter(({ kind }) => kinds.includes(kind));
  });
  return Promise.all(meanings.map((meant) => session.require(...meant)));
}

async function byLabel(session: Session, words: string[], selector: string): Promise<Chosen[]> {
  const { kube, flags } = session;
  // To Kubernetes, an empty one matches everything.
  if (!selector.trim()) throw new UsageError('-l: expected a selector such as team=payments.');
  if (words.length > 1 || words[0]?.includes('/'))
    throw new UsageError('With -l, give no name: only KIND, KIND,KIND or nothing.');
  const kinds = [
    ...new Set(words[0]?.split(',').flatMap((word) => rotatingAmong(kindsNamed(word))) ?? ROTATING),
  ];
  const namespace = flags.allNamespaces ? undefined : session.namespace;
  const { found, forbidden } = await listObjects(kube, kinds, namespace, selector);
  const refusal = `You may not list ${someOf(forbidden.map(labelOf), ROTATING.length)}.`;
  if (forbidden.length === kinds.length) throw new UsageError(refusal);
  if (forbidden.length > 0) console.error(`Warning: ${refusal}`);
  return found.map(({ kind, object }) => {
    const { name, namespace } = object.metadata;
    return { kind, object, name: { name, namespace } };
  });
}

async function examine(chosen: Chosen, credentials: Credential[], overlapMs?: number): Promise<Candidate> {
  const { kind, object } = chosen;
  const candidate = { ...chosen, credentials, hasOverlap: (overlapMs ?? overlapOf(object).overlapMs) > 0 };
  const refused = (cause: string): Candidate => ({ ...candidate, refusal: `${nameOf(chosen)} ${cause}` });
  if (isRemoving(kind, object)) return refused('is being deleted.');
  if (isPaused(object, kind)) return refused('is paused. Resume it first.');
  // Only a client secret is read, so that an answer to a leak waits for no server.
  if (!candidate.hasOverlap || !credentials.some(({ sole }) => sole)) return candidate;
  const read = await Promise.all(credentials.map((one) => reading(() => one.inUse(object))));
  const [first, ...others] = credentials.filter((_, at) => read[at]);
  if (!first) return { ...refused('has no credential to rotate.'), hasNone: true };
  if (![first, ...others].every(({ sole }) => sole)) return candidate;
  return refused(
    `can have only one ${first.noun}, so a new one ends the old at once. To accept that, add --overlap 0.`,
  );
}

function examineAll(flags: RotateFlags, chosen: Chosen[], overlapMs?: number): Promise<Candidate[]> {
  const modules = MODULES.filter(({ name }) => chosen.some(({ kind }) => kind.module === name));
  return withCredentials(flags, modules, (opened) => {
    const planners = opened.flatMap(({ planners }) => planners);
    const tasks = chosen.map(
      (one) => () => examine(one, plannerOf(planners, typeOf(one.kind)).credentials ?? [], overlapMs),
    );
    return new PQueue({ concurrency: READS_AT_ONCE }).addAll(tasks, { throwOnTimeout: true });
  });
}

function resultOf(object: KubeObject, { name, noun }: Credential): string {
  const { id, replaced, unaccounted, retiring = [] } = rotationsOf(object)[name] ?? {};
  const old = retiring.find((one) => one.id === replaced);
  const end = old && endOf(object, old);
  if (unaccounted)
    return `${noun} ${id} has replaced one that was lost, which may still work. Remove that by hand.`;
  const fate = !end
    ? 'is refused'
    : end > Date.now()
      ? `works until ${new Date(end).toISOString()}`
      : 'is yet to be revoked';
  return `${noun} ${id} has replaced ${replaced}, which ${fate}.`;
}

export async function rotate(words: string[], flags: RotateFlags): Promise<number> {
  const { selector, overlap } = flags;
  const overlapMs = overlap === undefined ? undefined : parseOverlap(overlap);
  if (overlap !== undefined && overlapMs === undefined) throw new UsageError(`--overlap ${OVERLAP_RULE}.`);
  const { timeout: timeoutMs } = parseSettings(waitSettings, flags);
  const session = new Session(flags);
  const isByName = selector === undefined;
  const chosen = await (isByName ? byName(session, words) : byLabel(session, words, selector));
  const unique = [...new Map(chosen.map((one) => [one.object.metadata.uid, one])).values()];
  const candidates = (await examineAll(flags, unique, overlapMs)).filter(
    ({ hasNone }) => isByName || !hasNone,
  );
  if (candidates.length === 0) {
    const where = flags.allNamespaces ? '' : ` in namespace ${session.namespace}`;
    throw new UsageError(`No object with a credential matches ${selector}${where}.`);
  }
  // A slip in one name changes nothing. Under a selector, one object must not keep the others' leaks open.
  const refusals = candidates.flatMap(({ refusal }) => refusal ?? []);
  if (isByName && refusals.length > 0) throw new UsageError(refusals.join('\n'));

  let code = 0;
  function fail(message: string): void {
    console.error(oneLine(message));
    code = 1;
  }
  refusals.forEach(fail);

  const requests: [Candidate, KubeObject][] = [];
  for (const candidate of candidates.filter(({ refusal }) => !refusal)) {
    try {
      requests.push([
        candidate,
        await requestRotation(session.kube, candidate, { overlap: overlap?.trim() }),
      ]);
      console.log(`Asked for a rotation of ${nameOf(candidate)}.`);
    } catch (error) {
      fail(`${nameOf(candidate)}: ${explain(error)}`);
    }
  }
  if (!flags.wait) return code;

  const patience = { timeoutMs, since: Date.now() };
  const waits = requests.map(([candidate, asked]) => async () => {
    const { credentials, hasOverlap } = candidate;
    const request = { asked, credentials: credentials.map(({ name }) => name), untilRefused: !hasOverlap };
    const { object, rotated, failure } = await awaitRotation(session.kube, candidate, request, patience);
    for (const credential of credentials.filter(({ name }) => rotated.includes(name)))
      console.log(oneLine(`${nameOf(candidate)}: ${resultOf(object, credential)}`));
    if (failure) fail(failure);
  });
  await new PQueue({ concurrency: READS_AT_ONCE }).addAll(waits);
  return code;
}
