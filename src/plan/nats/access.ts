// Taking access away from an account. It starts from the JWT that a server has, and nothing of the spec gets into it.
import { digest } from '../../api/fingerprint.ts';
import type { Account } from '../../api/nats/account-schema.ts';
import type { AccountClaims, Revocations } from '../../api/nats/claims.ts';
import {
  ACCOUNT,
  FORMER_SYSTEMS_SYNCED,
  REPLICATED,
  annotationOf,
  isObserved,
} from '../../api/nats/kinds.ts';
import { nodeUnavailable, type Copies } from '../../api/nats/nodes.ts';
import type { Findings, Plan, Step } from '../../api/plan.ts';
import { type Problem, factsOf, problemsAmong, retry, unlessProblem } from '../../api/problem.ts';
import { conditionOf, type KubeObject } from '../../api/resource.ts';
import { condition } from '../conditions.ts';
import { combine } from '../plan.ts';
import { claimsHashOf, servedId } from './account-id.ts';
import { lockedOut, withBody, withRevocationsKeptClosed } from './account.ts';
import { claimChanges, differences } from './compare.ts';
import { isWithdrawn, jwtOn, type SeenSystem } from './home.ts';
import type { SigningKeys } from './listed-keys.ts';
import { bindingOf, covers, formerSystemsOf, mergeRevocations, revocationsOf } from './marks.ts';
import { hasManaged } from './ownership.ts';
import { crowding, fitted, planFold } from './revocation-room.ts';
import { endingKeys, signerRotationOf } from './rotating-keys.ts';
import { stampOf } from './stamp.ts';
import { inNats } from './steps.ts';

/** An account's JWT on one system, with all who have a say in it. */
export interface SeenCopy {
  system: SeenSystem;
  live: AccountClaims;
  copies: Copies;
  now: number;
  /** By ID, the Accounts that it imports from. */
  exporters: Map<string, Account[]>;
  /** The Accounts of its own ID, and whether any is still allowed on these servers. */
  owners: Account[];
  admitted: boolean;
  /** What the Account's own list of signing keys comes to, then those of the others that push this JWT. */
  signingKeys?: SigningKeys[];
}

export interface SeenAccess {
  id: string;
  home?: SeenCopy | Problem;
  /** On the systems that it has left, or claims to have. */
  others: SeenCopy[];
}

const refusesImports = (exporter: Account, user: KubeObject): boolean =>
  isWithdrawn(user, { type: ACCOUNT, shared: exporter.metadata });

export const systemsOf = (account: Account): string[] => [bindingOf(account), ...formerSystemsOf(account)];

/** The systems of those exporters that refuse it, by UID. */
export const importsRefusedOn = (account: Account, exporters: (Account | undefined)[]): string[] =>
  exporters.flatMap((exporter) => (exporter && refusesImports(exporter, account) ? systemsOf(exporter) : []));

/** Of the systems that it may have used, those where a withdrawn use may go on. */
export function systemsToClose<System extends SeenSystem>(
  account: Account,
  used: System[],
  refusedOn: string[],
): System[] {
  const due = used.filter(({ uid, sharing }) => refusedOn.includes(uid) || isWithdrawn(account, sharing));
  return [...new Map(due.map((system) => [system.uid, system])).values()];
}

/** The JWT less what other namespaces have withdrawn from its user, and from every other Account of its ID. */
function withoutWithdrawn(
  { system, live, exporters, owners, admitted }: SeenCopy,
  user: KubeObject,
): AccountClaims {
  if (isWithdrawn(user, system.sharing) && !admitted) return lockedOut(live);
  const refusesAll = (exporter: Account): boolean =>
    [user, ...owners].every((one) => refusesImports(exporter, one));
  const ended = new Set(
    [...exporters].filter(([, all]) => all.length > 0 && all.every(refusesAll)).map(([id]) => id),
  );
  return withBody(live, { imports: live.nats.imports?.filter(({ account = '' }) => !ended.has(account)) });
}

/** Where no Account manages a JWT any more, its stamp says whose it is. `served` is the worker's one namespace. */
export function restrictedOrphan(copy: SeenCopy, served?: string): AccountClaims {
  const { namespace, system } = stampOf(copy.live) ?? {};
  const isOurs = system === copy.system.uid && (served ?? namespace) === namespace;
  const user = { metadata: { name: copy.live.sub, namespace } } as KubeObject;
  return isOurs ? withoutWithdrawn(copy, user) : copy.live;
}

const recordedOn = (account: Account): Revocations => (isObserved(account) ? {} : revocationsOf(account));

/** The signing keys whose overlap is over. */
const endedKeysOf = (account: Account, copy?: SeenCopy): string[] =>
  isObserved(account)
    ? []
    : [...endingKeys(signerRotationOf(account)), ...(copy?.signingKeys?.[0]?.ending ?? [])];

function fullyRestricted(copy: SeenCopy, account: Account): AccountClaims {
  const { live, signingKeys: [own, ...others] = [] } = copy;
  const allowed = hasManaged(account, live.sub) ? withoutWithdrawn(copy, account) : live;
  const refused = new Set<unknown>(isObserved(account) ? [] : own?.refused);
  for (const key of others.flatMap((keys) => keys.allowed)) refused.delete(key);
  for (const key of endedKeysOf(account, copy)) refused.add(key);
  const claims = withBody(allowed, {
    signing_keys: allowed.nats.signing_keys?.filter(
      (key) => !refused.has(typeof key === 'string' ? key : key.key),
    ),
  });
  return withRevocationsKeptClosed(claims, mergeRevocations(claims.nats.revocations, recordedOn(account)));
}

