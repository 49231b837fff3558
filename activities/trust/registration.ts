// The steps of a grant and of a revocation that touch the owner's record.
import type { Ref } from '../../src/api/kind.ts';
import { retry, type ProblemFacts } from '../../src/api/problem.ts';
import { conditionOf } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import { idOf, ownerOf, type Owner } from '../../src/api/trust/kinds.ts';
import type { Registration } from '../../src/api/trust/schema.ts';
import { poll } from '../../src/clients/step.ts';
import { probeIssuer } from '../../src/clients/trust/issuer.ts';
import * as plan from '../../src/plan/trust/registration.ts';
import { forget, getRecord, noteCheck, register, withdraw, type CheckPatch } from './records.ts';
import type { Services } from './services.ts';
import { loadWanted, whileWanted } from './wanted.ts';

const REMOVAL = { timeoutMs: 40_000, everyMs: 500 };
// Two reloads: one may be under way.
const RELOAD_PATIENCE_MS = 25_000;

export type RegistrationReads = {
  observeRegistration(ref: Ref): Promise<plan.GrantProgress>;
  observeFailure(owner: Owner, failure: ProblemFacts): Promise<plan.Consequence>;
  recordIssuerCheck(owner: Owner, check: CheckPatch): Promise<void>;
};
export type RegistrationEffects = {
  registerIssuer(registration: Registration): Promise<void>;
  followIssuerKeys(ref: Ref): Promise<void>;
  withdrawIssuer(owner: Owner): Promise<void>;
  /** False if the entry is gone, but the API server is known not to have noticed yet. */
  confirmWithdrawal(owner: Owner): Promise<boolean>;
  forgetIssuer(owner: Owner): Promise<void>;
};

/** Whether the API server runs a file without this owner's entry, and is not about to load one with it. */
async function awaitUnloading({ kube, backend, reloads }: Services, owner: Owner): Promise<boolean> {
  const [record, { file }] = await Promise.all([getRecord(kube, owner), backend().read(idOf(owner))]);
  // The removal may have restored the text that the server runs, while it is still loading the grant.
  // With the mirror, that grant has no keys left.
  let mayBeLoading = !file?.progress.mirror && (record?.status?.state ?? 'Written') === 'Written';
  let unloaded = false;
  const without = new Set<string | undefined>();
  async function isUnloaded(): Promise<boolean> {
    without.add((await backend().read(idOf(owner))).file?.hash);
    const running = await reloads();
    unloaded = !running || without.has(running.hash);
    mayBeLoading &&= unloaded && running !== undefined;
    return unloaded && !mayBeLoading;
  }
  await poll(isUnloaded, { ...REMOVAL, timeoutMs: RELOAD_PATIENCE_MS + backend().lagMs });
  return unloaded;
}

export function registrationReads(services: Services): RegistrationReads {
  const { kube, backend, settings } = services;
  return {
    async observeRegistration(ref) {
      const owner = ownerOf(ref);
      const [record] = await Promise.all([getRecord(kube, owner), loadWanted(kube, ref)]);
      if (!record || record.spec.withdrawn) throw superseded();
      return plan.grantProgress(record, await backend().read(idOf(owner)));
    },

    async observeFailure(owner, failure) {
      const [held, record] = await Promise.all([backend().read(idOf(owner)), getRecord(kube, owner)]);
      return plan.planFailure(failure, { record, held, graceMs: settings.trustGracePeriod, now: Date.now() });
    },

    recordIssuerCheck: (owner, check) => noteCheck(kube, owner, check),
  };
}

export function registrationEffects(services: Services): RegistrationEffects {
  const { kube, backend, policy } = services;
  return {
    registerIssuer: (registration) => register(services, registration),

    // It needs only the public issuer, so a withdrawn key goes also while its ControlPlane is down.
    async followIssuerKeys(ref) {
      const record = await getRecord(kube, ownerOf(ref));
      if (!record || record.spec.withdrawn) throw superseded();
      const { owner, issuerURL, ca, audiences } = record.spec;
      const issuer = await whileWanted(kube, ref, () => probeIssuer(issuerURL, [ca], policy, 0));
      await register(services, { ...issuer, owner, audiences });
      await noteCheck(kube, owner, { keysChangedAt: new Date().toISOString() });
    },

    withdrawIssuer: (owner) => withdraw(services, owner),

    async confirmWithdrawal(owner) {
      const isRemoved = async (): Promise<boolean> =>
        !(await backend().read(idOf(owner))).ours.has(idOf(owner));
      if (await poll(isRemoved, REMOVAL)) return awaitUnloading(services, owner);
      const cause = conditionOf(await getRecord(kube, owner), 'Ready');
      const advice = cause?.reason === 'Pending' ? cause.message : 'See the workflow publishIssuers.';
      throw retry('NotRevoked', `The issuer is still in ${backend().title}. ${advice}`);
    },

    forgetIssuer: (owner) => forget(kube, owner),
  };
}
