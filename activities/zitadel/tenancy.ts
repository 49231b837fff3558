import { createHash, randomInt } from 'node:crypto';
import type { Managed } from '../../src/api/zitadel/schema.ts';
import type { Session } from './session.ts';

const digits = (count: number): string => Array.from({ length: count }, () => randomInt(10)).join('');

/** Twenty digits that stand for one namespace of one cluster. */
function tagOf(cluster: string, namespace: string): string {
  const hash = createHash('sha256').update(`${cluster}/${namespace}`).digest();
  return String(hash.readBigUInt64BE()).padStart(20, '9');
}

/**
 * Never the same twice: Zitadel corrupts its data when an ID is repeated. Only digits, since its login
 * reads IDs so. The ID of a user or app tells for good which namespace made it.
 */
export const freshId = ({ runs }: Session, { metadata: { namespace } }: Managed): string =>
  namespace ? tagOf(runs.cluster, namespace) + digits(12) : `1${digits(17)}`;

export const madeBy = ({ runs }: Session, { metadata: { namespace } }: Managed, id = ''): boolean =>
  namespace !== undefined && id.startsWith(tagOf(runs.cluster, namespace));
