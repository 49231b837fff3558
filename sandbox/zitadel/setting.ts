// Policies, texts and settings: the instance has each once, and an organization may have its own.
import { implement, type Call, type Method } from './rpc.ts';
import { table, type Store, type Table } from './store.ts';

/** A message as JSON, which leaves out what is empty. */
export type Json = Record<string, unknown>;

export type JsonHandler = (request: Json, call: Call) => Json | undefined;

/** For methods whose names are put together. */
export function implementInJson(
  service: Parameters<typeof implement>[0],
  handlers: Record<string, JsonHandler>,
): Method[] {
  return implement(service, handlers as never).map((method) => ({
    ...method,
    handle: (request, call) =>
      method.responseType.fromJSON(method.handle(method.requestType.toJSON(request as never), call) ?? {}),
  }));
}

/** As an owner. Any other is an organization's ID. */
export const INSTANCE = '';

export interface Held {
  owner: string;
  /** What the last write said, which replaces all of it. */
  values: Json;
  /** What other calls change. */
  parts: Json;
  changedAt?: string;
}

export class Setting {
  private readonly rows: Table<Held>;

  /** The instance has `initial` until it is first written. */
  constructor(
    name: string,
    private readonly initial: Json = {},
    private readonly initialParts: Json = {},
  ) {
    this.rows = table(name);
  }

  own(store: Store, owner: string): Held | undefined {
    return store.caughtUp(this.rows).find((row) => row.owner === owner);
  }

  inForce(store: Store, owner = INSTANCE): Held {
    return this.own(store, owner) ?? this.own(store, INSTANCE) ?? this.asSetUp();
  }

  /** The instance's, a moment behind its writes. */
  lagging(store: Store): Held {
    return store.lagging(this.rows).find(({ owner }) => owner === INSTANCE) ?? this.asSetUp();
  }

  /** The instance's, for changing it. */
  writable(store: Store): Held {
    const held = store.rows(this.rows).find(({ owner }) => owner === INSTANCE);
    return held ?? this.put(store, this.asSetUp());
  }

  put(store: Store, held: Held): Held {
    const row = { ...structuredClone(held), changedAt: new Date().toISOString() };
    this.remove(store, held.owner);
    store.rows(this.rows).push(row);
    return row;
  }

  remove(store: Store, owner: string): boolean {
    return store.remove(this.rows, (row) => row.owner === owner);
  }

  private asSetUp(): Held {
    return { owner: INSTANCE, values: this.initial, parts: this.initialParts };
  }
}

export function shown({ owner, values, parts, changedAt }: Held, { instance }: Call): Json {
  const details = { resourceOwner: owner || instance.id, changeDate: changedAt ?? instance.createdAt };
  return { ...values, ...parts, details, isDefault: owner === INSTANCE };
}

export const hours = (count: number): Json => ({ seconds: String(count * 3600) });
