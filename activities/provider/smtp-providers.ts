import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { digest } from '../../src/api/fingerprint.ts';
import { adopts } from '../../src/api/kind.ts';
import { EXTERNAL_NAME, doubtAbout } from '../../src/api/provider/kinds.ts';
import type { SmtpConfig } from '../../src/api/provider/schema.ts';
import { isGone } from '../../src/clients/zitadel/errors.ts';
import type { Service } from '../../src/clients/zitadel/zitadel.ts';
import { consentTo, type Use } from '../../src/plan/consent.ts';
import { madeId } from '../../src/plan/provider/ownership.ts';
import { ACTIVE, ownerIn, type SmtpProvider } from '../../src/plan/provider/smtp.ts';
import type { Connector } from './connection.ts';

type Admin = Service<typeof AdminServiceDefinition>;

/** Zitadel's list leaves this field out. Undefined if the provider has gone since it was listed. */
export async function replyToOf(admin: Admin, id: string): Promise<string | undefined> {
  try {
    return (await admin.getSMTPConfigById({ id })).smtpConfig?.replyToAddress ?? '';
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
}

/** An instance's SMTP providers, and which of them a Config owns. */
export class SmtpProviders {
  constructor(
    private readonly connector: Connector,
    private readonly cluster: string,
  ) {}

  /** By name, not UID, so that an object that is applied again finds the provider it left behind. */
  ownerOf({ metadata }: SmtpConfig): string {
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
    const admin = await this.admin(config);
    const providers = [];
    for (const listed of (await admin.listSMTPConfigs({})).result) {
      const { id, state, host, user, senderAddress, senderName, tls, description } = listed;
      const ours = ownerIn(description) === this.ownerOf(config) || ids.includes(id);
      const found = (!ours && id === named) || undefined;
      const replyToAddress = ours || found ? await replyToOf(admin, id) : '';
      if (replyToAddress === undefined) continue;
      const settings = { host, user, senderAddress, senderName, replyToAddress, tls, description };
      providers.push({ id, ...settings, ours, found, active: state === ACTIVE });
    }
    return providers;
  }
}
