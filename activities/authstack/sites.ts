import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import type { Site } from '../../src/api/authstack/status.schema.ts';
import type { Ref } from '../../src/api/kind.ts';
import { pathOf } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import type { Release } from '../../src/clients/helm/helm.ts';
import { revisionsOf } from '../../src/clients/helm/records.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import { conceal } from '../../src/clients/secrecy.ts';
import { ownershipOf, type Ownership } from '../../src/plan/authstack/ownership.ts';
import { stackOf, type Stack } from '../../src/plan/authstack/stack.ts';
import { sensitiveValuesOf } from '../../src/plan/authstack/value-facts.ts';
import { load } from '../core/module.ts';
import { polledIfRemote, reach, type Target } from './target.ts';

/** A stack at the place where it is installed, with the way to both clusters. */
export interface Installation {
  object: AuthStack;
  stack: Stack;
  /** The AuthStack's own cluster. */
  kube: TrackedKube;
  target: Target;
  release: Release;
}

export async function installationAt(
  kube: TrackedKube,
  object: AuthStack,
  site: Site,
): Promise<Installation> {
  const stack = { ...stackOf(object), namespace: site.namespace };
  sensitiveValuesOf(stack).forEach(conceal);
  const target = await reach(kube, site.kubeconfig);
  return {
    object,
    stack,
    kube,
    target,
    release: { name: stack.release, namespace: site.namespace, kube: target.kube },
  };
}

export const ownershipAt = async ({ object, release }: Installation): Promise<Ownership> =>
  ownershipOf(object, pathOf(release), await revisionsOf(release));

/** Functions on an Installation, as a workflow calls them. */
export type Opened<Works> = {
  [Name in keyof Works]: Works[Name] extends (at: Installation, ...args: infer Args) => infer Result
    ? (ref: Ref, ...args: Args) => Result
    : never;
};

/** Makes activities of functions on an Installation. They go by the site in status, which `claimSite` writes. */
export function onInstallation<
  Works extends Record<string, (at: Installation, ...args: never[]) => Promise<unknown>>,
>(kube: TrackedKube, works: Works): Opened<Works> {
  const activities = Object.entries(works).map(([name, work]) => [
    name,
    async (ref: Ref, ...args: never[]): Promise<unknown> => {
      const object = await load<AuthStack>(kube, AUTH_STACK, ref);
      if (!object.status?.site) throw superseded();
      const at = await installationAt(kube, object, object.status.site);
      return work(at, ...args).catch((error: unknown) => {
        throw polledIfRemote(at.target, error);
      });
    },
  ]);
  return Object.fromEntries(activities) as Opened<Works>;
}
