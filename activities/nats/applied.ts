// Reads what the servers have made of an account's JWT.
import type { Account } from '../../src/api/nats/account-schema.ts';
import type { AccountClaims } from '../../src/api/nats/claims.ts';
import { ACCOUNT_EXPORT } from '../../src/api/nats/kinds.ts';
import type { AccountExport, AccountImport } from '../../src/api/nats/rule-schema.ts';
import type { Plan } from '../../src/api/plan.ts';
import type { Problem } from '../../src/api/problem.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import type { Provider } from '../../src/clients/nats/provider.ts';
import { poll } from '../../src/clients/step.ts';
import { NO_SHORTFALL, isFault, runsAll, shortfallOf, type Shortfall } from '../../src/plan/nats/applied.ts';
import {
  awaitingExports,
  linksOf,
  pendingExport,
  unlessUnusable,
  type Link,
} from '../../src/plan/nats/pending-exports.ts';
import { byKey } from './services.ts';

/** For a push, this account's or an exporter's, to take effect on every node. */
const SETTLE = { timeoutMs: 1000, everyMs: 250 };

/** One request, while the account is loaded and runs in full. */
export async function observeShortfall(provider: Provider, live: AccountClaims): Promise<Shortfall> {
  const { view } = provider;
  let nodes = await view.applied(live.sub);
  if (nodes.every(runsAll)) return NO_SHORTFALL;
  const ids = live.nats.imports?.map(({ account }) => account) ?? [];
  const exporters = await byKey(ids, async (id) => (await provider.copiesOf(id)).merged);
  // A server would stand still for two seconds over each import from an account that it lacks.
  if (nodes.includes(undefined) && [...exporters.values()].every(Boolean)) {
    await view.load(live.sub);
    nodes = await view.applied(live.sub);
  }
  let shortfall = shortfallOf(live, nodes, exporters);
  if (!isFault(shortfall)) return shortfall;
  // An import that came before its exporter is connected only once that is loaded.
  await byKey(
    shortfall.dropped.map(({ account }) => account),
    (id) => view.load(id),
  );
  await poll(async () => {
    shortfall = shortfallOf(live, await view.applied(live.sub), exporters);
    return !isFault(shortfall);
  }, SETTLE);
  return shortfall;
}

export async function observePendingExport(
  kube: Kube,
  importer: Account,
  links: Link[],
): Promise<Problem | undefined> {
  const awaiting = awaitingExports(importer, links);
  const children = await byKey(
    awaiting.map(({ exporter }) => exporter.metadata.namespace),
    async (namespace) =>
      (await unlessUnserved(kube.list<AccountExport>(ACCOUNT_EXPORT, { namespace }))) ?? [],
  );
  return pendingExport(importer, awaiting, [...children.values()].flat());
}

export async function asServed(
  kube: Kube,
  child: AccountImport,
  plan: Plan,
  [importer, exporter]: (Account | undefined)[],
): Promise<Plan> {
  if (plan.problems?.length || !importer || !exporter) return plan;
  const links = linksOf(child, exporter);
  return unlessUnusable(plan, importer, links, await observePendingExport(kube, importer, links));
}
