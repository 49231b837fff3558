import base from '../../jest.config.js';

// The worker may be restarted many times within one wait.
process.env.AUTHLOOM_TEST_PATIENCE_S ??= '600';

const { projects, ...options } = base;

export default {
  ...options,
  ...projects.find(({ displayName }) => displayName === 'sandbox'),
  rootDir: '../..',
  displayName: 'faults',
  testMatch: ['<rootDir>/test/faults/*.campaign.ts'],
  testTimeout: 1_800_000,
  // Every scenario at once, so that one restart of the worker serves them all.
  maxConcurrency: 10,
  verbose: true,
};
