import type { ImportClaim } from './claims.ts';

/** What one node has made of an account's JWT. It stores one that it can carry out only in part. */
export interface AppliedAccount {
  /** Nothing has been left out. */
  complete: boolean;
  jetStream: boolean;
  /** Those in force. `subjects` has the exported and the local one, which releases report in different orders. */
  imports: (Pick<ImportClaim, 'account' | 'type'> & { subjects: string[] })[];
  /** It has an import whose export has been taken away since. */
  hasInvalidImport: boolean;
  /** The quota in force, on a server that weighs quotas against its storage. A cluster does not. */
  reserved?: { disk: number; memory: number };
}
