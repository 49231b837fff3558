import { isDeepStrictEqual } from 'node:util';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { alreadyExists, failedPrecondition, found, invalidArgument, notFound } from '../errors.ts';
import { permit } from '../permissions.ts';
import type { Call, Method } from '../rpc.ts';
import {
  implementInJson,
  INSTANCE,
  Setting,
  shown,
  type Held,
  type Json,
  type JsonHandler,
} from '../setting.ts';
import type { Store } from '../store.ts';

interface Policy {
  setting: Setting;
  /** For an equal default, an equal one of an organization, a second one, an update of none, and a reset of none. */
  errors: string;
  /** Checks a request, and gives the values to keep. */
  accept?(request: Json): Json;
  /** The parts that an organization's starts with. */
  partsOf?(request: Json, call: Call): Json;
  show?(held: Held, call: Call): Json;
}

type Verb = 'getDefault' | 'updateDefault' | 'get' | 'getDefaultInOrg' | 'add' | 'update' | 'reset';

export function replace(held: Held, values: Json, errorId: string): undefined {
  if (isDeepStrictEqual(held.values, values)) throw failedPrecondition(errorId, 'No changes');
  Object.assign(held, { values, changedAt: new Date().toISOString() });
}

export function policyHandlers(policy: Policy): Record<Verb, JsonHandler> {
  const { setting, accept = (request) => request, partsOf, show = shown } = policy;
  const [sameDefault = '', same = '', exists = '', missing = '', notReset = ''] = policy.errors.split(' ');
  return {
    getDefault(_, call) {
      permit(call, 'iam.policy.read');
      return { policy: show(setting.lagging(call.store), call) };
    },
    updateDefault(request, call) {
      permit(call, 'iam.policy.write');
      return replace(setting.writable(call.store), accept(request), sameDefault);
    },
    getDefaultInOrg(_, call) {
      // Here a role in any of the organization's projects counts.
      permit(call, 'policy.read', {
        projectId: call.caller.memberships.find(({ orgId }) => orgId === call.orgId)?.aggregateId,
      });
      return { policy: show(setting.inForce(call.store), call) };
    },
    get(_, call) {
      permit(call, 'policy.read');
      const held = setting.inForce(call.store, call.orgId);
      return { policy: show(held, call), isDefault: held.owner === INSTANCE };
    },
    add(request, call) {
      permit(call, 'policy.write');
      const values = accept(request);
      if (setting.own(call.store, call.orgId)) throw alreadyExists(exists, 'Policy already exists');
      setting.put(call.store, { owner: call.orgId, values, parts: partsOf?.(request, call) ?? {} });
      return {};
    },
    update(request, call) {
      permit(call, 'policy.write');
      const values = accept(request);
      return replace(
        found(setting.own(call.store, call.orgId), notFound(missing, 'Policy not found')),
        values,
        same,
      );
    },
    reset(_, call) {
      permit(call, 'policy.delete');
      if (!setting.remove(call.store, call.orgId)) throw notFound(notReset, 'Policy not found');
      return {};
    },
  };
}

export const policyMethodsOf = (name: string, handlers: Record<Verb, JsonHandler>): Method[] => [
  ...implementInJson(AdminServiceDefinition, {
    [`get${name}`]: handlers.getDefault,
    [`update${name}`]: handlers.updateDefault,
  }),
  ...implementInJson(ManagementServiceDefinition, {
    [`get${name}`]: handlers.get,
    [`getDefault${name}`]: handlers.getDefaultInOrg,
    [`addCustom${name}`]: handlers.add,
    [`updateCustom${name}`]: handlers.update,
    [`reset${name}ToDefault`]: handlers.reset,
  }),
];

const CHARACTERS: Record<string, [RegExp, string]> = {
  hasLowercase: [/[a-z]/, 'DOMAIN-co3Xw'],
  hasUppercase: [/[A-Z]/, 'DOMAIN-VoaRj'],
  hasNumber: [/\d/, 'DOMAIN-ZBv4H'],
  hasSymbol: [/[^A-Za-z\d]/, 'DOMAIN-ZDLwA'],
};

const COMPLEXITY = new Setting('passwordComplexityPolicy', {
  minLength: 8,
  ...Object.fromEntries(Object.keys(CHARACTERS).map((rule) => [rule, true])),
});

export function requireComplexity(store: Store, orgId: string | undefined, password: string): void {
  const { values } = COMPLEXITY.inForce(store, orgId);
  if (Buffer.byteLength(password) < Number(values.minLength))
    throw invalidArgument('DOMAIN-HuJf6', 'Password is too short');
  for (const [rule, [pattern, errorId]] of Object.entries(CHARACTERS))
    if (values[rule] && !pattern.test(password))
      throw invalidArgument(errorId, `Password breaks the rule ${rule}`);
}

const PLAIN: Record<string, Policy> = {
  PasswordComplexityPolicy: {
    setting: COMPLEXITY,
    errors: 'INSTANCE-9jlsf Org-DAs21 Org-LdhbS ORG-Dgs3g ORG-ADgs2',
    accept(request) {
      const minLength = Number(request.minLength ?? 0);
      if (minLength === 0 || minLength > 72)
        throw invalidArgument('MODEL-Lsp0e', 'Given minimum length is not allowed');
      return { ...request, minLength };
    },
  },
  LockoutPolicy: {
    setting: new Setting('lockoutPolicy'),
    errors: 'INSTANCE-0psjF ORG-0JFSr ORG-0olDf ORG-ADfs1 ORG-D4zuz',
  },
  PasswordAgePolicy: {
    setting: new Setting('passwordAgePolicy'),
    errors: 'INSTANCE-180sf Org-dsgjR ORG-Lk0dS ORG-0oPew ORG-Dgs1g',
  },
  NotificationPolicy: {
    setting: new Setting('notificationPolicy', { passwordChange: true }),
    errors: 'INSTANCE-29x02n Org-ioqnxz Org-xa08n2 ORG-x029n3 ORG-x029n1s',
  },
  PrivacyPolicy: {
    setting: new Setting('privacyPolicy', { docsLink: 'https://zitadel.com/docs' }),
    errors: 'INSTANCE-9jJfs Org-4N9fs Org-0oLpd ORG-Ng8sf ORG-Ze9gs',
  },
};

const DOMAIN = new Setting('domainPolicy');
const domain = policyHandlers({
  setting: DOMAIN,
  errors: 'INSTANCE-pl9fN ORG-3M9ds ORG-1M8ds ORG-2N9sd ORG-Dvsh3',
});

/** The only rule of a domain policy that has an effect here. */
export const validatesOrgDomains = ({ store, orgId }: Call): boolean =>
  Boolean(DOMAIN.inForce(store, orgId).values.validateOrgDomains);

/** The instance's administrator names the organization in the request. */
const forOrg =
  (handler: JsonHandler): JsonHandler =>
  ({ orgId, ...request }, call) => {
    permit(call, 'iam.policy.write');
    return handler(request, { ...call, orgId: String(orgId) });
  };

export const policyMethods: Method[] = [
  ...Object.entries(PLAIN).flatMap(([name, policy]) => policyMethodsOf(name, policyHandlers(policy))),
  ...implementInJson(ManagementServiceDefinition, { getDomainPolicy: domain.get }),
  ...implementInJson(AdminServiceDefinition, {
    getDomainPolicy: domain.getDefault,
    updateDomainPolicy: domain.updateDefault,
    addCustomDomainPolicy: forOrg(domain.add),
    updateCustomDomainPolicy: forOrg(domain.update),
    resetCustomDomainPolicyToDefault: forOrg(domain.reset),
  }),
];
