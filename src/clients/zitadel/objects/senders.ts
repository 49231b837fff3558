import {
  EmailProviderState,
  SMSProviderConfigState,
} from '@zitadel/node/dist/api/generated/zitadel/settings.js';
import { Status } from 'nice-grpc';
import { retry, stall } from '../../../api/problem.ts';
import type { ValuesOf } from '../../../api/provider/fields.ts';
import { MARK } from '../../../api/provider/kinds.ts';
import { MAIL_RELAY, MAIL_SERVER, SMS_RELAY, TWILIO } from '../../../api/provider/objects/senders.ts';
import { unlessCode, unlessGone } from '../errors.ts';
import { listed } from '../paging.ts';
import { shows } from '../trailing.ts';
import type { Zitadel } from '../zitadel.ts';
import { unlessActive } from './active.ts';
import { serve, type Calls, type Served } from './calls.ts';
import { calls as customDomains } from './custom-domains.ts';
import { admin } from './services.ts';
import { requireNoOverlap, rotationIn, signingKeyIn } from './signing-keys.ts';

const CONFLICT_POLL_MS = 60_000;

type Type = 'smtp' | 'twilio' | 'http';
type Sender = { id: string; description: string; state: number } & Partial<Record<Type, object>>;

/** Mail or SMS. Of each, one provider is active. */
interface Channel {
  active: number;
  byId(zitadel: Zitadel, id: string): Promise<{ config?: Sender }>;
  all(zitadel: Zitadel): Promise<Sender[]>;
  activate(zitadel: Zitadel, id: string): Promise<unknown>;
  remove(zitadel: Zitadel, id: string): Promise<unknown>;
}

const MAIL: Channel = {
  active: EmailProviderState.EMAIL_PROVIDER_ACTIVE,
  byId: (zitadel, id) => admin(zitadel).getEmailProviderById({ id }),
  all: (zitadel) => listed((query) => admin(zitadel).listEmailProviders({ query })),
  activate: (zitadel, id) => admin(zitadel).activateEmailProvider({ id }),
  remove: (zitadel, id) => admin(zitadel).removeEmailProvider({ id }),
};

const SMS: Channel = {
  active: SMSProviderConfigState.SMS_PROVIDER_CONFIG_ACTIVE,
  byId: (zitadel, id) => admin(zitadel).getSMSProvider({ id }),
  all: (zitadel) => listed((query) => admin(zitadel).listSMSProviders({ query })),
  activate: (zitadel, id) => admin(zitadel).activateSMSProvider({ id }),
  remove: (zitadel, id) => admin(zitadel).removeSMSProvider({ id }),
};

async function activate(zitadel: Zitadel, channel: Channel, id: string): Promise<void> {
  const read = async (): Promise<Sender | undefined> => (await unlessGone(channel.byId(zitadel, id)))?.config;
  // Zitadel activates an ID that it does not have, and so turns the real provider off.
  if (!(await shows(read))) throw retry('ZitadelUnavailable', `Zitadel does not show the provider ${id}.`);
  await unlessCode(Status.FAILED_PRECONDITION, channel.activate(zitadel, id));
  await shows(async () => (await read())?.state === channel.active);
}

interface Common {
  description?: string;
  setActive?: boolean;
  active?: boolean;
}

/** What differs between the kinds. `by` is the field that, with the description, tells one provider from the next. */
interface Writes<V> {
  by: keyof V & string;
  add(zitadel: Zitadel, wanted: V): Promise<{ id: string; signingKey?: string }>;
  change(zitadel: Zitadel, wanted: V & { id: string }, changed: string[]): Promise<object | undefined>;
}

