import type { Account, Adoption } from '../../api/nats/account-schema.ts';
import {
  ACCOUNT_ID,
  EXPORT_ACCOUNT_ID,
  IMPORT_ACCOUNT_ID,
  IMPORT_EXPORTER_ID,
  isObserved,
  labelOf,
} from '../../api/nats/kinds.ts';
import type { AccountExport, AccountImport } from '../../api/nats/rule-schema.ts';
import { pathOf, type KubeObject, type Name } from '../../api/resource.ts';
import type { ConditionFacts, Draft } from '../../api/run.ts';
import { condition } from '../conditions.ts';
import { NOT_ALLOWED } from './present.ts';
import { EXPORTS, IMPORTS, join } from './rules.ts';

/** All that a pass writes on an AccountExport or AccountImport. Conditions come in the order to mend them. */
export type ChildPlan = Pick<Draft, 'labels' | 'status' | 'conditions'>;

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
  const [id, boundTo] = [labelOf(account, ACCOUNT_ID), labelOf(child, label)];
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

export function planExport(child: AccountExport, parent: Parent): ChildPlan {
  const { id, bound } = bind(child, EXPORT_ACCOUNT_ID, parent);
  const { fault } = join(EXPORTS, [], child.spec.rules);
  const desiredClaim = { rules: child.spec.rules, observedGeneration: child.metadata.generation };
  return {
    labels: id ? { [EXPORT_ACCOUNT_ID]: id } : {},
    status: { ...(id && { accountID: id }), ...(!fault && { desiredClaim }) },
    conditions: {
      ValidRules: fault ? condition(false, 'Invalid', `${fault} Correct spec.rules.`) : OK,
      BoundToAccount: id || bound.reason === 'Conflict' ? bound : { ...bound, reason: 'Failed' },
      AdoptedByAccount: parent.account
        ? adoptionOf(child, parent, parent.account.status?.adoptions?.exports)
        : null,
    },
  };
}

export function planImport(child: AccountImport, parent: Parent, exporter: Parent): ChildPlan {
  const own = bind(child, IMPORT_ACCOUNT_ID, parent);
  const other = bind(child, IMPORT_EXPORTER_ID, exporter);
  const rules = child.spec.rules.map((rule) => ({ ...rule, account: other.id }));
  const { fault: invalid } = join(IMPORTS, [], rules);
  const unknown = own.id && other.id ? undefined : 'The rules need the IDs of both accounts.';
  const fault = invalid ? `${invalid} Correct spec.rules.` : unknown;
  return {
    labels: {
      ...(own.id && { [IMPORT_ACCOUNT_ID]: own.id }),
      ...(other.id && { [IMPORT_EXPORTER_ID]: other.id }),
    },
    status: fault ? {} : { desiredClaim: { rules, observedGeneration: child.metadata.generation } },
    conditions: {
      BoundToAccount: own.bound,
      BoundToExportAccount: other.bound,
      ValidRules: fault ? condition(false, 'NOK', fault) : OK,
      AdoptedByAccount: adoptionOf(child, parent, parent.account?.status?.adoptions?.imports),
    },
  };
}
