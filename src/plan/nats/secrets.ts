// The Secrets of Users and signing keys.
import { NAMESPACE, type Secret } from '../../api/builtin.ts';
import type { SigningKey } from '../../api/nats/account-schema.ts';
import { CREATED_FOR, annotationOf } from '../../api/nats/kinds.ts';
import { stall } from '../../api/problem.ts';
import type { KubeObject, Name } from '../../api/resource.ts';

const LONGEST_NAME = 253;

export function secretNameOf(base: string, suffix: string): string {
  if (base.length + suffix.length <= LONGEST_NAME) return base + suffix;
  throw stall('InvalidSpec', `The name leaves no room for its Secret's suffix ${suffix}. Shorten it.`);
}

export const credsSecretOf = ({ metadata: { name, namespace } }: KubeObject): Name => ({
  name: secretNameOf(name, '-nats-user-creds'),
  namespace,
});

export const seedSecretOf = ({ spec, metadata }: SigningKey): Name => ({
  name: spec?.secretName || secretNameOf(metadata.name, '-ac-sign'),
  namespace: metadata.namespace,
});

function marksOf({ metadata: { uid } }: KubeObject, secret: Secret): { ours: boolean[]; kept: boolean } {
  const owners = secret.metadata.ownerReferences ?? [];
  const ours = [annotationOf(secret, CREATED_FOR) === uid, owners.some((owner) => owner.uid === uid)];
  return { ours, kept: owners.some(({ kind }) => kind === NAMESPACE.kind) };
}

/** A foreground deletion takes the reference off, and leaves the annotation. */
export const isOwnedBy = (owner: KubeObject, secret: Secret): boolean =>
  marksOf(owner, secret).ours.includes(true);

/** Whether it has all that `writeOwned` gives it. */
export function isFullyOwnedBy(owner: KubeObject, secret: Secret): boolean {
  const { ours, kept } = marksOf(owner, secret);
  return kept && !ours.includes(false);
}
