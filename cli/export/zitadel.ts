import { Connector } from '../../activities/provider/connection.ts';
import { exportFrom } from '../../activities/provider/export.ts';
import { CONFIGS, configRefTo } from '../../src/api/provider/kinds.ts';
import type { ProviderConfig } from '../../src/api/provider/schema.ts';
import type { KubeObject } from '../../src/api/resource.ts';
import { objectName } from '../../src/api/schema.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { setZitadelRate } from '../../src/clients/zitadel/rate.ts';
import { consentTo, refusalOf } from '../../src/plan/consent.ts';
import type { Exported } from '../../src/plan/export.ts';
import { sharingOf } from '../../src/plan/provider/config-use.ts';
import { HOLDING_KINDS } from '../../src/plan/provider/export-holders.ts';
import { UsageError, parseSettings, workerSettings } from '../../worker/settings.ts';
import { kindsNamed } from '../cluster/targets.ts';
import type { Job } from './job.ts';

async function configOf({
  kube,
  flags: { providerConfig: path },
  options: { namespace },
}: Job): Promise<ProviderConfig> {
  if (!path) throw new UsageError('Name the Zitadel with --provider-config, or run: authloom export nats');
  const [name = '', typed, ...extra] = path.split('/').reverse();
  const kinds = CONFIGS.filter((kind) => typed === undefined || kindsNamed(typed).includes(kind));
  if (kinds.length === 0 || extra.length > 0 || !objectName.safeParse(name).success)
    throw new UsageError(
      `--provider-config: "${path}" is not NAME, providerconfig/NAME or clusterproviderconfig/NAME.`,
    );
  for (const kind of kinds) {
    const config = await unlessUnserved(
      kube.get<ProviderConfig>(kind, kind.namespaced ? { name, namespace } : { name }),
    );
    if (config) return config;
  }
  const sought = kinds.map(({ kind, namespaced }) => `${kind} ${namespaced ? `${namespace}/` : ''}${name}`);
  throw new UsageError(`There is no ${sought.join(' and no ')}. Check -n and --provider-config.`);
}

export async function exportZitadel(job: Job): Promise<Exported> {
  const { kube, flags, options, resources, onProgress } = job;
  if (flags.org?.trim() === '') throw new UsageError("--org needs an organization's ID.");
  setZitadelRate(parseSettings(workerSettings.pick({ zitadelRate: true }), flags).zitadelRate);
  const config = await configOf(job);
  const use = { ...sharingOf(config), user: { metadata: { namespace: options.namespace } } as KubeObject };
  if (!config.metadata.namespace && consentTo(use) === 'Refused') throw refusalOf(use);
  return exportFrom(await new Connector(kube).open(config), {
    ...{ ...options, onProgress, orgId: flags.org },
    providerConfigRef: configRefTo(config.metadata),
    resources: await resources(HOLDING_KINDS),
  });
}
