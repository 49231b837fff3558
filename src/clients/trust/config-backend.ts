import { createHash } from 'node:crypto';
import { idOf } from '../../api/trust/kinds.ts';
import type { Registration } from '../../api/trust/schema.ts';
import type { Refusal } from '../../plan/trust/admission.ts';
import type { Backend, Contents } from './backend.ts';
import { ConfigDocument, MOST_ISSUERS } from './config-document.ts';
import type { ConfigStore } from './config-store.ts';
import type { Mirror } from './mirror.ts';
import type { OnboardingServer, Reloads } from './onboarding.ts';

/** Leaves out changes until the text fits: a write that is too large would hold up every revocation with it. */
function fitted(
  document: ConfigDocument,
  registrations: Registration[],
  limitBytes: number,
): { text: string; tooLarge: Registration[] } {
  const isHeld = ({ owner }: Registration): number => Number(document.ours.has(idOf(owner)));
  const sizeOf = ({ ca = '', issuerURL }: Registration): number => ca.length + issuerURL.length;
  const changes = registrations
    .filter((registration) => !document.holds(registration))
    .sort((a, b) => isHeld(a) - isHeld(b) || sizeOf(b) - sizeOf(a));
  for (let count = 0; ; count++) {
    const tooLarge = changes.slice(0, count);
    const text = document.render(registrations.filter((registration) => !tooLarge.includes(registration)));
    if (Buffer.byteLength(text) <= limitBytes || count === changes.length) return { text, tooLarge };
  }
}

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
    readonly mirror?: Mirror,
  ) {
    this.title = store.title;
    this.lagMs = store.lagMs;
  }

  async read(id?: string): Promise<Contents> {
    const [{ text, limitBytes, overwrite }, copies] = await Promise.all([
      this.store.read(),
      this.mirror?.read(id),
    ]);
    const hash = `sha256:${createHash('sha256').update(text).digest('hex')}`;
    if (this.parsed?.hash !== hash)
      this.parsed = {
        hash,
        document: new ConfigDocument(text, this.title, this.maxTokenSeconds, this.mirror),
      };
    const { document } = this.parsed;
    // A newer server may know more fields, and it has the last word.
    const flawed = document.flaw !== undefined && (await this.reloads())?.hash !== hash;
    const holds = (registration: Registration): boolean =>
      document.holds(registration) && (copies?.holds(registration) ?? true);
    return {
      ours: document.ours,
      foreign: document.foreign,
      hash,
      flaw: flawed ? document.flaw : undefined,
      holds,
      replace: async (registrations) => {
        const { text: after, tooLarge } = fitted(document, registrations, limitBytes);
        const changes = registrations.filter((one) => !holds(one) && !tooLarge.includes(one));
        await copies?.put(changes).catch(async (error: unknown) => {
          // Revocations go through all the same.
          const staying = registrations.map(({ owner }) => idOf(owner));
          const leaving = [...document.ours.keys()].filter((held) => !staying.includes(held));
          if (leaving.length > 0) await overwrite(document.without(leaving));
          throw error;
        });
        await overwrite(after);
        const full: Refusal = {
          reason: 'LimitReached',
          message: `There is no room for this issuer and its CA in ${this.title}, which may hold 1 MiB in all. Shorten the CA bundle, or revoke another issuer.`,
        };
        return new Map(tooLarge.map(({ owner }) => [idOf(owner), full]));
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
