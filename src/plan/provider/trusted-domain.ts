import type { Ref } from '../../api/kind.ts';
import { wait } from '../../api/problem.ts';
import { allows, doubtAbout, observedId } from '../../api/provider/kinds.ts';
import type { DomainParameters, Instance, TrustedDomain } from '../../api/provider/schema.ts';
import { pathOf, type KubeObject } from '../../api/resource.ts';

const OUTSIDE_POLL_MS = 60_000;

export interface Domain {
  instanceId: string;
  domain: string;
}

export const parametersOf = ({ spec }: TrustedDomain): DomainParameters => ({
  ...spec.initProvider,
  ...spec.forProvider,
});

export const externalNameOf = ({ instanceId, domain }: Domain): string => `${instanceId}/${domain}`;

export function parseExternalName(name: string | undefined): Domain | undefined {
  const [, instanceId, domain] = /^([^/]+)\/([^/]+)$/.exec(name ?? '') ?? [];
  return instanceId && domain ? { instanceId, domain } : undefined;
}

export type Lookup =
  | { by: 'none' }
  | { by: 'name'; name: string; namespace: string; optional: boolean }
  | {
      by: 'labels';
      labels?: Record<string, string>;
      sameController: boolean;
      namespace: string;
      optional: boolean;
    };

/** Which Instance to look for, if any. A value that is already there wins unless its policy says Always. */
export function lookupOf(
  { instanceId, instanceIdRef: ref, instanceIdSelector: selector }: DomainParameters,
  home: string,
): Lookup {
  if (selector && (selector.policy?.resolve === 'Always' || (!ref && !instanceId))) {
    const { matchLabels: labels, matchControllerRef: sameController = false, namespace, policy } = selector;
    return {
      by: 'labels',
      labels,
      sameController,
      namespace: namespace || home,
      optional: policy?.resolution === 'Optional',
    };
  }
  if (!ref || (instanceId && ref.policy?.resolve !== 'Always')) return { by: 'none' };
  return {
    by: 'name',
    name: ref.name,
    namespace: ref.namespace || home,
    optional: ref.policy?.resolution === 'Optional',
  };
}

const controllerOf = (object: KubeObject): string | undefined =>
  object.metadata.ownerReferences?.find(({ controller }) => controller)?.uid;

/** The fields to write back to the spec. Only an observation that counts resolves. */
export function resolveInstance(
  consumer: KubeObject,
  { instanceIdRef: chosen }: DomainParameters,
  lookup: Exclude<Lookup, { by: 'none' }>,
  found: Instance[],
): Pick<DomainParameters, 'instanceId' | 'instanceIdRef'> {
  const sameController = (instance: Instance): boolean =>
    controllerOf(consumer) !== undefined && controllerOf(instance) === controllerOf(consumer);
  const usable = found.filter(
    (instance) =>
      observedId(instance) && (lookup.by === 'name' || !lookup.sameController || sameController(instance)),
  );
  const instance = usable.find(({ metadata }) => metadata.name === chosen?.name) ?? usable[0];
  if (instance) {
    const instanceIdRef = { ...chosen, name: instance.metadata.name, namespace: lookup.namespace };
    return { instanceId: observedId(instance), ...(lookup.by === 'labels' && { instanceIdRef }) };
  }
  if (lookup.optional) return {};
  throw wait(
    'InstanceNotObserved',
    lookup.by === 'name'
      ? `Instance ${pathOf(lookup)} gives no ID yet. ${doubtAbout(found[0]) ?? 'It has no ID.'}`
      : `No ready Instance in ${lookup.namespace} matches instanceIdSelector. Create one, or correct the selector.`,
  );
}

/** The domains that an object stops standing for. */
export interface GivenUp {
  /** It made them, and no other object needs them. */
  owned: Domain[];
  /** It made them, and another object takes them over. */
  shared: { domain: Domain; next: Ref }[];
  /** They were there before it, and stay. */
  found: Domain[];
}

export interface DomainObservation extends Pick<GivenUp, 'owned'>, Partial<Omit<GivenUp, 'owned'>> {
  wanted: Domain;
  /** If Zitadel has the wanted domain already, it is not this object's. */
  notOurs?: boolean;
  providerConfig?: string;
  /** Its status has domains that were handed over, and this observation counts them. */
  tookOver?: boolean;
  /** The domains that the wanted instance trusts. */
  trusted: string[];
  policies: string[];
}

export interface DomainStep extends Domain {
  action: 'add' | 'remove';
}

/** A replacement adds before it removes, except that Zitadel takes no two domains that differ only in case. */
export function planTrustedDomain({ wanted, owned, trusted, policies }: DomainObservation): DomainStep[] {
  const name = externalNameOf(wanted);
  const obsolete = allows(policies, 'Delete')
    ? owned.filter((domain) => externalNameOf(domain) !== name)
    : [];
  const removals = obsolete.map((domain): DomainStep => ({ action: 'remove', ...domain }));
  if (trusted.includes(wanted.domain)) return removals;

  if (!allows(policies, 'Create')) {
    const message = `Instance ${wanted.instanceId} does not trust ${wanted.domain}, and managementPolicies has no Create. Add either.`;
    throw wait('NotInZitadel', message, OUTSIDE_POLL_MS);
  }
  const add: DomainStep = { action: 'add', ...wanted };
  const namesake = trusted.find((domain) => domain.toLowerCase() === wanted.domain.toLowerCase());
  if (namesake === undefined) return [add, ...removals];
  if (obsolete.some(({ domain }) => domain === namesake)) return [...removals, add];
  const message = `The instance already trusts ${namesake}, which differs from ${wanted.domain} only in case. Use that spelling, or remove it in Zitadel.`;
  throw wait('DomainConflict', message, OUTSIDE_POLL_MS);
}
