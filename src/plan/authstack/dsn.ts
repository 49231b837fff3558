import {
  isConnectionURI,
  parseConnectionURI,
  parseKeywordValueConnectionString,
} from '@databases/pg-connection-string';

/** Which database is meant. It has no login, so that a new password is not another database. */
export interface DatabaseAddress {
  hosts: string[];
  ports: string[];
  database: string;
}

export const addressOf = (host = 'localhost', port = '', database = 'zitadel'): DatabaseAddress => ({
  hosts: host.toLowerCase().split(','),
  ports: (port || '5432').split(','),
  database,
});

/** The standard parser takes a raw `@` in the password as Zitadel's driver does, but only one port. */
function fromUrl({ hostname, port, pathname, username, searchParams: query }: URL): DatabaseAddress {
  const database = query.get('dbname') ?? query.get('database') ?? decodeURIComponent(pathname.slice(1));
  const user = query.get('user') ?? decodeURIComponent(username);
  return addressOf(query.get('host') ?? hostname, query.get('port') ?? port, database || user);
}

function parse(dsn: string): DatabaseAddress | undefined {
  if (isConnectionURI(dsn) && URL.canParse(dsn)) return fromUrl(new URL(dsn));
  const others = new Map<string, string>();
  const parser = isConnectionURI(dsn) ? parseConnectionURI : parseKeywordValueConnectionString;
  const { host, port, dbname, user, password } = parser(dsn.replace(/\s/g, ' '), {
    env: {},
    invalidOptionMode: 'ignore',
    unrecognisedOptionMode: (name, value) => void others.set(name, value),
  });
  // After a quote or a backslash in a bare password, the library reads on into the next keyword.
  const misread = /\s\w+\s*=/.test(password ?? '') || [...others.keys()].some((name) => /\s/.test(name));
  if (misread || host.length === 0) return undefined;
  return addressOf(host.join(), port.join(), dbname ?? others.get('database') ?? user);
}

/** Undefined where that cannot be told for sure. The parser's errors are dropped, since they quote the DSN. */
export function addressIn(dsn: string): DatabaseAddress | undefined {
  try {
    return parse(dsn.trim());
  } catch {
    return undefined;
  }
}

/** The text whose digest stands for a DSN in a record that is not yet `parsed`. */
export const unparsedAddressIn = (dsn: string): string =>
  dsn.trim().replace(/^.*@|\?.*$|\bpassword\s*=\s*('.*?'|\S*)/gs, '');

/** Whether that text has kept all of the address, so that another database would have had another digest. */
export function keepsAddress(dsn: string): boolean {
  const text = unparsedAddressIn(dsn);
  const kept = addressIn(isConnectionURI(dsn.trim()) && !isConnectionURI(text) ? `postgres://${text}` : text);
  return kept !== undefined && JSON.stringify(kept) === JSON.stringify(addressIn(dsn));
}
