// Zitadel's own settings, as it would read them under a release's values.
import { parseDocument } from 'yaml';
import type { Values } from '../../api/authstack/release.ts';
import { isMap } from '../status.ts';
import { installedValue, type Observation } from './observation.ts';
import { variableIn } from './value-facts.ts';
import { textAt, valueAt } from './values.ts';
import { plannedValue } from './wish.ts';

export const PASSWORD_SETTING = 'FirstInstance.Org.Human.Password';

/** From one of Zitadel's configuration files, whose keys ignore case. */
function settingIn(settings: unknown, path: string): string | undefined {
  const child = (node: unknown, key: string): unknown =>
    isMap(node) ? Object.entries(node).find(([name]) => name.toLowerCase() === key)?.[1] : undefined;
  const value = path.toLowerCase().split('.').reduce(child, settings);
  return ['string', 'number', 'boolean'].includes(typeof value) ? String(value) : undefined;
}

/** The spec's values may bring their Secrets with them. A revision's have done so already. */
const secretValue = (seen: Observation, values: Values, name?: string, key?: string): string | undefined =>
  (values === seen.values ? plannedValue : installedValue)(seen, name, key);

function variableOf(seen: Observation, values: Values, name: string): string | undefined {
  const entry = variableIn(values, name);
  if (!entry) return secretValue(seen, values, textAt(values, 'envVarsSecret'), name);
  const ref = valueAt(entry, 'valueFrom.secretKeyRef');
  return textAt(entry, 'value') ?? secretValue(seen, values, textAt(ref, 'name'), textAt(ref, 'key'));
}

/** `settingOf(seen, 'Database.Postgres.Host')`. A variable wins over the files, and a later file over an earlier. */
export function settingOf(seen: Observation, path: string, values = seen.values): string | undefined {
  const variable = variableOf(seen, values, `ZITADEL_${path.replaceAll('.', '_').toUpperCase()}`);
  if (variable) return variable;
  const key = textAt(values, 'zitadel.configSecretKey') ?? 'config-yaml';
  const file = parseDocument(
    secretValue(seen, values, textAt(values, 'zitadel.configSecretName'), key) ?? '',
  );
  const files: unknown[] = [
    file.errors.length > 0 ? undefined : file.toJS(),
    valueAt(values, 'zitadel.secretConfig'),
    valueAt(values, 'zitadel.configmapConfig'),
  ];
  return files.map((settings) => settingIn(settings, path)).find(Boolean);
}
