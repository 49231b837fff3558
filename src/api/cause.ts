/** Why a run was signalled. It is for people: no plan rests on it. */
export interface Cause {
  type: 'Created' | 'Edited' | 'Deleted' | 'Dependency' | 'Drift' | 'Requested' | 'Due';
  detail?: string;
}

export const describeCause = ({ type, detail }: Cause): string => (detail ? `${type} (${detail})` : type);

/** In Temporal's order, 1 first. What may take access away overtakes a flood of new objects. */
export const PRIORITY: Record<Cause['type'], number> = {
  Deleted: 1,
  Edited: 2,
  Dependency: 2,
  Requested: 2,
  Due: 2,
  Created: 3,
  Drift: 4,
};
