import type { Kind } from '../../src/api/kind.ts';
import type { Plan } from '../../src/api/plan.ts';
import { wait } from '../../src/api/problem.ts';
import * as kinds from '../../src/api/provider/kinds.ts';
import type { ProviderConfig, SmtpConfig } from '../../src/api/provider/schema.ts';
import { SHOWN } from '../../src/api/provider/steps.ts';
import { describe, pathOf, type KubeObject } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { listProviders } from '../../src/clients/zitadel/smtp.ts';
import { blockedBy, combine, orBlocked, someOf } from '../../src/plan/plan.ts';
import { isRefused, mailUsersAfter, planMailUsers } from '../../src/plan/provider/mail-users.ts';
import { holdsConfig, markedBy } from '../../src/plan/provider/ownership.ts';
import { readyWith } from '../../src/plan/provider/present.ts';
import { planHeldSecrets } from '../core/held-secrets.ts';
import { planner, type Planner } from '../core/module.ts';
import { connectionOf, type Services } from './connection.ts';

export function providerConfigPlanners({ kube, connector, cluster }: Services): Planner[] {
  /** With `membersOnly`, a user wakes the ProviderConfig only by coming or going. */
  async function usersOf({ metadata }: KubeObject, types: Kind[], membersOnly = true): Promise<KubeObject[]> {
    const query = { namespace: metadata.namespace, where: { providerConfig: pathOf(metadata) }, membersOnly };
    const lists = await Promise.all(types.map((type) => unlessUnserved(kube.list(type, query))));
    return lists.flatMap((users = []) => users);
  }

  /** Counts the users, and keeps the Secret for the `writers`, which will need it to clean up. */
  async function planUsers(config: ProviderConfig, writers: KubeObject[]): Promise<Plan> {
    const users = writers.length + (await usersOf(config, [kinds.INSTANCE])).length;
    const { name = '', namespace } = kinds.secretOf(config) ?? {};
    const held = namespace && writers.length > 0 ? [{ name, namespace }] : [];
    const cleanupPending = [config, ...writers].some(({ metadata }) => metadata.deletionTimestamp);
    return { ...(await planHeldSecrets(kube, config, held, { cleanupPending })), now: { status: { users } } };
  }

  /** Ends a namespace's mail from the side of the ClusterProviderConfig, whatever has become of its Configs. */
  async function planMail(config: ProviderConfig): Promise<Plan> {
    const { metadata } = config;
    if (metadata.namespace || kinds.goesWithItsServer(config)) return {};
    const users = mailUsersAfter(config, (await usersOf(config, [kinds.SMTP_CONFIG], false)) as SmtpConfig[]);
    const [via, refused] = [kinds.configRefTo(metadata), users.filter(isRefused)];
    const withdraw = async (): Promise<Plan> => {
      const admin = await connector.admin(via, metadata);
      return planMailUsers(via, users, await listProviders(admin, markedBy(cluster, refused)));
    };
    const record = { now: { status: { mailUsers: users.length > 0 ? users : null } } };
    return combine(record, refused.length > 0 && (await orBlocked(withdraw)));
  }

  async function apply(config: ProviderConfig): Promise<Plan> {
    const users = await planUsers(config, await usersOf(config, kinds.WRITERS));
    const credentials = await orBlocked(async () => {
      const { endpoint } = await connectionOf(kube, config);
      return readyWith(`Holds credentials for ${endpoint.url}.`);
    });
    return combine(users, credentials, await planMail(config));
  }

  async function remove(config: ProviderConfig): Promise<Plan> {
    const holders = (await usersOf(config, kinds.WRITERS, false)).filter((user) => holdsConfig(user, config));
    const users = await planUsers(config, holders);
    if (holders.length === 0) return users;
    const names = someOf(holders.map((user) => describe(user, user.metadata)));
    const inUse = wait('InUse', `Still needed by ${names}. Delete them first.`);
    return combine(users, await planMail(config), blockedBy(inUse));
  }

  const orphan = (config: ProviderConfig): Promise<Plan> => planHeldSecrets(kube, config, []);

  return kinds.CONFIGS.map((kind) =>
    planner({ kind, apply, remove, orphan, revoke: planMail, shows: SHOWN, watched: true }),
  );
}
