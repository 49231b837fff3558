import type { Config } from '../zitadel/config.ts';

/** A host that starts with a slash is a folder, as it is for PostgreSQL's own clients. */
export interface DatabaseAddress {
  host: string;
  port: string;
  database: string;
}

const KEYWORD = /(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|(\S*))/g;

function parseDsn(dsn: string): DatabaseAddress {
  if (/^postgres(ql)?:\/\//.test(dsn) && URL.canParse(dsn)) {
    const url = new URL(dsn);
    return {
      host: url.hostname,
      port: url.port || '5432',
      database: decodeURIComponent(url.pathname.slice(1)),
    };
  }
  const fields = new Map(
    [...dsn.matchAll(KEYWORD)].map(([, key, quoted, bare]) => [key, quoted?.replace(/\\(.)/g, '$1') ?? bare]),
  );
  const host = fields.get('host');
  // The text stays out of the message, since it may hold a password.
  if (!host) throw new Error('invalid PostgreSQL DSN');
  return { host, port: fields.get('port') ?? '5432', database: fields.get('dbname') ?? '' };
}

/** The database that a Zitadel configuration names. */
export function databaseOf(config: Config): DatabaseAddress {
  const dsn = config.text('Database.Postgres.DSN');
  if (dsn) return parseDsn(dsn);
  return {
    host: config.text('Database.Postgres.Host', 'localhost'),
    port: config.text('Database.Postgres.Port', '5432'),
    database: config.text('Database.Postgres.Database', 'zitadel'),
  };
}

export function dsnOf({ host, port, database }: DatabaseAddress): string {
  const quote = (value: string): string => `'${value.replace(/['\\]/g, '\\$&')}'`;
  return `host=${quote(host)} port=${port} user=zitadel dbname=${quote(database)} sslmode=disable`;
}

/** Where the Zitadel stand-in keeps a database. */
export const stateFileOf = ({ host, database }: DatabaseAddress): string =>
  `${host}/${encodeURIComponent(database)}.json`;
