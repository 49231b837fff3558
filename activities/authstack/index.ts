import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import { authstackSettings } from '../../src/api/authstack/module.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import type { Ref } from '../../src/api/kind.ts';
import { Helm } from '../../src/clients/helm/helm.ts';
import { driftOfEach, type Context, type ModuleActivities } from '../core/module.ts';
import { backUpCredentials } from './backup.ts';
import { childEffects, planStage } from './children.ts';
import { examineStacks } from './examine.ts';
import { helmWorks, unlockRelease, type HelmWorks } from './helm.ts';
import { guardDatabase, observeDatabaseGuard } from './keep-database.ts';
import { recordDatabaseFacts } from './ledger.ts';
import { readObservation, removeEarlierDiscovery } from './legacy.ts';
import { checkMasterkeySource } from './masterkey.ts';
import { passwordCheckIsDue, replacePublishedPassword } from './password.ts';
import { countStalePatReaders, observeAdminPat, refreshPatReaders } from './pat.ts';
import { hasDrifted, previewStack } from './preview.ts';
import { checkInputSecrets, planRelease, type ReleasePlan } from './release.ts';
import {
  checkRemovalTarget,
  deleteBootstrapCredentials,
  findNamespaceTenant,
  observeZitadelUsers,
  planStageRemoval,
  planUninstall,
  releaseZitadelUsers,
  type RemovalPlan,
} from './removal.ts';
import { readSender } from './sender.ts';
import { onInstallation, type Installation, type Opened } from './sites.ts';
import { surveyActivities, type SurveyEffects, type SurveyReads } from './survey.ts';
import { checkZitadelServes } from './workloads.ts';

const reads = {
  observeChildren: planStage,
  observeChildrenToRemove: planStageRemoval,
  checkMasterkeySource,
  checkInputSecrets,
  checkZitadelServes,
  observeAdminPat,
  observeAdminPassword: passwordCheckIsDue,
  observeDatabaseGuard,
  countStalePatReaders,
  readObservation,
  observeSmtpSender: readSender,
  observeZitadelUsers,
  findNamespaceTenant,
};

const effects = {
  ...childEffects,
  backUpCredentials,
  guardDatabase,
  replacePublishedPassword,
  recordDatabaseFacts,
  refreshPatReaders,
  removeEarlierDiscovery,
  releaseZitadelUsers,
  deleteBootstrapCredentials,
};

export type StackReads = SurveyReads &
  Opened<typeof reads> & {
    observeRelease(ref: Ref): Promise<ReleasePlan>;
    observeReleaseToRemove(ref: Ref): ReturnType<typeof planUninstall>;
    checkRemovalTarget(ref: Ref): Promise<RemovalPlan | null>;
  };
export type StackEffects = SurveyEffects &
  Opened<typeof effects> & { unlockRelease(ref: Ref): Promise<void> };
export type HelmEffects = Opened<HelmWorks>;

export function activities({ kube, settings: parse }: Context): ModuleActivities {
  const settings = parse(authstackSettings);
  const homes = settings.stackNamespaces;
  const helm = new Helm(settings);
  const survey = surveyActivities(kube, settings);
  return {
    reads: {
      ...survey.reads,
      ...onInstallation(kube, {
        ...reads,
        observeRelease: (at: Installation) => planRelease(at, helm),
        observeReleaseToRemove: (at: Installation) => planUninstall(at, helm),
      }),
      checkRemovalTarget: (ref: Ref) => checkRemovalTarget(kube, ref, homes),
    } satisfies StackReads,
    effects: {
      ...survey.effects,
      ...onInstallation(kube, { ...effects, unlockRelease: (at: Installation) => unlockRelease(at, helm) }),
    } satisfies StackEffects,
    helm: onInstallation(kube, helmWorks(helm)),
    drift: [driftOfEach<AuthStack>(AUTH_STACK, (object) => hasDrifted(kube, helm, object, homes))],
    previews: [
      { kind: AUTH_STACK, changes: (object) => previewStack(kube, helm, object as AuthStack, homes) },
    ],
    examine: () => examineStacks(kube, helm, homes),
  };
}
