import type { Fields, Values, ValuesOf } from '../../../api/provider/fields.ts';
import type { ManagedKind } from '../../../api/provider/managed-kind.ts';
import type { Zitadel } from '../zitadel.ts';

/** The keys of a connection Secret, without `attribute.`. */
export type Details = Record<string, string>;

/** A thing's values with its ID, or else its external name. Unset ones are absent. `orgId` is there if the kind has it. */
export type At<V = Values> = V & { id: string };

export interface Found<V = Values> {
  /** Every field that Zitadel shows, the fixed ones and the kind's `reports` too. */
  values: V;
  /** The keys of its connection Secret that can be read at any time. */
  details?: Details;
  /** Why it cannot be used although it is as the spec says, and the next move: it was deactivated, or has expired. */
  trouble?: string;
  /** Moves with every change. A stored credential is tried again when it does. */
  sequence?: string;
  /** Where a rotation goes by them. */
  createdAt?: string;
  changedAt?: string;
  /** Zitadel hides it and may bring it back, so it is taken to be there until it has been deleted. */
  presumed?: boolean;
}

export interface Made {
  /** Where Zitadel chose it. */
  id?: string;
  /** What Zitadel shows only now. */
  details?: Details;
}

/** Something that would go with its parent. A user is named by ID, since the title enters history. */
export interface Content {
  id: string;
  title: string;
}

// eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- Most calls have nothing to report.
type Written = Promise<Made | void>;

/** How one kind's things are read and written. What to do, and whose they are, is decided elsewhere. */
export interface Calls<V = Values> {
  /** Given the ID and the fixed fields. Undefined only if it is known to be gone, or what it was in is. */
  get(zitadel: Zitadel, at: At<V>): Promise<Found<V> | undefined>;
  /** `create` takes the ID that it is given. If it is the name of a field, the spec may choose the ID there. */
  choosesId?: true | (keyof V & string);
  /**
   * For a kind with IDs: those of the things that creating this one could have made, such as its namesakes. By them a
   * creation whose reply was lost is found again.
   */
  similar?(zitadel: Zitadel, wanted: V): Promise<string[]>;
  /** A similar thing is a namesake, beside which no second one is made. */
  unique?: boolean;
  /** Before a creation or an update. Throws what keeps it from working or from being harmless. */
  check?(zitadel: Zitadel, wanted: V, found?: Found<V>, annotations?: Record<string, string>): Promise<void>;
  /** Like `trouble`, where that depends on what is wanted. */
  unmet?(wanted: V, found: Found<V>): string | undefined;
  /**
   * Its first write should be the one that makes the thing: once that has been refused, nothing counts as made. What it
   * leaves undone and `get` shows is done by `update`.
   */
  create(zitadel: Zitadel, wanted: At<V>, replaces?: Found<V>): Written;
  /** A change of one of these needs a new thing. It is created, and then the old one is deleted. */
  replacedFor?: (keyof V & string)[];
  /** `wanted` is what was found, with the spec laid over it. `changed` names the fields that differ, and `written` is `forProvider`. */
  update?(
    zitadel: Zitadel,
    wanted: At<V>,
    change: { found: Found<V>; changed: string[]; written?: Values },
  ): Written;
  /** Absent where Zitadel always has the thing. It is called only for one that `get` has just found. */
  delete?(zitadel: Zitadel, at: At<V>): Promise<unknown>;
  /** What others have in it. */
  contents?(zitadel: Zitadel, at: At<V>): Promise<Content[]>;
  /** Why it must outlive its resource, if it must. */
  indispensable?(zitadel: Zitadel, at: At<V>): Promise<string | undefined>;

  /** The keys that Zitadel shows only once, for a thing with these values. */
  issues?(values: V): string[];
  /** Issues them again, which ends the old ones. Without it, a thing whose Secret was lost is replaced. */
  reissue?(zitadel: Zitadel, at: At<V>): Promise<Details>;
  /** False only if Zitadel turns the stored credential down. */
  accepts?(zitadel: Zitadel, at: At<V>, stored: Details): Promise<boolean>;
  /** For a rotation, where `accepts` does not try it as a client would. */
  works?(zitadel: Zitadel, at: At<V>, stored: Details): Promise<boolean>;

  /** For an export. Of two kinds with one noun, only one has it. */
  list?: {
    /** The field that holds the ID of what they are listed in. Absent for the instance. */
    in?: keyof V & string;
    /** `parent` has that field, and the parent's own fixed fields. Gives what `get` needs, for every page. */
    all(zitadel: Zitadel, parent: V): Promise<(V & { id?: string })[]>;
  };
}

export type Served = [key: string, calls: Calls];

/** The calls of a kind, among those of other kinds. */
export const serve = <F extends Fields, R extends Fields>(
  { key }: ManagedKind<F, R>,
  calls: Calls<ValuesOf<F> & ValuesOf<R>>,
): Served => [key, calls as unknown as Calls];
