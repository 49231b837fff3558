// What can be told from a release's values, whoever wrote them.
import type { Values } from '../../api/authstack/release.ts';
import { isMap, mergePatch } from '../status.ts';
import type { Stack } from './stack.ts';
import { DSN_VARIABLE, listAt, ownValues, textAt, valueAt } from './values.ts';

export interface InputSecret {
  name: string;
  key?: string;
  purpose: string;
}

const NAMED_SECRETS = [
  'envVarsSecret',
  'zitadel.configSecretName',
  'zitadel.dbSslAdminCrtSecret',
  'zitadel.dbSslUserCrtSecret',
  'zitadel.dbSslCaCrtSecret',
];

/** The Secrets without which the chart's pods cannot start, apart from the masterkey. */
export function inputSecretsOf(values: Values): InputSecret[] {
  const required = (entry: unknown, path: string): boolean => valueAt(entry, `${path}.optional`) !== true;
  const variables = listAt(values, 'env')
    .filter((entry) => required(entry, 'valueFrom.secretKeyRef'))
    .map((entry) => ({
      name: textAt(entry, 'valueFrom.secretKeyRef.name'),
      key: textAt(entry, 'valueFrom.secretKeyRef.key'),
      purpose: `for ${textAt(entry, 'name')}`,
    }));
  const volumes = listAt(values, 'extraVolumes')
    .filter((entry) => required(entry, 'secret'))
    .map((entry) => ({
      name: textAt(entry, 'secret.secretName'),
      key: textAt(listAt(entry, 'secret.items')[0], 'key'),
      purpose: 'mounted into Zitadel',
    }));
  const named = NAMED_SECRETS.map((path) => ({
    name: textAt(values, path),
    purpose: `the Helm value ${path}`,
  }));
  const madeByChart = [
    ...listAt(values, 'extraManifests').map((object) => textAt(object, 'metadata.name')),
    textAt(values, 'zitadel.dbSslCaCrt') && textAt(values, 'zitadel.dbSslCaCrtSecret'),
  ];
  return [...variables, ...volumes, ...named].flatMap(({ name, ...rest }) =>
    name && !madeByChart.includes(name) ? [{ name, ...rest }] : [],
  );
}

/** The Secret with the DSN, if that is how the database is named. */
export const dsnSecretOf = (values: Values): InputSecret | undefined =>
  inputSecretsOf(values).find(({ purpose }) => purpose === `for ${DSN_VARIABLE}`);

/** Its entry in `env`. The last one counts. */
export const variableIn = (values: Values, name: string): unknown =>
  listAt(values, 'env').findLast((entry) => textAt(entry, 'name') === name);

/** From one of Zitadel's configuration files, whose keys ignore case. */
export function settingIn(settings: unknown, path: string): string | undefined {
  const child = (node: unknown, key: string): unknown =>
    isMap(node) ? Object.entries(node).find(([name]) => name.toLowerCase() === key)?.[1] : undefined;
  const value = path.toLowerCase().split('.').reduce(child, settings);
  return ['string', 'number', 'boolean'].includes(typeof value) ? String(value) : undefined;
}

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
