import { CLUSTER_ROLE, CRD, SECRET } from '../builtin.ts';
import { WRITE, type Module } from '../module.ts';
import { manifest, resource } from '../resource.ts';
import * as kinds from './kinds.ts';
import { definitions } from './schema.ts';
import { trustSettings } from './settings.ts';

export const TOKEN_REVIEW = resource('authentication.k8s.io/v1', 'TokenReview', { namespaced: false });

const BINDING = resource('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding', { namespaced: false });
const READER = { name: 'trust-mirror-reader' };

// The API server reads issuers without credentials, so it reads their copies that way too.
const mirrorReader = [
  manifest(CLUSTER_ROLE, READER, {
    rules: [
      { apiGroups: [kinds.ISSUER_MIRROR.group], resources: [kinds.ISSUER_MIRROR.plural], verbs: ['get'] },
    ],
  }),
  manifest(BINDING, READER, {
    roleRef: { apiGroup: BINDING.group, kind: CLUSTER_ROLE.kind, ...READER },
    subjects: [{ apiGroup: BINDING.group, kind: 'User', name: 'system:anonymous' }],
  }),
];

// Writing a mounted ConfigMap or Secret, or the ControlPlane CRD, takes a role for that one object: see deploy/trust.
export const trustModule: Module = {
  name: 'trust',
  definitions,
  foreignKinds: [kinds.CONTROL_PLANE],
  reads: ['observeRegistration', 'observeFailure', 'recordIssuerCheck'],
  watches: [CRD],
  access: [
    { to: [kinds.ISSUER_REGISTRATION, kinds.ISSUER_MIRROR, kinds.OPENID_CONNECT], verbs: WRITE },
    { to: [kinds.ISSUER_PUBLISHER], verbs: ['create'] },
    { to: [SECRET], verbs: ['get'] },
    { to: [TOKEN_REVIEW], verbs: ['create'] },
  ],
  urls: ['/metrics', '/.well-known/openid-configuration'],
  grants: mirrorReader,
  settings: trustSettings,
};
