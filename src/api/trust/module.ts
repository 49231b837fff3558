import { CRD, SECRET } from '../builtin.ts';
import { WRITE, type Module } from '../module.ts';
import { resource } from '../resource.ts';
import { CONTROL_PLANE, ISSUER_MIRROR, ISSUER_REGISTRATION, OPENID_CONNECT } from './kinds.ts';
import { definitions } from './schema.ts';
import { trustSettings } from './settings.ts';

export const TOKEN_REVIEW = resource('authentication.k8s.io/v1', 'TokenReview', { namespaced: false });

// Writing a mounted ConfigMap or Secret, or the ControlPlane CRD, takes a role for that one object: see deploy/trust.
export const trustModule: Module = {
  name: 'trust',
  definitions,
  foreignKinds: [CONTROL_PLANE],
  watches: [CRD],
  access: [
    { to: [ISSUER_REGISTRATION, ISSUER_MIRROR, OPENID_CONNECT], verbs: WRITE },
    { to: [SECRET], verbs: ['get'] },
    { to: [TOKEN_REVIEW], verbs: ['create'] },
  ],
  urls: ['/metrics', '/.well-known/openid-configuration'],
  settings: trustSettings,
};
