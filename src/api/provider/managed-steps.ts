import type { Ref } from '../kind.ts';
import type { Values } from './fields.ts';
import type { ConfigRef } from './schema.ts';

/** A thing's ID, or else its external name, with its fixed fields. */
export type Address = Values & { id: string };

/** On a connection Secret: the ID of the thing that its credentials are for. */
export const ISSUED_FOR = 'authloom.io/issued-for';
/** On a resource: a salted, slow hash of each value that was sent and that Zitadel never shows. */
export const SENT = 'authloom.io/sent';
/** A label by which the resource that has a thing finds those that wait for it. */
export const WAITS_FOR = 'authloom.io/waits-for';
export const CONNECTION_SECRET_TYPE = 'connection.crossplane.io/v1alpha1';

/** An ID holds only in the instance that it was read in, whichever one the ProviderConfig has come to reach. */
export interface Place {
  via: ConfigRef;
  instanceId: string;
}

/** The IDs that the references gave, by the field's path. */
export type Resolved = Record<string, string[]>;

/** Each is an activity for every kind, named with the kind's key: `createProject.project`. */
export interface ManagedSteps {
  create: Place & { resolved: Resolved; replaces?: Address };
  adopt: Place & { at: Address };
  update: Place & { at: Address; resolved: Resolved; fields: string[]; sent: string };
  /** Takes away the access that the spec no longer gives. */
  narrow: Place & { at: Address };
  /** Puts back what the resource has changed in a thing that it found. */
  restore: Place & { at: Address };
  reissue: Place & { at: Address };
  writeSecretOf: Place & { at: Address };
  delete: Place & { at: Address };
  handOver: { next: Ref };
  releaseSecretOf: { name: string };
}
