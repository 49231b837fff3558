import { objectKey } from '../../api/fingerprint.ts';
import type { Kind } from '../../api/kind.ts';
import type { Account, Adoption } from '../../api/nats/account-schema.ts';
import {
  ACCOUNT,
  ACCOUNT_EXPORT,
  ACCOUNT_IMPORT,
  EXPORT_ACCOUNT_ID,
  IMPORT_ACCOUNT_ID,
  IMPORT_EXPORTER_ID,
  isObserved,
  labelOf,
  labelledId,
} from '../../api/nats/kinds.ts';
import type { AccountExport, AccountImport } from '../../api/nats/rule-schema.ts';
import type { Findings, Plan } from '../../api/plan.ts';
import { stall, waitFor } from '../../api/problem.ts';
import { pathOf, type KubeObject, type Name } from '../../api/resource.ts';
import type { ConditionFacts } from '../../api/run.ts';
import { condition } from '../conditions.ts';
import { READY, blockedBy } from '../plan.ts';
import { announced, importCheck, importWarning, type ImportUses } from './imports.ts';
import { sizeFault } from './limits.ts';
import { NOT_ALLOWED } from './present.ts';
import { EXPORTS, IMPORTS, RuleSet } from './rules.ts';

export interface Parent {
  name: Name;
  account?: Account;
}

const OK = condition(true, 'OK');

/** The first ID that a child sees is the one that it keeps. */
function bind(
  child: KubeObject,
  label: string,
  { name, account }: Parent,
): { id?: string; bound: ConditionFacts } {
  const [id, boundTo] = [labelledId(account), labelOf(child, label)];
  const named = `Account ${pathOf(name)}`;
  if (!account) return { bound: condition(false, 'NotFound', `${named} does not exist. Create it.`) };
  if (!id) return { bound: condition(false, 'Invalid', `${named} has no ID yet. See its conditions.`) };
  if (!boundTo || boundTo === id) return { id, bound: OK };
  const message = `It is bound to the account ${boundTo}, and ${named} is ${id}. Delete and recreate this object.`;
  return { bound: condition(false, 'Conflict', message) };
}

function adoptionOf(
  { metadata }: KubeObject,
  { name, account }: Parent,
  adoptions: Adoption[] = [],
): ConditionFacts {
  const { status } = adoptions.find(({ uid }) => uid === metadata.uid) ?? {};
  const named = `Account ${pathOf(name)}`;
  if (account && isObserved(account))
    return condition(false, 'Adopting', `${named} is only observed, so it adopts no rules.`);
  if (!status || status.desiredClaimObservedGeneration !== metadata.generation)
    return condition(false, 'Adopting', `${named} has not adopted these rules yet.`);
  if (status.reason === NOT_ALLOWED) return condition(false, NOT_ALLOWED, status.message);
  return status.status === 'True'
    ? OK
    : condition(false, 'Failed', `${named} refuses them. ${status.message}`);
}

/**
 * A child only offers its rules. The Account's workflow, woken by this status, puts them in the JWT.
 * The first condition that is False is its problem.
 */
function offer(child: KubeObject, now: Findings, awaits: string, warning = ''): Plan {
  const [type, unmet] = Object.entries(now.conditions ?? {}).find(([, is]) => is?.status === 'False') ?? [];
  const { reason, message = '' } = unmet ?? {};
  if (type === 'ValidRules') return { now, ...blockedBy(stall('InvalidRules', message)) };
  if (reason === NOT_ALLOWED) return { now, ...blockedBy(stall(reason, message)) };
  if (type) return { now, ...blockedBy(waitFor(awaits, `Not${type}`, message)) };
  const ready = { ...READY, message: `The rules are in the account's JWT. ${warning}`.trim() };
  return { now: { ...now, ...announced(child, warning) }, ready };
}

