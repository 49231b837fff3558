import {
  ADDRESS,
  ORGANIZATIONS,
  block,
  choice,
  count,
  duration,
  flag,
  id,
  ids,
  list,
  orgId,
  set,
  text,
  time,
  type Fields,
  type Values,
} from '../fields.ts';
import { managedKind, type ManagedKind } from '../managed-kind.ts';

const REQUIRED = { required: true };
const FIXED = { fixed: true };

export const ACTION = managedKind('Action.zitadel', {
  description: 'A script that Zitadel runs where an Actions resource says.',
  noun: 'action',
  fields: {
    orgId,
    name: text("The name of the script's function. Unique in its organization.", REQUIRED),
    script: text('JavaScript that defines that function.', REQUIRED),
    timeout: duration('How long it may run: at most 20 seconds.', { preset: '20s', filledIn: true }),
    allowedToFail: flag('Go on with the login or the token if the script fails.', { check: false }),
  },
  reports: { state: count('2 if it is active, and 1 if it was deactivated.') },
});

/** Zitadel numbers both from 1, in this order. */
export const FLOWS = [
  'EXTERNAL_AUTHENTICATION',
  'CUSTOMISE_TOKEN',
  'INTERNAL_AUTHENTICATION',
  'SAML_RESPONSE',
].map((flow) => `FLOW_TYPE_${flow}`);
export const TRIGGERS = [
  ...['POST_AUTHENTICATION', 'PRE_CREATION', 'POST_CREATION'],
  ...['PRE_USERINFO_CREATION', 'PRE_ACCESS_TOKEN_CREATION', 'PRE_SAML_RESPONSE_CREATION'],
].map((trigger) => `TRIGGER_TYPE_${trigger}`);

export const TRIGGER = managedKind('Actions.trigger', {
  description: "The actions that run at one point of a flow, for an organization's users.",
  noun: 'trigger',
  externalName: '{orgId}_{flowType}_{triggerType}',
  importName: ['flowType', 'triggerType', 'orgId'],
  orgFrom: ['actionIds'],
  nameField: 'triggerType',
  fields: {
    orgId,
    flowType: choice('The flow.', FLOWS, ADDRESS),
    triggerType: choice('The point in that flow.', TRIGGERS, ADDRESS),
    actionIds: ids(set('All the actions that run there.', REQUIRED), ['Action.zitadel']),
  },
});

export const SIGNING_KEY = { signing_key: 'the key with which Zitadel signs its calls.' };

export const expirationSigningKey = duration(
  'Setting it on one that exists replaces the signing key. Zitadel ends the old key at once, and accepts only `0s`.',
  { unread: true },
);

export const TARGET = managedKind('Target.action', {
  description: 'An endpoint of yours that Zitadel calls where an execution says.',
  noun: 'target',
  rotates: { name: 'signingKey', noun: 'signing key', detail: 'signing_key', sole: true },
  details: SIGNING_KEY,
  fields: {
    name: text('Unique in the instance.', REQUIRED),
    endpoint: text('The URL that Zitadel posts to.', REQUIRED),
    targetType: choice(
      "Zitadel waits for a webhook's status, also uses a call's reply, and does not wait for an async target.",
      ['REST_WEBHOOK', 'REST_CALL', 'REST_ASYNC'],
      REQUIRED,
    ),
    timeout: duration('How long Zitadel waits for it.', REQUIRED),
    interruptOnError: flag('Stop if it fails. Not for REST_ASYNC.', { check: true }),
    payloadType: choice(
      "Plain JSON, a signed JWT, or a JWT encrypted to the target's active public key.",
      ['PAYLOAD_TYPE_UNSPECIFIED', 'PAYLOAD_TYPE_JSON', 'PAYLOAD_TYPE_JWT', 'PAYLOAD_TYPE_JWE'],
      { filledIn: true },
    ),
    expirationSigningKey,
  },
});

export const TARGET_KEY = managedKind('TargetPublicKey.action', {
  description: "A public key to which Zitadel can encrypt a target's payloads.",
  noun: 'public key',
  importName: ['id', 'targetId'],
  fields: {
    targetId: id('Its target.', [TARGET.key], ADDRESS),
    publicKey: text('An RSA or EC public key, in PEM.', ADDRESS),
    expirationDate: time('When it ends. By default, never.', FIXED),
    setActive: flag('Make it the key that Zitadel encrypts to. False deactivates nothing.', { unread: true }),
  },
  reports: {
    active: flag('Whether Zitadel encrypts to it.'),
    keyId: text("The key's ID, which is the `kid` of a payload."),
    fingerprint: text("The key's SHA-256 fingerprint."),
    creationDate: text('When it was added.'),
  },
});

