import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import type { Ref } from '../../src/api/kind.ts';
import type { StepResult } from '../../src/api/plan.ts';
import { Problem } from '../../src/api/problem.ts';
import { superseded } from '../../src/api/run.ts';
import type { Release } from '../../src/clients/helm/helm.ts';
import { targetOf } from '../../src/clients/helm/target.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { conceal } from '../../src/clients/secrecy.ts';
import { polled } from '../../src/plan/authstack/access.ts';
import type { Observation, Place } from '../../src/plan/authstack/observation.ts';
import { stackOf, type Stack } from '../../src/plan/authstack/stack.ts';
import { sensitiveValuesOf } from '../../src/plan/authstack/value-facts.ts';
import { load, type Activities } from '../core/module.ts';
import { observe, type Clients } from './observe.ts';

/** A stack at the site in its status, with the way to both clusters. */
export interface Installation extends Clients {
  object: AuthStack;
  stack: Stack;
  target: Kube;
  release: Release;
  clusterOf(place: Place): Kube;
  /** A step holds only names, and the world may have changed since its plan. So it asks a planner what to write. */
  ask<T>(planner: (seen: Observation) => T): Promise<T>;
}

/** The effects of some steps, as functions on an Installation. */
export type Works<Steps> = {
  [Name in keyof Steps]: (
    at: Installation,
    args: Steps[Name],
  ) => Promise<StepResult | undefined> | Promise<void>;
};

export function onInstallation<Steps>(clients: Clients, works: Works<Steps>): Activities {
  const { kube } = clients;
  const activities = Object.keys(works).map((name) => [
    name,
    async (ref: Ref, args: never): Promise<unknown> => {
      const object = await load<AuthStack>(kube, AUTH_STACK, ref);
      const { namespace, kubeconfig } = object.status?.site ?? {};
      if (!namespace) throw superseded();
      const [stack, target] = [{ ...stackOf(object), namespace }, await targetOf(kube, kubeconfig)];
      sensitiveValuesOf(stack).forEach(conceal);
      const at: Installation = {
        ...clients,
        object,
        stack,
        target,
        release: { name: stack.release, namespace, kube: target },
        clusterOf: ({ onTarget }) => (onTarget ? target : kube),
        ask: (planner) => observe(clients, object, planner),
      };
      return works[name as keyof Steps](at, args).catch((error: unknown) => {
        throw kubeconfig && error instanceof Problem ? new Problem(polled(error.facts)) : error;
      });
    },
  ]);
  return Object.fromEntries(activities) as Activities;
}
