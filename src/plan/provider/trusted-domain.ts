import { adopts } from '../../api/kind.ts';
import type { Findings, Plan, StepOf, StepResult } from '../../api/plan.ts';
import { wait } from '../../api/problem.ts';
import { TRUSTED_DOMAIN, allows, configPathOf } from '../../api/provider/kinds.ts';
import type { TrustedDomain } from '../../api/provider/schema.ts';
import type { Domain, DomainSteps } from '../../api/provider/steps.ts';
import { ownCause, recordOf } from '../../api/record.ts';
import { describe } from '../../api/resource.ts';
import { refusalOf, type Use } from '../consent.ts';
import { leftBehind, owns } from '../ownership.ts';
import { blockedBy, changesOf, combine, event, mergeFindings } from '../plan.ts';
import { externalNameOf, isAllowed, parseExternalName, type GivenUp } from './domain-owners.ts';
import { OUTSIDE_POLL_MS, inZitadel } from './config-use.ts';
import { madeDomains, madeId } from './ownership.ts';
import { readyWith, standsFor } from './present.ts';

type Step = StepOf<DomainSteps>;

export interface DomainObservation {
  wanted: Domain;
  /** The domains that the wanted instance trusts. */
  trusted: string[];
  givenUp: GivenUp[];
  use?: Use;
}

const targetOf = (one: Domain): string => `trusted domain ${one.domain} of instance ${one.instanceId}`;

const owning = (object: TrustedDomain, domains: string[]): Findings => ({
  status: { owned: { domains, providerConfig: configPathOf(object) } },
});

/** Crossplane's CRDs drop `owned`. Asking for it again would have each sweep wake the object. */
const dropsOwned = (object: TrustedDomain): boolean =>
  !object.status?.owned && recordOf(object)?.state === 'Ready' && !ownCause(TRUSTED_DOMAIN, object);

function trusting(object: TrustedDomain, wanted: Domain, ours: boolean): Findings {
  const id = externalNameOf(wanted);
  // A tenant can write the run's record, so a change of ownership is recorded whatever that says.
  const unchanged = (madeId(object) === id) === ours;
  const owned = unchanged && dropsOwned(object) ? {} : owning(object, ours ? [id] : []);
  return mergeFindings(standsFor({ id, ...wanted }, !ours && wanted.domain), owned);
}

const handOver = (args: DomainSteps['handOverTrustedDomain'], target: string): Step => ({
  activity: 'handOverTrustedDomain',
  args,
  verb: 'update',
  system: 'Kubernetes',
  target,
  summary: `Hand ${args.domain} over to ${target}`,
  afterwards: event('Normal', 'HandedOver', `${args.domain} stays trusted for ${target}.`),
});

/** The domains that stay although the object lets go of them: another one takes them over, or they were only found. */
function planStaying({ status }: TrustedDomain, givenUp: GivenUp[], wanted?: Domain): Plan {
  const steps = givenUp.flatMap(({ next, ...domain }) =>
    next ? handOver({ ...domain, next }, describe(TRUSTED_DOMAIN, next)) : [],
  );
  const id = status?.atProvider?.id;
  const found =
    ![...givenUp, wanted].some((one) => one && externalNameOf(one).toLowerCase() === id?.toLowerCase()) &&
    parseExternalName(id);
  if (!found) return { steps };
  return { steps, afterwards: leftBehind(`${found.domain} stays trusted: this object did not add it.`) };
}

function planRemovals({ spec }: TrustedDomain, obsolete: Domain[], replaced: boolean): Plan {
  const steps: Step[] = obsolete.map((domain) => ({
    ...inZitadel('delete', targetOf(domain), `Stop trusting ${domain.domain}`),
    activity: 'removeTrustedDomain',
    args: { ...domain, replaced },
  }));
  return allows(spec.managementPolicies, 'Delete') ? { steps } : { heldBack: steps };
}

/** A replacement adds before it removes, except that Zitadel takes no two domains that differ only in case. */
export function planTrustedDomain(object: TrustedDomain, seen: DomainObservation): Plan {
  const { wanted, trusted, givenUp, use } = seen;
  const { instanceId, domain } = wanted;
  const made = madeDomains(object, { allowed: isAllowed(use) }).includes(externalNameOf(wanted));
  if (use && !made && adopts(object) && !isAllowed(use)) throw refusalOf(use);

  const [ours, exists] = [owns(object, { made }), trusted.includes(domain)];
  const obsolete = givenUp.filter(({ next }) => !next);
  const removals = planRemovals(object, obsolete, true);
  const base = combine(
    planStaying(object, givenUp, wanted),
    { afterwards: trusting(object, wanted, ours || !exists) },
    object.status?.handedOver && { afterwards: { status: { handedOver: null } } },
    readyWith(`Instance ${instanceId} trusts ${domain}.`),
  );
  if (exists) return combine(base, removals);

  const add: Step = {
    ...inZitadel('create', targetOf(wanted), `Trust ${domain}`),
    activity: 'addTrustedDomain',
    args: { ...wanted, ours },
    changes: object.status?.atProvider && changesOf(wanted, object.status.atProvider),
    // Recorded first, so that a domain whose reply is lost can still be removed.
    before: owning(object, [...obsolete, wanted].map(externalNameOf)),
    progress: { reason: 'Creating', message: `Adding ${domain}.` },
  };
  if (!allows(object.spec.managementPolicies, 'Create')) {
    const message = `Instance ${instanceId} does not trust ${domain}, and managementPolicies has no Create. Add either.`;
    return { ...blockedBy(wait('NotInZitadel', message, OUTSIDE_POLL_MS)), heldBack: [add] };
  }
  const namesake = trusted.find((other) => other.toLowerCase() === domain);
  if (namesake === undefined) return combine(base, { steps: [add] }, removals);
  if (removals.steps && obsolete.some((one) => one.domain === namesake))
    return combine(base, removals, { steps: [add] });
  const message = `The instance trusts ${namesake}, which no browser sends, and takes no ${domain} beside it. Remove it in Zitadel.`;
  throw wait('DomainConflict', message, OUTSIDE_POLL_MS);
}

/** Someone else had added the domain, and Zitadel's list did not show that yet. */
export function foundInstead(object: TrustedDomain, wanted: Domain): StepResult {
  const others = (object.status?.owned?.domains ?? []).filter((id) => id !== externalNameOf(wanted));
  return { now: owning(object, others), afterwards: trusting(object, wanted, false) };
}

export function planDomainRemoval(object: TrustedDomain, givenUp: GivenUp[], serverRemoved: boolean): Plan {
  const obsolete = givenUp.filter(({ next }) => !next);
  const removals = planRemovals(object, obsolete, false);
  if (!removals.steps) return removals;
  if (!serverRemoved) return combine(planStaying(object, givenUp), removals);
  const left = givenUp.map(({ domain }) => `${domain} was not removed: Zitadel was uninstalled first.`);
  return { afterwards: mergeFindings(...left.map(leftBehind)) };
}
