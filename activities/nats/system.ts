import { SECRET } from '../../src/api/builtin.ts';
import type { Kind, Ref } from '../../src/api/kind.ts';
import { ACCOUNT, BINDING, MIGRATION, NATS_CLUSTER, SYSTEM } from '../../src/api/nats/kinds.ts';
import type { Migration } from '../../src/api/nats/migration-schema.ts';
import type { NatsCluster } from '../../src/api/nats/system-schema.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { needsSystem } from '../../src/plan/nats/migration.ts';
import { driftOfEach, load, type DriftCheck } from '../core/module.ts';
import { secretsOf } from './factories.ts';
import type { Services } from './services.ts';

export interface SystemUse {
  secrets: Name[];
  /** These are counted only when it matters: when the system or one of its Secrets is being deleted. */
  accounts: number;
  migrations: string[];
  cleanupPending: boolean;
}

export type SystemReads = {
  observeNatsSystemUse(kind: string, ref: Ref): Promise<SystemUse>;
  checkNatsSystem(kind: string, ref: Ref): Promise<{ issuer: string; operatorVersion?: string }>;
};

const kindNamed = (kind: string): Kind => (kind === SYSTEM.kind ? SYSTEM : NATS_CLUSTER);

export function systemActivities({ kube, resolver, operatorVersion }: Services): {
  reads: SystemReads;
  drift: DriftCheck[];
} {
  async function check(kind: string, { name, namespace }: Name): Promise<string> {
    const provider = await (await resolver.find(resolver.targetOf({ kind, name, namespace }))).open();
    await provider.check();
    return provider.issuer;
  }

  return {
    reads: {
      async observeNatsSystemUse(kind, ref) {
        const system = await load<NatsCluster>(kube, kindNamed(kind), ref);
        const { operatorKey, systemCreds } = secretsOf(system);
        const { urlFrom } = system.spec;
        // A Secret elsewhere is not this system's to keep.
        const ownUrl = urlFrom?.kind === 'Secret' && (urlFrom.namespace || ref.namespace) === ref.namespace;
        const names = new Set([operatorKey.name, systemCreds.name, ...(ownUrl ? [urlFrom.name] : [])]);
        const secrets = [...names].map((name) => ({ name, namespace: ref.namespace }));

        const found = await Promise.all(secrets.map((name) => kube.get(SECRET, name)));
        if (![system, ...found].some((object) => object?.metadata.deletionTimestamp))
          return { secrets, accounts: 0, migrations: [], cleanupPending: false };

        const accounts = await kube.list(ACCOUNT, { labels: { [BINDING]: ref.uid }, membersOnly: true });
        const migrations = (await unlessUnserved(kube.list<Migration>(MIGRATION))) ?? [];
        return {
          secrets,
          accounts: accounts.length,
          migrations: migrations
            .filter((one) => needsSystem(one, ref.uid))
            .map(({ metadata }) => describe(MIGRATION, metadata)),
          cleanupPending: [system, ...accounts].some(({ metadata }) => metadata.deletionTimestamp),
        };
      },

      checkNatsSystem: async (kind, ref) => ({ issuer: await check(kind, ref), operatorVersion }),
    },

    drift: [NATS_CLUSTER, SYSTEM].map((kind) =>
      driftOfEach(kind, ({ metadata }) => check(kind.kind, metadata).then(() => false)),
    ),
  };
}
