// How SMTP providers go, with their Config or with its namespace's consent.
import type { Plan, StepOf } from '../../api/plan.ts';
import { DISPLACED, EXTERNAL_NAME, VERIFIED } from '../../api/provider/kinds.ts';
import type { ConfigRef, SmtpConfig } from '../../api/provider/schema.ts';
import type { SmtpProvider, SmtpSteps } from '../../api/provider/steps.ts';
import { inZitadel } from './config-use.ts';

type Step = StepOf<SmtpSteps>;

export const ACTIVATION = [{ field: 'active', from: false, to: true }];

export const removal = (via: ConfigRef, id: string): Step => ({
  ...inZitadel('delete', `SMTP provider ${id}`),
  activity: 'removeSmtpProvider',
  args: { via, id },
});

const reactivation = (via: ConfigRef, id: string): Step => ({
  ...inZitadel('update', `SMTP provider ${id}`, `Send through the earlier provider ${id} again`),
  activity: 'activateSmtpProvider',
  args: { via, id },
  changes: ACTIVATION,
});

/** Removes ours among the providers. One that they `displaced` takes the mail back first. */
export function planSmtpCleanup(
  providers: SmtpProvider[],
  { via, displaced, revokes }: { via: ConfigRef; displaced: unknown[]; revokes?: boolean },
): Plan {
  const steps = providers.filter(({ ours }) => ours).map(({ id }) => removal(via, id));
  const sending = providers.some(({ ours, active }) => ours && active);
  const earlier = sending && providers.find(({ id, ours }) => !ours && displaced.includes(id));
  // It is the activation that ends the use. The removals must wait for it, or nothing would send the mail.
  if (earlier) return { steps: [{ ...reactivation(via, earlier.id), revokes }, ...steps] };
  return { steps: steps.map((step) => ({ ...step, revokes })) };
}

export function planSmtpRemoval(config: SmtpConfig, providers: SmtpProvider[], revokes?: boolean): Plan {
  const displaced = [config.metadata.annotations?.[DISPLACED]];
  return planSmtpCleanup(providers, { via: config.spec.providerConfigRef, displaced, revokes });
}

/** Without consent, the namespace must get no more of the instance's mail, whatever its spec and policies say. */
export function planSmtpWithdrawal(config: SmtpConfig, providers: SmtpProvider[]): Plan {
  // The ClusterProviderConfig's own pass may have removed the provider already.
  if (config.metadata.annotations?.[DISPLACED] === undefined && !providers.some(({ ours }) => ours))
    return {};
  const afterwards = {
    annotations: { [EXTERNAL_NAME]: null, [DISPLACED]: null },
    status: { atProvider: null },
    conditions: { [VERIFIED]: null },
  };
  return { ...planSmtpRemoval(config, providers, true), afterwards };
}
