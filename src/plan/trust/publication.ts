import type { IssuerRegistration, Registration, RegistrationStatus } from '../../api/trust/schema.ts';
import { conflictOf, refusalOf, type Claim, type Limits, type Refusal } from './admission.ts';

export type RegistrationState = NonNullable<RegistrationStatus['state']> | 'Pending';

export const AWAITED = 'The onboarding API server has not loaded the issuer yet.';

/** As much of a back end's contents as planning needs. */
export interface Held {
  ours: Map<string, string>;
  holds(registration: Registration): boolean;
}

/** A verdict counts only for the request that it answered. A trial outlasts new requests. */
export function stateOf({ metadata, status }: IssuerRegistration): RegistrationState {
  const answered = status?.observedGeneration === metadata.generation || status?.state === 'OnTrial';
  return (answered && status?.state) || 'Pending';
}

export const isActive = (state: RegistrationState): boolean => state === 'Loaded' || state === 'Published';
export const isExcluded = (state: RegistrationState): boolean =>
  state === 'LeftOut' || state === 'OnTrial' || state === 'Refused';

/** Lower goes first: those in the back end, those that had a place in it, then newcomers. */
function rankOf({ metadata, spec, status }: IssuerRegistration, held: Held): number {
  if (held.ours.get(metadata.name) === spec.issuerURL) return 0;
  return status?.state && status.state !== 'Refused' ? 1 : 2;
}

export interface Seating {
  seated: IssuerRegistration[];
  refused: { record: IssuerRegistration; refusal: Refusal }[];
}

/** Who has a place. The incumbent of an issuer always stays. */
export function seat(records: IssuerRegistration[], held: Held, limits: Limits): Seating {
  const keyOf = (record: IssuerRegistration): string =>
    `${rankOf(record, held)} ${record.metadata.creationTimestamp} ${record.metadata.name}`;
  const queue = records
    .filter((record) => !record.spec.withdrawn && stateOf(record) !== 'Refused')
    .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));

  const seating: Seating = { seated: [], refused: [] };
  const claims: Claim[] = [];
  for (const record of queue) {
    const judge = rankOf(record, held) === 0 ? conflictOf : refusalOf;
    const refusal = judge(record.spec, claims, limits);
    if (refusal) seating.refused.push({ record, refusal });
    else {
      seating.seated.push(record);
      claims.push(record.spec);
    }
  }
  return seating;
}

export interface Publication extends Seating {
  /** All that the back end is to hold. */
  wanted: IssuerRegistration[];
  /** Those of them that it does not hold as they should be. */
  put: IssuerRegistration[];
  /** IDs of the entries that must go. */
  remove: string[];
}

/** Without `additions`, as during a reload, only a removal causes a write, and no newcomer joins it. */
export function planPublication(
  records: IssuerRegistration[],
  held: Held,
  { limits, additions }: { limits: Limits; additions: boolean },
): Publication {
  const seating = seat(records, held, limits);
  const isHeld = ({ metadata }: IssuerRegistration): boolean => held.ours.has(metadata.name);
  const onTrial = seating.seated.filter((record) => stateOf(record) === 'OnTrial');
  // Suspects leave together first, so that everybody else's changes land. Then one group at a time returns.
  const trialsBegin = additions && !onTrial.some(isHeld);
  const [trial] = onTrial.map(({ status }) => status?.trial).sort();

  const wanted = seating.seated.filter((record) => {
    const state = stateOf(record);
    if (state === 'OnTrial') return trialsBegin && record.status?.trial === trial;
    // Its owner asks again at once, which must not keep it in the file that it blocks.
    if (record.status?.blocksReload && isHeld(record)) return false;
    return state !== 'LeftOut' && (trialsBegin || isHeld(record));
  });
  const kept = new Set(wanted.map(({ metadata }) => metadata.name));
  const remove = [...held.ours.keys()].filter((id) => !kept.has(id));
  const put = additions || remove.length > 0 ? wanted.filter(({ spec }) => !held.holds(spec)) : [];
  return { ...seating, wanted, put, remove };
}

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
