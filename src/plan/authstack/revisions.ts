import semver from 'semver';
import { ALLOW_DOWNGRADE } from '../../api/authstack/kinds.ts';
import type { ReleaseWish, Revision } from '../../api/authstack/release.ts';
import { canonical } from '../../api/fingerprint.ts';
import { stall } from '../../api/problem.ts';
import { withoutSafeguards } from './safeguards.ts';
import { zitadelVersionOf } from './value-facts.ts';

export const DEFAULT_CHART_VERSION = '9.34.1';

export const versionIn = ({ values, chart }: Revision): string | undefined =>
  zitadelVersionOf(values, chart.appVersion);

/** `revisions` are oldest first. A rollback that fails marks the failed upgrade as superseded, so deployed wins. */
export const lastGood = (revisions: Revision[]): Revision | undefined =>
  revisions.findLast(({ status }) => status === 'deployed') ??
  revisions.findLast(({ status }) => status === 'superseded');

/** Whether this revision's Zitadel may have written to the database. */
export const reachedDatabase = ({ status, hooks }: Revision): boolean =>
  status === 'deployed' ||
  status === 'superseded' ||
  hooks.some(({ kind, name, started }) => started && kind === 'Job' && name.endsWith('-setup'));

const bare = (version: string): string => version.replace(/^v/, '');
export const sameVersion = (a: string, b: string): boolean => bare(a) === bare(b);

/** Undefined if there is none, or if tags such as `latest` leave nothing to compare. */
export const newest = (versions: (string | undefined)[]): string | undefined =>
  semver.rsort(versions.filter((version): version is string => semver.valid(version) !== null))[0];

export function checkNoDowngrade(wanted?: string, migratedBy?: string, allowed?: string): void {
  if (!wanted || !migratedBy || !semver.valid(wanted) || wanted === allowed) return;
  const [from, to] = [semver.coerce(migratedBy), semver.coerce(wanted)];
  if (!from || !to || !semver.lt(to, from)) return;
  throw stall(
    'DowngradeRefused',
    `Zitadel ${wanted} must not start on a database that ${migratedBy} may have migrated. Choose ${migratedBy} or later, or restore the database and annotate this stack with ${ALLOW_DOWNGRADE}=${wanted}.`,
  );
}

export const isAsWished = ({ chart, values }: Revision, wish: ReleaseWish): boolean =>
  sameVersion(chart.version, wish.chartVersion) &&
  canonical(withoutSafeguards(values)) === canonical(withoutSafeguards(wish.values));

/** Helm runs only when the chart or the values differ, or when its last run did not finish. */
export function releaseAction(wish: ReleaseWish, revisions: Revision[]): 'install' | 'upgrade' | undefined {
  const latest = revisions.at(-1);
  if (latest && latest.chart.name !== 'zitadel') {
    throw stall(
      'Conflict',
      `The Helm release ${wish.release} is of the chart ${latest.chart.name}. Rename this stack, or choose another spec.namespace.`,
    );
  }
  if (!lastGood(revisions) || latest?.status === 'uninstalled') return 'install';
  return latest?.status === 'deployed' && isAsWished(latest, wish) ? undefined : 'upgrade';
}

/** The revision to go back to after a failed upgrade. None if a different Zitadel was to start. */
export function rollbackTarget(revisions: Revision[]): Revision | undefined {
  const good = lastGood(revisions);
  if (!good) return undefined;
  const since = revisions.filter(({ number }) => number > good.number);
  return since.length > 0 && since.every((one) => versionIn(one) === versionIn(good)) ? good : undefined;
}
