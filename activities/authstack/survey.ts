import { AsyncResource } from 'node:async_hooks';
import PQueue from 'p-queue';
import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import type { AuthStackSettings } from '../../src/api/authstack/module.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import type { Site } from '../../src/api/authstack/status.schema.ts';
import { canonical } from '../../src/api/fingerprint.ts';
import type { Ref } from '../../src/api/kind.ts';
import { stall } from '../../src/api/problem.ts';
import { INSTANCE, doubtAbout, observedId } from '../../src/api/provider/kinds.ts';
import type { Instance } from '../../src/api/provider/schema.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import { revisionsOf } from '../../src/clients/helm/records.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import { checkStack } from '../../src/plan/authstack/checks.ts';
import { databaseSecretsOf } from '../../src/plan/authstack/keep-database.ts';
import {
  claimsOf,
  declaredStatus,
  observerOf,
  stackOf,
  type StatusChanges,
} from '../../src/plan/authstack/stack.ts';
import { mergePatch } from '../../src/plan/status.ts';
import { load } from '../core/module.ts';
import { checkNewClaims } from './claims.ts';
import { readPermission } from './permission.ts';
import { configChanges, restrictProviderConfigs } from './provider-config.ts';
import { installationAt, ownershipAt } from './sites.ts';
import { clusterUidOf, kubeconfigOf, reach } from './target.ts';

export interface Standing {
  installed: boolean;
  discovers: boolean;
  /** Why the published instance ID no longer holds, if it does not. */
  doubt?: string;
  status?: StatusChanges;
  /** The ProviderConfigs that give access which the stack has changed or given up. */
  outdatedConfigs?: string[];
}

export interface Survey {
  status: StatusChanges;
  release: string;
  claimed: boolean;
  kubeconfig?: Name;
  /** Set if the stack is installed in its own namespace: the Secrets that must not go before the stack does. */
  keptSecrets?: Name[];
  /** The optional steps that the spec asks for. */
  uses: Record<
    'generator' | 'masterkeySource' | 'database' | 'pat' | 'push' | 'discovery' | 'smtp',
    boolean
  > &
    Partial<Record<'passwordCheck' | 'databaseGuard', boolean>>;
}

export type SurveyReads = {
  readStackStanding(ref: Ref): Promise<Standing>;
  checkStackSpec(ref: Ref): Promise<Survey>;
};
export type SurveyEffects = Record<'claimSite' | 'restrictProviderConfigs', (ref: Ref) => Promise<void>>;

async function checkNotMoved(kube: TrackedKube, object: AuthStack, wanted: Site): Promise<void> {
  const { site, release } = object.status ?? {};
  if (!site || (site.cluster === wanted.cluster && site.namespace === wanted.namespace)) return;
  const name = stackOf(object).release;
  const untouched = async (): Promise<boolean> => {
    const target = await reach(kube, site.kubeconfig);
    return (await revisionsOf({ name, namespace: site.namespace, kube: target.kube })).length === 0;
  };
  if (!release && (await untouched())) return;
  const change =
    site.cluster === wanted.cluster
      ? 'spec.namespace names another namespace'
      : 'its ProviderConfig leads to another cluster';
  throw stall(
    'TargetChanged',
    `The release ${name} is installed in ${site.namespace}, but ${change} now. Change it back, or delete this stack and apply it again.`,
  );
}

/** Where the spec puts the stack. Throws for a spec that must not be acted on. */
export async function siteOf(kube: TrackedKube, object: AuthStack, allowedHomes?: string[]): Promise<Site> {
  const stack = stackOf(object);
  const { refusal } = await readPermission(kube, object, allowedHomes);
  if (refusal) throw refusal;
  checkStack(stack);
  const kubeconfig = await kubeconfigOf(kube, stack);
  const cluster = await clusterUidOf(await reach(kube, kubeconfig));
  const site = { cluster, namespace: stack.namespace, kubeconfig, claims: claimsOf(stack, cluster) };
  await checkNotMoved(kube, object, site);
  await checkNewClaims(kube, object, site);
  return site;
}

