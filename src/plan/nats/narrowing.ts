import type { UserClaims } from '../../api/nats/claims.ts';
import { differences } from './compare.ts';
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

/** Whether the old creds allow anything that the next do not. In doubt, they do. */
export function isNarrowed(old: UserClaims, next: UserTemplate): boolean {
  return differences(old, { ...next, sub: old.sub }).some((field) => {
    if (field === 'exp') return (old.exp || Infinity) > (next.exp || Infinity);
    if (field === 'pub' || field === 'sub') return !keepsSubjects(field, old, next);
    if (field === 'subs' || field === 'data' || field === 'payload')
      return ceiling(old.nats[field]) > ceiling(next.nats[field]);
    return field !== 'name';
  });
}
