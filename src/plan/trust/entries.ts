import type { Contents, Refusal } from '../../api/trust/backend.ts';
import { idOf } from '../../api/trust/kinds.ts';
import type { IssuerRegistration, RegistrationStatus } from '../../api/trust/schema.ts';
import { adoptionNeeded, refusalOf, type Claim, type Limits } from './admission.ts';

export type RegistrationState = NonNullable<RegistrationStatus['state']> | 'Pending';

export const AWAITED = 'The onboarding API server has not loaded the issuer yet.';

export type Held = Pick<Contents, 'ours' | 'holds'>;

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

export interface Places {
  admitted: IssuerRegistration[];
  refused: (Refusal & { record: IssuerRegistration; state: 'Refused' })[];
}

/** Who has a place. The incumbent of an issuer always stays. */
export function placesOf(records: IssuerRegistration[], held: Held, limits: Limits): Places {
  const keyOf = (record: IssuerRegistration): string =>
    `${rankOf(record, held)} ${record.metadata.creationTimestamp} ${record.metadata.name}`;
  const queue = records
    .filter((record) => !record.spec.withdrawn && stateOf(record) !== 'Refused')
    .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));

  const { admitted, refused }: Places = { admitted: [], refused: [] };
  for (const record of queue) {
    const claims = admitted.map(({ spec }) => spec);
    const refusal = refusalOf({ ...record.spec, hasPlace: rankOf(record, held) === 0 }, claims, limits);
    if (refusal) refused.push({ record, state: 'Refused', ...refusal });
    else admitted.push(record);
  }
  return { admitted, refused };
}

/** The refusal that the publisher would give this claim. An entry made by hand for its owner has a place already. */
export function refusalFor(
  claim: Claim & { adopt: boolean },
  { records, contents, limits }: { records: IssuerRegistration[]; contents: Contents; limits: Limits },
): Refusal | undefined {
  const id = idOf(claim.owner);
  const found = contents.foreign.find((one) => one.issuerURL === claim.issuerURL && one.handMade?.id === id);
  if (found?.handMade && !claim.adopt) return adoptionNeeded(claim, found.handMade.extras);
  const foreign = contents.foreign.filter((one) => one !== found).map(({ issuerURL }) => issuerURL);
  const { admitted } = placesOf(records, contents, { ...limits, foreign });
  const others = admitted.filter(({ metadata }) => metadata.name !== id).map(({ spec }) => spec);
  const hasPlace = found !== undefined || others.length < admitted.length;
  return refusalOf({ ...claim, hasPlace }, others, { ...limits, foreign });
}

export interface Entries extends Places {
  /** All that the back end is to hold. */
  wanted: IssuerRegistration[];
  /** Those of them that it does not hold as they should be. */
  put: IssuerRegistration[];
  /** IDs of the entries that must go. */
  remove: string[];
}

/** Without `additions`, as during a reload, only a removal causes a write, and no newcomer joins it. */
export function planEntries(
  records: IssuerRegistration[],
  held: Held,
  { limits, additions }: { limits: Limits; additions: boolean },
): Entries {
  const places = placesOf(records, held, limits);
  const isHeld = ({ metadata }: IssuerRegistration): boolean => held.ours.has(metadata.name);
  const onTrial = places.admitted.filter((record) => stateOf(record) === 'OnTrial');
  // Suspects leave together first, so that everybody else's changes land. Then one group at a time returns.
  const trialsBegin = additions && !onTrial.some(isHeld);
  const [trial] = onTrial.map(({ status }) => status?.trial).sort();

  const wanted = places.admitted.filter((record) => {
    const state = stateOf(record);
    if (state === 'OnTrial') return trialsBegin && record.status?.trial === trial;
    // Its owner asks again at once, which must not keep it in the file that it blocks.
    if (record.status?.blocksReload && isHeld(record)) return false;
    return state !== 'LeftOut' && (trialsBegin || isHeld(record));
  });
  const kept = new Set(wanted.map(({ metadata }) => metadata.name));
  const remove = [...held.ours.keys()].filter((id) => !kept.has(id));
  const put = additions || remove.length > 0 ? wanted.filter(({ spec }) => !held.holds(spec)) : [];
  return { ...places, wanted, put, remove };
}
