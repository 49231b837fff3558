// The steps of a grant and of a revocation that touch the owner's record.
import type { Ref } from '../../src/api/kind.ts';
import { retry, type ProblemFacts } from '../../src/api/problem.ts';
import { conditionOf, manifest } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import { ISSUER_REGISTRATION, idOf, ownerOf, type Owner } from '../../src/api/trust/kinds.ts';
import type { Check, IssuerRegistration, Registration } from '../../src/api/trust/schema.ts';
import { poll } from '../../src/clients/step.ts';
import { mergePatch } from '../../src/plan/status.ts';
import { isNamesake } from '../../src/plan/trust/orphans.ts';
import * as plan from '../../src/plan/trust/registration.ts';
import { judgeUnloading, type Look } from '../../src/plan/trust/revocation.ts';
import { forget, getRecord, listRecords, withdraw } from './records.ts';
import type { Services } from './services.ts';
import { loadWanted } from './wanted.ts';

const REMOVAL = { timeoutMs: 40_000, everyMs: 500 };
// Two reloads: one may be under way.
const RELOAD_PATIENCE_MS = 25_000;

type CheckPatch = { [Field in keyof Check]: Check[Field] | null };

export type RegistrationReads = {
  observeRegistration(ref: Ref): Promise<plan.GrantProgress>;
  observeFailure(owner: Owner, failure: ProblemFacts): Promise<plan.Consequence>;
  recordIssuerCheck(owner: Owner, check: CheckPatch): Promise<void>;
};
export type RegistrationEffects = {
  registerIssuer(registration: Registration): Promise<void>;
  followIssuerKeys(ref: Ref, registration: Registration): Promise<void>;
  withdrawIssuer(owner: Owner): Promise<void>;
  /** False if the entry is gone, but the API server is known not to have noticed yet. */
  confirmWithdrawal(owner: Owner): Promise<boolean>;
  forgetIssuer(owner: Owner): Promise<void>;
};

async function wantedRecord({ kube }: Services, ref: Ref): Promise<IssuerRegistration> {
  const [record] = await Promise.all([getRecord(kube, ownerOf(ref)), loadWanted(kube, ref)]);
  if (!record || record.spec.withdrawn) throw superseded();
  return record;
}

async function noteCheck({ kube }: Services, owner: Owner, check: CheckPatch): Promise<void> {
  await kube.patch(ISSUER_REGISTRATION, { name: idOf(owner) }, { status: { check } }, 'status');
}

export function registrationReads(services: Services): RegistrationReads {
  const { kube, backend, settings } = services;
  return {
    async observeRegistration(ref) {
      return plan.grantProgress(await wantedRecord(services, ref), await backend().read(idOf(ownerOf(ref))));
    },

    async observeFailure(owner, failure) {
      const [held, record] = await Promise.all([backend().read(idOf(owner)), getRecord(kube, owner)]);
      return plan.planFailure(failure, { record, held, graceMs: settings.trustGracePeriod, now: Date.now() });
    },

    recordIssuerCheck: (owner, check) => noteCheck(services, owner, check),
  };
}

export function registrationEffects(services: Services): RegistrationEffects {
  const { kube, backend, reloads } = services;

  async function registerIssuer(asked: Registration): Promise<void> {
    const name = { name: idOf(asked.owner) };
    const record = await getRecord(kube, asked.owner);
    const spec = { ...asked, requestedAt: new Date().toISOString() };
    if (record) {
      const status = plan.planRequest(record, await backend().read(name.name), asked);
      if (!status) return;
      await kube.patch(ISSUER_REGISTRATION, name, { status }, 'status');
      await kube.patch(ISSUER_REGISTRATION, name, { spec: mergePatch(record.spec, spec) });
    } else {
      const namesakes = (await listRecords(kube)).filter((one) => isNamesake(one, asked.owner));
      for (const { metadata } of namesakes) await kube.delete(ISSUER_REGISTRATION, metadata);
      await kube.create(ISSUER_REGISTRATION, manifest(ISSUER_REGISTRATION, name, { spec }));
    }
    await services.wakePublisher();
  }

  async function awaitUnloading(owner: Owner): Promise<boolean> {
    const record = await getRecord(kube, owner);
    const looks: Look[] = [];
    async function isUnloaded(): Promise<boolean> {
      const { file } = await backend().read(idOf(owner));
      looks.push({ hash: file?.hash, mirrored: !!file?.progress.mirror, running: await reloads() });
      return judgeUnloading(looks, record) === 'yes';
    }
    await poll(isUnloaded, { ...REMOVAL, timeoutMs: RELOAD_PATIENCE_MS + backend().lagMs });
    return judgeUnloading(looks, record) !== 'no';
  }

  return {
    registerIssuer,

    async followIssuerKeys(ref, registration) {
      await wantedRecord(services, ref);
      await registerIssuer(registration);
      await noteCheck(services, registration.owner, { keysChangedAt: new Date().toISOString() });
    },

    withdrawIssuer: (owner) => withdraw(services, owner),

    async confirmWithdrawal(owner) {
      const id = idOf(owner);
      if (await poll(async () => !(await backend().read(id)).ours.has(id), REMOVAL))
        return awaitUnloading(owner);
      const cause = conditionOf(await getRecord(kube, owner), 'Ready');
      const advice = cause?.reason === 'Pending' ? cause.message : 'See the workflow publishIssuers.';
      throw retry('NotRevoked', `The issuer is still in ${backend().title}. ${advice}`);
    },

    forgetIssuer: (owner) => forget(kube, owner),
  };
}
