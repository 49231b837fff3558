import type { Kind } from '../kind.ts';
import { conditionOf, resource, type KubeObject, type Name } from '../resource.ts';

export const TRUSTED = 'authentication.openmcp.cloud/trusted';
/** Set after a registration failed, since every try makes the onboarding server reload. */
export const RETRY_AT = 'authloom.io/trust-retry-at';
export const OWNER_UID = 'authloom.io/owner-uid';
export const MANAGED = { 'app.kubernetes.io/managed-by': 'authloom' };
export const AUDIENCE = 'onboarding';
export const TRUSTED_CONDITION = 'OIDCIssuerTrusted';
export const NOT_TRUSTED_CONDITION = 'OIDCIssuerNotTrusted';

export const showsTrust = (object: KubeObject): boolean => !!conditionOf(object, TRUSTED_CONDITION);
export const showsFailure = (object: KubeObject): boolean =>
  !showsTrust(object) && !!conditionOf(object, NOT_TRUSTED_CONDITION);
const seemsTrusted = (object: ControlPlane): boolean => !!object.status?.oidcIssuer || showsTrust(object);

/** The API server refuses our status until the ControlPlane's own controller has written one. */
export const hasStatus = ({ status }: ControlPlane): boolean =>
  status?.phase !== undefined && status.observedGeneration !== undefined;

/** What the ControlPlane is to say of an annotation that is neither `true` nor `false`. */
export function annotationSlip(object: ControlPlane): string | undefined {
  const { annotations, deletionTimestamp } = object.metadata;
  const value = annotations?.[TRUSTED] ?? 'false';
  if (value === 'true' || value === 'false' || deletionTimestamp || !hasStatus(object)) return undefined;
  const found = /^[\w '"-]{0,12}$/.test(value) ? `is ${JSON.stringify(value)}` : 'has another value';
  return `Only the exact value "true" grants trust, and the annotation ${TRUSTED} ${found}. Correct it, or remove it.`;
}

/** For a ControlPlane that does not ask for trust. */
function showsTheWrongThing(object: ControlPlane): boolean {
  const [shown, slip] = [conditionOf(object, NOT_TRUSTED_CONDITION), annotationSlip(object)];
  return seemsTrusted(object) || (slip ? shown?.message !== slip : !!shown);
}

export const CONTROL_PLANE: Kind = {
  ...resource('core.open-control-plane.io/v2alpha1', 'ControlPlane'),
  finalizer: 'authloom.io/trust',
  module: 'trust',
  foreign: true,
  removesWhilePaused: true,
  wanted: ({ metadata }) => metadata.annotations?.[TRUSTED] === 'true',
  // `kubectl replace` drops the annotation and the finalizer in one write.
  showsOurWork: showsTheWrongThing,
  // A tenant can pause its own ControlPlane.
  ignoresPause: seemsTrusted,
};
export const CONTROL_PLANE_CRD: Name = { name: `${CONTROL_PLANE.plural}.${CONTROL_PLANE.group}` };

/** Where no tenant can edit it. It has no run: one workflow publishes all the issuers. */
const ownRecord = (kind: string): Kind => ({
  ...resource('authloom.io/v1alpha1', kind, { namespaced: false }),
  module: 'trust',
  wanted: () => false,
});
export const ISSUER_REGISTRATION = ownRecord('IssuerRegistration');
/** A checked copy of an issuer's public documents, which the API server reads in place of the issuer. */
export const ISSUER_MIRROR = ownRecord('IssuerMirror');
/** How far the one writer of the authentication file has got. */
export const ISSUER_PUBLISHER = ownRecord('IssuerPublisher');
export const THE_PUBLISHER: Name = { name: 'default' };

export const OPENID_CONNECT = resource('authentication.gardener.cloud/v1alpha1', 'OpenIDConnect', {
  namespaced: false,
});
export const ACCESS_REQUEST = resource('clusters.openmcp.cloud/v1alpha1', 'AccessRequest');
export const ACCESS_MINUTES = 30;
/** Every cluster has it, and it has no rights. */
export const PROBE_ACCOUNT = { namespace: 'kube-public', name: 'default' };

export interface ControlPlaneStatus {
  phase?: string;
  endpoints?: { name: string; url: string }[];
  access?: Record<string, { name?: string }>;
  oidcIssuer?: { prefix: string };
}
export type ControlPlane = KubeObject<unknown, ControlPlaneStatus>;

/** Where issuers come from. Each is one word, never `system`, and reserves the user names that start with it. */
export const SOURCES = ['controlplane'] as const;

/** The object that answers for an issuer. */
export type Owner = Name & { source: (typeof SOURCES)[number]; uid: string };

export const idOf = ({ source, uid }: Owner): string => `${source}-${uid}`;
export const prefixOf = ({ source, uid }: Owner): string => `${source}:${uid}:`;

export function ownerOf({ uid, namespace, name }: Name & { uid: string }): Owner {
  return { source: 'controlplane', uid, namespace, name };
}

export const JWT_ALGORITHMS = ['RS', 'ES', 'PS'].flatMap((family) =>
  [256, 384, 512].map((bits) => `${family}${bits}`),
);
