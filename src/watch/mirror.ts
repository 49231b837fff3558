import {
  ABSENT,
  FORBIDDEN,
  UNSERVED,
  matches,
  versionOfList,
  type Query,
  type Trace,
} from '../api/fingerprint.ts';
import type { WatchState } from '../clients/kube/reflector.ts';

/** The versions of one kind's objects, and who has read them. It holds no spec, data or annotation. */
export class Mirror<Reader> {
  state: WatchState = 'starting';
  readonly traces = new Map<string, Trace>();
  private readonly objectReaders = new Map<string, Set<Reader>>();
  private readonly listReaders = new Map<string, { query: Query; readers: Set<Reader> }>();

  /** Undefined while it is not known. */
  versionOf(key: string, query?: Query): string | undefined {
    if (this.state === 'starting') return undefined;
    if (this.state === 'unserved') return UNSERVED;
    if (this.state === 'forbidden') return FORBIDDEN;
    if (!query) return this.traces.get(key)?.version ?? ABSENT;
    const members: Trace[] = [];
    for (const trace of this.traces.values()) if (matches(trace, query)) members.push(trace);
    return versionOfList(members, query);
  }

  /** Stores or removes an object, and returns the readers that this may concern. */
  update(key: string, trace: Trace | undefined): Reader[] {
    const before = this.traces.get(key);
    if (trace) this.traces.set(key, trace);
    else this.traces.delete(key);
    if (before?.version === trace?.version) return [];

    const concerned = [...(this.objectReaders.get(key) ?? [])];
    for (const { query, readers } of this.listReaders.values()) {
      if ([before, trace].some((side) => side && matches(side, query))) concerned.push(...readers);
    }
    return concerned;
  }

  allReaders(): Reader[] {
    const sets = [
      ...this.objectReaders.values(),
      ...[...this.listReaders.values()].map(({ readers }) => readers),
    ];
    return sets.flatMap((readers) => [...readers]);
  }

  addReader(reader: Reader, key: string, query?: Query): void {
    if (query) {
      const entry = this.listReaders.get(key) ?? { query, readers: new Set() };
      entry.readers.add(reader);
      this.listReaders.set(key, entry);
    } else this.objectReaders.set(key, (this.objectReaders.get(key) ?? new Set<Reader>()).add(reader));
  }

  removeReader(reader: Reader, key: string): void {
    const readers = this.objectReaders.get(key) ?? this.listReaders.get(key)?.readers;
    readers?.delete(reader);
    if (readers?.size !== 0) return;
    this.objectReaders.delete(key);
    this.listReaders.delete(key);
  }
}
