import type { HoldEffects, HoldReads } from '../../activities/core/held-secrets.ts';
import { wait } from '../../src/api/problem.ts';
import { pathOf, type Name } from '../../src/api/resource.ts';
import type { Pass } from './pass.ts';
import { effects, reads } from './steps.ts';

const { observeHeldSecrets } = reads<HoldReads>();
const { holdSecret, releaseSecret } = effects<HoldEffects>();

/** How long after one object of a folder is deleted the rest may be expected to follow. */
export const DELETION_SPREAD_MS = 8000;

export const spreadLeftMs = (deletedAt: string): number =>
  Date.parse(deletedAt) + DELETION_SPREAD_MS - Date.now();

/**
 * Keeps Secrets until those who need them to clean up are gone, and releases any that are no longer
 * wanted. A Secret deleted by itself goes after a few seconds, unless a clean-up has begun by then.
 * The module needs to get, list, watch and patch Secrets.
 */
export async function holdSecrets(
  pass: Pass,
  wanted: Name[],
  { cleanupPending = false } = {},
): Promise<void> {
  const holds = await observeHeldSecrets('See which Secrets are held for clean-up', pass.ref, wanted);
  let lingering;
  for (const { secret, wanted, held, deletedAt } of holds) {
    const name = `Secret ${pathOf(secret)}`;
    const leaving = held && deletedAt !== undefined && !cleanupPending;
    if (wanted && !held && !deletedAt)
      await holdSecret(`Keep ${name} while clean-up may need it`, pass.ref, secret);
    else if (wanted && leaving && spreadLeftMs(deletedAt) > 0) {
      const message = `${name} is being deleted. It is kept for a few seconds, in case its users are deleted too.`;
      lingering = wait('SecretDeleting', message, spreadLeftMs(deletedAt));
    } else if (!wanted || leaving) await releaseSecret(`Let ${name} go`, pass.ref, secret);
  }
  if (lingering) throw lingering;
}
