// Pods read their Secrets once. So an annotation on them follows those Secrets, and a change is an upgrade like any other.
import type { Revision } from '../../api/authstack/release.ts';
import { DEPLOYMENT, POD, SECRET, type Secret } from '../../api/builtin.ts';
import { canonical } from '../../api/fingerprint.ts';
import { lastWriteOf } from '../../api/resource.ts';
import { credentialsOf, issuedFactsOf, slotOf, storedIn } from './bootstrap-secrets.ts';
import { ofRelease, secretNamed, type Observation } from './observation.ts';
import { mayMake, secretsReadBy } from './rendered.ts';
import { lastGood } from './revisions.ts';
import { secretVersionsIn } from './safeguards.ts';
import { releasePathOf } from './stack.ts';
import { ADMIN_PASSWORD_VARIABLE, listAt } from './values.ts';
import { wantedObjects } from './wish.ts';
import { isOfJob, runsSince, type Pod } from './workloads.ts';

// The first never changes, and only the setup reads the second.
const UNFOLLOWED = ['ZITADEL_MASTERKEY', ADMIN_PASSWORD_VARIABLE];

interface Followed {
  name: string;
  version?: string;
  changed: boolean;
}

/** Not with `valueIn`, which would hide a username such as "zitadel" in every message. */
function fingerprintOf(seen: Observation, name: string, keys: (string | undefined)[]): string {
  const entries = Object.entries(secretNamed(seen, name)?.data ?? {});
  const read = entries.filter(([key]) => keys.includes(key) || keys.includes(undefined));
  return seen.fingerprint(canonical(Object.fromEntries(read)), releasePathOf(seen.stack));
}

/** Whether a pod runs that read the Secret before its last write. */
function hasOlderReader(seen: Observation, secret: Secret): boolean {
  return ofRelease<Pod>(seen, POD)
    .filter((pod) => !isOfJob(pod) && secretsReadBy(pod).some(({ name }) => name === secret.metadata.name))
    .some((pod) => runsSince(pod) < lastWriteOf(secret));
}

/** Its readers are restarted without Helm. */
const isRotated = (seen: Observation, secret: string): boolean =>
  credentialsOf(seen).some(
    (name) => slotOf(seen.stack, name).secret === secret && issuedFactsOf(storedIn(seen, name)),
  );

/** Not those that the chart renders, which change only with the values. */
function followedSecrets(seen: Observation, good?: Revision): Followed[] {
  const objects = wantedObjects(seen);
  const rendered = objects.flatMap(({ kind, metadata }) => (kind === SECRET.kind ? metadata.name : []));
  const uses = objects
    .filter(({ kind }) => kind === DEPLOYMENT.kind)
    .flatMap(secretsReadBy)
    .filter(({ name, variable = '' }) => !UNFOLLOWED.includes(variable) && !rendered.includes(name));
  const before = secretVersionsIn(good?.values ?? {});
  return [...new Set(uses.map(({ name }) => name))].sort().map((name) => {
    const [secret, had] = [secretNamed(seen, name), before.get(name)];
    const written = secret?.metadata.resourceVersion;
    const isNewer = (): boolean =>
      !!secret && written !== had && !isRotated(seen, name) && hasOlderReader(seen, secret);
    // What a Job or a controller makes is not known before Helm runs, so only the time tells a change.
    if (objects.some((object) => mayMake(object, name)))
      return isNewer() ? { name, version: written, changed: true } : { name, version: had, changed: false };
    const keys = uses.filter((use) => use.name === name).map(({ key }) => key);
    const version = fingerprintOf(seen, name, keys);
    return { name, version, changed: had ? had !== version : isNewer() };
  });
}

/** The Secrets that have changed since the pods of the last good revision read them. */
export function changedSecrets(seen: Observation): string[] {
  const good = lastGood(seen.revisions());
  return good ? followedSecrets(seen, good).flatMap(({ name, changed }) => (changed ? name : [])) : [];
}

/** For the next revision's pods. */
export function secretVersions(seen: Observation): Map<string, string> {
  const followed = followedSecrets(seen, lastGood(seen.revisions()));
  const versions = new Map(followed.flatMap(({ name, version }) => (version ? [[name, version]] : [])));
  const extra = listAt(seen.values, 'extraManifests').filter((one) => canonical(one).includes('Secret'));
  if (extra.length === 0) return versions;
  return versions.set('extraManifests', seen.fingerprint(canonical(extra), releasePathOf(seen.stack)));
}
