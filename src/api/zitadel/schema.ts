import type { Definition } from '../schema.ts';
import { column } from './fields.ts';
import { instanceDefinitions } from './instance-schema.ts';
import { tenantDefinitions } from './tenant-schema.ts';

export type * from './instance-schema.ts';
export type * from './status.ts';
export type * from './tenant-schema.ts';

/** Parents come first, which is also the order of a sweep. */
export const definitions: Definition[] = [...instanceDefinitions, ...tenantDefinitions].map((definition) => ({
  ...definition,
  columns: [...(definition.columns ?? []), { ...column('Instance', '.status.instanceId'), priority: 1 }],
}));