/** It only ever takes away, so it is safe whatever else is under way. */
export const restricted = (copy: SeenCopy, account: Account): AccountClaims =>
  fitted(fullyRestricted(copy, account), copy.live, copy.copies.room);

/** A system that the account has left must have its revocations on every node. */
export function requirePassedOn(account: Account, { system, all, silent }: Copies): void {
  if (silent.length > 0) throw nodeUnavailable(system, silent, 'the revocations are not on every node');
  if (all.every(({ nats }) => covers(nats.revocations, recordedOn(account)))) return;
  throw retry(
    'LimitExceeded',
    `The JWT on ${system} has no room for all revocations. Raise its max_payload.`,
  );
}

/** Whether a node that answers is to be sent the JWT again. A deleted Account's is not put back where it has gone. */
export function isBehind({ live, copies }: SeenCopy, account: Account): boolean {
  const isOlder = copies.all.length > 1 || (copies.differ && !account.metadata.deletionTimestamp);
  // A node with a cache for a resolver does not show its copy.
  const hasReturned = copies.silent.length === 0 && conditionOf(account, REPLICATED) !== undefined;
  return (
    (isOlder || hasReturned) && (hasManaged(account, live.sub) || Object.keys(recordedOn(account)).length > 0)
  );
}

/** It stands from a change that a node has missed until that node has it. */
function replication(account: Account, { live, copies }: SeenCopy, isChanging: boolean): Findings {
  const isOpen = conditionOf(account, REPLICATED);
  if (copies.silent.length === 0 || isObserved(account))
    return isOpen ? { conditions: { [REPLICATED]: null } } : {};
  if (!isOpen && !isChanging && claimsHashOf(live) === account.status?.claimsHash) return {};
  const { reason, message } = nodeUnavailable(
    copies.system,
    copies.silent,
    'the latest JWT is not on every node',
  );
  return { conditions: { [REPLICATED]: condition(false, reason, message) } };
}

function restriction(account: Account, copy: SeenCopy, isHome: boolean): Plan {
  const { system, live, copies, now } = copy;
  const due = fullyRestricted(copy, account);
  const mayFold = !isObserved(account) && differences(live, due).length > 0;
  const folding = mayFold ? planFold(due, { ...copies, now }) : undefined;
  const [fold, problems] = [unlessProblem(folding), factsOf(folding)];
  const allowed = fold ? due : fitted(due, live, copies.room);
  const changes = claimChanges(live, allowed);
  const isChanging = changes.length > 0;
  const told = isHome ? replication(account, copy, isChanging) : {};
  if (!isChanging && !isBehind(copy, account)) return { now: told, problems };
  const isServed = isHome && !fold && servedId(account) === live.sub;
  const step = inNats('revokeNatsAccess', 'update', jwtOn(system), {
    args: { id: live.sub, system: system.uid, claims: digest(allowed) },
    summary: isChanging ? `Take access away on ${system.name}` : `Bring a node of ${system.name} up to date`,
    changes,
    revokes: true,
    part: system.uid,
    // This wakes the Users that wait for it, even if the rest of the pass comes to nothing.
    afterwards: { ...told, status: { claimsHash: isServed ? claimsHashOf(allowed) : undefined } },
  });
  return { steps: fold ? [fold, step] : [step], problems };
}

/** Clients stay on a migration's source until they are told otherwise, so a revocation must reach it too. */
function passingOn(account: Account, id: string, endedKeys: string[]): Step[] {
  const [systems, revocations] = [formerSystemsOf(account), recordedOn(account)];
  const mark = digest([systems, revocations, ...endedKeys]);
  const target = 'the revocations on the systems that it has left';
  const step = inNats('revokeOnFormerNatsSystems', 'update', target, {
    args: { id },
    revokes: true,
    part: 'former systems',
    afterwards: { annotations: { [FORMER_SYSTEMS_SYNCED]: mark } },
  });
  const isDue = systems.length > 0 && Object.keys(revocations).length + endedKeys.length > 0;
  return isDue && mark !== annotationOf(account, FORMER_SYSTEMS_SYNCED) ? [step] : [];
}

/** `isRefused`: its system is known to have withdrawn its consent, so a lockout may be due. */
export function planAccess(account: Account, seen?: SeenAccess, { isRefused = false } = {}): Plan {
  if (!seen) return {};
  const { id, others } = seen;
  const home = unlessProblem(seen.home);
  // An Account is often paused because something is wrong. Only what passes by itself is worth waiting for.
  const passing = problemsAmong(seen.home).filter(
    ({ handling, reason }) => handling === 'retry' || reason === 'NatsUnavailable',
  );
  return combine(
    home && restriction(account, home, true),
    home && !isObserved(account) && { now: crowding(account, home.live, home.copies.room) },
    { steps: passingOn(account, id, endedKeysOf(account, home)) },
    ...others.map((copy) => restriction(account, copy, false)),
    { problems: isRefused || Object.keys(recordedOn(account)).length > 0 ? factsOf(...passing) : [] },
  );
}
