import {
  ADDRESS,
  choice,
  flag,
  id,
  items,
  list,
  orgId,
  secret,
  text,
  userId,
  type Fields,
  type Traits,
} from '../fields.ts';
import { managedKind, type ManagedKind } from '../managed-kind.ts';
import { CLIENT_SECRET } from './apps.ts';
import { IDENTITY_PROVIDERS } from './identity-providers.ts';

/** E.164. Zitadel takes a number without a country for a Swiss one. */
const phoneNumber = (phone: string): string =>
  phone
    .replace(/\(0\)|[\s().\-/]/g, '')
    .replace(/^00/, '+')
    .replace(/^0?(?=\d)/, '+41');

/** Zitadel shows no language as `und`. */
function languageTag(language: string): string {
  try {
    const [tag = ''] = Intl.getCanonicalLocales(language.trim().replaceAll('_', '-'));
    return tag === 'und' ? '' : tag;
  } catch {
    return language;
  }
}

const USER = { noun: 'user', nameField: 'userName', access: true } as const;
const PERSONAL = { personal: true };
const AT_CREATION = { atCreation: true };

const chosenId = text('The ID to give it. If left out, one is made up.', {
  fixed: true,
  filledIn: true,
  as: 'id',
});
const reports = (traits?: Traits): Fields => ({
  state: text('Such as USER_STATE_ACTIVE, USER_STATE_INACTIVE or USER_STATE_LOCKED.'),
  loginNames: list('The names that it can log in with.', traits),
  preferredLoginName: text('The one of them that Zitadel shows.', traits),
});

const profile = (field: string): Traits => ({ ...PERSONAL, as: `human.profile.${field}` });

export const HUMAN_USER = managedKind('HumanUser.user', {
  ...USER,
  description: 'A person who can log in.',
  fields: {
    orgId,
    userId: chosenId,
    userName: text('What the person logs in with.', { ...PERSONAL, required: true }),
    firstName: text('The given name.', { ...profile('firstName'), required: true }),
    lastName: text('The family name.', { ...profile('lastName'), required: true }),
    nickName: text('An informal name.', profile('nickName')),
    displayName: text('The name that apps show. At first, the given and the family name.', {
      ...profile('displayName'),
      filledIn: true,
    }),
    preferredLanguage: text('For the login and for mail, such as de.', {
      as: 'human.profile.preferredLanguage',
      canonical: languageTag,
    }),
    gender: choice(
      'For the gender claim.',
      ['GENDER_UNSPECIFIED', 'GENDER_FEMALE', 'GENDER_MALE', 'GENDER_DIVERSE'],
      profile('gender'),
    ),
    email: text('The mail address.', { ...PERSONAL, required: true, as: 'human.email.email' }),
    isEmailVerified: flag(
      'True vouches for the address. Otherwise Zitadel mails a code to a new one, and the person verifies it.',
      { filledIn: true, as: 'human.email.isEmailVerified' },
    ),
    phone: text('With its country, such as +41791234567.', {
      ...PERSONAL,
      as: 'human.phone.phone',
      canonical: phoneNumber,
    }),
    isPhoneVerified: flag(
      'True vouches for the number. Otherwise Zitadel sends a code to a new one, and the person verifies it.',
      { filledIn: true, as: 'human.phone.isPhoneVerified' },
    ),
    initialPassword: secret('The first password.', AT_CREATION),
    initialHashedPassword: secret(
      'In place of that, a hash from another system, such as a bcrypt one.',
      AT_CREATION,
    ),
    initialSkipPasswordChange: flag('Let the person keep the first password.', AT_CREATION),
    totpSecret: secret('The seed of an authenticator app that the person already has.', AT_CREATION),
    idpLinks: items(
      "The person's accounts at external identity providers.",
      {
        idpId: id('The identity provider.', IDENTITY_PROVIDERS),
        userId: text("The person's ID there.", PERSONAL),
        userName: text("The person's name there.", PERSONAL),
      },
      { ...AT_CREATION, ...PERSONAL },
    ),
    metadata: items(
      'Entries to start with. To keep one as declared, use a Metadata resource.',
      { key: text('Its name.'), value: text('Its text.', PERSONAL) },
      { ...AT_CREATION, ...PERSONAL },
    ),
  },
  reports: reports(PERSONAL),
});

export const MACHINE_USER = managedKind('MachineUser.user', {
  ...USER,
  description: 'An account for a program. It logs in with a key, a token or a client secret.',
  rotates: CLIENT_SECRET,
  fields: {
    orgId,
    userId: chosenId,
    userName: text('Its login name.', { required: true }),
    name: text('The name that people see.', { required: true, as: 'machine.name' }),
    description: text('What it is for.', { as: 'machine.description' }),
    accessTokenType: choice(
      'Whether its access tokens are opaque or JWTs.',
      ['ACCESS_TOKEN_TYPE_BEARER', 'ACCESS_TOKEN_TYPE_JWT'],
      { as: 'machine.accessTokenType' },
    ),
    withSecret: flag('True issues a client secret, and false revokes it.', {
      grants: true,
      as: 'machine.hasSecret',
    }),
  },
  reports: reports(),
  details: {
    client_id: 'With withSecret, the client ID.',
    client_secret: 'With withSecret, the client secret.',
  },
});

export const USER_METADATA = managedKind('Metadata.user', {
  plural: 'metadata',
  description: "One entry of a user's metadata.",
  noun: 'user metadata',
  nameField: 'key',
  externalName: '{userId}_{key}',
  importName: ['userId', 'key', 'orgId'],
  orgFrom: ['userId'],
  fields: {
    orgId,
    userId,
    key: text('Its name.', ADDRESS),
    value: text('Its text.', { ...PERSONAL, required: true }),
  },
});

export const kinds: ManagedKind[] = [HUMAN_USER, MACHINE_USER, USER_METADATA];
