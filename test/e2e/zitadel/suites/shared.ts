import { afterAll, describe } from '@jest/globals';
import { discardAll, useWorker } from '../harness.ts';

export const { worker, proxy, tenant, neighbour, trusted, keySecret, restorePolicies } = useWorker();

/** Leaves the next suite no resource, and the instance's policies as they were. */
export const suite = (name: string, tests: () => void) =>
  describe(name, () => {
    tests();
    afterAll(() => discardAll().then(restorePolicies));
  });
