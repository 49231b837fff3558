// `authloom plan` as a process that stays, since starting it costs more than planning.
import { makeReport } from '../../dist/cli/plan/index.js';

process.on('message', (flags) =>
  makeReport(flags).then(
    (report) => process.send({ report }),
    (error) => process.send({ error: String(error.stack) }),
  ),
);
process.on('disconnect', () => process.exit());
