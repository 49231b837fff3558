// For a development server on one machine. See docs/performance.md.
import { availableParallelism } from 'node:os';

const PRAGMAS = [
  'journal_mode=WAL',
  'synchronous=NORMAL',
  'cache_size=-65536',
  'temp_store=MEMORY',
  'wal_autocheckpoint=8000',
];

const DYNAMIC_CONFIG = [
  // Without these two, each step of a run waits for the server's task queues.
  'system.enableActivityEagerExecution=true',
  'history.transferProcessorMaxPollRPS=200',
  'matching.numTaskqueueReadPartitions=1',
  'matching.numTaskqueueWritePartitions=1',
];

export const SERVER_TUNING = {
  args: [
    ...PRAGMAS.flatMap((pragma) => ['--sqlite-pragma', pragma]),
    ...DYNAMIC_CONFIG.flatMap((setting) => ['--dynamic-config-value', setting]),
  ],
  // It shares the cores with the worker, and Go's idle threads spin.
  env: { GOGC: '400', GOMAXPROCS: String(Math.ceil(availableParallelism() / 2)) },
};
