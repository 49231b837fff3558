import {
  block,
  choice,
  choices,
  duration,
  flag,
  items,
  orgId,
  projectId,
  secret,
  set,
  text,
} from '../fields.ts';
import { managedKind, type ManagedKind } from '../managed-kind.ts';

const APP = {
  noun: 'app',
  importName: ['id' as const, 'projectId' as const, 'orgId' as const],
  orgFrom: ['projectId' as const],
};
const named = { orgId, projectId, name: text('Unique in its project.', { required: true }) };

const loginVersion = block(
  "Which login its users get. Set one of the two, or give an empty list for the instance's choice.",
  {
    loginV1: flag('The login that is built into Zitadel.'),
    loginV2: block('The separate login app.', {
      baseUri: text("Where it is served, if not at the instance's usual address."),
    }),
  },
  { oneOf: true },
);

const issuer = "The URL of Zitadel's issuer.";
const details = {
  client_id: 'The client ID.',
  client_secret: 'The client secret, if its authMethodType has one.',
  issuer,
};

export const CLIENT_SECRET = {
  name: 'clientSecret',
  noun: 'client secret',
  detail: 'client_secret',
  sole: true,
};

export const OIDC_APP = managedKind('Oidc.application', {
  ...APP,
  description: 'An app that logs people in with OpenID Connect.',
  rotates: CLIENT_SECRET,
  fields: {
    ...named,
    redirectUris: set('Where people may be sent after logging in.'),
    postLogoutRedirectUris: set('Where people may be sent after logging out.'),
    responseTypes: choices(
      'What it may ask a login for.',
      ['OIDC_RESPONSE_TYPE_CODE', 'OIDC_RESPONSE_TYPE_ID_TOKEN', 'OIDC_RESPONSE_TYPE_ID_TOKEN_TOKEN'],
      { filledIn: true, preset: ['OIDC_RESPONSE_TYPE_CODE'] },
    ),
    grantTypes: choices(
      'How it may get tokens. A refresh token also needs the scope offline_access.',
      [
        'OIDC_GRANT_TYPE_AUTHORIZATION_CODE',
        'OIDC_GRANT_TYPE_IMPLICIT',
        'OIDC_GRANT_TYPE_REFRESH_TOKEN',
        'OIDC_GRANT_TYPE_DEVICE_CODE',
        'OIDC_GRANT_TYPE_TOKEN_EXCHANGE',
      ],
      { filledIn: true, preset: ['OIDC_GRANT_TYPE_AUTHORIZATION_CODE'] },
    ),
    appType: choice('Where it runs: on a server, in a browser or on a device.', [
      'OIDC_APP_TYPE_WEB',
      'OIDC_APP_TYPE_USER_AGENT',
      'OIDC_APP_TYPE_NATIVE',
    ]),
    authMethodType: choice('How it proves who it is. BASIC and POST get a client secret.', [
      'OIDC_AUTH_METHOD_TYPE_BASIC',
      'OIDC_AUTH_METHOD_TYPE_POST',
      'OIDC_AUTH_METHOD_TYPE_NONE',
      'OIDC_AUTH_METHOD_TYPE_PRIVATE_KEY_JWT',
    ]),
    version: choice('Of OpenID Connect.', ['OIDC_VERSION_1_0'], { fixed: true }),
    devMode: flag('Allow redirects to plain HTTP, and patterns in redirect URIs.', { check: false }),
    accessTokenType: choice('Whether access tokens are opaque or JWTs.', [
      'OIDC_TOKEN_TYPE_BEARER',
      'OIDC_TOKEN_TYPE_JWT',
    ]),
    accessTokenRoleAssertion: flag("Put the user's roles in JWT access tokens."),
    idTokenRoleAssertion: flag("Put the user's roles in the ID token."),
    idTokenUserinfoAssertion: flag("Put the user's profile, mail address and phone in the ID token."),
    clockSkew: duration("How far its clock may differ from Zitadel's, up to 5s."),
    additionalOrigins: set(
      'Origins that may call Zitadel from a browser, beside those of its redirect URIs.',
    ),
    skipNativeAppSuccessPage: flag('Return to a native app at once after a login.'),
    backChannelLogoutUri: text('Where Zitadel reports that a session has ended.'),
    loginVersion,
  },
  reports: {
    noneCompliant: flag('Whether its settings depart from OpenID Connect.'),
    complianceProblems: items('How they do.', {
      key: text("Zitadel's name for the problem."),
      message: text('The problem in words.', { as: 'localizedMessage' }),
    }),
  },
  details,
});

export const API_APP = managedKind('API.application', {
  ...APP,
  description: 'An API that asks Zitadel about the tokens that it is sent.',
  rotates: CLIENT_SECRET,
  fields: {
    ...named,
    authMethodType: choice('How it proves who it is. BASIC gets a client secret.', [
      'API_AUTH_METHOD_TYPE_BASIC',
      'API_AUTH_METHOD_TYPE_PRIVATE_KEY_JWT',
    ]),
  },
  details,
});

export const SAML_APP = managedKind('SAML.application', {
  ...APP,
  description: 'An app that logs people in with SAML.',
  fields: {
    ...named,
    metadataXml: secret("The service provider's metadata. Set this or metadataUrl.", { unread: false }),
    metadataUrl: text('Where Zitadel fetches that metadata, each time that these settings change.'),
    loginVersion,
  },
  details: { issuer },
});

export const kinds: ManagedKind[] = [OIDC_APP, API_APP, SAML_APP];
