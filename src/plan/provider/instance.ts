import { retry } from '../../api/problem.ts';

export interface InstanceObservation {
  found: { id: string; name: string; version: string; state?: string };
  /** From the external name and from status, so that losing one of them unbinds nothing. */
  boundIds: string[];
}

/** The first ID is bound for the object's life: another one means that the credentials reach another Zitadel. */
export function requireBoundId({ found, boundIds }: InstanceObservation): void {
  const other = boundIds.find((id) => id !== found.id);
  if (other === undefined) return;
  throw retry(
    'InstanceIdMismatch',
    `This Instance is bound to ${other}, but its ProviderConfig reaches instance ${found.id}. Correct the ProviderConfig, or recreate the Instance to accept the new ID.`,
  );
}
