import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { CONFIG_MAP, SECRET } from '../../api/builtin.ts';
import { messageOf } from '../../api/problem.ts';
import { describe, typeOf, type KubeObject, type Resource } from '../../api/resource.ts';
import { parseJson } from '../json.ts';
import { log } from '../log.ts';
import { KubeError, hasReason, kubeError } from './errors.ts';
import { urlPath, type Kube } from './kube.ts';
import { linesOf } from './lines.ts';

/** `failing`: the API server answers, but the kind has never been listed. */
export type WatchState = 'starting' | 'failing' | 'synced' | 'unserved' | 'forbidden';

export interface WatchListener {
  changed(object: KubeObject): void;
  deleted(object: KubeObject): void;
  /** After a full list: every object not changed since the list began is gone. */
  listing(): { finish(state: WatchState): void };
}

interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR';
  object: KubeObject;
}

const FIRST_RETRY_MS = 200;
const LONGEST_RETRY_MS = 5000;
const AT_ONCE_MS = 1000;
const METADATA_ONLY = new Set([typeOf(SECRET), typeOf(CONFIG_MAP)]);
const asMetadata = (kind: string): string => `application/json;as=${kind};g=meta.k8s.io;v=v1`;

/**
 * Lists and watches one kind until stopped, and never gives up. The library's informer stops on most
 * errors and asks for no bookmarks, so it is not used.
 */
export class Reflector {
  state: WatchState = 'starting';
  /** When the API server last answered, even with a refusal. */
  heardAt = Date.now();
  /** When a request last failed at once, or with the server's own error. A restart would help with neither. */
  failedAt = 0;
  private resourceVersion?: string;
  private lastComplaint?: string;
  private readonly metadataOnly: boolean;

  constructor(
    private readonly kube: Kube,
    readonly type: Resource,
    private readonly listener: WatchListener,
    private readonly timeoutMs: number,
  ) {
    this.metadataOnly = METADATA_ONLY.has(typeOf(type));
  }

  async run(stop: AbortSignal): Promise<void> {
    let delayMs = FIRST_RETRY_MS;
    while (!stop.aborted) {
      const began = Date.now();
      try {
        if (this.resourceVersion === undefined) await this.list();
        await this.watch(stop);
        delayMs = FIRST_RETRY_MS;
      } catch (error) {
        if (!stop.aborted) this.failed(error, Date.now() - began);
        delayMs = Math.min(delayMs * 2, LONGEST_RETRY_MS);
      }
      await sleep(delayMs, undefined, { signal: stop }).catch(() => undefined);
    }
  }

  private async list(): Promise<void> {
    const listing = this.listener.listing();
    const accept = this.metadataOnly ? asMetadata('PartialObjectMetadataList') : undefined;
    let resourceVersion;
    for await (const page of this.kube.pages<KubeObject>(this.type, {}, accept)) {
      for (const object of page.items) this.tell('changed', object);
      resourceVersion = page.metadata.resourceVersion;
    }
    this.resourceVersion = resourceVersion;
    this.state = 'synced';
    listing.finish(this.state);
  }

  private async watch(stop: AbortSignal): Promise<void> {
    // The server ends each watch on time, so one that outlives it is a connection gone silent.
    const abort = new AbortController();
    const end = (): void => abort.abort();
    const overdue = setTimeout(end, this.timeoutMs * 1.25 + 1000);
    stop.addEventListener('abort', end);
    try {
      const response = await this.kube.transport.open({
        method: 'GET',
        path: urlPath(this.type),
        query: {
          watch: 'true',
          allowWatchBookmarks: 'true',
          resourceVersion: this.resourceVersion,
          timeoutSeconds: String(Math.ceil(this.timeoutMs / 1000)),
        },
        headers: this.metadataOnly ? { accept: asMetadata('PartialObjectMetadata') } : undefined,
        signal: abort.signal,
      });
      if (response.statusCode !== 200) {
        this.resourceVersion = undefined;
        const attempt = { verb: 'list', type: this.type, target: this.type.plural };
        throw kubeError(response.statusCode ?? 0, await text(response), attempt);
      }
      this.heardAt = Date.now();
      this.lastComplaint = undefined;
      for await (const line of linesOf(response)) {
        if (!this.handle(line)) return;
      }
    } finally {
      clearTimeout(overdue);
      stop.removeEventListener('abort', end);
      end();
    }
  }

  /** False when the stream cannot be followed further. */
  private handle(line: string): boolean {
    const event = parseJson(line) as WatchEvent | undefined;
    if (!event) return false;
    this.heardAt = Date.now();
    if (event.type === 'ERROR') {
      // Most often an expired version; whatever it is, a new list helps.
      this.resourceVersion = undefined;
      return false;
    }
    if (event.type === 'DELETED') this.tell('deleted', event.object);
    else if (event.type !== 'BOOKMARK') this.tell('changed', event.object);
    this.resourceVersion = event.object.metadata.resourceVersion;
    return true;
  }

  /** One odd object must not stop the watch of all. */
  private tell(what: 'changed' | 'deleted', object: KubeObject): void {
    try {
      this.listener[what](object);
    } catch (error) {
      log.error(`Cannot follow ${describe(this.type, object.metadata)}: ${messageOf(error)}`);
    }
  }

  private failed(error: unknown, tookMs: number): void {
    const answered = error instanceof KubeError && error.code > 0;
    if (answered || tookMs < AT_ONCE_MS) this.failedAt = Date.now();
    if (answered && this.state === 'starting') this.state = 'failing';
    const refusal = hasReason(error, 'CrdMissing')
      ? 'unserved'
      : hasReason(error, 'Forbidden') && 'forbidden';
    if (refusal) {
      this.heardAt = Date.now();
      if (this.state !== refusal) {
        this.state = refusal;
        this.listener.listing().finish(refusal);
      }
    }
    const complaint = messageOf(error);
    const level = refusal === 'unserved' ? 'info' : 'warn';
    if (complaint !== this.lastComplaint)
      log[level]({ watch: typeOf(this.type) }, `Watch is waiting: ${complaint}`);
    this.lastComplaint = complaint;
  }
}
