// Each policy is the instance's, as the default, and can be replaced in an organization.
import {
  choice,
  choices,
  count,
  duration,
  flag,
  ids,
  orgId,
  set,
  text,
  type Field,
  type Fields,
} from '../fields.ts';
import { managedKind, type ManagedKind } from '../managed-kind.ts';
import { BRANDING, BRANDING_URLS } from './branding.ts';
import { IDENTITY_PROVIDERS, INSTANCE_IDENTITY_PROVIDERS } from './identity-providers.ts';

interface Policy {
  /** The kind of an organization's. */
  key: string;
  noun: string;
  about: string;
  fields: Fields;
  /** Those that are different for an organization. */
  inOrganization?: Fields;
  reports?: Fields;
}

const ON = { preset: true };
const lasts = (what: string, hours: number): Field<string> =>
  duration(`How long ${what}.`, { preset: `${hours}h0m0s` });
const offered = set('The identity providers that the login offers.');

const LOGIN = {
  userLogin: flag('Allow a username with a password.', { ...ON, as: 'allowUsernamePassword' }),
  allowRegister: flag('Let people register themselves.', ON),
  allowExternalIdp: flag('Allow the identity providers in idps.', ON),
  idps: ids(offered, INSTANCE_IDENTITY_PROVIDERS),
  forceMfa: flag('Demand a second factor of everyone.', { check: true }),
  forceMfaLocalOnly: flag('Demand a second factor, except after an identity provider.', { check: true }),
  secondFactors: choices(
    'What people may use after a password. OTP is an authenticator app, U2F a security key.',
    ['OTP', 'U2F', 'OTP_EMAIL', 'OTP_SMS'].map((type) => `SECOND_FACTOR_TYPE_${type}`),
    { preset: ['SECOND_FACTOR_TYPE_OTP', 'SECOND_FACTOR_TYPE_U2F'] },
  ),
  multiFactors: choices('What counts as both factors at once.', ['MULTI_FACTOR_TYPE_U2F_WITH_VERIFICATION'], {
    preset: ['MULTI_FACTOR_TYPE_U2F_WITH_VERIFICATION'],
  }),
  passwordlessType: choice(
    'Whether passkeys are allowed.',
    ['PASSWORDLESS_TYPE_NOT_ALLOWED', 'PASSWORDLESS_TYPE_ALLOWED'],
    { preset: 'PASSWORDLESS_TYPE_ALLOWED' },
  ),
  hidePasswordReset: flag('Offer no link for a forgotten password.', { loose: true }),
  ignoreUnknownUsernames: flag('Ask for a password even if the user is unknown, which hides who exists.'),
  allowDomainDiscovery: flag("Send an unknown user to the organization that has their name's domain.", ON),
  disableLoginWithEmail: flag('Take no mail address in place of the login name.'),
  disableLoginWithPhone: flag('Take no phone number in place of the login name.'),
  defaultRedirectUri: text('Where people go after a login that no app asked for.'),
  passwordCheckLifetime: lasts('a password counts before it is asked for again', 240),
  externalLoginCheckLifetime: lasts('a login through an identity provider counts', 240),
  secondFactorCheckLifetime: lasts('a second factor counts', 18),
  multiFactorCheckLifetime: lasts('a passkey counts', 12),
  mfaInitSkipLifetime: lasts('someone who declined to set up a second factor is not asked again', 720),
};

