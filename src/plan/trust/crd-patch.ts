import { CONTROL_PLANE } from '../../api/trust/kinds.ts';

interface Schema {
  properties?: Record<string, Schema>;
  'x-kubernetes-preserve-unknown-fields'?: boolean;
}

export interface CrdSpec {
  versions: { name: string; schema?: { openAPIV3Schema?: Schema } }[];
}

const FIELD = {
  type: 'object',
  description: "Set while the onboarding cluster trusts this ControlPlane's service account issuer.",
  properties: {
    prefix: { type: 'string', description: "What precedes a token's subject in its user name there." },
  },
};

/** The JSON patch that adds `status.oidcIssuer`, or undefined if the CRD keeps that field already. */
export function oidcIssuerPatch({ versions }: CrdSpec): object[] | undefined {
  const at = versions.findIndex(({ name }) => name === CONTROL_PLANE.version);
  const status = versions[at]?.schema?.openAPIV3Schema?.properties?.status;
  if (!status || status.properties?.oidcIssuer || status['x-kubernetes-preserve-unknown-fields'])
    return undefined;
  const version = `/spec/versions/${at}`;
  const path = `${version}/schema/openAPIV3Schema/properties/status/properties/oidcIssuer`;
  return [
    { op: 'test', path: `${version}/name`, value: CONTROL_PLANE.version },
    { op: 'add', path, value: FIELD },
  ];
}
