import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { FeatureServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/feature/v2/feature_service.js';
import { SettingsServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/settings/v2/settings_service.js';
import { alreadyExists, failedPrecondition, internal, invalidArgument, type Refusal } from '../errors.ts';
import { permit } from '../permissions.ts';
import type { Call, Method } from '../rpc.ts';
import { hours, implementInJson, Setting, shown, type Json, type JsonHandler } from '../setting.ts';
import { replace } from './policies.ts';
import { requireLanguage } from './texts.ts';

// These are kept and shown, and have no effect here.
const SECURITY = new Setting('securitySettings', { embeddedIframe: {} });
const RESTRICTIONS = new Setting('restrictions');
const OIDC = new Setting('oidcSettings', {
  accessTokenLifetime: hours(12),
  idTokenLifetime: hours(12),
  refreshTokenIdleExpiration: hours(720),
  refreshTokenExpiration: hours(2160),
});
const SYSTEM_FEATURES = new Setting('systemFeatures');
const INSTANCE_FEATURES = new Setting('instanceFeatures', {
  loginDefaultOrg: true,
  loginV2: { required: true },
  consoleUseV2UserApi: true,
});

/** Every type starts alike here. */
const generator = (generatorType: unknown): Setting =>
  new Setting(String(generatorType), {
    generatorType,
    length: 6,
    expiry: hours(1),
    includeUpperLetters: true,
    includeDigits: true,
  });

function read(setting: Setting, call: Call, permission: string): Json {
  permit(call, permission);
  return shown(setting.inForce(call.store), call);
}

const adminMethods = implementInJson(AdminServiceDefinition, {
  getOIDCSettings: (_, call) => ({ settings: read(OIDC, call, 'iam.read') }),
  addOIDCSettings() {
    throw alreadyExists('INST-0aaj1o', 'OIDC Configuration already exists');
  },
  updateOIDCSettings(request, call) {
    permit(call, 'iam.write');
    if (Object.values(request).filter((lifetime) => Object.keys(lifetime as Json).length > 0).length < 4)
      throw invalidArgument('INST-10sxks', 'Errors.Invalid.Argument');
    return replace(OIDC.writable(call.store), request, 'COMMAND-0pk2nu');
  },

  getSecretGenerator: ({ generatorType }, call) => ({
    secretGenerator: read(generator(generatorType), call, 'iam.read'),
  }),
  updateSecretGenerator(request, call) {
    permit(call, 'iam.write');
    if (!request.length) throw invalidArgument('CRYPTO-FVJ2x', 'Errors.InvalidArgument');
    if (!Object.keys(request).some((name) => name.startsWith('include')))
      throw invalidArgument('CRYPTO-Ckl2s', 'Errors.InvalidArgument');
    return replace(generator(request.generatorType).writable(call.store), request, 'COMMAND-m0o3f');
  },

  getRestrictions: (_, call) => read(RESTRICTIONS, call, 'iam.restrictions.read'),
  setRestrictions({ allowedLanguages: selected, ...request }, call) {
    permit(call, 'iam.restrictions.write');
    const { list = [] } = (selected ?? {}) as { list?: string[] };
    list.forEach(requireLanguage);
    if (list.length > 0 && !list.includes('en'))
      throw failedPrecondition('COMMAND-L0m2u', 'The default language must be allowed');
    Object.assign(RESTRICTIONS.writable(call.store).values, request, selected && { allowedLanguages: list });
    return {};
  },
});

const securityMethods = implementInJson(SettingsServiceDefinition, {
  getSecuritySettings: (_, call) => ({ settings: read(SECURITY, call, 'iam.policy.read') }),
  setSecuritySettings(request, call) {
    permit(call, 'iam.policy.write');
    return replace(SECURITY.writable(call.store), { embeddedIframe: {}, ...request }, 'POLICY-EWsf3');
  },
});

function featuresOf(setting: Setting, { store }: Call, source: string): Json {
  const shownAs = (value: unknown): Json =>
    typeof value === 'boolean'
      ? { enabled: value }
      : Array.isArray(value)
        ? { executionPaths: value }
        : { ...(value as Json), baseUri: (value as Json).baseUri || undefined };
  const own = Object.entries(setting.inForce(store).values).map(([name, value]) => [
    name,
    { ...shownAs(value), source },
  ]);
  const always = { enabled: true, source: 'SOURCE_SYSTEM' };
  return { ...(Object.fromEntries(own) as Json), oidcTokenExchange: always, enableBackChannelLogout: always };
}

/** Only what the request has changes, but the list is always replaced. */
const setFeatures =
  (setting: Setting, permission: string, ifEmpty: Refusal): JsonHandler =>
  ({ oidcTokenExchange: _exchange, enableBackChannelLogout: _logout, ...request }, call) => {
    permit(call, permission);
    if (Object.keys(request).length === 0) throw ifEmpty;
    const { values } = setting.writable(call.store);
    Object.assign(values, values.improvedPerformance && { improvedPerformance: [] }, request);
    return {};
  };

const featureMethods = implementInJson(FeatureServiceDefinition, {
  getSystemFeatures: (_, call) => featuresOf(SYSTEM_FEATURES, call, 'SOURCE_SYSTEM'),
  getInstanceFeatures: ({ inheritance }, call) => ({
    ...(inheritance ? featuresOf(SYSTEM_FEATURES, call, 'SOURCE_SYSTEM') : {}),
    ...featuresOf(INSTANCE_FEATURES, call, 'SOURCE_INSTANCE'),
  }),
  setSystemFeatures: setFeatures(
    SYSTEM_FEATURES,
    'system.feature.write',
    internal('COMMAND-Oop8a', 'No changes'),
  ),
  setInstanceFeatures: setFeatures(
    INSTANCE_FEATURES,
    'iam.feature.write',
    invalidArgument('COMMAND-Vigh1', 'No changes'),
  ),
});

export const settingMethods: Method[] = [...adminMethods, ...securityMethods, ...featureMethods];
