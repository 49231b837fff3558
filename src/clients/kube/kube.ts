import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import { CRD, POD } from '../../api/builtin.ts';
import { canonical } from '../../api/fingerprint.ts';
import { stall } from '../../api/problem.ts';
import {
  apiVersionOf,
  describe,
  type KubeObject,
  type Manifest,
  type Name,
  type Resource,
} from '../../api/resource.ts';
import { parseJson } from '../json.ts';
import { retryAfterMs } from '../retry-after.ts';
import { callServer, type OutsideServer } from '../servers.ts';
import { runningStep, withDeadline } from '../step.ts';
import { KubeError, kubeError, unless, type Attempt } from './errors.ts';
import { ownKubeconfig } from './own-kubeconfig.ts';
import { Transport, type KubeRequest } from './transport.ts';

const REQUEST_TIMEOUT_MS = 20_000;
// An API server that restarts or sheds load is back within this time.
const PATIENCE_MS = 3000;
const PAGE_SIZE = '500';
const ANY_TEXT = '*/*';
export const FIELD_MANAGER = 'authloom';

export interface Selection {
  namespace?: string;
  labels?: Record<string, string>;
  /** In place of `labels`: a selector in kubectl's syntax, which the server parses. */
  selector?: string;
}

export interface Page<T> {
  items: T[];
  metadata: { resourceVersion: string; continue?: string };
}

function segment(value: string): string {
  if (value === '' || value === '.' || value === '..') {
    throw stall('InvalidSpec', `"${value}" is not the name of a Kubernetes object. Correct the reference.`);
  }
  return encodeURIComponent(value);
}

export function urlPath(type: Resource, { namespace, name }: Partial<Name> = {}): string {
  const scope = type.namespaced && namespace ? `/namespaces/${segment(namespace)}` : '';
  const object = name === undefined ? '' : `/${segment(name)}`;
  return `/${type.group ? 'apis' : 'api'}/${apiVersionOf(type)}${scope}/${type.plural}${object}`;
}

function labelSelector(labels: Record<string, string> = {}): string | undefined {
  const terms = Object.entries(labels).map(([key, value]) => {
    // Anything else would be read as selector syntax.
    if (/^[\w./-]+$/.test(key) && /^[\w.-]*$/.test(value)) return `${key}=${value}`;
    throw stall(
      'InvalidSpec',
      `${JSON.stringify({ [key]: value })} is not a valid label. Correct the selector.`,
    );
  });
  return terms.join(',') || undefined;
}

/** Reads and writes any kind as plain JSON. Every error is a classified Problem. */
export class Kube {
  private readonly share?: OutsideServer;

  /** Any cluster but the worker's own is `outside`, and gets a bounded share of the worker. */
  constructor(
    readonly transport: Transport,
    { outside = false } = {},
  ) {
    const version = { verb: 'get', type: CRD, target: 'the version' };
    if (outside)
      this.share = {
        key: canonical(transport.config.getCurrentCluster()),
        probe: () => this.sendOnce(version, { method: 'GET', path: '/version' }),
        isUnanswered: (error) => error instanceof KubeError && error.code === 0,
        problemOf: (error) => (error instanceof KubeError ? error : transport.unreachable(error)),
      };
  }

  static load(choice: { file?: string; context?: string } = {}): Kube {
    return new Kube(new Transport(ownKubeconfig(choice)));
  }

  /** Undefined only when the server says that the object does not exist. */
  async get<T extends KubeObject = KubeObject>(type: Resource, name: Name): Promise<T | undefined> {
    return unless('NotFound', this.onObject<T>('get', type, name, { method: 'GET' }));
  }

