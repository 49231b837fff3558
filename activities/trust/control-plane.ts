import { setTimeout as delay } from 'node:timers/promises';
import { CRD } from '../../src/api/builtin.ts';
import { digest } from '../../src/api/fingerprint.ts';
import { RECONCILE_AT, isRemoving, type Ref } from '../../src/api/kind.ts';
import { conditionOf, describe, type KubeObject } from '../../src/api/resource.ts';
import { SUPERSEDED, superseded } from '../../src/api/run.ts';
import {
  CONTROL_PLANE,
  CONTROL_PLANE_CRD,
  NOT_TRUSTED_CONDITION,
  RETRY_AT,
  TRUSTED_CONDITION,
  type ControlPlane,
} from '../../src/api/trust/kinds.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { urlPath, type Kube } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { oidcIssuerPatch, type CrdSpec } from '../../src/plan/trust/crd-patch.ts';
import type { Services } from './services.ts';

const WANTED_POLL_MS = 1000;

type Identity = Omit<Ref, 'generation'>;

export interface ControlPlaneFacts {
  /** Its own controller has written the status, without which the API server refuses ours. */
  hasStatus: boolean;
  basis: string;
  retryAt?: string;
  prefix?: string;
  /** The message of OIDCIssuerTrusted, if it has that condition. */
  trustedMessage?: string;
  hasCondition: boolean;
  /** It is reached through an AccessRequest. */
  viaPlatform: boolean;
  timing: { graceMs: number; recheckMs: number; confirmMs: number };
}

/** Whether the CRD keeps `status.oidcIssuer`. */
export type PrefixField = 'kept' | 'patchable' | 'pruned' | 'unknown';

export type ControlPlaneReads = {
  observeControlPlane(ref: Ref): Promise<ControlPlaneFacts>;
  observeControlPlaneCrd(): Promise<PrefixField>;
};
export type ControlPlaneEffects = { patchControlPlaneCrd(): Promise<void> };

/** Unlike `load`, it lets a grant go on through edits of the spec, which trust does not read. */
export async function loadWanted(kube: Kube, ref: Identity): Promise<ControlPlane> {
  const object = await untracked(() => kube.get<ControlPlane>(CONTROL_PLANE, ref));
  if (object?.metadata.uid !== ref.uid || isRemoving(CONTROL_PLANE, object)) throw superseded();
  return object;
}

/** A revocation must not wait for a tenant's slow server, so calls to one are left to time out by themselves. */
export async function whileWanted<T>(
  kube: Kube,
  ref: Identity,
  work: (object: ControlPlane) => Promise<T>,
): Promise<T> {
  const object = await loadWanted(kube, ref);
  const done = new AbortController();
  const unwanted = async (): Promise<never> => {
    for (;;) {
      await delay(WANTED_POLL_MS, undefined, { signal: done.signal });
      await loadWanted(kube, ref).catch((error: unknown) => {
        if (hasReason(error, SUPERSEDED)) throw error;
      });
    }
  };
  return Promise.race([work(object), unwanted()]).finally(() => done.abort());
}

export const basisOf = ({ metadata, status }: ControlPlane): string =>
  digest([status?.endpoints, status?.access, metadata.annotations?.[RECONCILE_AT]]);

async function neededPatch(kube: Kube): Promise<object[] | undefined> {
  const crd = await kube.get<KubeObject<CrdSpec>>(CRD, CONTROL_PLANE_CRD);
  return crd && oidcIssuerPatch(crd.spec);
}

export async function prefixFieldOf({ kube, server }: Services): Promise<PrefixField> {
  try {
    if (!(await neededPatch(kube))) return 'kept';
  } catch (error) {
    if (hasReason(error, 'Forbidden')) return 'unknown';
    throw error;
  }
  return (await server.mayPatch(CRD, CONTROL_PLANE_CRD)) ? 'patchable' : 'pruned';
}

export function controlPlaneActivities(services: Services): {
  reads: ControlPlaneReads;
  effects: ControlPlaneEffects;
} {
  const { kube, settings } = services;
  const timing = {
    graceMs: settings.trustGracePeriod,
    recheckMs: settings.trustRecheckInterval,
    confirmMs: settings.trustConfirmTimeout,
  };
  return {
    reads: {
      async observeControlPlane(ref) {
        const object = await loadWanted(kube, ref);
        const { metadata, status } = object;
        const trusted = conditionOf(object, TRUSTED_CONDITION);
        return {
          hasStatus: status?.phase !== undefined && status.observedGeneration !== undefined,
          basis: basisOf(object),
          retryAt: metadata.annotations?.[RETRY_AT]?.slice(0, 40),
          prefix: status?.oidcIssuer?.prefix,
          trustedMessage: trusted?.message,
          hasCondition: (trusted ?? conditionOf(object, NOT_TRUSTED_CONDITION)) !== undefined,
          viaPlatform: services.platform !== undefined,
          timing,
        };
      },
      observeControlPlaneCrd: () => prefixFieldOf(services),
    },
    effects: {
      async patchControlPlaneCrd() {
        const body = await neededPatch(kube);
        if (!body) return;
        const headers = { 'content-type': 'application/json-patch+json' };
        await kube.send(
          { verb: 'patch', type: CRD, target: describe(CRD, CONTROL_PLANE_CRD) },
          { method: 'PATCH', path: urlPath(CRD, CONTROL_PLANE_CRD), headers, body },
        );
      },
    },
  };
}
