import PQueue from 'p-queue';
import { conditionOf } from '../../api/resource.ts';
import { ISSUER_REGISTRATION } from '../../api/trust/kinds.ts';
import type { IssuerRegistration, RegistrationStatus } from '../../api/trust/schema.ts';
import { condition } from '../../plan/conditions.ts';
import { mergeConditions, mergePatch } from '../../plan/status.ts';
import type { Refusal } from '../../plan/trust/admission.ts';
import { AWAITED, isActive, stateOf, type RegistrationState } from '../../plan/trust/publication.ts';
import { KubeError } from '../kube/errors.ts';
import type { Kube } from '../kube/kube.ts';

const STATUS_WRITES_AT_ONCE = 8;

export type Mark = Partial<Refusal> &
  Pick<RegistrationStatus, 'trial' | 'blocksReload'> & { state: RegistrationState };

const MESSAGES: Partial<Record<RegistrationState, string>> = {
  Written: AWAITED,
  Loaded: 'The onboarding API server has loaded the issuer.',
  Published: 'The issuer is written.',
  OnTrial: 'The onboarding API server failed to load one of several issuers. They are being tried in turn.',
};

/** Writes the writer's verdict into a registration's status. */
export class Marks {
  private readonly statusWrites = new PQueue({ concurrency: STATUS_WRITES_AT_ONCE });

  constructor(private readonly kube: Kube) {}

  async set(record: IssuerRegistration, mark: Mark): Promise<void> {
    const { metadata, status = {} } = record;
    const { uid, generation = 0 } = metadata;
    const { state, reason = state, trial, blocksReload } = mark;
    const standing = stateOf(record) === state ? conditionOf(record, 'Ready')?.message : undefined;
    const Ready = condition(isActive(state), reason, mark.message ?? standing ?? MESSAGES[state]);
    const now = new Date().toISOString();
    const conditions = mergeConditions(status.conditions ?? [], { Ready }, { generation, now });
    const verdict = state === 'Pending' ? {} : { state, trial, blocksReload, observedGeneration: generation };
    const changes = mergePatch(status, { ...status, ...verdict, conditions });
    if (!changes) return;
    const patch = { metadata: { uid }, status: changes };
    try {
      await this.statusWrites.add(() => this.kube.patch(ISSUER_REGISTRATION, metadata, patch, 'status'));
    } catch (error) {
      // The record was deleted or made anew meanwhile.
      if (!(error instanceof KubeError && [404, 409, 422].includes(error.code))) throw error;
    }
  }
}
