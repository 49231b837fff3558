import { readFile } from 'node:fs/promises';
import { retry, wait } from '../../src/api/problem.ts';
import type { Name } from '../../src/api/resource.ts';
import { LOOK_AGAIN } from '../../src/api/run.ts';
import { CONTROL_PLANE } from '../../src/api/trust/kinds.ts';
import { trustSettings, type TrustSettings } from '../../src/api/trust/settings.ts';
import { certificatesIn } from '../../src/clients/https/authorities.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { AccessRequests } from '../../src/clients/trust/access-requests.ts';
import type { Backend } from '../../src/clients/trust/backend.ts';
import { ConfigBackend } from '../../src/clients/trust/config-backend.ts';
import { fileStore, mountedStore } from '../../src/clients/trust/config-store.ts';
import { GardenerBackend } from '../../src/clients/trust/gardener.ts';
import type { IssuerPolicy } from '../../src/clients/trust/issuer.ts';
import { OnboardingServer } from '../../src/clients/trust/onboarding.ts';
import { Registrar } from '../../src/clients/trust/registrar.ts';
import { Writer } from '../../src/clients/trust/writer.ts';
import type { Context } from '../core/module.ts';

export const writerIdOf = (cluster: string): string => `${cluster}/publishIssuers`;

export interface Services {
  kube: Kube;
  settings: TrustSettings;
  policy: IssuerPolicy;
  server: OnboardingServer;
  registrar: Registrar;
  writer: Writer;
  wakeWriter(): Promise<void>;
  hasOpenRun(controlPlane: Name): Promise<boolean>;
  /** Only where a platform kubeconfig is set. */
  platform?: AccessRequests;
  /** The operator's CAs if there are any, then the public ones. */
  authorities(): Promise<(string | undefined)[]>;
}

function backendOf(kube: Kube, server: OnboardingServer, settings: TrustSettings): Backend | undefined {
  const { trustRegistrar: chosen, trustMirrorUrl: mirrorUrl } = settings;
  const maxTokenSeconds = Math.floor(settings.trustMaxTokenLifetime / 1000);
  if (!chosen) return undefined;
  if (chosen.type === 'gardener') return new GardenerBackend(kube, server, maxTokenSeconds);
  const store = chosen.type === 'file' ? fileStore(chosen.path) : mountedStore(kube, server, chosen);
  return new ConfigBackend(store, { kube, server, maxTokenSeconds, mirrorUrl });
}

async function authoritiesIn(file: string | undefined): Promise<(string | undefined)[]> {
  if (!file) return [undefined];
  const certificates = certificatesIn(await readFile(file, 'utf8').catch(() => ''));
  if (certificates) return [certificates.join(''), undefined];
  throw retry(
    'CaFileInvalid',
    `--trust-ca-file ${file} must be a readable PEM file of up to 64 KiB. Correct it.`,
  );
}

export function servicesOf({ kube, runs, settings: parse }: Context): Services {
  const settings = parse(trustSettings);
  const policy = {
    guard: { allowedNetworks: settings.trustAllowedNetworks },
    domains: settings.trustIssuerDomains,
  };
  const server = new OnboardingServer(kube);
  const backend = backendOf(kube, server, settings);

  async function wakeWriter(): Promise<void> {
    await runs.inTime(() =>
      runs.client.workflow.signalWithStart('publishIssuers', {
        workflowId: writerIdOf(runs.cluster),
        taskQueue: runs.taskQueue,
        signal: LOOK_AGAIN,
        signalArgs: [],
        // A revocation must not queue behind other tenants' runs.
        priority: { priorityKey: 1 },
        staticSummary: 'Publish the trusted issuers to the onboarding API server',
      }),
    );
  }

  const registrar = new Registrar({
    kube,
    wakeWriter,
    perNamespace: settings.trustNamespaceQuota,
    reservedIssuers: async () => [...settings.trustReservedIssuers, ...(await server.ownIssuers())],
    backend() {
      if (backend) return backend;
      throw wait(
        'RegistrarMissing',
        'The worker has nowhere to register issuers. Start it with --trust-registrar.',
      );
    },
  });
  return {
    kube,
    settings,
    policy,
    server,
    registrar,
    wakeWriter,
    hasOpenRun: (name) => runs.isOpen(runs.idOf(CONTROL_PLANE, name)),
    writer: new Writer(kube, registrar, policy),
    platform: settings.trustPlatformKubeconfig
      ? new AccessRequests(settings.trustPlatformKubeconfig)
      : undefined,
    authorities: () => authoritiesIn(settings.trustCaFile),
  };
}
