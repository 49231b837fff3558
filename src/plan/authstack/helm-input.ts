// What Helm is given, and what must hold of the chart before it runs.
import { ALLOW_DOWNGRADE } from '../../api/authstack/kinds.ts';
import type { ReleaseWish, Values } from '../../api/authstack/release.ts';
import { stall } from '../../api/problem.ts';
import { lacksPassword, makesInstance, meetsNewDatabase } from './admin-password.ts';
import { databaseRecordOf } from './database-record.ts';
import type { Observation } from './observation.ts';
import { secretVersions } from './pod-secrets.ts';
import { secretsStoredBy } from './rendered.ts';
import { checkNoDowngrade, sameVersion } from './revisions.ts';
import { withAdminPassword, withImageCheck, withJobDeadlines, withSecretVersions } from './safeguards.ts';
import { zitadelVersionOf } from './value-facts.ts';
import { FIRST_INSTANCE, textAt, valueAt } from './values.ts';
import { wantedObjects, wishOf } from './wish.ts';

export function safeguardedValues(seen: Observation): Values {
  const timed = withJobDeadlines(wishOf(seen).values, seen.settings.helmTimeoutMs);
  const values = withSecretVersions(timed, secretVersions(seen));
  if (!makesInstance(seen)) return values;
  return withImageCheck(lacksPassword(seen) ? withAdminPassword(values) : values, seen.clusterVersion());
}

/** Zitadel makes each PAT once. A setup that cannot store one leaves a database that nobody can get into. */
function checkStoresCredentials(seen: Observation, { chartVersion, values }: ReleaseWish): void {
  const objects = wantedObjects(seen);
  if (objects.length === 0 || !meetsNewDatabase(seen)) return;
  const stored = objects.flatMap(secretsStoredBy);
  const asked = { 'Machine.Pat': seen.stack.patSecret, LoginClient: seen.stack.loginSecret };
  for (const [setting, secret] of Object.entries(asked)) {
    const path = `${FIRST_INSTANCE}.Org.${setting}`;
    if (!valueAt(values, path) || stored.includes(secret)) continue;
    throw stall(
      'ValuesRefused',
      `Chart ${chartVersion} would not store the PAT that ${path} asks for in Secret ${secret}, and nothing was changed. Set that Helm value to null, or choose another spec.version.`,
    );
  }
}

/** Only a new database reads these dates, so one that has passed since stops no upgrade. */
function checkExpiries(seen: Observation, { values }: ReleaseWish): void {
  const fields = {
    'Machine.Pat': 'iamAdmin',
    'Machine.MachineKey': 'iamAdmin',
    'LoginClient.Pat': 'loginClient',
  };
  for (const [setting, user] of Object.entries(fields)) {
    const expiry = Date.parse(textAt(values, `${FIRST_INSTANCE}.Org.${setting}.ExpirationDate`) ?? '');
    if (!(expiry <= seen.now) || !meetsNewDatabase(seen)) continue;
    throw stall(
      'InvalidSpec',
      `A new database's first credentials would expire at ${new Date(expiry).toISOString()}, which has passed. Set a later spec.firstInstance.${user}.patExpiration, or the Helm value ${FIRST_INSTANCE}.Org.${setting}.ExpirationDate.`,
    );
  }
}

export function checkChart(seen: Observation, wish: ReleaseWish): void {
  const { version, appVersion } = seen.chart(wish.chartVersion);
  if (!sameVersion(version, wish.chartVersion)) {
    throw stall(
      'ChartVersionUnavailable',
      `This stack needs chart ${wish.chartVersion}, but --chart has only ${version}. Set spec.version to ${version}, or point --chart at a repository.`,
    );
  }
  const allowed = seen.object.metadata.annotations?.[ALLOW_DOWNGRADE];
  const migratedBy = databaseRecordOf(seen)?.zitadelVersion;
  checkNoDowngrade(zitadelVersionOf(wish.values, appVersion), migratedBy, allowed);
  checkExpiries(seen, wish);
  checkStoresCredentials(seen, wish);
}
