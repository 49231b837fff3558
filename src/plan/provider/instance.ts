import type { Plan } from '../../api/plan.ts';
import { retry } from '../../api/problem.ts';
import { EXTERNAL_NAME } from '../../api/provider/kinds.ts';
import type { Instance } from '../../api/provider/schema.ts';
import { readyWith, standsFor } from './present.ts';

/** The first ID is bound for the object's life: another one means that the credentials reach another Zitadel. */
export function planInstance({ metadata, status }: Instance, found: { id: string }): Plan {
  // Both count, so that losing one of them unbinds nothing.
  const bound = [metadata.annotations?.[EXTERNAL_NAME], status?.atProvider?.id];
  const other = bound.find((id) => id && id !== found.id);
  if (!other) return { now: standsFor(found), ...readyWith(`Observed instance ${found.id}.`) };
  const message = `This Instance is bound to ${other}, but its ProviderConfig reaches instance ${found.id}. Correct the ProviderConfig, or recreate the Instance to accept the new ID.`;
  throw retry('InstanceIdMismatch', message);
}
