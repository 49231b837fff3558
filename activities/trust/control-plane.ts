import { digest } from '../../src/api/fingerprint.ts';
import { RECONCILE_AT, isPaused, isRemoving } from '../../src/api/kind.ts';
import type { Plan } from '../../src/api/plan.ts';
import { Problem } from '../../src/api/problem.ts';
import { SUPERSEDED } from '../../src/api/run.ts';
import type { Contents } from '../../src/api/trust/backend.ts';
import { CONTROL_PLANE, idOf, ownerOf, type ControlPlane } from '../../src/api/trust/kinds.ts';
import type { IssuerRegistration } from '../../src/api/trust/schema.ts';
import { SHOWN } from '../../src/api/trust/steps.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { plansMany, sharedRead } from '../../src/clients/shared-reads.ts';
import { probeIssuer } from '../../src/clients/trust/issuer.ts';
import * as plan from '../../src/plan/trust/control-plane.ts';
import { isEstablished } from '../../src/plan/trust/registration.ts';
import { planRevocation } from '../../src/plan/trust/revocation.ts';
import type { Planner } from '../core/module.ts';
import { prefixFieldOf } from './crd.ts';
import { discover, verify } from './discovery.ts';
import { getRecord, listRecords } from './records.ts';
import type { Services } from './services.ts';
import { FOR_KEYS, IN_PLANS, whileWanted } from './wanted.ts';

type Issuer = plan.Observed['issuer'];

function asFailure(error: unknown): { failure: Problem } {
  if (error instanceof Problem && error.reason !== SUPERSEDED) return { failure: error };
  throw error;
}

export function controlPlanePlanner(services: Services): Planner<ControlPlane> {
  const { kube, settings, policy, platform, backend } = services;

  async function recordOf({ metadata }: ControlPlane): Promise<IssuerRegistration | undefined> {
    if (!plansMany()) return getRecord(kube, ownerOf(metadata));
    return (await listRecords(kube)).find(({ spec }) => spec.owner.uid === metadata.uid);
  }

  async function heldFor({ metadata }: ControlPlane): Promise<Contents> {
    if (plansMany()) return sharedRead('trust/issuers', () => backend().read());
    return backend().read(idOf(ownerOf(metadata)));
  }

  /** Established trust needs only its public issuer, which may withdraw its last key. An AccessRequest would be a write. */
  async function readIssuer(object: ControlPlane, record?: IssuerRegistration): Promise<Issuer> {
    // The sweep holds no slot for each object, and no revocation waits for it.
    const within = (share: typeof IN_PLANS, read: () => Promise<Issuer>): Promise<Issuer> =>
      untracked(() => (plansMany() ? read() : whileWanted(kube, object.metadata, read, share)));
    if (record && isEstablished(record))
      return within(FOR_KEYS, () => probeIssuer(record.spec.issuerURL, [record.spec.ca], policy, 0));
    if (record || platform || !object.status) return undefined;
    return within(IN_PLANS, async () => verify(services, object, await discover(services, object)));
  }

  async function observeAndPlan(object: ControlPlane): Promise<Plan> {
    const { metadata, status } = object;
    const [held, record] = await Promise.all([heldFor(object), recordOf(object)]);
    const pause = plan.waitForRetry(object, { record, held, now: Date.now() });
    if (pause) return pause;
    const look = await readIssuer(object, record).then((issuer) => ({ issuer }), asFailure);
    const field = await prefixFieldOf(services);
    const grant = {
      basis: digest([status?.endpoints, status?.access, metadata.annotations?.[RECONCILE_AT]]),
      viaPlatform: platform !== undefined,
      confirmMs: settings.trustConfirmTimeout,
    };
    const recheckMs = settings.trustRecheckInterval;
    return plan.planTrust(object, { ...look, record, held, field, grant, recheckMs, now: Date.now() });
  }

  const apply = async (object: ControlPlane): Promise<Plan> =>
    plan.waitForStatus(object) ??
    observeAndPlan(object).catch((error: unknown) => plan.planBlocked(object, asFailure(error).failure));

  async function remove(object: ControlPlane, waits = true): Promise<Plan> {
    // A broken back end must not hold up an owner that never used it, and nothing one that is let go.
    const held = await heldFor(object).catch(() => undefined);
    const record = await (waits ? unlessUnserved(recordOf(object)) : recordOf(object).catch(() => undefined));
    return planRevocation(object, { record, held }, { waits });
  }

  return {
    kind: CONTROL_PLANE,
    apply,
    remove,
    orphan: (object) => remove(object, false),
    // A pause counts only where no trust is shown, so a record is then that of an unfinished grant.
    async revoke(object) {
      if (isRemoving(CONTROL_PLANE, object) || isPaused(object, CONTROL_PLANE))
        return { steps: (await remove(object)).steps };
      const record = await recordOf(object);
      const { steps = [] } = record && isEstablished(record) ? await apply(object) : {};
      return { steps: steps.filter(({ revokes }) => revokes) };
    },
    shows: SHOWN,
    // An outcome alone does not say whether trust stands, so the plans and jobs set the conditions.
    present: () => ({}),
  };
}
