// The Secrets of Users and signing keys.
import { NAMESPACE, type Secret } from '../../api/builtin.ts';
import type { SigningKey } from '../../api/nats/account-schema.ts';
import { CREATED_FOR, USER, annotationOf } from '../../api/nats/kinds.ts';
import type { User } from '../../api/nats/user-schema.ts';
import { stall } from '../../api/problem.ts';
import type { KubeObject, Name } from '../../api/resource.ts';

const LONGEST_NAME = 253;

export function secretNameOf(base: string, suffix: string): string {
  if (base.length + suffix.length <= LONGEST_NAME) return base + suffix;
  throw stall('InvalidSpec', `The name leaves no room for its Secret's suffix ${suffix}. Shorten it.`);
}

export type SecretOwner = User | SigningKey;

export function secretOf({ kind, spec, metadata: { name, namespace } }: SecretOwner): Name {
  if (kind === USER.kind) return { name: secretNameOf(name, '-nats-user-creds'), namespace };
  return { name: (spec as SigningKey['spec'])?.secretName || secretNameOf(name, '-ac-sign'), namespace };
}

const refersTo = (owner: KubeObject, { metadata }: Secret): boolean =>
  metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;

/** A foreground deletion takes the reference off, and leaves the annotation. */
export const isOwnedBy = (owner: KubeObject, secret: Secret): boolean =>
  annotationOf(secret, CREATED_FOR) === owner.metadata.uid || refersTo(owner, secret);

/** Whether it has all that `writeOwned` gives it. */
export const isFullyOwnedBy = (owner: KubeObject, secret: Secret): boolean =>
  annotationOf(secret, CREATED_FOR) === owner.metadata.uid &&
  refersTo(owner, secret) &&
  !!secret.metadata.ownerReferences?.some(({ kind }) => kind === NAMESPACE.kind);
