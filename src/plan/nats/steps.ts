import type { NatsSteps } from '../../api/nats/steps.ts';
import type { Step, System, Verb } from '../../api/plan.ts';

type Details<Args> = undefined extends Args ? [Partial<Step>?] : [Partial<Step> & { args: Args }];

const stepIn =
  (system: System) =>
  <Name extends keyof NatsSteps>(
    activity: Name,
    verb: Verb,
    target: string,
    ...[details]: Details<NatsSteps[Name]>
  ): Step => ({ activity, verb, system, target, ...details });

export const inNats = stepIn('NATS');
export const inKubernetes = stepIn('Kubernetes');
