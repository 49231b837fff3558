import type { Plan } from '../../src/api/plan.ts';
import { EXTERNAL_NAME, SMTP_CONFIG, allows } from '../../src/api/provider/kinds.ts';
import type { SmtpConfig } from '../../src/api/provider/schema.ts';
import type { SmtpProvider } from '../../src/api/provider/steps.ts';
import { sharedRead } from '../../src/clients/shared-reads.ts';
import { checkLogin, tlsOfferOf } from '../../src/clients/smtp/login.ts';
import { runningStep } from '../../src/clients/step.ts';
import { listProviders } from '../../src/clients/zitadel/smtp.ts';
import { refusalOf, type Use } from '../../src/plan/consent.ts';
import { leftBehind } from '../../src/plan/ownership.ts';
import { blockedBy, combine } from '../../src/plan/plan.ts';
import {
  isServerRemoved,
  parametersOf,
  useOf,
  type NamedConfig,
} from '../../src/plan/provider/config-use.ts';
import * as marks from '../../src/plan/provider/ownership.ts';
import { planSmtpRemoval, planSmtpWithdrawal } from '../../src/plan/provider/smtp-cleanup.ts';
import { planSmtp } from '../../src/plan/provider/smtp-config.ts';
import { chooseTls, openTlsQuestion } from '../../src/plan/provider/smtp-tls.ts';
import { inPlaceAmong, planVerification } from '../../src/plan/provider/smtp-verdict.ts';
import { checkSmtpParameters, mayWrite, settingsOf } from '../../src/plan/provider/smtp.ts';
import { mayUse } from '../core/consent.ts';
import type { Planner } from '../core/module.ts';
import type { Services } from './connection.ts';
import { configUserPlanner } from './config-user.ts';
import { readPassword } from './smtp-password.ts';

export function smtpPlanner(services: Services): Planner {
  const { kube, connector, cluster } = services;

  async function providersOf(config: SmtpConfig, use?: Use): Promise<SmtpProvider[]> {
    const { metadata, spec } = config;
    const isOurs = marks.markedBy(cluster, [metadata], marks.ownIds(config, use));
    const admin = await connector.admin(spec.providerConfigRef, metadata);
    return listProviders(admin, isOurs, metadata.annotations?.[EXTERNAL_NAME]);
  }

  /** The Config's use of a ClusterProviderConfig, if it names one. */
  async function sharedUseOf(config: SmtpConfig, via: NamedConfig): Promise<Use | undefined> {
    const use = useOf(config, via);
    const proof = use && marks.proofOfUse(config, use);
    const listed = proof === 'mark' ? await providersOf(config, use) : [];
    const served = proof === 'status' || listed.some(({ id, ours }) => ours && id === marks.madeId(config));
    return use && { ...use, served };
  }

  async function revoke(config: SmtpConfig, via: NamedConfig): Promise<Plan> {
    const use = await sharedUseOf(config, via);
    if (!use || mayUse(use) || !marks.mayHaveProviders(config) || isServerRemoved(config, via)) return {};
    return planSmtpWithdrawal(config, await providersOf(config, use));
  }

  async function senderOf(config: SmtpConfig, providers: SmtpProvider[]): Promise<SmtpConfig | undefined> {
    const active = providers.find(({ active, ours }) => active && !ours);
    if (!active || !marks.ownerIn(active) || !parametersOf(config).setActive) return undefined;
    const all = await kube.list<SmtpConfig>(SMTP_CONFIG);
    return all.find(({ metadata }) => marks.ownerOf(cluster, metadata) === marks.ownerIn(active));
  }

  return configUserPlanner<SmtpConfig>(connector, {
    kind: SMTP_CONFIG,
    async apply(config, via) {
      const use = await sharedUseOf(config, via);
      if (use && !mayUse(use)) return combine(await revoke(config, via), blockedBy(refusalOf(use)));

      if (mayWrite(config)) checkSmtpParameters(parametersOf(config));
      const { password, mark } = await readPassword(services, config);
      const providers = await providersOf(config, use);
      const question = openTlsQuestion(config, providers);
      const offer = question && (await sharedRead(`smtp ${question.host}`, () => tlsOfferOf(question.host)));
      const tls = offer ? chooseTls({ ...question, offer, hasPassword: password !== '' }) : true;
      const wanted = settingsOf(config, { mark, tls });
      const plan = planSmtp(config, { wanted, providers, sender: await senderOf(config, providers) });
      const inPlace = !plan.steps && inPlaceAmong(providers, wanted);
      // What a command's machine can reach says nothing of the worker's network.
      if (!inPlace || !runningStep()) return plan;
      return combine(plan, planVerification(config, inPlace, await checkLogin({ ...inPlace, password })));
    },
    revoke,
    async remove(config, via) {
      if (!allows(config.spec.managementPolicies, 'Delete') || !marks.mayHaveProviders(config)) return {};
      if (isServerRemoved(config, via))
        return { afterwards: leftBehind('The provider was not removed: Zitadel was uninstalled first.') };
      return planSmtpRemoval(config, await providersOf(config, await sharedUseOf(config, via)));
    },
  });
}
