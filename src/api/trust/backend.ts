import type { ProblemFacts } from '../problem.ts';
import type { Progress, Registration } from './schema.ts';

export type Refusal = Pick<ProblemFacts, 'reason' | 'message'>;

/** An issuer that someone else registered. */
export interface ForeignIssuer {
  issuerURL: string;
  discoveryURL?: string;
  ca?: string;
  /** Undefined where an expression makes the user name. */
  prefix?: string;
  /** Set where the prefix is that of an owner, who may adopt the entry. `extras` would be lost by that. */
  handMade?: { id: string; extras: string[] };
}

/** What one replica of the API server says about its authentication file. */
export interface Reloads {
  replica: string;
  /** Of the file that it runs. */
  hash: string;
  failures: number;
}

/** The mirror's copies at one moment. */
export interface Copies {
  /** False where their CRD is missing. */
  served: boolean;
  holds(registration: Registration): boolean;
  put(registrations: Registration[]): Promise<void>;
  /** Takes the keys out of every copy but those of these registration IDs. */
  emptyOthers(ids: string[]): Promise<void>;
  /** Takes pairs of a registration ID and an issuer URL. */
  keepOnly(entries: [string, string][]): Promise<void>;
}

/** What only an authentication file has. */
export interface FileContents {
  /** The hash under which the API server reports it. */
  hash: string;
  /** Why the API server would refuse what others have written. */
  flaw?: string;
  progress: Progress;
  copies: Copies;
  /** The entry of the present trial is in the file. */
  hasTrial: boolean;
  /** Whether these entries, and a trial's, name the addresses that `progress` says. */
  isInStep(registrations: Registration[]): boolean;
  /** Whether the file has room for these entries and a trial's. */
  fits(registrations: Registration[]): boolean;
}

/** What a back end holds at one moment. */
export interface Contents {
  /** The issuer URL of each entry of ours, by registration ID. */
  ours: Map<string, string>;
  foreign: ForeignIssuer[];
  file?: FileContents;
  /** Whether the entry is there exactly as it should be. */
  holds(registration: Registration): boolean;
  /** Makes these the only entries of ours. Gives the cause for each that was refused, by ID. */
  replace(registrations: Registration[]): Promise<Map<string, Refusal>>;
}

/** A place from which an API server learns whom to trust. */
export interface Backend {
  /** How messages name it. */
  readonly title: string;
  readonly capacity: number;
  /** How long a write may take to reach the API server. */
  readonly lagMs: number;
  /** With an ID, it may leave out every other entry. */
  read(id?: string): Promise<Contents>;
  isWritable(): Promise<boolean>;
}
