import { describe, test } from '@jest/globals';

const SLOW = Boolean(process.env.AUTHLOOM_TEST_SLOW);

/** Run with AUTHLOOM_TEST_SLOW=1, as the scheduled workflow does, and otherwise counted as skipped. */
export const describeSlow = SLOW ? describe : describe.skip;
export const testSlow = SLOW ? test : test.skip;
