import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { alreadyExists, change, found, invalidArgument, notFound } from '../errors.ts';
import { detailsOf } from '../paging.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { table, type Table } from '../store.ts';

type Values = Record<string, number | boolean>;
type Row = { owner: string; values: Values };

function valuesOf(request: object): Values {
  const entries = Object.entries(request).map(([field, value]) => [
    field,
    typeof value === 'boolean' ? value : Number(value),
  ]);
  const values = Object.fromEntries(entries) as Values;
  if (values.minLength === 0 || Number(values.minLength) > 72)
    throw invalidArgument('MODEL-Lsp0e', 'Given minimum length is not allowed');
  return values;
}

/** A policy that the instance has once and an organization may override. Every update replaces all of it. */
class Policy {
  private readonly rows: Table<Row>;

  constructor(
    name: string,
    private readonly initial: Values,
    private readonly errors: Record<'sameDefault' | 'sameCustom' | 'exists' | 'missing' | 'notReset', string>,
  ) {
    this.rows = table(name);
  }

  getDefault = (_: object, call: Call): { policy: object } => {
    permit(call, 'iam.policy.read');
    const row = call.store.lagging(this.rows).find(({ owner }) => owner === call.instance.id);
    return { policy: { ...(row?.values ?? this.initial), isDefault: true } };
  };

  getDefaultInOrg = (_: object, call: Call): { policy: object } => {
    // Here a role in any of the organization's projects counts.
    permit(call, 'policy.read', {
      projectId: call.caller.memberships.find(({ orgId }) => orgId === call.orgId)?.aggregateId,
    });
    const { values = this.initial } = this.rowOf(call, call.instance.id) ?? {};
    return { policy: { ...values, isDefault: true, details: detailsOf(call.instance.id) } };
  };

  get = (_: object, call: Call): { policy: object; isDefault: boolean } => {
    permit(call, 'policy.read');
    const own = this.rowOf(call, call.orgId);
    const { values = this.initial } = own ?? this.rowOf(call, call.instance.id) ?? {};
    return { policy: { ...values, isDefault: !own }, isDefault: !own };
  };

  updateDefault = (request: object, call: Call): object => {
    permit(call, 'iam.policy.write');
    const row =
      this.rowOf(call, call.instance.id) ?? this.insert(call, call.instance.id, { ...this.initial });
    change(row.values, valuesOf(request), this.errors.sameDefault);
    return {};
  };

  add = (request: object, call: Call): object => {
    permit(call, 'policy.write');
    if (this.rowOf(call, call.orgId)) throw alreadyExists(this.errors.exists, 'Policy already exists');
    this.insert(call, call.orgId, valuesOf(request));
    return {};
  };

  update = (request: object, call: Call): object => {
    permit(call, 'policy.write');
    const { values } = found(this.rowOf(call, call.orgId), notFound(this.errors.missing, 'Policy not found'));
    change(values, valuesOf(request), this.errors.sameCustom);
    return {};
  };

  reset = (_: object, call: Call): object => {
    permit(call, 'policy.delete');
    if (!call.store.remove(this.rows, ({ owner }) => owner === call.orgId))
      throw notFound(this.errors.notReset, 'Policy not found');
    return {};
  };

  private rowOf({ store }: Call, id: string): Row | undefined {
    return store.caughtUp(this.rows).find(({ owner }) => owner === id);
  }

  private insert({ store }: Call, owner: string, values: Values): Row {
    const row = { owner, values };
    store.rows(this.rows).push(row);
    return row;
  }
}

const complexity = new Policy(
  'complexityPolicies',
  { minLength: 8, hasUppercase: true, hasLowercase: true, hasNumber: true, hasSymbol: true },
  {
    sameDefault: 'INSTANCE-9jlsf',
    sameCustom: 'Org-DAs21',
    exists: 'Org-LdhbS',
    missing: 'ORG-Dgs3g',
    notReset: 'ORG-ADgs2',
  },
);
const lockout = new Policy(
  'lockoutPolicies',
  { maxPasswordAttempts: 0, maxOtpAttempts: 0 },
  {
    sameDefault: 'INSTANCE-0psjF',
    sameCustom: 'ORG-0JFSr',
    exists: 'ORG-0olDf',
    missing: 'ORG-ADfs1',
    notReset: 'ORG-D4zuz',
  },
);

export const passwordPolicyMethods: Method[] = [
  ...implement(AdminServiceDefinition, {
    getPasswordComplexityPolicy: complexity.getDefault,
    updatePasswordComplexityPolicy: complexity.updateDefault,
    getLockoutPolicy: lockout.getDefault,
    updateLockoutPolicy: lockout.updateDefault,
  }),
  ...implement(ManagementServiceDefinition, {
    getPasswordComplexityPolicy: complexity.get,
    getDefaultPasswordComplexityPolicy: complexity.getDefaultInOrg,
    addCustomPasswordComplexityPolicy: complexity.add,
    updateCustomPasswordComplexityPolicy: complexity.update,
    resetPasswordComplexityPolicyToDefault: complexity.reset,
    getLockoutPolicy: lockout.get,
    addCustomLockoutPolicy: lockout.add,
    updateCustomLockoutPolicy: lockout.update,
    resetLockoutPolicyToDefault: lockout.reset,
  }),
];
