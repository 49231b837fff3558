// Reads the Secrets and files that a spec names.
import { CONFIG_MAP, SECRET, type ConfigMap, type Secret } from '../../../src/api/builtin.ts';
import { canonical, objectKey } from '../../../src/api/fingerprint.ts';
import { stall, waitFor } from '../../../src/api/problem.ts';
import { fieldsWhere, type Fields, type Values } from '../../../src/api/provider/fields.ts';
import { namesInSpec } from '../../../src/api/provider/spec-names.ts';
import { mapFields, unreadOf } from '../../../src/api/provider/values.ts';
import { describe, pathOf } from '../../../src/api/resource.ts';
import { requireSecret } from '../../../src/clients/kube/secrets.ts';
import { conceal, secretFingerprint } from '../../../src/clients/secrecy.ts';
import { parametersOf } from '../../../src/plan/provider/config-use.ts';
import type { Fingerprints } from '../../../src/plan/provider/managed/update.ts';
import { isInput, lastingFields } from '../../../src/plan/provider/managed/wanted.ts';
import type { Session } from './session.ts';

type KeyRef = { name: string; key: string };

async function readFile(
  { kube, object }: Session,
  source: string,
  from: Record<string, KeyRef | undefined>,
): Promise<string> {
  const { configMapKeyRef, secretKeyRef } = from;
  const ref = configMapKeyRef ?? secretKeyRef;
  if (!ref || (configMapKeyRef && secretKeyRef))
    throw stall('InvalidSpec', `${source} needs one of configMapKeyRef and secretKeyRef. Correct it.`);
  const [type, name] = [
    secretKeyRef ? SECRET : CONFIG_MAP,
    { name: ref.name, namespace: object.metadata.namespace },
  ];
  const found = await kube.get<ConfigMap & Secret>(type, name);
  const text = found?.data?.[ref.key];
  const encoded = secretKeyRef
    ? text
    : (found?.binaryData?.[ref.key] ?? (text && Buffer.from(text).toString('base64')));
  if (encoded) return encoded;
  throw waitFor(
    objectKey(type, name),
    `${type.kind}Missing`,
    `${describe(type, name)} (${source}) has no key "${ref.key}". Create it.`,
  );
}

/** Waits for each of these that the spec names. */
export async function readInputs(session: Session, fields: Fields): Promise<Values> {
  const { kube, object } = session;
  const reads = Object.entries(fieldsWhere(fields, isInput)).map(async ([name, field]) => {
    const source = namesInSpec(name, field).value;
    const ref = parametersOf(object)[source];
    if (!ref) return [];
    if (field.type === 'file')
      return [[name, await readFile(session, source, ref as Record<string, KeyRef>)]];
    const text = await requireSecret(
      kube,
      { ...(ref as KeyRef), namespace: object.metadata.namespace },
      source,
    );
    // An editor or `echo` adds the line break, and nobody can type it at a login.
    return [[name, conceal(text.replace(/\r?\n$/, ''))]];
  });
  return Object.fromEntries((await Promise.all(reads)).flat()) as Values;
}

/** Salted by name and not by UID, so that they hold in a restored backup. */
export async function fingerprintsOf({ kind, object }: Session, wanted: Values): Promise<Fingerprints> {
  const unread = mapFields(lastingFields(kind, object), (field, name) => unreadOf(field, wanted[name]));
  const hashed = Object.entries(unread).map(async ([name, value]) => [
    name,
    await secretFingerprint(canonical(value), `${kind.key}/${pathOf(object.metadata)}/${name}`),
  ]);
  return Object.fromEntries(await Promise.all(hashed)) as Fingerprints;
}
