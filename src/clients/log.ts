import { pino } from 'pino';
import { scrub } from './secrecy.ts';

/** JSON lines on standard error. */
export const log = pino(
  {
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (level) => ({ level }) },
    hooks: { streamWrite: (line) => scrub(line) },
  },
  pino.destination({ dest: 2, sync: true }),
);
