import { execFile } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { stateFileOf, type DatabaseAddress } from './address.ts';

/** Real PostgreSQL if `psql` is given, else a folder of the Zitadel stand-in's state files. */
export interface ServerSettings {
  host: string;
  port: string;
  psql?: string;
}

export class DatabaseServer {
  constructor(private readonly settings: ServerSettings) {}

  /** Creates the database on first use. */
  async open(database: string): Promise<DatabaseAddress> {
    const address = this.addressOf(database);
    if (this.settings.psql) {
      await this.sql(
        `SELECT pg_advisory_lock(1);
         SELECT format('CREATE DATABASE %I', :'name') WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = :'name'::name) \\gexec`,
        database,
      );
    } else if (!existsSync(stateFileOf(address))) {
      writeFileSync(stateFileOf(address), '{}', { mode: 0o600 });
    }
    return address;
  }

  async drop(database: string): Promise<void> {
    if (this.settings.psql) await this.sql('DROP DATABASE IF EXISTS :"name" WITH (FORCE)', database);
    else rmSync(stateFileOf(this.addressOf(database)), { force: true });
  }

  private addressOf(database: string): DatabaseAddress {
    return { host: this.settings.host, port: this.settings.port, database };
  }

  private async sql(script: string, name: string): Promise<void> {
    const { host, port, psql = 'psql' } = this.settings;
    const connection = ['--host', host, '--port', port, '--username', 'zitadel', '--dbname', 'postgres'];
    const variables = ['--set', 'ON_ERROR_STOP=1', '--set', `name=${name}`];
    const running = promisify(execFile)(psql, ['--no-psqlrc', ...connection, ...variables], { env: {} });
    running.child.stdin?.end(script);
    try {
      await running;
    } catch (error) {
      // PostgreSQL opens its port a moment before it takes connections.
      if (!String(error).includes('the database system is starting up')) throw error;
      await sleep(100);
      await this.sql(script, name);
    }
  }
}
