import {
  choice,
  duration,
  flag,
  list,
  orgId,
  secret,
  set,
  text,
  type Field,
  type Fields,
} from '../fields.ts';
import { managedKind, type ManagedKind } from '../managed-kind.ts';

const REQUIRED = { required: true };
const noun = 'identity provider';
const trimmed = (value: string): string => value.trim();

/** The same fields, for messages that have them under one name. */
const within = (parent: string, fields: Fields): Fields =>
  Object.fromEntries(
    Object.entries(fields).map(([key, field]) => [key, { ...field, as: `${parent}.${key}` }]),
  );

const options = within('providerOptions', {
  isLinkingAllowed: flag('Let people link it to an account that they have.'),
  isCreationAllowed: flag('Let people make an account with it.'),
  isAutoCreation: flag('Make an account at the first login, without asking.'),
  isAutoUpdate: flag("Update the account from the provider's data at each login."),
  autoLinking: choice('Offer to link an account that has the same user name or mail address.', [
    'AUTO_LINKING_OPTION_UNSPECIFIED',
    'AUTO_LINKING_OPTION_USERNAME',
    'AUTO_LINKING_OPTION_EMAIL',
  ]),
});

const name = text('What the login page calls it.', { ...REQUIRED, canonical: trimmed });
const brandName = { ...name, required: false, description: `${name.description} By default, the brand.` };
const clientId = text("Zitadel's client ID at the provider.", REQUIRED);
const scopes = set('The scopes to ask for.', { staysFilled: true });
const client = { clientId, clientSecret: secret("That client's secret.", REQUIRED), scopes };
const issuer = text("The provider's issuer URL.", REQUIRED);
const usePkce = flag('Protect the code with PKCE.', { check: true });
const endpoints = {
  authorizationEndpoint: text('The URL at which people log in.', REQUIRED),
  tokenEndpoint: text('The URL that exchanges a code for a token.', REQUIRED),
  userEndpoint: text('The URL that describes the user.', REQUIRED),
};

const attribute = (holds: string): Field => text(`The attribute that holds ${holds}.`);

const ldap = {
  name,
  servers: list('URLs such as `ldaps://ldap.example.com:636`, tried in this order.', REQUIRED),
  startTls: flag('Use STARTTLS on an `ldap://` connection.', { check: true }),
  rootCa: text("The authority of the servers' certificates, in PEM.", { staysFilled: true }),
  timeout: duration('How long to wait for a server.'),
  baseDn: text('Where the search for users starts.', REQUIRED),
  bindDn: text('The account that searches.', REQUIRED),
  bindPassword: secret("That account's password.", REQUIRED),
  userBase: text('The attribute by which a user binds, usually `dn`.', REQUIRED),
  userObjectClasses: set('The object classes that a user must have.', REQUIRED),
  userFilters: set('The attributes that a login name is compared with.', REQUIRED),
  ...within('attributes', {
    idAttribute: attribute("the user's ID"),
    firstNameAttribute: attribute('the first name'),
    lastNameAttribute: attribute('the last name'),
    displayNameAttribute: attribute('the display name'),
    nickNameAttribute: attribute('the nickname'),
    preferredUsernameAttribute: attribute('the user name'),
    emailAttribute: attribute('the mail address'),
    emailVerifiedAttribute: attribute('whether the mail address is verified'),
    phoneAttribute: attribute('the phone number'),
    phoneVerifiedAttribute: attribute('whether the phone number is verified'),
    preferredLanguageAttribute: attribute('the language'),
    avatarUrlAttribute: attribute("the picture's URL"),
    profileAttribute: attribute("the profile's URL"),
  }),
};

const prefixed = (prefix: string, words: string): string[] => words.split(' ').map((word) => prefix + word);

const saml = {
  name,
  metadataXml: text("The provider's metadata. Give this or metadataUrl.", { filledIn: true }),
  metadataUrl: text('Where Zitadel fetches the metadata: at creation, and when this changes.', {
    unread: true,
    filledIn: true,
  }),
  binding: choice('How requests travel.', prefixed('SAML_BINDING_', 'UNSPECIFIED POST REDIRECT ARTIFACT')),
  withSignedRequest: flag('Sign the requests.', { check: true }),
  signatureAlgorithm: choice(
    'How requests are signed.',
    prefixed('SAML_SIGNATURE_', 'UNSPECIFIED RSA_SHA1 RSA_SHA256 RSA_SHA512'),
  ),
  nameIdFormat: choice(
    'The kind of name ID to ask for.',
    prefixed('SAML_NAME_ID_FORMAT_', 'UNSPECIFIED EMAIL_ADDRESS PERSISTENT TRANSIENT'),
    { preset: 'SAML_NAME_ID_FORMAT_PERSISTENT' },
  ),
  transientMappingAttributeName: attribute("the user's ID, where the name ID is transient"),
  federatedLogoutEnabled: flag('Log people out at the provider too.'),
};

