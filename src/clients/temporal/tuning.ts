// For a development server on one machine. See docs/performance.md.

const DYNAMIC_CONFIG = [
  // Without these two, each step of a run waits for the server's task queues.
  'system.enableActivityEagerExecution=true',
  'history.transferProcessorMaxPollRPS=200',
  'matching.numTaskqueueReadPartitions=1',
  'matching.numTaskqueueWritePartitions=1',
];

export const SERVER_TUNING = {
  args: [
    ...['journal_mode=WAL', 'synchronous=NORMAL'].flatMap((pragma) => ['--sqlite-pragma', pragma]),
    ...DYNAMIC_CONFIG.flatMap((setting) => ['--dynamic-config-value', setting]),
  ],
  env: { GOGC: '400' },
};
