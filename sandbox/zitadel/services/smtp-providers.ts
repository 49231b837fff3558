import { failedPrecondition, invalidArgument, notFound, requireLengths } from '../errors.ts';
import { splitHost, type MailSettings } from '../mail.ts';
import { hasPassed, newRow, type Row } from '../model.ts';
import { table, type Store } from '../store.ts';
import { relayOf, type Relay } from './relays.ts';

/** How long the read model is stuck on an update that it cannot apply. */
const STALL_MS = 60_000;

export type Settings = MailSettings & { description: string; http?: Relay };

export interface Provider extends Row {
  active: boolean;
  /** What was last written. Only a test mail uses it. */
  written: Settings;
  /** What reads and real mail use. */
  served: Settings;
}

const PROVIDERS = table<Provider>('smtpProviders');
const STALLS = table<{ until: string; providers: Provider[] }>('smtpStalls');

export function servedProviders(store: Store): readonly Provider[] {
  return store.rows(STALLS).find(({ until }) => !hasPassed(until))?.providers ?? store.lagging(PROVIDERS);
}

export const missingProvider = (errorId: string): Error => notFound(errorId, 'SMTP configuration not found');

export function writtenProvider(store: Store, id: string, errorId: string): Provider {
  const provider = store.rows(PROVIDERS).find((row) => row.id === id);
  if (!provider) throw missingProvider(errorId);
  return provider;
}

function validated(request: Settings, errorId: string): Settings {
  const { senderAddress, senderName, replyToAddress, host, tls, user, password, description } = request;
  requireLengths({ SenderAddress: senderAddress, SenderName: senderName });
  requireLengths({ Host: host }, { max: 500 });
  requireLengths({ Description: description, ReplyToAddress: replyToAddress }, { min: 0 });
  if (!splitHost(host.trim())) throw invalidArgument(errorId, 'Errors.Invalid.Argument');
  return {
    senderAddress: senderAddress.trim(),
    replyToAddress: replyToAddress.trim(),
    host: host.trim(),
    description: description.trim(),
    senderName,
    tls,
    user,
    password,
  };
}

export function addProvider(store: Store, request: Settings): string {
  const settings = validated(request, 'COMMAND-EvAtufIinh');
  const provider = { ...newRow(), active: false, written: settings, served: settings };
  store.rows(PROVIDERS).push(provider);
  return provider.id;
}

const NO_SERVER = {
  senderAddress: '',
  senderName: '',
  replyToAddress: '',
  host: '',
  tls: false,
  user: '',
  password: '',
};

/** A provider of the HTTP type. Without an `id` it is added. */
export function putRelay(
  store: Store,
  request: Parameters<typeof relayOf>[0] & { id?: string; description: string },
): { id: string; signingKey: string } {
  const before =
    request.id === undefined ? undefined : writtenProvider(store, request.id, 'COMMAND-xIrdledqv4');
  const http = relayOf(request, before?.written.http);
  const settings = { ...NO_SERVER, description: request.description, http };
  const provider = Object.assign(before ?? { ...newRow(), active: false }, {
    written: settings,
    served: settings,
  });
  if (!before) store.rows(PROVIDERS).push(provider);
  return { id: provider.id, signingKey: http.signingKey };
}

/** As in Zitadel, an update that carries a password succeeds and never reaches the read model. */
export function updateProvider(store: Store, request: Settings & { id: string }): void {
  const settings = validated(request, 'COMMAND-kZNVkuL32L');
  const provider = writtenProvider(store, request.id, 'COMMAND-j5IDFtt3T1');
  const before = provider.written;
  provider.written = { ...settings, password: settings.password || before.password };
  if (settings.password) {
    const providers = structuredClone(store.rows(PROVIDERS));
    store.remove(STALLS, ({ until }) => hasPassed(until));
    store.rows(STALLS).push({ until: new Date(Date.now() + STALL_MS).toISOString(), providers });
    return;
  }
  const changes = Object.entries(provider.written).filter(
    ([key, value]) => before[key as keyof Settings] !== value,
  );
  provider.served = { ...provider.served, ...Object.fromEntries(changes) };
}

/** As in Zitadel, this has no effect. */
export function updatePassword(store: Store, id: string): void {
  const errorId = 'COMMAND-rDHzqjGuKQ';
  if (!writtenProvider(store, id, errorId).active) throw missingProvider(errorId);
}

/** As in Zitadel, another provider's activation makes any ID count as an inactive provider. */
export function activateProvider(store: Store, id: string): void {
  const providers = store.rows(PROVIDERS);
  const isPhantom = providers.some(({ active }) => active) && !providers.some((row) => row.id === id);
  if (!isPhantom && writtenProvider(store, id, 'COMMAND-E9K20hxOS9').active) {
    throw failedPrecondition('COMMAND-vUHBSmBzaw', 'Errors.SMTPConfig.AlreadyActive');
  }
  for (const provider of providers) provider.active = provider.id === id;
}

export function deactivateProvider(store: Store, id: string): void {
  const provider = writtenProvider(store, id, 'COMMAND-k39PJ');
  if (!provider.active) throw failedPrecondition('COMMAND-km8g3', 'Errors.SMTPConfig.AlreadyDeactivated');
  provider.active = false;
}

export function removeProvider(store: Store, id: string): void {
  if (!store.remove(PROVIDERS, (row) => row.id === id)) throw missingProvider('COMMAND-09CXlTDL6w');
}
