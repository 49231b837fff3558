import { SERVICE } from '../../api/builtin.ts';
import type { Manifest } from '../../api/resource.ts';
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

/** A stack that never has its domain dialled is reached through its release's Service. The login's has a longer name. */
export function throughService(stack: Stack, objects: Manifest[]): Stack {
  const { providerConfig, smtp } = stack.spec;
  const [service] = objects
    .filter(({ kind }) => kind === SERVICE.kind)
    .sort((a, b) => a.metadata.name.length - b.metadata.name.length);
  if (!service || providerConfig?.url || providerConfig?.create || smtp?.enabled) return stack;
  const port = Number(valueAt(listAt(service, 'spec.ports')[0], 'port'));
  const url = `http://${service.metadata.name}.${stack.namespace}.svc:${port}`;
  return { ...stack, spec: { ...stack.spec, providerConfig: { url } } };
}

/** Only these go into an ExternalSecret's spec, whatever else the text holds. */
export const certificatesIn = (pem: string): string =>
  pem.match(/-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----/g)?.join('\n') ?? '';