/** By Zitadel's name for each, which is also the kind of the instance's. */
const TABLE = {
  LoginPolicy: {
    key: 'Policy.login',
    noun: 'login policy',
    about: 'How people may log in',
    fields: LOGIN,
    inOrganization: {
      idps: { ...ids(offered, IDENTITY_PROVIDERS), alias: { name: 'idpGoogle', to: 'IdpGoogle.org' } },
    },
  },
  LabelPolicy: {
    key: 'Policy.label',
    noun: 'label policy',
    about: 'The colours, logos and font of the login and of mail',
    fields: BRANDING,
    reports: BRANDING_URLS,
  },
  DomainPolicy: {
    key: 'Policy.domain',
    noun: 'domain policy',
    about: 'How domains bear on login names and mail',
    fields: {
      userLoginMustBeDomain: flag(
        "End login names in the organization's domain. A change renames its users.",
      ),
      validateOrgDomains: flag('Demand proof that an organization owns a domain.', { check: true }),
      smtpSenderAddressMatchesInstanceDomain: flag("Demand a sender's address in a domain of the instance."),
    },
  },
  LockoutPolicy: {
    key: 'Policy.lockout',
    noun: 'lockout policy',
    about: 'When failed logins lock a user',
    fields: {
      maxPasswordAttempts: count('Wrong passwords in a row that lock a user. 0 is never.', { loose: true }),
      maxOtpAttempts: count('Wrong one-time codes in a row that lock a user. 0 is never.'),
    },
  },
  NotificationPolicy: {
    key: 'Policy.notification',
    noun: 'notification policy',
    about: 'What people are told by mail',
    fields: { passwordChange: flag('Tell them when their password has changed.', ON) },
  },
  PasswordAgePolicy: {
    key: 'AgePolicy.password',
    noun: 'password age policy',
    about: 'When passwords expire',
    fields: {
      maxAgeDays: count('Days until a password must be changed. 0 is never.'),
      expireWarnDays: count('Days of warning before that.'),
    },
  },
  PasswordComplexityPolicy: {
    key: 'ComplexityPolicy.password',
    noun: 'password complexity policy',
    about: 'What a new password must have',
    fields: {
      minLength: count('Its least length, from 1 to 72.', { preset: 8, loose: true }),
      hasLowercase: flag('Demand a small letter.', ON),
      hasUppercase: flag('Demand a capital.', ON),
      hasNumber: flag('Demand a digit.', ON),
      hasSymbol: flag('Demand a symbol.', ON),
    },
  },
  PrivacyPolicy: {
    key: 'Policy.privacy',
    noun: 'privacy policy',
    about: 'The links that the login and the console show',
    fields: {
      tosLink: text('The terms of service, which people accept when they register.'),
      privacyLink: text('The privacy notice, which they accept too.'),
      helpLink: text('Where to find help.'),
      supportEmail: text('The mail address of your support.'),
      docsLink: text("The console's link to documentation.", { preset: 'https://zitadel.com/docs' }),
      customLink: text('One more link in the console.'),
      customLinkText: text('What that link says.'),
    },
  },
} satisfies Record<string, Policy>;

export type PolicyName = keyof typeof TABLE;

export interface PolicyKinds {
  name: PolicyName;
  ofInstance: ManagedKind;
  ofOrganization: ManagedKind;
}

export const POLICIES = Object.entries<Policy>(TABLE).map(
  ([name, { key, noun, about, fields, inOrganization, reports }]): PolicyKinds => ({
    name: name as PolicyName,
    ofInstance: managedKind(`${name}.default`, {
      description: `${about}, in every organization that has no ${noun} of its own.`,
      noun: `default ${noun}`,
      setting: true,
      externalName: '{instanceId}',
      fields,
      reports,
    }),
    ofOrganization: managedKind<Fields, Fields>(key, {
      description: `${about}, in one organization. It starts as a copy of the default, which applies again once it is deleted.`,
      noun,
      setting: true,
      externalName: '{orgId}',
      fields: { orgId, ...fields, ...inOrganization },
      reports,
    }),
  }),
);

export const OIDC_SETTINGS = managedKind('OidcSettings.default', {
  description: "How long the instance's tokens last.",
  noun: 'token lifetimes',
  setting: true,
  externalName: '{instanceId}',
  fields: {
    accessTokenLifetime: lasts('an access token lasts', 12),
    idTokenLifetime: lasts('an ID token lasts', 12),
    refreshTokenExpiration: lasts('a refresh token lasts at most', 2160),
    refreshTokenIdleExpiration: lasts('a refresh token lasts unused', 720),
  },
});

export const kinds: ManagedKind[] = [
  ...POLICIES.flatMap(({ ofInstance, ofOrganization }) => [ofInstance, ofOrganization]),
  OIDC_SETTINGS,
];
