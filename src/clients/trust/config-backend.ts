import { createHash } from 'node:crypto';
import { ISSUER_REGISTRATION, idOf } from '../../api/trust/kinds.ts';
import type { IssuerRegistration, Progress, Registration } from '../../api/trust/schema.ts';
import type { Refusal } from '../../plan/trust/admission.ts';
import type { Kube } from '../kube/kube.ts';
import { untracked } from '../kube/tracking.ts';
import type { Backend, Contents } from './backend.ts';
import { ConfigDocument, MOST_ISSUERS, type SourceOf } from './config-document.ts';
import type { ConfigStore } from './config-store.ts';
import { Mirror, TRIAL_ID, addressIn, sourceOf, trialEntry } from './mirror.ts';
import type { OnboardingServer, Reloads } from './onboarding.ts';
import { readProgress } from './progress.ts';

/** Leaves out changes until the text fits: a write that is too large would hold up every revocation with it. */
function fitted(
  document: ConfigDocument,
  registrations: Registration[],
  { limitBytes, source }: { limitBytes: number; source: SourceOf },
): { text: string; tooLarge: Registration[] } {
  const isHeld = ({ owner }: Registration): number => Number(document.ours.has(idOf(owner)));
  const sizeOf = ({ ca = '', issuerURL }: Registration): number => ca.length + issuerURL.length;
  const changes = registrations
    .filter((registration) => !document.holds(registration, source))
    .sort((a, b) => isHeld(a) - isHeld(b) || sizeOf(b) - sizeOf(a));
  for (let count = 0; ; count++) {
    const tooLarge = changes.slice(0, count);
    const text = document.render(
      registrations.filter((registration) => !tooLarge.includes(registration)),
      source,
    );
    if (Buffer.byteLength(text) <= limitBytes || count === changes.length) return { text, tooLarge };
  }
}

/** Where nothing is recorded, the file says which mirror is in use, and its last write may not be loaded. */
function progressIn({ sources }: ConfigDocument): Progress {
  const [source] = [...sources].filter(([id]) => id !== TRIAL_ID).map(([, found]) => found);
  return { mirror: source && addressIn(source), writtenAt: new Date().toISOString() };
}

export interface ConfigOptions {
  kube: Kube;
  server: OnboardingServer;
  maxTokenSeconds: number;
  mirrorUrl?: string;
}

/** Entries in the structured AuthenticationConfiguration that the API server was started with. */
export class ConfigBackend implements Backend {
  readonly title: string;
  readonly capacity = MOST_ISSUERS;
  readonly loadsAsOne = true;
  readonly lagMs: number;
  readonly mirror: Mirror;
  private parsed?: { hash: string; document: ConfigDocument };

  constructor(
    private readonly store: ConfigStore,
    private readonly options: ConfigOptions,
  ) {
    this.title = store.title;
    this.lagMs = store.lagMs;
    this.mirror = new Mirror(options.kube, options.server, options.mirrorUrl);
  }

  async read(id?: string): Promise<Contents> {
    const [{ text, limitBytes, overwrite }, recorded] = await Promise.all([
      this.store.read(),
      readProgress(this.options.kube),
    ]);
    const hash = `sha256:${createHash('sha256').update(text).digest('hex')}`;
    const document = await this.documentOf(text, hash);
    const progress = recorded ?? progressIn(document);
    const copies = await this.mirror.read(progress, id);
    const source: SourceOf = (registration) => sourceOf(progress, registration);
    const trial = progress.trial && trialEntry(progress.trial);
    // A newer server may know more fields, and it has the last word.
    const flawed = document.flaw !== undefined && (await this.reloads())?.hash !== hash;
    const holds = (registration: Registration): boolean =>
      document.holds(registration, source) && copies.holds(registration);
    const namesItsSource = (registration: Registration): boolean =>
      document.sources.get(idOf(registration.owner))?.discoveryURL === source(registration)?.discoveryURL;
    return {
      ours: new Map([...document.ours].filter(([held]) => held !== TRIAL_ID)),
      foreign: document.foreign,
      hash,
      flaw: flawed ? document.flaw : undefined,
      mirroring: {
        progress,
        copies,
        hasTrial: trial !== undefined && holds(trial),
        isMirrored: (registration) => source(registration) !== undefined,
        isInStep: (registrations) =>
          (trial ? holds(trial) : !document.ours.has(TRIAL_ID)) &&
          registrations.filter(({ owner }) => document.ours.has(idOf(owner))).every(namesItsSource),
      },
      holds,
      replace: async (tenants) => {
        const registrations = trial ? [...tenants, trial] : tenants;
        const { text: after, tooLarge } = fitted(document, registrations, { limitBytes, source });
        await copies.put(tenants.filter((one) => !tooLarge.includes(one))).catch(async (error: unknown) => {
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
    return this.options.server.reloads();
  }

  isWritable(): Promise<boolean> {
    return this.store.isWritable();
  }

  private async documentOf(text: string, hash: string): Promise<ConfigDocument> {
    const { kube, maxTokenSeconds } = this.options;
    if (this.parsed?.hash !== hash)
      this.parsed = { hash, document: new ConfigDocument(text, this.title, maxTokenSeconds) };
    const { document } = this.parsed;
    if (!document.foreign.some(({ handMade }) => handMade)) return document;

    const records = await untracked(() => kube.list<IssuerRegistration>(ISSUER_REGISTRATION));
    const registered = new Map(records.map(({ metadata, spec }) => [metadata.name, spec.issuerURL]));
    const isAdopted = document.foreign.some(
      ({ handMade, issuerURL }) => handMade && registered.get(handMade.id) === issuerURL,
    );
    return isAdopted ? new ConfigDocument(text, this.title, maxTokenSeconds, registered) : document;
  }
}
