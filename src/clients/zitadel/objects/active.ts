import type { Found } from './calls.ts';

/** `setActive` is sent once, so that two resources cannot take turns. The one that has lost its place says so. */
export const unlessActive = (
  { setActive }: { setActive?: boolean },
  { values }: Found<{ active?: boolean }>,
): string | undefined =>
  setActive && !values.active
    ? 'It was deactivated, or another was made active. Set setActive to false; to make it active again, then set it to true.'
    : undefined;
