import type { Problem } from '../../src/api/problem.ts';
import type { KubeObject } from '../../src/api/resource.ts';
import { allowedNamespacesOf, consentTo, refusalOf, type Use } from '../../src/plan/consent.ts';
import { mayUse } from '../core/consent.ts';
import type { System } from './resolver.ts';

type Request = Omit<Use, 'served'>;

/** Looks for evidence, which may take a call to a server, only where the answer depends on it. */
export async function useOf(request: Request, wasServed: () => Promise<boolean>): Promise<Use> {
  const matters = consentTo({ ...request, served: true }) !== consentTo({ ...request, served: false });
  return { ...request, served: matters && (await wasServed()) };
}

/** Asks, and so records the answer on the object of this pass. */
export const refusalFor = (use: Use): Problem | undefined => (mayUse(use) ? undefined : refusalOf(use));

export async function systemRefusal(
  user: KubeObject,
  { sharing }: System,
  wasServed: () => Promise<boolean>,
): Promise<Problem | undefined> {
  // Off the record, so that its accounts go on as inherited when the settings name another default.
  if (!sharing || (sharing.allowedByDefault && !allowedNamespacesOf(sharing.shared))) return undefined;
  return refusalFor(await useOf({ user, ...sharing }, wasServed));
}

/** Whether the answer is no even for a use that has been served. It records nothing. */
export const isWithdrawn = (user: KubeObject, sharing: System['sharing']): boolean =>
  sharing !== undefined && consentTo({ user, ...sharing, served: true }) === 'Refused';
