import type { Account } from '../../src/api/nats/account-schema.ts';
import { nodeUnavailable } from '../../src/api/nats/nodes.ts';
import type { Stream } from '../../src/api/nats/traffic.ts';
import { tried, unlessProblem } from '../../src/api/problem.ts';
import type { AccountKeys, Provider } from '../../src/clients/nats/provider.ts';
import { admitsVisitor, isLockedOut } from '../../src/plan/nats/account.ts';
import { tryKeys } from './account-keys.ts';
import type { Services } from './services.ts';

export const keysIfAny = async (services: Services, account: Account): Promise<AccountKeys | undefined> =>
  unlessProblem(await tryKeys(services, account));

/** A lockout admits nobody, and an auth callout could put the worker into another account. */
async function mayLogIn(provider: Provider, id: string): Promise<boolean> {
  const live = await provider.getAccount(id);
  return !live || (!isLockedOut(live) && admitsVisitor(live, id));
}

/**
 * JetStream's own list knows of streams whose node is down. Where it admits no login, the nodes' reports count, and with
 * `ofEveryNode` all must be there.
 */
export async function allStreams(
  provider: Provider,
  id: string,
  keys?: AccountKeys,
  { ofEveryNode = true } = {},
): Promise<Stream[]> {
  const { traffic } = provider;
  const listed =
    keys &&
    (await mayLogIn(provider, id)) &&
    (await tried(() => traffic.withStreams(keys, (streams) => streams.list())));
  if (Array.isArray(listed)) return listed;
  if (listed && ['StreamsUnavailable', 'JetStreamRefused'].includes(listed.reason)) throw listed;
  const streams = await traffic.listStreams(id);
  const { system = '', silent = [] } = ofEveryNode ? await traffic.capacity() : {};
  if (silent.length > 0)
    throw nodeUnavailable(system, silent, `the streams of the account ${id} are not known`);
  return streams;
}

/** A login that cannot be made must not hold up a clean-up. The streams' files then stay on the server. */
export async function removeStreams(
  provider: Provider,
  id: string,
  keys: AccountKeys | undefined,
  streams: Stream[],
): Promise<void> {
  if (!keys || streams.length === 0 || !(await mayLogIn(provider, id))) return;
  await provider.traffic.withStreams(keys, async (admin) => {
    for (const { name } of streams) await admin.remove(name);
  });
}
