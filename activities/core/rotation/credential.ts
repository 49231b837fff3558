import { digest } from '../../../src/api/fingerprint.ts';
import type { KubeObject } from '../../../src/api/resource.ts';
import type { Holder } from '../../../src/api/rotation.ts';
import type { CredentialTraits, InUse } from '../../../src/plan/rotation.ts';

/** A credential as its clients have it. It is secret, and leaves no activity. */
export type Material = Record<string, string>;

export interface Issued {
  id: string;
  holder: Holder;
  material: Material;
  expiresAt?: string;
}

/** All that a kind adds to have one of its credentials rotated. */
export interface Credential<T extends KubeObject = KubeObject> extends CredentialTraits {
  /** Undefined only if it is known that the object has none. Read for plans too, so it writes nothing. */
  inUse(object: T): Promise<(InUse & { material: Material }) | undefined>;
  /** For `authloom credentials`: those that the kind's own plan has replaced, and that still work. */
  earlier?(object: T): { id: string; until: string }[];
  /** For a server that names its credentials: what will tell the next one from all others, such as its expiry to the millisecond. */
  note?(object: T, holder: Holder, wish: { days?: number }): Promise<string>;
  /** Those that fit a note: what a call whose reply was lost has made. */
  noted?(object: T, holder: Holder, note: string): Promise<string[]>;
  /** With `notBefore`, the job ends here, and goes on at that time once the object's own steps have run. */
  issue(object: T, holder: Holder, note?: string): Promise<Omit<Issued, 'holder'> & { notBefore?: string }>;
  /** Tries it as a client would. False only if the server turns it down: trouble is thrown. */
  works(object: T, credential: Issued): Promise<boolean>;
  /** Makes it the one in use, in the Secret and in the kind's own record. It may run again, also from half way. */
  store(object: T, credential: Issued): Promise<unknown>;
  /** Who does not have the one in use yet. The one before goes on working until this is undefined. */
  awaited?(object: T): Promise<string | undefined>;
  /** When the last reader got the one in use, where that may be long after it was stored. The overlap counts from then. */
  reachedAt?(object: T): Promise<string | undefined>;
  /** Succeeds if it has gone already, or its holder has. It needs no valid spec. Absent for a `sole` one. */
  revoke?(object: T, credential: { id: string; holder: Holder }): Promise<unknown>;
  /** Where `works` cannot tell, as when any node might still accept it: whether it is refused everywhere. */
  isRefused?(object: T, credential: Issued): Promise<boolean>;
}

/** For a credential that its server does not name. Such a secret is too long to be guessed from this. */
export const idOfSecret = (secret: string): string => digest(secret).slice(0, 8);