export function surveyActivities(
  kube: TrackedKube,
  { stackNamespaces }: AuthStackSettings,
): { reads: SurveyReads; effects: SurveyEffects } {
  const read = (ref: Ref): Promise<AuthStack> => load(kube, AUTH_STACK, ref);
  const oneAtATime = new PQueue({ concurrency: 1 });

  /** Writes, then looks again: of two workers that claim at once, at least one sees the other. */
  async function claim(ref: Ref): Promise<void> {
    const object = await read(ref);
    const before = object.status?.site;
    const site = await siteOf(kube, object, stackNamespaces);
    const write = (from: unknown, to: unknown): Promise<AuthStack> =>
      kube.patch(
        AUTH_STACK,
        ref,
        { metadata: { uid: ref.uid }, status: { site: mergePatch(from, to) } },
        'status',
      );

    if (!(await write(before, site)).status?.site) {
      throw stall(
        'CrdOutdated',
        "The AuthStack CRD has no status.site, so it is not Authloom's. Install the one from `authloom crds`.",
      );
    }
    await checkNewClaims(kube, object, site).catch(async (error: unknown) => {
      await write(site, before);
      throw error;
    });
  }

  return {
    reads: {
      async readStackStanding(ref) {
        const object = await read(ref);
        const { record, refusal } = await readPermission(kube, object, stackNamespaces);
        const changes = refusal ? [] : await configChanges(kube, object);
        const facts = {
          installed: object.status?.installed === true,
          status: record,
          outdatedConfigs: changes.map(({ type, metadata }) => describe(type, metadata)),
        };
        if (!object.spec.instanceDiscovery?.enabled) return { ...facts, discovers: false };
        const name = observerOf(stackOf(object));
        const observer = await kube.get<Instance>(INSTANCE, name).catch(() => undefined);
        const current =
          observedId(observer) !== undefined && observedId(observer) === object.status?.instanceId;
        const doubt = `${describe(INSTANCE, name)}: ${doubtAbout(observer) ?? 'Its ID is not published yet.'}`;
        return { ...facts, discovers: true, doubt: current ? undefined : doubt };
      },

      async checkStackSpec(ref) {
        const object = await read(ref);
        const { spec, status } = object;
        const stack = stackOf(object);
        const site = await siteOf(kube, object, stackNamespaces);
        const release = `${stack.namespace}/${stack.release}`;
        const owned =
          status?.ownedRelease === release ||
          (await ownershipAt(await installationAt(kube, object, site))).release;
        const databaseGuard = spec.database.embedded !== undefined || status?.keepsDatabase === true;
        const keptSecrets = databaseGuard ? databaseSecretsOf(stack) : [];
        return {
          status: {
            ...declaredStatus(stack, spec.version || status?.release?.chartVersion),
            ownedRelease: owned ? release : '',
          },
          release,
          claimed: canonical(site) === canonical(status?.site),
          kubeconfig: site.kubeconfig && { name: site.kubeconfig.name, namespace: site.kubeconfig.namespace },
          keptSecrets: !site.kubeconfig && site.namespace === stack.home ? keptSecrets : undefined,
          uses: {
            generator: spec.externalSecrets?.generate === true,
            masterkeySource: Boolean(spec.firstInstance?.masterkey.inline || stack.inputPath),
            database: spec.database.embedded !== undefined,
            discovery: spec.instanceDiscovery?.enabled === true,
            databaseGuard,
            passwordCheck: true,
            pat: stack.bootstraps,
            push: stack.push !== undefined,
            smtp: spec.smtp?.enabled === true,
          },
        };
      },
    },
    effects: {
      // Unbound, a claim that had to queue would conceal its kubeconfig in the context of the one before.
      claimSite: (ref) => oneAtATime.add(AsyncResource.bind(() => claim(ref))),
      restrictProviderConfigs: async (ref) => restrictProviderConfigs(kube, await read(ref)),
    },
  };
}
