// Texts in one language that replace Zitadel's own, for the instance or for an organization.
import { ADDRESS, orgId, text, type Fields } from '../fields.ts';
import { managedKind, type ManagedKind } from '../managed-kind.ts';
import { LOGIN_SCREENS } from './login-screens.ts';

const language = text('A language that Zitadel has, such as `en` or `de`.', {
  ...ADDRESS,
  canonical: (tag) => tag.trim().toLowerCase(),
});

const MAIL = {
  subject: text('The subject line.'),
  preHeader: text('What a mail program shows after the subject.'),
  title: text('The title of the HTML page.'),
  greeting: text('The first line, such as `Hello {{.DisplayName}},`.'),
  text: text('The message, as a Go template.'),
  buttonText: text('What the button says.'),
  footerText: text('The last line.'),
};

const ONLY_TEXT = {
  ...Object.fromEntries(
    Object.keys(MAIL).map((name) => [name, text('An SMS has none, so it is ignored.', { ignored: true })]),
  ),
  text: MAIL.text,
};

/** By Zitadel's name: what the message is, and the kind of an organization's. */
const MESSAGES = {
  Init: ['mail that asks a new user to finish their account', 'MessageText.init'],
  InviteUser: ['mail that invites a user'],
  DomainClaimed: [
    "mail that says another organization has claimed a user's domain",
    'ClaimedMessageText.domain',
  ],
  PasswordChange: ['mail that says a password has changed', 'ChangeMessageText.password'],
  PasswordReset: ['mail for a forgotten password', 'ResetMessageText.password'],
  PasswordlessRegistration: ['mail for adding a passkey', 'RegistrationMessageText.passwordless'],
  VerifyEmail: ['mail that verifies an address', 'EmailMessageText.verify'],
  VerifyEmailOTP: ['mail with a one-time code', 'EmailOtpMessageText.verify'],
  VerifyPhone: ['SMS that verifies a phone number', 'PhoneMessageText.verify'],
  VerifySMSOTP: ['SMS with a one-time code', 'SMSOtpMessageText.verify'],
} satisfies Record<string, [string, string?]>;

export type MessageName = keyof typeof MESSAGES;

export interface TextKind {
  /** Absent for the texts of the login. */
  message?: MessageName;
  kind: ManagedKind;
}

function textKind(key: string, noun: string, about: string, texts: Fields): ManagedKind {
  const isDefault = key.endsWith('.default');
  return managedKind<Fields>(key, {
    description: `${about}, in one language, for ${isDefault ? 'the instance' : 'one organization'}. An empty text brings back the ${isDefault ? 'built-in' : "instance's"} one.`,
    noun: isDefault ? `default ${noun}` : noun,
    nameField: 'language',
    setting: true,
    externalName: isDefault ? '{language}' : '{orgId}_{language}',
    fields: { ...(!isDefault && { orgId }), language, ...texts },
  });
}

const messageKinds = Object.entries<[string, string?]>(MESSAGES).flatMap(
  ([name, [about, ofOrganization]]) => {
    const noun = `${name.replace(/(?<=[a-z])(?=[A-Z])|(?<=SMS)/g, ' ').toLowerCase()} message`;
    const texts = name === 'VerifySMSOTP' ? ONLY_TEXT : MAIL;
    return [`${name.replace('OTP', 'Otp')}MessageText.default`, ofOrganization ?? []].flat().map((key) => ({
      message: name as MessageName,
      kind: textKind(key, noun, `The ${about}`, texts),
    }));
  },
);

const loginKinds = ['LoginTexts.default', 'Texts.login'].map((key) => ({
  kind: textKind(key, 'login texts', "The texts of Zitadel's built-in login (v1)", LOGIN_SCREENS),
}));

export const TEXTS: TextKind[] = [...messageKinds, ...loginKinds];

export const kinds: ManagedKind[] = TEXTS.map(({ kind }) => kind);
