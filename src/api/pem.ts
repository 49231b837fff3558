/** Only these may go into a spec or a status: a key may have been pasted beside them. */
export const onlyCertificates = (pem: string): string =>
  pem.match(/-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----/g)?.join('\n') ?? '';
