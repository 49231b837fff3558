import type { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { Status } from 'nice-grpc';
import { retry } from '../../api/problem.ts';
import type { SmtpProvider } from '../../api/provider/steps.ts';
import { unlessCode, unlessGone } from './errors.ts';
import { shows } from './trailing.ts';
import type { Service } from './zitadel.ts';

export type Admin = Service<typeof AdminServiceDefinition>;

/** Zitadel's state of the provider that sends. */
export const ACTIVE = 1;

/** Undefined if the provider has gone since it was listed. */
const replyToOf = (admin: Admin, id: string): Promise<string | undefined> =>
  unlessGone(admin.getSMTPConfigById({ id }).then(({ smtpConfig }) => smtpConfig?.replyToAddress ?? ''));

/** Zitadel's list leaves out the Reply-To address, which is read for those that are ours and the `named` one. */
export async function listProviders(
  admin: Admin,
  isOurs: (provider: Pick<SmtpProvider, 'id' | 'description'>) => boolean,
  named?: string,
): Promise<SmtpProvider[]> {
  const providers = [];
  for (const listed of (await admin.listSMTPConfigs({})).result) {
    const { id, state, host, user, senderAddress, senderName, tls, description } = listed;
    const ours = isOurs(listed);
    const replyToAddress = ours || id === named ? await replyToOf(admin, id) : '';
    if (replyToAddress === undefined) continue;
    const settings = { host, user, senderAddress, senderName, replyToAddress, tls, description };
    providers.push({ id, ...settings, ours, active: state === ACTIVE });
  }
  return providers;
}

export async function activateProvider(admin: Admin, id: string): Promise<void> {
  // Zitadel activates an ID that it does not have, and so turns the real provider off.
  if (!(await shows(async () => (await replyToOf(admin, id)) !== undefined)))
    throw retry('SmtpProviderNotShown', `Zitadel does not show the SMTP provider ${id}.`);
  // It is active already; confirmSmtpProvider tells any other failed precondition apart.
  await unlessCode(Status.FAILED_PRECONDITION, admin.activateSMTPConfig({ id }));
}
