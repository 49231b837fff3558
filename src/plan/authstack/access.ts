import { RELEASE_LABEL } from '../../api/authstack/kinds.ts';
import { SERVICE } from '../../api/builtin.ts';
import type { Manifest } from '../../api/resource.ts';
import { holds } from './children.ts';
import { issuerOf, type Stack } from './stack.ts';
import { listAt, valueAt } from './values.ts';

/** A ProviderConfig's JSON, without its credential. `ca` is PEM. */
export function accessOf(stack: Stack, ca?: string): Record<string, unknown> {
  const { domain, providerConfig } = stack.spec;
  const { protocol, hostname, port } = new URL(providerConfig?.url || issuerOf(stack));
  const insecure = protocol === 'http:';
  return {
    domain: hostname,
    port: port || (insecure ? '80' : '443'),
    insecure,
    // Zitadel picks the instance by host, and the dialled one is not its domain.
    ...(providerConfig?.url && { transport_headers: { 'x-zitadel-instance-host': domain } }),
    ...(ca && { ca_certificate: ca }),
  };
}

/** A stack that never has its domain dialled is reached through its release's Service. */
export function throughService(stack: Stack, objects: Manifest[]): Stack {
  const { providerConfig, smtp } = stack.spec;
  // The admin's PAT goes there, so it must be the one that selects Zitadel's own pods.
  const pods = { [RELEASE_LABEL]: stack.release, 'app.kubernetes.io/component': 'start' };
  const service = objects.find(
    (object) => object.kind === SERVICE.kind && holds(valueAt(object, 'spec.selector'), pods),
  );
  if (!service || providerConfig?.url || providerConfig?.create || smtp?.enabled) return stack;
  const port = Number(valueAt(listAt(service, 'spec.ports')[0], 'port'));
  const url = `http://${service.metadata.name}.${stack.namespace}.svc:${port}`;
  return { ...stack, spec: { ...stack.spec, providerConfig: { url } } };
}

/** Only these go into an ExternalSecret's spec, whatever else the text holds. */
export const certificatesIn = (pem: string): string =>
  pem.match(/-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----/g)?.join('\n') ?? '';
