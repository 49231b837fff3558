import { expect, test } from '@jest/globals';
import { createKeys, findKeys } from '../../../activities/nats/account-keys.ts';
import { matchesLabels } from '../../../src/api/resource.ts';

// A push with unused keys does not ask the server for the revocations that it must keep.
test.each([
  ['the Account that made them', {}, true],
  ['one that has been served, and has lost its labels', { status: { claimsHash: 'served' } }, false],
  ['one that is restored from a backup', { metadata: { name: 'shop', uid: '2' } }, false],
])('keys count as unused only before the first push: %s', async (_case, changes, unused) => {
  const secrets: any[] = [];
  const kube: any = {
    get: async () => undefined,
    list: async (_type: unknown, { labels }: any) =>
      secrets.filter((one) => matchesLabels(one.metadata.labels, labels)),
    create: async (_type: unknown, secret: object) => secrets.push(secret),
  };
  const account: any = { metadata: { name: 'shop', uid: '1' } };
  await createKeys({ kube } as any, account);
  expect(await findKeys({ kube } as any, { ...account, ...changes })).toMatchObject({ unused });
});
