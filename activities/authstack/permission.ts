import { STACKS_LABEL } from '../../src/api/authstack/kinds.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import { NAMESPACE } from '../../src/api/builtin.ts';
import { canonical } from '../../src/api/fingerprint.ts';
import type { Problem } from '../../src/api/problem.ts';
import type { Consent } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { secretFingerprint } from '../../src/clients/secrecy.ts';
import { permissionOf, reachOf, refusalOf } from '../../src/plan/authstack/permission.ts';

export interface Permission {
  /** For status, so that an inherited permission neither grows nor comes back. */
  record: { permission: Consent; inheritedSpec: string | null };
  refusal?: Problem;
}

export async function readPermission(kube: Kube, object: AuthStack, listed?: string[]): Promise<Permission> {
  const { metadata, status } = object;
  const home = await kube.get(NAMESPACE, { name: metadata.namespace ?? '' });
  const permission = permissionOf(object, { listed, label: home?.metadata.labels?.[STACKS_LABEL] });
  const spec =
    permission === 'Inherited' ? await secretFingerprint(canonical(reachOf(object)), metadata.uid) : null;
  const inheritedSpec = spec && (status?.inheritedSpec ?? spec);
  const refused = permission === 'Refused' || spec !== inheritedSpec;
  return {
    record: { permission, inheritedSpec },
    refusal: refused ? refusalOf(object, permission) : undefined,
  };
}
