import type { KubeObject } from '../../resource.ts';
import { ADDRESS, choice, id, orgId, projectId, text, time } from '../fields.ts';
import { managedKind, type ManagedKind, type ManagedObject } from '../managed-kind.ts';

/** The expiry that Zitadel gives to what was asked for without one. */
export const NEVER = '9999-12-31T23:59:59.000Z';

const expirationDate = time('When it stops working. If left out, never. A rotation keeps this date.', {
  fixed: true,
  preset: NEVER,
});
const keyType = choice(
  'The form of the key file. Zitadel has only JSON.',
  ['KEY_TYPE_UNSPECIFIED', 'KEY_TYPE_JSON'],
  { fixed: true, filledIn: true, preset: 'KEY_TYPE_JSON' },
);
const userId = id('Its machine user.', ['MachineUser.user'], ADDRESS);

const credentials = 'The JSON for a ProviderConfig that acts as this user.';

function expiresAt(object: KubeObject): string | undefined {
  const date = (object as ManagedObject).status?.atProvider?.expirationDate;
  return typeof date === 'string' && Date.parse(date) < Date.parse(NEVER) ? date : undefined;
}

const KEY = { name: 'key', noun: 'key', detail: 'key_details' };

export const APP_KEY = managedKind('Key.application', {
  description: 'A key by which an app proves who it is. Its authMethodType must be PRIVATE_KEY_JWT.',
  noun: 'app key',
  rotates: KEY,
  expiresAt,
  access: true,
  importName: ['id', 'projectId', 'appId', 'orgId'],
  orgFrom: ['projectId', 'appId'],
  awaits: ['Oidc.application', 'API.application'],
  fields: {
    orgId,
    projectId,
    appId: id('Its app.', ['Oidc.application', 'API.application'], ADDRESS),
    keyType,
    expirationDate,
  },
  details: { key_details: 'The key file.' },
});

export const USER_KEY = managedKind('Key.user', {
  description: 'A key by which a machine user gets tokens.',
  noun: 'user key',
  rotates: KEY,
  expiresAt,
  access: true,
  importName: ['id', 'userId', 'orgId'],
  orgFrom: ['userId'],
  fields: {
    orgId,
    userId,
    keyType,
    expirationDate,
    publicKey: text('An RSA public key of your own, in PEM form. Zitadel then issues no key file.', {
      fixed: true,
      unread: true,
      filledIn: true,
    }),
  },
  details: { key_details: 'The key file.', credentials },
});

export const ACCESS_TOKEN = managedKind('AccessToken.user', {
  description: "A machine user's personal access token.",
  noun: 'token',
  rotates: { name: 'token', noun: 'token', detail: 'token' },
  expiresAt,
  access: true,
  importName: ['id', 'userId', 'orgId'],
  orgFrom: ['userId'],
  fields: { orgId, userId, expirationDate },
  details: { token: 'The token.', credentials },
});

export const kinds: ManagedKind[] = [APP_KEY, USER_KEY, ACCESS_TOKEN];
