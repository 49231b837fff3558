import type { Plan, StepOf } from '../api/plan.ts';
import { wait } from '../api/problem.ts';
import { pathOf, type Name } from '../api/resource.ts';
import { blockedBy, combine } from './plan.ts';

export interface SecretHold {
  secret: Name;
  wanted: boolean;
  held: boolean;
  deletedAt?: string;
}

export interface HoldSteps {
  holdSecret: Name;
  releaseSecret: Name;
}

/** How long after one object of a folder is deleted the rest may be expected to follow. */
export const DELETION_SPREAD_MS = 8000;

export const spreadLeftMs = (deletedAt: string, now: number): number =>
  Date.parse(deletedAt) + DELETION_SPREAD_MS - now;

/** A Secret deleted by itself goes after a few seconds, unless a clean-up has begun by then. */
export function planHolds(
  holds: SecretHold[],
  { cleanupPending, now }: { cleanupPending: boolean; now: number },
): Plan {
  const planHold = ({ secret, wanted, held, deletedAt }: SecretHold): Plan => {
    const name = `Secret ${pathOf(secret)}`;
    const step = (activity: keyof HoldSteps, summary: string): { steps: StepOf<HoldSteps>[] } => ({
      steps: [
        {
          activity,
          args: secret,
          verb: 'update',
          system: 'Kubernetes',
          target: `the finalizers of ${name}`,
          summary,
        },
      ],
    });
    const leaving = held && deletedAt !== undefined && !cleanupPending;
    if (wanted && !held && !deletedAt) return step('holdSecret', `Keep ${name} while clean-up may need it`);
    if (wanted && leaving && spreadLeftMs(deletedAt, now) > 0) {
      const message = `${name} is being deleted. It is kept for a few seconds, in case its users are deleted too.`;
      return blockedBy(wait('SecretDeleting', message, spreadLeftMs(deletedAt, now)));
    }
    return !wanted || leaving ? step('releaseSecret', `Let ${name} go`) : {};
  };
  return combine(...holds.map(planHold));
}
