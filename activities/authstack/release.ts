// Looks at a release and decides what Helm has to do. Running it is in helm.ts.
import { ALLOW_DOWNGRADE, RELEASE_LABEL } from '../../src/api/authstack/kinds.ts';
import type { AuthStackStatus } from '../../src/api/authstack/status.schema.ts';
import { SECRET } from '../../src/api/builtin.ts';
import { canonical } from '../../src/api/fingerprint.ts';
import { RECONCILE_AT } from '../../src/api/kind.ts';
import { stall, wait } from '../../src/api/problem.ts';
import { allows } from '../../src/api/provider/kinds.ts';
import { describe } from '../../src/api/resource.ts';
import type { Helm } from '../../src/clients/helm/helm.ts';
import { ReleaseLock } from '../../src/clients/helm/lock.ts';
import { revisionsOf } from '../../src/clients/helm/records.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import { secretFingerprint } from '../../src/clients/secrecy.ts';
import { checkUpgradeOnlyAdds, ownershipOf } from '../../src/plan/authstack/ownership.ts';
import {
  DEFAULT_CHART_VERSION,
  checkNoDowngrade,
  isPending,
  lastGood,
  releaseAction,
  rollbackTarget,
  sameVersion,
  versionIn,
  type ReleaseWish,
  type Revision,
} from '../../src/plan/authstack/release.ts';
import { bootstrapSecretsOf } from '../../src/plan/authstack/stack.ts';
import { inputSecretsOf, zitadelVersionOf } from '../../src/plan/authstack/value-facts.ts';
import { helmValues } from '../../src/plan/authstack/values.ts';
import { backupNeeded, type Backup } from './backup.ts';
import { checkStoreAgrees } from './inputs.ts';
import { ledgerIsBehind, ledgerOf } from './ledger.ts';
import { checkMasterkey } from './masterkey.ts';
import { checkAdminPassword } from './safeguards.ts';
import type { Installation } from './sites.ts';
import { POD_POLL_MS, requireIdleHooks } from './workloads.ts';

export type ReleaseStep =
  | { action: 'unlock'; revision: number }
  | { action: 'record' }
  | ({ action: 'backUp' } & Backup)
  | { action: 'install'; chartVersion: string }
  | { action: 'upgrade'; chartVersion: string; input: string }
  | { action: 'rollBack'; revision: number };

export interface ReleasePlan {
  /** One at a time: after each, the release is looked at again. */
  step?: ReleaseStep;
  release?: AuthStackStatus['release'];
  /** Set while the input is the one that failed. */
  failure?: string;
}

/** Waits for the Secrets that the chart's pods need, and gives their versions. */
export async function checkInputSecrets(at: Installation): Promise<string[]> {
  await checkMasterkey(at);
  await checkStoreAgrees(at);
  const versions = [];
  for (const { name, key, purpose } of inputSecretsOf(helmValues(at.stack))) {
    const where = { name, namespace: at.stack.namespace };
    if (key) await requireSecret(at.target.kube, { ...where, key }, purpose);
    const secret = await at.target.kube.get(SECRET, where);
    if (!secret)
      throw wait('SecretMissing', `${describe(SECRET, where)} (${purpose}) does not exist. Create it.`);
    versions.push(secret.metadata.resourceVersion);
  }
  return versions;
}

/** The chart's setup would overwrite them, and another database's only credentials would be lost. */
async function checkBootstrapSecretsAreOurs({ stack, target }: Installation): Promise<void> {
  for (const name of bootstrapSecretsOf(stack)) {
    const secret = await target.kube.get(SECRET, { name, namespace: stack.namespace });
    const owner = secret?.metadata.labels?.[RELEASE_LABEL];
    if (!secret || !owner || owner === stack.release) continue;
    throw stall(
      'Conflict',
      `${describe(SECRET, secret.metadata)} belongs to the release ${owner}. Choose another spec.namespace or, if the database is the same, set its label ${RELEASE_LABEL} to ${stack.release}.`,
    );
  }
}

