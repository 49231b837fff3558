import {
  AdminServiceDefinition,
  type TestSMTPConfigRequest,
} from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { invalidArgument, requireLengths } from '../errors.ts';
import { sendMail, type MailSettings } from '../mail.ts';
import { detailsOf, search } from '../paging.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import type { Store } from '../store.ts';
import {
  activateProvider,
  addProvider,
  deactivateProvider,
  missingProvider,
  putRelay,
  removeProvider,
  servedProviders,
  updatePassword,
  updateProvider,
  writtenProvider,
  type Provider,
  type Settings,
} from './smtp-providers.ts';

const ACTIVE = 1;
const INACTIVE_IN_LIST = 2;
const INACTIVE_BY_ID = 3;

type View = Omit<Settings, 'password'> & { id: string; state: number; details: object };

function viewOf(provider: Provider, call: Call, inactive: number): View {
  const { password, ...settings } = provider.served;
  const details = detailsOf(call.instance.id, provider);
  return { ...settings, id: provider.id, state: provider.active ? ACTIVE : inactive, details };
}

const withoutReplyTo = (view: View): View => ({ ...view, replyToAddress: '' });

const asEmailProvider = (view: View): View & { smtp?: View } => ({
  ...view,
  state: view.state === ACTIVE ? ACTIVE : INACTIVE_IN_LIST,
  smtp: view.http ? undefined : view,
});

function read(call: Call, matches: (provider: Provider) => boolean): View {
  permit(call, 'iam.read');
  const provider = servedProviders(call.store).find(matches);
  if (!provider) throw missingProvider('QUERY-fwofw');
  return viewOf(provider, call, INACTIVE_BY_ID);
}

function list(call: Call): View[] {
  permit(call, 'iam.read');
  return servedProviders(call.store).map((provider) => viewOf(provider, call, INACTIVE_IN_LIST));
}

function write<Request>(change: (store: Store, request: Request) => unknown) {
  return (request: Request, call: Call): { details: object } => {
    permit(call, 'iam.write');
    change(call.store, request);
    return { details: detailsOf(call.instance.id) };
  };
}

const byId = (change: (store: Store, id: string) => void): ReturnType<typeof write<{ id: string }>> =>
  write((store, { id }) => change(store, id));

function add(request: Settings, call: Call): { id: string; details: object } {
  permit(call, 'iam.write');
  return { id: addProvider(call.store, request), details: detailsOf(call.instance.id) };
}

async function sendTest(settings: MailSettings, to: string): Promise<object> {
  await sendMail(settings, to, 'Test email', 'This is a test email from the Zitadel stand-in.');
  return {};
}

function test(request: TestSMTPConfigRequest, call: Call): Promise<object> {
  permit(call, 'iam.write');
  requireLengths({ ReceiverAddress: request.receiverAddress, SenderAddress: request.senderAddress });
  if (!request.password && !request.id) throw invalidArgument('SMTP-p9kj', 'Errors.SMTPConfig.TestPassword');
  const password = request.password || writtenProvider(call.store, request.id, 'SMTP-p9cc').written.password;
  return sendTest({ ...request, password, replyToAddress: '' }, request.receiverAddress);
}

export const smtpMethods: Method[] = implement(AdminServiceDefinition, {
  getSMTPConfig: (_, call) => ({ smtpConfig: read(call, ({ active }) => active) }),
  getSMTPConfigById: ({ id }, call) => ({ smtpConfig: read(call, (provider) => provider.id === id) }),
  listSMTPConfigs: ({ query }, call) => search(list(call).map(withoutReplyTo), query),
  addSMTPConfig: add,
  updateSMTPConfig: write(updateProvider),
  updateSMTPConfigPassword: byId(updatePassword),
  activateSMTPConfig: byId(activateProvider),
  deactivateSMTPConfig: byId(deactivateProvider),
  removeSMTPConfig: byId(removeProvider),
  testSMTPConfig: test,
  testSMTPConfigById({ id, receiverAddress }, call) {
    permit(call, 'iam.write');
    requireLengths({ Id: id, ReceiverAddress: receiverAddress });
    return sendTest(writtenProvider(call.store, id, 'SMTP-99klw').written, receiverAddress);
  },

  getEmailProvider: (_, call) => ({ config: asEmailProvider(read(call, ({ active }) => active)) }),
  getEmailProviderById: ({ id }, call) => ({
    config: asEmailProvider(read(call, (provider) => provider.id === id)),
  }),
  listEmailProviders: ({ query }, call) => search(list(call).map(asEmailProvider), query),
  addEmailProviderSMTP: add,
  updateEmailProviderSMTP: write(updateProvider),
  updateEmailProviderSMTPPassword: byId(updatePassword),
  addEmailProviderHTTP(request, call) {
    permit(call, 'iam.write');
    return putRelay(call.store, request);
  },
  updateEmailProviderHTTP(request, call) {
    permit(call, 'iam.write');
    const { signingKey } = putRelay(call.store, request);
    return { signingKey: request.expirationSigningKey && signingKey };
  },
  activateEmailProvider: byId(activateProvider),
  deactivateEmailProvider: byId(deactivateProvider),
  removeEmailProvider: byId(removeProvider),
  testEmailProviderSMTP: test,
});
