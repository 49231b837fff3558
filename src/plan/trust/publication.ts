// What the back end's one writer does next.
import type { StepOf } from '../../api/plan.ts';
import type { Backend, Contents, Reloads } from '../../api/trust/backend.ts';
import { idOf } from '../../api/trust/kinds.ts';
import type { IssuerRegistration, Progress, Registration } from '../../api/trust/schema.ts';
import type { PublisherSteps } from '../../api/trust/steps.ts';
import type { Limits } from './admission.ts';
import { isActive, planEntries, stateOf, type Entries } from './entries.ts';
import type { Mark } from './marks.ts';
import { failureOf, type MirrorFacts } from './mirror.ts';
import { isOutstanding, judgeReload, reloadFrom } from './reload.ts';
import { action } from './revocation.ts';

const CLOSE_WATCH_MS = 25_000;
const POLL_MS = { close: 2000, late: 5000 };
const PROBE = 'Leave out the issuers that would fail the reload';
const ISOLATE = 'The reload failed: look for the cause';

export interface Published {
  backend: Pick<Backend, 'title' | 'lagMs'>;
  records: IssuerRegistration[];
  contents: Contents;
  limits: Limits;
  now: number;
}

export interface Publication {
  steps: StepOf<PublisherSteps>[];
  /** When to look again if there is no step. Without it, everything is published. */
  pollMs?: number;
}

/** A removal makes a flawed file no worse. Newcomers wait for a trial, so that they need never be called. */
export function entriesOf(seen: Published, additions: boolean): Entries & { writes: boolean } {
  const { records, contents, limits } = seen;
  const { file } = contents;
  const mayAdd = additions && !file?.flaw && !file?.progress.trial;
  const entries = planEntries(records, contents, { limits, additions: mayAdd });
  const rerouted = file?.isInStep(entries.wanted.map(({ spec }) => spec)) === false;
  return { ...entries, writes: rerouted || entries.put.length + entries.remove.length > 0 };
}

export interface Followed {
  progress: Progress;
  /** Of whatever the back end holds. */
  state: 'Published' | 'Written' | 'Loaded';
  /** Additions wait for the reload under way, which batches them and keeps its suspects few. Removals never wait. */
  additions: boolean;
  failed?: boolean;
}

/** Brings the recorded reload up to date. One is also owed for a write of which only a record or its time tells. */
export function followReload(seen: Published, reloads?: Reloads): Followed {
  const { backend, records, contents, now } = seen;
  const { reload: owed, writtenAt, ...rest } = contents.file?.progress ?? {};
  const state = !reloads ? 'Published' : reloads.hash === contents.file?.hash ? 'Loaded' : 'Written';
  const clock = { loaded: state !== 'Written', now, lagMs: backend.lagMs };
  const progress = isOutstanding(writtenAt, clock) ? { ...rest, writtenAt } : rest;
  if (owed) {
    const { verdict, ...reload } = judgeReload(owed, reloads, clock);
    if (verdict === 'loaded' || verdict === 'unseen') return { progress, state, additions: true };
    return { progress: { ...progress, reload }, state, additions: false, failed: verdict === 'failed' };
  }
  const isAwaited = (one: IssuerRegistration): boolean => contents.holds(one.spec) && !isActive(stateOf(one));
  const begins = !clock.loaded && !rest.trial && (writtenAt !== undefined || records.some(isAwaited));
  return { progress: begins ? { ...progress, reload: reloadFrom(now) } : progress, state, additions: true };
}

/** Whether the file is free for a mirror's trial. */
export function fileStateOf(seen: Published, { progress, additions }: Followed): MirrorFacts['file'] {
  const { ours, foreign, file } = seen.contents;
  if (file?.flaw || ours.size + foreign.length >= seen.limits.capacity) return 'unfit';
  const { admitted, remove } = entriesOf(seen, additions);
  const mayFail = (ours.size > 0 && progress.reload) || admitted.some((one) => stateOf(one) === 'OnTrial');
  return !additions || remove.length > 0 || mayFail ? 'busy' : 'idle';
}

