import { z } from 'zod';
import { flag, optional, rules, text, type Definition, type Optional } from '../schema.ts';
import { column, notBoth, strings } from './fields.ts';
import * as kinds from './kinds.ts';
import { statusWith, type Managed } from './status.ts';

const inOrganization = (fallback: string): Record<'organizationId' | 'organizationRef', Optional> => ({
  organizationId: optional(`ID of the organization. Without this and organizationRef: ${fallback}.`),
  organizationRef: optional('Name of an Organization resource, in place of organizationId.'),
});
const oneOrganization = rules(notBoth('organizationId', 'organizationRef'));

const organization = z.object({
  displayName: text.describe("The organization's name in Zitadel. A change renames it."),
  domain: optional('A domain to add to the organization. It is not made the primary one.'),
});

const project = z
  .object({
    ...inOrganization("the instance's default organization"),
    roles: strings('The exact set of role keys. If left out, roles made by hand stay.').optional(),
    assertRolesOnAuth: flag("Put the user's roles into tokens and user info."),
    checkAuthorizationOnAuth: flag(
      'Let in only users who have a role, and whose organization has the project.',
    ),
  })
  .meta(oneOrganization);

const secretKey = z.object({
  name: text.describe('Name of the Secret.'),
  namespace: text.describe('Its namespace.'),
  key: text.describe('The key that holds the value.'),
});

const loginSwitches = {
  allowRegister: flag('Let people register themselves.'),
  allowExternalIdp: flag('Let people sign in through an identity provider.'),
  hidePasswordReset: flag('Hide the link that resets a password.'),
  disableLoginWithEmail: flag('Do not accept an email address as the login name.'),
  disableLoginWithPhone: flag('Do not accept a phone number as the login name.'),
};

const identityProvider = z
  .object({
    type: z
      .enum(['google', 'github', 'saml'])
      .describe("A change replaces the provider, and ends users' links to it."),
    clientIdFromSecret: secretKey.optional().describe('The OAuth client ID. Required for google and github.'),
    clientSecretFromSecret: secretKey
      .optional()
      .describe('The OAuth client secret. Required for google and github.'),
    scopes: strings("The scopes to ask google or github for. If left out, Zitadel's defaults.").optional(),
    saml: z
      .object({
        metadataXml: optional("The provider's metadata."),
        metadataUrl: optional('Where Zitadel fetches the metadata, once, in place of metadataXml.'),
        binding: z
          .enum(['post', 'redirect', 'artifact'])
          .optional()
          .describe('How requests are sent. If left out, it stays as it is.'),
        withSignedRequest: flag('Sign authentication requests.'),
      })
      .meta(rules(notBoth('metadataXml', 'metadataUrl')))
      .optional()
      .describe('Required for saml.'),
    autoCreation: flag('Create a user at the first sign-in.'),
    autoUpdate: flag("Update the user's profile at each sign-in."),
    loginPolicy: z
      .object({
        ...loginSwitches,
        defaultRedirectUri: optional('Where people go after a sign-in that no app asked for.'),
      })
      .optional()
      .describe('Offers the provider at login, with these instance settings. A LoginPolicy wins over it.'),
  })
  .meta(
    rules({
      rule: "self.type == 'saml' || (has(self.clientIdFromSecret) && has(self.clientSecretFromSecret))",
      message: 'google and github need clientIdFromSecret and clientSecretFromSecret',
    }),
  );

const loginPolicy = z.object({
  allowUsernamePassword: flag('Let people sign in with a password. True if left out.'),
  ...loginSwitches,
  passwordlessType: optional('Passkeys: allowed or not_allowed. If left out, it stays as it is.'),
  mfaType: optional(
    'The exact second factors, separated by commas: otp, u2f, otp_email, otp_sms; or none. If left out, they stay as they are.',
  ),
  idpProviders: strings(
    'The exact set of IdentityProvider resources to offer. If left out, providers linked by hand stay.',
  ).optional(),
});

const passwordComplexityPolicy = z
  .object({
    ...inOrganization("the instance's default policy"),
    minLength: z.int().describe('The shortest password, from 1 to 72.'),
    hasUppercase: flag('Require an upper-case letter.'),
    hasLowercase: flag('Require a lower-case letter.'),
    hasNumber: flag('Require a digit.'),
    hasSymbol: flag('Require a symbol.'),
  })
  .meta(oneOrganization);

const lockoutPolicy = z
  .object({
    ...inOrganization("the instance's default policy"),
    maxPasswordAttempts: z.int().describe('Wrong passwords before the user is locked. 0 is no limit.'),
    maxOtpAttempts: z
      .int()
      .optional()
      .describe('The same for one-time codes. If left out, it stays as it is.'),
  })
  .meta(oneOrganization);

export type Organization = Managed<z.infer<typeof organization>>;
export type Project = Managed<z.infer<typeof project>>;
export type IdentityProvider = Managed<z.infer<typeof identityProvider>>;
export type LoginPolicy = Managed<z.infer<typeof loginPolicy>>;
export type PasswordComplexityPolicy = Managed<z.infer<typeof passwordComplexityPolicy>>;
export type LockoutPolicy = Managed<z.infer<typeof lockoutPolicy>>;

const OWNED = ['origin', 'added', 'pending'] as const;
const POLICY = ['orgId', 'origin', 'added', 'references'] as const;

export const instanceDefinitions: Definition[] = [
  {
    kind: kinds.ORGANIZATION,
    description: 'An organization in Zitadel.',
    spec: organization,
    status: statusWith('orgId', 'domain', ...OWNED),
    columns: [column('DisplayName', '.spec.displayName'), column('ID', '.status.orgId')],
  },
  {
    kind: kinds.PROJECT,
    description: 'A project in Zitadel, named as this resource is, and its roles.',
    spec: project,
    status: statusWith('projectId', 'orgId', 'roles', 'firstNamespace', 'references', ...OWNED),
    columns: [column('ID', '.status.projectId'), column('FirstNamespace', '.status.firstNamespace')],
  },
  {
    kind: kinds.IDENTITY_PROVIDER,
    description: 'An identity provider of the instance, named as this resource is.',
    spec: identityProvider,
    status: statusWith('idpId', 'sourceFingerprint', 'sequence', ...OWNED),
    columns: [column('Type', '.spec.type')],
  },
  {
    kind: kinds.LOGIN_POLICY,
    description: "The instance's default login policy. Of several, the oldest counts.",
    spec: loginPolicy,
    status: statusWith('idpIds', 'origin'),
  },
  {
    kind: kinds.PASSWORD_COMPLEXITY_POLICY,
    description: 'What a password must look like, in one organization or by default.',
    spec: passwordComplexityPolicy,
    status: statusWith(...POLICY),
    columns: [column('MinLength', '.spec.minLength', 'integer')],
  },
  {
    kind: kinds.LOCKOUT_POLICY,
    description: 'When a user is locked out, in one organization or by default.',
    spec: lockoutPolicy,
    status: statusWith(...POLICY),
    columns: [column('MaxPasswordAttempts', '.spec.maxPasswordAttempts', 'integer')],
  },
];
