import type { z } from 'zod';
import { refOf, type Kind, type Ref } from '../../src/api/kind.ts';
import type { KubeObject } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { untracked, type TrackedKube } from '../../src/clients/kube/tracking.ts';
import type { Runs } from '../../src/clients/temporal/runs.ts';

/** What a module's activity factory is given. */
export interface Context {
  kube: TrackedKube;
  runs: Runs;
  /** This module's flags and variables. Throws a usage error for a bad one. */
  settings<Schema extends z.ZodObject>(schema: Schema): z.output<Schema>;
}

export type Activities = Record<string, (...args: never[]) => Promise<unknown>>;

export interface DriftCheck {
  kind: Kind;
  /** Given every converged object of the kind, returns those that need a pass. */
  find(objects: KubeObject[]): Promise<KubeObject[]>;
}

/** What a pass would do outside the object. It names fields, never their values. */
export interface Change {
  action: 'create' | 'update' | 'delete';
  system: 'Zitadel' | 'NATS' | 'Helm' | 'Kubernetes';
  target: string;
  fields?: string[];
}

export interface Preview {
  kind: Kind;
  /**
   * Writes nothing. The object may be one that the cluster does not have yet, or not in this form.
   * Throws the Problem that a pass would report.
   */
  changes(object: KubeObject): Promise<Change[]>;
}

export interface Finding {
  level: 'ok' | 'warning' | 'error';
  /** What was checked and, unless it is ok, how to mend it. */
  message: string;
}

export interface ModuleActivities {
  /** Local activities of a few seconds at most. What they read from the cluster wakes the object later. */
  reads: Activities;
  /** Normal activities. Each survives running twice and losing its reply. */
  effects: Activities;
  /** Effects that run in Helm's own pool of slots. */
  helm?: Activities;
  drift?: DriftCheck[];
  /** For `authloom plan`. */
  previews?: Preview[];
  /** For `authloom doctor`: checks the module's programs, servers and credentials. Writes nothing. */
  examine?(): Promise<Finding[]>;
  /** Runs with each sweep, for what no object stands for any more. */
  sweepOrphans?(): Promise<void>;
  /** Runs when a worker has begun to serve. */
  started?(): Promise<void>;
  close?(): Promise<void>;
}

/** The object that a pass is about. If it has changed since the pass began, the pass starts again. */
export async function load<T extends KubeObject>(kube: Kube, kind: Kind, ref: Ref): Promise<T> {
  const object = await untracked(() => kube.get<T>(kind, ref));
  const current = object && refOf(object);
  if (!object || current?.uid !== ref.uid || current.generation !== ref.generation) throw superseded();
  return object;
}

/** A drift check that looks at one object at a time. One that cannot be read gets a pass, which says why. */
export function driftOfEach<T extends KubeObject>(
  kind: Kind,
  differs: (object: T) => Promise<boolean>,
): DriftCheck {
  return {
    kind,
    async find(objects) {
      const drifted = [];
      for (const object of objects) if (await differs(object as T).catch(() => true)) drifted.push(object);
      return drifted;
    },
  };
}
