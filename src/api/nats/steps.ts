import type { Ref } from '../kind.ts';
import type { MigrationStatus } from './migration-schema.ts';

/** `claims` is a digest of what is written, which the step works out again from fresh reads. */
export interface AccountSteps {
  createNatsAccountKeys: undefined;
  labelNatsAccountKeys: undefined;
  forgetFormerNatsAccountId: undefined;
  releaseStaleNatsSeedHolds: { marks: string[] };
  keepNatsRevocations: { claims: string };
  tidyNatsRevocations: { claims: string };
  foldNatsRevocations: { id: string; upTo: number };
  /** `since`: the server has this JWT from that time, and is to weigh it again. */
  pushNatsAccount: { claims: string; since?: number };
  revokeNatsAccess: { id: string; system: string; claims: string };
  revokeOnFormerNatsSystems: { id: string };
  removeNatsAccount: { id: string };
  removeNatsAccountKeys: { id: string };
}

/** A user's JWTs that are to end: those issued up to a time, or with `wholeKey` all. */
export interface EndingCreds {
  key: string;
  upTo: number;
  wholeKey: boolean;
  /** When the last of them expires, if all are known to. */
  expiresAt?: number;
}

/** What is to be recorded on one Account of the User's namespace. */
export interface Revocation {
  account: string;
  id: string;
  creds: EndingCreds[];
}

export interface UserSteps {
  issueNatsCreds: { first: boolean };
  adoptNatsCreds: undefined;
  storeNatsUrl: { url?: string };
  revokeNatsUser: Revocation;
  revokeEarlierNatsCreds: Revocation;
  removeNatsCreds: undefined;
  releaseNatsCreds: Revocation[];
}

export type SigningKeySteps = Record<`${'create' | 'adopt' | 'remove' | 'release'}NatsSigningKey`, undefined>;

/** The steps of a migration's jobs that take its accounts in batches. */
export type MoveStep =
  | `${'hold' | 'push' | 'prove' | 'fence' | 'verify' | 'switch' | 'await' | 'return'}NatsAccounts`
  | 'copyNatsStreams'
  | 'removeNatsSourceAccounts'
  | 'cleanNatsTarget';

/** All that a job knows of its migration. It stays this small however many accounts move. */
export interface MigrationProgress extends Pick<MigrationStatus, 'failure' | 'recorded'> {
  /** `ended`: refused or rolled back, until the spec changes or someone asks again. */
  stage: 'planning' | 'moving' | 'switched' | 'rollingBack' | 'ended';
  target: string;
  /** How many accounts each step has yet to deal with. */
  pending: Partial<Record<MoveStep, number>>;
  createTarget: boolean;
}

export interface MigrationSteps {
  abandonNatsMigration: NonNullable<MigrationStatus['failure']>;
  removeCreatedNatsTarget: undefined;
  endNatsMigration: 'Succeeded' | 'RolledBack';
}

export interface MigrationJobs {
  migrateNatsAccounts: MigrationProgress & { switchOnly?: boolean };
  rollBackNatsAccounts: MigrationProgress;
  removeNatsSource: undefined;
}

export type MigrationEffects = {
  [Name in keyof MigrationSteps]: (ref: Ref, args: MigrationSteps[Name]) => Promise<void>;
} & Record<
  MoveStep | `${'check' | 'commit' | 'record'}NatsMigration` | 'countNatsSourceClients',
  (ref: Ref) => Promise<MigrationProgress>
> &
  Record<'createNatsTarget', (ref: Ref) => Promise<void>>;

export type NatsSteps = AccountSteps & UserSteps & SigningKeySteps & MigrationSteps & MigrationJobs;

export const ACCOUNT_SHOWS =
  'name iss limits signing_keys exports imports revocations default_permissions mappings authorization'.split(
    ' ',
  );
/** A user's name may be a person's. */
export const USER_SHOWS =
  'iss issuer_account exp pub sub resp src times times_location subs data payload'.split(' ');
