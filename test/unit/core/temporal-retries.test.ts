import { expect, test } from '@jest/globals';
import { firstRetryMs } from '../../../src/clients/temporal/connect.ts';

test.each([
  ['a run that is closing', 8, 'workflow operation can not be applied because workflow is closing', 20],
  ['a run that is locked', 8, 'Workflow is busy.', 20],
  ['a rate limit', 8, 'namespace rate limit exceeded', 1000],
  ['an outage', 14, 'No connection established', 100],
])('a call that meets %s is tried again after its own pause', (_what, code, details, pauseMs) => {
  expect(firstRetryMs({ code, details })).toBe(pauseMs);
});
