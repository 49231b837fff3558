import type { Account } from '../../api/nats/account-schema.ts';
import { labelledId } from '../../api/nats/kinds.ts';
import type { Move, Selector } from '../../api/nats/migration-schema.ts';
import { matchesLabels, pathOf, type KubeObject } from '../../api/resource.ts';
import { bindingOf } from './marks.ts';

type Expression = NonNullable<Selector['matchExpressions']>[number];

export function isSelected({ metadata: { labels = {} } }: KubeObject, selector: Selector): boolean {
  const passes = ({ key, operator, values = [] }: Expression): boolean => {
    const value = labels[key];
    const present = value !== undefined && (operator.endsWith('In') ? values.includes(value) : true);
    return present === (operator === 'In' || operator === 'Exists');
  };
  return matchesLabels(labels, selector.matchLabels) && (selector.matchExpressions ?? []).every(passes);
}

export interface Link {
  importer: Account;
  exporter: Account;
}

const idOf = (account: Account): string => labelledId(account) ?? '';
const isYetToMove = ({ action, state }: Move): boolean => action === 'Move' && state === 'Planned';

/** Each pair of accounts of which one imports from the other. */
export function linksAmong(accounts: Account[]): Link[] {
  const byId = new Map(accounts.map((account) => [idOf(account), account]));
  return accounts.flatMap((importer) => {
    const exporterIds = new Set(importer.status?.claims?.imports?.map(({ account }) => account));
    const exporters = [...exporterIds].flatMap((id) => (id && byId.get(id)) || []);
    return exporters.filter((exporter) => exporter !== importer).map((exporter) => ({ importer, exporter }));
  });
}

/** The links that would break: one end moves, and the other is neither moving nor on the target. */
export function splitLinks(moves: Move[], links: Link[], targetUid: string): string[] {
  const moving = new Set(moves.filter(isYetToMove).map(({ id }) => id));
  const included = new Set(moves.map(({ id }) => id));
  const stays = (account: Account): boolean =>
    !included.has(idOf(account)) && bindingOf(account) !== targetUid;
  const leaves = (one: Account, other: Account): boolean => moving.has(idOf(one)) && stays(other);
  return links
    .filter(({ importer, exporter }) => leaves(importer, exporter) || leaves(exporter, importer))
    .map((link) => `${pathOf(link.importer.metadata)} imports from ${pathOf(link.exporter.metadata)}`);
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
    ordered.push(fenced.has(id) && isYetToMove(move) ? { ...move, fence: true } : move);
  };
  for (const { id } of moves) visit(id);
  return ordered;
}
