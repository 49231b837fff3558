import { readFile } from 'node:fs/promises';
import { retry, wait } from '../../src/api/problem.ts';
import { LOOK_AGAIN } from '../../src/api/run.ts';
import type { Backend, Reloads } from '../../src/api/trust/backend.ts';
import { trustSettings, type TrustSettings } from '../../src/api/trust/settings.ts';
import { certificatesIn } from '../../src/clients/https/authorities.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { AccessRequests } from '../../src/clients/trust/access-requests.ts';
import { configBackend } from '../../src/clients/trust/config-backend.ts';
import { fileStore, mountedStore } from '../../src/clients/trust/config-store.ts';
import { gardenerBackend } from '../../src/clients/trust/gardener.ts';
import type { IssuerPolicy } from '../../src/clients/trust/issuer.ts';
import { Mirror } from '../../src/clients/trust/mirror.ts';
import { OnboardingServer } from '../../src/clients/trust/onboarding.ts';
import type { Context } from '../core/module.ts';

export interface Services extends Pick<Context, 'kube' | 'runs'> {
  settings: TrustSettings;
  policy: IssuerPolicy;
  server: OnboardingServer;
  mirror: Mirror;
  /** Throws where none is set. */
  backend(): Backend;
  /** Undefined where the API server does not tell, or reads no file of ours. */
  reloads(): Promise<Reloads | undefined>;
  /** Tells the back end's one writer to look at the records again. */
  wakePublisher(): Promise<void>;
  /** Only where a platform kubeconfig is set. */
  platform?: AccessRequests;
  /** The operator's CAs if there are any, then the public ones. */
  authorities(): Promise<(string | undefined)[]>;
}

const NO_REGISTRAR = 'The worker has nowhere to register issuers. Start it with --trust-registrar.';

function backendOf(kube: Kube, server: OnboardingServer, mirror: Mirror, settings: TrustSettings): Backend {
  const { trustRegistrar: chosen } = settings;
  const maxTokenSeconds = Math.floor(settings.trustMaxTokenLifetime / 1000);
  if (!chosen) throw wait('RegistrarMissing', NO_REGISTRAR);
  if (chosen.type === 'gardener') return gardenerBackend(kube, server, maxTokenSeconds);
  const store = chosen.type === 'file' ? fileStore(chosen.path) : mountedStore(kube, server, chosen);
  return configBackend(store, { kube, server, mirror, maxTokenSeconds });
}

async function authoritiesIn(file: string | undefined): Promise<(string | undefined)[]> {
  if (!file) return [undefined];
  const certificates = certificatesIn(await readFile(file, 'utf8').catch(() => ''));
  if (certificates) return [certificates.join(''), undefined];
  const message = `--trust-ca-file ${file} must be a readable PEM file of up to 64 KiB. Correct it.`;
  throw retry('CaFileInvalid', message);
}

export function servicesOf({ kube, runs, settings: parse }: Context): Services {
  const settings = parse(trustSettings);
  const { trustRegistrar, trustPlatformKubeconfig, trustAllowedNetworks: allowedNetworks } = settings;
  const server = new OnboardingServer(kube);
  const mirror = new Mirror(kube, server, settings.trustMirrorUrl);
  let backend: Backend | undefined;
  return {
    kube,
    runs,
    settings,
    policy: { guard: { allowedNetworks }, domains: settings.trustIssuerDomains },
    server,
    mirror,
    backend: () => (backend ??= backendOf(kube, server, mirror, settings)),
    reloads: async () => (trustRegistrar?.type === 'gardener' ? undefined : server.reloads()),
    async wakePublisher() {
      await runs.inTime(() =>
        runs.client.workflow.signalWithStart('publishIssuers', {
          workflowId: `${runs.cluster}/publishIssuers`,
          taskQueue: runs.taskQueue,
          signal: LOOK_AGAIN,
          signalArgs: [],
          // A revocation must not queue behind other tenants' runs.
          priority: { priorityKey: 1 },
          staticSummary: 'Publish the trusted issuers to the onboarding API server',
        }),
      );
    },
    platform: trustPlatformKubeconfig ? new AccessRequests(trustPlatformKubeconfig) : undefined,
    authorities: () => authoritiesIn(settings.trustCaFile),
  };
}
