import { Context } from '@temporalio/activity';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { Status } from 'nice-grpc';
import { canonical } from '../../src/api/fingerprint.ts';
import type { Ref } from '../../src/api/kind.ts';
import { stall } from '../../src/api/problem.ts';
import {
  EXTERNAL_NAME,
  INSTANCE,
  TRUSTED_DOMAIN,
  allows,
  configPathOf,
} from '../../src/api/provider/kinds.ts';
import type { DomainParameters, Instance, TrustedDomain } from '../../src/api/provider/schema.ts';
import { superseded } from '../../src/api/run.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { hasCode, isGone } from '../../src/clients/zitadel/errors.ts';
import {
  externalNameOf,
  lookupOf,
  parametersOf,
  parseExternalName,
  planTrustedDomain,
  resolveInstance,
  type Domain,
  type DomainObservation,
  type GivenUp,
} from '../../src/plan/provider/trusted-domain.ts';
import { mergePatch } from '../../src/plan/status.ts';
import { driftOfEach, load, type Change, type DriftCheck, type Preview } from '../core/module.ts';
import type { Connector } from './connection.ts';
import { DomainOwners } from './domain-owners.ts';
import { currentInstance, requireInstance } from './instance.ts';

const ALREADY_TRUSTED = 'COMMA-hg42a';

type DomainCleanup = { domains: Domain[]; serverRemoved: boolean } & Partial<Omit<GivenUp, 'owned'>>;

export type TrustedDomainReads = {
  /** `fill` is what the spec must gain before the rest can go on. */
  resolveTrustedDomainInstance(ref: Ref): Promise<{ fill?: DomainParameters }>;
  observeTrustedDomain(ref: Ref): Promise<DomainObservation>;
  findOwnedTrustedDomains(ref: Ref): Promise<DomainCleanup>;
};
export type TrustedDomainEffects = {
  recordTrustedDomainInstance(ref: Ref, fill: DomainParameters): Promise<void>;
  /** True if someone else had added it, and Zitadel's list did not show that yet. */
  addTrustedDomain(ref: Ref, domain: Domain): Promise<boolean>;
  handOverTrustedDomain(next: Ref, domain: Domain): Promise<void>;
  /** `replaced`: the domain may be on an instance that these credentials no longer reach. False if it is. */
  removeTrustedDomain(ref: Ref, domain: Domain, options: { replaced: boolean }): Promise<boolean>;
};

interface Trust {
  instanceId: string;
  domains: string[];
}

const change = (action: Change['action'], { instanceId, domain }: Domain): Change => ({
  action,
  system: 'Zitadel',
  target: `trusted domain ${domain} of instance ${instanceId}`,
});

