import { issuerOf, type Stack } from './stack.ts';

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

/** Only these go into an ExternalSecret's spec, whatever else the text holds. */
export const certificatesIn = (pem: string): string =>
  pem.match(/-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----/g)?.join('\n') ?? '';