const all = flag('Every one.', FIXED);
const CALLS = {
  method: text('One method, such as `/zitadel.user.v2.UserService/CreateUser`.', FIXED),
  service: text('Every method of a service, such as `zitadel.user.v2.UserService`.', FIXED),
  all,
};
const EVENTS = {
  event: text('One type of event, such as `user.human.added`.', FIXED),
  group: text('Every event of a group, such as `user.human`.', {
    ...FIXED,
    canonical: (group) => group.replace(/\.\*$/, ''),
  }),
  all,
};
const FUNCTIONS = { name: text('`preuserinfo`, `preaccesstoken` or `presamlresponse`.', ADDRESS) };

/** Such as `event/user.human.added`, or only the type for all of them. */
export function executionName(type: string, { method, service, event, group, name }: Values): string {
  const condition = String(method || service || event || group || name || '');
  return condition ? `${type}/${condition.replace(/^\//, '')}` : type;
}

const execution = (kind: string, when: string, condition: Fields): { type: string; kind: ManagedKind } => ({
  type: kind.toLowerCase(),
  kind: managedKind<Fields>(`Execution${kind}.action`, {
    description: `The targets that Zitadel calls ${when}.`,
    noun: 'execution',
    externalName: (values) => executionName(kind.toLowerCase(), values as Values),
    fields: {
      ...condition,
      targetIds: ids(list('All its targets, in the order of the calls.'), [TARGET.key]),
    },
  }),
});

export const EXECUTIONS = [
  execution('Request', 'before it serves a call of its API. Set one of method, service and all', CALLS),
  execution('Response', 'before it answers a call of its API. Set one of method, service and all', CALLS),
  execution('Event', 'after an event. Set one of event, group and all', EVENTS),
  execution('Function', 'while it makes a token, userinfo or a SAML response', FUNCTIONS),
];

const anyOrganization = id('It has no effect: web keys belong to the instance.', ORGANIZATIONS, {
  ignored: true,
});
const chosen = (description: string, prefix: string, words: string[]): ReturnType<typeof choice> =>
  choice(
    `${description} By default, ${prefix}${words[0]}.`,
    ['UNSPECIFIED', ...words].map((word) => prefix + word),
    { filledIn: true },
  );

export const WEB_KEY = managedKind('Webkey.zitadel', {
  description: 'A key pair for signing tokens. It is published at once, and signs once it is made active.',
  noun: 'web key',
  rotates: { name: 'webKey', noun: 'web key' },
  fields: {
    orgId: anyOrganization,
    rsa: block(
      'An RSA key, which is the default.',
      {
        bits: chosen('Its size.', 'RSA_BITS_', ['2048', '3072', '4096']),
        hasher: chosen('Its hash.', 'RSA_HASHER_', ['SHA256', 'SHA384', 'SHA512']),
      },
      FIXED,
    ),
    ecdsa: block(
      'An ECDSA key.',
      { curve: chosen('Its curve.', 'ECDSA_CURVE_', ['P256', 'P384', 'P512']) },
      FIXED,
    ),
    ed25519: block('An Ed25519 key: write `[{}]`.', {}, FIXED),
  },
  reports: {
    keyType: text('RSA, ECDSA or ED25519.'),
    state: text('STATE_INITIAL, STATE_ACTIVE or STATE_INACTIVE.'),
  },
});

export const ACTIVE_WEB_KEY = managedKind('Webkey.active', {
  description: "Which web key signs the instance's tokens.",
  noun: 'active web key',
  setting: true,
  externalName: '{instanceId}',
  fields: {
    orgId: anyOrganization,
    // The key before it may have been retired because it leaked.
    keyId: id('The key that signs. It goes on signing when this resource is deleted.', [WEB_KEY.key], {
      kept: true,
    }),
  },
});

export const kinds: ManagedKind[] = [
  ...[ACTION, TRIGGER, TARGET, TARGET_KEY],
  ...EXECUTIONS.map(({ kind }) => kind),
  ...[WEB_KEY, ACTIVE_WEB_KEY],
];
