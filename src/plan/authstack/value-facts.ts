// What can be told from a release's values, whoever wrote them.
import type { Values } from '../../api/authstack/release.ts';
import { isMap, mergePatch } from '../status.ts';
import type { InputSecret } from './observation.ts';
import type { Stack } from './stack.ts';
import { listAt, ownValues, textAt, valueAt } from './values.ts';

const NAMED_SECRETS = [
  'envVarsSecret',
  'zitadel.configSecretName',
  'zitadel.dbSslAdminCrtSecret',
  'zitadel.dbSslUserCrtSecret',
  'zitadel.dbSslCaCrtSecret',
];

/** The Secrets without which the chart's pods cannot start, apart from the masterkey. */
export function inputSecretsOf(values: Values): InputSecret[] {
  const required = (list: string, field: string): { entry: unknown; ref: unknown }[] =>
    listAt(values, list)
      .map((entry) => ({ entry, ref: valueAt(entry, field) }))
      .filter(({ ref }) => valueAt(ref, 'optional') !== true);
  const variables = required('env', 'valueFrom.secretKeyRef').map(({ entry, ref }) => ({
    name: textAt(ref, 'name'),
    key: textAt(ref, 'key'),
    purpose: `for ${textAt(entry, 'name')}`,
  }));
  const volumes = required('extraVolumes', 'secret').map(({ ref }) => ({
    name: textAt(ref, 'secretName'),
    key: textAt(listAt(ref, 'items')[0], 'key'),
    purpose: 'mounted into Zitadel',
  }));
  const named = NAMED_SECRETS.map((at) => ({ name: textAt(values, at), purpose: `the Helm value ${at}` }));
  const madeByChart = [
    ...listAt(values, 'extraManifests').map((object) => textAt(object, 'metadata.name')),
    textAt(values, 'zitadel.dbSslCaCrt') && textAt(values, 'zitadel.dbSslCaCrtSecret'),
  ];
  return [...variables, ...volumes, ...named].flatMap(({ name, ...rest }) =>
    name && !madeByChart.includes(name) ? [{ name, ...rest }] : [],
  );
}

/** Its entry in `env`. The last one counts. */
export const variableIn = (values: Values, name: string): unknown =>
  listAt(values, 'env').findLast((entry) => textAt(entry, 'name') === name);

export const zitadelVersionOf = (values: Values, appVersion?: string): string | undefined =>
  textAt(values, 'image.tag')?.replace(/@.*/, '') || appVersion;

function leavesOf(value: unknown): unknown[] {
  if (Array.isArray(value)) return value.flatMap(leavesOf);
  if (!isMap(value)) return [value];
  // An image's name is what a stuck pod's reason is about, and the name of a variable or a Secret is no secret.
  const { image, valueFrom, name, ...rest } = value;
  return Object.entries(rest).flatMap(([key, inner]) =>
    /secretName$|(envVars|Crt)Secret$/i.test(key) ? [] : leavesOf(inner),
  );
}

const SHORTEST_SECRET_NUMBER = 100_000;

/** Every value of the user's that might be a secret, to be kept out of messages. */
export function sensitiveValuesOf(stack: Stack): string[] {
  const { chartValues, overrideAllValues, firstInstance, database } = stack.spec;
  const harmless = JSON.stringify([ownValues(stack), stack.release, stack.namespace]);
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
