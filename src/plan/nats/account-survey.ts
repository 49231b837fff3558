// What an Account's JWT should say, given all that has been read.
import { objectKey } from '../../api/fingerprint.ts';
import type { Account, ExportRule, ImportRule } from '../../api/nats/account-schema.ts';
import type { AccountClaims, Revocations } from '../../api/nats/claims.ts';
import {
  ACCOUNT,
  ACCOUNT_ID,
  MANAGEMENT_POLICY,
  beside,
  isObserved,
  labelledId,
} from '../../api/nats/kinds.ts';
import {
  problemIn,
  problemsAmong,
  required,
  stall,
  tried,
  unlessProblem,
  wait,
  waitFor,
  type Problem,
} from '../../api/problem.ts';
import { describe, pathOf } from '../../api/resource.ts';
import { isOlder, takeoverRefusal } from '../ownership.ts';
import type { SeenKeys } from './account-keys.ts';
import {
  fenced,
  planAccount,
  unfenced,
  withRevocations,
  withRulesBeforeLockout,
  type AccountPlan,
} from './account.ts';
import { ruleKeyOf, unrecorded, type Grant, type TokenPlan } from './activations.ts';
import { planCallout, type SeenCallout } from './callout.ts';
import { differences } from './compare.ts';
import type { SeenHome } from './home.ts';
import { importCheck, importWarning, type ImportUses } from './imports.ts';
import { keyNotReady, type SigningKeys } from './listed-keys.ts';
import { requireIntactRecord } from './marks.ts';
import {
  awaitsTakeover,
  foundOf,
  hasManaged,
  knownRevocations,
  lossesOf,
  type Found,
  type Origin,
} from './ownership.ts';
import { EXPORTER_PENDING } from './present.ts';
import { endingKeys, signerRotationOf, workingKeys } from './rotating-keys.ts';
import type { Child } from './rules.ts';
import { serverTooOld } from './server-version.ts';
import { stamped } from './stamp.ts';

const OBSERVE_POLL_MS = 30_000;

export type SeenToken = Pick<TokenPlan, 'grant'> & { token?: string };

export interface SeenRules {
  /** Those that the spec imports from, by NAMESPACE/NAME. */
  exporters: Map<string, Account | undefined>;
  exportChildren: Child<ExportRule>[];
  importChildren: Child<ImportRule>[];
  uses: ImportUses;
  /** For each import by `ruleKeyOf`: its activation token, if it has one, or why it gets none. */
  tokens: Map<string, SeenToken | Problem>;
  /** The exporters in its JWT whose keys no Account holds. Read only for a takeover. */
  strangers: string[];
  callout: SeenCallout;
}

export interface SeenAccount {
  /** With no record of another ID. */
  account: Account;
  /** Only a new account has none. */
  id?: string;
  keys?: SeenKeys | Problem;
  home: SeenHome;
  server: { issuer: string; systemAccount: string; isAllowed: boolean; version?: string };
  live?: AccountClaims;
  /** The Account asks to keep the JWT's signer, and the server trusts that key. */
  keepsSigner?: boolean;
  /** The other Accounts of its ID. Those `here` would push the same JWT, and `all` share their revocations. */
  twins: { here: Account[]; all: Account[] };
  /** Why its system does not allow its namespace, and why that system may only be used to take access away. */
  refusal?: Problem;
  unusable?: Problem;
  signingKeys: SigningKeys | Problem;
  rules: SeenRules | Problem;
  now: number;
}

type SpecPlan = AccountPlan & {
  warning: string;
  /** Why a part of the spec has been left out, or has no effect. */
  refusal?: Problem;
  /** What exporters must have on record before the JWT is pushed, and lack. */
  grants: Grant[];
};

export interface Survey {
  /** What the server should have. Absent when nothing may be pushed. */
  wanted?: AccountClaims;
  revocations: Revocations;
  /** Absent while the spec is set aside: it has a problem, or the account is held, refused or being deleted. */
  plan?: SpecPlan;
  /** What the spec would push, if the JWT were not its maker's. */
  heldBack?: AccountClaims;
  found?: Found;
  /** The JWT is this object's to push. */
  managed?: boolean;
  problem?: Problem;
}

/** An account's own key signs users without being listed, so a JWT that does not list it stays as it is. */
function signerToList(keys?: SeenKeys, live?: AccountClaims): string | undefined {
  const signer = keys?.sign.publicKey;
  return signer && signer === live?.sub && !live.nats.signing_keys?.includes(signer) ? undefined : signer;
}

