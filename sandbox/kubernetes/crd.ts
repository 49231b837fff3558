import { CRD } from '../../src/api/builtin.ts';
import { manifest, type Manifest, type Resource } from '../../src/api/resource.ts';

export const ANY_OBJECT = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

/** A small CRD for a kind that belongs to the rest of the platform. */
export function minimalCrd(
  type: Resource,
  { spec = ANY_OBJECT, status = ANY_OBJECT }: { spec?: object; status?: object } = {},
): Manifest {
  const { group, version, kind, plural, namespaced } = type;
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec, status } } };
  const subresources = { status: {} };
  return manifest(
    CRD,
    { name: `${plural}.${group}` },
    {
      spec: {
        group,
        names: { kind, plural },
        scope: namespaced ? 'Namespaced' : 'Cluster',
        versions: [{ name: version, served: true, storage: true, schema, subresources }],
      },
    },
  );
}
