import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { adopts, refOf } from '../../src/api/kind.ts';
import { EXTERNAL_NAME, TRUSTED_DOMAIN, configPathOf } from '../../src/api/provider/kinds.ts';
import type { TrustedDomain } from '../../src/api/provider/schema.ts';
import { untracked, type TrackedKube } from '../../src/clients/kube/tracking.ts';
import { consentTo } from '../../src/plan/consent.ts';
import { madeDomains } from '../../src/plan/provider/ownership.ts';
import {
  externalNameOf,
  parametersOf,
  parseExternalName,
  type Domain,
  type GivenUp,
} from '../../src/plan/provider/trusted-domain.ts';
import { requireConsent } from '../core/consent.ts';
import type { Connector } from './connection.ts';

/** Judged by the spec, since another object may be new, or about to give the domain up itself. */
function asksFor(other: TrustedDomain, wanted: Domain, holder: TrustedDomain): boolean {
  const bound = parseExternalName(other.metadata.annotations?.[EXTERNAL_NAME]);
  const { domain = bound?.domain, instanceId } = parametersOf(other);
  const instance = instanceId || bound?.instanceId;
  return (
    domain === wanted.domain &&
    (instance ? instance === wanted.instanceId : configPathOf(other) === configPathOf(holder))
  );
}

/** Which domains a TrustedDomain owns, and what becomes of those that it gives up. */
export class DomainOwners {
  constructor(
    private readonly kube: TrackedKube,
    private readonly connector: Connector,
  ) {}

  /** External names. Any namespace may add a domain through a ClusterProviderConfig, but not adopt one. */
  async made(object: TrustedDomain): Promise<string[]> {
    const use = await this.connector.useOf(object);
    const allowed = !use || consentTo(use) === 'Allowed';
    const found = adopts(object) && allowed ? (object.status?.atProvider?.id ?? []) : [];
    return [...new Set([madeDomains(object, { allowed }), found].flat())];
  }

  async mayAdopt(object: TrustedDomain): Promise<boolean> {
    const use = adopts(object) && (await this.connector.useOf(object));
    if (use) requireConsent(use);
    return adopts(object);
  }

  /** All that the object has stood for, except the domain that it still wants. */
  async givenUp(object: TrustedDomain, wanted?: Domain): Promise<GivenUp> {
    const made = await this.made(object);
    const names = new Set([...made, object.status?.atProvider?.id]);
    if (wanted) names.delete(externalNameOf(wanted));
    const result: GivenUp = { owned: [], shared: [], found: [] };
    for (const domain of [...names].flatMap((name) => parseExternalName(name) ?? [])) {
      const ours = made.includes(externalNameOf(domain));
      const next = ours ? await this.nextOwner(object, domain) : undefined;
      if (next) result.shared.push({ domain, next: refOf(next) });
      else result[ours ? 'owned' : 'found'].push(domain);
    }
    return result;
  }

  /** An object of another namespace or ProviderConfig keeps a domain only if its own credentials reach it. */
  private async nextOwner(object: TrustedDomain, domain: Domain): Promise<TrustedDomain | undefined> {
    const { uid, namespace } = object.metadata;
    const others = (await untracked(() => this.kube.list<TrustedDomain>(TRUSTED_DOMAIN))).filter(
      (other) =>
        other.metadata.uid !== uid && !other.metadata.deletionTimestamp && asksFor(other, domain, object),
    );
    const neighbour = others.find(
      (other) => other.metadata.namespace === namespace && configPathOf(other) === configPathOf(object),
    );
    if (neighbour || others.length === 0) return neighbour;

    // Any server can claim an instance ID. Only the real one knows when the domain was added.
    const added = await this.addedAt(object, domain);
    const theirs = await untracked(() =>
      Promise.all(
        others.map((other) =>
          this.connector
            .requireLiveConfig(other)
            .then(() => this.addedAt(other, domain))
            .catch(() => undefined),
        ),
      ),
    );
    return added === undefined ? undefined : others[theirs.indexOf(added)];
  }

  private async addedAt(object: TrustedDomain, { instanceId, domain }: Domain): Promise<number | undefined> {
    const instances = (await this.connector.connect(object)).service(InstanceServiceDefinition);
    const { trustedDomain } = await instances.listTrustedDomains({
      instanceId,
      filters: [{ domainFilter: { domain } }],
    });
    return trustedDomain.find((entry) => entry.domain === domain)?.creationDate?.getTime();
  }
}
