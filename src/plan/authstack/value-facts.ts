// What can be told from a release's values, whoever wrote them.
import type { Values } from '../../api/authstack/release.ts';
import { isMap, mergePatch } from '../status.ts';
import type { Stack } from './stack.ts';
import { listAt, ownValues, textAt } from './values.ts';

/** Its entry in `env`. The last one counts. */
export const variableIn = (values: Values, name: string): unknown =>
  listAt(values, 'env').findLast((entry) => textAt(entry, 'name') === name);

export const zitadelVersionOf = (values: Values, appVersion?: string): string | undefined =>
  textAt(values, 'image.tag')?.replace(/@.*/, '') || appVersion;

function leavesOf(value: unknown): unknown[] {
  if (Array.isArray(value)) return value.flatMap(leavesOf);
  if (!isMap(value)) return [value];
  // An image's name is what a stuck pod's reason is about, and a kind or the name of a variable or a Secret is no secret.
  const { image, valueFrom, name, kind, apiVersion, ...rest } = value;
  return Object.entries(rest).flatMap(([key, inner]) =>
    /secretName$|(envVars|Crt)Secret$/i.test(key) ? [] : leavesOf(inner),
  );
}

const SHORTEST_SECRET_NUMBER = 100_000;

/** Every value of the user's that might be a secret, to be kept out of messages. */
export function sensitiveValuesOf(stack: Stack): string[] {
  const { chartValues, overrideAllValues, firstInstance, database } = stack.spec;
  const harmless = JSON.stringify([ownValues(stack), stack.release, stack.namespace, stack.loginSecret]);
  return leavesOf([chartValues, overrideAllValues, database.embedded?.cnpg, firstInstance?.masterkey.inline])
    .filter(
      (leaf) => typeof leaf === 'string' || (typeof leaf === 'number' && leaf >= SHORTEST_SECRET_NUMBER),
    )
    .map(String)
    .filter((leaf) => !harmless.includes(leaf));
}

/** The paths at which two sets of values differ. */
export function changedPaths(before: Values, after: Values): string[] {
  const pathsIn = (patch: unknown, path: string[]): string[] =>
    isMap(patch) && Object.keys(patch).length > 0
      ? Object.entries(patch).flatMap(([key, value]) => pathsIn(value, [...path, key]))
      : [path.join('.')];
  const patch = mergePatch(before, after);
  return patch === undefined ? [] : pathsIn(patch, []);
}
