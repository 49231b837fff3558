import type { Findings } from '../../api/plan.ts';
import type { Problem } from '../../api/problem.ts';
import type { Managed } from '../../api/zitadel/schema.ts';
import { waitInZitadel } from '../../api/zitadel/waits.ts';
import { condition } from '../conditions.ts';
import { isInherited } from './binding.ts';

export interface Addressee {
  userId: string;
  verified: boolean;
}

const notVerified = (): Problem =>
  waitInZitadel('UserPending', 'No user has verified the address in spec.userEmail yet.');

/**
 * Anyone can claim an address, so only a verified one counts. Someone whom the resource serves already
 * stays until a verified holder comes.
 */
export function addressee(object: Managed, users: Addressee[]): Addressee {
  const served = object.status?.userId;
  const verified = users.filter((user) => user.verified);
  const candidates = verified.length > 0 ? verified : users;
  const known = candidates.find(({ userId }) => userId === served);
  if (known) return known;
  // The replaced operator left no user ID.
  const [user, ...others] = isInherited(object) ? candidates : verified;
  if (!user) throw notVerified();
  if (others.length === 0) return user;
  const message = `${others.length + 1} users have the address in spec.userEmail. Use spec.userId instead.`;
  throw waitInZitadel('Ambiguous', message);
}

/** A user who was served on an address that is not verified keeps the roles that they have, and gets no more. */
export function checkAddress(user: Addressee | undefined, { gains }: { gains: boolean }): Findings {
  if (!user || user.verified) return { conditions: { EmailUnverified: null } };
  if (gains) throw notVerified();
  const message = `User ${user.userId} has not verified the address in spec.userEmail. If that is the right person, set spec.userId; if not, delete this resource and apply it again.`;
  return { conditions: { EmailUnverified: condition(true, 'NotVerified', message) } };
}
