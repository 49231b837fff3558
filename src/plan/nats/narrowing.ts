import type { UserClaims } from '../../api/nats/claims.ts';
import { differences } from './compare.ts';
import { SubjectTree, tokensOf } from './subjects.ts';
import type { UserTemplate } from './user.ts';

/** An entry with a queue is matched only by itself. */
function areAmong(entries: string[] = [], others: string[] = []): boolean {
  const [exact, subjects] = [
    new Set(others),
    new SubjectTree(
      others.filter((one) => !/\s/.test(one)),
      tokensOf,
    ),
  ];
  return entries.every(
    (entry) => exact.has(entry) || (!/\s/.test(entry) && subjects.containing(tokensOf(entry))),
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
    switch (field) {
      case 'name':
        return false;
      case 'exp':
        return (old.exp || Infinity) > (next.exp || Infinity);
      case 'pub':
      case 'sub':
        return !keepsSubjects(field, old, next);
      case 'subs':
      case 'data':
      case 'payload':
        return ceiling(old.nats[field]) > ceiling(next.nats[field]);
      default:
        return true;
    }
  });
}
