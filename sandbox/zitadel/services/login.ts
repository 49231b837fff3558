import {
  AdminServiceDefinition,
  UpdateLoginPolicyRequest,
} from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { alreadyExists, change, failedPrecondition, notFound } from '../errors.ts';
import { search } from '../paging.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { table } from '../store.ts';
import { PROVIDERS } from './providers.ts';

interface Login {
  /** An update request, as JSON. */
  settings: unknown;
  secondFactors: number[];
  idpIds: string[];
}

/** Empty until the policy is first changed. */
const LOGIN = table<Login>('loginPolicy');

const hours = (count: number): { seconds: number } => ({ seconds: count * 3600 });
const initial = (): Login => ({
  settings: UpdateLoginPolicyRequest.toJSON(
    UpdateLoginPolicyRequest.fromPartial({
      allowUsernamePassword: true,
      allowRegister: true,
      allowExternalIdp: true,
      passwordlessType: 1,
      allowDomainDiscovery: true,
      passwordCheckLifetime: hours(240),
      externalLoginCheckLifetime: hours(240),
      mfaInitSkipLifetime: hours(720),
      secondFactorCheckLifetime: hours(18),
      multiFactorCheckLifetime: hours(12),
    }),
  ),
  secondFactors: [1, 2],
  idpIds: [],
});

function read(call: Call): Login {
  permit(call, 'iam.policy.read');
  return call.store.lagging(LOGIN)[0] ?? initial();
}

function writable(call: Call): Login {
  permit(call, 'iam.policy.write');
  return (call.store.rows(LOGIN)[0] ??= initial());
}

function add<T>(items: T[], item: T): object {
  if (items.includes(item)) throw alreadyExists('INSTANCE-2B0ps', 'Already exists');
  items.push(item);
  return {};
}

function remove<T>(items: T[], item: T, errorId: string): object {
  if (!items.includes(item)) throw notFound(errorId, 'Not existing');
  items.splice(items.indexOf(item), 1);
  return {};
}

export const loginMethods: Method[] = implement(AdminServiceDefinition, {
  getLoginPolicy(_, call) {
    const { settings, secondFactors } = read(call);
    return { policy: { ...UpdateLoginPolicyRequest.fromJSON(settings), secondFactors, isDefault: true } };
  },

  updateLoginPolicy(request, call) {
    change(writable(call), { settings: UpdateLoginPolicyRequest.toJSON(request) }, 'INSTANCE-5M9vdd');
    return {};
  },

  listLoginPolicyIDPs({ query }, call) {
    const live = call.store.lagging(PROVIDERS).filter(({ id }) => read(call).idpIds.includes(id));
    return search(
      live.map(({ id, name }) => ({ idpId: id, idpName: name })),
      query,
    );
  },

  addIDPToLoginPolicy({ idpId }, call) {
    if (!call.store.rows(PROVIDERS).some(({ id }) => id === idpId))
      throw failedPrecondition('INSTANCE-m8fsd', "Identity Provider Configuration doesn't exist");
    return add(writable(call).idpIds, idpId);
  },
  removeIDPFromLoginPolicy: ({ idpId }, call) => remove(writable(call).idpIds, idpId, 'INSTANCE-39fjs'),
  addSecondFactorToLoginPolicy: ({ type }, call) => add(writable(call).secondFactors, type),
  removeSecondFactorFromLoginPolicy: ({ type }, call) =>
    remove(writable(call).secondFactors, type, 'INSTANCE-3M9od'),
});
