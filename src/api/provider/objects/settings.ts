import { ADDRESS, block, choices, count, duration, flag, set, text } from '../fields.ts';
import { managedKind, type ManagedKind } from '../managed-kind.ts';

export const SECURITY_SETTINGS = managedKind('SecuritySettings.default', {
  description: 'Whether the login may be framed, and whether users may be impersonated.',
  noun: 'security settings',
  setting: true,
  externalName: 'default_security_settings',
  fields: {
    embeddedIframeEnabled: flag('Let other sites show the login in a frame.', {
      as: 'embeddedIframe.enabled',
    }),
    embeddedIframeAllowedOrigins: set('The origins of those sites.', { as: 'embeddedIframe.allowedOrigins' }),
    enableImpersonation: flag('Let members with an impersonator role get tokens of other users.'),
  },
});

export const RESTRICTIONS = managedKind('Restrictions.instance', {
  description: 'The languages of the instance, and whether anyone may register an organization.',
  noun: 'restrictions',
  setting: true,
  externalName: 'instance_restrictions',
  fields: {
    allowedLanguages: set(
      "Such as `en` and `de`, with the instance's default among them. Empty allows all.",
      {
        canonical: (tag) => tag.toLowerCase(),
      },
    ),
    disallowPublicOrgRegistration: flag('Close the page on which anyone can register an organization.', {
      check: true,
    }),
  },
});

export const GENERATOR_TYPES = [
  ...['init_code', 'verify_email_code', 'verify_phone_code', 'password_reset_code'],
  ...['passwordless_init_code', 'app_secret', 'otp_sms', 'otp_email'],
];

export const SECRET_GENERATOR = managedKind('SecretGenerator.instance', {
  description: 'How Zitadel makes one type of code or secret.',
  noun: 'secret generator',
  nameField: 'generatorType',
  setting: true,
  externalName: '{generatorType}',
  fields: {
    generatorType: { ...text('What it makes.', { ...ADDRESS, filledIn: true }), choices: GENERATOR_TYPES },
    length: count('How many characters.'),
    expiry: duration('How long a code is valid.'),
    includeLowerLetters: flag('Use small letters.'),
    includeUpperLetters: flag('Use capitals.'),
    includeDigits: flag('Use digits.'),
    includeSymbols: flag('Use symbols.'),
  },
});

const loginV2 = {
  required: flag('Send every app to it, whatever the app says.'),
  baseUri: text("Its address, if that is not /ui/v2/login on the instance's domain."),
};

const FEATURES = {
  loginDefaultOrg: flag("Where a login names no organization, use the default organization's settings."),
  loginV2: block('The separate login (v2).', loginV2, {
    loose: true,
    preset: { required: false, baseUri: '' },
  }),
  oidcTokenExchange: flag('Allow token exchange. Zitadel 4.16 always does.', { preset: true }),
  enableBackChannelLogout: flag('Tell apps of a logout. Zitadel 4.16 always does.', { preset: true }),
  oidcSingleV1SessionTermination: flag('End only the one session at a logout from the built-in login (v1).'),
  permissionCheckV2: flag('Check permissions in the database query, which makes long lists faster.'),
  userSchema: flag('Serve the API for user schemas.'),
  improvedPerformance: choices(
    'Where to use faster code.',
    ['PROJECT_GRANT', 'PROJECT', 'USER_GRANT', 'ORG_DOMAIN_VERIFIED'].map(
      (path) => `IMPROVED_PERFORMANCE_${path}`,
    ),
  ),
};

export const INSTANCE_FEATURES = managedKind('Features.instance', {
  description:
    'The feature flags of the instance. Deleting it puts back those that it changed, and no others.',
  noun: 'instance features',
  setting: true,
  externalName: 'instance',
  fields: {
    ...FEATURES,
    loginDefaultOrg: { ...FEATURES.loginDefaultOrg, preset: true },
    loginV2: { ...FEATURES.loginV2, preset: { required: true, baseUri: '' } },
    consoleUseV2UserApi: flag('Have the console create users through the second API.', { preset: true }),
    debugOidcParentError: flag('Tell OIDC clients the inner cause of an error, which may reveal internals.'),
  },
});

export const SYSTEM_FEATURES = managedKind('Features.system', {
  description: 'The feature flags of every instance that does not set its own. It needs a system API user.',
  noun: 'system features',
  setting: true,
  externalName: 'system',
  fields: FEATURES,
});

export const kinds: ManagedKind[] = [
  SECURITY_SETTINGS,
  RESTRICTIONS,
  SECRET_GENERATOR,
  INSTANCE_FEATURES,
  SYSTEM_FEATURES,
];
