import { parseAllDocuments } from 'yaml';
import { CRD } from '../../src/api/builtin.ts';
import { resource, type Manifest, type Resource } from '../../src/api/resource.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { until } from '../wait.ts';

// So that a user's own `kubectl apply --server-side` of the same objects meets no conflict.
const FIELD_MANAGER = 'kubectl';
const DISCOVERY_TIMEOUT_MS = 60_000;

interface Discovery {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

interface CrdSpec {
  group: string;
  names: { kind: string };
  versions: { name: string; served: boolean }[];
}

export function parseManifests(text: string): Manifest[] {
  return parseAllDocuments(text).flatMap((document) => {
    if (document.errors[0]) throw document.errors[0];
    return (document.toJS({ maxAliasCount: -1 }) as Manifest | null) ?? [];
  });
}

async function served(kube: Kube, apiVersion: string, kind: string): Promise<Resource> {
  const type = resource(apiVersion, kind);
  const path = `/${type.group ? 'apis' : 'api'}/${apiVersion}`;
  const find = async (): Promise<Discovery['resources'][number] | undefined> => {
    const discovery = await unlessUnserved(
      kube.send<Discovery>({ verb: 'get', type, target: path }, { method: 'GET', path }),
    );
    return discovery?.resources.find((entry) => entry.kind === kind && !entry.name.includes('/'));
  };
  const { name, namespaced } = await until(
    `${kind} of ${apiVersion} to be served`,
    find,
    DISCOVERY_TIMEOUT_MS,
  );
  return { ...type, plural: name, namespaced };
}

async function applyCrd(kube: Kube, crd: Manifest): Promise<void> {
  await kube.apply(CRD, crd, FIELD_MANAGER);
  const { group, names, versions } = crd.spec as CrdSpec;
  for (const version of versions)
    if (version.served) await served(kube, `${group}/${version.name}`, names.kind);
}

/** CRDs first, then the rest in order. */
export async function applyManifests(kube: Kube, manifests: Manifest[] | string): Promise<void> {
  const objects = typeof manifests === 'string' ? parseManifests(manifests) : manifests;
  await Promise.all(objects.filter(({ kind }) => kind === CRD.kind).map((crd) => applyCrd(kube, crd)));
  for (const object of objects.filter(({ kind }) => kind !== CRD.kind)) {
    const type = await served(kube, object.apiVersion, object.kind);
    const metadata = type.namespaced ? { namespace: 'default', ...object.metadata } : object.metadata;
    await kube.apply(type, { ...object, metadata }, FIELD_MANAGER);
  }
}
