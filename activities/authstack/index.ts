import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import { authstackSettings } from '../../src/api/authstack/module.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import { SHOWN_FIELDS, type JobPlan } from '../../src/api/authstack/steps.ts';
import type { Plan } from '../../src/api/plan.ts';
import { Helm } from '../../src/clients/helm/helm.ts';
import { ZitadelPool } from '../../src/clients/zitadel/zitadel.ts';
import { planStack } from '../../src/plan/authstack/apply.ts';
import type { Observation } from '../../src/plan/authstack/observation.ts';
import { finished } from '../../src/plan/authstack/parts.ts';
import { presentStack } from '../../src/plan/authstack/present.ts';
import { planRevocation } from '../../src/plan/authstack/provider-configs.ts';
import { planRelease } from '../../src/plan/authstack/release.ts';
import { planRemoval, planTeardown } from '../../src/plan/authstack/removal.ts';
import { planSmtpJob } from '../../src/plan/authstack/services.ts';
import { planner, type Context, type ModuleActivities } from '../core/module.ts';
import { stackCredentials } from './credentials.ts';
import { examineStacks } from './examine.ts';
import { helmWorks, unlockRelease } from './helm.ts';
import { onInstallation } from './installation.ts';
import { objectWorks } from './objects.ts';
import { observe } from './observe.ts';
import { replacePublishedPassword } from './password.ts';
import { homeEffects } from './site.ts';

type Planning = (object: AuthStack) => Promise<Plan>;

export function activities({ kube, settings: parse, inUse = () => true }: Context): ModuleActivities {
  const settings = parse(authstackSettings);
  const zitadels = new ZitadelPool();
  const clients = {
    kube,
    helm: new Helm(settings),
    zitadels,
    stackNamespaces: settings.stackNamespaces,
    inUse,
  };
  const by =
    (plan: (seen: Observation) => Plan): Planning =>
    (object) =>
      observe(clients, object, plan);
  const forJobs: Record<JobPlan, Planning> = {
    install: by((seen) => planStack(seen, { inJob: true })),
    afterFailedUpgrade: by((seen) => finished(seen, () => planRelease(seen, { mayUpgrade: false }))),
    smtp: by((seen) => finished(seen, planSmtpJob(seen))),
    teardown: by((seen) => finished(seen, () => planTeardown(seen))),
  };
  return {
    planners: [
      planner<AuthStack>({
        kind: AUTH_STACK,
        apply: by(planStack),
        remove: by(planRemoval),
        orphan: by((seen) => seen.heldSecrets([])),
        revoke: by(planRevocation),
        forJobs,
        credentials: stackCredentials(clients),
        shows: SHOWN_FIELDS,
        present: presentStack,
      }),
    ],
    effects: {
      ...homeEffects(clients),
      ...onInstallation(clients, objectWorks),
      ...onInstallation(clients, { unlockRelease, replacePublishedPassword }),
    },
    helm: onInstallation(clients, helmWorks),
    examine: () => examineStacks(clients),
    close: async () => zitadels.close(),
  };
}
