import type { Account } from '../../src/api/nats/account-schema.ts';
import type { AccountClaims } from '../../src/api/nats/claims.ts';
import { ACCOUNT } from '../../src/api/nats/kinds.ts';
import { Problem, wait } from '../../src/api/problem.ts';
import { describe, pathOf } from '../../src/api/resource.ts';
import { unfenced, withBody } from '../../src/plan/nats/account.ts';
import { differences } from '../../src/plan/nats/compare.ts';
import { awaitsTakeover, lossesOf, takeoverRefusal, type Origin } from '../../src/plan/nats/ownership.ts';
import type { Twins } from './account-id.ts';
import { planFromCluster, signingKeysFor, type ClusterPlan, type SigningKeys } from './account-inputs.ts';
import type { StoredKeys } from './account-keys.ts';
import { importCheckFor, withoutRefusedImports, type ImportCheck } from './import-consent.ts';
import { orProblem, type Services } from './services.ts';

/** What the JWT should say, apart from revocations, a fence and a lockout. */
export interface Wanted {
  claims?: AccountClaims;
  /** Absent while the spec is set aside. */
  plan?: ClusterPlan;
  /** The JWT is still its maker's, and gets only revocations. */
  leftAlone?: boolean;
  problem?: Problem;
}

interface Known {
  id: string;
  /** Absent while the spec is to be set aside. */
  keys?: StoredKeys;
  origin: Origin;
  twins: Twins;
}

const seniorityOf = ({ metadata }: Account): string => `${metadata.creationTimestamp} ${pathOf(metadata)}`;

/** Of several Accounts with one ID, the oldest decides what the JWT says. */
function seniorOf(account: Account, { here }: Twins): Account | undefined {
  return here.find((twin) => !twin.metadata.deletionTimestamp && seniorityOf(twin) < seniorityOf(account));
}

const duplicateOf = (senior: Account): Problem =>
  wait(
    'DuplicateAccount',
    `${describe(ACCOUNT, senior.metadata)} has the same ID and another spec, and is older. Delete it, and this Account takes over.`,
  );

/** Consent ends whatever state the spec is in. An answer that cannot be had holds up no revocation. */
export async function stillAllowed(
  live: AccountClaims,
  check: ImportCheck,
  keys?: SigningKeys,
): Promise<Wanted & { claims: AccountClaims }> {
  const checked = await orProblem(() => withoutRefusedImports(live, check));
  const { claims, refusal } = checked instanceof Problem ? { claims: live, refusal: checked } : checked;
  const allowed = claims.nats.signing_keys?.filter(
    (key) => typeof key !== 'string' || !keys?.refused.includes(key),
  );
  return { claims: withBody(claims, { signing_keys: allowed }), problem: refusal ?? keys?.refusal };
}

export async function wantedClaims(
  services: Services,
  account: Account,
  { id, keys, origin, twins }: Known,
): Promise<Wanted> {
  const { kube } = services;
  const live = origin.live && unfenced(origin.live, account.status?.claims);
  const check = importCheckFor(services, account, { id, live });
  const listed = await orProblem(() => signingKeysFor(kube, account));
  const signingKeys = listed instanceof Problem ? undefined : listed;
  const planned =
    keys && signingKeys
      ? await orProblem(() =>
          planFromCluster(kube, account, { keys, signingKeys: signingKeys.allowed, check }),
        )
      : undefined;
  const plan = planned instanceof Problem ? undefined : planned;
  const problem = [listed, planned, plan?.refusal, signingKeys?.refusal].find(
    (one) => one instanceof Problem,
  );
  if (!live) return { claims: plan?.claims, plan, problem };

  const senior = seniorOf(account, twins);
  if (senior) {
    const differs =
      plan && differences(live, plan.claims).some((field) => !['iss', 'revocations'].includes(field));
    if (!plan || differs) return { claims: live, problem: problem ?? (plan && duplicateOf(senior)) };
  }
  if (awaitsTakeover(account, id, origin)) {
    const losses = plan && lossesOf(live, plan.claims);
    if (!losses || losses.length > 0)
      return { claims: live, leftAlone: true, problem: problem ?? (losses && takeoverRefusal(id, losses)) };
  }
  if (plan) return { claims: plan.claims, plan, problem };
  const allowed = await stillAllowed(live, check, signingKeys);
  return { claims: allowed.claims, problem: problem ?? allowed.problem };
}
