import type { Progress, Registration } from '../../api/trust/schema.ts';
import type { Refusal } from '../../plan/trust/admission.ts';
import type { Copies, Mirror } from './mirror.ts';
import type { Reloads } from './onboarding.ts';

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

/** Where a file has the API server read the issuers. */
export interface Mirroring {
  progress: Progress;
  copies: Copies;
  /** The entry of the present trial is in the file. */
  hasTrial: boolean;
  isMirrored(registration: Registration): boolean;
  /** Whether these entries, and a trial's, name the addresses that `progress` says. */
  isInStep(registrations: Registration[]): boolean;
}

/** What a back end holds at one moment. */
export interface Contents {
  /** The issuer URL of each entry of ours, by registration ID. */
  ours: Map<string, string>;
  foreign: ForeignIssuer[];
  /** The hash under which the API server reports these contents, if it loads them as a whole. */
  hash?: string;
  /** Why the API server would refuse what others have written. */
  flaw?: string;
  /** Only for a file. */
  mirroring?: Mirroring;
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
  /** One unreachable issuer keeps all other changes from taking effect. */
  readonly loadsAsOne: boolean;
  /** Set where the API server could read copies of the issuers. */
  readonly mirror?: Mirror;
  /** How long a write may take to reach the API server. */
  readonly lagMs: number;
  /** With an ID, it may leave out every other entry. */
  read(id?: string): Promise<Contents>;
  reloads(): Promise<Reloads | undefined>;
  isWritable(): Promise<boolean>;
}
