import { asEffects, asReads } from '../activities/core/boundary.ts';
import { holdEffects } from '../activities/core/held-secrets.ts';
import type { Activities, Context, ModuleActivities } from '../activities/core/module.ts';
import { moduleOff, observeReads } from '../activities/core/observe.ts';
import { subjectActivities } from '../activities/core/subject.ts';
import { sweepActivities } from '../activities/core/sweep.ts';
import { kindsOf, type Module } from '../src/api/module.ts';
import { MODULES } from '../src/api/modules.ts';

// Helm's steps are tried once, so a late heartbeat costs more there.
const HELM_HEARTBEAT_MS = 2000;

export interface Wiring {
  main: Activities;
  helm: Activities;
  modules: string[];
  started(): Promise<void>;
  close(): Promise<void>;
}

interface ModuleEntry {
  activities(context: Context): ModuleActivities;
}

function combine(sets: Activities[]): Activities {
  const names = sets.flatMap((set) => Object.keys(set));
  const repeated = names.find((name, at) => names.indexOf(name) !== at);
  if (repeated) throw new Error(`Two activities are named ${repeated}.`);
  return Object.assign({}, ...sets) as Activities;
}

/** A module's code is loaded only if it is switched on. */
export async function wireActivities(
  context: Context,
  enabled: Module[],
  namespace?: string,
): Promise<Wiring> {
  const entries = await Promise.all(
    enabled.map(({ name }) => import(`../activities/${name}/index.js`) as Promise<ModuleEntry>),
  );
  const modules = entries.map((entry) => entry.activities(context));
  const { kube, runs } = context;
  const planners = modules.flatMap(({ planners }) => planners);
  const passedOn = MODULES.filter((module) => !enabled.includes(module))
    .flatMap(({ reads = [] }) => reads)
    .map((name) => [name, () => Promise.reject(moduleOff(name))]);
  const all: Pick<ModuleActivities, 'reads' | 'effects'>[] = [
    ...modules,
    sweepActivities(context, { planners, modules, namespace }),
    {
      reads: {
        ...subjectActivities(kube, enabled.flatMap(kindsOf), planners),
        ...observeReads(kube, planners),
        ...(Object.fromEntries(passedOn) as Activities),
      },
      effects: holdEffects(kube),
    },
  ];
  return {
    main: combine(all.flatMap(({ reads = {}, effects }) => [asReads(reads, runs), asEffects(effects, runs)])),
    helm: combine(modules.map(({ helm = {} }) => asEffects(helm, runs, HELM_HEARTBEAT_MS))),
    modules: enabled.map(({ name }) => name),
    started: async () => void (await Promise.allSettled(modules.map(async (module) => module.started?.()))),
    close: async () => void (await Promise.allSettled(modules.map(async (module) => module.close?.()))),
  };
}