/** How far each record has got. */
export function marksOf(seen: Published, { state, additions }: Followed): Mark[] {
  const { wanted, refused } = entriesOf(seen, additions);
  const held = wanted.filter(({ spec }) => seen.contents.holds(spec));
  const written = state === 'Written' ? held.filter((one) => !isActive(stateOf(one))) : held;
  return [...refused, ...written.map((record) => ({ record, state }))];
}

export const delayOf = ({ backend, contents: { file } }: Published): string | undefined =>
  file?.flaw &&
  `The API server would refuse ${backend.title}: ${file.flaw}. No issuer is added until the platform fixes that.`;

export function planPublication(seen: Published, { progress, additions, failed }: Followed): Publication {
  const { backend, contents, now } = seen;
  const { wanted, put, remove, writes } = entriesOf(seen, additions);
  const common = { ...action('update', backend.title), args: { additions } };
  if (writes) {
    const summary = `Write ${put.length} and remove ${remove.length} of the issuers`;
    const write = { ...common, activity: 'writeIssuers', summary, revokes: remove.length > 0 } as const;
    const callsIssuers = contents.file && !contents.file.progress.mirror && wanted.length > 0;
    const probe = { ...common, activity: 'probeIssuers', summary: PROBE } as const;
    return { steps: callsIssuers ? [probe, write] : [write] };
  }
  if (contents.file?.progress.trial) return { steps: [], pollMs: POLL_MS.close };
  if (failed) return { steps: [{ ...common, activity: 'isolateIssuers', summary: ISOLATE }] };
  if (!progress.reload) return { steps: [] };
  const isFresh = now - Date.parse(progress.reload.since) < CLOSE_WATCH_MS;
  return { steps: [], pollMs: isFresh ? POLL_MS.close : POLL_MS.late };
}

/** The changes to leave out so that the rest fits: a write that is too large would hold up every revocation with it. */
function tooLarge(wanted: Registration[], { ours, holds, file }: Contents): Registration[] {
  const isHeld = ({ owner }: Registration): number => Number(ours.has(idOf(owner)));
  const sizeOf = ({ ca = '', issuerURL }: Registration): number => ca.length + issuerURL.length;
  const changes = wanted.filter((one) => !holds(one));
  changes.sort((a, b) => isHeld(a) - isHeld(b) || sizeOf(b) - sizeOf(a));
  const fitsWithout = (out: Registration[]): boolean =>
    file?.fits(wanted.filter((one) => !out.includes(one))) ?? true;
  const count = changes.findIndex((_change, at) => fitsWithout(changes.slice(0, at)));
  return count < 0 ? changes : changes.slice(0, count);
}

type Write = { progress?: Progress; entries?: Registration[]; marks?: Mark[] };

/** One write. A mirror's trial whose entry does not fit is given up in its place. */
export function planWrite(seen: Published, additions: boolean, reloads?: Reloads): Write {
  const { backend, contents, now } = seen;
  const { wanted, put, writes } = entriesOf(seen, additions);
  if (!writes) return {};
  const asked = wanted.map(({ spec }) => spec);
  const { trial, ...before } = contents.file?.progress ?? {};
  if (trial && !contents.file?.fits(asked))
    return { progress: { ...before, failure: failureOf(before, trial, { now, certain: true }) } };

  const out = tooLarge(asked, contents);
  const message = `There is no room for this issuer and its CA in ${backend.title}, which may hold 1 MiB in all. Shorten the CA bundle, or revoke another issuer.`;
  const markOf = (record: IssuerRegistration): Mark =>
    out.includes(record.spec)
      ? { record, state: 'Refused', reason: 'LimitReached', message }
      : { record, state: reloads ? 'Written' : 'Published' };
  const reload = reloads && !trial ? reloadFrom(now) : undefined;
  const progress = contents.file && { ...before, trial, reload, writtenAt: new Date(now).toISOString() };
  return { progress, entries: asked.filter((one) => !out.includes(one)), marks: put.map(markOf) };
}
