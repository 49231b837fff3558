import type { Ref } from '../../src/api/kind.ts';
import type { Findings, StepResult } from '../../src/api/plan.ts';
import { retry } from '../../src/api/problem.ts';
import { SMTP_CONFIG } from '../../src/api/provider/kinds.ts';
import type { LoginResult, SmtpProviderRef, SmtpSettings, SmtpSwitch } from '../../src/api/provider/steps.ts';
import { superseded } from '../../src/api/run.ts';
import { checkLogin } from '../../src/clients/smtp/login.ts';
import { unlessGone } from '../../src/clients/zitadel/errors.ts';
import { sendTestMail } from '../../src/clients/zitadel/smtp-test.ts';
import { activateProvider, listProviders } from '../../src/clients/zitadel/smtp.ts';
import { shows } from '../../src/clients/zitadel/trailing.ts';
import { markedBy } from '../../src/plan/provider/ownership.ts';
import { needsTest, requireWorking, testRecipientsOf } from '../../src/plan/provider/smtp-verdict.ts';
import { isAsWanted } from '../../src/plan/provider/smtp.ts';
import { load } from '../core/module.ts';
import type { Services } from './connection.ts';
import { readPassword } from './smtp-password.ts';

type Wanted = Pick<SmtpSwitch, 'via' | 'wanted'>;
type Trial = Pick<SmtpSwitch, 'via' | 'wanted' | 'change'>;

export type SmtpEffects = {
  /** Without a password, Zitadel tests only a provider that it has: the worker's `login` is then handed on. */
  trySmtpLogin(ref: Ref, args: Trial): Promise<Findings & { login?: LoginResult }>;
  testSmtpProvider(ref: Ref, args: Trial & { id: string; login: LoginResult }): Promise<StepResult>;
  addSmtpProvider(ref: Ref, args: Wanted): Promise<string>;
  activateSmtpProvider(ref: Ref, args: SmtpProviderRef): Promise<void>;
  /** Fails until Zitadel's list shows the provider, and so every earlier write. Gives all that have our mark. */
  confirmSmtpProvider(ref: Ref, args: SmtpProviderRef & { active: boolean }): Promise<string[]>;
  /** Gives those that are as wanted. The list trails its writes, so it gets a moment to show one that is `expected`. */
  listSmtpProviders(ref: Ref, args: Wanted & { expected: boolean }): Promise<string[]>;
  removeSmtpProvider(ref: Ref, args: SmtpProviderRef): Promise<void>;
};

/** Only a step that needs the password reads the Config: undos and removals stay right when its spec has changed. */
export function smtpEffects(services: Services): SmtpEffects {
  const { kube, connector, cluster } = services;

  /** The password never passes through history, so it is read again and must still be the planned one. */
  async function passwordFor(ref: Ref, planned: SmtpSettings): Promise<string> {
    const { password, mark } = await readPassword(services, await load(kube, SMTP_CONFIG, ref));
    if (!planned.description.endsWith(mark)) throw superseded();
    return password;
  }

  async function idsOf(ref: Ref, { via, wanted }: Wanted): Promise<string[]> {
    const providers = await listProviders(await connector.admin(via, ref), markedBy(cluster, [ref]));
    return providers.filter((provider) => isAsWanted(provider, wanted)).map(({ id }) => id);
  }

  return {
    async trySmtpLogin(ref, { via, wanted, change }) {
      const password = await passwordFor(ref, wanted);
      const login = await checkLogin({ ...wanted, password });
      if (!needsTest(change, login)) return requireWorking(wanted, change, { login });
      if (!password) return login === 'refused' ? requireWorking(wanted, change, { login }) : { login };
      const admin = await connector.admin(via, ref);
      const test = await sendTestMail(testRecipientsOf(wanted), (receiverAddress) =>
        admin.testSMTPConfig({ ...wanted, password, receiverAddress }),
      );
      return requireWorking(wanted, change, { login, test });
    },

    async testSmtpProvider(ref, { via, wanted, change, id, login }) {
      const admin = await connector.admin(via, ref);
      const test = await sendTestMail(testRecipientsOf(wanted), (receiverAddress) =>
        admin.testSMTPConfigById({ id, receiverAddress }),
      );
      return { now: requireWorking(wanted, change, { login, test }) };
    },

    async addSmtpProvider(ref, { via, wanted }) {
      const password = await passwordFor(ref, wanted);
      const [earlier] = await idsOf(ref, { via, wanted });
      return earlier ?? (await (await connector.admin(via, ref)).addSMTPConfig({ ...wanted, password })).id;
    },

    activateSmtpProvider: async (ref, { via, id }) => activateProvider(await connector.admin(via, ref), id),

    async confirmSmtpProvider(ref, { via, id, active }) {
      const providers = await listProviders(await connector.admin(via, ref), markedBy(cluster, [ref]));
      if (providers.some((provider) => provider.id === id && (provider.active || !active)))
        return providers.filter(({ ours }) => ours).map((provider) => provider.id);
      const state = active ? 'active' : 'added';
      throw retry('SmtpProviderNotShown', `Zitadel does not show the SMTP provider as ${state} yet.`);
    },

    async listSmtpProviders(ref, { expected, ...wanted }) {
      if (expected) await shows(async () => (await idsOf(ref, wanted)).length > 0);
      return idsOf(ref, wanted);
    },

    async removeSmtpProvider(ref, { via, id }) {
      await unlessGone((await connector.admin(via, ref)).removeSMTPConfig({ id }));
    },
  };
}
