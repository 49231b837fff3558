import type { MirrorAddress, Progress } from '../../api/trust/schema.ts';
import type { ConditionFacts } from '../../api/run.ts';
import { condition } from '../conditions.ts';

// Less than the minute for which the API server tries a file, so that it tries a bad one only once.
const TRIAL_MS = 45_000;
const FIRST_PAUSE_MS = 600_000;
const LONGEST_PAUSE_MS = 86_400_000;

const isSameAddress = (a?: MirrorAddress, b?: MirrorAddress): boolean =>
  a !== undefined && a.url === b?.url && a.ca === b.ca;

const timeAt = (ms: number): string => new Date(ms).toISOString();

/** Each failed trial holds up the API server's reloads for a minute, so they get rarer. */
export function failureOf(
  { failure }: Progress,
  { url, ca }: MirrorAddress,
  { now, certain }: { now: number; certain: boolean },
): Progress['failure'] {
  const before = isSameAddress(failure, { url, ca }) ? failure : undefined;
  const count = (before?.count ?? 0) + 1;
  const retryAt = timeAt(now + Math.min(FIRST_PAUSE_MS * 2 ** (count - 1), LONGEST_PAUSE_MS));
  return { url, ca, count, retryAt, certain: certain || (before?.certain ?? false) };
}

export interface MirrorView {
  now: number;
  /** Undefined where the mirror is switched off. */
  wanted?: MirrorAddress;
  /** Why the worker cannot read the wanted address. */
  obstacle?: string;
}

export interface MirrorFacts extends MirrorView {
  /** The mirror in use turns anonymous readers away. */
  refused: boolean;
  /** `busy`: a revocation or a reload goes first. `unfit`: the file can take no further entry. */
  file: 'idle' | 'busy' | 'unfit';
  hasIssuers: boolean;
  /** How far the trial's own entry has got. */
  trial: 'absent' | 'written' | 'accepted';
  lagMs: number;
}

/** Reading the wanted address may take seconds, so it is done only where the answer would change something. */
export const needsObstacle = (
  { mirror, trial }: Progress,
  { wanted, refused, file }: Pick<MirrorFacts, 'wanted' | 'refused' | 'file'>,
): boolean => refused || (file === 'idle' && !trial && !isSameAddress(mirror, wanted));

/** Tenants' entries name an address only once the API server has accepted a token through it. */
export function planMirror(progress: Progress, facts: MirrorFacts): Progress {
  const { now, wanted, obstacle, file } = facts;
  const { writtenAt, reload, trial } = progress;
  const write = { writtenAt, reload };
  if (!wanted) return write;
  const mirror = facts.refused ? undefined : progress.mirror;
  if (isSameAddress(mirror, wanted)) return { ...write, mirror };
  const failure = isSameAddress(progress.failure, wanted) ? progress.failure : undefined;
  const rest = { ...write, mirror, failure, obstacle };
  if (obstacle || file === 'unfit') return rest;

  if (!trial || !isSameAddress(trial, wanted)) {
    const isDue = file === 'idle' && !(failure && now < Date.parse(failure.retryAt));
    return isDue ? { ...rest, trial: { ...wanted, startedAt: timeAt(now) } } : rest;
  }
  if (facts.trial === 'accepted') return { ...write, mirror: wanted };
  if (trial.endsAt && now > Date.parse(trial.endsAt)) {
    const certain = mirror !== undefined || !facts.hasIssuers;
    return { ...rest, failure: failureOf(progress, wanted, { now, certain }) };
  }
  const endsAt = facts.trial === 'written' ? timeAt(now + facts.lagMs + TRIAL_MS) : undefined;
  return { ...rest, trial: { ...trial, endsAt: trial.endsAt ?? endsAt } };
}

/**
 * What to try after a failed reload before any issuer leaves the file. Through the mirror no tenant can be
 * the cause. Without it one can, and may have spoilt the mirror's trial too.
 */
export function otherRoute(progress: Progress, { now, wanted, obstacle }: MirrorView): Progress | undefined {
  const { writtenAt, reload, mirror, failure } = progress;
  if (mirror) return { writtenAt, reload, failure: failureOf(progress, mirror, { now, certain: true }) };
  const isRuledOut = isSameAddress(failure, wanted) && failure?.certain;
  return wanted && !obstacle && !isRuledOut ? { writtenAt, reload, mirror: wanted } : undefined;
}

export function mirrorCondition(progress: Progress, wanted?: MirrorAddress): ConditionFacts {
  const { mirror, trial, failure, obstacle } = progress;
  const present = mirror
    ? `The API server reads copies of the issuers at ${mirror.url}.`
    : "The API server calls each tenant's issuer itself, so one tenant can delay the others.";
  const lacking = (reason: string, cause: string): ConditionFacts =>
    condition(false, reason, `${present} ${cause}`);
  if (!wanted) return lacking('MirrorOff', 'Remove --trust-mirror-url=none.');
  if (isSameAddress(mirror, wanted)) return condition(true, 'Mirrored', present);
  if (obstacle) return lacking('MirrorUnreadable', obstacle);
  if (trial) return lacking('MirrorOnTrial', `The mirror at ${trial.url} is being tried.`);
  const untried = `The mirror at ${wanted.url} is tried once the file is loaded and has room for one more entry.`;
  if (!failure) return lacking('MirrorUntried', untried);
  const failed = `It did not load the file with the mirror at ${failure.url}, which is tried again after ${failure.retryAt}. Set --trust-mirror-url to an address at which the API server reaches itself.`;
  return lacking('MirrorNotLoaded', failed);
}
