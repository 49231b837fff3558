import type { z } from 'zod';
import type { Kind } from './kind.ts';
import type { Manifest, Resource } from './resource.ts';
import type { Definition } from './schema.ts';

export type Verb = 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete';

export const WRITE: Verb[] = ['get', 'list', 'create', 'patch', 'delete'];

/** What a module is to the cluster. Its CRDs, RBAC, watches and flags all come from here. */
export interface Module {
  name: string;
  /** The kinds that it reconciles and whose CRDs it ships. */
  definitions: Definition[];
  /** Kinds that it reconciles for another controller. */
  foreignKinds?: Kind[];
  /** The names of its own local activities. A worker without the module passes them on to one with it. */
  reads?: string[];
  /** Other kinds whose changes wake the objects that read them. */
  watches: Resource[];
  /** Rights beyond reading and watching the above, and writing its own kinds' metadata and status. */
  access: { to: Resource[]; verbs: Verb[]; subresource?: string }[];
  /** Paths outside the resource API that it reads, such as /metrics. */
  urls?: string[];
  /** Roles and bindings for others than the worker, without which the module cannot work as it should. */
  grants?: Manifest[];
  /** Each key is a flag and an AUTHLOOM_* variable; `.meta({ env })` names a second variable. */
  settings: z.ZodObject;
}

export function kindsOf({ definitions, foreignKinds = [] }: Module): Kind[] {
  return [...definitions.map(({ kind }) => kind), ...foreignKinds];
}
