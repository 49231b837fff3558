import type { Account } from '../../src/api/nats/account-schema.ts';
import type { AccountClaims, Revocations } from '../../src/api/nats/claims.ts';
import { ACCOUNT_ID, MANAGEMENT_POLICY, isObserved } from '../../src/api/nats/kinds.ts';
import { Problem, stall, wait } from '../../src/api/problem.ts';
import { nowInSeconds } from '../../src/clients/nats/jwt.ts';
import {
  checkAccount,
  fenced,
  isLockedOut,
  lockedOut,
  withRevocations,
} from '../../src/plan/nats/account.ts';
import { differences, isSame } from '../../src/plan/nats/compare.ts';
import { foundOf, hasManaged, knownRevocations, type Found } from '../../src/plan/nats/ownership.ts';
import { stampOf, stamped } from '../../src/plan/nats/stamp.ts';
import { wantedClaims } from './account-claims.ts';
import { provenId, twinsOf, withRecordOf } from './account-id.ts';
import { signingKeysFor, type ClusterPlan } from './account-inputs.ts';
import { findKeys, type StoredKeys } from './account-keys.ts';
import { systemRefusal } from './consent.ts';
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
  /** Absent while the spec is set aside: it has a problem, or the account is held, refused or being deleted. */
  plan?: ClusterPlan;
  twins: Account[];
  found?: Found;
  /** The JWT is this object's to push. */
  managed?: boolean;
  /** Its system does not allow its namespace. */
  refused?: boolean;
  problem?: Problem;
}

/** The fields in which the server's JWT must change; undefined if it need not. */
export function pushFields({ live, wanted, found, twins }: Survey): string[] | undefined {
  if (!wanted) return undefined;
  if (!live) return [];
  const fields = differences(live, wanted);
  if (fields.length > 0) return fields;
  // An account that has changed hands must not be locked out with the namespace that it has left.
  const stamp = found && twins.length === 0 && stampOf(live);
  return stamp && !isSame(stamp, stampOf(wanted)) ? ['tags'] : undefined;
}

async function surveyNew(account: Account, home: Home): Promise<Survey> {
  if (isObserved(account))
    throw wait(
      'KeysMissing',
      `An observed Account needs the label ${ACCOUNT_ID} and both its Secrets. Add them.`,
    );
  const refusal =
    (await systemRefusal(account, home.system, async () => false)) ?? (await home.system.refusal?.());
  if (refusal) throw refusal;
  if (home.system.deleting)
    throw wait('SystemMissing', `${home.system.name} is being deleted, and takes no new account.`);
  checkAccount(account);
  await home.provider.check();
  return { home, revocations: {}, twins: [] };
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

/** The binding is a label, so only the server can tell that the account has been served there. */
const refusalAt = ({ system }: Home, account: Account, live?: AccountClaims): Promise<Problem | undefined> =>
  systemRefusal(account, system, async () =>
    Boolean(account.status?.claimsHash && live && !isLockedOut(live)),
  );

async function surveyObserved(services: Services, account: Account, survey: Survey): Promise<Survey> {
  const { home, id, live } = survey;
  const refusal = (await refusalAt(home, account, live)) ?? (await home.system.refusal?.());
  if (refusal) throw refusal;
  if (!live)
    throw wait(
      'AccountMissing',
      `${home.system.name} has no account ${id} to observe. Push it.`,
      OBSERVE_POLL_MS,
    );
  // Its Users may be signed with these keys.
  const keys = await signingKeysFor(services.kube, account);
  return { ...survey, problem: home.problem ?? keys.refusal };
}

/** Whatever is wrong with the spec or the keys, revocations, a fence and a lockout still reach the server. */
export async function surveyAccount(
  services: Services,
  object: Account,
  { pushing = false } = {},
): Promise<Survey> {
  const [home, stored] = await Promise.all([
    homeOf(services, object),
    orProblem(() => findKeys(services.kube, object)),
  ]);
  const id = provenId(object, stored);
  if (stored instanceof Problem && (!id || isObserved(object))) throw stored;
  if (!id) return surveyNew(object, home);

  const account = withRecordOf(object, id);
  const keys = stored instanceof Problem ? undefined : stored;
  const isNew = keys?.unused && !isObserved(account);
  // A first push has nothing to keep, and an old server must list all its accounts to say that it lacks one.
  const live = isNew && pushing ? undefined : await home.provider.getAccount(id);
  const twins =
    isNew || isObserved(account) ? { here: [], all: [] } : await twinsOf(services, account, id, home);
  const origin = { madeHere: keys?.madeHere ?? false, live, twins: twins.all };
  const revocations = knownRevocations(account, origin, nowInSeconds());
  const survey = { home, id, keys, live, revocations, twins: twins.all, found: foundOf(account, origin) };
  if (isObserved(account)) return surveyObserved(services, account, survey);
  await requireManageable(services, home, id, live);

  const refusal = await refusalAt(home, account, live);
  if (refusal) {
    if (!live) throw refusal;
    const managed = hasManaged(account, id);
    const closes = (managed || isLockedOut(live)) && twins.here.length === 0;
    const open = withRevocations(live, revocations);
    return { ...survey, wanted: closes ? lockedOut(open) : open, managed, refused: true, problem: refusal };
  }

  const unusable = await home.system.refusal?.();
  const held = home.hold !== undefined && home.hold.stage !== 'returned';
  const setAside = unusable || (held ? live : account.metadata.deletionTimestamp);
  const known = { id, keys: setAside ? undefined : keys, origin, twins };
  const { claims, plan, leftAlone, problem } = await wantedClaims(services, account, known);
  const open = claims && {
    ...withRevocations(claims, revocations),
    iss: leftAlone ? claims.iss : home.provider.issuer,
  };
  const wanted = open && home.hold?.stage === 'fenced' ? fenced(open) : open;
  const stamp = { namespace: account.metadata.namespace, system: home.system.uid };
  return {
    ...survey,
    wanted: wanted && !leftAlone ? stamped(wanted, stamp) : wanted,
    plan,
    managed: live && !leftAlone,
    problem: [stored, unusable, problem, home.problem].find((one) => one instanceof Problem),
  };
}
