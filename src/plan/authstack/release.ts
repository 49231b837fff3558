// What Helm has to do.
import { ALLOW_DOWNGRADE, LEASE, RELEASE_LABEL } from '../../api/authstack/kinds.ts';
import { UPGRADE_FAILED, isPending, type Revision } from '../../api/authstack/release.ts';
import { SECRET } from '../../api/builtin.ts';
import { canonical, objectKey } from '../../api/fingerprint.ts';
import { RECONCILE_AT } from '../../api/kind.ts';
import type { Action, Plan } from '../../api/plan.ts';
import { Problem, stall } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import { describe } from '../../api/resource.ts';
import { changesOf, event } from '../plan.ts';
import { checkAdminPassword } from './admin-password.ts';
import { planBackup } from './backup.ts';
import { databaseRecordOf, recordIsBehind, recordStep } from './database-record.ts';
import { secretNamed, type Observation } from './observation.ts';
import { checkUpgradeOnlyAdds, ownershipIn } from './ownership.ts';
import { doing, expected, inTurn, isOpen, later, together } from './parts.ts';
import {
  DEFAULT_CHART_VERSION,
  checkNoDowngrade,
  lastGood,
  releaseAction,
  rollbackTarget,
  sameVersion,
  versionIn,
  type ReleaseWish,
} from './revisions.ts';
import { withoutSafeguards } from './safeguards.ts';
import { POD_POLL_MS, requireIdleHooks } from './serving.ts';
import { bootstrapSecretsOf, releasePathOf } from './stack.ts';
import { changedPaths, inputSecretsOf, zitadelVersionOf } from './value-facts.ts';
import { helmValues } from './values.ts';

// The sweep passes over a stalled object, and the rest of the stack still needs looking after.
const STALLED_POLL_MS = 120_000;

/** Waits while any Helm may be alive. Gives the revision that one left pending, if any. */
export function abandonedRevision(seen: Observation): number | undefined {
  const { release, namespace } = seen.stack;
  const locked = seen.lastLockedRevision();
  const latest = seen.revisions().at(-1);
  if (!latest || !isPending(latest)) return undefined;
  const deadline = Date.parse(latest.startedAt) + seen.settings.helmDeadlineMs;
  if (locked === latest.number || !(deadline > seen.now)) return latest.number;
  throw new Problem({
    handling: 'wait',
    reason: 'HelmBusy',
    message: `Someone else's Helm has the release ${release} in ${latest.status}. It is unlocked at ${new Date(deadline).toISOString()} if that has not ended.`,
    pollMs: POD_POLL_MS,
    awaits: objectKey(LEASE, { name: `${release}-helm`, namespace }),
  });
}

/** A new default never moves an existing install. */
function wishOf(seen: Observation): ReleaseWish {
  const { stack } = seen;
  const { version, managementPolicies: policies } = stack.spec;
  const chartVersion =
    version ||
    lastGood(seen.revisions())?.chart.version ||
    seen.onlyChart()?.version ||
    DEFAULT_CHART_VERSION;
  return { release: releasePathOf(stack), chartVersion, values: helmValues(stack), policies };
}

/** The run of Helm as people read it. Values are only named. */
function helmAction(
  seen: Observation,
  { release, chartVersion, values }: ReleaseWish,
  good?: Revision,
): Action {
  let zitadelVersion: string | undefined;
  // A chart that cannot be fetched is a problem only once Helm is to run.
  together(() => void (zitadelVersion = zitadelVersionOf(values, seen.chart(chartVersion).appVersion)));
  const before = { zitadelVersion: good && versionIn(good), chartVersion: good?.chart.version };
  const paths = good ? changedPaths(withoutSafeguards(good.values), withoutSafeguards(values)) : [];
  const changes = [
    ...changesOf({ zitadelVersion, chartVersion }, before),
    ...paths.map((path) => ({ field: `values.${path}` })),
  ];
  const adopting = seen.stack.adopts && seen.object.status?.ownedRelease !== release;
  return {
    verb: !good ? 'create' : adopting ? 'adopt' : 'update',
    system: 'Helm',
    target: `release ${release}`,
    changes,
  };
}

function checkChart(seen: Observation, wish: ReleaseWish): void {
  const { version, appVersion } = seen.chart(wish.chartVersion);
  if (!sameVersion(version, wish.chartVersion)) {
    throw stall(
      'ChartVersionUnavailable',
      `This stack needs chart ${wish.chartVersion}, but --chart has only ${version}. Set spec.version to ${version}, or point --chart at a repository.`,
    );
  }
  const allowed = seen.object.metadata.annotations?.[ALLOW_DOWNGRADE];
  checkNoDowngrade(
    zitadelVersionOf(wish.values, appVersion),
    databaseRecordOf(seen)?.zitadelVersion,
    allowed,
  );
}