  async list<T extends KubeObject = KubeObject>(type: Resource, selection: Selection = {}): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.pages<T>(type, selection)) items.push(...page.items);
    return items;
  }

  async *pages<T>(
    type: Resource,
    { namespace, labels, selector }: Selection,
    accept?: string,
  ): AsyncGenerator<Page<T>> {
    let token: string | undefined;
    do {
      const page = await this.send<Page<T>>(
        { verb: 'list', type, target: namespace ? `${type.plural} in ${namespace}` : type.plural },
        {
          method: 'GET',
          path: urlPath(type, { namespace }),
          query: { limit: PAGE_SIZE, continue: token, labelSelector: selector ?? labelSelector(labels) },
          headers: accept ? { accept } : undefined,
        },
      );
      yield { ...page, items: page.items ?? [] };
      token = page.metadata.continue;
    } while (token);
  }

  async create<T extends KubeObject = KubeObject>(type: Resource, object: Manifest): Promise<T> {
    return this.send(
      { verb: 'create', type, target: describe(type, object.metadata) },
      {
        method: 'POST',
        path: urlPath(type, { namespace: object.metadata.namespace }),
        query: { fieldManager: FIELD_MANAGER },
        body: object,
      },
    );
  }

  /** Server-side apply: fields that this manager no longer sends are removed. */
  async apply<T extends KubeObject = KubeObject>(
    type: Resource,
    object: Manifest,
    fieldManager: string = FIELD_MANAGER,
  ): Promise<T> {
    return this.onObject('patch', type, object.metadata, {
      method: 'PATCH',
      query: { fieldManager, force: 'true' },
      headers: { 'content-type': 'application/apply-patch+yaml' },
      body: object,
    });
  }

  /** JSON merge patch. `metadata.resourceVersion` in the patch makes it fail if the object has changed. */
  async patch<T extends KubeObject = KubeObject>(
    type: Resource,
    name: Name,
    patch: object,
    subresource?: 'status',
  ): Promise<T> {
    const headers = { 'content-type': 'application/merge-patch+json' };
    const query = { fieldManager: FIELD_MANAGER };
    return this.onObject('patch', type, name, { method: 'PATCH', query, headers, body: patch }, subresource);
  }

  /** Writes the object's fields over the live ones as Helm does: a built-in kind keeps what others added to its lists. */
  async merge(type: Resource, object: Manifest, { dryRun = false } = {}): Promise<KubeObject> {
    const isBuiltIn = !type.group.includes('.') || /^[a-z]+(\.authorization)?\.k8s\.io$/.test(type.group);
    return this.onObject('patch', type, object.metadata, {
      method: 'PATCH',
      query: { fieldManager: FIELD_MANAGER, dryRun: dryRun ? 'All' : undefined },
      headers: { 'content-type': `application/${isBuiltIn ? 'strategic-' : ''}merge-patch+json` },
      body: object,
    });
  }

  /** The end of a container's log. */
  async log(pod: Name, container: string): Promise<string> {
    const query = { container, tailLines: '50', limitBytes: '100000' };
    return this.onObject('get', POD, pod, { method: 'GET', query, headers: { accept: ANY_TEXT } }, 'log');
  }

  /** Succeeds if the object is already gone. With a UID, a namesake is never deleted. */
  async delete(type: Resource, name: Name & { uid?: string }, resourceVersion?: string): Promise<void> {
    const body = { propagationPolicy: 'Background', preconditions: { uid: name.uid, resourceVersion } };
    await unless('NotFound', this.onObject('delete', type, name, { method: 'DELETE', body }));
  }

  /** Outlasts a moment in which the server turns requests away. A write that may have happened is not sent again. */
  send<T>(attempt: Attempt, request: KubeRequest): Promise<T> {
    const once = (): Promise<T> => this.sendOnce(attempt, request);
    const isOwnInStep = !this.share && runningStep() !== undefined;
    const mayPass = (error: unknown): error is KubeError =>
      error instanceof KubeError &&
      ([429, 503].includes(error.code) ||
        (error.unsent && isOwnInStep) ||
        (request.method === 'GET' && error.code >= 500)) &&
      (error.pollMs ?? 0) < PATIENCE_MS;
    return pRetry(() => (this.share ? callServer(this.share, once) : once()), {
      minTimeout: 100,
      maxTimeout: 500,
      maxRetryTime: PATIENCE_MS,
      shouldRetry: async ({ error }) => mayPass(error) && sleep(error.pollMs ?? 0, true),
    });
  }

  private async sendOnce<T>(attempt: Attempt, request: KubeRequest): Promise<T> {
    const { response, body } = await withDeadline(REQUEST_TIMEOUT_MS, async (signal) => {
      const response = await this.transport.open({ signal, ...request });
      const cutOff = (error: unknown): Promise<never> => Promise.reject(this.transport.unreachable(error));
      return { response, body: await text(response).catch(cutOff) };
    });
    const code = response.statusCode ?? 0;
    if (code < 200 || code > 299)
      throw kubeError(code, body, attempt, retryAfterMs(response.headers['retry-after']));
    const reply = request.headers?.accept === ANY_TEXT ? body : parseJson(body);
    if (reply === undefined) throw this.transport.unreachable('its reply was not JSON');
    return reply as T;
  }

  private async onObject<T>(
    verb: string,
    type: Resource,
    name: Name,
    request: Omit<KubeRequest, 'path'>,
    subresource?: string,
  ): Promise<T> {
    const path = urlPath(type, name) + (subresource ? `/${subresource}` : '');
    return this.send({ verb, type, target: describe(type, name) }, { ...request, path });
  }
}

/** For an optional kind: where its CRD is not installed, there is no such object. */
export const unlessUnserved = <T>(request: Promise<T>): Promise<T | undefined> =>
  unless('CrdMissing', request);
