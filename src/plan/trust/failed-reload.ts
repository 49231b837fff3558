import type { ForeignIssuer } from '../../api/trust/backend.ts';
import type { IssuerRegistration, Progress } from '../../api/trust/schema.ts';
import { stateOf, type Held } from './entries.ts';
import type { Mark } from './marks.ts';
import { otherRoute, type MirrorView } from './mirror.ts';
import type { Published } from './publication.ts';
import { reloadFrom } from './reload.ts';

/**
 * The API server does not say which issuer failed its reload. It is among those written since the last
 * good one, or else any of them. They are tried again in halves, until a group of one is the cause.
 */
export function suspectGroups(records: IssuerRegistration[], held: Held): IssuerRegistration[][] {
  const present = records.filter(({ metadata, spec }) => held.ours.has(metadata.name) && !spec.withdrawn);
  const recent = present.filter(({ status }) => status?.state !== 'Loaded');
  const suspects = recent.length > 0 ? recent : present;
  const half = Math.ceil(suspects.length / 2);
  return [suspects.slice(0, half), suspects.slice(half)].filter((group) => group.length > 0);
}

/** With the mirror, an issuer that does not answer is in nobody's way. */
export const readmitted = (records: IssuerRegistration[], before: Progress, next: Progress): Mark[] =>
  records
    .filter((record) => !before.mirror && next.mirror && ['LeftOut', 'OnTrial'].includes(stateOf(record)))
    .map((record) => ({ record, state: 'Written' }));

function blamed(record: IssuerRegistration): Mark {
  const message = `The onboarding API server failed to load issuer ${record.spec.issuerURL}, although it answers the worker. Check that it is reachable from there too.`;
  return { record, state: 'LeftOut', blocksReload: true, reason: 'IssuerNotReachable', message };
}

/** Tries the other way to the issuers, sets the suspects aside, or says why no issuer of ours is to blame. */
export function planIsolation(
  { backend, records, contents, now }: Published,
  { silent, ...mirror }: { silent?: ForeignIssuer } & Omit<MirrorView, 'now'>,
): { progress: Progress; marks: Mark[]; obstacle?: string } {
  const { flaw, progress: before } = contents.file ?? { progress: {} };
  // An attempt whose reply was lost has dealt with this failure, and a second would blame someone else.
  if (!before.reload?.failedAt) return { progress: before, marks: [] };
  const progress = { ...before, reload: reloadFrom(now) };
  const groups = suspectGroups(records, contents);
  if (silent || flaw || groups.length === 0) {
    const cause = silent
      ? `the platform's issuer ${silent.issuerURL} does not answer`
      : (flaw ?? 'see its log');
    const obstacle = `The onboarding API server cannot load ${backend.title}: ${cause}. No grant or revocation takes effect until the platform fixes that.`;
    return { progress, marks: [], obstacle };
  }
  const next = otherRoute(progress, { ...mirror, now });
  if (next) return { progress: next, marks: readmitted(records, before, next) };

  const onTrial = (group: IssuerRegistration[], at: number): Mark[] =>
    group.map((record) => ({ record, state: 'OnTrial', trial: `${progress.reload.since}/${at}` }));
  return { progress, marks: groups.length > 1 ? groups.flatMap(onTrial) : groups.flat().map(blamed) };
}
