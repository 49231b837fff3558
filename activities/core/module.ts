import type { z } from 'zod';
import { refOf, type Kind, type Ref } from '../../src/api/kind.ts';
import type { Module } from '../../src/api/module.ts';
import type { Plan, StepContext, StepResult } from '../../src/api/plan.ts';
import type { KubeObject } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { untracked, type TrackedKube } from '../../src/clients/kube/tracking.ts';
import type { Runs } from '../../src/clients/temporal/runs.ts';
import type { Presenter } from '../../src/plan/conditions.ts';
import type { Login } from '../../src/plan/credential-list.ts';
import type { Finding } from './finding.ts';
import type { Credential } from './rotation/credential.ts';

/** What a module's activity factory is given. */
export interface Context {
  kube: TrackedKube;
  runs: Runs;
  /** False for a kind that this process watches and knows to have no object, which then need not be listed. */
  inUse?(kind: Kind): boolean;
  /** This module's flags and variables. Throws a usage error for a bad one. */
  settings<Schema extends z.ZodObject>(schema: Schema): z.output<Schema>;
}

export type Activities = Record<string, (...args: never[]) => Promise<unknown>>;

/** An activity for each of a module's steps. */
export type Effects<Steps> = {
  [Name in keyof Steps]: (
    ref: Ref,
    args: Steps[Name],
    context: StepContext,
  ) => Promise<StepResult | undefined> | Promise<void>;
};

/**
 * All that a kind adds to the loop. Each plan reads, calls the pure planners and writes nothing. What it reads from the
 * cluster wakes the object later. For `authloom plan`, the object may be one that the cluster does not have yet.
 */
export interface Planner<T extends KubeObject = KubeObject> {
  kind: Kind;
  apply(object: T): Promise<Plan>;
  /** On deletion, before the finalizer goes. */
  remove?(object: T): Promise<Plan>;
  /** In place of `remove`, when the object is to leave its work behind. */
  orphan?(object: T): Promise<Plan>;
  /**
   * Only the steps that take access away, with no need of a valid spec. It stands in for a plan that throws. Of a paused
   * object it is the only plan, and may then follow only what others have decided, such as a withdrawn consent.
   */
  revoke?(object: T): Promise<Plan>;
  /** Further plans, which its jobs ask for by name. */
  forJobs?: Record<string, (object: T) => Promise<Plan>>;
  /** Those that can be rotated. Its definition then has `rotates`, and the module may create, patch and delete Secrets. */
  credentials?: Credential<T>[];
  /** The credential that the object gives Authloom to sign in with. Its kind's `expiresAt` then has the expiry. */
  login?(object: T): Promise<Login>;
  /** The fields whose old and new values may be shown: no secret, no Helm value and no personal data. */
  shows?: readonly string[];
  /** How its status tells an outcome. The default is kstatus. */
  present?: Presenter;
  /** `apply` reads nothing that the adapter does not watch, so the sweep need not ask. */
  watched?: boolean;
}

/** A kind's planner among those of other kinds. */
export const planner = <T extends KubeObject>(typed: Planner<T>): Planner => typed as unknown as Planner;

export interface ModuleActivities {
  planners: Planner[];
  /** Normal activities. Each survives running twice and losing its reply. */
  effects: Activities;
  /** The effects in the system Helm, which has its own pool of slots. */
  helm?: Activities;
  /** Local activities of its jobs, as `Module.reads` names them. What they read from the cluster wakes the object later. */
  reads?: Activities;
  /** For `authloom doctor`: checks the module's programs, servers and credentials. Writes nothing. */
  examine?(): Promise<Finding[]>;
  /** The credential that the worker's settings give it, if any, for `authloom credentials` and the expiry metric. */
  login?(): Promise<Login | undefined>;
  /** Runs with each sweep, for what no object stands for any more. */
  sweepOrphans?(): Promise<void>;
  /** Runs when a worker has begun to serve. */
  started?(): Promise<void>;
  close?(): Promise<void>;
}

/** A module's code is loaded only if it is asked for. */
export async function openModules(modules: Module[], context: Context): Promise<ModuleActivities[]> {
  type Entry = { activities(context: Context): ModuleActivities };
  const entries = await Promise.all(
    modules.map(({ name }) => import(`../${name}/index.js`) as Promise<Entry>),
  );
  return entries.map((entry) => entry.activities(context));
}

export async function closeModules(modules: ModuleActivities[]): Promise<void> {
  await Promise.allSettled(modules.map(async (module) => module.close?.()));
}

/** The object that a step is for. If it has changed since the pass began, the pass starts again. */
export async function load<T extends KubeObject>(kube: Kube, kind: Kind, ref: Ref): Promise<T> {
  const object = await untracked(() => kube.get<T>(kind, ref));
  const current = object && refOf(object);
  if (!object || current?.uid !== ref.uid || (current.generation !== ref.generation && !ref.anyGeneration))
    throw superseded();
  return object;
}
