// What Helm has to do.
import { LEASE, RELEASE_LABEL } from '../../api/authstack/kinds.ts';
import { INPUT_LABEL, UPGRADE_FAILED, isPending, type ReleaseWish } from '../../api/authstack/release.ts';
import { SECRET } from '../../api/builtin.ts';
import { canonical, objectKey } from '../../api/fingerprint.ts';
import { RECONCILE_AT } from '../../api/kind.ts';
import type { Change, Plan, Verb } from '../../api/plan.ts';
import { Problem, factsOf, stall, tried, unlessProblem, waitFor } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import { describe } from '../../api/resource.ts';
import { blockedBy, changesOf, event } from '../plan.ts';
import { checkAdminPassword } from './admin-password.ts';
import { planBackup } from './backup.ts';
import { databaseRecordOf, planRecord } from './database-record.ts';
import { checkChart } from './helm-input.ts';
import { secretNamed, type Observation } from './observation.ts';
import { checkUpgradeOnlyAdds, ownershipIn } from './ownership.ts';
import { actionsOf, expected, inTurn, later, step, together } from './parts.ts';
import { releaseThatMade } from './pat.ts';
import { changedSecrets } from './pod-secrets.ts';
import { isAsWished, lastGood, releaseAction, rollbackTarget, versionIn } from './revisions.ts';
import { withJobDeadlines, withoutSafeguards } from './safeguards.ts';
import { POD_POLL_MS, requireIdleHooks } from './serving.ts';
import { bootstrapSecretsOf, releasePathOf } from './stack.ts';
import { changedPaths, zitadelVersionOf } from './value-facts.ts';
import { inputSecretsOf, wishOf } from './wish.ts';

// The sweep passes over a stalled object, and the rest of the stack still needs looking after.
const STALLED_POLL_MS = 120_000;
const OUTSIDE_POLL_MS = 30_000;

/** Waits while any Helm may be alive. Gives the revision that one left pending, if any. */
export function abandonedRevision(seen: Observation): number | undefined {
  const { release, namespace } = seen.stack;
  const locked = seen.lastLockedRevision();
  const latest = seen.revisions().at(-1);
  if (!latest || !isPending(latest)) return undefined;
  const deadline = Date.parse(latest.startedAt) + seen.settings.helmDeadlineMs;
  if (locked === latest.number || !(deadline > seen.now)) return latest.number;
  const message = `Someone else's Helm has the release ${release} in ${latest.status}. It is unlocked at ${new Date(deadline).toISOString()} if that has not ended.`;
  throw waitFor(objectKey(LEASE, { name: `${release}-helm`, namespace }), 'HelmBusy', message, POD_POLL_MS);
}

/** Values are only named. A chart that cannot be fetched is a problem only once Helm is to run. */
function changesFor(seen: Observation, { chartVersion, values }: ReleaseWish): Change[] {
  const good = lastGood(seen.revisions());
  const zitadelVersion = zitadelVersionOf(
    values,
    unlessProblem(tried(() => seen.chart(chartVersion)))?.appVersion,
  );
  const before = { zitadelVersion: good && versionIn(good), chartVersion: good?.chart.version };
  const paths = good ? changedPaths(withoutSafeguards(good.values), withoutSafeguards(values)) : [];
  const secrets = (unlessProblem(tried(() => changedSecrets(seen))) ?? []).map((name) => `Secret ${name}`);
  const named = [...paths.map((path) => `values.${path}`), ...secrets].map((field) => ({ field }));
  return [...changesOf({ zitadelVersion, chartVersion }, before), ...named];
}

/** The chart's setup would overwrite them, and another database's only credentials would be lost. */
function checkBootstrapSecretsAreOurs(seen: Observation): void {
  const { release } = seen.stack;
  for (const name of bootstrapSecretsOf(seen.stack)) {
    const secret = secretNamed(seen, name);
    const owner = secret && releaseThatMade(secret);
    if (!secret || !owner || owner === release) continue;
    throw stall(
      'Conflict',
      `${describe(SECRET, secret.metadata)} belongs to the release ${owner}. Choose another spec.namespace or, if the database is the same, set its label ${RELEASE_LABEL} to ${release}.`,
    );
  }
}

/** All that must hold before Helm runs, and then the run. */
const planRun = (seen: Observation, wish: ReleaseWish, run: Plan, check?: () => void): Plan =>
  inTurn(
    together(
      expected(() => requireIdleHooks(seen)),
      () => checkChart(seen, wish),
      () => checkAdminPassword(seen),
      check,
    ),
    () => together(planBackup(seen), run),
  );

function planInstall(seen: Observation, wish: ReleaseWish): Plan {
  const { release, chartVersion } = wish;
  const { namespace } = seen.stack;
  const message = `Helm is installing chart ${chartVersion} as ${release}.`;
  const install = step('installRelease', 'create', `release ${release}`, {
    system: 'Helm',
    args: { chartVersion },
    summary: `Install ${release}`,
    changes: changesFor(seen, wish),
    before: { status: { ownedRelease: release } },
    progress: { reason: 'Installing', message, heldReason: 'PodStuck' },
  });
  const makes = bootstrapSecretsOf(seen.stack).map((name) => objectKey(SECRET, { name, namespace }));
  const firstTime = !databaseRecordOf(seen) && { ...later(planRecord(seen, { always: true })), makes };
  return planRun(seen, wish, together(install, firstTime), () => checkBootstrapSecretsAreOurs(seen));
}

