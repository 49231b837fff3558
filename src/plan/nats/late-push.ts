import type { Account } from '../../api/nats/account-schema.ts';
import { secondsOf, timeOf } from '../../api/nats/time.ts';
import type { Plan } from '../../api/plan.ts';

const LOOKS_AFTER_SECONDS = [5, 15, 30, 60, 120];

/** An unanswered push may yet land, on top of a later revocation. So its Account looks again while TCP may deliver it. */
export function planLatePush({ status }: Account, now: number): Plan {
  const sentAt = secondsOf(status?.unansweredPushAt);
  if (sentAt === undefined) return {};
  const next = LOOKS_AFTER_SECONDS.map((seconds) => sentAt + seconds).find((time) => time > now);
  return next ? { nextCheckAt: timeOf(next) } : { now: { status: { unansweredPushAt: null } } };
}
