// The accounts that a moving one depends on, besides those that Accounts export to it.
import type { Account } from '../../api/nats/account-schema.ts';
import { labelledId } from '../../api/nats/kinds.ts';
import type { Move } from '../../api/nats/migration-schema.ts';
import { pathOf } from '../../api/resource.ts';
import { splitLinks, type Link } from './selection.ts';

/**
 * From an account with an auth callout to each in which it may place clients. Their own fence does not stop it. Only
 * its namespace counts, or a stranger could block a move by naming an ID.
 */
export function calloutLinks(accounts: Account[]): Link[] {
  return accounts.flatMap((importer) => {
    const allowed = new Set(importer.status?.claims?.authorization?.allowedAccounts);
    if (allowed.size === 0) return [];
    return accounts
      .filter((other) => other !== importer && other.metadata.namespace === importer.metadata.namespace)
      .filter((other) => allowed.has('*') || allowed.has(labelledId(other) ?? ''))
      .map((exporter) => ({ importer, exporter }));
  });
}

export const splitCallouts = (moves: Move[], links: Link[], targetUid: string): string[] =>
  links
    .filter((link) => splitLinks(moves, [link], targetUid).length > 0)
    .map((link) => `${pathOf(link.importer.metadata)} places clients in ${pathOf(link.exporter.metadata)}`);

/** No Account can consent to these on the target, so a move drops them. */
export function importsFromStrangers(moving: Account[], served: Account[]): string[] {
  const known = new Set(served.map(labelledId));
  return moving.flatMap(({ metadata, status }) =>
    [...new Set(status?.claims?.imports?.map(({ account }) => account))]
      .filter((id) => !known.has(id))
      .map((id) => `${pathOf(metadata)} imports from ${id}, which no Account holds`),
  );
}