function planRollback(seen: Observation, failure: string): Plan {
  const revisions = seen.revisions();
  const revision = rollbackTarget(revisions)?.number;
  if (revision !== undefined) {
    const message = `The upgrade failed, and was rolled back to revision ${revision}.`;
    const target = `release ${releasePathOf(seen.stack)}, back to revision ${revision}`;
    return step('rollBackRelease', 'update', target, {
      system: 'Helm',
      args: { revision },
      summary: `Roll back to revision ${revision}`,
      undo: true,
      progress: { reason: UPGRADE_FAILED, message: failure },
      afterwards: event('Warning', 'RolledBack', message),
    });
  }
  const outcome =
    revisions.at(-1) === lastGood(revisions)
      ? 'It was rolled back.'
      : "It was not rolled back, since Zitadel's version was to change.";
  const next = `Correct the spec, or set ${RECONCILE_AT} to try the same again.`;
  throw stall(UPGRADE_FAILED, `${failure} ${outcome} ${next}`, STALLED_POLL_MS);
}

/** Helm's own record stands in for a failure that a dying worker or a failed write kept out of status. */
function failureOf(seen: Observation, wish: ReleaseWish, input: string): string | undefined {
  const [noted, latest] = [seen.object.status?.failedUpgrade, seen.revisions().at(-1)];
  if (noted?.input === input) return noted.message;
  const failed = latest?.failure && latest.labels[INPUT_LABEL] === input && isAsWished(latest, wish);
  return failed ? `The upgrade failed: ${latest.failure}` : undefined;
}

/** The input that has failed is not tried again. */
function planUpgrade(seen: Observation, wish: ReleaseWish, mayBegin: boolean): Plan {
  const { metadata, status } = seen.object;
  const { release, chartVersion, values } = wish;
  const secrets = inputSecretsOf(seen).map(({ name }) => secretNamed(seen, name)?.metadata.resourceVersion);
  const timed = withJobDeadlines(values, seen.settings.helmTimeoutMs);
  const asked = [chartVersion, timed, secrets, metadata.annotations?.[RECONCILE_AT]];
  const input = seen.fingerprint(canonical(asked), metadata.uid);
  const message = failureOf(seen, wish, input);
  const now = { status: { failedUpgrade: { input, message } } };
  if (message) return together({ now }, () => planRollback(seen, message));
  if (!mayBegin) return {};
  const verb = seen.stack.adopts && status?.ownedRelease !== release ? 'adopt' : 'update';
  const fields = { system: 'Helm', args: { chartVersion, input }, changes: changesFor(seen, wish) } as const;
  const job = step('upgradeRelease', verb, `release ${release}`, fields).steps?.flatMap(actionsOf);
  const summary = `Upgrade ${release}`;
  const upgrade = step('upgradeAuthStack', verb, `Zitadel ${release}`, { ...fields, summary, job });
  return planRun(seen, wish, upgrade);
}

function planHelm(seen: Observation, revision: number | undefined, mayUpgrade: boolean): Plan {
  const [wish, revisions] = [wishOf(seen), seen.revisions()];
  const may = (policy: 'Create' | 'Update'): boolean => allows(seen.stack.spec.managementPolicies, policy);
  const heldBack = (verb: Verb): Plan => ({
    heldBack: [{ verb, system: 'Helm', target: `release ${wish.release}`, changes: changesFor(seen, wish) }],
  });
  const needed = releaseAction(wish, revisions) ?? (changedSecrets(seen).length > 0 ? 'upgrade' : undefined);
  if (needed === 'install' && !may('Create')) {
    const message = `The Helm release ${wish.release} is not installed, and spec.managementPolicies has no Create. Add it.`;
    const missing = waitFor(`HelmRelease/${wish.release}`, 'ReleaseMissing', message, OUTSIDE_POLL_MS);
    return together(blockedBy(missing), heldBack('create'));
  }
  const record = (may('Create') || may('Update')) && planRecord(seen);
  if (!needed || (needed === 'upgrade' && !may('Update')))
    return together(record, needed && heldBack('update'), { now: { status: { failedUpgrade: null } } });
  const refusal = tried(
    () => needed === 'upgrade' && checkUpgradeOnlyAdds(ownershipIn(seen), wish, revisions),
  );
  if (refusal instanceof Problem) return together({ problems: [refusal.facts] }, heldBack('adopt'));

  const pending = `revision ${revision} of ${wish.release}, which a dead Helm left pending`;
  return together(
    revision !== undefined &&
      step('unlockRelease', 'update', pending, { args: { revision }, summary: `Unlock ${pending}` }),
    record,
    () => (needed === 'install' ? planInstall(seen, wish) : planUpgrade(seen, wish, mayUpgrade)),
  );
}

/** Without `mayUpgrade`, only what follows from an upgrade that has failed. */
export function planRelease(seen: Observation, { mayUpgrade = true } = {}): Plan {
  const good = lastGood(seen.revisions());
  const release = good && {
    name: seen.stack.release,
    revision: good.number,
    chartVersion: good.chart.version,
    zitadelVersion: versionIn(good),
  };
  const abandoned = tried(() => abandonedRevision(seen));
  const idle = expected({ problems: factsOf(abandoned) });
  return inTurn(idle, { now: { status: { release } } }, () =>
    planHelm(seen, unlessProblem(abandoned), mayUpgrade),
  );
}
