import { rmSync } from 'node:fs';
import { readJson, statePath, writeJson } from '../folder.ts';

export type Entry = Record<string, string>;

/** As in Vault, an entry is a set of properties, never a bare string. */
export interface SecretStore {
  read(key: string): Promise<Entry | undefined>;
  /** Replaces the entry. External Secrets refuses to push over one that it did not make itself. */
  write(key: string, entry: Entry): Promise<void>;
  delete(key: string): Promise<void>;
}

interface StoredEntry {
  entry: Entry;
  pushed: boolean;
}

/** The stand-in's store: one file for each entry. */
export class FileStore implements SecretStore {
  constructor(private readonly dir: string) {}

  load(key: string): StoredEntry | undefined {
    return readJson(this.file(key));
  }

  save(key: string, stored: StoredEntry): void {
    writeJson(this.file(key), stored);
  }

  async read(key: string): Promise<Entry | undefined> {
    return this.load(key)?.entry;
  }

  async write(key: string, entry: Entry): Promise<void> {
    this.save(key, { entry, pushed: this.load(key)?.pushed ?? false });
  }

  async delete(key: string): Promise<void> {
    rmSync(this.file(key), { force: true });
  }

  private file(key: string): string {
    return statePath(this.dir, 'secret-store', `${encodeURIComponent(key)}.json`);
  }
}

export interface VaultAccess {
  url: string;
  token: string;
}

class VaultStore implements SecretStore {
  constructor(private readonly access: VaultAccess) {}

  async read(key: string): Promise<Entry | undefined> {
    const body = await this.send('GET', `data/${key}`);
    return body ? (JSON.parse(body) as { data: { data: Entry } }).data.data : undefined;
  }

  async write(key: string, entry: Entry): Promise<void> {
    await this.send('POST', `data/${key}`, JSON.stringify({ data: entry }));
  }

  async delete(key: string): Promise<void> {
    await this.send('DELETE', `metadata/${key}`);
  }

  private async send(method: string, path: string, body?: string): Promise<string | undefined> {
    const { url, token } = this.access;
    const headers = { 'x-vault-token': token };
    const response = await fetch(`${url}/v1/secret/${encodeURI(path)}`, { method, body, headers });
    const text = await response.text();
    if (response.ok) return text;
    if (response.status === 404 && method === 'GET') return undefined;
    throw new Error(`Vault refused ${method} ${path}: ${text}`);
  }
}

export const vaultAccessFile = (dir: string): string => statePath(dir, 'vault.json');

export function openStore(dir: string): SecretStore {
  const access = readJson<VaultAccess>(vaultAccessFile(dir));
  return access ? new VaultStore(access) : new FileStore(dir);
}
