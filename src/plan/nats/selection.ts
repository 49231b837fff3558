import type { Account } from '../../api/nats/account-schema.ts';
import { ACCOUNT_ID, BINDING, LEGACY, labelOf } from '../../api/nats/kinds.ts';
import type { Move, Selector } from '../../api/nats/migration-schema.ts';
import { matchesLabels, pathOf, type KubeObject } from '../../api/resource.ts';

export function isSelected({ metadata: { labels = {} } }: KubeObject, selector: Selector): boolean {
  const passes = ({
    key,
    operator,
    values = [],
  }: NonNullable<Selector['matchExpressions']>[number]): boolean => {
    const value = labels[key];
    const present = value !== undefined && (operator.endsWith('In') ? values.includes(value) : true);
    return present === (operator === 'In' || operator === 'Exists');
  };
  return matchesLabels(labels, selector.matchLabels) && (selector.matchExpressions ?? []).every(passes);
}

/** The UID of the system on which a pushed account lives. */
export const bindingOf = (account: KubeObject): string => labelOf(account, BINDING) ?? LEGACY;

export interface Link {
  importer: Account;
  exporter: Account;
}

const idOf = (account: Account): string => labelOf(account, ACCOUNT_ID) ?? '';

/** Each pair of accounts of which one imports from the other. */
export function linksAmong(accounts: Account[]): Link[] {
  const byId = new Map(accounts.map((account) => [idOf(account), account]));
  return accounts.flatMap((importer) => {
    const exporterIds = new Set(importer.status?.claims?.imports?.map(({ account }) => account));
    return [...exporterIds].flatMap((id) => {
      const exporter = id ? byId.get(id) : undefined;
      return exporter && exporter !== importer ? [{ importer, exporter }] : [];
    });
  });
}

/** The links that would break: one end moves, and the other is neither moving nor on the target. */
export function splitLinks(moves: Move[], links: Link[], targetUid: string): string[] {
  const moving = new Set(
    moves.filter(({ action, state }) => action === 'Move' && state === 'Planned').map(({ id }) => id),
  );
  const included = new Set(moves.map(({ id }) => id));
  const stays = (account: Account): boolean =>
    !included.has(idOf(account)) && bindingOf(account) !== targetUid;
  return links
    .filter(
      ({ importer: a, exporter: b }) =>
        (moving.has(idOf(a)) && stays(b)) || (moving.has(idOf(b)) && stays(a)),
    )
    .map(
      ({ importer, exporter }) => `${pathOf(importer.metadata)} imports from ${pathOf(exporter.metadata)}`,
    );
}

/**
 * Puts exporters before their importers, and fences the accounts with streams together with their
 * partners, whose messages reach those streams through imports.
 */
export function arrange(moves: Move[], links: Link[]): Move[] {
  const byId = new Map(moves.map((move) => [move.id, move]));
  const exportersOf = new Map<string, string[]>();
  const fenced = new Set(moves.filter(({ streams }) => streams?.length).map(({ id }) => id));
  for (const link of links) {
    const [importer, exporter] = [idOf(link.importer), idOf(link.exporter)];
    if (!exportersOf.get(importer)?.push(exporter)) exportersOf.set(importer, [exporter]);
    if (byId.get(importer)?.streams?.length) fenced.add(exporter);
    if (byId.get(exporter)?.streams?.length) fenced.add(importer);
  }

  const ordered: Move[] = [];
  const visit = (id: string): void => {
    const move = byId.get(id);
    if (!move) return;
    byId.delete(id);
    exportersOf.get(id)?.forEach(visit);
    ordered.push(
      fenced.has(id) && move.action === 'Move' && move.state === 'Planned' ? { ...move, fence: true } : move,
    );
  };
  for (const { id } of moves) visit(id);
  return ordered;
}
