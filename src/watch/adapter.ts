import { setMaxListeners } from 'node:events';
import { PRIORITY, type Cause } from '../api/cause.ts';
import { describeKey, fingerprintOf, objectKey, parseKey, traceOf, type Query } from '../api/fingerprint.ts';
import { isPaused, needsUs, type Kind } from '../api/kind.ts';
import { typeOf, type KubeObject, type Name, type Resource } from '../api/resource.ts';
import { nextCheckOf, ownCause, recordOf } from '../api/record.ts';
import { isSettled, type State } from '../api/run.ts';
import type { Kube } from '../clients/kube/kube.ts';
import { Reflector, type WatchListener } from '../clients/kube/reflector.ts';
import { Mirror } from './mirror.ts';
import { Outbox } from './outbox.ts';

export interface Signaller {
  /** Signals the object's open run, or starts one. */
  wake(kind: Kind, name: Name, cause: Cause): Promise<void>;
  /** Signals the open run if there is one. */
  nudge(kind: Kind, name: Name, cause: Cause): Promise<void>;
}

export interface AdapterOptions {
  kube: Kube;
  signaller: Signaller;
  kinds: Kind[];
  watches: Resource[];
  /** Serve only this namespace's objects, and the cluster-scoped ones. */
  namespace?: string;
  watchTimeoutMs: number;
  /** How often a difference that lasts is signalled again: its run may have been lost before it wrote anything. */
  remindMs?: number;
}

interface Input {
  mirror: Mirror<Served>;
  key: string;
  query?: Query;
  recorded: string;
}

export interface Served {
  kind: Kind;
  name: Name;
  state?: State;
  /** By the credential's name, which is empty for a kind that has only one. */
  expiries?: Record<string, string>;
  fingerprint: string;
  recordedFingerprint?: string;
  /** How it differs from its own record, or else why it was last signalled. */
  cause?: Cause;
  inputs: Input[];
  /** When it asks for its next pass, and the timer for that. */
  dueAt?: number;
  timer?: NodeJS.Timeout;
  /** The difference that was last signalled, so that one difference causes one signal. */
  signalled?: string;
  /** That difference at the last round of reminders. */
  lasting?: string;
}

// Gathers a burst of events, and lets the watch of an input catch up with a record that names it.
const SETTLE_MS = 10;
// Each costs a walk over its kind, and a tenant can write the record.
const MOST_LISTS = 50;
const LONGEST_REMINDER_MS = 3_600_000;
// Node fires a timer at once if its delay does not fit in 32 bits.
const LONGEST_TIMER_MS = 86_400_000;

/**
 * Turns watch events into signals. It knows nothing of any kind: an object is signalled when it, or
 * something that its last pass read, differs from what that pass recorded, or when it is due.
 */
export class Adapter {
  readonly reflectors: Reflector[];
  readonly served = new Map<string, Served>();
  readonly outbox: Outbox;
  private readonly mirrors = new Map<string, Mirror<Served>>();
  private readonly toCheck = new Set<Served>();
  private readonly stopping = new AbortController();
  private checkTimer?: NodeJS.Timeout;

  constructor(private readonly options: AdapterOptions) {
    const { kube, kinds, watches, watchTimeoutMs } = options;
    const types = new Map([...watches, ...kinds].map((type) => [typeOf(type), type]));
    setMaxListeners(0, this.stopping.signal);
    this.outbox = new Outbox(this.stopping.signal);
    this.reflectors = [...types.values()].map(
      (type) => new Reflector(kube, type, this.listenTo(type), watchTimeoutMs),
    );
  }

  async run(): Promise<void> {
    const reminders = setInterval(
      () => this.remind(),
      Math.min(this.options.remindMs ?? Infinity, LONGEST_REMINDER_MS),
    );
    await Promise.all(this.reflectors.map((reflector) => reflector.run(this.stopping.signal)));
    clearInterval(reminders);
  }

  stop(): void {
    this.stopping.abort();
  }

  /** False only for a kind that is known to have no object. */
  mayHave(type: Resource): boolean {
    const mirror = this.mirrors.get(typeOf(type));
    return !mirror || mirror.traces.size > 0 || (mirror.state !== 'synced' && mirror.state !== 'unserved');
  }

