import { ADDRESS, flag, id, secret, text } from '../fields.ts';
import { managedKind, type ManagedKind } from '../managed-kind.ts';
import { SIGNING_KEY, expirationSigningKey } from './actions.ts';

const REQUIRED = { required: true };

const sender = {
  description: text('What the console calls it.'),
  // Were it compared, two resources that both set it would take turns for ever.
  setActive: flag('Make it the one provider that sends, in place of any other. False deactivates nothing.', {
    unread: true,
  }),
};
const relay = { ...sender, endpoint: text('The URL that Zitadel posts to.', REQUIRED), expirationSigningKey };
const reports = { active: flag('Whether it is the provider that sends.') };

export const MAIL_SERVER = managedKind('ProviderSMTP.email', {
  description:
    "A mail server for Zitadel's mail. A new password replaces the provider, and so changes its ID.",
  noun: 'mail provider',
  nameField: 'host',
  fields: {
    ...sender,
    host: text('Host and port, such as `mail.example.com:587`.', REQUIRED),
    tls: flag('Use TLS or STARTTLS.', { check: true }),
    user: text('The login at the mail server.'),
    password: secret("That login's password."),
    senderAddress: text('The From address.', REQUIRED),
    senderName: text('The name beside it.', REQUIRED),
    replyToAddress: text('The Reply-To address.'),
  },
  reports,
});

export const MAIL_RELAY = managedKind('ProviderHTTP.email', {
  description: "An endpoint of yours that gets Zitadel's mail as JSON, and delivers it.",
  noun: 'mail provider',
  nameField: 'description',
  details: SIGNING_KEY,
  fields: relay,
  reports,
});

export const TWILIO = managedKind('ProviderTwilio.sms', {
  description: "A Twilio account for Zitadel's text messages.",
  noun: 'SMS provider',
  nameField: 'description',
  fields: {
    ...sender,
    sid: text("The account's SID.", REQUIRED),
    token: secret("The account's token.", REQUIRED),
    senderNumber: text('The number that messages come from.'),
    verifyServiceSid: text('A Twilio Verify service, which then makes and checks the codes.'),
  },
  reports,
});

export const SMS_RELAY = managedKind('ProviderHTTP.sms', {
  description:
    "An endpoint of yours that gets Zitadel's text messages as JSON, and delivers them. A new signing key replaces the provider, and so changes its ID.",
  noun: 'SMS provider',
  nameField: 'description',
  details: SIGNING_KEY,
  fields: relay,
  reports,
});

export const CUSTOM_DOMAIN = managedKind('CustomDomain.instance', {
  description:
    'A further domain at which the instance answers. Its ProviderConfig must be a system API user.',
  noun: 'custom domain',
  externalName: '{instanceId}/{domain}',
  nameField: 'domain',
  fields: {
    instanceId: id('By default, the instance that the ProviderConfig reaches.', ['Instance.instance'], {
      fixed: true,
    }),
    domain: text('A host name, without a port.', ADDRESS),
  },
});

export const kinds: ManagedKind[] = [MAIL_SERVER, MAIL_RELAY, TWILIO, SMS_RELAY, CUSTOM_DOMAIN];
