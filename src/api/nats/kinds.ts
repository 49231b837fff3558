import type { Kind } from '../kind.ts';
import { resource, type KubeObject, type Name } from '../resource.ts';
import { secondsOf, timeOf } from './time.ts';

const nauth = (kind: string): Kind => ({ ...resource('nauth.io/v1alpha1', kind), module: 'nats' });
const stamped = (kind: string): Kind => ({ ...nauth(kind), timestampField: 'reconcileTimestamp' });
// nauth's own finalizers, so that objects pass between it and Authloom in both directions.
const finalized = (kind: string): Kind => ({
  ...stamped(kind),
  finalizer: `${kind.toLowerCase()}.nauth.io/finalizer`,
});

const system = (kind: string): Kind => ({
  ...finalized(kind),
  expiresAt: ({ status }) => (status as { systemUserExpiresAt?: string } | undefined)?.systemUserExpiresAt,
});

export const NATS_CLUSTER = system('NatsCluster');
export const SYSTEM = system('System');
export const ACCOUNT = finalized('Account');
export const USER: Kind = {
  ...finalized('User'),
  removesWhilePaused: true,
  expiresAt(user) {
    const seconds = secondsOf((user.spec as { expiresAt?: string }).expiresAt);
    return seconds === undefined ? undefined : timeOf(seconds);
  },
};
export const ACCOUNT_EXPORT = nauth('AccountExport');
export const ACCOUNT_IMPORT = nauth('AccountImport');
export const SIGNING_KEY: Kind = { ...stamped('AccountSigningKey'), finalizer: 'authloom.io/signing-key' };
export const MIGRATION: Kind = {
  ...resource('authloom.io/v1alpha1', 'SystemMigration'),
  module: 'nats',
  removesWhilePaused: true,
  finalizer: 'authloom.io/migration',
};

export const ACCOUNT_ID = 'account.nauth.io/id';
export const ACCOUNT_NAME = 'account.nauth.io/name';
export const ACCOUNT_SIGNER = 'account.nauth.io/signed-by';
/** The UID of the system on which an Account lives. */
export const BINDING = 'account.nauth.io/nats-cluster-id';
export const USER_ID = 'user.nauth.io/id';
export const USER_ACCOUNT_ID = 'user.nauth.io/account-id';
export const USER_SIGNER = 'user.nauth.io/signed-by';
export const EXPORT_ACCOUNT_ID = 'accountexport.nauth.io/account-id';
export const IMPORT_ACCOUNT_ID = 'accountimport.nauth.io/account-id';
export const IMPORT_EXPORTER_ID = 'accountimport.nauth.io/export-account-id';
/** The kinds that belong to an Account, each with the label that has its ID. */
export const DEPENDANTS = [
  [USER, USER_ACCOUNT_ID],
  [ACCOUNT_EXPORT, EXPORT_ACCOUNT_ID],
  [ACCOUNT_IMPORT, IMPORT_ACCOUNT_ID],
] as const;
export const MANAGED = 'nauth.io/managed';
export const SECRET_TYPE = 'nauth.io/secret-type';
export const MANAGEMENT_POLICY = 'nauth.io/management-policy';

/** On an Account: JSON from a user's public key to the time up to which its JWTs are refused. */
export const REVOKED_USERS = 'authloom.io/revoked-users';
/** On an Account: JSON from a revoked key to its time in that record, and the time at which its creds expire. */
export const REVOCATION_EXPIRIES = 'authloom.io/revocation-expiries';
/** On an Account: part of that record is in its status. */
export const REVOCATIONS_ARCHIVED = 'authloom.io/revocations-archived';
/** On a NatsCluster or System: the nodes for which nothing waits any more, separated by commas. */
export const GONE_NODES = 'authloom.io/gone-nodes';
/** On an Account: its own UID, once its record has taken in the server's revocations. */
export const REVOCATIONS_MERGED = 'authloom.io/revocations-merged';
/** On an Account: the migration that holds it. Only that migration writes it. */
export const HOLD = 'authloom.io/migration';
/** On an Account: the digest of the hold that its own workflow has carried out. */
export const HOLD_ACKNOWLEDGED = 'authloom.io/migration-acknowledged';
/** On an Account: the systems that it has left and that still admit its users. */
export const FORMER_SYSTEMS = 'authloom.io/former-systems';
export const FORMER_SYSTEMS_SYNCED = 'authloom.io/former-systems-synced';
/** On an Account: the migrations that it has been through, none of which moves it again. */
export const MIGRATIONS_DONE = 'authloom.io/migrations-done';
/** On an Account: an operator key whose signature stays on the JWT, until something else in it changes. */
export const KEEP_SIGNER = 'authloom.io/keep-signer';
/** On a User: the creds that it has had before and that are yet to be revoked. */
export const EARLIER_KEYS = 'authloom.io/earlier-keys';
/** The UID of the object for which Authloom made this one. */
export const CREATED_FOR = 'authloom.io/created-for';

/** Stands where a system's UID would, for the system found by NATS_URL and labelled Secrets. */
export const LEGACY = 'legacy';
/** The condition of an Account whose system has withdrawn its consent. */
export const LOCKED_OUT = 'LockedOut';
/** The condition of an Account whose latest JWT a node lacks. */
export const REPLICATED = 'Replicated';
/** The condition of an Account whose oldest revocations will soon be folded into one. */
export const REVOCATIONS_CROWDED = 'RevocationsCrowded';
/** The names in `status.credentials` of a User's creds, and of the key of an Account or AccountSigningKey. */
export const USER_CREDS = 'creds';
export const SIGNER = 'signingKey';
export const DEFAULT_KEY = 'default';
export const CREDS_KEY = 'user.creds';
export const URL_KEY = 'url';

export const labelOf = (object: KubeObject | undefined, label: string): string | undefined =>
  object?.metadata.labels?.[label] || undefined;
export const annotationOf = (object: KubeObject | undefined, annotation: string): string | undefined =>
  object?.metadata.annotations?.[annotation] || undefined;
/** Anyone can write the label, so this proves nothing. */
export const labelledId = (account?: KubeObject): string | undefined => labelOf(account, ACCOUNT_ID);
export const isObserved = (object: KubeObject): boolean => labelOf(object, MANAGEMENT_POLICY) === 'observe';

/** A reference with no namespace means that of the object that has it. */
export const beside = ({ metadata }: KubeObject, { name, namespace }: Name): Name => ({
  name,
  namespace: namespace || metadata.namespace,
});