function sender<V extends Common>(channel: Channel, type: Type, { by, add, change }: Writes<V>): Calls<V> {
  const isActive = ({ state }: Sender): boolean => state === channel.active;
  const valuesOf = (one: Sender): V => {
    const { signingKey: _, ...settings } = one[type] as { signingKey?: string };
    return { ...settings, description: one.description, active: isActive(one) } as V;
  };
  /** One that a Config has marked is that Config's. */
  const ofType = async (zitadel: Zitadel): Promise<Sender[]> =>
    (await channel.all(zitadel)).filter((one) => one[type] && !MARK.test(one.description));

  return {
    async get(zitadel, { id }) {
      const found = (await unlessGone(channel.byId(zitadel, id)))?.config;
      return found?.[type] && { values: valuesOf(found), ...signingKeyIn(found[type]) };
    },
    async similar(zitadel, wanted) {
      const same = (found: V): boolean =>
        (['description', by] as const).every(
          (name) => String(found[name]).trim() === String(wanted[name] ?? '').trim(),
        );
      return (await ofType(zitadel)).filter((one) => same(valuesOf(one))).map(({ id }) => id);
    },
    async check(zitadel, { setActive }, found) {
      if (!setActive || found?.values.active) return;
      if (!(await channel.all(zitadel)).some((one) => isActive(one) && MARK.test(one.description))) return;
      throw stall(
        'Conflict',
        "An SMTP Config already sends this instance's mail. Take setActive off this resource, or delete that Config.",
        CONFLICT_POLL_MS,
      );
    },
    unmet: unlessActive,
    async create(zitadel, wanted, replaces) {
      const made = await add(zitadel, wanted);
      if (wanted.setActive || replaces?.values.active) await activate(zitadel, channel, made.id);
      return { id: made.id, ...signingKeyIn(made) };
    },
    async update(zitadel, wanted, { found, changed }) {
      const reply = changed.some((name) => name !== 'setActive')
        ? await change(zitadel, wanted, changed)
        : {};
      if (changed.includes('setActive') && wanted.setActive && !found.values.active)
        await activate(zitadel, channel, wanted.id);
      return signingKeyIn(reply ?? {});
    },
    delete: (zitadel, { id }) => channel.remove(zitadel, id),
    list: { all: async (zitadel) => (await ofType(zitadel)).map(({ id }) => ({ id }) as V & { id: string }) },
  };
}

const mailServer = serve(MAIL_SERVER, {
  ...sender<ValuesOf<typeof MAIL_SERVER.fields>>(MAIL, 'smtp', {
    by: 'host',
    add: (zitadel, wanted) => admin(zitadel).addEmailProviderSMTP(wanted),
    // With a password the call succeeds, changes nothing, and holds up later changes to any mail provider.
    change: (zitadel, wanted) => admin(zitadel).updateEmailProviderSMTP({ ...wanted, password: '' }),
  }),
  replacedFor: ['password'],
});

type Relay = ValuesOf<typeof MAIL_RELAY.fields>;

const mailRelay = sender<Relay>(MAIL, 'http', {
  by: 'endpoint',
  add: (zitadel, wanted) => admin(zitadel).addEmailProviderHTTP(wanted),
  change(zitadel, wanted, changed) {
    const expirationSigningKey = rotationIn(wanted, changed) ? { seconds: 0 } : undefined;
    return admin(zitadel).updateEmailProviderHTTP({ ...wanted, expirationSigningKey });
  },
});

const smsRelay: Calls<Relay> = {
  ...sender<Relay>(SMS, 'http', {
    by: 'endpoint',
    add: (zitadel, wanted) => admin(zitadel).addSMSProviderHTTP(wanted),
    change: (zitadel, wanted) =>
      admin(zitadel).updateSMSProviderHTTP({ ...wanted, expirationSigningKey: undefined }),
  }),
  // Zitadel stores a rotated key so that it cannot decrypt it, and from then on fails to list any SMS provider.
  replacedFor: ['expirationSigningKey'],
  async check(_, wanted, found) {
    if (found) requireNoOverlap(wanted);
  },
};

const twilio = sender<ValuesOf<typeof TWILIO.fields>>(SMS, 'twilio', {
  by: 'sid',
  add: (zitadel, wanted) => admin(zitadel).addSMSProviderTwilio(wanted),
  async change(zitadel, wanted, changed) {
    if (changed.includes('token')) await admin(zitadel).updateSMSProviderTwilioToken(wanted);
    return admin(zitadel).updateSMSProviderTwilio(wanted);
  },
});

export const calls: Served[] = [
  mailServer,
  serve(MAIL_RELAY, mailRelay),
  serve(TWILIO, twilio),
  serve(SMS_RELAY, smsRelay),
  ...customDomains,
];
