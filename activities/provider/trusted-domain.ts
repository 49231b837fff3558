import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { Status } from 'nice-grpc';
import type { Ref } from '../../src/api/kind.ts';
import { stall } from '../../src/api/problem.ts';
import { EXTERNAL_NAME, INSTANCE, TRUSTED_DOMAIN, allows } from '../../src/api/provider/kinds.ts';
import type { DomainParameters, Instance, TrustedDomain } from '../../src/api/provider/schema.ts';
import { untracked, type TrackedKube } from '../../src/clients/kube/tracking.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { hasCode, isGone } from '../../src/clients/zitadel/errors.ts';
import {
  ADDING,
  externalNameOf,
  lookupOf,
  parseExternalName,
  planTrustedDomain,
  resolveInstance,
  type Domain,
  type DomainObservation,
} from '../../src/plan/provider/trusted-domain.ts';
import { mergePatch } from '../../src/plan/status.ts';
import { driftOfEach, load, type DriftCheck } from '../core/module.ts';
import type { Connector } from './connection.ts';
import { currentInstance } from './instance.ts';

const ALREADY_TRUSTED = 'COMMA-hg42a';

export type TrustedDomainReads = {
  /** `fill` is what the spec must gain before the rest can go on. */
  resolveTrustedDomainInstance(ref: Ref): Promise<{ fill?: DomainParameters }>;
  observeTrustedDomain(ref: Ref): Promise<DomainObservation>;
  findOwnedTrustedDomains(ref: Ref): Promise<{ domains: Domain[]; serverRemoved: boolean }>;
};
export type TrustedDomainEffects = {
  recordTrustedDomainInstance(ref: Ref, fill: DomainParameters): Promise<void>;
  addTrustedDomain(ref: Ref, domain: Domain): Promise<void>;
  /** `replaced`: the domain may be on an instance that these credentials no longer reach. False if it is. */
  removeTrustedDomain(ref: Ref, domain: Domain, options: { replaced: boolean }): Promise<boolean>;
};

const parametersOf = ({ spec }: TrustedDomain): DomainParameters => ({
  ...spec.initProvider,
  ...spec.forProvider,
});

export function trustedDomainActivities(
  kube: TrackedKube,
  connector: Connector,
): { reads: TrustedDomainReads; effects: TrustedDomainEffects; drift: DriftCheck } {
  const read = (ref: Ref): Promise<TrustedDomain> => load(kube, TRUSTED_DOMAIN, ref);

  async function ownedBy({ metadata, status }: TrustedDomain, except?: string): Promise<Domain[]> {
    const { [EXTERNAL_NAME]: bound, [ADDING]: adding } = metadata.annotations ?? {};
    const owned = [];
    for (const externalName of new Set([bound, adding, status?.atProvider?.id])) {
      const domain = parseExternalName(externalName);
      if (!externalName || !domain || externalName === except) continue;
      const claimants = await untracked(() => kube.list(TRUSTED_DOMAIN, { where: { externalName } }));
      const shared = claimants.some(
        (other) => other.metadata.uid !== metadata.uid && !other.metadata.deletionTimestamp,
      );
      if (!shared) owned.push(domain);
    }
    return owned;
  }

  async function observe(object: TrustedDomain): Promise<DomainObservation> {
    const imported = parseExternalName(object.metadata.annotations?.[EXTERNAL_NAME]);
    const { domain = imported?.domain, instanceId: given } = parametersOf(object);
    if (!domain)
      throw stall(
        'InvalidSpec',
        'spec.forProvider.domain is not set. Set it, or the external name INSTANCE/DOMAIN.',
      );

    const zitadel = await connector.connect(object);
    const wanted = { domain, instanceId: given || (await currentInstance(zitadel)).id };
    const { trustedDomain } = await zitadel
      .service(InstanceServiceDefinition)
      .listTrustedDomains({ instanceId: wanted.instanceId });
    return {
      wanted,
      owned: await ownedBy(object, externalNameOf(wanted)),
      trusted: trustedDomain
        .map((entry) => entry.domain)
        .filter((name) => name.toLowerCase() === domain.toLowerCase()),
      policies: object.spec.managementPolicies,
    };
  }

  return {
    reads: {
      async resolveTrustedDomainInstance(ref) {
        const object = await read(ref);
        const parameters = parametersOf(object);
        const lookup = lookupOf(parameters, ref.namespace ?? '');
        if (lookup.by === 'none') return {};
        const found =
          lookup.by === 'name'
            ? [await kube.get<Instance>(INSTANCE, lookup)].filter((instance) => instance !== undefined)
            : await kube.list<Instance>(INSTANCE, { namespace: lookup.namespace, labels: lookup.labels });
        const fill = resolveInstance(object, parameters, lookup, found);
        return mergePatch(parameters, { ...parameters, ...fill }) ? { fill } : {};
      },

      observeTrustedDomain: async (ref) => observe(await read(ref)),

      async findOwnedTrustedDomains(ref) {
        const object = await read(ref);
        const domains = allows(object.spec.managementPolicies, 'Delete') ? await ownedBy(object) : [];
        return { domains, serverRemoved: await connector.serverRemoved(object) };
      },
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
        } catch (error) {
          if (!hasCode(error, Status.FAILED_PRECONDITION, ALREADY_TRUSTED)) throw error;
        }
      },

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

    drift: driftOfEach<TrustedDomain>(
      TRUSTED_DOMAIN,
      async (object) => planTrustedDomain(await observe(object)).length > 0,
    ),
  };
}
