import { createHash } from 'node:crypto';
import { readEnv } from '../env.ts';
import { readJson, statePath, writeJson, writePrivate } from '../folder.ts';
import { Processes } from '../processes.ts';

export interface Address {
  Name: string;
  Address: string;
}

/** As Mailpit lists it. */
export interface MailSummary {
  ID: string;
  From: Address;
  To: Address[];
  ReplyTo: Address[];
  Subject: string;
  /** The SMTP login that sent it. */
  Username: string;
}

export const loginsFile = (dir: string): string => statePath(dir, 'mailpit', 'logins');

export function writeLogins(dir: string, logins: Record<string, string>): void {
  writeJson(`${loginsFile(dir)}.json`, logins);
  // Hashed, since Mailpit would split a plain password at its spaces.
  const hash = (password: string): string => createHash('sha1').update(password).digest('base64');
  const lines = Object.entries(logins).map(([username, password]) => `${username}:{SHA}${hash(password)}\n`);
  writePrivate(loginsFile(dir), lines.join(''));
}

/** The sandbox's Mailpit. */
export class Mailbox {
  constructor(private readonly dir: string) {}

  /** Newest first. */
  async messages({ to }: { to?: string } = {}): Promise<MailSummary[]> {
    const { messages } = await this.get<{ messages: MailSummary[] }>('messages?limit=500');
    return messages.filter(({ To }) => !to || To.some(({ Address }) => Address === to));
  }

  message(id: string): Promise<MailSummary & { Text: string; HTML: string }> {
    return this.get(`message/${id}`);
  }

  /** The password that is accepted for each username. */
  logins(): Record<string, string> {
    return readJson(`${loginsFile(this.dir)}.json`) ?? {};
  }

  /** Replaces them all. Mailpit reads its logins once, so it restarts; its messages stay. */
  async setLogins(logins: Record<string, string>): Promise<void> {
    writeLogins(this.dir, logins);
    await new Processes(this.dir).restart('mailpit');
  }

  private async get<T>(path: string): Promise<T> {
    const response = await fetch(`${readEnv(this.dir).MAILPIT_URL}/api/v1/${path}`);
    if (!response.ok) throw new Error(`Mailpit refused ${path}: ${await response.text()}`);
    return (await response.json()) as T;
  }
}
