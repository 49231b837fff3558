import { expect, test } from '@jest/globals';
import { reservedSecrets } from '../../../activities/zitadel/connection.ts';
import { pathOf } from '../../../src/api/resource.ts';
import { zitadelSettings } from '../../../src/api/zitadel/settings.ts';

const kubeconfig = { namespace: 'platform', name: 'remote', key: 'kubeconfig' };
const bootstrap = ['root', 'root-pat', 'login-client', 'master', 'zitadel-admin-password'];

test.each([
  ['in this cluster', { namespace: 'auth' }, bootstrap.map((name) => `auth/${name}`)],
  ['in another cluster', { namespace: 'auth', kubeconfig }, ['platform/remote']],
])('the Secrets that a stack %s depends on are reserved', async (_where, site, expected) => {
  const firstInstance = { iamAdmin: { username: 'root' }, masterkey: { secretRef: { name: 'master' } } };
  const stack = {
    metadata: { namespace: 'platform', name: 'id' },
    spec: { firstInstance },
    status: { site },
  };
  const kube: any = { get: async () => stack };
  const reserved = await reservedSecrets(kube, zitadelSettings.parse({ authStack: 'platform/id' }));
  expect(reserved.map(pathOf)).toEqual(['zitadel/zitadel-admin-sa', ...expected]);
});
