// No message is ever sent, so no token is kept.
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import type { TwilioConfig } from '@zitadel/node/dist/api/generated/zitadel/settings.js';
import { failedPrecondition, found, internal, notFound, requireLengths } from '../errors.ts';
import { ACTIVE, INACTIVE, newRow, type Row } from '../model.ts';
import { search } from '../paging.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { table } from '../store.ts';
import { relayOf, type Relay } from './relays.ts';

type Settings = { description: string; twilio?: TwilioConfig; http?: Relay };
type Provider = Row & Settings & { rotated?: boolean };

const PROVIDERS = table<Provider>('smsProviders');

const among = (rows: readonly Provider[], id: string, errorId: string): Provider =>
  found(
    rows.find((row) => row.id === id),
    notFound(errorId, 'Errors.SMSConfig.NotFound'),
  );

/** As in Zitadel, a rotated signing key cannot be decrypted again. */
function shown(provider: Provider): Provider {
  if (provider.rotated) throw internal('QUERY-bxovy3YXwy', 'An internal error occurred');
  return provider;
}

function toChange(call: Call, id: string, errorId: string): Provider {
  permit(call, 'iam.write');
  return among(call.store.rows(PROVIDERS), id, errorId);
}

function add(call: Call, settings: Settings): object {
  permit(call, 'iam.write');
  const provider = { ...newRow(), state: INACTIVE, ...settings };
  call.store.rows(PROVIDERS).push(provider);
  return { id: provider.id, signingKey: settings.http?.signingKey };
}

function twilio({
  description,
  sid,
  senderNumber,
  verifyServiceSid,
}: TwilioConfig & { description: string }): Settings {
  requireLengths({ Sid: sid });
  return { description, twilio: { sid, senderNumber, verifyServiceSid } };
}

export const smsMethods: Method[] = implement(AdminServiceDefinition, {
  getSMSProvider({ id }, call) {
    permit(call, 'iam.read');
    return { config: shown(among(call.store.lagging(PROVIDERS), id, 'QUERY-fn99w')) };
  },
  listSMSProviders({ query }, call) {
    permit(call, 'iam.read');
    return search(call.store.lagging(PROVIDERS).map(shown), query);
  },
  addSMSProviderTwilio(request, call) {
    requireLengths({ Token: request.token });
    return add(call, twilio(request));
  },
  updateSMSProviderTwilio(request, call) {
    Object.assign(toChange(call, request.id, 'COMMAND-MUY0IFAf8O'), twilio(request));
    return {};
  },
  updateSMSProviderTwilioToken({ id, token }, call) {
    requireLengths({ Token: token });
    toChange(call, id, 'COMMAND-ij3NhEHATp');
    return {};
  },
  addSMSProviderHTTP: (request, call) =>
    add(call, { description: request.description, http: relayOf(request) }),
  updateSMSProviderHTTP(request, call) {
    const provider = toChange(call, request.id, 'COMMAND-6NW4I5Kqzj');
    const http = relayOf(request, provider.http);
    Object.assign(provider, { description: request.description, http });
    provider.rotated ||= !!request.expirationSigningKey;
    return { signingKey: request.expirationSigningKey && http.signingKey };
  },
  activateSMSProvider({ id }, call) {
    if (toChange(call, id, 'COMMAND-9ULtp9PH5E').state === ACTIVE)
      throw failedPrecondition('COMMAND-B25GFeIvRi', 'Errors.SMSConfig.AlreadyActive');
    for (const row of call.store.rows(PROVIDERS)) row.state = row.id === id ? ACTIVE : INACTIVE;
    return {};
  },
  removeSMSProvider({ id }, call) {
    const provider = toChange(call, id, 'COMMAND-povEVHPCkV');
    call.store.remove(PROVIDERS, (row) => row === provider);
    return {};
  },
});
