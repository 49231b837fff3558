// Zitadel's own settings, as it would read them under a release's values.
import { parseDocument } from 'yaml';
import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { settingIn, variableIn } from '../../src/plan/authstack/value-facts.ts';
import { textAt, valueAt, type Values } from '../../src/plan/authstack/values.ts';
import type { Installation } from './sites.ts';

/** A value from a Secret of the install namespace. */
export async function installedValue(
  { target, stack }: Installation,
  name: string | undefined,
  key: string,
): Promise<string | undefined> {
  if (!name) return undefined;
  return secretValue(await target.kube.get<Secret>(SECRET, { name, namespace: stack.namespace }), key);
}

async function variableOf(at: Installation, values: Values, name: string): Promise<string | undefined> {
  const entry = variableIn(values, name);
  if (!entry) return installedValue(at, textAt(values, 'envVarsSecret'), name);
  const ref = valueAt(entry, 'valueFrom.secretKeyRef');
  return textAt(entry, 'value') ?? installedValue(at, textAt(ref, 'name'), textAt(ref, 'key') ?? '');
}

/** `settingOf(at, values, 'Database.Postgres.Host')`. A variable wins over the files, and a later file over an earlier. */
export async function settingOf(at: Installation, values: Values, path: string): Promise<string | undefined> {
  const variable = await variableOf(at, values, `ZITADEL_${path.replaceAll('.', '_').toUpperCase()}`);
  if (variable) return variable;
  const key = textAt(values, 'zitadel.configSecretKey') ?? 'config-yaml';
  const file = parseDocument(
    (await installedValue(at, textAt(values, 'zitadel.configSecretName'), key)) ?? '',
  );
  const files: unknown[] = [
    file.errors.length > 0 ? undefined : file.toJS(),
    valueAt(values, 'zitadel.secretConfig'),
    valueAt(values, 'zitadel.configmapConfig'),
  ];
  return files.map((settings) => settingIn(settings, path)).find(Boolean);
}
