// Reads and writes the Secret that `writeConnectionSecretToRef` names.
import { LRUCache } from 'lru-cache';
import { SECRET, type Secret } from '../../../src/api/builtin.ts';
import { digest, objectKey, versionOf } from '../../../src/api/fingerprint.ts';
import type { StepResult } from '../../../src/api/plan.ts';
import { fieldsWhere, valuesIn, type Values } from '../../../src/api/provider/fields.ts';
import type { ManagedKind, ManagedObject } from '../../../src/api/provider/managed-kind.ts';
import { CONNECTION_SECRET_TYPE, ISSUED_FOR } from '../../../src/api/provider/managed-steps.ts';
import { manifest } from '../../../src/api/resource.ts';
import { secretData, secretValue } from '../../../src/clients/kube/secrets.ts';
import { retryOnConflict } from '../../../src/clients/kube/update.ts';
import { credentialsJson, issuerAt } from '../../../src/clients/zitadel/client-config.ts';
import type { Details } from '../../../src/clients/zitadel/objects/calls.ts';
import * as plan from '../../../src/plan/provider/managed/connection-secret.ts';
import { lastingFields } from '../../../src/plan/provider/managed/wanted.ts';
import type { Services } from '../connection.ts';
import type { Seen, Session } from './session.ts';

const PREFIX = 'attribute.';
const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);

const inputsOf = ({ fields }: ManagedKind): [name: string, key: string][] =>
  Object.keys(fieldsWhere(fields, ({ type }) => type === 'secret')).map((name) => [name, snakeCase(name)]);

/** The keys that Authloom writes for a kind. Any other key of the Secret is left alone. */
const keysOf = (kind: ManagedKind): string[] => [
  ...Object.keys(kind.details ?? {}),
  ...inputsOf(kind).map(([, key]) => key),
];

type Owner = Services & { kind: ManagedKind; object: ManagedObject };

export async function readSecret(
  { kube, kind, object }: Owner,
  name = plan.secretNameOf(object),
): Promise<plan.Stored | undefined> {
  const secret = name && (await kube.get<Secret>(SECRET, { name, namespace: object.metadata.namespace }));
  if (!secret) return undefined;
  const values = keysOf(kind).flatMap((key) =>
    secret.data?.[PREFIX + key] ? [[key, secretValue(secret, PREFIX + key)]] : [],
  );
  return { metadata: secret.metadata, type: secret.type, details: Object.fromEntries(values) as Details };
}

/** The Secret that it wrote under another name, whose credentials move. */
export async function formerSecret(session: Session): Promise<plan.Stored | undefined> {
  const { object } = session;
  const name = object.status?.connectionSecret;
  const secret = name && name !== plan.secretNameOf(object) ? await readSecret(session, name) : undefined;
  return secret && plan.isControlledBy(secret, object) ? secret : undefined;
}

/** The one that has its credentials: under the name in the spec, or else under the one that it wrote last. */
export async function ownSecret(owner: Owner): Promise<plan.Stored | undefined> {
  const { object } = owner;
  const secrets = [await readSecret(owner), await readSecret(owner, object.status?.connectionSecret)];
  return secrets.find((secret) => secret && plan.isControlledBy(secret, object));
}

/** What can be said without Zitadel showing anything anew. Asked before a creation too, so that it cannot fail after one. */
export const issuerFor = async ({ kind, zitadel }: Session): Promise<Details> =>
  kind.details?.issuer ? { issuer: await issuerAt(zitadel.endpoint) } : {};

interface Sources {
  id: string;
  values: Values;
  /** What Zitadel has shown now. */
  details?: Details;
  inputs: Values;
}

