// What both modules that write to Zitadel wait for there.
import { Problem, stall } from '../problem.ts';
import { someOf } from '../text.ts';
import { RENAME_USERS } from './kinds.ts';

// What is made in Zitadel by hand wakes nobody.
export const ZITADEL_POLL_MS = 15_000;

export const waitInZitadel = (reason: string, message: string, awaits?: string): Problem =>
  new Problem({ handling: 'wait', reason, message, pollMs: ZITADEL_POLL_MS, awaits });

/** `renamed` are the IDs of other organizations' users whose names Zitadel would replace. */
export function requireNobodyRenamed(
  { metadata }: { metadata: { annotations?: Record<string, string> } },
  domain: string,
  renamed: string[],
): void {
  if (renamed.length === 0 || metadata.annotations?.[RENAME_USERS]?.toLowerCase() === domain) return;
  const remedy = `Rename them first, or agree by annotating this resource with ${RENAME_USERS}=${domain}.`;
  const message = `Adding the domain ${domain} makes Zitadel rename the users of other organizations with these IDs: ${someOf(renamed.toSorted())}. ${remedy}`;
  throw stall('WouldRenameUsers', message, ZITADEL_POLL_MS);
}
