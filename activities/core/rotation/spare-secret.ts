// A credential may not pass through history, so between the steps of a rotation it waits in a Secret of its own. So does
// the one that it has replaced, until that has been seen to be refused.
import { SECRET, type Secret } from '../../../src/api/builtin.ts';
import { digest } from '../../../src/api/fingerprint.ts';
import { stall } from '../../../src/api/problem.ts';
import { describe, manifest, type KubeObject, type Name } from '../../../src/api/resource.ts';
import { parseJson } from '../../../src/clients/json.ts';
import type { Kube } from '../../../src/clients/kube/kube.ts';
import { secretData, secretValue } from '../../../src/clients/kube/secrets.ts';
import { retryOnConflict } from '../../../src/clients/kube/update.ts';
import { conceal } from '../../../src/clients/secrecy.ts';
import type { Issued } from './credential.ts';

const nameOf = ({ metadata: { uid, namespace } }: KubeObject): Name => ({
  name: `authloom-rotation-${uid}`,
  namespace,
});

const keyOf = (credential: string, id: string): string => `${credential}.${digest(id)}`;

async function read(kube: Kube, object: KubeObject): Promise<Secret | undefined> {
  const secret = await kube.get<Secret>(SECRET, nameOf(object));
  if (!secret || secret.metadata.ownerReferences?.some(({ uid }) => uid === object.metadata.uid))
    return secret;
  throw stall(
    'Conflict',
    `${describe(SECRET, secret.metadata)} is needed for the rotation, and is someone else's. Delete it.`,
  );
}

export async function spareOf(
  kube: Kube,
  object: KubeObject,
  credential: string,
  id: string,
): Promise<Issued | undefined> {
  const issued = parseJson(secretValue(await read(kube, object), keyOf(credential, id)) ?? '') as
    Issued | undefined;
  for (const value of Object.values(issued?.material ?? {})) conceal(value);
  // Whoever may write the Secret must not choose what is revoked.
  return issued?.id === id ? issued : undefined;
}

/** With no `issued`, takes it out. The Secret goes with its last entry. */
export const putSpare = (
  kube: Kube,
  object: KubeObject,
  { credential, id }: { credential: string; id: string },
  issued?: Issued,
): Promise<void> =>
  retryOnConflict(async () => {
    const [secret, key] = [await read(kube, object), keyOf(credential, id)];
    const { [key]: _old, ...others } = secret?.data ?? {};
    const data = issued ? secretData({ [key]: JSON.stringify(issued) }) : { [key]: null };
    const { apiVersion, kind, metadata } = object;
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }];
    if (!secret)
      return void (
        issued &&
        (await kube.create(SECRET, manifest(SECRET, { ...nameOf(object), ownerReferences }, { data })))
      );
    const { resourceVersion } = secret.metadata;
    if (!issued && Object.keys(others).length === 0)
      return kube.delete(SECRET, secret.metadata, resourceVersion);
    await kube.patch(SECRET, secret.metadata, { metadata: { resourceVersion }, data });
  });
