import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { alreadyExists, failedPrecondition, found, invalidArgument, notFound } from '../errors.ts';
import { search } from '../paging.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import {
  hours,
  implementInJson,
  Setting,
  shown,
  type Held,
  type Json,
  type JsonHandler,
} from '../setting.ts';
import { policyHandlers, policyMethodsOf } from './policies.ts';
import { ORG_PROVIDERS, PROVIDERS } from './providers.ts';

const LOGIN = new Setting(
  'loginPolicy',
  {
    allowUsernamePassword: true,
    allowRegister: true,
    allowExternalIdp: true,
    passwordlessType: 'PASSWORDLESS_TYPE_ALLOWED',
    allowDomainDiscovery: true,
    passwordCheckLifetime: hours(240),
    externalLoginCheckLifetime: hours(240),
    mfaInitSkipLifetime: hours(720),
    secondFactorCheckLifetime: hours(18),
    multiFactorCheckLifetime: hours(12),
  },
  {
    secondFactors: ['SECOND_FACTOR_TYPE_OTP', 'SECOND_FACTOR_TYPE_U2F'],
    multiFactors: ['MULTI_FACTOR_TYPE_U2F_WITH_VERIFICATION'],
    idps: [],
  },
);

const NO_LIFETIMES = Object.fromEntries(
  ['passwordCheck', 'externalLoginCheck', 'mfaInitSkip', 'secondFactorCheck', 'multiFactorCheck'].map(
    (name) => [`${name}Lifetime`, {}],
  ),
);

/** A provider's links go with it. */
const linksOf = ({ parts }: Held, { store }: Call): { idpId: string; idpName: string }[] =>
  [...store.lagging(PROVIDERS), ...store.lagging(ORG_PROVIDERS)]
    .filter(({ id }) => (parts.idps as string[]).includes(id))
    .map(({ id, name }) => ({ idpId: id, idpName: name }));

function providerIn({ idpId, ownerType }: Json, { store, orgId }: Call, errorId: string): string {
  const own = store.rows(ORG_PROVIDERS).filter((provider) => provider.orgId === orgId);
  const provider = (ownerType === 'IDP_OWNER_TYPE_ORG' ? own : store.rows(PROVIDERS)).find(
    ({ id }) => id === idpId,
  );
  return found(provider, failedPrecondition(errorId, "Identity Provider Configuration doesn't exist")).id;
}

const handlers = policyHandlers({
  setting: LOGIN,
  errors: 'INSTANCE-5M9vdd Org-5M9vdd Org-Dgfb2 Org-M0sif Org-GHB37',
  accept({ secondFactors: _second, multiFactors: _multi, idps: _idps, ...values }) {
    if (values.defaultRedirectUri && !URL.canParse(String(values.defaultRedirectUri)))
      throw invalidArgument('Org-WSfdq', 'Default Redirect URI is invalid');
    return { ...NO_LIFETIMES, ...values };
  },
  partsOf: ({ secondFactors = [], multiFactors = [], idps = [] }, call) => ({
    secondFactors,
    multiFactors,
    idps: (idps as Json[]).map((link) => providerIn(link, call, 'Org-FEd32')),
  }),
  show: (held, call) => ({ ...shown(held, call), idps: linksOf(held, call) }),
});

/** Each set's part, and the ends of its error IDs for an item that is there already and for one that is not. */
const SETS = {
  IDP: ['idps', '2B0ps', '39fjs'],
  SecondFactor: ['secondFactors', '2B0ps', '3M9od'],
  MultiFactor: ['multiFactors', '3M9od', '3M9df'],
} as const;

function setHandlers(
  prefix: string,
  noProvider: string,
  writable: (call: Call) => Held,
): Record<string, JsonHandler> {
  const entries = Object.entries(SETS).flatMap(([name, [part, exists, missing]]) => {
    const add: JsonHandler = (request, call) => {
      const items = writable(call).parts[part] as unknown[];
      const item = part === 'idps' ? providerIn(request, call, noProvider) : request.type;
      if (items.includes(item)) throw alreadyExists(`${prefix}-${exists}`, 'Already exists');
      items.push(item);
      return {};
    };
    const remove: JsonHandler = ({ idpId, type }, call) => {
      const items = writable(call).parts[part] as unknown[];
      if (!items.includes(idpId ?? type)) throw notFound(`${prefix}-${missing}`, 'Not existing');
      items.splice(items.indexOf(idpId ?? type), 1);
      return {};
    };
    return [
      [`add${name}ToLoginPolicy`, add],
      [`remove${name}FromLoginPolicy`, remove],
    ] as const;
  });
  return Object.fromEntries(entries);
}

export const loginMethods: Method[] = [
  ...policyMethodsOf('LoginPolicy', handlers),
  ...implementInJson(
    AdminServiceDefinition,
    setHandlers('INSTANCE', 'INSTANCE-m8fsd', (call) => {
      permit(call, 'iam.policy.write');
      return LOGIN.writable(call.store);
    }),
  ),
  ...implementInJson(
    ManagementServiceDefinition,
    setHandlers('Org', 'Org-3N9fs', (call) => {
      permit(call, 'policy.write');
      return found(LOGIN.own(call.store, call.orgId), notFound('Org-Ffgw2', 'Login Policy not found'));
    }),
  ),
  ...implement(AdminServiceDefinition, {
    listLoginPolicyIDPs({ query }, call) {
      permit(call, 'iam.policy.read');
      return search(linksOf(LOGIN.lagging(call.store), call), query);
    },
  }),
];
