import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { Status } from 'nice-grpc';
import { digest } from '../../src/api/fingerprint.ts';
import { adopts } from '../../src/api/kind.ts';
import { retry } from '../../src/api/problem.ts';
import { EXTERNAL_NAME, doubtAbout } from '../../src/api/provider/kinds.ts';
import type { SmtpConfig } from '../../src/api/provider/schema.ts';
import type { Name } from '../../src/api/resource.ts';
import { hasCode, isGone } from '../../src/clients/zitadel/errors.ts';
import { shows } from '../../src/clients/zitadel/trailing.ts';
import type { Service } from '../../src/clients/zitadel/zitadel.ts';
import { consentTo, type Use } from '../../src/plan/consent.ts';
import { madeId } from '../../src/plan/provider/ownership.ts';
import { ACTIVE, ownerIn, type SmtpProvider } from '../../src/plan/provider/smtp.ts';
import type { Change } from '../core/module.ts';
import type { Connector } from './connection.ts';

export type Admin = Service<typeof AdminServiceDefinition>;

/** Zitadel's list leaves this field out. Undefined if the provider has gone since it was listed. */
async function replyToOf(admin: Admin, id: string): Promise<string | undefined> {
  try {
    return (await admin.getSMTPConfigById({ id })).smtpConfig?.replyToAddress ?? '';
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
}

/** `ours` are those with the mark of one of the `owners`, or with one of the `ids`. */
export async function listProviders(
  admin: Admin,
  { owners, ids = [], named }: { owners: string[]; ids?: unknown[]; named?: string },
): Promise<SmtpProvider[]> {
  const providers = [];
  for (const listed of (await admin.listSMTPConfigs({})).result) {
    const { id, state, host, user, senderAddress, senderName, tls, description } = listed;
    const ours = owners.includes(ownerIn(description) ?? '') || ids.includes(id);
    const found = (!ours && id === named) || undefined;
    const replyToAddress = ours || found ? await replyToOf(admin, id) : '';
    if (replyToAddress === undefined) continue;
    const settings = { host, user, senderAddress, senderName, replyToAddress, tls, description };
    providers.push({ id, ...settings, ours, found, active: state === ACTIVE });
  }
  return providers;
}

export async function activateProvider(admin: Admin, id: string): Promise<void> {
  // Zitadel activates an ID that it does not have, and so turns the real provider off.
  if (!(await shows(async () => (await replyToOf(admin, id)) !== undefined)))
    throw retry('SmtpProviderNotShown', `Zitadel does not show the SMTP provider ${id}.`);
  await admin.activateSMTPConfig({ id }).catch((error: unknown) => {
    // It is active already; confirmSmtpProvider tells any other failed precondition apart.
    if (!hasCode(error, Status.FAILED_PRECONDITION)) throw error;
  });
}

export async function removeProvider(admin: Admin, id: string): Promise<void> {
  await admin.removeSMTPConfig({ id }).catch((error: unknown) => {
    if (!isGone(error)) throw error;
  });
}

export function cleanupChanges({
  reactivate,
  remove,
}: {
  reactivate?: SmtpProvider;
  remove: SmtpProvider[];
}): Change[] {
  const at = ({ id }: SmtpProvider): Omit<Change, 'action'> => ({
    system: 'Zitadel',
    target: `SMTP provider ${id}`,
  });
  const removals = remove.map((provider): Change => ({ action: 'delete', ...at(provider) }));
  return reactivate ? [{ action: 'update', ...at(reactivate), fields: ['active'] }, ...removals] : removals;
}

/** An instance's SMTP providers, and which of them a Config owns. */
export class SmtpProviders {
  constructor(
    private readonly connector: Connector,
    private readonly cluster: string,
  ) {}

  /** By name, not UID, so that an object that is applied again finds the provider it left behind. */
  ownerOf({ metadata }: { metadata: Name }): string {
    return digest([this.cluster, metadata.namespace, metadata.name]);
  }

  async admin(config: SmtpConfig): Promise<Admin> {
    return (await this.connector.connect(config)).service(AdminServiceDefinition);
  }

  /** The Config's use of a ClusterProviderConfig, if it names one. */
  async useOf(config: SmtpConfig): Promise<Use | undefined> {
    const use = await this.connector.useOf(config);
    if (!use || consentTo({ ...use, served: true }) === consentTo(use)) return use;
    const id = madeId(config);
    const served =
      id !== undefined &&
      (doubtAbout(config) === undefined ||
        (await this.list(config)).some((provider) => provider.ours && provider.id === id));
    return { ...use, served };
  }

  /** An ID counts only with consent: a tenant can write the annotation, and get any ID into status from a server of its own. */
  async of(config: SmtpConfig): Promise<SmtpProvider[]> {
    const use = await this.useOf(config);
    if (use && consentTo(use) === 'Refused') return this.list(config);
    const named = config.metadata.annotations?.[EXTERNAL_NAME];
    return this.list(config, [madeId(config), adopts(config) ? named : undefined], named);
  }

  private async list(config: SmtpConfig, ids: unknown[] = [], named?: string): Promise<SmtpProvider[]> {
    return listProviders(await this.admin(config), { owners: [this.ownerOf(config)], ids, named });
  }
}
