import { createHash } from 'node:crypto';
import type { Backend, Contents } from '../../api/trust/backend.ts';
import { ISSUER_PUBLISHER, ISSUER_REGISTRATION, THE_PUBLISHER, idOf } from '../../api/trust/kinds.ts';
import type { IssuerPublisher, IssuerRegistration, Progress, Registration } from '../../api/trust/schema.ts';
import { unlessUnserved, type Kube } from '../kube/kube.ts';
import { untracked } from '../kube/tracking.ts';
import { ConfigDocument, MOST_ISSUERS, type Routed } from './config-document.ts';
import type { ConfigStore } from './config-store.ts';
import { TRIAL_ID, addressIn, routed, trialEntry, type Mirror } from './mirror.ts';
import type { OnboardingServer } from './onboarding.ts';

type Options = { kube: Kube; server: OnboardingServer; mirror: Mirror; maxTokenSeconds: number };

export const readPublisher = (kube: Kube): Promise<IssuerPublisher | undefined> =>
  untracked(() => unlessUnserved(kube.get<IssuerPublisher>(ISSUER_PUBLISHER, THE_PUBLISHER)));

/** Where nothing is recorded, the file says which mirror is in use, and its last write may not be loaded. */
function progressIn({ sources }: ConfigDocument): Progress {
  const [source] = [...sources].filter(([id]) => id !== TRIAL_ID).map(([, found]) => found);
  return { mirror: addressIn(source), writtenAt: new Date().toISOString() };
}

/** Entries in the structured AuthenticationConfiguration that the API server was started with. */
export function configBackend(store: ConfigStore, options: Options): Backend {
  const { kube, server, mirror, maxTokenSeconds } = options;
  let parsed: { hash: string; document: ConfigDocument } | undefined;

  async function documentOf(text: string, hash: string): Promise<ConfigDocument> {
    if (parsed?.hash !== hash)
      parsed = { hash, document: new ConfigDocument(text, store.title, maxTokenSeconds) };
    const { document } = parsed;
    const handMade = document.foreign.filter((one) => one.handMade);
    if (handMade.length === 0) return document;
    const records = await untracked(() => kube.list<IssuerRegistration>(ISSUER_REGISTRATION));
    const registered = new Map(records.map(({ metadata, spec }) => [metadata.name, spec.issuerURL]));
    const isAdopted = handMade.some((one) => registered.get(one.handMade?.id ?? '') === one.issuerURL);
    return isAdopted ? new ConfigDocument(text, store.title, maxTokenSeconds, registered) : document;
  }

  async function read(id?: string): Promise<Contents> {
    const { text, limitBytes, overwrite } = await store.read();
    const publisher = await readPublisher(kube);
    const hash = `sha256:${createHash('sha256').update(text).digest('hex')}`;
    const document = await documentOf(text, hash);
    const { conditions, observedGeneration: _generation, ...recorded } = publisher?.status ?? {};
    const progress = conditions ? recorded : progressIn(document);
    const copies = await mirror.read(progress, id);
    const route = (registration: Registration): Routed => routed(progress, registration);
    const trial = progress.trial ? [trialEntry(progress.trial)] : [];
    const hasTrial = trial.some((entry) => document.holds(route(entry)));
    // A newer server may know more fields, and it has the last word.
    const flawed = document.flaw !== undefined && (await server.reloads())?.hash !== hash;
    const namesItsSource = (registration: Registration): boolean =>
      document.sources.get(idOf(registration.owner))?.discoveryURL === route(registration).discoveryURL;
    const textOf = (tenants: Registration[]): string => document.render([...tenants, ...trial].map(route));
    return {
      ours: new Map([...document.ours].filter(([held]) => held !== TRIAL_ID)),
      foreign: document.foreign,
      file: {
        hash,
        flaw: flawed ? document.flaw : undefined,
        progress,
        copies,
        hasTrial,
        isInStep: (tenants) =>
          (progress.trial ? hasTrial : !document.ours.has(TRIAL_ID)) &&
          tenants.filter(({ owner }) => document.ours.has(idOf(owner))).every(namesItsSource),
        fits: (tenants) => limitBytes === Infinity || Buffer.byteLength(textOf(tenants)) <= limitBytes,
      },
      holds: (registration) => document.holds(route(registration)) && copies.holds(registration),
      async replace(tenants) {
        await copies.put(tenants).catch(async (error: unknown) => {
          // Revocations go through all the same.
          const staying = [...tenants, ...trial].map(({ owner }) => idOf(owner));
          const leaving = [...document.ours.keys()].filter((held) => !staying.includes(held));
          if (leaving.length > 0) await overwrite(document.render([], leaving));
          throw error;
        });
        await overwrite(textOf(tenants));
        return new Map();
      },
    };
  }

  return { ...store, capacity: MOST_ISSUERS, read };
}
