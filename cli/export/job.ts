import type { Kind } from '../../src/api/kind.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import type { ExportOptions } from '../../src/plan/export.ts';
import type { Found } from '../cluster/objects.ts';
import type { Flags } from '../cluster/session.ts';

export interface ExportFlags extends Flags {
  own?: boolean;
  providerConfig?: string;
  org?: string;
  from?: string;
  fromKind?: string;
}

/** What an export of either system is given. */
export interface Job {
  /** It cannot write. */
  kube: TrackedKube;
  flags: ExportFlags;
  options: ExportOptions;
  /** The cluster's objects of these kinds, as far as the user may list them. */
  resources(kinds: Kind[]): Promise<Found[]>;
  onProgress(read: number): void;
}
