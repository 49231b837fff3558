import type { Account } from '../../src/api/nats/account-schema.ts';
import { KEEP_SIGNER, annotationOf, isObserved } from '../../src/api/nats/kinds.ts';
import { Problem, tried, unlessProblem } from '../../src/api/problem.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { nowInSeconds } from '../../src/clients/nats/jwt.ts';
import { provenId, withRecordOf } from '../../src/plan/nats/account-id.ts';
import type { SeenAccount } from '../../src/plan/nats/account-survey.ts';
import { isLockedOut } from '../../src/plan/nats/account.ts';
import { adviceOn } from '../../src/plan/nats/home.ts';
import { holdOf } from '../../src/plan/nats/marks.ts';
import { liveFor } from '../../src/plan/nats/nodes.ts';
import { linksAmong, needsView, type SeenServer } from '../../src/plan/nats/server-view.ts';
import { observeRules, signingKeysFor } from './account-inputs.ts';
import { findKeys } from './account-keys.ts';
import { twinsOf } from './account-owners.ts';
import { observePendingExport, observeShortfall } from './applied.ts';
import { homeOf, systemRefusal, type Home } from './home.ts';
import type { Services } from './services.ts';

export async function observeAccount(
  services: Services,
  object: Account,
  { pushing = false } = {},
): Promise<SeenAccount & { home: Home }> {
  const { kube, resolver } = services;
  // A mark that cannot be read may be that of a fence.
  holdOf(object);
  const [home, keys] = await Promise.all([homeOf(services, object), tried(() => findKeys(services, object))]);
  const { system, provider } = home;
  const [id, observed] = [provenId(object, keys), isObserved(object)];
  if (keys instanceof Problem && (!id || observed)) throw keys;
  const account = withRecordOf(object, id);
  const isNew = !observed && unlessProblem(keys)?.unused;
  // A first push has nothing to keep, and an old server must list all its accounts to say that it lacks one.
  const live =
    !id || (isNew && pushing)
      ? undefined
      : liveFor(account, id, await provider.copiesOf(id), unlessProblem(keys));
  // The binding is a label, so only the server can tell that the account has been served there.
  const wasServed = Boolean(account.status?.claimsHash && live && !isLockedOut(live));
  const refusal = systemRefusal(account, system, wasServed);
  if (refusal && !live) throw refusal;
  const only = adviceOn(home) && resolver.onlyTarget;
  const isAllowed = !only || (await resolver.lookUp(only))?.uid === system.uid;
  const signer = annotationOf(account, KEEP_SIGNER);
  const readRules = (): ReturnType<typeof observeRules> => observeRules(services, account, id, live);
  return {
    ...{ account, id, keys, home, live, refusal, now: nowInSeconds() },
    keepsSigner: signer !== undefined && signer === live?.iss && (await provider.trusts(signer)),
    server: {
      issuer: provider.issuer,
      systemAccount: await provider.systemAccount(),
      isAllowed,
      version: await provider.version(),
    },
    twins: !id || isNew || observed ? { here: [], all: [] } : await twinsOf(services, account, id, system),
    unusable: await system.refusal?.(),
    signingKeys: refusal ?? (await tried(() => signingKeysFor(kube, account))),
    // An observed Account uses no exporter. Its rules only show what it holds back.
    rules: refusal ?? (await tried(observed ? () => untracked(readRules) : readRules)),
  };
}

/** For a server that has the JWT as it should be. */
export async function observeServer(
  { kube }: Services,
  seen: SeenAccount & { home: Home },
): Promise<SeenServer> {
  const {
    account,
    live,
    refusal,
    unusable,
    home: { system, provider },
  } = seen;
  if (!live || refusal || unusable) return {};
  const shortfall = needsView(seen) ? await tried(() => observeShortfall(provider, live)) : undefined;
  const links = linksAmong(seen, unlessProblem(shortfall)?.unserved);
  return {
    shortfall,
    pending: await observePendingExport(kube, account, links),
    url: await system.clientUrl?.(account),
    maxControlLine: await provider.view.maxControlLine(),
  };
}
