import { SECRET } from '../../src/api/builtin.ts';
import type { Kind } from '../../src/api/kind.ts';
import type { Plan } from '../../src/api/plan.ts';
import { wait } from '../../src/api/problem.ts';
import * as kinds from '../../src/api/provider/kinds.ts';
import type { ManagedObject } from '../../src/api/provider/managed-kind.ts';
import { MANAGED_KINDS } from '../../src/api/provider/objects/index.ts';
import type { ProviderConfig, SmtpConfig } from '../../src/api/provider/schema.ts';
import { SHOWN } from '../../src/api/provider/steps.ts';
import { describe, pathOf, type KubeObject } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { listProviders } from '../../src/clients/zitadel/smtp.ts';
import type { Login } from '../../src/plan/credential-list.ts';
import { blockedBy, combine, orBlocked, someOf } from '../../src/plan/plan.ts';
import { planUninstalled } from '../../src/plan/provider/config-use.ts';
import { isRefused, mailUsersAfter, planMailUsers } from '../../src/plan/provider/mail-users.ts';
import { holdsConfig, markedBy } from '../../src/plan/provider/ownership.ts';
import { readyWith } from '../../src/plan/provider/present.ts';
import { planHeldSecrets } from '../core/held-secrets.ts';
import { planner, type Planner } from '../core/module.ts';
import { zitadelLogin } from '../core/zitadel-login.ts';
import { connectionOf, type Services } from './connection.ts';
import { loginOf } from './managed/logins.ts';
import { follow, resourcesOf } from './managed/session.ts';

export function providerConfigPlanners(services: Services): Planner[] {
  const { kube, connector, cluster } = services;

  /** With `membersOnly`, a user wakes the ProviderConfig only by coming or going. */
  async function usersOf({ metadata }: KubeObject, types: Kind[], membersOnly = true): Promise<KubeObject[]> {
    const query = { namespace: metadata.namespace, where: { providerConfig: pathOf(metadata) }, membersOnly };
    const lists = await Promise.all(types.map((type) => unlessUnserved(kube.list(type, query))));
    return lists.flatMap((users = []) => users);
  }

  /** They are many, so they do not wake it: the sweep counts them again. */
  const managedUsersOf = ({ metadata }: KubeObject): Promise<ManagedObject[]> =>
    resourcesOf(services, MANAGED_KINDS, {
      namespace: metadata.namespace,
      where: { providerConfig: pathOf(metadata) },
    });

  /** Counts the users, and keeps the Secret for the `writers`, which will need it to clean up, or may come to. */
  async function planUsers(config: ProviderConfig, writers: KubeObject[]): Promise<Plan> {
    const users = writers.length + (await usersOf(config, [kinds.INSTANCE])).length;
    const { name = '', namespace } = kinds.secretOf(config) ?? {};
    const secret = namespace ? await kube.get(SECRET, { name, namespace }) : undefined;
    const isLeaving = [config, secret].some((one) => one?.metadata.deletionTimestamp);
    const held = secret && (writers.length > 0 || !isLeaving) ? [{ name, namespace }] : [];
    const deleted = writers.filter(({ metadata }) => metadata.deletionTimestamp);
    // All must go, so it is enough to be woken by one.
    const [awaited] = config.metadata.deletionTimestamp ? writers : deleted;
    if (isLeaving && awaited && !(await follow(services, awaited))) throw superseded();
    const cleanupPending = !!config.metadata.deletionTimestamp || deleted.length > 0;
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
    const users = await planUsers(config, [
      ...(await usersOf(config, kinds.WRITERS)),
      ...(await managedUsersOf(config)),
    ]);
    const credentials = await orBlocked(async () => {
      const { endpoint, credential } = await connectionOf(kube, config);
      const status = { credentialsExpireAt: zitadelLogin(credential).expiresAt ?? null };
      return combine({ now: { status } }, readyWith(`Holds credentials for ${endpoint.url}.`));
    });
    const uninstalled = planUninstalled(config, await loginOf(kube, config));
    return combine(uninstalled, users, credentials, await planMail(config));
  }

  async function remove(config: ProviderConfig): Promise<Plan> {
    const writers = [...(await usersOf(config, kinds.WRITERS, false)), ...(await managedUsersOf(config))];
    const holders = writers.filter((user) => holdsConfig(user, config));
    const users = await planUsers(config, holders);
    if (holders.length === 0) return users;
    const names = someOf(holders.map((user) => describe(user, user.metadata)));
    const inUse = wait('InUse', `Still needed by ${names}. Delete them first.`);
    const uninstalled = planUninstalled(config, await loginOf(kube, config));
    return combine(uninstalled, users, await planMail(config), blockedBy(inUse));
  }

  const orphan = (config: ProviderConfig): Promise<Plan> => planHeldSecrets(kube, config, []);

  const login = async (config: ProviderConfig): Promise<Login> =>
    zitadelLogin((await connectionOf(kube, config)).credential, kinds.secretOf(config));

  return kinds.CONFIGS.map((kind) =>
    planner({ kind, apply, remove, orphan, login, revoke: planMail, shows: SHOWN }),
  );
}
