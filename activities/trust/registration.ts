import { adopts } from '../../src/api/kind.ts';
import { retry } from '../../src/api/problem.ts';
import { conditionOf } from '../../src/api/resource.ts';
import { CONTROL_PLANE, idOf, type Owner } from '../../src/api/trust/kinds.ts';
import type { Check, Registration } from '../../src/api/trust/schema.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import type { Review, Write } from '../../src/clients/trust/writer.ts';
import type { Reading } from '../../src/plan/trust/reload.ts';
import type { Standing } from '../../src/plan/trust/standing.ts';
import { emit } from '../core/events.ts';
import { loadWanted } from './control-plane.ts';
import { withdrawAbandoned } from './owners.ts';
import { poll } from './poll.ts';
import type { Services } from './services.ts';

const REMOVAL_TIMEOUT_MS = 40_000;
// Two reloads: one may be under way.
const RELOAD_PATIENCE_MS = 25_000;

export type RegistrationReads = {
  observeRegistration(owner: Owner): Promise<Standing | null>;
  /** Throws if the issuer is someone else's, or there is no room for it. */
  admitIssuer(owner: Owner, issuerURL: string): Promise<void>;
  recordIssuerCheck(owner: Owner, check: { [Field in keyof Check]: Check[Field] | null }): Promise<void>;
  observeIssuerReload(): Promise<Reading | null>;
};
export type RegistrationEffects = {
  registerIssuer(registration: Registration): Promise<void>;
  /** False if nothing was registered. */
  withdrawIssuer(owner: Owner): Promise<boolean>;
  /** False if the entry is gone, but the API server is known not to have noticed yet. */
  confirmWithdrawal(owner: Owner): Promise<boolean>;
  forgetIssuer(owner: Owner): Promise<void>;
};
export type WriterEffects = {
  reviewIssuers(options: { additions: boolean }): Promise<Review>;
  probeIssuers(options: { additions: boolean }): Promise<{ leftOut: string[] }>;
  writeIssuers(options: { additions: boolean }): Promise<Write>;
  isolateIssuers(): Promise<{ suspects: string[]; obstacle?: string }>;
  explainIssuerDelay(message: string): Promise<void>;
};

/** Whether the API server runs a file without this owner's entry, and is not about to load one with it. */
async function awaitUnloading({ registrar }: Services, owner: Owner): Promise<boolean> {
  const { backend } = registrar;
  const [record, { mirroring }] = await Promise.all([registrar.record(owner), backend.read(idOf(owner))]);
  // The removal may have restored the text that the server runs, while it is still loading the grant.
  // With the mirror, that grant has no keys left.
  let mayBeLoading = !mirroring?.progress.mirror && (record?.status?.state ?? 'Written') === 'Written';
  let unloaded = false;
  const without = new Set<string | undefined>();
  await poll(RELOAD_PATIENCE_MS + backend.lagMs, async () => {
    without.add((await backend.read(idOf(owner))).hash);
    const reloads = await backend.reloads();
    unloaded = !reloads || without.has(reloads.hash);
    mayBeLoading &&= unloaded && reloads !== undefined;
    return unloaded && !mayBeLoading;
  });
  return unloaded;
}

async function warnOfHandMade({ kube, registrar }: Services, owner: Owner): Promise<void> {
  const { foreign } = await registrar.backend.read(idOf(owner));
  const entry = foreign.find(({ handMade }) => handMade?.id === idOf(owner));
  const object = entry && (await kube.get(CONTROL_PLANE, owner));
  if (!entry || !object) return;
  const message = `The entry for ${entry.issuerURL} was made by hand, so it stays and its tokens work. The platform can remove it.`;
  await emit(kube, CONTROL_PLANE, object, { type: 'Warning', reason: 'LeftBehind', message });
}

/** The registrar's steps. */
export function registrationActivities(services: Services): {
  reads: RegistrationReads;
  effects: RegistrationEffects & WriterEffects;
} {
  const { kube, registrar, writer } = services;
  return {
    reads: {
      observeRegistration: async (owner) => (await registrar.standing(owner)) ?? null,
      async admitIssuer(owner, issuerURL) {
        const adopt = adopts(await loadWanted(kube, owner));
        await untracked(() => registrar.admit({ owner, issuerURL }, adopt));
      },
      recordIssuerCheck: (owner, check) => registrar.noteCheck(owner, check),
      async observeIssuerReload() {
        const [reloads, { hash }] = await Promise.all([
          registrar.backend.reloads(),
          registrar.backend.read(),
        ]);
        return reloads ? { ...reloads, loaded: reloads.hash === hash } : null;
      },
    },
    effects: {
      registerIssuer: (registration) => registrar.register(registration),
      async withdrawIssuer(owner) {
        const wasRegistered = await registrar.withdraw(owner);
        // A broken back end must not hold up an owner that never used it.
        await warnOfHandMade(services, owner).catch(() => undefined);
        return wasRegistered;
      },
      forgetIssuer: (owner) => registrar.forget(owner),

      async confirmWithdrawal(owner) {
        const { backend } = registrar;
        if (!(await poll(REMOVAL_TIMEOUT_MS, async () => !(await registrar.isPublished(owner))))) {
          const cause = conditionOf(await registrar.record(owner), 'Ready');
          const advice = cause?.reason === 'Pending' ? cause.message : 'See the workflow publishIssuers.';
          throw retry('NotRevoked', `The issuer is still in ${backend.title}. ${advice}`);
        }
        return awaitUnloading(services, owner);
      },

      async reviewIssuers({ additions }) {
        await withdrawAbandoned(services);
        return writer.review(additions);
      },
      probeIssuers: async ({ additions }) => ({ leftOut: await writer.probe(additions) }),
      async writeIssuers({ additions }) {
        await withdrawAbandoned(services);
        return writer.write(additions);
      },
      isolateIssuers: () => writer.isolate(),
      explainIssuerDelay: (message) => writer.explainDelay(message),
    },
  };
}
