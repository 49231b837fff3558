import type { IncomingMessage } from 'node:http';
import { SECRET } from '../../src/api/builtin.ts';
import { LAST_APPLIED, canonical, matches, traceOf, type Query } from '../../src/api/fingerprint.ts';
import {
  apiVersionOf,
  pathOf,
  type KubeObject,
  type Manifest,
  type Name,
  type Resource,
} from '../../src/api/resource.ts';
import { FIELD_MANAGER, type Kube } from '../../src/clients/kube/kube.ts';
import { TrackedKube } from '../../src/clients/kube/tracking.ts';
import { Transport, type KubeRequest } from '../../src/clients/kube/transport.ts';
import { parseJson } from '../../src/clients/json.ts';
import { dataOf } from '../../src/plan/authstack/rendered.ts';
import { isMap } from '../../src/plan/status.ts';

/** Plan and doctor promise to write nothing, and this holds the modules to it. */
class ReadOnlyTransport extends Transport {
  override async open(request: KubeRequest): Promise<IncomingMessage> {
    const harmless = request.method === 'GET' || request.query?.dryRun || /reviews$/.test(request.path);
    if (!harmless)
      throw new Error(`Refused to ${request.method} ${request.path}: this command writes nothing.`);
    return super.open(request);
  }
}

/** Applying a manifest leaves alone the few spec fields that Authloom has filled in. */
function withOwnedFields(wanted: unknown, live: unknown, owned: unknown): unknown {
  if (!isMap(owned)) return wanted;
  if (wanted === undefined) return live;
  if (!isMap(wanted) || !isMap(live)) return wanted;
  const fields = Object.keys({ ...wanted, ...live })
    .map((name) => [name, withOwnedFields(wanted[name], live[name], owned[`f:${name}`])])
    .filter(([, value]) => value !== undefined);
  return Object.fromEntries(fields);
}

/** The labels or annotations that stay whatever the manifest says: those that its earlier version did not set. */
function setByOthers(live: KubeObject | undefined, field: 'labels' | 'annotations'): Record<string, string> {
  const last = parseJson(live?.metadata.annotations?.[LAST_APPLIED] ?? '') as Partial<Manifest> | undefined;
  const applier = (live?.metadata.managedFields ?? []).filter(
    ({ manager, operation, fieldsV1 }) =>
      manager !== FIELD_MANAGER && operation === 'Apply' && fieldsV1?.['f:spec'],
  );
  const wasApplied = (key: string): boolean =>
    last?.metadata?.[field]?.[key] !== undefined ||
    applier.some(({ fieldsV1 }) => `f:${key}` in (fieldsV1?.['f:metadata']?.[`f:${field}`] ?? {}));
  return Object.fromEntries(Object.entries(live?.metadata[field] ?? {}).filter(([key]) => !wasApplied(key)));
}

/** The object as the cluster would hold it once the manifest is applied. */
export function applied(manifest: Manifest, name: Name, live: KubeObject | undefined): KubeObject {
  const spec = (live?.metadata.managedFields ?? [])
    .filter(({ manager }) => manager === FIELD_MANAGER)
    .reduce((rest, { fieldsV1 }) => withOwnedFields(rest, live?.spec, fieldsV1?.['f:spec']), manifest.spec);
  const { labels, annotations } = manifest.metadata;
  const edited = canonical(spec) !== canonical(live?.spec);
  return {
    ...manifest,
    ...(manifest.kind === SECRET.kind && { stringData: undefined, data: dataOf(manifest) }),
    metadata: {
      uid: '00000000-0000-0000-0000-000000000000',
      resourceVersion: '',
      creationTimestamp: new Date().toISOString(),
      ...live?.metadata,
      ...name,
      generation: edited ? (live?.metadata.generation ?? 0) + 1 : live?.metadata.generation,
      labels: { ...setByOthers(live, 'labels'), ...labels },
      annotations: { ...setByOthers(live, 'annotations'), ...annotations },
    },
    spec,
    status: live?.status,
  };
}

/** A read-only view of the cluster with some manifests laid over it, so that they can refer to each other. */
export class AsIfApplied extends TrackedKube {
  private readonly manifests = new Map<string, Map<string, Manifest>>();

  constructor(
    cluster: Kube,
    manifests: Manifest[] = [],
    private readonly defaultNamespace = 'default',
  ) {
    super(new ReadOnlyTransport(cluster.transport.config));
    for (const manifest of manifests) {
      const type = `${manifest.apiVersion} ${manifest.kind}`;
      const { name, namespace = defaultNamespace } = manifest.metadata;
      const ofType = this.manifests.get(type) ?? new Map<string, Manifest>();
      this.manifests.set(type, ofType.set(pathOf({ name, namespace }), manifest));
    }
  }

  nameOf(type: Resource, { metadata: { name, namespace = this.defaultNamespace } }: Manifest): Name {
    return { name, namespace: type.namespaced ? namespace : undefined };
  }

  private given(type: Resource): Map<string, Manifest> {
    const all = this.manifests.get(`${apiVersionOf(type)} ${type.kind}`) ?? new Map<string, Manifest>();
    return type.namespaced ? all : new Map([...all.values()].map((one) => [one.metadata.name, one]));
  }

  override async get<T extends KubeObject = KubeObject>(type: Resource, name: Name): Promise<T | undefined> {
    const live = await super.get<T>(type, name);
    const manifest = this.given(type).get(type.namespaced ? pathOf(name) : name.name);
    return manifest ? (applied(manifest, this.nameOf(type, manifest), live) as T) : live;
  }

  override async list<T extends KubeObject = KubeObject>(type: Resource, query: Query = {}): Promise<T[]> {
    const given = this.given(type);
    if (given.size === 0) return super.list<T>(type, query);
    const live = await super.list<T>(type, { namespace: query.namespace });
    const all = new Map(live.map((object) => [pathOf(object.metadata), object]));
    for (const [path, manifest] of given)
      all.set(path, applied(manifest, this.nameOf(type, manifest), all.get(path)) as T);
    return [...all.values()].filter((object) => matches(traceOf(type, object), query));
  }
}
