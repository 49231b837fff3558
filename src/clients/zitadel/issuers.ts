// What Zitadel may call itself when it is reached at an endpoint. Its settings decide, and a caller cannot see those,
// so an assertion names every candidate as its audience.
import { INSTANCE_HOST, type Endpoint } from './endpoint.ts';

const HOST_HEADERS = ['x-zitadel-public-host', INSTANCE_HOST, 'x-forwarded-host', 'host'];
const FORWARDED_HEADERS = ['forwarded', 'x-zitadel-forwarded'];
const DEFAULT_EXTERNAL_PORT = 8080;

export const namesHost = (header: string): boolean =>
  [...HOST_HEADERS, ...FORWARDED_HEADERS].includes(header);

function hostsOf({ url, headers = {} }: Endpoint): string[] {
  const forwarded = FORWARDED_HEADERS.map(
    (name) => /(?:^|[;, ])host="?([^";, ]+)/i.exec(headers[name] ?? '')?.[1],
  );
  const given = [...HOST_HEADERS.map((name) => headers[name]?.trim()), ...forwarded];
  return [...given.flatMap((host) => host || []), new URL(url).host];
}

const originsOf = (hosts: string[]): string[] =>
  [...new Set(hosts)].flatMap((host) => [`https://${host}`, `http://${host}`]);

export const issuersOf = (endpoint: Endpoint): string[] => originsOf(hostsOf(endpoint));

/** These come from ExternalDomain and ExternalPort. The chart leaves the port at its default even behind a gateway on 443. */
export const systemAudiencesOf = (endpoint: Endpoint): string[] =>
  originsOf(
    hostsOf(endpoint).flatMap((host) => {
      const hostname = host.replace(/:\d+$/, '');
      return [host, hostname, `${hostname}:${DEFAULT_EXTERNAL_PORT}`];
    }),
  );
