// The release that the spec asks for, and the objects that the chart makes of it.
import type { ReleaseWish, Revision } from '../../api/authstack/release.ts';
import { SECRET, type Secret } from '../../api/builtin.ts';
import { canonical } from '../../api/fingerprint.ts';
import { Problem, required, tried } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import type { Manifest } from '../../api/resource.ts';
import { installedValue, type InputSecret, type Observation } from './observation.ts';
import { dataOf, isAppliedIn, mayMake, secretsReadBy } from './rendered.ts';
import { DEFAULT_CHART_VERSION, isAsWished, lastGood } from './revisions.ts';
import { releasePathOf } from './stack.ts';
import { helmValues, listAt } from './values.ts';

/** A new default never moves an existing install. */
export function wishOf(seen: Observation): ReleaseWish {
  const { stack } = seen;
  const named = stack.spec.version || lastGood(seen.revisions())?.chart.version;
  const chartVersion = named || seen.onlyChart()?.version || DEFAULT_CHART_VERSION;
  return { release: releasePathOf(stack), chartVersion, values: helmValues(stack, chartVersion) };
}

export const objectsWithHooks = (seen: Observation, revision: Revision): Manifest[] =>
  [revision, ...revision.hooks].flatMap((part) => seen.objectsOf(part));

const extraManifestsOf = ({ values }: Observation): unknown[] => listAt(values, 'extraManifests');

/** Such templates come out right only in Helm's own run. */
const readsCluster = (seen: Observation): boolean =>
  /\b(lookup|Capabilities)\b/.test(canonical(extraManifestsOf(seen)));

/**
 * From Helm's record where there is one, so that a stack needs its chart only when Helm is to run.
 * Empty if only that run can tell.
 */
export function wantedObjects(seen: Observation): Manifest[] {
  const [wish, revisions] = [wishOf(seen), seen.revisions()];
  const staying = allows(seen.stack.spec.managementPolicies, 'Update') ? undefined : lastGood(revisions);
  const recorded = staying ?? revisions.findLast((revision) => isAsWished(revision, wish));
  if (recorded) return objectsWithHooks(seen, recorded);
  const rendered = tried(() => seen.render(wish));
  const isUnknown = rendered instanceof Problem && rendered.reason === 'ValuesRefused' && readsCluster(seen);
  return isUnknown ? [] : required(rendered);
}

/** Those that the next run of Helm applies. */
function nextObjects(seen: Observation): Manifest[] {
  const run = lastGood(seen.revisions()) ? 'upgrade' : 'install';
  return wantedObjects(seen).filter((object) => isAppliedIn(object, run));
}

/** Whether the Secret may come from the user's `extraManifests`, so that Helm must not wait for it. */
export function comesWithRelease(seen: Observation, name: string): boolean {
  if (extraManifestsOf(seen).length === 0) return false;
  const objects = nextObjects(seen);
  return objects.length === 0 || objects.some((object) => mayMake(object, name));
}

/** The Secrets without which the chart's pods cannot start, and that nothing in the release makes. */
export function inputSecretsOf(seen: Observation): InputSecret[] {
  const objects = nextObjects(seen);
  const inputs = objects
    .flatMap(secretsReadBy)
    .filter(({ name, optional }) => !optional && !objects.some((object) => mayMake(object, name)));
  return [...new Map(inputs.map((input) => [`${input.name}/${input.key}`, input])).values()];
}

/** What a Secret of the install namespace holds once Helm has run. */
export function plannedValue(seen: Observation, name?: string, key = ''): string | undefined {
  const isKnown = name && extraManifestsOf(seen).length > 0 && !readsCluster(seen);
  const made =
    isKnown && nextObjects(seen).find(({ kind, metadata }) => kind === SECRET.kind && metadata.name === name);
  return made
    ? seen.valueIn({ ...made, data: dataOf(made) } as Secret, key)
    : installedValue(seen, name, key);
}
