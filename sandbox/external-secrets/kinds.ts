import { resource, type Manifest } from '../../src/api/resource.ts';
import { ANY_OBJECT, minimalCrd } from '../kubernetes/crd.ts';

export const EXTERNAL_SECRET = resource('external-secrets.io/v1', 'ExternalSecret');
export const PUSH_SECRET = resource('external-secrets.io/v1alpha1', 'PushSecret');
export const CLUSTER_SECRET_STORE = resource('external-secrets.io/v1', 'ClusterSecretStore', {
  namespaced: false,
});
export const PASSWORD = resource('generators.external-secrets.io/v1alpha1', 'Password');

export const STORE_NAME = 'hops-aws-secrets-manager';

const open = (properties: object, extra: object = {}): object => ({ ...ANY_OBJECT, properties, ...extra });
const list = (items: object): object => ({ type: 'array', items });
const choice = (...values: string[]): object => ({ type: 'string', enum: values, default: values[0] });
const refreshInterval = { type: 'string', default: '1h0m0s' };

/** They have the real defaults, and refuse the policies that the stand-in does not play. */
export const STAND_IN_CRDS: Manifest[] = [
  minimalCrd(EXTERNAL_SECRET, {
    spec: open({
      refreshInterval,
      refreshPolicy: { type: 'string', enum: ['Periodic', 'OnChange', 'CreatedOnce'] },
      data: list(open({}, { required: ['secretKey', 'remoteRef'] })),
      target: open(
        {
          creationPolicy: choice('Owner', 'Orphan'),
          deletionPolicy: choice('Retain'),
          template: open({ engineVersion: choice('v2'), mergePolicy: choice('Replace', 'Merge') }),
        },
        { default: {} },
      ),
    }),
  }),
  minimalCrd(PUSH_SECRET, {
    spec: open(
      {
        refreshInterval,
        updatePolicy: choice('Replace', 'IfNotExists'),
        deletionPolicy: choice('None'),
        secretStoreRefs: list(open({ kind: choice('SecretStore', 'ClusterSecretStore') })),
        data: list(open({ conversionStrategy: choice('None') }, { required: ['match'] })),
      },
      { required: ['secretStoreRefs', 'selector'] },
    ),
  }),
  minimalCrd(CLUSTER_SECRET_STORE),
  minimalCrd(PASSWORD, { spec: open({ length: { type: 'integer', default: 24 } }) }),
];
