import { CRD } from '../../src/api/builtin.ts';
import { Problem, retry } from '../../src/api/problem.ts';
import { describe, type KubeObject } from '../../src/api/resource.ts';
import { CONTROL_PLANE_CRD } from '../../src/api/trust/kinds.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { urlPath } from '../../src/clients/kube/kube.ts';
import { sharedRead } from '../../src/clients/shared-reads.ts';
import type { PrefixField } from '../../src/plan/trust/control-plane.ts';
import { oidcIssuerPatch, type CrdSpec } from '../../src/plan/trust/crd-patch.ts';
import type { Services } from './services.ts';

type Crd = KubeObject<CrdSpec>;

/** The version of the CRD whose patch was refused, as by an admission policy. It is not tried again. */
let refusedVersion: string | undefined;

export async function prefixFieldOf({ kube, server }: Services): Promise<PrefixField> {
  try {
    const crd = await kube.get<Crd>(CRD, CONTROL_PLANE_CRD);
    if (!crd || !oidcIssuerPatch(crd.spec)) return 'kept';
    const mayPatch = await sharedRead('trust/may-patch', () => server.mayPatch(CRD, CONTROL_PLANE_CRD));
    return mayPatch && crd.metadata.resourceVersion !== refusedVersion ? 'patchable' : 'pruned';
  } catch (error) {
    if (hasReason(error, 'Forbidden')) return 'unknown';
    throw error;
  }
}

export async function patchCrd({ kube }: Services): Promise<void> {
  const crd = await kube.get<Crd>(CRD, CONTROL_PLANE_CRD);
  const body = crd && oidcIssuerPatch(crd.spec);
  if (!body) return;
  const attempt = { verb: 'patch', type: CRD, target: describe(CRD, CONTROL_PLANE_CRD) };
  const headers = { 'content-type': 'application/json-patch+json' };
  try {
    await kube.send(attempt, { method: 'PATCH', path: urlPath(CRD, CONTROL_PLANE_CRD), headers, body });
  } catch (error) {
    if (!(error instanceof Problem) || (error.handling === 'retry' && error.reason !== 'Refused'))
      throw error;
    refusedVersion = crd.metadata.resourceVersion;
    throw retry(error.reason, error.message);
  }
}