async function wantedIn(
  session: Session,
  secret: plan.Stored | undefined,
  { id, values, details, inputs }: Sources,
): Promise<Details> {
  const { kind, calls, zitadel } = session;
  const kept = plan.keptFor(id, secret ?? (await formerSecret(session)));
  const lasting = [...(calls.issues?.(values) ?? []), ...inputsOf(kind).map(([, key]) => key)];
  // Crossplane's provider echoed an input with its last line break.
  const echoed = inputsOf(kind).flatMap(([name, key]) =>
    inputs[name] && inputs[name] !== kept[key]?.replace(/\r?\n$/, '') ? [[key, String(inputs[name])]] : [],
  );
  const all: Details = {
    ...Object.fromEntries(Object.entries(kept).filter(([key]) => lasting.includes(key))),
    ...(Object.fromEntries(echoed) as Details),
    ...details,
    ...(await issuerFor(session)),
  };
  const { token, key_details: keyFile } = all;
  const login = token ? { access_token: token } : keyFile && { jwt_profile_json: keyFile };
  if (kind.details?.credentials && login) all.credentials = credentialsJson(zitadel.endpoint, login);
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
}

// Zitadel takes long over a client secret. What ends one moves its app's sequence.
const accepted = new LRUCache<string, true>({ ttl: 3_600_000, maxSize: 50_000, sizeCalculation: () => 1 });

async function isRefused(
  { calls, zitadel, server }: Session,
  thing: Seen,
  stored: Details,
): Promise<boolean> {
  const issued = calls.issues?.(thing.values) ?? [];
  if (!calls.accepts || thing.trouble || issued.length === 0 || !issued.every((key) => stored[key]))
    return false;
  const key = digest([server, thing.at, thing.sequence, stored]);
  if (accepted.get(key)) return false;
  const works = await calls.accepts(zitadel, { ...thing.values, ...thing.at }, stored);
  if (works && thing.sequence) accepted.set(key, true);
  return !works;
}

/** `afterwards` is the thing once it has been updated. Undefined if the spec names no Secret. */
export async function observeSecret(
  session: Session,
  thing: Seen,
  afterwards: Values,
): Promise<plan.SecretFacts | undefined> {
  const { object, calls } = session;
  if (!plan.secretNameOf(object)) return undefined;
  const secret = await readSecret(session);
  plan.requireWritable(object, secret, thing.at.id);
  const inputs = valuesIn(afterwards, lastingFields(session.kind, object));
  const wanted = await wantedIn(session, secret, { ...thing, id: thing.at.id, inputs });
  return {
    secret,
    wanted,
    issues: { now: calls.issues?.(thing.values) ?? [], afterwards: calls.issues?.(afterwards) ?? [] },
    refused: await isRefused(session, thing, wanted),
    canReissue: !!calls.reissue,
  };
}

/** Does nothing if the spec names no Secret. */
export function writeSecret(session: Session, sources: Sources): Promise<StepResult> {
  const { kube, kind, object } = session;
  const [name, { namespace, uid }] = [plan.secretNameOf(object), object.metadata];
  if (!name) return Promise.resolve({});
  return retryOnConflict(async () => {
    const secret = await readSecret(session);
    plan.requireWritable(object, secret, sources.id);
    const wanted = secretData(await wantedIn(session, secret, sources));
    const keys = [...new Set([...Object.keys(secret?.details ?? {}), ...Object.keys(wanted)])];
    const data = Object.fromEntries(keys.map((key) => [PREFIX + key, wanted[key] ?? null]));
    const owner = {
      apiVersion: object.apiVersion,
      kind: kind.kind,
      name: object.metadata.name,
      uid,
      controller: true,
    };
    const metadata = {
      name,
      namespace,
      annotations: { [ISSUED_FOR]: sources.id },
      ownerReferences: [...(secret?.metadata.ownerReferences ?? []).filter((one) => one.uid !== uid), owner],
      resourceVersion: secret?.metadata.resourceVersion,
    };
    const written = secret
      ? await kube.patch(SECRET, metadata, { metadata, data })
      : await kube.create(SECRET, manifest(SECRET, metadata, { type: CONNECTION_SECRET_TYPE, data }));
    const former = await formerSecret(session);
    if (former) await kube.delete(SECRET, former.metadata);
    return {
      now: { status: { connectionSecret: name } },
      written: { [objectKey(SECRET, metadata)]: versionOf(written) },
    };
  });
}
