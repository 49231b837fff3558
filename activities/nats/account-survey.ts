import type { Account } from '../../src/api/nats/account-schema.ts';
import type { AccountClaims, Revocations } from '../../src/api/nats/claims.ts';
import { ACCOUNT_ID, MANAGEMENT_POLICY, isObserved, labelOf } from '../../src/api/nats/kinds.ts';
import { Problem, stall, wait } from '../../src/api/problem.ts';
import { proofOf } from '../../src/clients/nats/jwt.ts';
import {
  checkAccount,
  fenced,
  unfenced,
  withRevocations,
  type AccountPlan,
} from '../../src/plan/nats/account.ts';
import { contentOf, differences, normalForm } from '../../src/plan/nats/compare.ts';
import { revocationsOf } from '../../src/plan/nats/marks.ts';
import { planFromCluster } from './account-inputs.ts';
import { findKeys, type StoredKeys } from './account-keys.ts';
import { homeOf, type Home } from './home.ts';
import { orProblem, type Services } from './services.ts';

const OBSERVE_POLL_MS = 30_000;

/** An Account beside what its server has. Only a new account has no ID. */
export interface Survey {
  home: Home;
  id?: string;
  keys?: StoredKeys;
  live?: AccountClaims;
  /** What the server should have. Absent when nothing may be pushed. */
  wanted?: AccountClaims;
  revocations: Revocations;
  /** Absent while the spec is set aside: it has a problem, or the account is held or being deleted. */
  plan?: AccountPlan & { warnings: string[] };
  problem?: Problem;
}

/** It starts with a digest of the ID. Users cannot write status, so that proves whose account this is. */
export function claimsHashOf(claims: AccountClaims): string {
  return proofOf(claims.sub) + proofOf(normalForm(contentOf(claims)));
}

/** The ID in the label, if an earlier pass has served the Account under it. */
export function servedId(account: Account): string | undefined {
  const id = labelOf(account, ACCOUNT_ID);
  return id && account.status?.claimsHash?.startsWith(proofOf(id)) ? id : undefined;
}

/** The ID, if the Account has shown that it is its own. Anyone can write the label. */
export const provenId = (account: Account, keys: StoredKeys | Problem | undefined): string | undefined =>
  keys instanceof Problem ? servedId(account) : keys?.root.publicKey;

/** The fields in which the server's JWT must change; undefined if it need not. */
export function pushFields({ live, wanted }: Survey): string[] | undefined {
  if (!wanted) return undefined;
  const fields = live ? differences(live, wanted) : [];
  return live && fields.length === 0 ? undefined : fields;
}

async function surveyNew(account: Account, home: Home): Promise<Survey> {
  if (isObserved(account))
    throw wait(
      'KeysMissing',
      `An observed Account needs the label ${ACCOUNT_ID} and both its Secrets. Add them.`,
    );
  if (home.system.deleting)
    throw wait('SystemMissing', `${home.system.name} is being deleted, and takes no new account.`);
  checkAccount(account);
  await home.provider.check();
  return { home, revocations: {} };
}

async function requireManageable(
  { resolver }: Services,
  home: Home,
  id: string,
  live?: AccountClaims,
): Promise<void> {
  if (id === (await home.provider.systemAccount())) {
    throw stall(
      'SystemAccount',
      `This is the system account of ${home.system.name}, which can only be observed. Label it ${MANAGEMENT_POLICY}=observe.`,
    );
  }
  // Or else a label would be a way around NATS_CLUSTER_REF.
  if (!live && home.advice && resolver.onlyTarget) {
    const only = await resolver.lookUp(resolver.onlyTarget);
    if (only?.uid === home.system.uid) return;
    throw stall(
      'ClusterNotAllowed',
      `${home.system.name} does not have this account and is not the worker's default cluster. Remove the Account's binding label, or set NATS_CLUSTER_REF_OPTIONAL.`,
    );
  }
}

/** Whatever is wrong with the spec or the keys, revocations and a migration's fence still reach the server. */
export async function surveyAccount(
  services: Services,
  account: Account,
  { pushing = false } = {},
): Promise<Survey> {
  const { kube } = services;
  const [home, found] = await Promise.all([
    homeOf(services, account),
    orProblem(() => findKeys(kube, account)),
  ]);
  const id = provenId(account, found);
  if (found instanceof Problem && (!id || isObserved(account))) throw found;
  if (!id) return surveyNew(account, home);

  const keys = found instanceof Problem ? undefined : found;
  // A first push has nothing to keep, and an old server must list all its accounts to say that it lacks one.
  const isFirstPush = pushing && keys?.unused && !isObserved(account);
  const live = isFirstPush ? undefined : await home.provider.getAccount(id);
  const revocations = revocationsOf(account, live);
  if (isObserved(account)) {
    if (live) return { home, id, keys, live, revocations, problem: home.problem };
    throw wait(
      'AccountMissing',
      `${home.system.name} has no account ${id} to observe. Push it.`,
      OBSERVE_POLL_MS,
    );
  }
  await requireManageable(services, home, id, live);

  const held = home.hold !== undefined && home.hold.stage !== 'returned';
  const setAside = held ? live !== undefined : account.metadata.deletionTimestamp !== undefined;
  const planned = keys && !setAside ? await orProblem(() => planFromCluster(kube, account, keys)) : undefined;
  const plan = planned instanceof Problem ? undefined : planned;

  const base = plan?.claims ?? (live && unfenced(live, account.status?.claims));
  const open = base && { ...withRevocations(base, revocations), iss: home.provider.issuer };
  return {
    home,
    id,
    keys,
    live,
    wanted: open && home.hold?.stage === 'fenced' ? fenced(open) : open,
    revocations,
    plan,
    problem: [found, planned, home.problem].find((one) => one instanceof Problem),
  };
}
