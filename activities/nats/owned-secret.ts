import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { MANAGED } from '../../src/api/nats/kinds.ts';
import { manifest, type KubeObject, type Name, type OwnerReference } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { secretData } from '../../src/clients/kube/secrets.ts';
import { patchMetadata } from '../../src/clients/kube/update.ts';

export const isOwnedBy = ({ metadata }: KubeObject, secret: Secret): boolean =>
  secret.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid) ?? false;

const ownerReferenceTo = ({ apiVersion, kind, metadata: { name, uid } }: KubeObject): OwnerReference => ({
  apiVersion,
  kind,
  name,
  uid,
  controller: true,
});

const ownersBut = ({ kind }: KubeObject, secret?: Secret): OwnerReference[] =>
  (secret?.metadata.ownerReferences ?? []).filter((reference) => reference.kind !== kind);

/** Writes a Secret that goes with its owner. Fails if the Secret is no longer as `found`. */
export async function writeOwned(
  kube: Kube,
  owner: KubeObject,
  {
    name,
    found,
    labels,
    values,
  }: { name: Name; found?: Secret; labels?: object; values: Record<string, string> },
): Promise<Secret> {
  const metadata = {
    ...name,
    labels: { [MANAGED]: 'true', ...labels },
    ownerReferences: [...ownersBut(owner, found), ownerReferenceTo(owner)],
    resourceVersion: found?.metadata.resourceVersion,
  };
  const secret = manifest(SECRET, metadata, { data: secretData(values) });
  return found ? kube.patch<Secret>(SECRET, name, secret) : kube.create<Secret>(SECRET, secret);
}

export async function disown(kube: Kube, owner: KubeObject, secret: Secret): Promise<void> {
  await patchMetadata(kube, SECRET, secret, { ownerReferences: ownersBut(owner, secret) });
}
