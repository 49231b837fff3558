import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { Status } from 'nice-grpc';
import { canonical } from '../../src/api/fingerprint.ts';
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
import { driftOfEach, load, type Change, type DriftCheck, type Preview } from '../core/module.ts';
import type { Connector } from './connection.ts';
import { currentInstance, requireInstance } from './instance.ts';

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

interface Trust {
  instanceId: string;
  domains: string[];
}

const change = (action: Change['action'], { instanceId, domain }: Domain): Change => ({
  action,
  system: 'Zitadel',
  target: `trusted domain ${domain} of instance ${instanceId}`,
});

const parametersOf = ({ spec }: TrustedDomain): DomainParameters => ({
  ...spec.initProvider,
  ...spec.forProvider,
});

const configOf = (object: TrustedDomain): string | undefined =>
  TRUSTED_DOMAIN.indexes?.(object).providerConfig;

/** Judged by the spec, since another object may be new, or about to give the domain up itself. */
function asksFor(other: TrustedDomain, wanted: Domain, holder: TrustedDomain): boolean {
  const bound = parseExternalName(other.metadata.annotations?.[EXTERNAL_NAME]);
  const { domain = bound?.domain, instanceId } = parametersOf(other);
  const instance = instanceId || bound?.instanceId;
  return (
    domain === wanted.domain &&
    (instance ? instance === wanted.instanceId : configOf(other) === configOf(holder))
  );
}

export function trustedDomainActivities(
  kube: TrackedKube,
  connector: Connector,
): { reads: TrustedDomainReads; effects: TrustedDomainEffects; drift: DriftCheck; preview: Preview } {
  const read = (ref: Ref): Promise<TrustedDomain> => load(kube, TRUSTED_DOMAIN, ref);

  async function ownedBy(object: TrustedDomain, except?: string): Promise<Domain[]> {
    const { metadata, status } = object;
    const { [EXTERNAL_NAME]: bound, [ADDING]: adding = '' } = metadata.annotations ?? {};
    const recorded = [...new Set([bound, ...adding.split(' '), status?.atProvider?.id])]
      .filter((externalName) => externalName !== except)
      .flatMap((externalName) => parseExternalName(externalName) ?? []);
    if (recorded.length === 0) return [];
    const others = (await untracked(() => kube.list<TrustedDomain>(TRUSTED_DOMAIN))).filter(
      (other) => other.metadata.uid !== metadata.uid && !other.metadata.deletionTimestamp,
    );
    return recorded.filter((domain) => !others.some((other) => asksFor(other, domain, object)));
  }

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

    const key = canonical([configOf(object), given]);
    const trust = known.get(key) ?? trustOf(object, given);
    known.set(key, trust);
    const { instanceId, domains } = await trust;
    const wanted = { domain, instanceId };
    return {
      wanted,
      owned: await ownedBy(object, externalNameOf(wanted)),
      trusted: domains.filter((name) => name.toLowerCase() === domain.toLowerCase()),
      policies: object.spec.managementPolicies,
    };
  }

  async function fillFor(object: TrustedDomain): Promise<DomainParameters | undefined> {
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

  const removable = async (object: TrustedDomain): Promise<Domain[]> =>
    allows(object.spec.managementPolicies, 'Delete') ? ownedBy(object) : [];

  async function changesFor(object: TrustedDomain): Promise<Change[]> {
    if (object.metadata.deletionTimestamp)
      return (await removable(object)).map((domain) => change('delete', domain));
    const forProvider = { ...object.spec.forProvider, ...(await fillFor(object)) };
    const steps = planTrustedDomain(await observe({ ...object, spec: { ...object.spec, forProvider } }));
    return steps.map((step) => change(step.action === 'add' ? 'create' : 'delete', step));
  }

  return {
    reads: {
      resolveTrustedDomainInstance: async (ref) => ({ fill: await fillFor(await read(ref)) }),
      observeTrustedDomain: async (ref) => observe(await read(ref)),

      async findOwnedTrustedDomains(ref) {
        const object = await read(ref);
        const [domains, serverRemoved] = [await removable(object), await connector.serverRemoved(object)];
        // Read here too, so that corrected credentials wake a removal that they hold up.
        if (domains.length > 0 && !serverRemoved) await connector.connect(object);
        return { domains, serverRemoved };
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

    drift: {
      kind: TRUSTED_DOMAIN,
      find(objects) {
        const known = new Map<string, Promise<Trust>>();
        const differs = async (object: TrustedDomain): Promise<boolean> =>
          planTrustedDomain(await observe(object, known)).length > 0;
        return driftOfEach(TRUSTED_DOMAIN, differs).find(objects);
      },
    },
    preview: { kind: TRUSTED_DOMAIN, changes: (object) => changesFor(object as TrustedDomain) },
  };
}
