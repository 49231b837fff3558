import { isLocalHost } from '../../api/hosts.ts';
import { stall } from '../../api/problem.ts';

const SCHEMES = ['nats:', 'tls:'];
// Up to the last "@", since a password may hold a comma or a slash.
const LOGIN = /:\/\/(?:(?!:\/\/).)*@/gs;

/** Certificates and the key are PEM. */
export interface TlsSettings {
  /** The only authorities that are trusted. By default, the worker's. */
  ca?: string;
  cert?: string;
  key?: string;
  handshakeFirst?: boolean;
}

export interface Endpoint {
  /** How messages name the system. */
  name: string;
  /** One address, or several separated by commas. */
  url: string;
  /** Even an empty one demands TLS. */
  tls?: TlsSettings;
}

interface Address {
  /** With its port. */
  host: string;
  secure: boolean;
}

/** Plaintext takes the scheme nats://, or a host that is loopback or a Service. */
function addressesOf({ name, url }: Endpoint): Address[] {
  return url.split(',').map((entry) => {
    const hasScheme = entry.includes('://');
    const text = hasScheme ? entry.trim() : `nats://${entry.trim()}`;
    const { protocol = '', host = '', hostname = '' } = URL.canParse(text) ? new URL(text) : {};
    if (hostname && SCHEMES.includes(protocol))
      return { host, secure: hasScheme ? protocol === 'tls:' : !isLocalHost(hostname) };
    throw stall(
      'InvalidUrl',
      `The URL of ${name} is not like nats://HOST:PORT or tls://HOST:PORT. Correct it.`,
    );
  });
}

export const hostsOf = (endpoint: Endpoint): string[] => addressesOf(endpoint).map(({ host }) => host);

/** One address that demands it does so for all. */
export const demandsTls = (endpoint: Endpoint): boolean =>
  endpoint.tls !== undefined || addressesOf(endpoint).some(({ secure }) => secure);

/** The URL as others may be told it: schemes, hosts and ports, and nothing else. */
export function bareUrlOf(endpoint: Endpoint): string {
  const scheme = demandsTls(endpoint) ? 'tls' : 'nats';
  const hosts = hostsOf({ ...endpoint, url: endpoint.url.replace(LOGIN, '://') });
  return hosts.map((host) => `${scheme}://${host}`).join();
}