/** Waits while any Helm may be alive. Gives the revision that one left pending, if any. */
export async function abandonedRevision(
  at: Installation,
  helm: Helm,
): Promise<{ revisions: Revision[]; abandoned?: number }> {
  const { abandoned } = await new ReleaseLock(at.release).requireFree();
  const revisions = await revisionsOf(at.release);
  const latest = revisions.at(-1);
  if (!latest || !isPending(latest)) return { revisions };
  const deadline = Date.parse(latest.startedAt) + helm.deadlineMs;
  if (abandoned === latest.number || !(deadline > Date.now())) return { revisions, abandoned: latest.number };
  throw wait(
    'HelmBusy',
    `Someone else's Helm has the release ${at.release.name} in ${latest.status}. It is unlocked at ${new Date(deadline).toISOString()} if that has not ended.`,
    POD_POLL_MS,
  );
}

/** A new default never moves an existing install. */
export async function wishOf(
  { stack }: Installation,
  helm: Helm,
  revisions: Revision[],
): Promise<ReleaseWish> {
  const { version, managementPolicies: policies } = stack.spec;
  const chartVersion =
    version ||
    lastGood(revisions)?.chart.version ||
    (await helm.chart.only())?.version ||
    DEFAULT_CHART_VERSION;
  return {
    release: `${stack.namespace}/${stack.release}`,
    chartVersion,
    values: helmValues(stack),
    policies,
  };
}

async function checkChart(
  at: Installation,
  helm: Helm,
  wish: ReleaseWish,
  revisions: Revision[],
): Promise<void> {
  const { version, appVersion } = await helm.chartFacts(wish.chartVersion);
  if (!sameVersion(version, wish.chartVersion)) {
    throw stall(
      'ChartVersionUnavailable',
      `This stack needs chart ${wish.chartVersion}, but --chart has only ${version}. Set spec.version to ${version}, or point --chart at a repository.`,
    );
  }
  const allowed = at.object.metadata.annotations?.[ALLOW_DOWNGRADE];
  checkNoDowngrade(
    zitadelVersionOf(wish.values, appVersion),
    (await ledgerOf(at, revisions))?.zitadelVersion,
    allowed,
  );
}

export async function planRelease(at: Installation, helm: Helm): Promise<ReleasePlan> {
  const { revisions, abandoned } = await abandonedRevision(at, helm);
  const good = lastGood(revisions);
  const release = good && {
    name: at.release.name,
    revision: good.number,
    chartVersion: good.chart.version,
    zitadelVersion: versionIn(good),
  };
  const wish = await wishOf(at, helm, revisions);
  const { chartVersion, policies } = wish;
  const action = releaseAction(wish, revisions);
  if (action === 'upgrade')
    checkUpgradeOnlyAdds(ownershipOf(at.object, wish.release, revisions), wish, revisions);
  if (abandoned && action) return { release, step: { action: 'unlock', revision: abandoned } };
  const writes = allows(policies, 'Create') || allows(policies, 'Update');
  if (writes && (await ledgerIsBehind(at, revisions))) return { release, step: { action: 'record' } };
  if (!action) return { release };

  const { metadata, status } = at.object;
  const asked = [
    chartVersion,
    wish.values,
    await checkInputSecrets(at),
    metadata.annotations?.[RECONCILE_AT],
  ];
  const input = await secretFingerprint(canonical(asked), metadata.uid);
  if (action === 'upgrade' && status?.failedUpgrade?.input === input) {
    const back = rollbackTarget(revisions);
    const outcome =
      revisions.at(-1) === good
        ? 'It was rolled back.'
        : "It was not rolled back, since Zitadel's version was to change.";
    return back
      ? { release, step: { action: 'rollBack', revision: back.number } }
      : { release, failure: `${status.failedUpgrade.message} ${outcome}` };
  }

  await requireIdleHooks(at);
  await checkChart(at, helm, wish, revisions);
  await checkAdminPassword(at);
  if (action === 'install') await checkBootstrapSecretsAreOurs(at);
  const backup = await backupNeeded(at);
  if (backup) return { release, step: { action: 'backUp', ...backup } };
  return action === 'upgrade'
    ? { release, step: { action, chartVersion, input } }
    : { step: { action, chartVersion } };
}
