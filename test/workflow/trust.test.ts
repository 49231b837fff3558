// The real trust workflows, over activities that only give the answers of a step that went wrong.
import { expect, test } from '@jest/globals';
import { retry } from '../../src/api/problem.ts';
import { execute } from './stubbed.ts';

test('a removal that was written, and heard as failed, is followed until the API server has it', async () => {
  let [remove, followed] = [1, false];
  await execute('publishIssuers', [], {
    reads: { observeIssuerReload: async () => ({ loaded: (followed = true) }) },
    effects: {
      reviewIssuers: async () => ({ put: 0, remove, lags: remove === 0 && !followed, lagMs: 0 }),
      async writeIssuers() {
        remove = 0;
        throw retry('Unheard', 'The reply was lost.');
      },
      explainIssuerDelay: () => Promise.resolve(),
    },
  });
  expect(followed).toBe(true);
});

test.each([
  ['KubernetesUnavailable', ['Retrying', 'Ready']],
  ['Refused', ['Ready']],
])('when the patch of the CRD fails with %s, the passes end as %j', async (reason, wanted) => {
  const states: string[] = [];
  const check = { confirmedBy: 'Token', verifiedAt: new Date().toISOString() };
  await execute('reconcileControlPlane', [{ name: 'plane' }], {
    reads: {
      beginPass: async () => ({ ref: { name: 'plane', uid: '1', generation: 1 } }),
      writeStatus: async (_type: string, { outcome }: any) => void states.push(outcome.state),
      observeControlPlane: async () => ({ hasStatus: true, prefix: 'controlplane:1:', timing: {} }),
      observeRegistration: async () => ({ state: 'Loaded', entry: 'current', keys: '1', check }),
      observeControlPlaneCrd: async () => 'patchable',
    },
    effects: {
      probeRegisteredIssuer: async () => '1',
      async patchControlPlaneCrd() {
        if (states.length === 0) throw retry(reason, 'Not now.');
      },
    },
  });
  expect(states).toEqual(wanted);
});