/** Rules that an Account can adopt wait only for their own object to be applied. */
const awaited = (kind: Kind, child: KubeObject, obstacle?: Parent): string =>
  obstacle ? objectKey(ACCOUNT, obstacle.name) : objectKey(kind, child.metadata);

export function planExport(child: AccountExport, parent: Parent): Plan {
  const { spec, metadata, status } = child;
  const { account } = parent;
  const { id, bound } = bind(child, EXPORT_ACCOUNT_ID, parent);
  const fault = sizeFault(spec) ?? new RuleSet(EXPORTS).add(spec.rules);
  const desiredClaim = { rules: spec.rules, observedGeneration: metadata.generation };
  // A new child is the youngest, so it is clear already whether its Account will refuse it.
  const others = new RuleSet(EXPORTS);
  const conflict =
    !fault &&
    !status?.desiredClaim &&
    !others.add(account?.status?.claims?.exports ?? []) &&
    others.add(spec.rules);
  const adopted = conflict
    ? condition(false, 'Failed', `Account ${pathOf(parent.name)} refuses them. ${conflict}`)
    : adoptionOf(child, parent, account?.status?.adoptions?.exports);
  const findings: Findings = {
    labels: id ? { [EXPORT_ACCOUNT_ID]: id } : {},
    status: { ...(id && { accountID: id }), ...(!fault && { desiredClaim }) },
    conditions: {
      ValidRules: fault ? condition(false, 'Invalid', `${fault} Correct spec.rules.`) : OK,
      BoundToAccount: id || bound.reason === 'Conflict' ? bound : { ...bound, reason: 'Failed' },
      AdoptedByAccount: account ? adopted : null,
    },
  };
  const isOffered = id && !conflict && account && !isObserved(account);
  return offer(child, findings, awaited(ACCOUNT_EXPORT, child, isOffered ? undefined : parent));
}

/** `uses` tell what the exporter will answer, for rules that the Account has not tried yet. */
export function planImport(child: AccountImport, parent: Parent, from: Parent, uses?: ImportUses): Plan {
  const { spec, metadata } = child;
  const [{ account }, { account: exporter }] = [parent, from];
  const [own, other] = [bind(child, IMPORT_ACCOUNT_ID, parent), bind(child, IMPORT_EXPORTER_ID, from)];
  const rules = spec.rules.map((rule) => ({ ...rule, account: other.id }));
  const invalid = sizeFault(spec) ?? new RuleSet(IMPORTS).add(rules);
  const unknown = own.id && other.id ? undefined : 'The rules need the IDs of both accounts.';
  const fault = invalid ? `${invalid} Correct spec.rules.` : unknown;
  const adopted = adoptionOf(child, parent, account?.status?.adoptions?.imports);
  const isUntried = !fault && adopted.reason === 'Adopting' && account && !isObserved(account);
  const refusal = isUntried && uses ? rules.map(importCheck(account, uses)).find(Boolean) : undefined;
  const findings: Findings = {
    labels: {
      ...(own.id && { [IMPORT_ACCOUNT_ID]: own.id }),
      ...(other.id && { [IMPORT_EXPORTER_ID]: other.id }),
    },
    status: fault ? {} : { desiredClaim: { rules, observedGeneration: metadata.generation } },
    conditions: {
      BoundToAccount: own.bound,
      BoundToExportAccount: other.bound,
      ValidRules: fault ? condition(false, 'NOK', fault) : OK,
      AdoptedByAccount:
        refusal?.reason === NOT_ALLOWED ? condition(false, NOT_ALLOWED, refusal.message) : adopted,
    },
  };
  const isOffered = own.id && account && !isObserved(account);
  const obstacle = isOffered ? (other.id ? undefined : from) : parent;
  const imports = exporter && !fault ? rules.map((rule) => ({ rule, exporter })) : [];
  const warning = account && importWarning(account, imports);
  return offer(child, findings, awaited(ACCOUNT_IMPORT, child, obstacle), warning);
}
