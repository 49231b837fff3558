import { asEffects, asReads } from '../activities/core/boundary.ts';
import { holdEffects } from '../activities/core/held-secrets.ts';
import {
  closeModules,
  openModules,
  type Activities,
  type Context,
  type ModuleActivities,
} from '../activities/core/module.ts';
import { moduleOff, observeReads } from '../activities/core/observe.ts';
import { rotationEffects } from '../activities/core/rotation/effects.ts';
import { subjectActivities } from '../activities/core/subject.ts';
import { sweepActivities } from '../activities/core/sweep.ts';
import type { Module } from '../src/api/module.ts';
import { MODULES } from '../src/api/modules.ts';
import type { Login } from '../src/plan/credential-list.ts';

// Helm's steps are tried once, so a late heartbeat costs more there.
const HELM_HEARTBEAT_MS = 2000;

export interface Wiring {
  main: Activities;
  helm: Activities;
  modules: string[];
  /** By module. */
  logins: Record<string, () => Promise<Login | undefined>>;
  started(): Promise<void>;
  close(): Promise<void>;
}

function combine(sets: Activities[]): Activities {
  const names = sets.flatMap((set) => Object.keys(set));
  const repeated = names.find((name, at) => names.indexOf(name) !== at);
  if (repeated) throw new Error(`Two activities are named ${repeated}.`);
  return Object.assign({}, ...sets) as Activities;
}

export async function wireActivities(
  context: Context,
  enabled: Module[],
  namespace?: string,
): Promise<Wiring> {
  const modules = await openModules(enabled, context);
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
        ...subjectActivities(kube, planners),
        ...observeReads(kube, planners),
        ...(Object.fromEntries(passedOn) as Activities),
      },
      effects: { ...holdEffects(kube), ...rotationEffects(kube, planners) },
    },
  ];
  return {
    main: combine(all.flatMap(({ reads = {}, effects }) => [asReads(reads, runs), asEffects(effects, runs)])),
    helm: combine(modules.map(({ helm = {} }) => asEffects(helm, runs, HELM_HEARTBEAT_MS))),
    modules: enabled.map(({ name }) => name),
    logins: Object.fromEntries(enabled.map(({ name }, at) => [name, async () => modules[at]?.login?.()])),
    started: async () => void (await Promise.allSettled(modules.map(async (module) => module.started?.()))),
    close: () => closeModules(modules),
  };
}
