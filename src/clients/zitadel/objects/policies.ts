import { fieldsWhere, type Values } from '../../../api/provider/fields.ts';
import type { ManagedKind } from '../../../api/provider/managed-kind.ts';
import { OIDC_SETTINGS, POLICIES, type PolicyName } from '../../../api/provider/objects/policies.ts';
import { mapFields } from '../../../api/provider/values.ts';
import { unlessGone } from '../errors.ts';
import { inInstance } from './by-name.ts';
import { serve, type Calls, type Served } from './calls.ts';
import { labelCalls } from './label-policy.ts';
import { loginCalls } from './login-policy.ts';
import { fromJson, toJson } from './messages.ts';
import { addPolicy, getPolicy, resetPolicy, updatePolicy } from './policy.ts';
import { present, unlessGoneFrom } from './services.ts';
import { alwaysThere, requireOrganization, resetting, type Setting } from './setting.ts';

function policyCalls(name: PolicyName, { fields, reports }: ManagedKind): Calls<Setting> {
  const settings = fieldsWhere(fields, ({ unread }) => !unread);
  const jsonOf = (values: Values): Values => toJson(settings, values);
  const valuesOf = (json: Values): Values => fromJson({ ...settings, ...reports }, json) as Values;

  const ofInstance: Calls<Setting> = {
    ...alwaysThere,
    get: async (zitadel) => ({ values: valuesOf(await getPolicy(zitadel, name)) }),
    update: (zitadel, wanted) => updatePolicy(zitadel, name, jsonOf(wanted), wanted.orgId),
  };
  const ofOrganization: Calls<Setting> = {
    ...ofInstance,
    async get(zitadel, at) {
      const policy = await unlessGoneFrom(zitadel, at, getPolicy(zitadel, name, present(at.orgId)));
      return !policy || policy.isDefault ? undefined : { values: { ...valuesOf(policy), orgId: at.orgId } };
    },
    check: async (zitadel, wanted, found) => (found ? undefined : requireOrganization(zitadel, wanted)),
    async create(zitadel, wanted) {
      const inForce = await getPolicy(zitadel, name, wanted.orgId);
      await addPolicy(zitadel, name, { ...inForce, ...jsonOf(wanted) }, wanted.orgId);
    },
    delete: (zitadel, { orgId }) => resetPolicy(zitadel, name, orgId),
    list: { in: 'orgId', all: async (_, { orgId }) => [{ orgId }] },
  };

  const plain = 'orgId' in fields ? ofOrganization : ofInstance;
  if (name === 'LoginPolicy') return loginCalls(plain, jsonOf);
  return name === 'LabelPolicy' ? labelCalls(plain, valuesOf) : plain;
}

const oidcSettings = serve(OIDC_SETTINGS, {
  ...alwaysThere,
  // An instance that was set up without them has none.
  async get(zitadel) {
    const reply = await unlessGone(inInstance(zitadel, 'getOIDCSettings'));
    return reply && { values: fromJson(OIDC_SETTINGS.fields, present(reply.settings)) };
  },
  async create(zitadel, wanted) {
    const presets = mapFields(OIDC_SETTINGS.fields, ({ preset }) => preset);
    await inInstance(zitadel, 'addOIDCSettings', toJson(OIDC_SETTINGS.fields, { ...presets, ...wanted }));
  },
  async update(zitadel, wanted) {
    await inInstance(zitadel, 'updateOIDCSettings', toJson(OIDC_SETTINGS.fields, wanted));
  },
});

export const calls: Served[] = [
  ...POLICIES.flatMap(({ name, ofInstance, ofOrganization }) =>
    [ofInstance, ofOrganization].map((kind): Served => [kind.key, resetting(policyCalls(name, kind))]),
  ),
  oidcSettings,
];
