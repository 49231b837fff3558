import { isDeepStrictEqual } from 'node:util';
import { FeatureServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/feature/v2/feature_service.js';
import { SettingsServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/settings/v2/settings_service.js';
import { Status } from 'nice-grpc';
import { stall } from '../../../api/problem.ts';
import type { Values } from '../../../api/provider/fields.ts';
import type { ManagedKind } from '../../../api/provider/managed-kind.ts';
import {
  GENERATOR_TYPES,
  INSTANCE_FEATURES,
  RESTRICTIONS,
  SECRET_GENERATOR,
  SECURITY_SETTINGS,
  SYSTEM_FEATURES,
} from '../../../api/provider/objects/settings.ts';
import { mapFields } from '../../../api/provider/values.ts';
import { hasCode } from '../errors.ts';
import type { Zitadel } from '../zitadel.ts';
import { byName, inInstance } from './by-name.ts';
import { serve, type Found, type Served } from './calls.ts';
import { fromJson, toJson } from './messages.ts';
import { admin, present } from './services.ts';
import { alwaysThere, editedSinceSetup } from './setting.ts';

const settings = byName(SettingsServiceDefinition);
const features = byName(FeatureServiceDefinition);

const securitySettings = serve(SECURITY_SETTINGS, {
  ...alwaysThere,
  get: async (zitadel) => ({
    values: fromJson(SECURITY_SETTINGS.fields, (await settings(zitadel, 'getSecuritySettings')).settings),
  }),
  async update(zitadel, wanted) {
    await settings(zitadel, 'setSecuritySettings', toJson(SECURITY_SETTINGS.fields, wanted));
  },
});

const restrictions = serve(RESTRICTIONS, {
  ...alwaysThere,
  get: async (zitadel) => ({
    values: fromJson(RESTRICTIONS.fields, await inInstance(zitadel, 'getRestrictions')),
  }),
  async update(zitadel, { disallowPublicOrgRegistration, allowedLanguages: list }) {
    await admin(zitadel).setRestrictions({
      disallowPublicOrgRegistration,
      allowedLanguages: list && { list },
    });
  },
});

const typeOf = (generatorType = ''): Values => ({
  generatorType: `SECRET_GENERATOR_TYPE_${generatorType.toUpperCase()}`,
});

const generatorOf = async (zitadel: Zitadel, type?: string): Promise<Values> =>
  present((await inInstance(zitadel, 'getSecretGenerator', typeOf(type))).secretGenerator) as Values;

const secretGenerator = serve(SECRET_GENERATOR, {
  ...alwaysThere,
  get: async (zitadel, { generatorType }) => ({
    values: {
      ...fromJson(SECRET_GENERATOR.fields, await generatorOf(zitadel, generatorType)),
      generatorType,
    },
  }),
  async update(zitadel, wanted) {
    const json = { ...toJson(SECRET_GENERATOR.fields, wanted), ...typeOf(wanted.generatorType) };
    await inInstance(zitadel, 'updateSecretGenerator', json);
  },
  list: {
    async all(zitadel) {
      const edited = await editedSinceSetup(zitadel);
      const generators = await Promise.all(GENERATOR_TYPES.map((type) => generatorOf(zitadel, type)));
      return GENERATOR_TYPES.filter((_, index) => edited(generators[index] ?? {})).map((generatorType) => ({
        generatorType,
      }));
    },
  },
});

/** Later versions of Zitadel report these as on, and take no notice of a request to change them. */
const BUILT_IN = ['oidcTokenExchange', 'enableBackChannelLogout'];

/** How they refuse a request that has only those, for the instance and for the system. */
const NOTHING_KNOWN = [
  [Status.INVALID_ARGUMENT, 'COMMAND-Vigh1'],
  [Status.INTERNAL, 'COMMAND-Oop8a'],
] as const;

function featuresOf(level: 'Instance' | 'System', { key, fields }: ManagedKind): Served {
  async function read(zitadel: Zitadel, inheritance = true): Promise<Values> {
    const reply = await features(zitadel, `get${level}Features`, { inheritance });
    const json = mapFields(fields, ({ type }, name) => {
      const feature = (reply[name] ?? {}) as Values;
      return type === 'block' ? feature : feature[type === 'set' ? 'executionPaths' : 'enabled'];
    });
    return fromJson(fields, json) as Values;
  }

  async function update(
    zitadel: Zitadel,
    wanted: Values,
    { changed, found }: { changed: string[]; found: Found },
  ): Promise<void> {
    const whole: Values = {
      ...wanted,
      loginV2: { ...(found.values.loginV2 as Values), ...(wanted.loginV2 as Values) },
    };
    const json = mapFields(fields, (_, name) => (changed.includes(name) ? whole[name] : undefined));
    // Zitadel leaves alone every flag that a request lacks, but empties this list.
    if (!json.improvedPerformance)
      json.improvedPerformance = (await read(zitadel, false)).improvedPerformance;
    // An empty list alone would be an empty request.
    else if (isDeepStrictEqual(json.improvedPerformance, [])) json.loginDefaultOrg = wanted.loginDefaultOrg;
    await features(zitadel, `set${level}Features`, json).catch((error: unknown) => {
      if (!NOTHING_KNOWN.some(([code, id]) => hasCode(error, code, id))) throw error;
    });
    const switchedOff = BUILT_IN.filter((name) => json[name] === false);
    const now = switchedOff.length > 0 ? await read(zitadel) : {};
    const stuck = switchedOff.find((name) => now[name]);
    if (stuck) throw stall('InvalidSpec', `This Zitadel always has ${stuck} on. Remove it from forProvider.`);
  }

  return [
    key,
    {
      create: alwaysThere.create,
      get: async (zitadel) => ({ values: await read(zitadel) }),
      update,
      // Having one makes a deleted resource put back the flags that it changed. It never comes to a reset.
      delete: async () => undefined,
      indispensable: async () => 'it can only reset every flag at once, also those that others have set',
      // The system's are not the instance's to export.
      list: level === 'Instance' ? alwaysThere.list : undefined,
    },
  ];
}

export const calls: Served[] = [
  securitySettings,
  restrictions,
  secretGenerator,
  featuresOf('Instance', INSTANCE_FEATURES),
  featuresOf('System', SYSTEM_FEATURES),
];
