import { ZitadelPool } from '../../src/clients/zitadel/zitadel.ts';
import type { Context, ModuleActivities } from '../core/module.ts';
import { Connector } from './connection.ts';
import { instanceActivities } from './instance.ts';
import { MailUsers } from './mail-users.ts';
import { examineProviderConfigs, providerConfigPreviews, providerConfigReads } from './provider-config.ts';
import { SmtpProviders } from './smtp-providers.ts';
import { smtpActivities } from './smtp.ts';
import { trustedDomainActivities } from './trusted-domain.ts';

export function activities({ kube, runs }: Context): ModuleActivities {
  const pool = new ZitadelPool();
  const connector = new Connector(kube, pool);
  const instances = instanceActivities(kube, connector);
  const domains = trustedDomainActivities(kube, connector);
  const providers = new SmtpProviders(connector, runs.cluster);
  const smtp = smtpActivities(kube, connector, providers);
  const mailUsers = new MailUsers(kube, connector, providers);
  return {
    reads: { ...providerConfigReads(kube, mailUsers), ...instances.reads, ...domains.reads, ...smtp.reads },
    effects: { ...domains.effects, ...smtp.effects, ...mailUsers.effects },
    drift: [instances.drift, domains.drift, smtp.drift],
    previews: [...providerConfigPreviews(kube, mailUsers), instances.preview, domains.preview, smtp.preview],
    examine: () => examineProviderConfigs(kube, connector),
    close: async () => pool.close(),
  };
}