export function trustedDomainActivities(
  kube: TrackedKube,
  connector: Connector,
): { reads: TrustedDomainReads; effects: TrustedDomainEffects; drift: DriftCheck; preview: Preview } {
  const read = (ref: Ref): Promise<TrustedDomain> => load(kube, TRUSTED_DOMAIN, ref);
  const owners = new DomainOwners(kube, connector);

  async function trustOf(object: TrustedDomain, given?: string): Promise<Trust> {
    const zitadel = await connector.connect(object);
    if (given) await requireInstance(zitadel, given);
    const instanceId = given || (await currentInstance(zitadel)).id;
    const { trustedDomain } = await zitadel
      .service(InstanceServiceDefinition)
      .listTrustedDomains({ instanceId });
    return { instanceId, domains: trustedDomain.map(({ domain }) => domain) };
  }

  /** Objects that are given the same `known` share one list for each instance. */
  async function observe(
    object: TrustedDomain,
    known = new Map<string, Promise<Trust>>(),
  ): Promise<DomainObservation> {
    const imported = parseExternalName(object.metadata.annotations?.[EXTERNAL_NAME]);
    const { domain = imported?.domain, instanceId: given } = parametersOf(object);
    if (!domain)
      throw stall(
        'InvalidSpec',
        'spec.forProvider.domain is not set. Set it, or the external name INSTANCE/DOMAIN.',
      );

    const key = canonical([configPathOf(object), given]);
    const trust = known.get(key) ?? trustOf(object, given);
    known.set(key, trust);
    const { instanceId, domains } = await trust;
    const wanted = { domain, instanceId };
    const made = await owners.made(object);
    return {
      wanted,
      ...(await owners.givenUp(object, wanted)),
      notOurs: !made.includes(externalNameOf(wanted)) && !(await owners.mayAdopt(object)),
      providerConfig: configPathOf(object),
      tookOver: object.status?.handedOver !== undefined,
      trusted: domains.filter((name) => name.toLowerCase() === domain.toLowerCase()),
      policies: object.spec.managementPolicies,
    };
  }

  async function fillFor(object: TrustedDomain): Promise<DomainParameters | undefined> {
    await connector.requireLiveConfig(object);
    const parameters = parametersOf(object);
    const lookup = lookupOf(parameters, object.metadata.namespace ?? '');
    if (lookup.by === 'none') return undefined;
    const found =
      lookup.by === 'name'
        ? [await kube.get<Instance>(INSTANCE, lookup)].filter((instance) => instance !== undefined)
        : await kube.list<Instance>(INSTANCE, { namespace: lookup.namespace, labels: lookup.labels });
    const fill = resolveInstance(object, parameters, lookup, found);
    return mergePatch(parameters, { ...parameters, ...fill }) ? fill : undefined;
  }

  async function cleanupOf(object: TrustedDomain): Promise<DomainCleanup> {
    const serverRemoved = await connector.serverRemoved(object);
    if (!allows(object.spec.managementPolicies, 'Delete')) return { domains: [], serverRemoved };
    if (serverRemoved)
      return {
        domains: (await owners.made(object)).flatMap((name) => parseExternalName(name) ?? []),
        serverRemoved,
      };
    const { owned: domains, ...staying } = await owners.givenUp(object);
    // Read here too, so that corrected credentials wake a removal that they hold up.
    if (domains.length > 0) await connector.connect(object);
    return { domains, ...staying, serverRemoved };
  }

  async function changesFor(object: TrustedDomain): Promise<Change[]> {
    if (object.metadata.deletionTimestamp)
      return (await cleanupOf(object)).domains.map((domain) => change('delete', domain));
    const forProvider = { ...object.spec.forProvider, ...(await fillFor(object)) };
    const steps = planTrustedDomain(await observe({ ...object, spec: { ...object.spec, forProvider } }));
    return steps.map((step) => change(step.action === 'add' ? 'create' : 'delete', step));
  }

  return {
    reads: {
      resolveTrustedDomainInstance: async (ref) => ({ fill: await fillFor(await read(ref)) }),
      observeTrustedDomain: async (ref) => observe(await read(ref)),
      findOwnedTrustedDomains: async (ref) => cleanupOf(await read(ref)),
    },

    effects: {
      recordTrustedDomainInstance: (ref, fill) =>
        retryOnConflict(async () => {
          const { resourceVersion } = (await read(ref)).metadata;
          await kube.patch(TRUSTED_DOMAIN, ref, {
            metadata: { resourceVersion },
            spec: { forProvider: fill },
          });
        }),

      async addTrustedDomain(ref, { instanceId, domain }) {
        const zitadel = await connector.connect(await read(ref));
        try {
          await zitadel
            .service(InstanceServiceDefinition)
            .addTrustedDomain({ instanceId, trustedDomain: domain });
          return false;
        } catch (error) {
          if (!hasCode(error, Status.FAILED_PRECONDITION, ALREADY_TRUSTED)) throw error;
          // On a later attempt, it may be our own write whose reply was lost.
          return Context.current().info.attempt === 1;
        }
      },

      handOverTrustedDomain: (next, domain) =>
        retryOnConflict(async () => {
          const object = await read(next);
          const { metadata, status } = object;
          if (metadata.deletionTimestamp) throw superseded();
          const id = externalNameOf(domain);
          const others = (status?.handedOver ?? []).filter((entry) => entry.id !== id);
          const handedOver = [...others, { id, providerConfig: configPathOf(object) }];
          const patch = { metadata: { resourceVersion: metadata.resourceVersion }, status: { handedOver } };
          await kube.patch(TRUSTED_DOMAIN, next, patch, 'status');
        }),

      async removeTrustedDomain(ref, { instanceId, domain }, { replaced }) {
        const zitadel = await connector.connect(await read(ref));
        try {
          await zitadel
            .service(InstanceServiceDefinition)
            .removeTrustedDomain({ instanceId, trustedDomain: domain });
          return true;
        } catch (error) {
          if (isGone(error)) return true;
          const elsewhere = hasCode(error, Status.UNAUTHENTICATED) || hasCode(error, Status.NOT_FOUND);
          if (replaced && elsewhere && (await currentInstance(zitadel)).id !== instanceId) return false;
          throw error;
        }
      },
    },

    drift: {
      kind: TRUSTED_DOMAIN,
      find(objects) {
        const known = new Map<string, Promise<Trust>>();
        const differs = async (object: TrustedDomain): Promise<boolean> => {
          const seen = await observe(object, known);
          return seen.tookOver || planTrustedDomain(seen).length > 0;
        };
        return driftOfEach(TRUSTED_DOMAIN, differs).find(objects);
      },
    },
    preview: { kind: TRUSTED_DOMAIN, changes: (object) => changesFor(object as TrustedDomain) },
  };
}
