import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { FeatureServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/feature/v2/feature_service.js';
import { SettingsServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/settings/v2/settings_service.js';
import * as kinds from '../../../../src/api/provider/objects/settings.ts';
import { zitadelClient } from '../../../support/zitadel.ts';
import { life, type Life } from '../life.ts';
import { Team, asAdmin, credentialsOf, zitadelEnv, type Resource } from '../world.ts';

const admin = () => zitadelClient(AdminServiceDefinition, asAdmin());
const features = () => zitadelClient(FeatureServiceDefinition, asAdmin());
const specOf = async (resource: Resource) => (await resource.object()).spec.forProvider;
const recorded = true;

test('features: deleting the resource puts back its flags, and leaves those that others have set', async () => {
  const team = await Team.with();
  const resource = await team.make(kinds.INSTANCE_FEATURES, {
    userSchema: true,
    loginV2: { baseUri: 'https://login.example.com' },
  });
  await features().setInstanceFeatures({ debugOidcParentError: true, improvedPerformance: [3] });
  expect(await features().getInstanceFeatures({})).toMatchObject({
    userSchema: { enabled: true },
    loginV2: { required: true, baseUri: 'https://login.example.com' },
  });

  await resource.edit({ oidcTokenExchange: false });
  expect((await resource.until({ reason: 'InvalidSpec' })).message).toContain(
    'always has oidcTokenExchange on',
  );

  await resource.remove();
  expect(await features().getInstanceFeatures({})).toMatchObject({
    userSchema: { enabled: false },
    loginV2: { required: true, baseUri: undefined },
    debugOidcParentError: { enabled: true },
    improvedPerformance: { executionPaths: [3] },
    loginDefaultOrg: { enabled: true },
  });
});

life(
  kinds.SECURITY_SETTINGS,
  async () => ({
    spec: {
      embeddedIframeEnabled: true,
      embeddedIframeAllowedOrigins: ['https://a.example.com'],
      enableImpersonation: true,
    },
    changes: [
      {
        embeddedIframeAllowedOrigins: ['https://a.example.com', 'https://b.example.com'],
        enableImpersonation: false,
      },
      { embeddedIframeEnabled: false, embeddedIframeAllowedOrigins: [] },
    ],
    async works(resource) {
      const spec = await specOf(resource);
      const { settings } = await zitadelClient(SettingsServiceDefinition, asAdmin()).getSecuritySettings({});
      expect(settings).toEqual({
        embeddedIframe: {
          enabled: spec.embeddedIframeEnabled,
          allowedOrigins: spec.embeddedIframeAllowedOrigins,
        },
        enableImpersonation: spec.enableImpersonation,
      });
    },
  }),
  { recorded },
);

life(
  kinds.RESTRICTIONS,
  async () => ({
    spec: { allowedLanguages: ['de', 'en'], disallowPublicOrgRegistration: true },
    changes: [{ allowedLanguages: [], disallowPublicOrgRegistration: false }],
    works: async (resource) =>
      expect(await admin().getRestrictions({})).toMatchObject(await specOf(resource)),
  }),
  { recorded },
);

life(
  kinds.SECRET_GENERATOR,
  async () => ({
    spec: { generatorType: 'password_reset_code', length: 8, expiry: '15m' },
    changes: [
      {
        ...{ length: 10, expiry: '20m', includeLowerLetters: true, includeUpperLetters: false },
        ...{ includeDigits: false, includeSymbols: true },
      },
    ],
    fixed: { generatorType: 'otp_sms' },
    async works(resource) {
      const { generatorType: _type, expiry, ...rest } = await specOf(resource);
      const { secretGenerator } = await admin().getSecretGenerator({ generatorType: 4 });
      expect(secretGenerator).toMatchObject(rest);
      expect(Number(secretGenerator!.expiry!.seconds)).toBe(60 * parseInt(expiry));
    },
  }),
  { recorded },
);

function featuresLife(read: () => Promise<any>, flags: string[]): Life {
  const all = (value: boolean) => Object.fromEntries(flags.map((name) => [name, value]));
  return {
    spec: {
      ...all(true),
      oidcTokenExchange: true,
      enableBackChannelLogout: true,
      improvedPerformance: ['IMPROVED_PERFORMANCE_PROJECT'],
    },
    changes: [
      {
        ...all(false),
        loginV2: [{ required: true, baseUri: 'https://login.example.com/v2' }],
        improvedPerformance: ['IMPROVED_PERFORMANCE_USER_GRANT', 'IMPROVED_PERFORMANCE_PROJECT'],
      },
      { loginV2: [{ baseUri: '' }] },
      { improvedPerformance: [] },
    ],
    unchanged: { oidcTokenExchange: 'It is always on.', enableBackChannelLogout: 'It is always on.' },
    async works(resource) {
      const [spec, held] = [await specOf(resource), await read()];
      for (const name of flags) expect([name, held[name].enabled]).toEqual([name, spec[name]]);
      expect(held.improvedPerformance.executionPaths).toHaveLength(spec.improvedPerformance.length);
      if (spec.loginV2)
        expect(held.loginV2).toMatchObject({ required: true, baseUri: spec.loginV2[0].baseUri || undefined });
    },
  };
}

const FLAGS = ['loginDefaultOrg', 'oidcSingleV1SessionTermination', 'permissionCheckV2', 'userSchema'];

life(
  kinds.INSTANCE_FEATURES,
  async () =>
    featuresLife(
      () => features().getInstanceFeatures({}),
      [...FLAGS, 'consoleUseV2UserApi', 'debugOidcParentError'],
    ),
  { recorded },
);

life(kinds.SYSTEM_FEATURES, async () => featuresLife(() => features().getSystemFeatures({}), FLAGS), {
  recorded,
  as: () => {
    const { ZITADEL_SYSTEM_USER: user, ZITADEL_SYSTEM_KEY_FILE: file } = zitadelEnv();
    return credentialsOf(asAdmin(), { system_api: [{ user, key: readFileSync(file!, 'utf8') }] });
  },
});
