import { SECRET, type Secret } from '../../../src/api/builtin.ts';
import {
  describe,
  manifest,
  pathOf,
  type KubeObject,
  type Manifest,
  type Name,
} from '../../../src/api/resource.ts';
import { urlPath, type Kube } from '../../../src/clients/kube/kube.ts';
import { EXTERNAL_SECRET, PASSWORD } from '../kinds.ts';
import type { Entry, FileStore } from '../store.ts';
import { digest, type Synced, type Syncer } from './controller.ts';
import { mirror } from './mirror.ts';
import { generatePassword, type PasswordSpec } from './password.ts';
import { requireStore, type StoreRef } from './stores.ts';
import { renderTemplate } from './template.ts';
import { goJson, mapValues, parseEntry } from './values.ts';

const MANAGED = 'reconcile.external-secrets.io/managed';
const DATA_HASH = 'reconcile.external-secrets.io/data-hash';

interface RemoteRef {
  key: string;
  property?: string;
}

interface Rewrite {
  regexp?: { source: string; target: string };
  transform?: { template: string };
}

interface DataFrom {
  extract?: RemoteRef;
  sourceRef?: { generatorRef?: { kind: string; name: string } };
  rewrite?: Rewrite[];
}

interface Template {
  type?: string;
  mergePolicy: 'Replace' | 'Merge';
  metadata?: { labels?: Entry; annotations?: Entry };
  data?: Entry;
}

type ExternalSecret = Synced<{
  secretStoreRef?: StoreRef;
  target: { name?: string; creationPolicy: 'Owner' | 'Orphan'; immutable?: boolean; template?: Template };
  data?: { secretKey: string; remoteRef: RemoteRef }[];
  dataFrom?: DataFrom[];
}>;

const targetOf = ({ metadata, spec }: ExternalSecret): Name => ({
  namespace: metadata.namespace,
  name: spec.target.name || metadata.name,
});

const hashOf = (data: Entry = {}): string => digest(goJson(data));

const isIntact = (secret?: Secret): boolean =>
  secret?.metadata.annotations?.[DATA_HASH] === hashOf(secret?.data);

function rewriteKey(key: string, { regexp, transform }: Rewrite): string {
  if (transform) return renderTemplate(transform.template, { value: key });
  if (!regexp) throw new Error('The stand-in rewrites by regexp and transform only.');
  // Unlike JavaScript, Go ignores an empty match that directly follows another.
  let end = -1;
  return key.replace(new RegExp(regexp.source, 'g'), (match: string, ...rest: unknown[]) => {
    const start = rest.find((value) => typeof value === 'number') ?? 0;
    if (match === '' && start === end) return '';
    end = start + match.length;
    return regexp.target.replace(/\$\{?(\d+)\}?/g, (_reference, group: string) =>
      String([match, ...rest][Number(group)] ?? ''),
    );
  });
}

async function fetchValues(kube: Kube, store: FileStore, { metadata, spec }: ExternalSecret): Promise<Entry> {
  async function fetchOne({ key, property }: RemoteRef): Promise<string> {
    await requireStore(kube, spec.secretStoreRef);
    const entry = await store.read(key);
    if (!entry) throw new Error(`The store has no entry ${key}.`);
    const value = property ? entry[property] : goJson(entry);
    if (value === undefined) throw new Error(`The entry ${key} has no property ${property}.`);
    return value;
  }

  async function fetchMany({ extract, sourceRef }: DataFrom): Promise<Entry> {
    if (extract) return parseEntry(await fetchOne(extract));
    if (sourceRef?.generatorRef?.kind !== PASSWORD.kind)
      throw new Error('The stand-in takes dataFrom an extract or a Password only.');
    const name = { namespace: metadata.namespace, name: sourceRef.generatorRef.name };
    const generator = await kube.get<KubeObject<PasswordSpec>>(PASSWORD, name);
    if (!generator) throw new Error(`${describe(PASSWORD, name)} does not exist.`);
    const { secretKeys = ['password'] } = generator.spec;
    return Object.fromEntries(secretKeys.map((key) => [key, generatePassword(generator.spec)]));
  }

  const values: Entry = {};
  for (const source of spec.dataFrom ?? []) {
    for (const [key, value] of Object.entries(await fetchMany(source)))
      values[(source.rewrite ?? []).reduce(rewriteKey, key)] = value;
  }
  for (const { secretKey, remoteRef } of spec.data ?? []) values[secretKey] = await fetchOne(remoteRef);
  return values;
}

function desiredSecret(object: ExternalSecret, values: Entry, existing?: Secret): Manifest {
  const { apiVersion, kind, metadata, spec } = object;
  const { template, creationPolicy, immutable } = spec.target;
  const render = (templates?: Entry): Entry => mapValues(templates, (text) => renderTemplate(text, values));
  const plain = {
    ...(template?.data && template.mergePolicy === 'Replace' ? {} : values),
    ...render(template?.data),
  };
  const data =
    existing && immutable
      ? existing.data
      : mapValues(plain, (value) => Buffer.from(value).toString('base64'));
  const { labels, annotations } = template
    ? { labels: render(template.metadata?.labels), annotations: render(template.metadata?.annotations) }
    : metadata;

  const others = (existing?.metadata.ownerReferences ?? []).filter(
    (owner) => owner.kind !== kind || owner.name !== metadata.name,
  );
  if (others.some((owner) => owner.controller && (creationPolicy === 'Owner' || owner.kind === kind))) {
    throw new Error(`${describe(SECRET, targetOf(object))} has another owner.`);
  }
  const self = { apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true };
  return manifest(
    SECRET,
    {
      ...existing?.metadata,
      ...targetOf(object),
      labels: { ...existing?.metadata.labels, ...labels, [MANAGED]: 'true' },
      annotations: { ...existing?.metadata.annotations, ...annotations, [DATA_HASH]: hashOf(data) },
      ownerReferences: creationPolicy === 'Owner' ? [...others, self] : others,
    },
    { type: template?.type ?? existing?.type, immutable, data },
  );
}

export function externalSecretSyncer(kube: Kube, store: FileStore): Syncer<ExternalSecret> {
  const targets = mirror<Secret>(kube, SECRET);
  const intactVersions = new Map<string, string | undefined>();
  return {
    type: EXTERNAL_SECRET,
    reasons: { synced: 'SecretSynced', failed: 'SecretSyncedError' },
    async isDamaged(object) {
      const target = targetOf(object);
      if (object.spec.target.creationPolicy === 'Orphan') return false;
      const version = targets.get(pathOf(target))?.metadata.resourceVersion;
      if (version && version === intactVersions.get(pathOf(target))) return false;
      const secret = await kube.get<Secret>(SECRET, target);
      if (!isIntact(secret)) return true;
      intactVersions.set(pathOf(target), secret?.metadata.resourceVersion);
      return false;
    },
    async sync(object) {
      const values = await fetchValues(kube, store, object);
      const target = targetOf(object);
      const existing = await kube.get<Secret>(SECRET, target);
      const body = desiredSecret(object, values, existing);
      if (!existing) await kube.create(SECRET, body);
      else
        await kube.send(
          { verb: 'update', type: SECRET, target: describe(SECRET, target) },
          { method: 'PUT', path: urlPath(SECRET, target), body },
        );
    },
  };
}
