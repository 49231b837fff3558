import type { IncomingHttpHeaders } from 'node:http';
import { externalDomain, externalSecure, type Config } from './config.ts';
import { notFound } from './errors.ts';
import { INSTANCES, TRUSTED_DOMAINS, type Instance } from './model.ts';
import type { Store } from './store.ts';

/** One request to one server. */
export interface Visit {
  store: Store;
  config: Config;
  headers: IncomingHttpHeaders;
}

export const header = ({ headers }: Visit, name: string): string => String(headers[name] ?? '');

const forwarded = (visit: Visit, key: string): string | undefined =>
  new RegExp(`\\b${key}="?([^";,]+)`).exec(header(visit, 'forwarded'))?.[1];

const instanceHost = (visit: Visit): string =>
  header(visit, 'x-zitadel-instance-host') ||
  forwarded(visit, 'host') ||
  ['x-forwarded-host', 'host', ':authority'].map((name) => header(visit, name)).find(Boolean) ||
  '';

const publicHost = (visit: Visit): string => header(visit, 'x-zitadel-public-host') || instanceHost(visit);

const withoutPort = (host: string): string => host.replace(/:\d+$/, '');

export function issuerOf(visit: Visit): string {
  const asked = forwarded(visit, 'proto') ?? header(visit, 'x-forwarded-proto');
  const scheme = externalSecure(visit.config) ? 'https' : asked || 'http';
  return `${scheme}://${publicHost(visit)}`;
}

export function instanceOf(visit: Visit): Instance {
  const miss = (id: string): Error =>
    notFound(
      '',
      `unable to set instance using origin ${issuerOf(visit)} (ExternalDomain is ${externalDomain(visit.config)}): ID=${id} Message=Instance not found.`,
    );
  const domain = withoutPort(instanceHost(visit));
  const instance = visit.store.rows(INSTANCES).find(({ domains }) => domains.includes(domain));
  if (!instance) throw miss('QUERY-1kIjX');
  const trusted = visit.store
    .lagging(TRUSTED_DOMAINS)
    .filter((row) => row.instanceId === instance.id)
    .map((row) => row.domain);
  if (![...instance.domains, ...trusted].includes(withoutPort(publicHost(visit)))) throw miss('QUERY-IuGh1');
  return instance;
}