function planSpec({ account, id = '', keys, live, ...seen }: SeenAccount, origin: Origin): SpecPlan {
  const { allowed, scoped = [] } = required(seen.signingKeys);
  const { exporters, uses, exportChildren, importChildren, tokens, strangers, ...rules } = required(
    seen.rules,
  );
  const consent = importCheck(account, uses, live?.nats.imports);
  const check = (rule: ImportRule): Problem | undefined =>
    consent(rule) ?? problemIn(tokens.get(ruleKeyOf(rule)));
  const inline = (account.spec.imports ?? []).map(({ accountRef, ...given }) => {
    const name = beside(account, accountRef);
    const exporter = exporters.get(pathOf(name));
    const rule = { ...given, account: labelledId(exporter) };
    if (exporter && rule.account) return { rule, exporter, refusal: check(rule) };
    const why = exporter
      ? 'has no ID yet. See its conditions'
      : 'does not exist. Create it, or remove the import';
    const message = `${describe(ACCOUNT, name)}, from which "${rule.subject}" is imported, ${why}.`;
    throw waitFor(objectKey(ACCOUNT, name), exporter ? EXPORTER_PENDING : 'ExporterMissing', message);
  });
  const imports = inline.filter(({ refusal }) => !refusal);
  const callout = planCallout(account, rules.callout);
  const rotation = signerRotationOf(account);
  const own = workingKeys(rotation, signerToList(required(keys), live));
  const plan = planAccount(account, {
    id,
    signingKeys: [...own, ...allowed.filter((key) => !endingKeys(rotation).includes(key)), ...scoped],
    imports: imports.map(({ rule }) => rule),
    exportChildren,
    importChildren: importChildren.map((child) => ({
      ...child,
      refusal: child.status?.desiredClaim?.rules.map(check).find(Boolean),
    })),
    tokens: new Map([...tokens].map(([key, one]) => [key, unlessProblem(one)?.token])),
    authorization: callout.authorization,
    earlier: {
      live: live && withRulesBeforeLockout(unfenced(live, account.status?.claims)),
      isOurs: origin.madeHere || foundOf(account, origin) === 'Keys',
      named: [
        ...inline.map(({ rule }) => rule),
        ...importChildren.flatMap(({ status }) => status?.desiredClaim?.rules ?? []),
      ],
      strangers,
    },
  });
  const [refusal] = problemsAmong(
    ...inline.map((one) => one.refusal),
    serverTooOld(account, seen.home.system.name, seen.server.version),
    callout.problem,
  );
  const grants = (plan.claims.nats.imports ?? []).flatMap(
    (rule) => unlessProblem(tokens.get(ruleKeyOf(rule)))?.grant ?? [],
  );
  return { ...plan, warning: importWarning(account, imports), refusal, grants: unrecorded(grants) };
}

/** What status must say before the JWT is pushed, and afterwards. An observed JWT is taken over afresh. */
export function recordOf(account: Account, { plan, managed }: Survey): Record<string, unknown> {
  if (isObserved(account)) return { kept: null };
  return plan ? { ...(managed && { kept: plan.kept }), privateExports: plan.privateExports ?? null } : {};
}

