import { conditionOf } from '../../api/resource.ts';
import type { Refusal } from '../../api/trust/backend.ts';
import type { IssuerRegistration, RegistrationStatus } from '../../api/trust/schema.ts';
import { condition } from '../conditions.ts';
import { mergeConditions, mergePatch } from '../status.ts';
import { AWAITED, isActive, stateOf, type RegistrationState } from './entries.ts';

/** The publisher's verdict on a registration. */
export interface Mark extends Partial<Refusal>, Pick<RegistrationStatus, 'trial' | 'blocksReload'> {
  record: IssuerRegistration;
  state: RegistrationState;
}

const MESSAGES: Partial<Record<RegistrationState, string>> = {
  Written: AWAITED,
  Loaded: 'The onboarding API server has loaded the issuer.',
  Published: 'The issuer is written.',
  OnTrial: 'The onboarding API server failed to load one of several issuers. They are being tried in turn.',
};

/** Lets the owners that are waiting say what for. */
export const explain = (records: IssuerRegistration[], message: string): Mark[] =>
  records
    .map((record) => ({ record, state: stateOf(record), message }))
    .filter(({ state }) => state === 'Pending' || state === 'Written');

/** The patch of the record's status, unless that says so already. */
export function statusPatchOf(mark: Mark, now: string): unknown {
  const { record, state, reason = state, trial, blocksReload } = mark;
  const { metadata, status = {} } = record;
  const { generation = 0 } = metadata;
  const told = stateOf(record) === state ? conditionOf(record, 'Ready')?.message : undefined;
  const Ready = condition(isActive(state), reason, mark.message ?? told ?? MESSAGES[state]);
  const conditions = mergeConditions(status.conditions ?? [], { Ready }, { generation, now });
  const verdict = state === 'Pending' ? {} : { state, trial, blocksReload, observedGeneration: generation };
  return mergePatch(status, { ...status, ...verdict, conditions });
}
