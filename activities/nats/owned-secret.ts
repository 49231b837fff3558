import { NAMESPACE, SECRET, type Secret } from '../../src/api/builtin.ts';
import { CREATED_FOR, MANAGED, SECRET_TYPE, USER } from '../../src/api/nats/kinds.ts';
import { tried, unlessProblem, wait } from '../../src/api/problem.ts';
import { manifest, type KubeObject, type OwnerReference } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { secretData } from '../../src/clients/kube/secrets.ts';
import { patchMetadata } from '../../src/clients/kube/update.ts';
import { isOwnedBy, secretOf, type SecretOwner } from '../../src/plan/nats/secrets.ts';

const referenceTo = ({ apiVersion, kind, metadata: { name, uid } }: KubeObject): OwnerReference => ({
  apiVersion,
  kind,
  name,
  uid,
});

const otherOwners = (owner: KubeObject, secret?: Secret): OwnerReference[] =>
  (secret?.metadata.ownerReferences ?? []).filter(
    ({ kind }) => kind !== owner.kind && kind !== NAMESPACE.kind,
  );

/**
 * Writes a Secret that its owner's clean-up deletes. Fails if the Secret is no longer as `found`. Null removes a key.
 * nauth's tools expect the owner's reference. The Namespace's keeps the garbage collector away, which in a
 * foreground deletion would take the Secret before the owner could orphan it.
 */
export async function writeOwned(
  kube: Kube,
  owner: SecretOwner,
  found?: Secret,
  values: Record<string, string | null> = {},
): Promise<Secret> {
  const name = secretOf(owner);
  const namespace = await kube.get(NAMESPACE, { name: name.namespace ?? '' });
  if (!namespace) throw wait('NamespaceMissing', `Namespace ${name.namespace} does not exist. Create it.`);
  const metadata = {
    ...name,
    labels: { [MANAGED]: 'true', ...(owner.kind === USER.kind && { [SECRET_TYPE]: 'user-creds' }) },
    annotations: { [CREATED_FOR]: owner.metadata.uid },
    ownerReferences: [
      { ...referenceTo(owner), controller: true },
      referenceTo(namespace),
      ...otherOwners(owner, found),
    ],
    resourceVersion: found?.metadata.resourceVersion,
  };
  const data = Object.entries(values).flatMap(([key, value]): [string, string | null][] => {
    if (value !== null) return Object.entries(secretData({ [key]: value }));
    return found ? [[key, null]] : [];
  });
  const secret = manifest(SECRET, metadata, { data: Object.fromEntries(data) });
  return found ? kube.patch<Secret>(SECRET, name, secret) : kube.create<Secret>(SECRET, secret);
}

/** A name too long for a Secret has never had one. */
export async function ownSecret(kube: Kube, owner: SecretOwner): Promise<Secret | undefined> {
  const name = unlessProblem(tried(() => secretOf(owner)));
  const secret = name && (await kube.get<Secret>(SECRET, name));
  return secret && isOwnedBy(owner, secret) ? secret : undefined;
}

export async function disown(kube: Kube, owner: SecretOwner): Promise<void> {
  const secret = await ownSecret(kube, owner);
  const changes = { ownerReferences: otherOwners(owner, secret), annotations: { [CREATED_FOR]: null } };
  if (secret) await patchMetadata(kube, SECRET, secret, changes);
}

export async function removeOwned(kube: Kube, owner: SecretOwner): Promise<void> {
  const secret = await ownSecret(kube, owner);
  if (secret) await kube.delete(SECRET, secret.metadata);
}
