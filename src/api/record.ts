import { z } from 'zod';
import type { Cause } from './cause.ts';
import { digest, fingerprintOf } from './fingerprint.ts';
import { RECONCILE_AT, isRemoving, type Kind } from './kind.ts';
import type { KubeObject } from './resource.ts';
import { NEXT_CHECK_AT, RECORD, STATES } from './run.ts';

/** Raise it when a release must look at every object once, converged or not. */
export const RECORD_FORMAT = 2;
/** A record has to fit among an object's annotations. The sweep notices changes to further inputs. */
export const MOST_INPUTS = 1000;

// Whoever may edit an object may edit its record.
const schema = z.object({
  format: z.number().default(1),
  state: z.enum(STATES),
  reason: z.string(),
  awaits: z.string().optional(),
  self: z.string(),
  generation: z.number().optional(),
  request: z.string().optional(),
  repeated: z.object({ steps: z.string(), times: z.number(), at: z.number() }).optional(),
  inputs: z.record(z.string(), z.string()).refine((inputs) => Object.keys(inputs).length <= MOST_INPUTS),
});

/** What the last pass saw. The adapter signals when the cluster no longer matches it. */
export type RunRecord = z.output<typeof schema>;

export function recordOf(object: KubeObject): RunRecord | undefined {
  try {
    const record = schema.parse(JSON.parse(object.metadata.annotations?.[RECORD] ?? ''));
    // No fingerprint is empty, so a pass of an earlier format never counts as current.
    return record.format < RECORD_FORMAT ? { ...record, self: '' } : record;
  } catch {
    return undefined;
  }
}

/** Changes with each request for a pass. */
export function requestOf({ metadata }: KubeObject): string | undefined {
  const value = metadata.annotations?.[RECONCILE_AT];
  return value && digest(value);
}

/** In milliseconds, and Infinity if nothing is due. */
export function nextCheckOf(object: KubeObject): number {
  const time = Date.parse(object.metadata.annotations?.[NEXT_CHECK_AT] ?? '');
  return Number.isNaN(time) ? Infinity : time;
}

/** How an object differs from its own record, if it does. */
export function ownCause(kind: Kind, object: KubeObject, record = recordOf(object)): Cause | undefined {
  if (record?.self === fingerprintOf(kind, object)) return undefined;
  if (isRemoving(kind, object)) return { type: 'Deleted' };
  if (!record) return { type: 'Created' };
  if (record.format < RECORD_FORMAT) return { type: 'Due', detail: 'a new release of Authloom' };
  const isRequest = record.generation === object.metadata.generation && record.request !== requestOf(object);
  return { type: isRequest ? 'Requested' : 'Edited' };
}