/** The chart's setup would overwrite them, and another database's only credentials would be lost. */
function checkBootstrapSecretsAreOurs(seen: Observation): void {
  const { release } = seen.stack;
  for (const name of bootstrapSecretsOf(seen.stack)) {
    const secret = secretNamed(seen, name);
    const owner = secret?.metadata.labels?.[RELEASE_LABEL];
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
  const install = doing({
    ...helmAction(seen, wish),
    activity: 'installRelease',
    args: { chartVersion },
    summary: `Install ${release}`,
    before: { status: { ownedRelease: release } },
    progress: { reason: 'Installing', message, heldReason: 'PodStuck' },
  });
  const makes = bootstrapSecretsOf(seen.stack).map((name) => objectKey(SECRET, { name, namespace }));
  const firstTime = !databaseRecordOf(seen) && { ...later(doing(recordStep(seen))), makes };
  return planRun(seen, wish, together(install, firstTime), () => checkBootstrapSecretsAreOurs(seen));
}

function planRollback(seen: Observation, failure: string): Plan {
  const revisions = seen.revisions();
  const revision = rollbackTarget(revisions)?.number;
  if (revision !== undefined) {
    return doing({
      activity: 'rollBackRelease',
      args: { revision },
      verb: 'update',
      system: 'Helm',
      target: `release ${releasePathOf(seen.stack)}, back to revision ${revision}`,
      summary: `Roll back to revision ${revision}`,
      undo: true,
      progress: { reason: UPGRADE_FAILED, message: failure },
      afterwards: event(
        'Warning',
        'RolledBack',
        `The upgrade failed, and was rolled back to revision ${revision}.`,
      ),
    });
  }
  const outcome =
    revisions.at(-1) === lastGood(revisions)
      ? 'It was rolled back.'
      : "It was not rolled back, since Zitadel's version was to change.";
  const next = `Correct the spec, or set ${RECONCILE_AT} to try the same again.`;
  throw stall(UPGRADE_FAILED, `${failure} ${outcome} ${next}`, STALLED_POLL_MS);
}

/** The input that has failed is not tried again. */
function planUpgrade(seen: Observation, wish: ReleaseWish, mayBegin: boolean): Plan {
  const { metadata, status } = seen.object;
  const { chartVersion, values } = wish;
  const secrets = inputSecretsOf(values).map(({ name }) => secretNamed(seen, name)?.metadata.resourceVersion);
  const asked = [chartVersion, values, secrets, metadata.annotations?.[RECONCILE_AT]];
  const input = seen.fingerprint(canonical(asked), metadata.uid);
  if (status?.failedUpgrade?.input === input) return planRollback(seen, status.failedUpgrade.message);
  if (!mayBegin) return {};
  const action = helmAction(seen, wish, lastGood(seen.revisions()));
  const job = [{ ...action, activity: 'upgradeRelease' }];
  const step = { ...action, summary: `Upgrade ${wish.release}`, job };
  return planRun(seen, wish, doing({ ...step, activity: 'upgradeAuthStack', args: { chartVersion, input } }));
}

function planHelm(seen: Observation, abandoned: number | undefined, mayUpgrade: boolean): Plan {
  const [wish, revisions] = [wishOf(seen), seen.revisions()];
  const good = lastGood(revisions);
  const { policies } = wish;
  const writes = allows(policies, 'Create') || allows(policies, 'Update');
  const record = doing(writes && recordIsBehind(seen) && recordStep(seen));
  const needed = releaseAction({ ...wish, policies: ['*'] }, revisions);
  if (!needed || !allows(policies, needed === 'install' ? 'Create' : 'Update')) {
    const heldBack = needed && [helmAction(seen, wish, needed === 'upgrade' ? good : undefined)];
    const now = { status: { failedUpgrade: null } };
    return together(
      { heldBack },
      inTurn(() => void releaseAction(wish, revisions), { ...record, now }),
    );
  }
  const takeover = together(() =>
    needed === 'upgrade' ? checkUpgradeOnlyAdds(ownershipIn(seen), wish, revisions) : undefined,
  );
  if (isOpen(takeover))
    return { ...takeover, heldBack: [{ ...helmAction(seen, wish, good), verb: 'adopt' }] };

  const unlock = doing(
    abandoned !== undefined && {
      activity: 'unlockRelease',
      args: { revision: abandoned },
      verb: 'update',
      system: 'Kubernetes',
      target: `revision ${abandoned} of ${wish.release}, which a dead Helm left pending`,
      summary: `Unlock revision ${abandoned}, which a dead Helm left pending`,
    },
  );
  return together(unlock, record, () =>
    needed === 'install' ? planInstall(seen, wish) : planUpgrade(seen, wish, mayUpgrade),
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
  let abandoned: number | undefined;
  const idle = expected(() => void (abandoned = abandonedRevision(seen)));
  return inTurn(idle, { now: { status: { release } } }, () => planHelm(seen, abandoned, mayUpgrade));
}
