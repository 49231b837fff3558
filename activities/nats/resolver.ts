import { objectKey } from '../../src/api/fingerprint.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import { BINDING, LEGACY, NATS_CLUSTER, SYSTEM } from '../../src/api/nats/kinds.ts';
import type { SystemRef } from '../../src/api/nats/shared-schema.ts';
import { stall, wait, waitFor, type Problem } from '../../src/api/problem.ts';
import {
  describe,
  pathOf,
  typeOf,
  type KubeObject,
  type Name,
  type Resource,
} from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import type { Provider } from '../../src/clients/nats/provider.ts';
import { alreadyBound, type SeenSystem } from '../../src/plan/nats/home.ts';
import { LEGACY_NAME, type Backends, type ProviderFactory } from './factories.ts';

/** A NATS system that exists. Its credentials are read only when it is opened. */
export interface System extends SeenSystem {
  open(): Promise<Provider>;
  /** Why it may only be used to take access away, if so. */
  refusal?(): Promise<Problem | undefined>;
  /** The URL for the clients in this object's namespace, or why that namespace may not learn it. */
  clientUrl?(user: KubeObject): Promise<string | Problem | undefined>;
}

/** A reference with its defaults filled in. */
export interface Target extends Name {
  factory: ProviderFactory;
}

export interface ResolverOptions extends Backends {
  /** NAMESPACE/NAME of a NatsCluster. */
  defaultCluster?: string;
  othersAllowed?: boolean;
}

export const nameOf = (target: Target): string => describe(target.factory.kind, target);
export const isSameTarget = (a: Target, b?: Target): boolean =>
  a.factory === b?.factory && pathOf(a) === pathOf(b);

/** Turns references and bindings into systems, through the factory for each one's group and kind. */
export class Resolver {
  readonly legacy: System;
  readonly defaultTarget?: Target;
  /** The one system that Accounts may name, where the worker has been limited to one. */
  readonly onlyTarget?: Target;

  constructor(
    private readonly kube: TrackedKube,
    private readonly options: ResolverOptions,
  ) {
    const { buildLegacy: open, legacyClientUrl: clientUrl } = options;
    this.legacy = { uid: LEGACY, name: LEGACY_NAME, deleting: false, open, clientUrl };
    const [namespace, name] = options.defaultCluster?.split('/') ?? [];
    this.defaultTarget = name ? this.targetOf({ name, namespace }) : undefined;
    this.onlyTarget = options.othersAllowed ? undefined : this.defaultTarget;
  }

  targetOf(ref: SystemRef, namespace?: string, defaultKind: Resource = NATS_CLUSTER): Target {
    const type = `${ref.kind || defaultKind.kind}.${ref.apiGroup || defaultKind.group}`;
    const factory = this.options.factories.find(({ kind }) => typeOf(kind) === type);
    if (factory) return { factory, name: ref.name, namespace: ref.namespace || namespace };
    const known = this.options.factories.map(({ kind }) => typeOf(kind)).join(', ');
    throw stall('UnknownBackend', `No back end serves ${type}. Refer to one of ${known}.`);
  }

  requireAllowed(target: Target): Target {
    const only = this.onlyTarget;
    if (!only || isSameTarget(target, only)) return target;
    throw stall(
      'ClusterNotAllowed',
      `${nameOf(target)} is not the worker's ${nameOf(only)}. Name that one, or set NATS_CLUSTER_REF_OPTIONAL.`,
    );
  }

  /** What the spec names, else the default cluster. Undefined stands for the legacy system. */
  wantedBy({ spec: { natsClusterRef, systemRef }, metadata: { namespace } }: Account): Target | undefined {
    const cluster = natsClusterRef && this.targetOf(natsClusterRef, namespace);
    const system = systemRef && this.targetOf(systemRef, namespace, cluster?.factory.kind ?? SYSTEM);
    if (cluster && system && !isSameTarget(cluster, system)) {
      throw stall(
        'InvalidSpec',
        `spec.natsClusterRef names ${nameOf(cluster)} and spec.systemRef ${nameOf(system)}. Remove one.`,
      );
    }
    const named = cluster ?? system;
    return named ? this.requireAllowed(named) : this.defaultTarget;
  }

  async lookUp(target: Target): Promise<System | undefined> {
    const object = await this.kube.get(target.factory.kind, target);
    return object && this.systemOf(target.factory, object);
  }

  async find(target: Target): Promise<System> {
    const system = await this.lookUp(target);
    if (system) return system;
    const message = `${nameOf(target)} does not exist. Create it, or correct the reference.`;
    throw waitFor(objectKey(target.factory.kind, target), 'SystemMissing', message);
  }

  async withUid(uid: string): Promise<System | undefined> {
    if (uid === LEGACY) return this.legacy;
    for (const factory of this.options.factories) {
      const all = await unlessUnserved(this.kube.list(factory.kind, { membersOnly: true }));
      const found = all?.find(({ metadata }) => metadata.uid === uid);
      // Read by name too, so that an edit of this one wakes the reader.
      const system = found && (await this.lookUp({ factory, ...found.metadata }));
      if (system?.uid === uid) return system;
    }
    return undefined;
  }

  async bound(uid: string): Promise<System> {
    const system = await this.withUid(uid);
    if (system) return system;
    throw wait(
      'BindingLost',
      `The ${alreadyBound(uid)}, which no longer exists. If it was recreated, remove the label ${BINDING}.`,
    );
  }

  async all(): Promise<System[]> {
    const lists = this.options.factories.map(async (factory) => {
      const objects = await unlessUnserved(this.kube.list(factory.kind));
      return (objects ?? []).map((object) => this.systemOf(factory, object));
    });
    return (await Promise.all(lists)).flat();
  }

  /** By `objectKey`. Undefined for any other object. */
  async withKey(key: string): Promise<System | undefined> {
    const [type, namespace, name] = key.split('/');
    const factory = this.options.factories.find(({ kind }) => typeOf(kind) === type);
    return factory && name ? this.lookUp({ factory, namespace, name }) : undefined;
  }

  private systemOf(factory: ProviderFactory, object: KubeObject): System {
    const { metadata } = object;
    const allowedByDefault = isSameTarget({ factory, ...metadata }, this.defaultTarget);
    return {
      uid: metadata.uid,
      name: describe(factory.kind, metadata),
      deleting: metadata.deletionTimestamp !== undefined,
      sharing: { type: factory.kind, shared: metadata, allowedByDefault },
      open: () => factory.build(object),
      refusal: async () => factory.refusal?.(object),
      clientUrl: async (user) => factory.clientUrl?.(object, user),
    };
  }
}
