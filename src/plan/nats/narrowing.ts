import type { Account } from '../../api/nats/account-schema.ts';
import type { UserClaims } from '../../api/nats/claims.ts';
import { differences } from './compare.ts';
import { permissionsClaimOf, shownPermissions } from './rights.ts';
import { SubjectTree, tokensOf } from './subjects.ts';
import type { UserTemplate } from './user.ts';

/** An entry with a queue is matched only by itself. */
function areAmong(entries: string[] = [], others: string[] = []): boolean {
  const isPlain = (entry: string): boolean => !/\s/.test(entry);
  const exact = new Set(others);
  const subjects = new SubjectTree(others.filter(isPlain), tokensOf);
  return entries.every(
    (entry) => exact.has(entry) || (isPlain(entry) && subjects.containing(tokensOf(entry))),
  );
}

function keepsSubjects(verb: 'pub' | 'sub', old: UserTemplate, next: UserTemplate): boolean {
  const allowed = ({ nats }: UserTemplate): string[] => {
    const allow = nats[verb]?.allow ?? [];
    return allow.length > 0 || (verb === 'pub' && nats.resp) ? allow : ['>'];
  };
  return areAmong(allowed(old), allowed(next)) && areAmong(next.nats[verb]?.deny, old.nats[verb]?.deny);
}

const ceiling = (limit = 0): number => (limit < 0 ? Infinity : limit);

/** Creds with no permissions have their account's default ones. */
function inEffect<T extends UserTemplate>(claims: T, account?: Account): T {
  const defaults = account?.status?.claims?.defaultPermissions;
  if (!defaults || shownPermissions(claims.nats)) return claims;
  return { ...claims, nats: { ...claims.nats, ...permissionsClaimOf(defaults) } };
}

/** Whether the old creds allow anything that the next, for the same key, do not. In doubt, they do. */
export function isNarrowed(before: UserClaims, after: UserTemplate, account?: Account): boolean {
  const [old, next] = [inEffect(before, account), inEffect(after, account)];
  // A scope may make subjects of the user's name.
  const isScoped = next.nats.subs === undefined;
  return differences(old, { ...next, sub: old.sub, iss: old.iss }).some((field) => {
    if (field === 'exp') return (old.exp || Infinity) > (next.exp || Infinity);
    if (field === 'pub' || field === 'sub') return !keepsSubjects(field, old, next);
    if (field === 'subs' || field === 'data' || field === 'payload')
      return ceiling(old.nats[field]) > ceiling(next.nats[field]);
    return isScoped || (field !== 'name' && field !== 'tags');
  });
}
