import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import type { Ref } from '../../src/api/kind.ts';
import { CLUSTER_PROVIDER_CONFIG, SMTP_CONFIG } from '../../src/api/provider/kinds.ts';
import type { MailUser, ProviderConfig, SmtpConfig } from '../../src/api/provider/schema.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import { mailUsersAfter } from '../../src/plan/provider/mail-users.ts';
import { isRefused } from '../../src/plan/provider/ownership.ts';
import { planSmtpCleanup } from '../../src/plan/provider/smtp.ts';
import { load, type Change } from '../core/module.ts';
import { goesWithItsServer, secretOf, type Connector } from './connection.ts';
import {
  activateProvider,
  cleanupChanges,
  listProviders,
  removeProvider,
  type Admin,
  type SmtpProviders,
} from './smtp-providers.ts';

export type MailUserEffects = { endSmtpUses(ref: Ref, refused: MailUser[]): Promise<void> };

/** Ends a namespace's mail from the side of the ClusterProviderConfig, whatever has become of its Configs. */
export class MailUsers {
  constructor(
    private readonly kube: TrackedKube,
    private readonly connector: Connector,
    private readonly providers: SmtpProviders,
  ) {}

  readonly effects: MailUserEffects = {
    endSmtpUses: async (ref, refused) => {
      const admin = await this.admin(await load(this.kube, CLUSTER_PROVIDER_CONFIG, ref));
      const { reactivate, remove } = await this.cleanup(admin, refused);
      if (reactivate) await activateProvider(admin, reactivate.id);
      for (const { id } of remove) await removeProvider(admin, id);
    },
  };

  /** Undefined where there is nobody to keep track of. */
  async of(config: ProviderConfig): Promise<MailUser[] | undefined> {
    const { metadata, status } = config;
    if (metadata.namespace || goesWithItsServer(config)) return undefined;
    const where = { providerConfig: metadata.name };
    const configs = (await unlessUnserved(this.kube.list<SmtpConfig>(SMTP_CONFIG, { where }))) ?? [];
    const sharing = { type: CLUSTER_PROVIDER_CONFIG, shared: metadata, home: secretOf(config)?.namespace };
    return mailUsersAfter(status?.mailUsers ?? [], configs, sharing);
  }

  async changes(config: ProviderConfig): Promise<Change[]> {
    const refused = (await this.of(config))?.filter(isRefused) ?? [];
    return refused.length > 0 ? cleanupChanges(await this.cleanup(await this.admin(config), refused)) : [];
  }

  private async admin(config: ProviderConfig): Promise<Admin> {
    const zitadel = await this.connector.connectWith(CLUSTER_PROVIDER_CONFIG, config);
    return zitadel.service(AdminServiceDefinition);
  }

  private async cleanup(admin: Admin, refused: MailUser[]): Promise<ReturnType<typeof planSmtpCleanup>> {
    const owners = refused.map((metadata) => this.providers.ownerOf({ metadata }));
    const providers = await listProviders(admin, { owners });
    // One of them may have displaced another.
    const earlier = providers.find(({ id, ours }) => !ours && refused.some((user) => user.displaced === id));
    return planSmtpCleanup({ providers, displaced: earlier?.id });
  }
}
