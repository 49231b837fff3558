// Which domains a TrustedDomain stands for, and who else asks for one that it gives up.
import { DELETION_POLICY, deletionPolicyOf, refOf, type Ref } from '../../api/kind.ts';
import { retry, stall } from '../../api/problem.ts';
import { EXTERNAL_NAME, configPathOf } from '../../api/provider/kinds.ts';
import type { TrustedDomain } from '../../api/provider/schema.ts';
import type { Domain } from '../../api/provider/steps.ts';
import { describe } from '../../api/resource.ts';
import { consentTo, type Use } from '../consent.ts';
import { parametersOf } from './config-use.ts';
import { madeDomains } from './ownership.ts';

/** A domain that an object owns and has stopped asking for, with the object that takes it over, if there is one. */
export type GivenUp = Domain & { next?: Ref };

export const externalNameOf = ({ instanceId, domain }: Domain): string => `${instanceId}/${domain}`;

export function parseExternalName(name: string | undefined): Domain | undefined {
  const [, instanceId, domain] = /^([^/]+)\/([^/]+)$/.exec(name ?? '') ?? [];
  return instanceId && domain ? { instanceId, domain } : undefined;
}

const boundDomainOf = ({ metadata }: TrustedDomain): Domain | undefined =>
  parseExternalName(metadata.annotations?.[EXTERNAL_NAME]);

/** Zitadel compares the name exactly, and a browser sends it in lower case. */
export function domainOf(object: TrustedDomain): string {
  const { domain = boundDomainOf(object)?.domain } = parametersOf(object);
  if (domain) return domain.toLowerCase();
  const message = 'spec.forProvider.domain is not set. Set it, or the external name INSTANCE/DOMAIN.';
  throw stall('InvalidSpec', message);
}

/** Any namespace may add a domain through a ClusterProviderConfig, but only an allowed one may adopt one. */
export const isAllowed = (use?: Use): boolean => !use || consentTo(use) === 'Allowed';

/** All that the object owns, except the domain that it still wants. */
export const givenUpBy = (object: TrustedDomain, use?: Use, wanted?: Domain): Domain[] =>
  madeDomains(object, { allowed: isAllowed(use) })
    .filter((id) => !wanted || id !== externalNameOf(wanted))
    .flatMap((id) => parseExternalName(id) ?? []);

/**
 * The others that ask for a domain, judged by the spec, since one may be new or about to give it up itself. All but a
 * neighbour, which has the same namespace and ProviderConfig, have yet to prove that their credentials reach it.
 */
export function claimantsOf(
  owner: TrustedDomain,
  wanted: Domain,
  all: TrustedDomain[],
): { neighbour?: TrustedDomain; others: TrustedDomain[] } {
  const { uid, namespace } = owner.metadata;
  const sameConfig = (other: TrustedDomain): boolean => configPathOf(other) === configPathOf(owner);
  const others = all.filter((other) => {
    if (other.metadata.uid === uid || other.metadata.deletionTimestamp) return false;
    const bound = boundDomainOf(other);
    const { domain = bound?.domain, instanceId } = parametersOf(other);
    const instance = instanceId || bound?.instanceId;
    return (
      domain?.toLowerCase() === wanted.domain &&
      (instance ? instance === wanted.instanceId : sameConfig(other))
    );
  });
  return { neighbour: others.find((one) => one.metadata.namespace === namespace && sameConfig(one)), others };
}

/** The first whose credentials reach the domain. One that had it, and could not be checked, may still need it. */
export function nextOwnerOf(
  owner: TrustedDomain,
  wanted: Domain,
  { others, checks }: { others: TrustedDomain[]; checks: PromiseSettledResult<boolean>[] },
): Ref | undefined {
  const next = others[checks.findIndex((check) => check.status === 'fulfilled' && check.value)];
  const hadIt = ({ status }: TrustedDomain): boolean => status?.atProvider?.id === externalNameOf(wanted);
  const unchecked = others.find((other, at) => checks[at]?.status === 'rejected' && hadIt(other));
  if (next || !unchecked || deletionPolicyOf(owner) === 'delete') return next && refOf(next);
  const message = `${describe(unchecked, unchecked.metadata)} also has ${wanted.domain}, and its Zitadel cannot be read. Wait for that, or set ${DELETION_POLICY}=delete to remove the domain all the same.`;
  throw retry('DomainShared', message);
}
