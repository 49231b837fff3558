import type { Kind } from '../../src/api/kind.ts';
import type { Ids, Managed, Status } from '../../src/api/zitadel/schema.ts';
import type { Facts, Plan } from '../../src/plan/zitadel/step.ts';
import type { Values } from '../../src/plan/zitadel/takeover.ts';
import type { Effect } from './handler.ts';
import type { Session } from './session.ts';

export type Origin = NonNullable<Status['origin']>;

export interface Found {
  ids: Ids;
}

export interface Seen<F> {
  parent: Ids;
  found?: F;
  origin: Origin;
  /** The object is someone else's, so nothing of theirs may be lost. */
  keepsFound: boolean;
}

/** What a kind whose resource has one object in Zitadel must say, to have it found, adopted, created and deleted. */
export interface Owned<O extends Managed, F extends Found> {
  kind: Kind;
  /** Its own ID. A member has none. */
  idField?: keyof Ids;
  /** Whether Zitadel lets the caller choose that ID. */
  choosesId?: boolean;
  /** What tells it from all others, if not its own ID. */
  identity?: (keyof Ids)[];
  /** Its credentials come with it, so a namespace may adopt only what it made. */
  guarded?: boolean;
  /** Its resource's name is not its own, so a resource of another name can take it over. */
  renamable?: boolean;
  /** `app web` */
  title(object: O): string;
  /** What the spec says it belongs to. Throws a wait for what is not there yet. */
  parent(session: Session, object: O): Promise<Ids>;
  get(session: Session, ids: Ids, object: O): Promise<F | undefined>;
  /** The one that would be adopted. The list may trail. */
  search(session: Session, parent: Ids, object: O): Promise<F | undefined>;
  /** False if it must be replaced. By default, when it has another parent. */
  fits?(found: F, object: O): boolean;
  /** The object that the replaced operator left in status. By default, the one with that ID. */
  inherited?(session: Session, parent: Ids, object: O): Promise<F | undefined>;
  /** All but the creation itself. Without `found`, what must follow that. */
  plan(session: Session, object: O, seen: Seen<F>): Promise<Partial<Plan>>;
  /** What a takeover compares, and how what it added is taken away again. */
  settings?: {
    seen(found: F): Values;
    wanted(object: O, found: F): Values;
    write?(session: Session, found: F, changes: Partial<F>): Promise<unknown>;
  };
  /** Takes away what else the resource has added to an object that it found. */
  additions?(session: Session, object: O, found: F): Promise<Plan>;
  /** Throws while others need what would go: all of it or, of an object that stays, what `changes` takes. */
  requireUnused?(session: Session, object: O, found: F, changes?: Partial<F>): Promise<void>;
  create(session: Session, object: O, ids: Ids): Promise<Facts & { ids: Ids }>;
  delete(session: Session, ids: Ids): Promise<unknown>;
  /** Why it must outlive its resource, if it must. */
  indispensable?(session: Session, ids: Ids): Promise<string | undefined>;
  steps?: Record<string, Effect<O>>;
}
