const shared = {
  testEnvironment: 'node',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022', parser: { syntax: 'typescript' } } }] },
  modulePathIgnorePatterns: ['<rootDir>/dist'],
  runner: '<rootDir>/test/support/lanes.js',
};

export default {
  // For each lane: see test/support/lanes.js.
  maxWorkers: 1,
  // Jest keeps every file's ES modules in memory; this replaces its worker when that adds up.
  workerIdleMemoryLimit: '1GB',
  testTimeout: 600_000,
  reporters: ['default', '<rootDir>/test/support/count-reporter.js'],
  projects: [
    { ...shared, displayName: 'unit', testMatch: ['<rootDir>/test/{unit,replay}/**/*.test.ts'] },
    {
      ...shared,
      displayName: 'sandbox',
      testMatch: ['<rootDir>/test/{workflow,e2e,faults}/**/*.test.ts'],
      globalSetup: '<rootDir>/test/support/start-sandbox.js',
      globalTeardown: '<rootDir>/test/support/stop-sandbox.js',
    },
  ],
};
