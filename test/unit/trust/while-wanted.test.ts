import { expect, test } from '@jest/globals';
import { whileWanted } from '../../../activities/trust/control-plane.ts';
import { TRUSTED } from '../../../src/api/trust/kinds.ts';

test('a call that never ends gives way once trust is no longer asked for', async () => {
  const metadata = { name: 'plane', namespace: 'ws', uid: '1', annotations: { [TRUSTED]: 'true' } };
  const kube: any = { get: async () => ({ metadata }) };
  expect(await whileWanted(kube, metadata, async () => 'answered')).toBe('answered');

  const hanging = () => new Promise(() => (metadata.annotations[TRUSTED] = 'false'));
  await expect(whileWanted(kube, metadata, hanging)).rejects.toMatchObject({ reason: 'Superseded' });
});
