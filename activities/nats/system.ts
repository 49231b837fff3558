import { SECRET } from '../../src/api/builtin.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, BINDING, MIGRATION, NATS_CLUSTER, SYSTEM } from '../../src/api/nats/kinds.ts';
import type { Migration } from '../../src/api/nats/migration-schema.ts';
import type { NatsCluster } from '../../src/api/nats/system-schema.ts';
import type { Plan } from '../../src/api/plan.ts';
import { required, tried, unlessProblem } from '../../src/api/problem.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import type { Provider } from '../../src/clients/nats/provider.ts';
import type { Login } from '../../src/plan/credential-list.ts';
import { planRoster } from '../../src/plan/nats/nodes.ts';
import { presentSystem } from '../../src/plan/nats/present.ts';
import {
  admittedAmong,
  foreignUrlSourceOf,
  planWaitForUsers,
  secretsToHold,
} from '../../src/plan/nats/system.ts';
import { READY, combine, orBlocked } from '../../src/plan/plan.ts';
import { mayUse } from '../core/consent.ts';
import { planHeldSecrets } from '../core/held-secrets.ts';
import { planner, type Planner } from '../core/module.ts';
import { lastReadOf, urlUseOf } from './endpoint.ts';
import type { System } from './resolver.ts';
import type { Services } from './services.ts';
import { systemUserOf } from './system-user.ts';

export async function checkSystem(system: System): Promise<Provider> {
  required(await system.refusal?.());
  const provider = await system.open();
  await provider.check();
  return provider;
}

export function systemPlanners({ kube, resolver, operatorVersion, nodes }: Services): Planner[] {
  const systemOf = ({ kind, metadata }: NatsCluster): Promise<System> =>
    resolver.find(resolver.targetOf({ ...metadata, kind }));
  async function accountsOn(system: System): Promise<Account[]> {
    const query = { labels: { [BINDING]: system.uid }, membersOnly: true };
    return admittedAmong(system, await kube.list<Account>(ACCOUNT, query));
  }

  async function urlFindings(cluster: NatsCluster): Promise<Plan> {
    const use = await urlUseOf(kube, cluster);
    if (use) mayUse(use);
    return { now: { status: { urlSource: use?.served ? foreignUrlSourceOf(cluster)?.key : undefined } } };
  }

  async function apply(cluster: NatsCluster): Promise<Plan> {
    const [system, secrets] = [await systemOf(cluster), secretsToHold(cluster)];
    const found = await Promise.all(secrets.map((name) => kube.get(SECRET, name)));
    // Its Accounts matter only once one of its Secrets is being deleted.
    const isGoing = found.some((secret) => secret?.metadata.deletionTimestamp);
    const accounts = isGoing ? await accountsOn(system) : [];
    const cleanupPending = accounts.some(({ metadata }) => metadata.deletionTimestamp);
    const checked = await orBlocked(async () => {
      const message = `The server answers, and trusts the operator key ${(await checkSystem(system)).issuer}.`;
      const lastRead = await lastReadOf(kube, cluster);
      const status = { operatorVersion, urlSource: foreignUrlSourceOf(cluster)?.key, lastRead };
      return combine(
        { now: { status } },
        planRoster(cluster, await nodes.follow(system), { ...READY, message }),
      );
    });
    const holds = await planHeldSecrets(kube, cluster, secrets, { cleanupPending });
    // Also when the server refuses them, which it does once they have expired.
    const opened = unlessProblem(await tried(() => system.open()));
    const expiry = opened && { now: { status: { systemUserExpiresAt: opened.loginExpiresAt ?? null } } };
    return combine(await urlFindings(cluster), holds, checked, expiry);
  }

  async function remove(cluster: NatsCluster): Promise<Plan> {
    const system = await systemOf(cluster);
    const migrations = await unlessUnserved(kube.list<Migration>(MIGRATION));
    const use = planWaitForUsers(system.uid, await accountsOn(system), migrations ?? []);
    const kept = use ? secretsToHold(cluster) : [];
    const holds = await planHeldSecrets(kube, cluster, kept, { cleanupPending: true });
    // Its Accounts may be waiting for a node.
    const roster =
      use && unlessProblem(await tried(async () => planRoster(cluster, await nodes.follow(system))));
    return combine(await urlFindings(cluster), holds, roster, use);
  }

  const orphan = (cluster: NatsCluster): Promise<Plan> => planHeldSecrets(kube, cluster, []);
  const login = ({ spec, metadata }: NatsCluster): Promise<Login> =>
    systemUserOf(kube, spec, metadata.namespace);
  return [NATS_CLUSTER, SYSTEM].map((kind) =>
    planner({ kind, apply, remove, orphan, login, present: presentSystem }),
  );
}
