// What a pass would change, for the sweep and for `authloom plan`.
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import { Problem } from '../../src/api/problem.ts';
import { conditionOf, describe } from '../../src/api/resource.ts';
import type { Helm } from '../../src/clients/helm/helm.ts';
import { revisionsOf } from '../../src/clients/helm/records.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import { expiryWarning } from '../../src/plan/conditions.ts';
import { checkUpgradeOnlyAdds, ownershipOf } from '../../src/plan/authstack/ownership.ts';
import { releaseAction, sameVersion } from '../../src/plan/authstack/release.ts';
import { withoutSafeguards } from '../../src/plan/authstack/safeguards.ts';
import type { Stage } from '../../src/plan/authstack/stages.ts';
import { changedPaths } from '../../src/plan/authstack/value-facts.ts';
import type { Change } from '../core/module.ts';
import { planStage, type StagePlan } from './children.ts';
import { checkStoreAgrees } from './inputs.ts';
import { observeDatabaseGuard } from './keep-database.ts';
import { readObservation } from './legacy.ts';
import { checkMasterkey, checkMasterkeySource } from './masterkey.ts';
import { passwordCheckIsDue } from './password.ts';
import { observeAdminPat } from './pat.ts';
import { configChanges } from './provider-config.ts';
import { wishOf } from './release.ts';
import { checkAdminPassword } from './safeguards.ts';
import { installationAt, type Installation } from './sites.ts';
import { siteOf } from './survey.ts';
import { checkZitadelServes } from './workloads.ts';

const STAGES: Stage[] = [
  'namespace',
  'generator',
  'inputs',
  'database',
  'push',
  'provider',
  'observer',
  'smtp',
];

async function releaseChanges(at: Installation, helm: Helm): Promise<Change[]> {
  const revisions = await revisionsOf(at.release);
  const wish = await wishOf(at, helm, revisions);
  const action = releaseAction(wish, revisions);
  const latest = revisions.at(-1);
  const target = `release ${wish.release}`;
  if (!action) return [];
  if (action === 'install' || !latest) return [{ action: 'create', system: 'Helm', target }];
  checkUpgradeOnlyAdds(ownershipOf(at.object, wish.release, revisions), wish, revisions);
  const version = sameVersion(latest.chart.version, wish.chartVersion) ? [] : ['chart version'];
  return [
    {
      action: 'update',
      system: 'Helm',
      target,
      fields: [...version, ...changedPaths(withoutSafeguards(latest.values), withoutSafeguards(wish.values))],
    },
  ];
}

const childChanges = (plans: (StagePlan | undefined)[]): Change[] =>
  plans
    .flatMap((plan) => plan?.steps ?? [])
    .map((step) => ({ action: step.action, system: 'Kubernetes', target: describe(step, step) }));

async function safeguardChanges(at: Installation): Promise<Change[]> {
  const guarded = at.stack.spec.database.embedded ?? at.object.status?.keepsDatabase;
  const objects = guarded ? (await observeDatabaseGuard(at)).behind : [];
  const changes = objects.map((target): Change => ({ action: 'update', system: 'Kubernetes', target }));
  if (!(await passwordCheckIsDue(at))) return changes;
  return [
    ...changes,
    { action: 'update', system: 'Zitadel', target: "the admin's password, if it is the published one" },
  ];
}

/** What is still waited for is left out: a new stack has no PAT to push yet. */
function unlessWaiting(error: unknown): undefined {
  if (error instanceof Problem && error.handling === 'wait' && error.reason !== 'Forbidden') return undefined;
  throw error;
}

export async function previewStack(
  kube: TrackedKube,
  helm: Helm,
  object: AuthStack,
  allowedHomes?: string[],
): Promise<Change[]> {
  const at = await installationAt(kube, object, await siteOf(kube, object, allowedHomes));
  await checkMasterkeySource(at);
  await checkMasterkey(at).catch(unlessWaiting);
  await checkStoreAgrees(at);
  await checkAdminPassword(at).catch(unlessWaiting);
  const plans = await Promise.all(STAGES.map((stage) => planStage(at, stage).catch(unlessWaiting)));
  const children = childChanges(plans);
  const configs = (await configChanges(kube, object))
    .map(({ action, type, metadata }): Change => ({
      action,
      system: 'Kubernetes',
      target: describe(type, metadata),
    }))
    .filter(({ target }) => !children.some((change) => change.target === target));
  return [...configs, ...(await releaseChanges(at, helm)), ...children, ...(await safeguardChanges(at))];
}

/** Throws, too, where a pass would have something to say. */
export async function hasDrifted(
  kube: TrackedKube,
  helm: Helm,
  object: AuthStack,
  allowedHomes?: string[],
): Promise<boolean> {
  const at = await installationAt(kube, object, await siteOf(kube, object, allowedHomes));
  await checkMasterkey(at);
  await checkStoreAgrees(at);
  await checkZitadelServes(at);
  if (!object.status?.permission || (await safeguardChanges(at)).length > 0) return true;
  const plans = await Promise.all(STAGES.map((stage) => planStage(at, stage)));
  if (plans.some(({ steps, unready }) => steps.length > 0 || unready)) return true;
  if (object.spec.instanceDiscovery?.enabled && (await readObservation(at)).hasLeftovers) return true;

  const { expiresAt } = at.stack.bootstraps ? await observeAdminPat(at) : { expiresAt: undefined };
  const warning = expiryWarning({ what: '', remedy: '', expiresAt }, Date.now());
  if (
    expiresAt !== object.status?.adminPatExpiresAt ||
    warning?.reason !== conditionOf(object, 'PatExpiring')?.reason
  )
    return true;
  return (await releaseChanges(at, helm)).length > 0;
}
