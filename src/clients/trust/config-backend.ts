import { createHash } from 'node:crypto';
import type { Backend, Contents } from './backend.ts';
import { ConfigDocument, MOST_ISSUERS } from './config-document.ts';
import type { ConfigStore } from './config-store.ts';
import type { OnboardingServer, Reloads } from './onboarding.ts';

/** Entries in the structured AuthenticationConfiguration that the API server was started with. */
export class ConfigBackend implements Backend {
  readonly title: string;
  readonly capacity = MOST_ISSUERS;
  readonly loadsAsOne = true;
  readonly lagMs: number;
  private parsed?: { hash: string; document: ConfigDocument };

  constructor(
    private readonly store: ConfigStore,
    private readonly server: OnboardingServer,
    private readonly maxTokenSeconds?: number,
  ) {
    this.title = store.title;
    this.lagMs = store.lagMs;
  }

  async read(): Promise<Contents> {
    const { text, overwrite } = await this.store.read();
    const hash = `sha256:${createHash('sha256').update(text).digest('hex')}`;
    if (this.parsed?.hash !== hash)
      this.parsed = { hash, document: new ConfigDocument(text, this.title, this.maxTokenSeconds) };
    const { document } = this.parsed;
    // A newer server may know more fields, and it has the last word.
    const flawed = document.flaw !== undefined && (await this.reloads())?.hash !== hash;
    return {
      ours: document.ours,
      foreign: document.foreign,
      hash,
      flaw: flawed ? document.flaw : undefined,
      holds: (registration) => document.holds(registration),
      async replace(registrations) {
        await overwrite(document.render(registrations));
        return new Map();
      },
    };
  }

  reloads(): Promise<Reloads | undefined> {
    return this.server.reloads();
  }

  isWritable(): Promise<boolean> {
    return this.store.isWritable();
  }
}
