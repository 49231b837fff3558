import { wait, type Problem } from '../../api/problem.ts';
import type { Managed } from '../../api/zitadel/schema.ts';
import { isInherited } from './binding.ts';
import { ZITADEL_POLL_MS } from './step.ts';

export interface Addressee {
  userId: string;
  verified: boolean;
}

export const notVerified = (email: string): Problem =>
  wait('UserPending', `No user has verified the email address ${email} yet.`, ZITADEL_POLL_MS);

/**
 * Anyone can claim an address, so only a verified one counts. Someone whom the resource serves already
 * stays until a verified holder comes.
 */
export function addressee(object: Managed, email: string, users: Addressee[]): Addressee {
  const served = object.status?.userId;
  const verified = users.filter((user) => user.verified);
  const candidates = verified.length > 0 ? verified : users;
  const known = candidates.find(({ userId }) => userId === served);
  if (known) return known;
  // The replaced operator left no user ID.
  const [user, ...others] = isInherited(object) ? candidates : verified;
  if (!user) throw notVerified(email);
  if (others.length === 0) return user;
  const message = `${others.length + 1} users have the email address ${email}. Use spec.userId instead.`;
  throw wait('Ambiguous', message, ZITADEL_POLL_MS);
}
