import { Context } from '@temporalio/activity';
import { adopts, refOf, type Ref } from '../../src/api/kind.ts';
import type { Plan } from '../../src/api/plan.ts';
import { INSTANCE, TRUSTED_DOMAIN, allows, configPathOf } from '../../src/api/provider/kinds.ts';
import type { DomainParameters, Instance, TrustedDomain } from '../../src/api/provider/schema.ts';
import type { Domain, DomainSteps } from '../../src/api/provider/steps.ts';
import { superseded } from '../../src/api/run.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { instanceIdAt } from '../../src/clients/zitadel/instance.ts';
import { addDomain, addedAt, listDomains, removeDomain } from '../../src/clients/zitadel/trusted-domains.ts';
import type { Use } from '../../src/plan/consent.ts';
import { leftBehind } from '../../src/plan/ownership.ts';
import { combine, orBlocked } from '../../src/plan/plan.ts';
import * as owners from '../../src/plan/provider/domain-owners.ts';
import { isServerRemoved, parametersOf, useOf } from '../../src/plan/provider/config-use.ts';
import { lookupOf, planResolved, resolveInstance } from '../../src/plan/provider/references.ts';
import * as plans from '../../src/plan/provider/trusted-domain.ts';
import { mayUse } from '../core/consent.ts';
import { load, type Effects, type Planner } from '../core/module.ts';
import type { Services } from './connection.ts';
import { configUserPlanner } from './config-user.ts';

export function domainPlanner({ kube, connector }: Services): Planner {
  async function resolve(object: TrustedDomain): Promise<DomainParameters> {
    const lookup = lookupOf(object);
    if (!lookup) return {};
    const { name, namespace, matchLabels: labels } = lookup;
    const found = name
      ? [(await kube.get<Instance>(INSTANCE, { name, namespace })) ?? []].flat()
      : await kube.list<Instance>(INSTANCE, { namespace, labels });
    return resolveInstance(object, lookup, found);
  }

  async function withNextOwner(owner: TrustedDomain, domain: Domain): Promise<owners.GivenUp> {
    const all = await untracked(() => kube.list<TrustedDomain>(TRUSTED_DOMAIN));
    const { neighbour, others } = owners.claimantsOf(owner, domain, all);
    if (neighbour || others.length === 0) return { ...domain, next: neighbour && refOf(neighbour) };
    // Any server can claim an instance ID. Only the real one knows when the domain was added.
    const added = await addedAt(await connector.connect(owner), domain);
    const reaches = async (other: TrustedDomain): Promise<boolean> => {
      const { config } = await connector.configOf(other);
      if (added === undefined || !config || config.metadata.deletionTimestamp) return false;
      return added === (await addedAt(await connector.open(config), domain));
    };
    const checks = await untracked(() => Promise.allSettled(others.map(reaches)));
    return { ...domain, next: owners.nextOwnerOf(owner, domain, { others, checks }) };
  }

  async function plan(object: TrustedDomain, use?: Use, given?: string): Promise<Plan> {
    const domain = owners.domainOf(object);
    const instanceId = await connector.read(object, `ID ${given}`, (at) => instanceIdAt(at, given));
    const trusted = await connector.read(object, `domains ${instanceId}`, (at) =>
      listDomains(at, instanceId),
    );
    const wanted = { instanceId, domain };
    // Asking puts the answer on record.
    if (use && adopts(object)) mayUse(use);
    const others = owners.givenUpBy(object, use, wanted);
    const givenUp = await Promise.all(others.map((one) => withNextOwner(object, one)));
    return plans.planTrustedDomain(object, { wanted, trusted, givenUp, use });
  }

  return configUserPlanner<TrustedDomain>(connector, {
    kind: TRUSTED_DOMAIN,
    async apply(object, via) {
      const resolved = await resolve(object);
      const { instanceId } = { ...parametersOf(object), ...resolved };
      const inZitadel = await orBlocked(() => plan(object, useOf(object, via), instanceId));
      return combine(inZitadel, planResolved(object, resolved));
    },
    async remove(object, via) {
      const owned = owners.givenUpBy(object, useOf(object, via));
      const serverRemoved = isServerRemoved(object, via);
      const cleansUp = !serverRemoved && allows(object.spec.managementPolicies, 'Delete');
      const givenUp = cleansUp ? await Promise.all(owned.map((one) => withNextOwner(object, one))) : owned;
      const removal = plans.planDomainRemoval(object, givenUp, serverRemoved);
      // Read here too, so that corrected credentials wake a removal that they hold up.
      if (removal.steps?.some(({ system }) => system === 'Zitadel')) await connector.connect(object);
      return removal;
    },
  });
}

export function domainEffects({ kube, connector }: Services): Effects<DomainSteps> {
  const read = (ref: Ref): Promise<TrustedDomain> => load(kube, TRUSTED_DOMAIN, ref);
  return {
    async addTrustedDomain(ref, { ours, ...domain }) {
      const object = await read(ref);
      if ((await addDomain(await connector.connect(object), domain)) || ours) return {};
      // A later attempt may meet our own write, whose reply was lost.
      return Context.current().info.attempt > 1 ? {} : plans.foundInstead(object, domain);
    },

    async removeTrustedDomain(ref, { replaced, ...domain }) {
      if (await removeDomain(await connector.connect(await read(ref)), domain, replaced)) return {};
      const id = owners.externalNameOf(domain);
      return { now: leftBehind(`${id} was not removed: the credentials reach another instance now.`) };
    },

    handOverTrustedDomain: (_ref, { next, ...domain }) =>
      retryOnConflict(async () => {
        const object = await read(next);
        const { metadata, status } = object;
        if (metadata.deletionTimestamp) throw superseded();
        const id = owners.externalNameOf(domain);
        const others = (status?.handedOver ?? []).filter((entry) => entry.id !== id);
        const handedOver = [...others, { id, providerConfig: configPathOf(object) }];
        const patch = { metadata: { resourceVersion: metadata.resourceVersion }, status: { handedOver } };
        await kube.patch(TRUSTED_DOMAIN, next, patch, 'status');
      }),

    recordTrustedDomainInstance: (ref, forProvider) =>
      retryOnConflict(async () => {
        const { resourceVersion } = (await read(ref)).metadata;
        await kube.patch(TRUSTED_DOMAIN, ref, { metadata: { resourceVersion }, spec: { forProvider } });
      }),
  };
}
