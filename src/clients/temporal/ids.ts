import { digest } from '../../api/fingerprint.ts';
import type { Kind } from '../../api/kind.ts';
import { pathOf, typeOf, type Name, type Resource } from '../../api/resource.ts';

// A SQL database holds 255 characters, and a job adds its name.
const LONGEST_ID = 225;

export const entryWorkflowOf = ({ kind, workflow }: Resource & Pick<Kind, 'workflow'>): string =>
  workflow ?? `reconcile${kind}`;

export const wholeIdOf = (cluster: string, type: Resource, name: Name): string =>
  `${cluster}/${typeOf(type)}/${pathOf(name)}`;

export function shortened(id: string): string {
  const end = id.length > LONGEST_ID ? `~${digest(id)}` : '';
  return id.slice(0, LONGEST_ID - end.length) + end;
}

export const workflowIdOf = (cluster: string, type: Resource, name: Name): string =>
  shortened(wholeIdOf(cluster, type, name));