  private listenTo(type: Resource): WatchListener {
    const kind = this.options.kinds.find((candidate) => candidate === type);
    const mirror = new Mirror<Served>();
    this.mirrors.set(typeOf(type), mirror);
    let unlisted = new Set<string>();

    const remove = (key: string): void => {
      this.checkSoon(mirror.update(key, undefined));
      this.forget(key);
    };
    return {
      changed: (object) => {
        const key = objectKey(type, object.metadata);
        unlisted.delete(key);
        this.checkSoon(mirror.update(key, traceOf(type, object)));
        if (kind) this.serve(key, kind, object);
      },
      deleted: (object) => remove(objectKey(type, object.metadata)),
      listing: () => {
        unlisted = new Set(mirror.traces.keys());
        return {
          finish: (state) => {
            unlisted.forEach(remove);
            unlisted.clear();
            mirror.state = state;
            this.checkSoon(mirror.allReaders());
          },
        };
      },
    };
  }

  private serve(key: string, kind: Kind, object: KubeObject): void {
    const { name, namespace } = object.metadata;
    const elsewhere = this.options.namespace && namespace && namespace !== this.options.namespace;
    if (elsewhere || !needsUs(kind, object)) return this.forget(key);

    const record = recordOf(object);
    const known = this.served.get(key);
    const served = known ?? { kind, name: { name, namespace }, fingerprint: '', inputs: [] };
    this.served.set(key, served);
    served.state = record?.state;
    const expiresAt = kind.expiresAt?.(object);
    served.expiries = kind.expiries?.(object) ?? (expiresAt ? { '': expiresAt } : undefined);
    served.dueAt = isPaused(object, kind) ? undefined : nextCheckOf(object);
    served.fingerprint = fingerprintOf(kind, object);
    served.recordedFingerprint = record?.self;
    served.cause = ownCause(kind, object, record);
    this.setInputs(served, record?.inputs ?? {});
    this.checkSoon([served]);

    // Its run should be open, but may have been lost with Temporal's database.
    if (!known && record && !isSettled(record.state)) this.wake(served);
  }

  private forget(key: string): void {
    const served = this.served.get(key);
    if (!served) return;
    this.served.delete(key);
    this.toCheck.delete(served);
    clearTimeout(served.timer);
    this.setInputs(served, {});
    if (served.state && !isSettled(served.state)) {
      this.outbox.send(`gone:${key}`, () =>
        this.options.signaller.nudge(served.kind, served.name, { type: 'Deleted' }),
      );
    }
  }

  private setInputs(served: Served, inputs: Record<string, string>): void {
    for (const { mirror, key } of served.inputs) mirror.removeReader(served, key);
    let lists = 0;
    served.inputs = Object.entries(inputs).flatMap(([key, recorded]) => {
      const parsed = parseKey(key);
      const mirror = parsed && this.mirrors.get(parsed.type);
      if (!mirror || (parsed.query && ++lists > MOST_LISTS)) return [];
      return [{ mirror, key, query: parsed.query, recorded }];
    });
    for (const { mirror, key, query } of served.inputs) mirror.addReader(served, key, query);
  }

  private checkSoon(objects: Served[]): void {
    for (const served of objects) this.toCheck.add(served);
    if (this.toCheck.size === 0) return;
    this.checkTimer ??= setTimeout(() => {
      this.checkTimer = undefined;
      for (const served of this.toCheck) this.check(served);
      this.toCheck.clear();
    }, SETTLE_MS);
  }

  private check(served: Served): void {
    const differences = served.inputs.flatMap(({ mirror, key, query, recorded }) => {
      const current = mirror.versionOf(key, query) ?? recorded;
      if (current === recorded) return [];
      served.cause ??= { type: 'Dependency', detail: describeKey(key) };
      return [`${key}:${recorded}>${current}`];
    });
    if (served.fingerprint !== served.recordedFingerprint) {
      differences.push(`${served.recordedFingerprint}>${served.fingerprint}`);
    }
    if (this.isDue(served)) differences.push(`due:${served.dueAt}`);
    const difference = differences.join();
    if (difference && difference !== served.signalled) this.wake(served);
    served.signalled = difference;
  }

  /** If it is not due yet, it is checked again when it will be. */
  private isDue(served: Served): boolean {
    clearTimeout(served.timer);
    const leftMs = (served.dueAt ?? Infinity) - Date.now();
    if (leftMs > 0 && leftMs < Infinity)
      served.timer = setTimeout(() => this.checkSoon([served]), Math.min(leftMs, LONGEST_TIMER_MS)).unref();
    return leftMs <= 0;
  }

  private remind(): void {
    for (const served of this.served.values()) {
      if (served.signalled && served.signalled === served.lasting) this.wake(served);
      served.lasting = served.signalled;
    }
  }

  private wake({ kind, name, cause = { type: 'Due' } }: Served): void {
    const signal = (): Promise<void> => this.options.signaller.wake(kind, name, cause);
    this.outbox.send(objectKey(kind, name), signal, PRIORITY[cause.type]);
  }
}
