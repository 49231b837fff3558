// What holds for every kind that names a ProviderConfig.
import { objectKey } from '../../api/fingerprint.ts';
import type { Kind } from '../../api/kind.ts';
import type { Action, Plan } from '../../api/plan.ts';
import { wait, waitFor, type Problem } from '../../api/problem.ts';
import {
  CLUSTER_PROVIDER_CONFIG,
  UNINSTALLED,
  goesWithItsServer,
  secretOf,
} from '../../api/provider/kinds.ts';
import type { Managed, ProviderConfig } from '../../api/provider/schema.ts';
import { conditionOf, describe, type KubeObject, type Name } from '../../api/resource.ts';
import type { Use } from '../consent.ts';
import { blockedBy } from '../plan.ts';

/** For what only a change in Zitadel can end. */
export const OUTSIDE_POLL_MS = 60_000;

export interface NamedConfig {
  kind: Kind;
  name: Name;
  config?: ProviderConfig;
}

export function parametersOf<T>({ spec }: KubeObject<{ forProvider: T; initProvider?: T }>): T {
  return { ...spec.initProvider, ...spec.forProvider };
}

export function inZitadel(verb: Action['verb'], target: string, summary?: string): Action {
  return { verb, system: 'Zitadel', target, summary };
}

/** Whether the object has seen its Zitadel go, and so knows without its ProviderConfig that no clean-up is possible. */
export const sawUninstall = (object: KubeObject): boolean =>
  conditionOf(object, 'Reconciling')?.reason === UNINSTALLED;

/** A ProviderConfig hears of an uninstall from the resource that issued its credential, and remembers it once that has gone. */
export function planUninstalled(config: ProviderConfig, login?: KubeObject | 'gone'): Plan {
  const remembers = login === 'gone' || login?.metadata.deletionTimestamp;
  const hears = typeof login === 'object' && sawUninstall(login);
  if (!hears && !(remembers && sawUninstall(config))) return {};
  const message =
    'Its Zitadel was uninstalled. Install it again, or delete this object and those that name it.';
  return blockedBy(wait(UNINSTALLED, message));
}

/** True once the AuthStack behind the ProviderConfig has uninstalled its Zitadel. */
export const isServerRemoved = (user: Managed, { config }: NamedConfig): boolean =>
  config ? goesWithItsServer(config) : sawUninstall(user);

export function configMissing({ kind, name }: NamedConfig): Problem {
  const message = `${describe(kind, name)} does not exist. Create it, or correct providerConfigRef.`;
  return waitFor(objectKey(kind, name), 'ProviderConfigMissing', message);
}

/** A ProviderConfig that is being deleted has been given up, and serves only clean-up. */
export function requireLive(user: Managed, via: NamedConfig): void {
  const named = describe(via.kind, via.name);
  const uninstalled = `The Zitadel behind ${named} was uninstalled. Install it again, or delete this object.`;
  if (isServerRemoved(user, via)) throw wait(UNINSTALLED, uninstalled);
  const deleting = `${named} is being deleted. Name another one, or delete this object.`;
  if (via.config?.metadata.deletionTimestamp) throw wait('ProviderConfigDeleting', deleting);
}

/** The owner's side of any use of a ClusterProviderConfig. */
export function sharingOf(config: ProviderConfig): Omit<Use, 'user'> {
  const home = secretOf(config)?.namespace;
  return { type: CLUSTER_PROVIDER_CONFIG, shared: config.metadata, home, served: false };
}

/** Undefined unless the object goes through a ClusterProviderConfig. */
export const useOf = (user: Managed, { kind, config }: NamedConfig): Use | undefined =>
  config && !kind.namespaced ? { user, ...sharingOf(config) } : undefined;
