import { SECRET } from '../../src/api/builtin.ts';
import type { Kind, Ref } from '../../src/api/kind.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, BINDING, LOCKED_OUT, MIGRATION, NATS_CLUSTER, SYSTEM } from '../../src/api/nats/kinds.ts';
import type { Migration } from '../../src/api/nats/migration-schema.ts';
import type { NatsCluster } from '../../src/api/nats/system-schema.ts';
import { conditionOf, describe, type Name } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { consentTo } from '../../src/plan/consent.ts';
import { needsSystem } from '../../src/plan/nats/migration.ts';
import { foreignUrlSourceOf } from '../../src/plan/nats/url-source.ts';
import { mayUse, requireConsent } from '../core/consent.ts';
import { driftOfEach, load, type DriftCheck, type Preview } from '../core/module.ts';
import { secretsOf, urlUseOf } from './factories.ts';
import type { Services } from './services.ts';

export interface SystemUse {
  secrets: Name[];
  /** These are counted only when it matters: when the system or one of its Secrets is being deleted. */
  accounts: number;
  migrations: string[];
  cleanupPending: boolean;
  urlSource?: string;
}

export type SystemReads = {
  observeNatsSystemUse(kind: string, ref: Ref): Promise<SystemUse>;
  checkNatsSystem(
    kind: string,
    ref: Ref,
  ): Promise<{ issuer: string; operatorVersion?: string; urlSource?: string }>;
};

const kindNamed = (kind: string): Kind => (kind === SYSTEM.kind ? SYSTEM : NATS_CLUSTER);

export function systemActivities({ kube, resolver, operatorVersion }: Services): {
  reads: SystemReads;
  drift: DriftCheck[];
  preview: Preview;
} {
  async function check(kind: string, { name, namespace }: Name): Promise<string> {
    const system = await resolver.find(resolver.targetOf({ kind, name, namespace }));
    const refusal = await system.refusal?.();
    if (refusal) throw refusal;
    const provider = await system.open();
    await provider.check();
    return provider.issuer;
  }

  /** Anyone can write the label, and one that was never let in must not keep the system from being deleted. */
  async function accountsOn(kind: string, ref: Ref): Promise<Account[]> {
    const sharing = (await resolver.lookUp(resolver.targetOf({ ...ref, kind })))?.sharing;
    const labelled = await kube.list<Account>(ACCOUNT, { labels: { [BINDING]: ref.uid }, membersOnly: true });
    return labelled.filter(
      (user) =>
        conditionOf(user, LOCKED_OUT) ||
        !sharing ||
        consentTo({ user, ...sharing, served: Boolean(user.status?.claimsHash) }) !== 'Refused',
    );
  }

  return {
    reads: {
      async observeNatsSystemUse(kind, ref) {
        const system = await load<NatsCluster>(kube, kindNamed(kind), ref);
        const use = await urlUseOf(kube, system);
        if (use) mayUse(use);
        const urlSource = use?.served ? foreignUrlSourceOf(system)?.key : undefined;
        const { operatorKey, systemCreds } = secretsOf(system);
        const { urlFrom } = system.spec;
        // A Secret elsewhere is not this system's to keep.
        const ownUrl = urlFrom?.kind === 'Secret' && (urlFrom.namespace || ref.namespace) === ref.namespace;
        const names = new Set([operatorKey.name, systemCreds.name, ...(ownUrl ? [urlFrom.name] : [])]);
        const secrets = [...names].map((name) => ({ name, namespace: ref.namespace }));

        const found = await Promise.all(secrets.map((name) => kube.get(SECRET, name)));
        if (![system, ...found].some((object) => object?.metadata.deletionTimestamp))
          return { secrets, accounts: 0, migrations: [], cleanupPending: false, urlSource };

        const accounts = await accountsOn(kind, ref);
        const migrations = (await unlessUnserved(kube.list<Migration>(MIGRATION))) ?? [];
        return {
          secrets,
          urlSource,
          accounts: accounts.length,
          migrations: migrations
            .filter((one) => needsSystem(one, ref.uid))
            .map(({ metadata }) => describe(MIGRATION, metadata)),
          cleanupPending: [system, ...accounts].some(({ metadata }) => metadata.deletionTimestamp),
        };
      },

      async checkNatsSystem(kind, ref) {
        const issuer = await check(kind, ref);
        const urlSource = foreignUrlSourceOf(await load<NatsCluster>(kube, kindNamed(kind), ref))?.key;
        return { issuer, operatorVersion, urlSource };
      },
    },

    preview: {
      kind: NATS_CLUSTER,
      async changes(object) {
        const use = await urlUseOf(kube, object as NatsCluster);
        if (use) requireConsent(use);
        return [];
      },
    },

    drift: [NATS_CLUSTER, SYSTEM].map((kind) =>
      driftOfEach(kind, ({ metadata }) => check(kind.kind, metadata).then(() => false)),
    ),
  };
}