/** What the JWT should say, apart from revocations and a fence. `leftAlone`: it is still its maker's. */
function chooseClaims(
  seen: SeenAccount,
  origin: Origin,
): Pick<Survey, 'plan' | 'problem' | 'heldBack'> & { claims?: AccountClaims; leftAlone?: boolean } {
  const { account, id = '', home, twins, signingKeys } = seen;
  const live = seen.live && unfenced(seen.live, account.status?.claims);
  const held = home.hold !== undefined && home.hold.stage !== 'returned';
  const setAside = seen.unusable ?? (held ? live : account.metadata.deletionTimestamp);
  const planned = setAside ? undefined : tried(() => planSpec(seen, origin));
  const plan = unlessProblem(planned);
  const [problem] = problemsAmong(signingKeys, planned, plan?.refusal, unlessProblem(signingKeys)?.refusal);
  if (!live) return { claims: plan?.claims, plan, problem };

  // Of several Accounts with one ID, the oldest decides what the JWT says.
  const older = twins.here.find((twin) => !twin.metadata.deletionTimestamp && isOlder(twin, account));
  const differs = (field: string): boolean => !['iss', 'revocations'].includes(field);
  if (older && plan && differences(live, plan.claims).some(differs)) {
    const message = `${describe(ACCOUNT, older.metadata)} has the same ID and another spec, and is older. Delete it, and this Account takes over.`;
    return { claims: live, problem: problem ?? wait('DuplicateAccount', message) };
  }
  // The key may be one that the JWT has, and a takeover without it would cut its clients off.
  const [pending] = unlessProblem(signingKeys)?.pending ?? [];
  const isTakeover =
    foundOf(account, origin) === 'Account' && !hasManaged(account, id) && twins.all.length === 0;
  if (pending && isTakeover && plan && lossesOf(live, plan.claims).includes('signing_keys'))
    return { claims: live, leftAlone: true, problem: problem ?? keyNotReady(pending) };
  const losses = awaitsTakeover(account, id, origin) ? plan && lossesOf(live, plan.claims) : [];
  if (losses?.length === 0) return { claims: plan?.claims ?? live, plan, problem };
  const refusal = losses && takeoverRefusal(ACCOUNT, `the account ${id}, which status.claims shows`, losses);
  return { claims: live, leftAlone: true, heldBack: plan?.claims, problem: problem ?? refusal };
}

function requireManageable({ id, home: { system }, server, live, unusable, rules }: SeenAccount): void {
  if (id === server.systemAccount) {
    const message = `This is the system account of ${system.name}, which can only be observed. Label it ${MANAGEMENT_POLICY}=observe.`;
    throw stall('SystemAccount', message);
  }
  // Or else a label would be a way around NATS_CLUSTER_REF.
  if (!live && !server.isAllowed) {
    const message = `${system.name} does not have this account and is not the worker's default cluster. Remove the Account's binding label, or set NATS_CLUSTER_REF_OPTIONAL.`;
    throw stall('ClusterNotAllowed', message);
  }
  if (id) return;
  // No key is made for an account that cannot be pushed.
  required(unusable);
  if (system.deleting)
    throw wait('SystemMissing', `${system.name} is being deleted, and takes no new account.`);
  required(rules);
}

function surveyObserved(seen: SeenAccount, origin: Origin): Pick<Survey, 'heldBack' | 'problem'> {
  const { id, home, live, refusal, unusable, signingKeys } = seen;
  if (!id)
    throw wait(
      'KeysMissing',
      `An observed Account needs the label ${ACCOUNT_ID} and both its Secrets. Add them.`,
    );
  required(refusal ?? unusable);
  if (!live)
    throw wait(
      'AccountMissing',
      `${home.system.name} has no account ${id} to observe. Push it.`,
      OBSERVE_POLL_MS,
    );
  // Its Users may be signed with these keys.
  const [problem] = problemsAmong(home.wanted, required(signingKeys).refusal);
  return { problem, heldBack: unlessProblem(tried(() => planSpec(seen, origin)))?.claims };
}

/** Whatever is wrong with the spec or the keys, revocations and a fence are still wanted. */
export function surveyAccount(seen: SeenAccount): Survey {
  const { account, id = '', keys, home, live, twins, refusal } = seen;
  requireIntactRecord(account);
  const origin = { madeHere: unlessProblem(keys)?.madeHere ?? !id, live, twins: twins.all };
  const revocations = knownRevocations(account, origin, seen.now);
  const survey = { revocations, found: foundOf(account, origin) };
  if (isObserved(account)) return { ...survey, ...surveyObserved(seen, origin) };
  requireManageable(seen);
  // The lockout is a matter of taking access away, and nothing else is pushed meanwhile.
  if (refusal) return { ...survey, managed: hasManaged(account, id), problem: refusal };

  const { claims, leftAlone, ...chosen } = chooseClaims(seen, origin);
  const open = claims && {
    ...withRevocations(claims, revocations),
    iss: leftAlone ? claims.iss : seen.server.issuer,
  };
  const wanted = open && home.hold?.stage === 'fenced' ? fenced(open) : open;
  const stamp = { namespace: account.metadata.namespace, system: home.system.uid };
  return {
    ...survey,
    ...chosen,
    wanted: wanted && !leftAlone ? stamped(wanted, stamp) : wanted,
    managed: live && !leftAlone,
    problem: problemsAmong(keys, seen.unusable, chosen.problem, home.wanted)[0],
  };
}