const azure = {
  name,
  ...client,
  emailVerified: flag('Take its mail addresses as verified.'),
  ...within('tenant', {
    tenantId: text('Let in only this tenant. Set it to "" to use tenantType again.'),
    tenantType: choice(
      'Which accounts to let in, where there is no tenantId.',
      prefixed('AZURE_AD_TENANT_TYPE_', 'COMMON ORGANISATIONS CONSUMERS'),
    ),
  }),
};

const apple = {
  name: brandName,
  clientId: text('The Services ID.', REQUIRED),
  teamId: text("The developer team's ID, of 10 characters.", REQUIRED),
  keyId: text("The private key's ID, of 10 characters.", REQUIRED),
  privateKey: secret('The private key from Apple, in PEM.', REQUIRED),
  scopes,
};

const idAttribute = text("The field of userEndpoint's reply that holds the user's ID.", REQUIRED);
const isIdTokenMapping = flag('Read the user from the ID token, and not from userinfo.');

const TYPES = {
  Apple: ['Apple', apple],
  AzureAd: ['Microsoft Entra ID', azure],
  Github: ['GitHub', { name: brandName, ...client }],
  GithubEs: ['a GitHub Enterprise Server', { name, ...client, ...endpoints }],
  Gitlab: ['GitLab', { name: brandName, ...client }],
  GitlabSelfHosted: ['a GitLab of your own', { name, issuer, ...client }],
  Google: ['Google', { name: brandName, ...client }],
  Ldap: ['an LDAP directory', ldap],
  Oauth: ['an OAuth 2.0 provider', { name, ...client, ...endpoints, idAttribute, usePkce }],
  Oidc: ['an OpenID Connect provider', { name, issuer, ...client, isIdTokenMapping, usePkce }],
  SAML: ['a SAML provider', saml],
} satisfies Record<string, [through: string, fields: Fields]>;

export type ProviderName = keyof typeof TYPES;

const OFFERED = 'The login page offers it once a login policy has it in `idps`.';

/** Each type, as the instance's kind and as an organization's. */
export const PROVIDERS = Object.entries(TYPES).map(([type, [through, fields]]) => ({
  type: type as ProviderName,
  ofInstance: managedKind<Fields>(`${type}.idp`, {
    description: `Login through ${through}, for any organization. ${OFFERED}`,
    noun,
    fields: { ...fields, ...options },
  }),
  ofOrganization: managedKind<Fields>(`Idp${type}.org`, {
    description: `Login through ${through}, for one organization. ${OFFERED}`,
    noun,
    fields: { orgId, ...fields, ...options },
  }),
}));

export const JWT_PROVIDER = managedKind('IdpJwt.org', {
  description: `Login with a JWT that another system has issued, for one organization. ${OFFERED}`,
  noun,
  fields: {
    orgId,
    name,
    stylingType: choice('The look of its button.', ['STYLING_TYPE_UNSPECIFIED', 'STYLING_TYPE_GOOGLE']),
    autoRegister: flag('Make an account at the first login, without asking.'),
    issuer: text("The tokens' issuer.", REQUIRED),
    jwtEndpoint: text('The URL at which people get a token.', REQUIRED),
    keysEndpoint: text('The URL of the keys that sign the tokens.', REQUIRED),
    headerName: text('The header that carries the token.', REQUIRED),
  },
});

const ofInstance = PROVIDERS.map((one) => one.ofInstance);

export const kinds: ManagedKind[] = [
  ...ofInstance,
  ...PROVIDERS.map((one) => one.ofOrganization),
  JWT_PROVIDER,
];

export const IDENTITY_PROVIDERS: string[] = kinds.map(({ key }) => key);
export const INSTANCE_IDENTITY_PROVIDERS: string[] = ofInstance.map(({ key }) => key);
