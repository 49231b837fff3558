import PQueue from 'p-queue';
import { parseAllDocuments } from 'yaml';
import { CRD } from '../../src/api/builtin.ts';
import { resource, type Manifest, type Resource } from '../../src/api/resource.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { until } from '../wait.ts';

// So that a user's own `kubectl apply --server-side` of the same objects meets no conflict.
const FIELD_MANAGER = 'kubectl';
const CRDS_AT_ONCE = 8;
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

/** A few at a time, and no wait before the last is sent: a hundred waits would keep the API server from its work. */
async function applyCrds(kube: Kube, crds: Manifest[]): Promise<void> {
  const queue = new PQueue({ concurrency: CRDS_AT_ONCE });
  await queue.addAll(crds.map((crd) => () => kube.apply(CRD, crd, FIELD_MANAGER)));
  const waits = crds.flatMap(({ spec }) => {
    const { group, names, versions } = spec as CrdSpec;
    return versions
      .filter((version) => version.served)
      .map(
        ({ name }) =>
          () =>
            served(kube, `${group}/${name}`, names.kind),
      );
  });
  await queue.addAll(waits);
}

/** CRDs first, then the rest in order. */
export async function applyManifests(kube: Kube, manifests: Manifest[] | string): Promise<void> {
  const objects = typeof manifests === 'string' ? parseManifests(manifests) : manifests;
  await applyCrds(
    kube,
    objects.filter(({ kind }) => kind === CRD.kind),
  );
  for (const object of objects.filter(({ kind }) => kind !== CRD.kind)) {
    const type = await served(kube, object.apiVersion, object.kind);
    const metadata = type.namespaced ? { namespace: 'default', ...object.metadata } : object.metadata;
    await kube.apply(type, { ...object, metadata }, FIELD_MANAGER);
  }
}
